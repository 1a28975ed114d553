"""Lets the held-out rows weight a linear term against the trees."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from csboost._costboost.boosted_rows import HeldOutRows
from csboost._costboost.calibration import sigmoid
from csboost._costboost.linear.ridge import INTERCEPT_PENALTY, fit_logistic, on_grid
from csboost._costboost.linear.term import MOST_FUNCTIONS, DrawnRows, LinearTerm
from csboost._costboost.scores import count_scores
from csboost._costboost.trainer import Calibrated, Trainer
from csboost._costboost.trees import count_splits, mean_of_models
from csboost._splits import Role
from csboost._tree.binary import BinaryTrees
from csboost._utils.blas import one_blas_thread
from csboost._utils.typing import Floats

# With more of the rarer class than this, the trees alone follow even a linear signal closely.
ROWS_PER_CLASS = 4000
LEAST_ROWS = 29.5  # of the rarer class; fewer cannot tell whether the term helps
PRIOR_WEIGHTS, PRIOR_PRECISION = (0.5, 0.5), 5.0  # of the trees and of the linear term
MOST_TOTAL = 1.1  # of the two weights, since each score is about calibrated alone
# A term with less weight, or that saves a smaller share of the held-out loss, is left out.
LEAST_WEIGHT, LEAST_GAIN = 0.15, 0.001


class ClassTrees(NamedTuple):
    """One class's log odds against the rest."""

    trees: BinaryTrees
    intercept: float
    score_counts: Floats  # `scores.count_scores` of the held-out rows


def final_trees(trainer: Trainer, validated: Calibrated, final: Calibrated) -> ClassTrees:
    """The mean of the final models, and a linear term if it earns its place."""
    with one_blas_thread():
        if (blended := _blend(trainer, validated, final)) is not None:
            return blended
    held_out = validated.boosted.held_out
    counts = held_out.total(HeldOutRows.score_counts, validated.slope, validated.intercept)
    return ClassTrees(_mean_trees(trainer, final, 1), final.intercept, counts)


def _blend(trainer: Trainer, validated: Calibrated, final: Calibrated) -> ClassTrees | None:
    booster, roles = trainer.booster, validated.boosted.roles
    n_rows = booster.segments.class_weights(booster.positive) / trainer.group_weight
    n_splits = count_splits(validated.boosted.trees, len(trainer.features))
    if not LEAST_ROWS < n_rows.min() <= ROWS_PER_CLASS or not n_splits.any():
        return None
    # With `time`, the final models may have found a use for more.
    used = np.flatnonzero(n_splits + count_splits(final.boosted.trees, len(n_splits)))
    most_used = used[np.argsort(-n_splits[used], kind="stable")]
    candidates, shares = most_used[:MOST_FUNCTIONS].tolist(), np.minimum(ROWS_PER_CLASS / n_rows, 1)

    def draw(models: Calibrated) -> tuple[DrawnRows, Floats]:
        """Some rows, and the log odds that the trees give them."""
        rows = models.boosted.held_out.total(DrawnRows.of, candidates, shares, trainer.group_weight)
        return rows, models.slope * rows.scores + models.intercept

    rows, of_trees = draw(validated)
    is_held_out = (roles == Role.VALIDATE).any(axis=0)
    held = is_held_out[rows.segments]
    if not rows.y[held].any() or rows.y[held].all():
        return None
    term = LinearTerm.fit(rows, trainer.features, candidates)

    def weigh(linear: Floats) -> tuple[float, float]:
        scores = validated.slope * rows.scores[held]
        return _weigh(scores, linear[held], rows.y[held], rows.weights[held])

    # A term that earns no weight on the rows that it learnt from is not worth validating.
    if not term.curves or weigh(term.scores(rows))[1] < LEAST_WEIGHT:
        return None
    linear = term.out_of_fold(rows, roles)
    tree_weight, linear_weight = weigh(linear)
    if linear_weight < LEAST_WEIGHT:
        return None

    of_trees, y, weights = of_trees[held], rows.y[held], rows.table_weights[held]
    blended = tree_weight * of_trees + linear_weight * linear[held]
    if _least_loss(blended, y, weights) > (1 - LEAST_GAIN) * _least_loss(of_trees, y, weights):
        return None

    # The blend keeps the mean probability that the trees had.
    shift = _shift(blended, sigmoid(of_trees), weights)
    counts = count_scores(blended + shift, y, weights)
    if final is not validated:
        rows, of_trees = draw(final)
        held = is_held_out[rows.segments]
        blended = (tree_weight * of_trees + linear_weight * term.scores(rows))[held]
        shift = _shift(blended, sigmoid(of_trees[held]), rows.table_weights[held])
    trees = [_mean_trees(trainer, final, tree_weight), term.as_trees(linear_weight)]
    return ClassTrees(BinaryTrees.join(trees), tree_weight * final.intercept + shift, counts)


def _weigh(
    of_trees: Floats, linear: Floats, y: NDArray[np.uint8], weights: Floats
) -> tuple[float, float]:
    """The weights of the trees and of the linear term."""
    X = np.column_stack([np.ones(len(y)), of_trees, linear])
    means = np.array([0, *PRIOR_WEIGHTS])
    precisions = np.array([INTERCEPT_PENALTY, PRIOR_PRECISION, PRIOR_PRECISION])
    found, _ = fit_logistic(X, y, weights, precisions, means, means)
    _, tree_weight, linear_weight = found.tolist()
    if tree_weight < 0:  # it would turn a constraint round
        tree_weight, linear_weight = 0.0, linear_weight + tree_weight
    excess = max((tree_weight + linear_weight) / MOST_TOTAL, 1)
    return tree_weight / excess, linear_weight / excess


def _shift(log_odds: Floats, targets: NDArray[Any], weights: Floats) -> float:
    """What to add to the log odds, so that their mean probability is that of the `targets`."""
    wanted, reach = weights @ targets, np.abs(log_odds).max() + 750
    shift = brentq(lambda c: weights @ sigmoid(log_odds + c) - wanted, -reach, reach)
    return float(on_grid(shift))


def _least_loss(log_odds: Floats, y: NDArray[np.uint8], weights: Floats) -> float:
    """With the best intercept."""
    shifted = log_odds + _shift(log_odds, y, weights)
    return float(weights @ np.logaddexp(0, np.where(y, -shifted, shifted)))


def _mean_trees(trainer: Trainer, final: Calibrated, weight: float) -> BinaryTrees:
    trees, unit = final.boosted.trees, trainer.booster.unit
    return mean_of_models(trees, trainer.features, weight * final.slope, unit)
