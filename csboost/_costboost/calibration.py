"""Platt scaling (Platt 1999) of the held-out log odds: a slope and an intercept."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from csboost._utils.typing import Floats

# Priors, as precisions. Scores are log odds to begin with, so a few rows must not undo them.
_PRECISION = np.array([3.0, 0.01])
_LEAST_SLOPE = 0.1  # however poor the scores, the probabilities keep their order
_GRID = 2.0**-24  # coarser than the rounding that depends on the order of the rows


def calibration_sums(
    odds: NDArray[np.float32],
    y: NDArray[np.uint8],
    weights: Floats,
    prior: float,
    slope: float,
    intercept: float,
) -> Floats:
    """The log loss's Hessian in (slope, intercept), with its gradient as a last row.

    `odds` are those against each row's own class.
    """
    scores = np.log(odds, dtype=np.float64) * (1.0 - 2 * y) - prior
    p = expit(slope * scores + intercept)
    residuals, hessians = weights * (p - y), weights * p * (1 - p)
    cross = hessians * scores
    return np.array(
        [
            [(cross * scores).sum(), cross.sum()],
            [cross.sum(), hessians.sum()],
            [(residuals * scores).sum(), residuals.sum()],
        ]
    )


def calibrate(
    sums: Callable[[float, float], Floats],
    prior: float,
    row_weight: float,
    slope: float | None = None,
) -> tuple[float, float]:
    """The slope and intercept of least held-out loss. `row_weight` counts as one observation.

    A `slope` that is given stays as it is.
    """
    centre = np.array([1.0, prior])
    at = np.array([slope or 1.0, prior])
    for iteration in range(100):
        found = sums(*at) / row_weight
        hessian, gradient = found[:2] + np.diag(_PRECISION), found[2] + _PRECISION * (at - centre)
        step = np.linalg.solve(hessian, gradient)
        if slope or at[0] - step[0] < _LEAST_SLOPE:
            step[0] = at[0] - (slope or _LEAST_SLOPE)
            step[1] = (gradient[1] - hessian[1, 0] * step[0]) / hessian[1, 1]
        # Newton's steps overshoot from afar, and a limit that shrinks lets none go to and fro.
        at -= step / max(np.abs(step).max() * (1 + iteration / 4), 1)
        if np.abs(step).max() < 1e-4:  # the error left is about the square of that
            break
    at = centre + np.round((at - centre) / _GRID) * _GRID
    return float(at[0]), float(at[1])
