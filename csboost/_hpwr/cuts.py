"""Where to cut a numeric column into intervals (step 1)."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from csboost._utils.typing import Floats

# From the weights of a column's distinct values, [value, class], to those that end an interval.
Chooser = Callable[[Floats], list[int]]

_TIE = 1e-10


def find_cuts(
    column: NDArray[np.floating], y: NDArray[np.int32], weights: Floats, choose: Chooser
) -> Floats:
    """Ascending cuts, each midway between two neighbouring values of the column."""
    known = ~np.isnan(column)
    values, ranks = np.unique(column[known].astype(np.float64), return_inverse=True)
    if len(values) <= 2:
        # A flag needs no discretising, and would lose its cut where it matters only jointly.
        ends = np.arange(len(values) - 1)
    else:
        n_classes = int(y.max()) + 1
        counts = np.bincount(ranks * n_classes + y[known], weights[known], len(values) * n_classes)
        ends = np.unique(np.array(choose(counts.reshape(-1, n_classes).astype(float)), np.intp))
    low, high = values[ends], values[ends + 1]
    middle = low / 2 + high / 2
    return np.where((low <= middle) & (middle < high), middle, low)


def entropy_cuts(counts: Floats) -> list[int]:
    """Fayyad and Irani (1993): cut at the best gain, for as long as it pays for its bits."""
    ends = []
    ranges = [(0, len(counts))]
    while ranges:
        start, stop = ranges.pop()
        if stop - start < 2:
            continue
        part = counts[start:stop].T
        below, above = part.cumsum(axis=1), part[:, ::-1].cumsum(axis=1)[:, ::-1]
        (n1, h1), (n2, h2) = _weight_and_entropy(below), _weight_and_entropy(above)
        n, h = n2[0], h2[0]
        gains = h - n1[:-1] / n * h1[:-1] - n2[1:] / n * h2[1:]
        at = int((gains >= gains.max() - _TIE).argmax())
        k, k1, k2 = (
            int(np.count_nonzero(c)) for c in (above[:, 0], below[:, at], above[:, at + 1])
        )
        bits = math.log2(max(n - 1, 1)) + math.log2(3**k - 2)
        if gains[at] * n > bits - k * h + k1 * h1[at] + k2 * h2[at + 1]:
            ends.append(start + at)
            ranges += [(start, start + at + 1), (start + at + 1, stop)]
    return ends


def quantile_cuts(counts: Floats, n_bins: int) -> list[int]:
    """The boundary nearest to each multiple of 1 / n_bins of the weight; the lower on a tie."""
    running = counts.sum(axis=1).cumsum()
    shares = running[:-1] / running[-1]
    targets = np.arange(1, n_bins) / n_bins
    return np.searchsorted((shares[:-1] + shares[1:]) / 2, targets - _TIE).tolist()


def _weight_and_entropy(counts: Floats) -> tuple[Floats, Floats]:
    """Of each column of class weights, in bits."""
    totals = counts.sum(axis=0)
    return totals, entr(counts / totals).sum(axis=0) / math.log(2)
