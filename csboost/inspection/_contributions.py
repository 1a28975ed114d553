"""Divides a tree model's scores among the user's columns."""

from collections.abc import Callable

import numpy as np

from csboost._core.contributions import add_contributions
from csboost._core.predict import most_likely
from csboost._core.thread_pool import ThreadPool
from csboost._model import TreeModel, dense_blocks
from csboost._tree.ensemble import Ensemble
from csboost._utils.typing import Floats, Matrix

_CELLS_AT_A_TIME = 1 << 23

# From what an ensemble's trees see of some rows, to [row, feature, output] and the baselines.
Method = Callable[[Ensemble, Matrix, ThreadPool], tuple[Floats, Floats]]


def along_paths(ensemble: Ensemble, X: Matrix, pool: ThreadPool) -> tuple[Floats, Floats]:
    """Credit each split on a row's path with the change that it makes to the mean score."""
    width = ensemble.tables[0].shape[1]
    contributions, baseline = np.zeros((*X.shape, width)), np.zeros(width)
    has_missing = ensemble.by_vote and bool(np.isnan(X).any())
    for tree, table in zip(ensemble.trees, ensemble.tables, strict=True):
        values = table[most_likely(tree.proba)] if ensemble.by_vote else table
        given = Ensemble([tree], [table], True).scores_on(X, pool) if has_missing else None
        weights = tree.class_weights.sum(axis=1)
        baseline += add_contributions(tree.router(), weights, values, X, given, contributions, pool)
    return contributions, baseline


def contributions_of(
    model: TreeModel, X: Matrix, pool: ThreadPool, method: Method = along_paths
) -> tuple[Floats, Floats]:
    """Return [row, column, output] for an encoded table, and the baseline of each output."""
    n_rows, n_columns = X.shape
    widths = [submodel.ensemble.tables[0].shape[1] for submodel in model.submodels]
    contributions, baseline = np.empty((n_rows, n_columns, sum(widths))), np.empty(sum(widths))
    for submodel, width, end in zip(model.submodels, widths, np.cumsum(widths), strict=True):
        features, outputs = submodel.features, slice(end - width, end)
        n_inputs = n_columns + (0 if features is None else len(features.sources))
        start = 0
        for block in dense_blocks(X, _CELLS_AT_A_TIME // (n_inputs * width) + 1):
            parts, baseline[outputs] = method(submodel.ensemble, submodel.inputs(block, pool), pool)
            if features is not None:
                parts = features.to_columns(parts.swapaxes(1, 2), n_columns).swapaxes(1, 2)
            contributions[start : start + len(block), :, outputs] = parts
            start += len(block)
    return contributions, baseline + model.intercept
