"""Divides a tree model's scores among the user's columns."""

from collections.abc import Callable
from typing import Any

import numpy as np

from csboost._core.contributions import add_contributions
from csboost._core.shapley import add_shapley_values
from csboost._core.thread_pool import ThreadPool
from csboost._model import Submodel, TreeModel, dense_blocks
from csboost._tree.ensemble import Ensemble
from csboost._utils.typing import Floats, Matrix

_CELLS_AT_A_TIME = 1 << 23

# From what a submodel's trees see of some rows, to [row, feature, output] and the baselines.
Method = Callable[[Submodel, Matrix, ThreadPool], tuple[Floats, Floats]]


def along_paths(submodel: Submodel, X: Matrix, pool: ThreadPool) -> tuple[Floats, Floats]:
    """Credit each split on a row's path with the change that it makes to the mean score."""
    ensemble = submodel.ensemble
    contributions, baseline = np.zeros((*X.shape, ensemble.n_outputs)), np.zeros(ensemble.n_outputs)
    # A row that a missing value divides still casts one whole vote.
    voters = ensemble if isinstance(ensemble, Ensemble) and ensemble.by_vote else None
    has_missing = voters is not None and bool(np.isnan(X).any())
    for t, tree in enumerate(ensemble.routed()):
        votes = None
        if voters is not None and has_missing:
            votes = Ensemble([voters.trees[t]], [voters.tables[t]], True).scores_on(X, pool)
        weights = tree.class_weights.sum(axis=1)
        baseline += add_contributions(
            tree.router, weights, tree.values, X, votes, contributions, pool
        )
    return contributions, baseline


def shapley(submodel: Submodel, X: Matrix, pool: ThreadPool) -> tuple[Floats, Floats]:
    """Features that are made from the same columns are one player, whose value the first gets."""
    ensemble, features = submodel.ensemble, submodel.features
    firsts: dict[Any, int] = {}
    sources = range(X.shape[1]) if features is None else map(frozenset, features.sources)
    players = np.array([firsts.setdefault(one, j) for j, one in enumerate(sources)], np.int32)
    width = ensemble.n_outputs
    values, baseline = np.zeros((width, *X.shape[::-1])), np.zeros(width)
    for tree in ensemble.routed():
        weights = tree.class_weights.sum(axis=1)
        for k in range(width):
            baseline[k] += add_shapley_values(
                tree.router, weights, tree.values[:, k], players, X, values[k], pool
            )
    return values.T, baseline


METHODS: dict[str, Method] = {"path": along_paths, "shapley": shapley}


def contributions_of(
    model: TreeModel, X: Matrix, pool: ThreadPool, method: Method
) -> tuple[Floats, Floats]:
    """Return [row, column, output] for an encoded table, and the baseline of each output."""
    n_rows, n_columns = X.shape[0], X.shape[1] - model.n_word_scores
    widths = [submodel.ensemble.n_outputs for submodel in model.submodels]
    contributions, baseline = np.empty((n_rows, n_columns, sum(widths))), np.empty(sum(widths))
    for submodel, width, end in zip(model.submodels, widths, np.cumsum(widths), strict=True):
        features, outputs = submodel.features, slice(end - width, end)
        n_inputs = n_columns + (0 if features is None else len(features.sources))
        start = 0
        for block in dense_blocks(X, _CELLS_AT_A_TIME // (n_inputs * width) + 1):
            parts, baseline[outputs] = method(submodel, submodel.inputs(block, pool), pool)
            if features is not None:
                parts = features.to_columns(parts.swapaxes(1, 2), n_columns).swapaxes(1, 2)
            contributions[start : start + len(block), :, outputs] = parts[:, :n_columns]
            start += len(block)
    return model.schema.by_source(contributions, axis=1), baseline + model.intercept
