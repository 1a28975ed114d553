"""Turns encoded rows into the bins and levels that CostBoost learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from csboost._core.gbdt.binning import FeatureBinner
from csboost._core.gbdt.statistics import add_hashes, mix
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.entities import Entities
from csboost._costboost.features.base import FeatureMap, NumericEncoder
from csboost._costboost.sample import EncodedRows, Sample, dense
from csboost._costboost.validation import period_edges
from csboost._data.schema import Schema
from csboost._tree.binning import MAX_BINS, edges_between, share_out_bins
from csboost._utils.distinct import sum_by_value
from csboost._utils.typing import Floats, Matrix

MISSING_BIN = 255
_TILE_ROWS, _TILE_FEATURES = 1 << 14, 64  # that are held as floats at one time
_COARSE_BINS = 32
_GRID_CELLS = 33  # a tree tries every edge of a feature that has no more bins
_PROMINENT_SHARE = 0.07
_LAST_BIN_START = 0.9


class PlannedNumber(NamedTuple):
    """A number that is to be binned."""

    encoder: NumericEncoder
    is_rising: bool  # whether new rows will lie above its range
    is_trending: bool


@dataclass(eq=False)
class BinnedRows:
    bins: list[NDArray[np.uint8]]  # of each of the binner's numbers
    levels: dict[int, NDArray[np.unsignedinteger]]  # of each categorical column, as in `Factor`
    y: NDArray[np.unsignedinteger]
    weights: Floats | None
    keys: NDArray[np.uint64]  # a hash of each row's bins, levels, group and period
    groups: NDArray[np.uint16] | None  # a hash of its group
    periods: NDArray[np.uint8]
    texts: NDArray[np.object_] | None  # as in `EncodedRows`
    n_classes: int
    pool: ThreadPool | None = field(default=None)  # of the process that the rows have settled in

    @classmethod
    def join(cls, parts: list[Self], pool: ThreadPool) -> Self:
        def joined(arrays: Sequence[Any]) -> Any:
            return None if arrays[0] is None else np.concatenate(arrays)

        first = parts[0]
        return cls(
            bins=[joined([part.bins[f] for part in parts]) for f in range(len(first.bins))],
            levels={j: joined([part.levels[j] for part in parts]) for j in first.levels},
            y=joined([part.y for part in parts]),
            weights=joined([part.weights for part in parts]),
            keys=joined([part.keys for part in parts]),
            groups=joined([part.groups for part in parts]),
            periods=joined([part.periods for part in parts]),
            texts=joined([part.texts for part in parts]),
            n_classes=first.n_classes,
            pool=pool,
        )


@dataclass(frozen=True, eq=False)
class Binner:
    """Every part of a table is binned by the same one."""

    numbers: tuple[NumericEncoder, ...]  # those that are not constant
    edges: list[Floats]  # of each; a value's bin is the count of the edges below it
    n_levels: dict[int, int]  # of each categorical column
    period_edges: Floats
    trending: list[int]  # the numbers that rise or fall with `time`
    is_coarse: bool  # whether no column is fine-grained enough to tell two observations apart
    entities: Entities | None  # which stand in for `groups`

    @classmethod
    def fit(
        cls,
        sample: Sample,
        schema: Schema,
        class_weights: Floats,
        candidates: Sequence[PlannedNumber],
        entities: Entities | None,
        pool: ThreadPool,
    ) -> Self:
        X, y, time = sample.rows.X, sample.rows.y, sample.rows.time
        weights = sample.table_weights(class_weights)
        plain_and_balanced = np.array([weights, weights / class_weights[y]])

        def edges_of(candidate: PlannedNumber) -> Floats | None:
            (column,) = columns_of(X, [candidate.encoder])
            if candidate.is_rising:  # new rows are then like the latest tenth, not the last day
                column = np.minimum(column, quantile(column[~np.isnan(column)], _LAST_BIN_START))
            values, totals = sum_by_value(column, plain_and_balanced)
            if len(values) + np.isnan(column).any() <= 1:
                return None
            return find_edges(values, totals, may_be_marker=True)

        numbers: list[NumericEncoder] = []
        edges, trending = [], []
        found = pool.map(edges_of, candidates, len(y))
        for candidate, own in zip(candidates, found, strict=True):
            if own is None:
                continue
            if candidate.is_trending:
                trending.append(len(numbers))
            numbers.append(candidate.encoder)
            edges.append(own)
        n_levels = {j: n + 1 for j, n in enumerate(schema.n_categories.tolist()) if n}
        # The number of a digit code tells apart no rows that its category does not.
        is_coarse = all(
            len(own) < _COARSE_BINS or min(number.columns) >= len(schema.columns)
            for number, own in zip(numbers, edges, strict=True)
        )
        periods = period_edges(time, weights)
        return cls(tuple(numbers), edges, n_levels, periods, trending, is_coarse, entities)

    @property
    def has_many_categories(self) -> bool:
        return any(n > _COARSE_BINS + 1 for n in self.n_levels.values())

    def bin(self, rows: EncodedRows, n_classes: int, pool: ThreadPool) -> BinnedRows:
        n_rows = len(rows.y)
        groups = rows.groups
        if self.entities is not None:
            groups = self.entities.of(rows.X).astype(np.uint64)
        keys = np.zeros(n_rows, np.uint64) if groups is None else groups.copy()
        bins = self._bin_numbers(rows.X, keys, pool)
        levels = {}
        for place, (j, n_levels) in enumerate(self.n_levels.items(), len(bins)):
            codes = dense(rows.X[:, j : j + 1])
            add_hashes(codes, place, keys, pool)
            # A missing value, which fmax makes -1, gets level 0.
            levels[j] = (np.fmax(codes[:, 0], -1) + 1).astype(np.min_scalar_type(n_levels))
        periods = np.zeros(n_rows, np.uint8)
        if rows.time is not None:
            periods[:] = np.searchsorted(self.period_edges, rows.time)
            keys += periods
        rows.add_text_hashes(keys)
        mix(keys)
        buckets = None if groups is None else groups.astype(np.uint16)
        y = rows.y.astype(np.uint16)
        return BinnedRows(
            bins, levels, y, rows.weights, keys, buckets, periods, rows.texts, n_classes, pool
        )

    def _bin_numbers(
        self, X: Matrix, keys: NDArray[np.uint64], pool: ThreadPool
    ) -> list[NDArray[np.uint8]]:
        """Also adds a hash of each bin to its row's key."""
        bins = [np.empty(len(keys), np.uint8) for _ in self.numbers]
        for first in range(0, len(bins), _TILE_FEATURES):
            features = slice(first, first + _TILE_FEATURES)
            columns, feature_map = _narrowed(X, self.numbers[features])
            binner = FeatureBinner(feature_map.transformer, self.edges[features], first)
            n_rows = _TILE_ROWS if issparse(X) else max(len(keys), 1)
            for start in range(0, len(keys), n_rows):
                rows = slice(start, start + n_rows)
                own = [whole[rows] for whole in bins[features]]
                binner.bin(dense(columns[rows]), own, keys[rows], pool)
        return bins


