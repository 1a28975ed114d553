"""Takes out of a fitted model the names of categories that it has no use for."""

from dataclasses import replace

from csboost._costboost.features.categories import FEW_CATEGORIES
from csboost._data.schema import Schema
from csboost._model import TreeModel


def without_unused_categories(model: TreeModel) -> TreeModel:
    """The many categories of a column that no tree uses, such as an identifier, are dropped."""
    maps = [one.features for one in model.submodels if one.features is not None]
    used = {j for features in maps for columns in features.sources for j in columns}
    columns = list(model.schema.columns)
    for j, column in enumerate(columns):
        if j not in used and len(column.categories) > FEW_CATEGORIES:
            columns[j] = column.with_categories([])
    return replace(model, schema=Schema(tuple(columns)))
