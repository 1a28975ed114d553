"""The few checks that keep a mistaken argument from giving a plausible answer."""

from collections.abc import Collection
from math import inf

from .symbols import Vector


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}, not {value!r}")


def check_weights(name: str, weights: Vector | None, m: int) -> list[float]:
    """Return a weight or a cost for each of `m` rows; None means all ones."""
    values = [1.0] * m if weights is None else [float(weight) for weight in weights]
    if len(values) != m:
        raise ValueError(f"{name} has {len(values)} values for {m} rows")
    if not all(0 <= value < inf for value in values):
        raise ValueError(f"{name} must be finite and not negative")
    if not any(values):
        raise ValueError(f"{name} must be positive for at least one row")
    return values
