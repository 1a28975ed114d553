"""Logistic regression with a normal prior on its coefficients."""

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.calibration import sigmoid
from csboost._utils.typing import Floats

FIRST_PENALTY, LEAST_PENALTY, MOST_PENALTY = 8.0, 0.25, 4096.0
INTERCEPT_PENALTY = 0.01
_TOLERANCE = 0.05  # of a Newton step, after which the error is far less
_SHORT_STEP = 0.25  # after which the curvature is much as it was
_CELLS_AT_A_TIME = 1 << 15  # which stay in the cache
_GRID = 2.0**-22  # coarser than the rounding that depends on the order of the rows


def fit_logistic(
    X: Floats,
    y: NDArray[np.uint8],
    weights: Floats,
    precisions: Floats,
    start: Floats,
    means: Floats | float,
    curvature: Floats | None = None,
) -> tuple[Floats, Floats]:
    """The most probable coefficients, by damped Newton steps, and the `curvature_of` the loss.

    That is most of the work, so it is kept while the steps are short and shrink fast. The
    `curvature` at about the `start` may be given.
    """
    coefficients, size = start.copy(), np.inf
    for iteration in range(50):
        p = sigmoid(X @ coefficients)
        gradient = (weights * (p - y)) @ X + precisions * (coefficients - means)
        if curvature is None:
            curvature = curvature_of(X, weights, p)
        step = np.linalg.solve(curvature + np.diag(precisions), gradient)
        last_size, size, used = size, np.abs(step).max(), curvature
        coefficients -= step / max(size * (1 + iteration / 4), 1)
        if size < _TOLERANCE:
            break
        if size > min(_SHORT_STEP, last_size / 2):
            curvature = None
    return on_grid(coefficients), used


def curvature_of(X: Floats, weights: Floats, p: Floats) -> Floats:
    """The Hessian of the log loss."""
    scales, total = np.sqrt(weights * p * (1 - p))[:, np.newaxis], np.zeros((X.shape[1],) * 2)
    n_rows = _CELLS_AT_A_TIME // X.shape[1] + 1
    for start in range(0, len(X), n_rows):
        scaled = X[start : start + n_rows] * scales[start : start + n_rows]
        total += scaled.T @ scaled
    return total


def on_grid(values: Floats) -> Floats:
    return np.round(values / _GRID) * _GRID


def precisions_for(penalty: float, n_coefficients: int) -> Floats:
    """The first coefficient is the intercept."""
    return np.append(INTERCEPT_PENALTY, np.full(n_coefficients - 1, penalty))


def fit_ridge(X: Floats, y: NDArray[np.uint8], weights: Floats) -> tuple[Floats, float]:
    """The coefficients, and the penalty that the evidence favours (MacKay 1992).

    The first column of X is all ones, and the others are standardised.
    """
    wanted, coefficients = FIRST_PENALTY, np.zeros(X.shape[1])
    coefficients[0] = np.log((weights @ y) / (weights @ (1 - y)))
    curvature = None
    for _ in range(3):
        penalty = wanted
        precisions = precisions_for(penalty, X.shape[1])
        coefficients, curvature = fit_logistic(
            X, y, weights, precisions, coefficients, 0.0, curvature
        )
        hessian = curvature + np.diag(precisions)
        n_determined = (1 - penalty * np.linalg.inv(hessian).diagonal()[1:]).sum()
        wanted = n_determined / max(coefficients[1:] @ coefficients[1:], 1e-12)
        # A power of 2, which the last bits of a sum seldom move.
        wanted = 2.0 ** round(np.log2(np.clip(wanted, LEAST_PENALTY, MOST_PENALTY)))
        if wanted == penalty:
            break
    return coefficients, penalty