def find_edges(values: Floats, totals: Floats, may_be_marker: bool = False) -> Floats:
    """A tree tries about every eighth edge, so those round a prominent value are repeated.

    If such a value `may_be_marker`, as -1 is for "never", that is so even where values are few.
    """
    weights = totals[0]
    is_crowded = len(values) > _GRID_CELLS and weights.max() > _PROMINENT_SHARE * weights.sum()
    if len(values) <= MAX_BINS and not (may_be_marker and is_crowded):
        return edges_between(values, np.arange(len(values)))
    return edges_between(values, share_out_bins(totals, MAX_BINS, widest=16))


def quantile(values: Floats, share: float) -> float:
    """One of the values, so that no rounding decides which side of it they lie on."""
    place = int(share * (len(values) - 1))
    return float(np.partition(values, place)[place])


def columns_of(X: Matrix, numbers: Sequence[NumericEncoder]) -> Iterator[Floats]:
    """Each number's values, of which only a few are held at a time."""
    for first in range(0, len(numbers), _TILE_FEATURES):
        columns, feature_map = _narrowed(X, numbers[first : first + _TILE_FEATURES])
        yield from feature_map.transform(dense(columns), ThreadPool()).T


def _narrowed(X: Matrix, numbers: Sequence[NumericEncoder]) -> tuple[Matrix, FeatureMap]:
    """A table and a map that gives these numbers. A sparse one is cut down to their columns."""
    if isinstance(X, np.ndarray):
        return X, FeatureMap(tuple(numbers))
    columns = list(dict.fromkeys(j for number in numbers for j in number.columns))
    place = {j: k for k, j in enumerate(columns)}
    return X[:, columns].tocsr(), FeatureMap(tuple(number.moved(place) for number in numbers))
