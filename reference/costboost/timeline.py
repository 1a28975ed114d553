"""Dates and serial numbers, which give a row's place in time.

New rows lie beyond their training range, where a tree can only repeat its last leaf.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from math import fsum, sqrt

from .level import count_collapsed, is_persistent
from .maths import sum_by
from .periods import period_edges
from .table import Row, Value

DAY = 86_400
YEAR = 365 * DAY
LIFETIME = 15 * YEAR  # dates that are spread wider are like dates of birth
LEAST_ROWS, TREND_ROWS = 200, 2000

Placed = list[tuple[float, Row]]  # the rows that have a value in some column, each with that value


def quantile(values: Sequence[float], share: float) -> float:
    return sorted(values)[int(share * (len(values) - 1))]


def span(values: Sequence[float]) -> float:
    """Without the extremes."""
    return quantile(values, 0.99) - quantile(values, 0.01)


def is_serial(values: Sequence[float], n_rows: float, is_date: bool) -> bool:
    """Distinct whole numbers, that are closely spaced or far from 0 as timestamps are."""
    distinct = sorted(set(values))
    if len(distinct) < 0.99 * len(values) or any(value % 1 for value in distinct):
        return False
    extent, step = distinct[-1] - distinct[0], min(b - a for a, b in pairwise(distinct))
    return extent < 4 * n_rows * step or (not is_date and extent < distinct[0] / 4)


def gives_away_label(placed: Placed, positive: int) -> bool:
    """Whether a serial number is the row number of a table that was sorted by its label."""
    own = [value for value, row in placed if row.label == positive]
    if len(own) < 5:
        return False
    low, high = quantile(own, 0.02), quantile(own, 0.98)
    return (
        sum(low < value < high for value, row in placed if row.label != positive) <= len(own) // 50
    )


def carries_over(placed: Placed, n_classes: int, positive: int, row_weight: float) -> bool:
    """Whether, with the rows in this order, a class's rate in one period tells of the next."""
    edges = period_edges([row._replace(time=value) for value, row in placed])
    weight_of = sum_by(
        ((row.label, bisect_left(edges, value)), row.weight / row_weight) for value, row in placed
    )
    by_class = [
        [weight_of.get((k, p), 0.0) for p in range(len(edges) + 1)] for k in range(n_classes)
    ]
    totals = [fsum(period) for period in zip(*by_class, strict=True)]
    if n_classes == 2 and count_collapsed(by_class[positive], totals):
        return False
    return any(is_persistent(own, totals) for own in by_class)


def correlation_with_time(values: Sequence[Value], times: Sequence[Value]) -> float:
    """Spearman's."""
    step = len(times) // TREND_ROWS + 1
    pairs = zip(values[::step], times[::step], strict=True)
    known = [(value, time) for value, time in pairs if value is not None and time is not None]
    a = centred_ranks([value for value, _ in known])
    b = centred_ranks([time for _, time in known])
    covariance = fsum(a_i * b_i for a_i, b_i in zip(a, b, strict=True))
    return covariance / (sqrt(fsum(a_i**2 for a_i in a) * fsum(b_i**2 for b_i in b)) or 1)


def centred_ranks(values: list[float]) -> list[float]:
    """Ties share the mean of their ranks."""
    ordered = sorted(values)
    return [(bisect_left(ordered, x) + bisect_right(ordered, x) - len(values)) / 2 for x in values]
