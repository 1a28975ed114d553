"""A column as a few levels, and the keys that the levels of several columns make."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.binning import MISSING_BIN, Binner
from csboost._costboost.features.base import FeatureGraph
from csboost._costboost.rows import FoldedRows
from csboost._store.field_checks import array, require
from csboost._utils.typing import Floats


class Factor(NamedTuple):
    """A column as levels. Level 0 is the missing value.

    A category's level is its code plus 1, and an unseen category has none. A number's is 1 plus
    the count of the `edges` below it.
    """

    column: int
    n_levels: int
    edges: Floats | None = None  # None for a categorical column

    def export(self, graph: FeatureGraph) -> str:
        """As integers of shape [row, 1], with -1 for an unseen category."""
        op, values = graph.op, graph.column(self.column)
        if self.edges is None:
            is_code = op("Less", values, self.n_levels - 1.0)
            is_seen = op("And", op("Greater", values, -0.5), is_code)
            level = op("Where", is_seen, op("Add", values, 1.0), -1.0)
        else:
            above = graph.cast(op("Greater", values, np.append(-np.inf, self.edges)), np.float64)
            level = op("MatMul", above, np.ones((len(self.edges) + 1, 1)))
        return graph.cast(op("Where", op("IsNaN", values), 0.0, level), np.int64)


class BinnedFactor(NamedTuple):
    """A factor, and where the training rows find its levels."""

    factor: Factor
    number: int | None = None  # its position among the binner's numbers; None for categories
    level_of_bin: NDArray[np.uint8] | None = None

    @classmethod
    def of_categories(cls, column: int, n_levels: int) -> Self:
        return cls(Factor(column, n_levels))

    @classmethod
    def of_number(cls, binner: Binner, number: int, n_intervals: int) -> Self:
        """A number in a few intervals, each of as many bins."""
        edges, (column,) = binner.edges[number], binner.numbers[number].columns
        first_bins = np.arange(1, n_intervals) * (len(edges) + 1) // n_intervals
        chosen = np.unique(first_bins.clip(1)) - 1
        chosen = chosen[chosen < len(edges)]
        level_of_bin = (1 + np.searchsorted(chosen, np.arange(MISSING_BIN + 1))).astype(np.uint8)
        level_of_bin[MISSING_BIN] = 0
        return cls(Factor(column, len(chosen) + 2, edges[chosen]), number, level_of_bin)

    def levels(self, folded: FoldedRows, rows: Any = slice(None)) -> NDArray[np.integer]:
        if self.number is None or self.level_of_bin is None:
            return folded.levels[self.factor.column][rows]
        return self.level_of_bin.take(folded.bins[self.number][rows])


def count_keys(factors: tuple[Factor, ...]) -> int:
    """A row's key has its levels for digits: `level[0] * n_levels[1] + level[1]`, and so on."""
    return math.prod(factor.n_levels for factor in factors)


def distinct_keys(
    keys: NDArray[np.int64], n_possible: int
) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """In increasing order, and each row's place among them."""
    if n_possible > 16 * len(keys):
        return np.unique(keys, return_inverse=True)
    is_present = np.zeros(n_possible, bool)
    is_present[keys] = True
    distinct, places = np.flatnonzero(is_present), np.empty(n_possible, np.int32)
    places[distinct] = np.arange(len(distinct))
    return distinct.astype(np.int64), places.take(keys).astype(np.intp)


def check_factor(packed: Any, n_categories: NDArray[np.intp]) -> Factor:
    column, n_levels, edges = packed
    is_there = type(column) is type(n_levels) is int and 0 <= column < len(n_categories)
    require(is_there and n_levels > 1, "a factor has no column")
    if edges is None:
        suits = n_levels == n_categories[column] + 1
    else:
        array({"edges": edges}, "edges", np.float64, n_levels - 2)
        is_sorted = (edges <= np.append(edges[1:], np.inf)).all()
        require(is_sorted and len(edges) < MISSING_BIN, "a factor's edges are wrong")
        suits = n_categories[column] < 0
    require(suits, "a factor does not suit its column")
    return Factor(column, n_levels, edges)
