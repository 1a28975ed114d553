"""Confidence intervals that resample whole periods, since the rows of a day have much in common."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

from csboost._utils.intervals import UNKNOWN, Estimate
from csboost._utils.typing import Floats

MIN_PERIODS = 6
_MAX_BLOCKS = 30
_N_RESAMPLES = 2000


def total_over_periods(
    values: ArrayLike, periods: NDArray[Any] | None = None, confidence: float = 0.95
) -> Estimate:
    """The sum of the values. For a paired difference, give the differences.

    `periods` has each value's period, as anything that sorts in the order of time. None makes each
    value a period. With fewer than `MIN_PERIODS`, the interval is NaN.
    """
    sums = _period_sums(values, periods)
    return (
        _ratio(sums, np.ones(len(sums)), confidence)
        .times(len(sums))
        ._replace(value=float(sums.sum()))
    )


def ratio_over_periods(
    numerators: ArrayLike,
    denominators: ArrayLike,
    periods: NDArray[Any] | None = None,
    confidence: float = 0.95,
) -> Estimate:
    """One sum over another, such as the positives caught over all positives. It is not clipped."""
    return _ratio(
        _period_sums(numerators, periods), _period_sums(denominators, periods), confidence
    )


def _period_sums(values: ArrayLike, periods: NDArray[Any] | None) -> Floats:
    floats = np.asarray(values, np.float64)
    if periods is None:
        return floats
    return np.bincount(np.unique(periods, return_inverse=True)[1], floats).astype(np.float64)


def _ratio(numerators: Floats, denominators: Floats, confidence: float) -> Estimate:
    """The studentized bootstrap (Hall 1992), and never narrower than Student's interval."""
    if not denominators.any():
        return UNKNOWN
    value = float(numerators.sum() / denominators.sum())
    if np.count_nonzero(denominators) < MIN_PERIODS:
        return Estimate(value, np.nan, np.nan)
    # Neighbouring periods are alike too, so many periods are joined into runs.
    n_blocks = min(len(numerators), _MAX_BLOCKS)
    blocks = np.arange(len(numerators)) * n_blocks // len(numerators)
    residuals = np.bincount(blocks, numerators - value * denominators)
    error = float(np.sqrt(n_blocks) * residuals.std(ddof=1))
    low = high = float(stdtrit(n_blocks - 1, (1 + confidence) / 2))
    if error:
        drawn = np.random.default_rng(0).choice(residuals, (_N_RESAMPLES, n_blocks))
        errors = np.sqrt(n_blocks) * drawn.std(axis=1, ddof=1)
        # A resample that misses every large period has hardly any spread of its own.
        pivots = drawn.sum(axis=1) / np.maximum(errors, error / 4)
        below, above = np.quantile(pivots, [(1 - confidence) / 2, (1 + confidence) / 2])
        low, high = max(low, above), max(high, -below)
    error /= float(denominators.sum())
    return Estimate(value, float(value - low * error), float(value + high * error))
