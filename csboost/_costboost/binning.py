"""Turns encoded rows into the bins and levels that CostBoost learns from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from csboost._core.bins import bin_values
from csboost._core.gbdt.statistics import add_hashes, mix
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.sample import EncodedRows, Sample, dense
from csboost._costboost.validation import period_edges
from csboost._data.schema import ColumnKind, Schema
from csboost._tree.binning import MAX_BINS, class_totals_by_value, edges_between, last_of_each_bin
from csboost._tree.features import FeatureMap, Number, Part
from csboost._utils.typing import Floats, Matrix

_TILE = (1 << 14, 32)  # the rows and features that are held as floats at one time
_COARSE_BINS = 32
_CLOCK_CORRELATION = 0.8


@dataclass(eq=False)
class BinnedRows:
    bins: list[NDArray[np.uint8]]  # of each number
    levels: dict[int, NDArray[np.unsignedinteger]]  # of each categorical column, as in `Factor`
    y: NDArray[np.unsignedinteger]
    weights: Floats | None
    keys: NDArray[np.uint64]  # a hash of each row's bins, levels, group and period
    groups: NDArray[np.uint16] | None  # a hash of its group
    periods: NDArray[np.uint8]

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        def joined(arrays: Any) -> Any:
            return None if arrays[0] is None else np.concatenate(arrays)

        bins, levels, *others = zip(*(vars(part).values() for part in parts), strict=True)
        by_column = {j: joined([own[j] for own in levels]) for j in levels[0]}
        return cls(list(map(joined, zip(*bins, strict=True))), by_column, *map(joined, others))


@dataclass(frozen=True, eq=False)
class Binner:
    """Every part of a table is binned by the same one."""

    numbers: tuple[Number, ...]  # those that are not constant
    edges: list[Floats]  # of each; a value's bin is the count of the edges below it
    n_levels: dict[int, int]  # of each categorical column
    period_edges: Floats
    clocks: list[int]  # the numbers that rise or fall with `time`

    @classmethod
    def fit(
        cls, sample: Sample, schema: Schema, class_weights: Floats, monotonic: NDArray[np.int8]
    ) -> Self:
        candidates = [
            Number(j, int(part))
            for j, column in enumerate(schema.columns)
            if schema.is_numeric[j]
            # Calendar parts rise and fall as a date rises.
            for part in Part
            if not part or (column.kind is ColumnKind.DATETIME and not monotonic[j])
        ]
        y = sample.rows.y
        weights = sample.weights * (class_weights / np.bincount(y, sample.weights))[y]
        both = np.array([weights, weights / class_weights[y]])
        numbers: list[Number] = []
        edges, clocks, time = [], [], sample.rows.time
        for number, column in zip(candidates, columns_of(sample.rows.X, candidates), strict=True):
            values, totals = class_totals_by_value(column, both)
            if len(values) + np.isnan(column).any() > 1:
                if time is not None and _is_clock(column, time):
                    clocks.append(len(numbers))
                numbers.append(number)
                edges.append(find_edges(values, totals))
        n_levels = {j: n + 1 for j, n in enumerate(schema.n_categories.tolist()) if n}
        return cls(tuple(numbers), edges, n_levels, period_edges(time, weights), clocks)

    @property
    def is_coarse(self) -> bool:
        """Whether no column is fine-grained enough to tell two observations apart."""
        return all(len(edges) < _COARSE_BINS for edges in self.edges)

    @property
    def has_many_categories(self) -> bool:
        return any(n > _COARSE_BINS + 1 for n in self.n_levels.values())

    def bin(self, rows: EncodedRows, pool: ThreadPool) -> BinnedRows:
        n_rows, (height, width) = len(rows.y), _TILE
        bins = [np.empty(n_rows, np.uint8) for _ in self.numbers]
        keys = np.zeros(n_rows, np.uint64) if rows.groups is None else rows.groups.copy()
        for first in range(0, len(bins), width):
            X, features = _narrowed(rows.X, self.numbers[first : first + width])
            edges = np.full((len(features.numbers), MAX_BINS + 1), np.inf)
            for padded, own in zip(edges, self.edges[first : first + width], strict=True):
                padded[: len(own)] = own
            for start in range(0, n_rows, height):
                part = slice(start, start + height)
                tile = bin_values(features.transform(dense(X[part]), pool), edges, pool)
                add_hashes(tile, first, keys[part])
                for whole, own in zip(bins[first : first + width], tile.T, strict=True):
                    whole[part] = own
        levels = {}
        for place, (j, n) in enumerate(self.n_levels.items(), len(bins)):
            codes = dense(rows.X[:, j : j + 1])
            add_hashes(codes, place, keys)
            levels[j] = (np.fmax(codes[:, 0], -1) + 1).astype(np.min_scalar_type(n))
        periods = np.zeros(n_rows, np.uint8)
        if rows.time is not None:
            periods[:] = np.searchsorted(self.period_edges, rows.time)
            keys += periods
        mix(keys)
        groups = None if rows.groups is None else rows.groups.astype(np.uint16)
        return BinnedRows(
            bins, levels, rows.y.astype(np.uint16), rows.weights, keys, groups, periods
        )


def find_edges(values: Floats, totals: Floats) -> Floats:
    """A tree tries about every eighth edge, so those round a prominent value are repeated."""
    return edges_between(values, last_of_each_bin(totals, MAX_BINS, widest=16))


def _is_clock(values: Floats, time: Floats) -> bool:
    """Whether Spearman's correlation is high, either way."""
    rows = np.arange(0, len(time), len(time) // 2000 + 1)
    rows = rows[~np.isnan(values[rows])]
    a, b = (rankdata(one[rows]) - (len(rows) + 1) / 2 for one in (values, time))
    return bool((a * b).sum() ** 2 > _CLOCK_CORRELATION**2 * (a * a).sum() * (b * b).sum())


def columns_of(X: Matrix, numbers: Any) -> Iterator[Floats]:
    """Each number's values, of which only a few are held at a time."""
    for first in range(0, len(numbers), _TILE[1]):
        some, features = _narrowed(X, numbers[first : first + _TILE[1]])
        yield from features.transform(dense(some), ThreadPool()).T


def _narrowed(X: Matrix, numbers: Any) -> tuple[Matrix, FeatureMap]:
    """A table and a map that gives these numbers. A sparse one is cut down to their columns."""
    if isinstance(X, np.ndarray):
        return X, FeatureMap(tuple(numbers), ())
    renumbered = (Number(j, number.part) for j, number in enumerate(numbers))
    return X[:, [number.column for number in numbers]].tocsr(), FeatureMap(tuple(renumbered), ())
