"""Thresholds that keep an error rate under a bound, by the order statistics of held-out scores.

This is the Neyman-Pearson umbrella of Tong, Feng and Li (2018, proposition 1).
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from csboost._utils.typing import Floats

_MARGIN = 1e-9  # relative; far more than runtimes differ by in a score
_GRID = 1000  # the rates that a message offers are whole thousandths


def rows_needed(rate: float, confidence: float) -> int:
    """The fewest independent rows with which even the lowest score gives the promise."""
    return max(math.ceil(math.log1p(-confidence) / math.log1p(-rate) - 1e-9), 1)


def umbrella_rank(m: int, rate: float, confidence: float) -> int:
    """The largest r with P(Binomial(m, rate) < r) <= 1 - confidence; 0 if there is none."""
    limit = (1 - confidence) * (1 + 1e-12)
    return bisect_left(range(m), True, key=lambda below: bdtr(below, m, rate) > limit)


def kish_size(groups: NDArray[np.intp]) -> float:
    """How many independent rows some rows are worth, if those of a group were all alike."""
    sizes = np.bincount(groups).astype(np.float64)
    return float(sizes.sum() ** 2 / (sizes @ sizes)) if len(groups) else 0.0


@dataclass(frozen=True)
class ClassScores:
    """The held-out rows of one class, with scores that are low where a mistake is likely."""

    scores: Floats
    groups: NDArray[np.intp]
    confidence: float

    def effective_size(self, rate: float) -> int:
        """Kish's, or less where the low scores are seen to gather in the large groups."""
        m, size = len(self.scores), kish_size(self.groups)
        if not m:
            return 0
        at = min(int(rate * m), m - 1)
        is_low = self.scores <= np.partition(self.scores, at)[at]
        share = is_low.mean()
        excesses = np.bincount(self.groups, is_low - share)
        if spread := excesses @ excesses:
            size = min(size, m * m * share * (1 - share) / spread)
        return int(size * (1 + 1e-9))

    def bound(self, rate: float) -> float:
        """A score that at most `rate` of new rows fall below; minus infinity if none is known."""
        size = self.effective_size(rate)
        if not (rank := umbrella_rank(size, rate, self.confidence)):
            return -np.inf
        at = (rank - 1) * len(self.scores) // size
        return float(np.partition(self.scores, at)[at])

    def least_rate(self, score: float) -> float:
        """The least rate whose `bound` is above a score; 1 if there is none."""
        steps = range(1, _GRID)
        return (bisect_left(steps, True, key=lambda k: self.bound(k / _GRID) > score) + 1) / _GRID


def just_above(score: float, scores: Floats) -> float:
    """A threshold that `score` does not pass even after other rounding, and the next score does."""
    if not np.isfinite(score):
        return score
    following = scores[scores > score].min(initial=np.inf)
    threshold = score + min(_MARGIN * abs(score), (following - score) / 2)
    return float(threshold if threshold < following else score)


def just_below(score: float, scores: Floats) -> float:
    """A threshold that `score` passes, and the next lower score does not."""
    return min(-just_above(-score, -scores), float(np.nextafter(score, -np.inf)))
