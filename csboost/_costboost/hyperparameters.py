"""The settings that CostBoost chooses for itself. docs/benchmarks.md says what each one earns."""

import math
from dataclasses import dataclass

from csboost._utils.typing import Floats

_SMALL, _MEDIUM, _LARGE = 2000, 30_000, 200_000  # distinct rows
_AMPLE_POSITIVES = 2000  # so many that two folds of them validate well enough
_FULL_DRAW = 50_000  # rows for one round's trees, beyond which they grow only as the square root
_MOST_DRAWN = 300_000  # rows for one tree


@dataclass(frozen=True)
class Hyperparameters:
    max_depth: int
    l2_regularization: float
    best_split_margin: float  # by how much a feature's best cut must beat a random one, in z
    learning_rate: float | None  # None for one that rises
    # A row is drawn with chance min(1, |gradient| / sampling_threshold).
    sampling_threshold: float
    n_models: int
    n_validated: int  # of the models that hold out the latest rows, where there is a `time`
    first_rate: float
    patience: int  # the least rounds to wait for a gain
    sees_fewer_features: bool  # whether a tree's features grow only as the root of their number
    row_scale: float  # what a row counts for against the shrinkage, where its group repeats it
    min_split_z: float = 1.0  # below the third level
    max_step: float = 4.0
    feature_fraction: float = 0.6
    max_gradient_scale: float = 16
    rate_increase: float = 0.001
    tolerance: float = 1e-3  # a smaller gain, as a share of the base rate's loss, is none
    slack: float = 0.005  # averaging undoes some overfitting, so keep rounds this near the best

    def gradient_scale(self, loss_left: float) -> float:
        """As the held-out loss shows that the labels are clean, trees get greedier.

        `loss_left` is a share of the base rate's loss.
        """
        return self.row_scale * min(min(max(2 * loss_left, 1e-9), 1) ** -2, self.max_gradient_scale)

    def count_features(self, n_usable: int) -> int:
        """That one tree sees."""
        most = 3.5 * math.sqrt(n_usable) if self.sees_fewer_features else n_usable
        return math.ceil(min(self.feature_fraction * n_usable, most))

    def step_size(self, n_rounds: int) -> float:
        """It rises, since a table that needs many rounds has little noise to be careful of."""
        return self.learning_rate or min(self.first_rate + n_rounds * self.rate_increase, 0.4)

    def last_round(self, best_round: int) -> float:
        """How long to wait for a gain. An interaction may take a while to yield its first."""
        return max(1.2 * best_round + self.patience, 2 * self.patience)


def choose_hyperparameters(
    class_weights: Floats,
    row_weight: float,
    group_weight: float,
    max_depth: int | None,
    learning_rate: float | None,
) -> Hyperparameters:
    """More distinct rows bear deeper trees, greedier cuts and longer steps.

    `row_weight` is the weight of one distinct row, and `group_weight` that of the rows that
    together make one independent observation, which is no less.
    """
    counts = class_weights / group_weight
    n_rows = counts.sum()
    size = math.log(min(max(n_rows, _SMALL), _MEDIUM) / _SMALL) / math.log(_MEDIUM / _SMALL)
    size = round(4 * size) / 4  # steps, which the last bit of a sum or logarithm seldom moves
    is_small = size < 1  # so that care costs little time
    is_large = n_rows >= _LARGE and counts.min() >= _AMPLE_POSITIVES
    # At first the sizes of the gradients add up to twice the product of the classes' shares.
    n_drawn = 8 * counts.prod() / n_rows * group_weight / row_weight
    n_models = 2 if is_large else 5
    thinning = in_steps(max(math.sqrt(n_drawn * n_models / _FULL_DRAW), n_drawn / _MOST_DRAWN))
    return Hyperparameters(
        max_depth=max_depth or (9 if is_large else round(5 + 2 * size)),
        l2_regularization=3 + 7 * size,
        best_split_margin=2 - size,
        learning_rate=learning_rate,
        sampling_threshold=(0.125 if is_small else 0.25) * thinning / row_weight,
        # A row that stands for several that were not drawn is still only one row of evidence.
        row_scale=row_weight / group_weight / thinning,
        n_models=n_models,
        n_validated=2 if is_small else 1,
        first_rate=0.1 if is_small else 0.25 if is_large else 0.16,
        patience=16 if is_small else 5 if is_large else 10,
        sees_fewer_features=size >= 0.5,
    )


def in_steps(weight: float) -> float:
    """To a power of the root of 2, and at least 1, so that an estimate's noise seldom moves it."""
    return 2 ** (round(2 * math.log2(max(weight, 1))) / 2)
