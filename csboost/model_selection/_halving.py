"""Successive halving: poor costs are dropped after a few folds."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from csboost._utils.typing import Floats
from csboost.model_selection._measures import Truth
from csboost.model_selection._splits import Split

_N_STAGES = 5
_KEEP_ONE_IN = 3
# A recall on fewer rows has a standard error of over 0.09, too much to drop a cost on.
_LEAST_ROWS = 30
# A score that rests on fewer rare rows found varies by over a fifth of itself from fold to fold.
_LEAST_FOUND = 25


def folds_per_stage(truth: Truth, splits: list[Split]) -> int:
    """A fifth of the folds, or all of them if a fifth has too few rows of some class."""
    step = math.ceil(len(splits) / _N_STAGES)
    return step if _rare_rows(truth, splits[:step]) >= _LEAST_ROWS else len(splits)


def _rare_rows(truth: Truth, splits: list[Split]) -> float:
    """How many rows of its rarest class these folds validate on."""
    rows = np.unique(np.concatenate([test for _, test in splits]))
    counts = np.bincount(truth.codes[rows], truth.weights[rows] > 0, len(truth.classes))
    return counts[np.bincount(truth.codes, truth.weights, len(truth.classes)) > 0].min()


def stages(
    scores: Floats, step: int, truth: Truth, splits: list[Split]
) -> Iterator[tuple[range, NDArray[np.intp]]]:
    """Yield the folds and costs to try next. The caller fills them in, in [fold, cost] `scores`."""
    n_folds, n_costs = scores.shape
    alive, start = np.arange(n_costs), 0
    while start < n_folds:
        stop = n_folds if len(alive) == 1 else min(start + step, n_folds)
        yield range(start, stop), alive
        so_far = scores[:stop, alive]
        so_far = so_far[~np.isnan(so_far).all(axis=1)]
        if len(so_far):
            means = so_far.mean(axis=0)
            ranked = np.argsort(-means, kind="stable")
            # A score from 0 to 1, such as F, is about the share of the rare rows that were found.
            best = means[ranked[0]]
            if not 0 <= best * _rare_rows(truth, splits[:stop]) < _LEAST_FOUND:
                alive = np.sort(alive[ranked[: math.ceil(len(alive) / _KEEP_ONE_IN)]])
        start = stop


def mean_scores(scores: Floats, tried: NDArray[np.bool_]) -> Floats:
    """Each cost's mean; for one that was dropped, the best less its lead on the folds they share.

    Folds differ in difficulty, so a plain mean of some would not compare with a mean of all.
    """
    means, finished = scores.mean(axis=0), tried.all(axis=0)
    if finished.all() or np.isnan(means).all():
        return means
    best = np.nanargmax(means)
    leads = (scores[:, [best]] - scores).mean(axis=0, where=tried)
    # One that was level when it was dropped must still rank behind.
    behind = np.minimum(means[best] - leads, np.nextafter(means[best], -np.inf))
    return np.where(finished, means, behind)
