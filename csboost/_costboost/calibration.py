"""Platt scaling of held-out scores: one slope, and an intercept for each output."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from csboost._model import probabilities_of
from csboost._utils.typing import Floats

# Priors, as precisions. Scores are log odds to begin with, so a few rows must not undo them.
_SLOPE_PRECISION = 3.0
_INTERCEPT_PRECISION = 0.01
_LEAST_SLOPE = 0.1  # however poor the scores, the risk keeps their order
_ROWS_AT_A_TIME = 1 << 15


def calibration_sums(
    scores: Floats, y: NDArray[np.int32], weights: Floats, slope: float, intercept: Floats
) -> Floats:
    """The log loss's Hessian in (slope, intercept), with its gradient as a last row."""
    n_outputs = len(intercept)
    classes = np.arange(n_outputs) + (n_outputs == 1)
    sums = np.zeros((n_outputs + 2, n_outputs + 1))
    for start in range(0, len(y), _ROWS_AT_A_TIME):
        rows = slice(start, start + _ROWS_AT_A_TIME)
        s, w = scores[rows], weights[rows, np.newaxis]
        p = (
            expit(slope * s + intercept)
            if n_outputs == 1
            else probabilities_of(slope * s + intercept)
        )
        residuals = w * (p - (y[rows, np.newaxis] == classes))
        centred = w * p * (s - (p * s).sum(axis=1, keepdims=True))
        sums[0] += [(centred * s).sum(), *centred.sum(axis=0)]
        # einsum, as the sums of BLAS depend on its number of threads.
        sums[1:-1, 1:] += np.diag((w * p).sum(axis=0)) - np.einsum("ij,ik->jk", w * p, p)
        sums[-1] += [(residuals * s).sum(), *residuals.sum(axis=0)]
    sums[1:-1, 0] = sums[0, 1:]
    return sums


def calibrate(
    sums: Callable[[float, Floats], Floats], prior: Floats, row_weight: float
) -> tuple[float, Floats]:
    """The slope and intercept of least held-out loss. `row_weight` counts as one observation."""
    centre = np.append(1.0, prior)
    precision = np.append(_SLOPE_PRECISION, np.full(len(prior), _INTERCEPT_PRECISION))
    at = centre.copy()
    for iteration in range(100):
        found = sums(at[0], at[1:]) / row_weight
        hessian, gradient = found[:-1] + np.diag(precision), found[-1] + precision * (at - centre)
        step = np.linalg.solve(hessian, gradient)
        if at[0] - step[0] < _LEAST_SLOPE:
            step[0] = at[0] - _LEAST_SLOPE
            step[1:] = np.linalg.solve(hessian[1:, 1:], gradient[1:] - hessian[1:, 0] * step[0])
        # Newton's steps overshoot from afar, and a limit that shrinks lets none go to and fro.
        at -= step / max(np.abs(step).max() * (1 + iteration / 4), 1)
        if np.abs(step).max() < 1e-7:
            break
    return float(at[0]), at[1:]
