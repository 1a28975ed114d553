"""A table as items: each cell is its column's category, interval or gap (step 2)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csboost._categories import Category
from csboost._hpwr.cuts import Chooser, Floats, find_cuts
from csboost._schema import Matrix, Schema


class Interval(NamedTuple):
    """The values above `low`, up to and including `high`."""

    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Items:
    """Numbers the items column by column; in each, the gap comes last."""

    schema: Schema
    cuts: tuple[Floats, ...]  # for each column; empty if it is nominal

    def __getstate__(self) -> dict[str, Any]:
        return {"schema": self.schema, "cuts": self.cuts}

    @cached_property
    def starts(self) -> NDArray[np.int32]:
        """Each column's first item, and then the number of items."""
        sizes = [
            len(cuts) + 2 if categories is None else len(categories) + 1
            for categories, cuts in zip(self.schema.categories, self.cuts, strict=True)
        ]
        return np.cumsum([0, *sizes], dtype=np.int32)

    @cached_property
    def columns(self) -> NDArray[np.int32]:
        """Each item's column."""
        return np.repeat(np.arange(len(self.cuts), dtype=np.int32), np.diff(self.starts))

    def encode(self, X: Matrix) -> NDArray[np.int32]:
        """The item in each cell of a table that the schema has encoded."""
        gaps = np.isnan(X)
        items = np.empty(X.shape, np.int32)
        for j, categories in enumerate(self.schema.categories):
            if categories is None:
                items[:, j] = np.searchsorted(self.cuts[j], X[:, j])
            else:
                items[:, j] = np.fmax(X[:, j], 0)
        items += self.starts[:-1]
        np.copyto(items, self.starts[1:] - 1, where=gaps)
        return items

    def values(self) -> list[Category | Interval | None]:
        """What each item stands for; None is a gap."""
        values: list[Category | Interval | None] = []
        for categories, cuts in zip(self.schema.categories, self.cuts, strict=True):
            edges = [-np.inf, *cuts.tolist(), np.inf]
            values += map(Interval, edges, edges[1:]) if categories is None else categories
            values.append(None)
        return values


def learn_items(
    schema: Schema, X: Matrix, y: NDArray[np.int32], weights: Floats, choose: Chooser
) -> Items:
    cuts = [
        find_cuts(X[:, j], y, weights, choose) if categories is None else np.empty(0)
        for j, categories in enumerate(schema.categories)
    ]
    return Items(schema, tuple(cuts))
