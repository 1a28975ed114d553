"""Arithmetic that is not particular to CostBoost."""

import struct
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from math import exp, fsum
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)


def sigmoid(f: float) -> float:
    return 1 / (1 + exp(-f))


def sum_by(amounts: Iterable[tuple[Key, float]]) -> dict[Key, float]:
    """The total of the amounts that come with each key."""
    by_key = defaultdict[Key, list[float]](list)
    for key, amount in amounts:
        by_key[key].append(amount)
    return {key: fsum(own) for key, own in by_key.items()}


def shares_of(amounts: list[float]) -> list[float]:
    total = fsum(amounts)
    return [amount / total if total else 0.0 for amount in amounts]


def single_precision(x: float) -> float:
    """A model stores its statistics so. Two that differ only by rounding then become equal."""
    return struct.unpack("f", struct.pack("f", round(x, 12)))[0]


def root(rising: Callable[[float], float], low: float, high: float) -> float:
    """Where a rising function is 0, or else the nearer end, by the Illinois method."""
    at_low, at_high = rising(low), rising(high)
    if at_low >= 0:
        return low
    if at_high <= 0:
        return high
    a, at_a, b, at_b = low, at_low, high, at_high
    while abs(b - a) > 1e-9 and at_b != 0:
        c = b - at_b * (b - a) / (at_b - at_a)
        at_c = rising(c)
        if at_c * at_b < 0:
            a, at_a = b, at_b
        else:
            at_a /= 2
        b, at_b = c, at_c
    return b
