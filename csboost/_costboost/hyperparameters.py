"""The settings that CostBoost chooses for itself. docs/costs.md says how they were found."""

import math
from dataclasses import dataclass

N_FOLDS = 5  # and as many models: model m holds out fold m
_SMALL, _LARGE = 2000, 30_000


@dataclass(frozen=True)
class Hyperparameters:
    max_depth: int
    shrinkage: float  # added to a node's curvature
    handicap: float  # by how much a column's best cut must beat a random one, as a z-score
    easy_rows: float  # rows that are missed by less than this times the mean are drawn less often
    noise: float = 1.0  # the mean of what is added at random to each column's z-score
    toll: float = 1.3  # the least z-score of a split below the third level
    least_curvature: float = 0.1  # of a child
    max_step: float = 4.0
    n_cuts: int = 32
    column_share: float = 0.7
    row_share: float = 0.7
    tolerance: float = 1e-3  # a smaller gain, as a share of the base rates' loss, is none
    slack: float = 0.005  # averaging undoes some overfitting, so keep rounds this near the best

    def trust(self, loss_left: float) -> float:
        """From 1 to 16: as the held-out loss shows that labels are clean, trees get greedier.

        `loss_left` is a share of the base rates' loss.
        """
        return min(max(2 * loss_left, 0.25), 1) ** -2

    def learning_rate(self, n_rounds: int) -> float:
        """It rises, since a table that needs many rounds has little noise to be careful of."""
        return min(0.1 + n_rounds / 1000, 0.4)

    def last_round(self, best_round: int) -> float:
        """How long to wait for a gain."""
        return 1.2 * best_round + 30


def hyperparameters_for(n_rows: float) -> Hyperparameters:
    """More distinct rows bear deeper trees and greedier cuts."""
    size = math.log(min(max(n_rows, _SMALL), _LARGE) / _SMALL) / math.log(_LARGE / _SMALL)
    size = round(4 * size) / 4  # steps, which the last bit of a sum or logarithm seldom moves
    return Hyperparameters(
        max_depth=round(5 + 2 * size),
        shrinkage=2 + 3 * size,
        handicap=2 - size,
        easy_rows=float(size > 0),
    )
