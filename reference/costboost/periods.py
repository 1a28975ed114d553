"""`time`: the periods that it cuts the rows into, and the features that merely follow it."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from math import fsum

from .maths import sum_by
from .table import Row, Value

N_PERIODS = 20
CLOCK_CORRELATION, CLOCK_ROWS = 0.8, 2000


def assign_periods(rows: list[Row], sample: list[Row]) -> list[Row]:
    """Without `time`, all rows are in period 0."""
    edges = period_edges(sample)
    return [
        row if row.time is None else row._replace(period=bisect_left(edges, row.time))
        for row in rows
    ]


def period_edges(sample: list[Row]) -> list[float]:
    """The last time of each period but the last. The periods are of about equal weight.

    Tied times share a period, and a time that would fill two has one to itself.
    """
    weight_of = sum_by((row.time, row.weight) for row in sample if row.time is not None)
    if not weight_of:
        return []
    times = sorted(weight_of)
    up_to = list(accumulate(weight_of[time] for time in times))
    quantiles = [k / N_PERIODS * (1 - 1e-9) * up_to[-1] for k in range(1, N_PERIODS)]
    n_filled = Counter(bisect_left(up_to, quantile) for quantile in quantiles)
    ends = set(n_filled) | {i - 1 for i, n in n_filled.items() if n > 1}
    return [times[i] for i in sorted(ends) if 0 <= i < len(times) - 1]


def is_clock(values: Sequence[Value], times: Sequence[Value]) -> bool:
    """Whether Spearman's correlation with time is high, either way."""
    step = len(times) // CLOCK_ROWS + 1
    pairs = zip(values[::step], times[::step], strict=True)
    known = [(value, time) for value, time in pairs if value is not None and time is not None]
    a = centred_ranks([value for value, _ in known])
    b = centred_ranks([time for _, time in known])
    covariance = fsum(a_i * b_i for a_i, b_i in zip(a, b, strict=True))
    variances = fsum(a_i**2 for a_i in a) * fsum(b_i**2 for b_i in b)
    return covariance**2 > CLOCK_CORRELATION**2 * variances


def centred_ranks(values: list[float]) -> list[float]:
    """Ties share the mean of their ranks."""
    ordered = sorted(values)
    return [(bisect_left(ordered, x) + bisect_right(ordered, x) - len(values)) / 2 for x in values]
