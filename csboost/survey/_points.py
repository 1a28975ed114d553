"""Turns a table into points, for the methods that measure distances or covariances."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._data.schema import Schema, learn_schema
from csboost._data.table import Table
from csboost._data.training import TrainingSet
from csboost._store.checks import Stored
from csboost._store.field_checks import array, check_keys, require
from csboost._utils.typing import Fields, Floats, Matrix

MAX_CATEGORIES = 100  # so that an identifier column cannot make the points as wide as they are many
_AXES = ("columns", "codes", "centres", "units")
_FAR = 1e100  # squares of it can still be summed


@dataclass(frozen=True, eq=False)
class Embedding:
    """One axis for a numeric column, and one for each category of a nominal one.

    A missing value stands at its column's mean. So does a category that is unseen, or is not among
    the column's `MAX_CATEGORIES` commonest. Two different categories are 1 apart, and a column that
    does not vary has no axis.
    """

    schema: Schema
    columns: NDArray[np.intp]  # the column behind each axis
    codes: Floats  # the category of each axis; NaN for a numeric one
    centres: Floats
    units: Floats

    def pack(self) -> Fields:
        return {"columns": self.schema.packed, "axes": {key: getattr(self, key) for key in _AXES}}

    @classmethod
    def unpack(cls, state: Fields) -> "Embedding":
        return cls(Schema.unpack(state["columns"]), **state["axes"])

    def embed(self, table: Table) -> Floats:
        return self.place(self.schema.encode(table))

    def place(self, X: Matrix) -> Floats:
        # One axis of zeros stands in for none.
        points = np.zeros((len(X), max(len(self.columns), 1)))
        for j in np.unique(self.columns):
            axes = np.flatnonzero(self.columns == j)
            values = X[:, j, np.newaxis].astype(np.float64)
            if not np.isnan(self.codes[axes[0]]):
                hot = values == self.codes[axes]
                values = np.where(hot.any(axis=1, keepdims=True), hot, np.nan)
            with np.errstate(over="ignore"):
                moved = (values - self.centres[axes]) / self.units[axes]
            points[:, axes] = np.nan_to_num(moved).clip(-_FAR, _FAR)
        return points


def learn_embedding(data: TrainingSet, standardize: bool = True) -> tuple[Embedding, Floats]:
    """The embedding, and the training rows' points. Numbers are centred, and scaled if asked."""
    schema, X = learn_schema(data.table, data.rows, data.weights)
    axes: list[tuple[Any, ...]] = []
    for j, n_categories in enumerate(schema.n_categories):
        known = ~np.isnan(X[:, j])
        values, weights = X[known, j].astype(np.float64), data.weights[known]
        if not len(values) or values.min() == values.max():
            continue
        if n_categories:
            totals = np.bincount(values.astype(np.intp), weights)
            codes = np.sort(np.argsort(-totals, kind="stable")[:MAX_CATEGORIES])
            axes += [(j, code, totals[code] / totals[codes].sum(), np.sqrt(2)) for code in codes]
        else:
            size = np.abs(values).max()  # squares of 1e300 would overflow
            mean = np.average(values / size, weights=weights)
            spread = size * np.sqrt(np.average((values / size - mean) ** 2, weights=weights))
            axes.append((j, np.nan, mean * size, (spread or size) if standardize else 1.0))
    columns, categories, centres, units = np.array(axes, dtype=np.float64).reshape(-1, 4).T.copy()
    embedding = Embedding(schema, columns.astype(np.intp), categories, centres, units)
    return embedding, embedding.place(X)


def count_stored_axes(stored: Stored) -> int:
    axes, n_features = stored.state["axes"], len(stored.columns())
    check_keys(axes, _AXES, "axes")
    columns = array(axes, "columns", np.int64, None)
    require(((columns >= 0) & (columns < n_features)).all(), "an axis has no column")
    for name in _AXES[1:]:
        array(axes, name, np.float64, len(columns))
    return max(len(columns), 1)
