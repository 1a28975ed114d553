"""Logistic regression with a normal prior on its coefficients."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from csboost._utils.typing import Floats

FIRST_PENALTY, LEAST_PENALTY, MOST_PENALTY = 8.0, 0.25, 4096.0
INTERCEPT_PENALTY = 0.01
_TOLERANCE = 0.05  # of a Newton step, after which the error is about its square
_GRID = 2.0**-22  # coarser than the rounding that depends on the order of the rows


def fit_logistic(
    X: Floats,
    y: NDArray[np.uint8],
    weights: Floats,
    precisions: Floats,
    start: Floats,
    means: Floats | float,
) -> tuple[Floats, Floats]:
    """The most probable coefficients, by damped Newton steps, and the Hessian there."""
    coefficients = start.copy()
    for iteration in range(50):
        p = expit(X @ coefficients)
        gradient = (weights * (p - y)) @ X + precisions * (coefficients - means)
        scaled = X * np.sqrt(weights * p * (1 - p))[:, np.newaxis]
        hessian = scaled.T @ scaled + np.diag(precisions)
        step = np.linalg.solve(hessian, gradient)
        size = np.abs(step).max()
        coefficients -= step / max(size * (1 + iteration / 4), 1)
        if size < _TOLERANCE:
            break
    return on_grid(coefficients), hessian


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
    for _ in range(3):
        penalty = wanted
        precisions = precisions_for(penalty, X.shape[1])
        coefficients, hessian = fit_logistic(X, y, weights, precisions, coefficients, 0.0)
        n_determined = (1 - penalty * np.linalg.inv(hessian).diagonal()[1:]).sum()
        wanted = n_determined / max(coefficients[1:] @ coefficients[1:], 1e-12)
        # A power of 2, which the last bits of a sum seldom move.
        wanted = 2.0 ** round(np.log2(np.clip(wanted, LEAST_PENALTY, MOST_PENALTY)))
        if wanted == penalty:
            break
    return coefficients, penalty
