"""Platt scaling (Platt 1999): a slope for some log odds, and an intercept for each of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from csboost._utils.typing import Floats

# Priors, as precisions. Scores are log odds to begin with, so a few rows must not undo them.
_SLOPE_PRECISION, _INTERCEPT_PRECISION = 3.0, 0.01
_LEAST_SLOPE = 0.1  # however poor the scores, the probabilities keep their order
_GRID = 2.0**-24  # coarser than the rounding that depends on the order of the rows


@dataclass(frozen=True, eq=False)
class LineSums:
    """The log loss's derivatives in the slope and then the intercepts."""

    gradient: Floats
    hessian: Floats

    def __add__(self, other: Self) -> "LineSums":
        return LineSums(self.gradient + other.gradient, self.hessian + other.hessian)


def sigmoid(log_odds: Floats) -> Floats:
    """Faster than SciPy's `expit`, but its last bit depends on the processor."""
    return 1 / (1 + np.exp(-log_odds.clip(-700, 700)))


def line_sums(
    scores: Floats, y: NDArray[Any], weights: Floats, slope: float, intercepts: Floats
) -> LineSums:
    """`scores` is [row, output]: one output for two classes, and otherwise one for each."""
    if scores.shape[1] == 1:
        score = scores[:, 0]
        p = sigmoid(slope * score + intercepts[0])
        residuals, variances = weights * (p - y), weights * p * (1 - p)
        cross = variances * score
        joint = cross.sum()
        gradient = [np.einsum("i,i", residuals, score), residuals.sum()]
        hessian = [[np.einsum("i,i", cross, score), joint], [joint, variances.sum()]]
        return LineSums(np.array(gradient), np.array(hessian))
    p = softmax(slope * scores + intercepts, axis=1)
    weighted = p * weights[:, np.newaxis]
    residuals = weighted.copy()
    residuals[np.arange(len(y)), y] -= weights
    centred = scores - (p * scores).sum(axis=1, keepdims=True)
    matrix = np.empty((1 + len(intercepts),) * 2)
    matrix[0, 0] = (weighted * centred**2).sum()
    matrix[0, 1:] = matrix[1:, 0] = (weighted * centred).sum(axis=0)
    matrix[1:, 1:] = np.diag(weighted.sum(axis=0)) - weighted.T @ p
    return LineSums(np.append((residuals * scores).sum(), residuals.sum(axis=0)), matrix)


def fit_line(
    sums_at: Callable[[float, Floats], LineSums],
    first_intercepts: Floats,
    row_weight: float = 1.0,
    slope: float | None = None,
) -> tuple[float, Floats]:
    """The slope and intercepts of least loss, by damped Newton steps.

    The priors are centred on a slope of 1 and on `first_intercepts`, and against them `row_weight`
    counts as one observation. A `slope` that is given stays as it is.
    """
    centre = np.append(1.0, first_intercepts)
    precisions = np.append(_SLOPE_PRECISION, np.full(len(first_intercepts), _INTERCEPT_PRECISION))
    line = np.append(1.0 if slope is None else slope, first_intercepts)
    for iteration in range(100):
        sums = sums_at(line[0], line[1:])
        gradient = sums.gradient / row_weight + precisions * (line - centre)
        hessian = sums.hessian / row_weight + np.diag(precisions)
        step = np.linalg.solve(hessian, gradient)
        if slope is not None or line[0] - step[0] < _LEAST_SLOPE:
            step[0] = line[0] - (_LEAST_SLOPE if slope is None else slope)
            step[1:] = np.linalg.solve(hessian[1:, 1:], gradient[1:] - hessian[1:, 0] * step[0])
        # Full steps overshoot from afar. The longest allowed shrinks, so that they cannot cycle.
        longest = 1 / (1 + iteration / 4)
        size = np.abs(step).max()
        line -= step / max(size / longest, 1)
        if size < 1e-4:  # the error left is about the square of that
            break
    line = centre + np.round((line - centre) / _GRID) * _GRID
    return float(line[0]), line[1:]
