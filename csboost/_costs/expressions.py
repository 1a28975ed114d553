"""Sums of columns times numbers. They are plain data, so they can be saved and exported."""

import math
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

from csboost._store import column_sum


@dataclass(frozen=True, repr=False)
class ColumnSum:
    """`constant` plus each column times its factor. `column` makes one, and arithmetic the rest."""

    terms: tuple[tuple[str | int, float], ...]
    constant: float = 0.0

    __array_ufunc__ = None  # or NumPy's numbers would make an array of it

    def __add__(self, other: Any) -> "ColumnSum":
        if not isinstance(other, ColumnSum):
            return ColumnSum(self.terms, self.constant + _number(other))
        factors = dict(self.terms)
        for name, factor in other.terms:
            factors[name] = factors.get(name, 0.0) + factor
        return ColumnSum(tuple(factors.items()), self.constant + other.constant)

    def __mul__(self, other: Any) -> "ColumnSum":
        times = _number(other)
        terms = tuple((name, factor * times) for name, factor in self.terms)
        return ColumnSum(terms, self.constant * times)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "ColumnSum":
        return self * -1

    def __pos__(self) -> "ColumnSum":
        return self

    def __sub__(self, other: Any) -> "ColumnSum":
        return self + -(other if isinstance(other, ColumnSum) else _number(other))

    def __rsub__(self, other: Any) -> "ColumnSum":
        return -self + other

    def __truediv__(self, other: Any) -> "ColumnSum":
        return self * (1 / _number(other))

    def __rtruediv__(self, other: Any) -> "ColumnSum":
        raise _not_a_sum(self)

    def __reduce__(self) -> Any:
        return column_sum, (self.terms, self.constant)

    def __repr__(self) -> str:
        parts = [(factor, f" * column({name!r})") for name, factor in self.terms]
        parts += [(self.constant, "")] if self.constant else []
        text = ""
        for number, column_text in parts:
            part = f"{repr(abs(number)).removesuffix('.0')}{column_text}".removeprefix("1 * ")
            text += f" {'-' if number < 0 else '+'} {part}"
        return text[3:] if text.startswith(" +") else f"-{text[3:]}"


def column(name: str | int) -> ColumnSum:
    """A column of X, as a cost, an effort or a capacity.

    It can be added to numbers and to other columns, and multiplied or divided by numbers.

    Parameters
    ----------
    name : str or int
        The column's name; its position, if X is an array.

    Examples
    --------
    >>> from csboost import column
    >>> 0.75 * column("amount") + 5
    0.75 * column('amount') + 5
    """
    if isinstance(name, bool) or not isinstance(name, str | Integral):
        raise TypeError(
            f"column takes a column's name, or its position in an array; got {name!r:.60}."
        )
    return ColumnSum(((str.__str__(name) if isinstance(name, str) else int(name), 1.0),))


def from_data(terms: Any, constant: Any) -> ColumnSum:
    """Checks what was stored."""
    first, *others = (column(name) * factor for name, factor in terms)
    return sum(others, first) + _number(constant)


def is_number(value: Any) -> bool:
    """Whether this is one amount. Money often comes as a `Decimal`, which is not a `Real`."""
    return isinstance(value, Real | Decimal) and not isinstance(value, bool)


def _number(value: Any) -> float:
    if not is_number(value):
        raise _not_a_sum(value)
    if not math.isfinite(value):
        raise ValueError(f"A column can be combined only with finite numbers; got {value!r}.")
    return float(value)


def _not_a_sum(value: Any) -> TypeError:
    return TypeError(
        f"Only sums of columns times numbers are allowed, so {value!r:.60} cannot be used here. "
        "Work out the amount in a new column of X, and name that."
    )
