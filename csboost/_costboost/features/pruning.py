"""Takes out of a fitted model the categories that are rare, or that it has no use for."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from csboost._costboost.features.base import FeatureMap
from csboost._costboost.features.categories import FEW_CATEGORIES
from csboost._costboost.features.frequency import Frequency
from csboost._costboost.features.lookup import Lookup
from csboost._costboost.sample import Sample, dense
from csboost._data.schema import ColumnType
from csboost._model import UNSEEN, Submodel, TreeModel


def prune(model: TreeModel, sample: Sample, frequency: Frequency) -> tuple[TreeModel, Sample]:
    """The model with only the categories that it keeps, and the sample in their new codes.

    The many categories of a column that no tree uses, such as an identifier, all go.
    """
    used = {j for one in model.submodels for lookup in _lookups(one) for j in lookup.columns}
    columns, new_levels = list(model.schema.columns), {}
    for j, is_kept in frequency.is_kept.items():
        kept = np.flatnonzero(is_kept[1:])
        if j not in used and len(kept) > FEW_CATEGORIES:
            kept = kept[:0]
        if len(kept) == len(is_kept) - 1:
            continue
        if j in used and not len(kept):
            columns[j] = _with_stand_in(columns[j])
        else:
            columns[j] = columns[j].with_categories(kept.tolist())
        new_levels[j] = np.full(len(is_kept), -1)
        new_levels[j][np.append(0, kept + 1)] = np.arange(len(kept) + 1)
    submodels = tuple(_pruned(submodel, new_levels) for submodel in model.submodels)
    schema = replace(model.schema, columns=tuple(columns))
    rows = replace(sample.rows, X=_recoded(sample.rows.X, new_levels))
    return replace(model, schema=schema, submodels=submodels), replace(sample, rows=rows)


def _with_stand_in(column: ColumnType) -> ColumnType:
    """Still categorical, so that the model can tell a missing value from any other."""
    stand_in = "(rare)" if isinstance(column.categories[0], str) else 0
    return column.with_categories([0])._replace(categories=(stand_in,))


def _lookups(submodel: Submodel) -> list[Lookup]:
    encoders = submodel.features.encoders if isinstance(submodel.features, FeatureMap) else ()
    return [one for one in encoders if isinstance(one, Lookup)]


def _pruned(submodel: Submodel, new_levels: dict[int, NDArray[np.intp]]) -> Submodel:
    if not isinstance(submodel.features, FeatureMap):
        return submodel
    encoders = [
        one.pruned(new_levels) if isinstance(one, Lookup) else one
        for one in submodel.features.encoders
    ]
    return replace(submodel, features=FeatureMap(tuple(encoders)))


def _recoded(X: Any, new_levels: dict[int, NDArray[np.intp]]) -> Any:
    if not new_levels:
        return X
    recoded = X.tolil() if issparse(X) else X.copy(order="K")
    for j, levels in new_levels.items():
        codes = np.where(levels > 0, levels - 1, UNSEEN)
        codes[0] = np.nan
        recoded[:, [j]] = codes[np.fmax(dense(X[:, [j]]), -1).astype(np.intp) + 1]
    return recoded.tocsc() if issparse(X) else recoded
