"""Lets the held-out rows weight a linear term against the trees."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit

from csboost._costboost.boosted_rows import HeldOutRows
from csboost._costboost.linear.ridge import INTERCEPT_PENALTY, fit_logistic, on_grid
from csboost._costboost.linear.term import MOST_FUNCTIONS, DrawnRows, LinearTerm
from csboost._costboost.scores import count_scores
from csboost._costboost.trainer import Calibrated, Trainer
from csboost._costboost.trees import count_splits, mean_of_models
from csboost._costboost.validation import Role
from csboost._tree.binary import BinaryTrees
from csboost._utils.blas import one_blas_thread
from csboost._utils.typing import Floats

# With more of the rarer class than this, the trees alone follow even a linear signal closely.
ROWS_PER_CLASS = 4000
PRIOR_WEIGHTS, PRIOR_PRECISION = (0.6, 0.4), 10.0  # of the trees and of the linear term
MOST_TOTAL = 1.1  # of the two weights, since each score is about calibrated alone
LEAST_WEIGHT = 0.15  # a linear term with less is not worth its time at prediction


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
    n_splits = count_splits(validated.boosted.rounds, len(trainer.features))
    if n_rows.min() > ROWS_PER_CLASS or not n_splits.any():
        return None
    most_used = np.argsort(-n_splits, kind="stable")[: np.count_nonzero(n_splits)]
    candidates, shares = most_used[:MOST_FUNCTIONS].tolist(), np.minimum(ROWS_PER_CLASS / n_rows, 1)

    def draw(models: Calibrated) -> tuple[DrawnRows, Floats]:
        """Some rows, and the log odds that the trees give them."""
        rows = models.boosted.held_out.total(DrawnRows.of, candidates, shares, trainer.group_weight)
        return rows, models.slope * rows.scores + models.intercept

    rows, of_trees = draw(validated)
    if not rows.y.any() or rows.y.all():
        return None
    is_held_out = (roles == Role.VALIDATE).any(axis=0)
    held = is_held_out[rows.segments]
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

    blended = (tree_weight * of_trees + linear_weight * linear)[held]
    shift = _shift(blended, of_trees[held], rows.table_weights[held])
    counts = count_scores(blended + shift, rows.y[held], rows.table_weights[held])
    if final is not validated:
        rows, of_trees = draw(final)
        held = is_held_out[rows.segments]
        blended = (tree_weight * of_trees + linear_weight * term.scores(rows))[held]
        shift = _shift(blended, of_trees[held], rows.table_weights[held])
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


def _shift(blended: Floats, before: Floats, weights: Floats) -> float:
    """What to add to the blend, so that its mean probability is the one that the trees had."""
    expected = weights @ expit(before)
    reach = np.abs(before - blended).max(initial=0) + 1
    shift = brentq(lambda c: weights @ expit(blended + c) - expected, -reach, reach)
    return float(on_grid(shift))


def _mean_trees(trainer: Trainer, final: Calibrated, weight: float) -> BinaryTrees:
    rounds, unit = final.boosted.rounds, trainer.booster.unit
    return mean_of_models(rounds, trainer.features, weight * final.slope, unit)
