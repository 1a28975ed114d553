"""The thresholds at which a precision can be promised, by testing them in a fixed sequence.

Precision need not fall as a threshold does, so each threshold has a binomial test of its own, from
the highest down, until one fails (Angelopoulos et al. 2021). The highest have too few rows to pass,
so the sequence has several starts. They share the level, and a stretch that passes hands its part
on to the next (Wiens 2003).
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc

from csboost._policy.periods import Codes
from csboost._policy.promises import rows_needed


def proven_counts(
    is_positive: NDArray[np.bool_],
    groups: Codes,
    counts: Codes,
    precision: float,
    confidence: float,
) -> Codes:
    """Those of the rising `counts` for which flagging that many rows keeps the promise.

    The rows are in order of their scores, the highest first.
    """
    hits = np.cumsum(is_positive)[counts - 1]
    # Rows count for less where they share groups, as if those of one group were all alike.
    design_effects = np.cumsum(2 * _earlier_in_group(groups) + 1)[counts - 1] / counts
    successes, failures = hits / design_effects, (counts - hits) / design_effects
    p_values = np.where(hits > 0, betainc(successes, failures + 1, precision), 1.0)

    starts = _starts(int(is_positive.sum()), precision, confidence)
    part = (1 - confidence) / len(starts)
    is_proven, level = np.zeros(len(counts), bool), 0.0
    for first, stop in pairwise([*np.searchsorted(counts, starts), len(counts)]):
        level += part
        is_proven[first:stop] = np.logical_and.accumulate(p_values[first:stop] <= level)
        if not is_proven[first:stop].all():
            level = 0.0
    return counts[is_proven]


def _starts(n_positives: int, precision: float, confidence: float) -> list[int]:
    """Counts that double, from the fewest rows that could pass to the most."""
    n_starts = 1
    while True:
        fewest = rows_needed(1 - precision, 1 - (1 - confidence) / n_starts)
        if fewest * 2**n_starts > n_positives / precision:
            return [fewest * 2**k for k in range(n_starts)]
        n_starts += 1


def _earlier_in_group(groups: Codes) -> Codes:
    """For each row, how many rows before it are of its group."""
    order = np.argsort(groups, kind="stable")
    earlier = np.empty(len(groups), np.intp)
    earlier[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return earlier
