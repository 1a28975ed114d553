"""`time`: the periods that it cuts the rows into."""

from bisect import bisect_left
from collections import Counter
from itertools import accumulate

from .maths import sum_by
from .table import Row

N_PERIODS = 20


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
