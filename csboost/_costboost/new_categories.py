"""Gives its full weight to the evidence on a category that first appears in the latest rows.

The number of rounds was chosen by models that had not met such a category, so they stop before
its rate is learnt. Where that rate stands out beyond chance, an offset makes up the rest.
"""

from collections.abc import Callable
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit, rel_entr

from csboost._costboost.features.base import BinnedFeature
from csboost._costboost.features.categories import CategoryLookup
from csboost._costboost.features.factors import BinnedFactor
from csboost._costboost.features.statistics import SMOOTHING, KeyedRows
from csboost._costboost.features.training import ClassTraining
from csboost._costboost.sample import EncodedRows, dense
from csboost._splits import Role
from csboost._tree.binary import BinaryTrees
from csboost._utils.typing import Floats

_MOST_EARLY_SHARE = 0.1  # of a new category's rows
_EVIDENCE = 6.0  # in nats, beyond the logarithm of the number of new categories
_MOST_OFFSETS = 32


class _NewCategories(NamedTuple):
    evidence: float
    column: int
    levels: NDArray[np.intp]  # in increasing order
    weights: Floats  # [category, (negative, positive)]


def new_category_trees(
    training: ClassTraining, group_weight: float, log_odds_of: Callable[[EncodedRows], Floats]
) -> BinaryTrees | None:
    """Stumps to add to the class's log odds, on a feature that this adds to the others.

    Only the column with the most evidence gets any, since a new shop may also have a new postcode.
    """
    roles = training.segments.later_rows(training.booster.positive, 1)
    if roles is None:
        return None
    is_late = (roles == Role.VALIDATE).any(axis=0).reshape(training.segments.weights.shape[:2])
    slots = is_late.any(axis=1).repeat(is_late.shape[1]).astype(np.intp)
    columns = [j for j in training.binner.n_levels if not training.monotonic[j]]
    found = [_find(training, j, slots, group_weight) for j in columns]
    best = max(found, key=lambda one: round(one.evidence, 6), default=None)
    if best is None or not len(best.levels):
        return None

    sample, table = training.table.sample, training.table
    levels = dense(sample.rows.X[:, best.column : best.column + 1])[:, 0] + 1
    rows = np.flatnonzero(np.isin(levels, best.levels))
    if not len(rows):
        return None
    weights = sample.table_weights(table.class_weights)[rows]
    log_odds, offsets = log_odds_of(sample.rows.take(rows)), np.zeros(len(best.levels))
    for k, level in enumerate(best.levels):
        if (own := levels[rows] == level).any():
            offsets[k] = _offset(log_odds[own], weights[own], best.weights[k] / group_weight)
    return _stumps(training, best, offsets)


def _offset(log_odds: Floats, weights: Floats, counts: Floats) -> float:
    """It brings the rows' mean probability to their rate, smoothed toward that mean."""

    def mean_at(offset: float) -> float:
        return float(np.average(expit(log_odds + offset), weights=weights))

    rate = (counts[1] + SMOOTHING * mean_at(0)) / (counts.sum() + SMOOTHING)
    return float(brentq(lambda offset: mean_at(offset) - rate, -1000, 1000))


def _find(
    training: ClassTraining, column: int, slots: NDArray[np.intp], group_weight: float
) -> _NewCategories:
    """`slots` is 1 for each late segment."""
    factor = BinnedFactor.of_categories(column, training.binner.n_levels[column])
    unit = training.booster.unit
    sums = training.rows.derive(KeyedRows, (factor,), slots).total(KeyedRows.sums, unit).sums / unit
    weights = sums.sum(axis=1)
    is_new = sums[:, 0].sum(axis=1) < _MOST_EARLY_SHARE * weights.sum(axis=1)
    is_new[0] = False  # the missing value
    levels = np.flatnonzero(is_new & training.frequency.is_kept[column])
    late = sums[:, 1].sum(axis=0)
    expected = weights[levels].sum(axis=1, keepdims=True) * late / late.sum()
    evidence = (rel_entr(weights[levels], expected).sum(axis=1) / group_weight).round(6)
    chosen = np.argsort(-evidence, kind="stable")[:_MOST_OFFSETS]
    chosen = np.sort(chosen[evidence[chosen] > _EVIDENCE + log(max(len(levels), 1))])
    return _NewCategories(evidence[chosen].sum(), column, levels[chosen], weights[levels[chosen]])


def _stumps(training: ClassTraining, new: _NewCategories, offsets: Floats) -> BinaryTrees:
    """The feature numbers the new categories from 1, and stump k steps from number k to k + 1."""
    n, features = len(offsets), training.features
    factor = BinnedFactor.of_categories(new.column, training.binner.n_levels[new.column]).factor
    numbers = np.append(np.arange(1, n + 1), 0).astype(np.float32)[:, np.newaxis]
    thresholds = np.arange(0.5, n, dtype=np.float64)
    lookup = CategoryLookup((factor,), new.levels.astype(np.int64), numbers)
    features.add(lookup, [BinnedFeature(thresholds)])
    right = np.cumsum(new.weights[::-1], axis=0)[::-1]
    left = training.segments.class_weights(training.booster.positive) - right
    steps = np.diff(offsets, prepend=0).astype(np.float32)
    return BinaryTrees(
        sizes=np.full(n, 3, np.intp),
        feature=np.tile(np.array([len(features) - 1, -1, -1], np.int32), n),
        threshold=thresholds,
        missing_left=np.ones(n, bool),
        value=np.column_stack([np.zeros(n), steps]).ravel(),
        class_weights=np.hstack([left, right]).reshape(-1, 2).clip(1e-30, 1e38).astype(np.float32),
    )
