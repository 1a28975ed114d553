"""Logistic regression with a normal prior on its coefficients."""

from collections.abc import Sequence
from math import fsum, inf, log, log2
from operator import mul
from typing import NamedTuple

from .maths import sigmoid

FIRST_PENALTY, LEAST_PENALTY, MOST_PENALTY = 8.0, 0.25, 4096.0
INTERCEPT_PENALTY = 0.01
TOLERANCE = 0.05  # of a Newton step, after which the error is far less
SHORT_STEP = 0.25  # after which the curvature is much as it was

Vector = Sequence[float]
Matrix = list[list[float]]


class Observation(NamedTuple):
    x: Vector  # it starts with 1, for the intercept
    label: int
    weight: float


def dot(a: Vector, b: Vector) -> float:
    return fsum(map(mul, a, b))


def inverse(matrix: Matrix) -> Matrix:
    """Gauss-Jordan elimination, which needs no pivoting for a positive definite matrix."""
    n = len(matrix)
    rows = [[*row, *(float(i == j) for j in range(n))] for i, row in enumerate(matrix)]
    for i in range(n):
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [[a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    return [row[n:] for row in rows]


def fit_logistic(
    data: list[Observation],
    precisions: Vector,
    start: Vector,
    means: Vector,
    curvature: Matrix | None = None,
) -> tuple[list[float], Matrix]:
    """The most probable coefficients, by damped Newton steps, and the Hessian of the log loss.

    That `curvature` is kept while the steps are short and shrink fast.
    """
    beta, places, size = list(start), range(len(start)), inf
    columns = [[one.x[j] for one in data] for j in places]
    for iteration in range(50):
        p = [sigmoid(dot(one.x, beta)) for one in data]
        g = [one.weight * (own - one.label) for one, own in zip(data, p, strict=True)]
        gradient = [dot(g, columns[j]) + precisions[j] * (beta[j] - means[j]) for j in places]
        if curvature is None:
            h = [one.weight * own * (1 - own) for one, own in zip(data, p, strict=True)]
            weighted = [list(map(mul, h, column)) for column in columns]
            curvature = [[dot(weighted[i], columns[j]) for j in places] for i in places]
        step = [dot(row, gradient) for row in covariance_of(curvature, precisions)]
        last_size, size, used = size, max(map(abs, step)), curvature
        beta = [b - s / max(size * (1 + iteration / 4), 1) for b, s in zip(beta, step, strict=True)]
        if size < TOLERANCE:
            break
        if size > min(SHORT_STEP, last_size / 2):
            curvature = None
    return beta, used


def covariance_of(curvature: Matrix, precisions: Vector) -> Matrix:
    hessian = [list(row) for row in curvature]
    for j, precision in enumerate(precisions):
        hessian[j][j] += precision
    return inverse(hessian)


def precisions_for(penalty: float, n_coefficients: int) -> list[float]:
    return [INTERCEPT_PENALTY] + [penalty] * (n_coefficients - 1)


def fit_ridge(data: list[Observation]) -> tuple[list[float], float]:
    """The coefficients, and the power of 2 that the evidence favours as penalty (MacKay 1992)."""
    negative, positive = (fsum(one.weight for one in data if one.label == k) for k in (0, 1))
    beta, wanted = [log(positive / negative)] + [0.0] * (len(data[0].x) - 1), FIRST_PENALTY
    curvature = None
    for _ in range(3):
        penalty = wanted
        precisions = precisions_for(penalty, len(beta))
        beta, curvature = fit_logistic(data, precisions, beta, [0.0] * len(beta), curvature)
        covariance = covariance_of(curvature, precisions)
        n_determined = fsum(1 - penalty * covariance[j][j] for j in range(1, len(beta)))
        wanted = n_determined / max(dot(beta[1:], beta[1:]), 1e-12)
        wanted = 2.0 ** round(log2(min(max(wanted, LEAST_PENALTY), MOST_PENALTY)))
        if wanted == penalty:
            break
    return beta, penalty
