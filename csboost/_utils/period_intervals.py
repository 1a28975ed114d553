"""Intervals that take whole periods as the draws, since the rows of a day have much in common."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._utils.intervals import MIN_PERIODS, UNKNOWN, Estimate, IntervalEstimator

__all__ = ["MIN_PERIODS", "ratio_over_periods", "total_over_periods"]


def total_over_periods(
    values: ArrayLike, periods: NDArray[Any] | None = None, confidence: float = 0.95
) -> Estimate:
    """The sum of the values. For a paired difference, give the differences.

    `periods` has each value's period, as anything that sorts in the order of time. None makes each
    value a period. With fewer than `MIN_PERIODS`, the interval is NaN.
    """
    floats = np.asarray(values, np.float64)
    if periods is None:
        periods = np.arange(len(floats))
    sample = IntervalEstimator(np.ones(len(floats)), None, confidence, periods)
    if not sample.has_periods:
        return Estimate(float(floats.sum()), np.nan, np.nan)
    return sample.total(floats)


def ratio_over_periods(
    numerators: ArrayLike,
    denominators: ArrayLike,
    periods: NDArray[Any] | None = None,
    confidence: float = 0.95,
) -> Estimate:
    """One sum over another, such as the positives caught over all positives. It is not clipped."""
    above, below = np.asarray(numerators, np.float64), np.asarray(denominators, np.float64)
    whole = float(below.sum())
    if not whole:
        return UNKNOWN
    ratio = float(above.sum()) / whole
    _, low, high = total_over_periods(above - ratio * below, periods, confidence).times(1 / whole)
    return Estimate(ratio, ratio + min(low, high), ratio + max(low, high))
