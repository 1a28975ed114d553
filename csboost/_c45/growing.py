"""Prepares a table once, by sorting or by binning, and then grows a tree for any row weights."""

from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from csboost._core.c45.binned import BinnedGrower
from csboost._core.c45.exact import ExactGrower
from csboost._core.c45.histograms import RoutedRows
from csboost._core.c45.nodes import GrowingTree
from csboost._core.c45.prune import Pruner, collapse
from csboost._core.c45.splits import Splitter
from csboost._core.c45.upper import UpperGrower
from csboost._core.c45.value_bins import bin_sorted
from csboost._core.thread_pool import ThreadPool, starting_threads
from csboost._learner import RootHistogram, RowWeights
from csboost._tree.binning import edges_of, find_bin_upper_bounds, in_values
from csboost._tree.tree import Tree
from csboost._utils.typing import Matrix


@dataclass(frozen=True)
class Settings:
    """The checked arguments of a C45Classifier."""

    by_ratio: bool
    max_depth: int | None
    min_weight: float
    max_features: int | None
    max_bins: int | None
    prune: bool
    confidence: float
    subtree_raising: bool
    # Rule 9 keeps only splits that change a predicted class; leaves that give confidences need all.
    collapse: bool = True

    @property
    def raises(self) -> bool:
        """Whether pruning needs the rows."""
        return self.prune and self.subtree_raising

    def splitter(self, n_categories: NDArray[np.int32], n_classes: int, total: float) -> Splitter:
        return Splitter(
            n_categories,
            n_classes,
            total,
            by_ratio=self.by_ratio,
            min_weight=self.min_weight,
            max_depth=self.max_depth,
            max_features=self.max_features,
        )


class Grower(ABC):
    """`last` is the newest tree in the terms of `X`, which are bins if the table is binned."""

    X: Matrix
    last: Tree

    def __init__(self, settings: Settings, splitter: Splitter, pool: ThreadPool) -> None:
        self._settings = settings
        self._pruner = Pruner(settings.confidence, splitter.n_classes, pool)

    @abstractmethod
    def grow(self, weights: RowWeights, seed: int) -> Tree: ...

    def _cut_back(self, growing: GrowingTree, weights: RowWeights) -> Tree:
        if self._settings.collapse:
            collapse(growing)
        if self._settings.prune:
            self._pruner.prune(growing, weights.values, weights.scale)
        self.last = Tree(*growing.flatten())
        return self.last


class SortedTable(Grower):
    def __init__(
        self,
        X: Matrix,
        y: NDArray[np.int32],
        n_categories: NDArray[np.int32],
        settings: Settings,
        splitter: Splitter,
        pool: ThreadPool,
    ) -> None:
        super().__init__(settings, splitter, pool)
        self.X = X
        lists, lengths = _presort(X, pool.size)
        bins = bin_sorted(lists, lengths, n_categories) if splitter.n_classes == 2 else None
        upper = None if bins is None else UpperGrower(X, bins, splitter, pool)
        self._grower = ExactGrower(X, y, lists, lengths, splitter, pool, upper)
        if settings.raises:
            self._pruner.use_rows(X, y, (lengths < len(X)).view(np.uint8))

    def grow(self, weights: RowWeights, seed: int) -> Tree:
        return self._cut_back(self._grower.grow(weights.values, weights.scale, seed), weights)


class Histograms(Protocol):
    """One RoutedRows, or something that adds up the histograms of many."""

    def reweigh(self, weights: Any, units: NDArray[np.float64]) -> NDArray[np.int64]: ...

    def histograms(
        self, splits: tuple[Any, ...], wanted: NDArray[np.int32], parents: NDArray[np.int32]
    ) -> NDArray[np.int64]: ...


class FromHistograms(Grower):
    """Binned growth on rows that may be anywhere. It cannot raise subtrees."""

    def __init__(
        self,
        source: Histograms,
        bin_upper_bounds: NDArray[np.float64],
        settings: Settings,
        splitter: Splitter,
        pool: ThreadPool,
    ) -> None:
        super().__init__(settings, splitter, pool)
        self._source = source
        self._bin_upper_bounds = bin_upper_bounds
        self._grower = BinnedGrower(bin_upper_bounds, splitter, pool)

    def count(self, weights: Any, class_totals: NDArray[np.float64]) -> RootHistogram:
        """Give the rows these weights."""
        units = new_units(class_totals)
        return RootHistogram(self._source.reweigh(weights, units), units)

    def grow(self, weights: RowWeights, seed: int) -> Tree:
        root, units = weights.counts or self.count(weights.values, weights.class_totals)
        growing = self._grower.grow(root, self._source.histograms, units * weights.scale, seed)
        return in_values(self._cut_back(growing, weights), self._bin_upper_bounds)


class BinnedTable(FromHistograms):
    def __init__(
        self,
        X: Matrix,
        y: NDArray[np.int32],
        bin_upper_bounds: NDArray[np.float64],
        settings: Settings,
        splitter: Splitter,
        pool: ThreadPool,
    ) -> None:
        self.shard = shard = RoutedRows(X, y, splitter.n_classes, edges_of(bin_upper_bounds), pool)
        super().__init__(shard, bin_upper_bounds, settings, splitter, pool)
        self.X = shard.bins
        if settings.raises:
            self._pruner.use_rows(self.X, y, (self.X.max(axis=0) == 255).view(np.uint8))


def prepare(
    X: Matrix,
    y: NDArray[np.int32],
    weights: NDArray[np.float64],
    n_categories: NDArray[np.int32],
    n_classes: int,
    settings: Settings,
    pool: ThreadPool,
) -> Grower:
    """`weights` are the user's; they place the bins, and their total is that of every tree."""
    splitter = settings.splitter(n_categories, n_classes, weights.sum())
    if settings.max_bins is None:
        return SortedTable(X, y, n_categories, settings, splitter, pool)
    bin_upper_bounds = find_bin_upper_bounds(X, weights, n_categories, settings.max_bins, y)
    return BinnedTable(X, y, bin_upper_bounds, settings, splitter, pool)


def _presort(X: Matrix, n_threads: int) -> tuple[NDArray[np.uint32], NDArray[np.int32]]:
    """Each column's rows with a known value, in order, as the lists of a kernel's Sample."""
    lists = np.empty(X.shape[::-1], np.uint32)

    def sort(j: int) -> int:
        column = np.ascontiguousarray(X[:, j])
        known = np.flatnonzero(~np.isnan(column))
        order = known[_argsort(column[known])]
        values, entries = column[order], lists[j, : len(order)]
        np.left_shift(order, 1, out=entries, casting="unsafe")
        entries[:1] |= 1
        entries[1:] |= values[1:] != values[:-1]
        return len(order)

    if n_threads == 1:
        return lists, np.array([sort(j) for j in range(X.shape[1])], np.int32)
    with ThreadPoolExecutor(n_threads) as executor, starting_threads():
        return lists, np.array(list(executor.map(sort, range(X.shape[1]))), np.int32)


def _argsort(values: NDArray[np.floating]) -> NDArray[np.intp]:
    """Small whole numbers, such as categories, get NumPy's radix sort."""
    with np.errstate(invalid="ignore"):
        narrow = values.astype(np.int16)
    return np.argsort(narrow, kind="stable") if (narrow == values).all() else np.argsort(values)


def new_units(class_totals: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each class, the weight that counts as 1: a power of two, so whole weights are exact."""
    return np.ldexp(1.0, np.frexp(np.maximum(class_totals, 1e-280))[1] - 57)
