"""The settings that CostBoost chooses for itself, from the size of the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log, log2, sqrt

SMALL, MEDIUM, LARGE = 2000, 30_000, 200_000  # independent rows
AMPLE_POSITIVES = 2000  # so many that two folds of them validate well enough
FULL_DRAW = 50_000  # rows for one round's trees, beyond which they grow only as the square root
MOST_DRAWN = 300_000  # rows for one tree


@dataclass(frozen=True)
class Options:
    """The arguments of the fit."""

    seed: int
    max_rounds: int
    max_depth: int | None
    learning_rate: float | None
    monotonic: Sequence[int]  # for each column


@dataclass(frozen=True)
class Settings:
    n_models: int
    n_validated: int  # of the models that hold out the latest rows, where there is a `time`
    patience: int  # the least rounds to wait for a gain
    sees_fewer_features: bool
    max_depth: int
    l2: float
    best_split_margin: float  # by how much a feature's best cut must beat a random one, in z
    sampling_threshold: float
    row_scale: float  # what a row counts for against the shrinkage, where its group repeats it
    first_rate: float
    fixed_rate: float | None

    def learning_rate(self, n_rounds_done: int) -> float:
        """It rises, since a table that needs many rounds has little noise to be careful of."""
        return self.fixed_rate or min(self.first_rate + n_rounds_done / 1000, 0.4)

    def count_features(self, n: int) -> int:
        """That one tree sees."""
        return ceil(min(0.6 * n, 3.5 * sqrt(n)) if self.sees_fewer_features else 0.6 * n)

    def gradient_scale(self, loss_left: float) -> float:
        """The shrinkage fades once under half the base rate's loss is left."""
        return self.row_scale / min(max(2 * loss_left, 0.25), 1) ** 2


def choose_settings(
    class_weights: list[float], row_weight: float, observation_weight: float, options: Options
) -> Settings:
    """More rows bear deeper trees and greedier cuts.

    `row_weight` is the weight of one distinct row, and `observation_weight` that of the rows that
    together make one independent observation, which is no less.
    """
    n_negative, n_positive = (weight / observation_weight for weight in class_weights)
    n = n_negative + n_positive
    size = round(4 * log(min(max(n, SMALL), MEDIUM) / SMALL) / log(MEDIUM / SMALL)) / 4  # 0 to 1
    is_small = size < 1  # so that care costs little time
    is_large = n >= LARGE and min(n_negative, n_positive) >= AMPLE_POSITIVES
    # At first the sizes of the gradients add up to 2 n_negative n_positive / n.
    n_drawn = 2 * n_negative * n_positive / n / 0.25 * observation_weight / row_weight
    n_models = 2 if is_large else 5
    thinning = in_steps(max(sqrt(n_drawn * n_models / FULL_DRAW), n_drawn / MOST_DRAWN))
    return Settings(
        n_models=n_models,
        n_validated=2 if is_small else 1,
        patience=16 if is_small else 5 if is_large else 10,
        sees_fewer_features=size >= 0.5,
        max_depth=options.max_depth or (9 if is_large else round(5 + 2 * size)),
        l2=3 + 7 * size,
        best_split_margin=2 - size,
        sampling_threshold=(0.125 if is_small else 0.25) * thinning / row_weight,
        row_scale=row_weight / observation_weight / thinning,
        first_rate=0.1 if is_small else 0.25 if is_large else 0.16,
        fixed_rate=options.learning_rate,
    )


def in_steps(weight: float) -> float:
    """At least 1, and a power of the root of 2, so that an estimate's noise seldom moves it."""
    return 2 ** (round(2 * log2(max(weight, 1))) / 2)
