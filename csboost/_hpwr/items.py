"""A table as items: each cell is its column's category, interval or missing value (step 2)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csboost._data.categories import Category
from csboost._data.schema import Schema
from csboost._hpwr.cuts import Chooser, find_cuts
from csboost._store.field_checks import array, require
from csboost._utils.typing import Floats, Matrix


class Interval(NamedTuple):
    """The values above `low`, up to and including `high`."""

    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Items:
    """Numbers the items column by column; in each, the missing value comes last."""

    schema: Schema
    cuts: tuple[Floats, ...]  # for each column; empty if it is nominal

    def __getstate__(self) -> dict[str, Any]:
        return {"schema": self.schema, "cuts": self.cuts}

    @cached_property
    def starts(self) -> NDArray[np.int32]:
        """Each column's first item, and then the number of items."""
        sizes = [
            len(cuts) + 2 if self.schema.is_numeric[j] else self.schema.n_categories[j] + 1
            for j, cuts in enumerate(self.cuts)
        ]
        return np.cumsum([0, *sizes], dtype=np.int32)

    @cached_property
    def columns(self) -> NDArray[np.int32]:
        """Each item's column."""
        return np.repeat(np.arange(len(self.cuts), dtype=np.int32), np.diff(self.starts))

    def encode(self, X: Matrix) -> NDArray[np.int32]:
        """The item in each cell of a table that the schema has encoded."""
        is_missing = np.isnan(X)
        items = np.empty(X.shape, np.int32)
        for j, is_numeric in enumerate(self.schema.is_numeric):
            if is_numeric:
                items[:, j] = np.searchsorted(self.cuts[j], X[:, j])
            else:
                items[:, j] = np.fmax(X[:, j], 0)
        items += self.starts[:-1]
        np.copyto(items, self.starts[1:] - 1, where=is_missing)
        return items

    def values(self) -> list[Category | Interval | None]:
        """What each item stands for; None is a missing value."""
        values: list[Category | Interval | None] = []
        for j, cuts in enumerate(self.cuts):
            categories = self.schema.columns[j].categories
            edges = [-np.inf, *cuts.tolist(), np.inf]
            values += map(Interval, edges, edges[1:]) if self.schema.is_numeric[j] else categories
            values.append(None)
        return values


def learn_items(
    schema: Schema, X: Matrix, y: NDArray[np.int32], weights: Floats, choose: Chooser
) -> Items:
    cuts = [
        find_cuts(X[:, j], y, weights, choose) if is_numeric else np.empty(0)
        for j, is_numeric in enumerate(schema.is_numeric)
    ]
    return Items(schema, tuple(cuts))


def count_stored_items(n_categories: NDArray[np.intp], cuts: Any) -> int:
    require(type(cuts) is tuple and len(cuts) == len(n_categories), "cuts has the wrong length")
    n_items = 0
    for count, values in zip(n_categories.tolist(), cuts, strict=True):
        array({"cuts": values}, "cuts", np.float64, None if count < 0 else 0)
        require(np.isfinite(values).all() and (values[1:] > values[:-1]).all(), "cuts is unsorted")
        n_items += len(values) + 2 if count < 0 else count + 1
    return n_items
