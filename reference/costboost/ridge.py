"""Logistic regression with a normal prior on its coefficients."""

from collections.abc import Sequence
from math import fsum, log, log2
from operator import mul
from typing import NamedTuple

from .maths import sigmoid

FIRST_PENALTY, LEAST_PENALTY, MOST_PENALTY = 8.0, 0.25, 4096.0
INTERCEPT_PENALTY = 0.01
TOLERANCE = 0.05  # of a Newton step, after which the error is about its square

Vector = Sequence[float]


class Observation(NamedTuple):
    x: Vector  # it starts with 1, for the intercept
    label: int
    weight: float


def dot(a: Vector, b: Vector) -> float:
    return fsum(map(mul, a, b))


def inverse(matrix: list[list[float]]) -> list[list[float]]:
    """Gauss-Jordan elimination, which needs no pivoting for a positive definite matrix."""
    n = len(matrix)
    rows = [[*row, *(float(i == j) for j in range(n))] for i, row in enumerate(matrix)]
    for i in range(n):
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [[a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    return [row[n:] for row in rows]


def fit_logistic(
    data: list[Observation], precisions: Vector, start: Vector, means: Vector
) -> tuple[list[float], list[list[float]]]:
    """The most probable coefficients, by damped Newton steps, and their covariance."""
    beta, places = list(start), range(len(start))
    columns = [[one.x[j] for one in data] for j in places]
    for iteration in range(50):
        p = [sigmoid(dot(one.x, beta)) for one in data]
        g = [one.weight * (own - one.label) for one, own in zip(data, p, strict=True)]
        h = [one.weight * own * (1 - own) for one, own in zip(data, p, strict=True)]
        gradient = [dot(g, columns[j]) + precisions[j] * (beta[j] - means[j]) for j in places]
        weighted = [list(map(mul, h, column)) for column in columns]
        covariance = inverse(
            [
                [dot(weighted[i], columns[j]) + (precisions[i] if i == j else 0) for j in places]
                for i in places
            ]
        )
        step = [dot(row, gradient) for row in covariance]
        size = max(map(abs, step))
        beta = [b - s / max(size * (1 + iteration / 4), 1) for b, s in zip(beta, step, strict=True)]
        if size < TOLERANCE:
            break
    return beta, covariance


def fit_penalised(
    data: list[Observation], penalty: float, start: Vector
) -> tuple[list[float], list[list[float]]]:
    precisions = [INTERCEPT_PENALTY] + [penalty] * (len(start) - 1)
    return fit_logistic(data, precisions, start, [0.0] * len(start))


def fit_ridge(data: list[Observation]) -> tuple[list[float], float]:
    """The coefficients, and the power of 2 that the evidence favours as penalty (MacKay 1992)."""
    negative, positive = (fsum(one.weight for one in data if one.label == k) for k in (0, 1))
    beta, wanted = [log(positive / negative)] + [0.0] * (len(data[0].x) - 1), FIRST_PENALTY
    for _ in range(3):
        penalty = wanted
        beta, covariance = fit_penalised(data, penalty, beta)
        n_determined = fsum(1 - penalty * covariance[j][j] for j in range(1, len(beta)))
        wanted = n_determined / max(dot(beta[1:], beta[1:]), 1e-12)
        wanted = 2.0 ** round(log2(min(max(wanted, LEAST_PENALTY), MOST_PENALTY)))
        if wanted == penalty:
            break
    return beta, penalty
