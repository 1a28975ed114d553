"""A column's distinct values, and what their rows add up to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._core.distinct import sum_by_few_values
from csboost._utils.typing import Floats


def sum_by_value(column: NDArray[Any], amounts: Floats) -> tuple[Floats, Floats]:
    """The distinct known values in order, and their sums. Both tables are [amount, ...]."""
    column = column.astype(np.float64, copy=False)
    if (few := sum_by_few_values(column, np.ascontiguousarray(amounts))) is not None:
        values, sums = few
        order = np.argsort(values)
        return values[order], sums.T.take(order, axis=1)
    order = _order_of_known(column)
    ordered, amounts = column.take(order) + 0.0, amounts.take(order, axis=1)
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    if len(starts) == len(ordered):
        return ordered, amounts
    places = np.arange(len(starts)).repeat(np.diff(starts, append=len(ordered)))
    return ordered.take(starts), np.array([np.bincount(places, own) for own in amounts])


def _order_of_known(column: Floats) -> NDArray[np.intp]:
    is_known = ~np.isnan(column)
    if is_known.all():
        return np.argsort(column)
    known = np.flatnonzero(is_known)  # a NaN would turn off NumPy's vectorised sort
    return known[np.argsort(column[known])]
