"""Platt (1999) scaling of the held-out scores: log odds = slope * score + intercept.

Normal priors hold the slope near 1, and the intercept near the base rate, where rows are few.
"""

from dataclasses import dataclass
from math import fsum

from .maths import root, sigmoid
from .table import Row

SLOPE_PRECISION, INTERCEPT_PRECISION = 3, 0.01
LEAST_SLOPE = 0.1  # however poor the scores, the probabilities keep their order


@dataclass(frozen=True)
class Platt:
    scored: list[tuple[Row, float]]  # rows with their log odds, of which the score is f - prior
    prior: float
    observation_weight: float

    def slope(self) -> float:
        def derivative(slope: float) -> float:
            residuals = zip(self.residuals(slope, self.intercept(slope)), self.scored, strict=True)
            of_loss = fsum(residual * (f - self.prior) for residual, (_, f) in residuals)
            return of_loss + SLOPE_PRECISION * (slope - 1)

        return root(derivative, LEAST_SLOPE, 30)

    def intercept(self, slope: float) -> float:
        def derivative(intercept: float) -> float:
            of_loss = fsum(self.residuals(slope, intercept))
            return of_loss + INTERCEPT_PRECISION * (intercept - self.prior)

        return root(derivative, -30, 30)

    def residuals(self, slope: float, intercept: float) -> list[float]:
        return [
            row.weight
            / self.observation_weight
            * (sigmoid(slope * (f - self.prior) + intercept) - row.label)
            for row, f in self.scored
        ]
