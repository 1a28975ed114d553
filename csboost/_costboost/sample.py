"""Encoded training rows, and a sample of them that does not depend on their order or division."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse, vstack

from csboost._core.gbdt.statistics import add_hashes, mix
from csboost._core.gbdt.words import hash_texts
from csboost._core.thread_pool import ThreadPool
from csboost._data.schema import Schema
from csboost._data.table import Rows, Table
from csboost._utils.typing import Floats, Matrix

SAMPLE_ROWS = 1 << 15
_LEAST_PER_CLASS = 64
_LARGEST_HASH = 2**64 - 1
_CELLS_AT_A_TIME = 1 << 20


@dataclass(frozen=True, eq=False)
class EncodedRows:
    X: Matrix  # may be a CSC array
    y: NDArray[np.integer]
    weights: Floats | None  # counts of rows; None for 1 each
    groups: NDArray[np.uint64] | None
    time: Floats | None
    texts: NDArray[np.object_] | None = None  # [row, place among the `word_columns`]

    def take(self, rows: NDArray[np.intp]) -> "EncodedRows":
        parts: list[Any] = [None if one is None else one[rows] for one in _parts(self)[1:]]
        return EncodedRows(_take_matrix(self.X, rows), *parts)

    def hashes(self, pool: ThreadPool) -> NDArray[np.uint64]:
        """Of each row's content but its label, whose coding must not matter."""
        keys = np.zeros(len(self.y), np.uint64)
        n_rows, n_columns = self.X.shape
        step = _CELLS_AT_A_TIME // n_rows + 1 if issparse(self.X) else n_columns
        for start in range(0, n_columns, step):
            add_hashes(dense(self.X[:, start : start + step]), start, keys, pool)
        if self.time is not None:
            add_hashes(self.time[:, np.newaxis], n_columns, keys, pool)
        if self.groups is not None:
            keys += self.groups
        self.add_text_hashes(keys)
        mix(keys)
        return keys

    def add_text_hashes(self, keys: NDArray[np.uint64]) -> None:
        if self.texts is not None:
            for place, texts in enumerate(self.texts.T):
                keys += hash_texts(texts) * np.uint64(2 * place + 1)


@dataclass(frozen=True, eq=False)
class Sample:
    """Of each class, the distinct rows with the least hashes. A rare class is there whole.

    Copies of a row are merged into its weight. The samples of a table's parts add up to its own.
    """

    rows: EncodedRows  # in order of class and hash
    hashes: NDArray[np.uint64]
    per_class: int

    @classmethod
    def draw(cls, rows: EncodedRows, n_classes: int, pool: ThreadPool) -> Self:
        per_class = max(SAMPLE_ROWS // n_classes, _LEAST_PER_CLASS)
        return cls._least(rows, rows.hashes(pool), per_class)

    def __add__(self, other: Self) -> Self:
        pairs = zip(_parts(self.rows), _parts(other.rows), strict=True)
        joined = EncodedRows(*map(_joined, pairs))
        return self._least(joined, np.append(self.hashes, other.hashes), self.per_class)

    @property
    def weights(self) -> Floats:
        assert self.rows.weights is not None
        return self.rows.weights

    def table_weights(self, class_weights: Floats) -> Floats:
        """The rows' weights, scaled so that each class has its weight in the whole table."""
        return self.weights * (class_weights / np.bincount(self.rows.y, self.weights))[self.rows.y]

    def count_distinct(self) -> float:
        return float(self.distinct_by_class().sum())

    def distinct_by_class(self) -> Floats:
        """How many different rows each class has, judged by how low the hashes are."""
        counts = np.bincount(self.rows.y)
        reached = self.hashes[np.cumsum(counts) - 1] / 2.0**64
        return np.where(counts < self.per_class, counts, counts / reached)

    @classmethod
    def _least(cls, rows: EncodedRows, hashes: NDArray[np.uint64], per_class: int) -> Self:
        limits = np.full(rows.y.max() + 1, _LARGEST_HASH, np.uint64)
        for k in np.flatnonzero(np.bincount(rows.y) > per_class):
            limits[k] = _nth_distinct(hashes[rows.y == k], per_class)
        chosen = np.flatnonzero(hashes <= limits.take(rows.y))
        labelled = hashes[chosen] + rows.y[chosen].astype(np.uint64)
        _, first, copy_of = np.unique(labelled, return_index=True, return_inverse=True)
        weights = np.bincount(copy_of, None if rows.weights is None else rows.weights[chosen])
        order = np.argsort(rows.y[chosen[first]], kind="stable")
        kept = chosen[first[order]]
        merged = replace(rows.take(kept), weights=weights[order].astype(np.float64))
        return cls(merged, hashes[kept], per_class)


def _nth_distinct(hashes: NDArray[np.uint64], n: int) -> int:
    """The n-th least, or the largest hash there can be if no more than n are distinct."""
    # Hashes are spread evenly, so unless most rows are copies, the lowest few are enough to sort.
    for limit in (min(_LARGEST_HASH // len(hashes) * 2 * n, _LARGEST_HASH), _LARGEST_HASH):
        own = np.sort(hashes[hashes <= np.uint64(limit)])
        lasts = np.flatnonzero(own[1:] != own[:-1])
        if len(lasts) >= n:
            return int(own[lasts[n - 1]])
    return _LARGEST_HASH


def word_columns(schema: Schema) -> list[int]:
    return [j for j, column in enumerate(schema.columns) if column.has_words]


def read_texts(schema: Schema, table: Table, rows: Rows) -> NDArray[np.object_] | None:
    """For `EncodedRows.texts`."""
    columns = []
    for j in word_columns(schema):
        distinct, inverse = schema.texts(table, j, rows)
        columns.append(np.array(distinct, object)[inverse])
    return np.column_stack(columns) if columns else None


def _take_matrix(X: Matrix, rows: NDArray[np.intp]) -> Matrix:
    """A dense result lies column by column, as it will be read."""
    if issparse(X):
        return X[rows]
    return X.T.take(rows, axis=1).T if X.flags.f_contiguous else np.asfortranarray(X[rows])


def dense(X: Any) -> Matrix:
    return X.toarray() if issparse(X) else X


def _parts(rows: EncodedRows) -> tuple[Any, ...]:
    return rows.X, rows.y, rows.weights, rows.groups, rows.time, rows.texts


def _joined(pair: tuple[Any, Any]) -> Any:
    if pair[0] is None:
        return None
    return vstack(pair, "csc") if issparse(pair[0]) else np.concatenate(pair)
