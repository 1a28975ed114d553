"""Scores an encoded table with a sequence of trees."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from csboost._core.bins import bin_values
from csboost._core.predict import Forest, most_likely
from csboost._core.router import Router
from csboost._core.thread_pool import ThreadPool
from csboost._tree.binning import in_bins
from csboost._tree.tree import Tree
from csboost._utils.typing import Matrix

_ROWS_PER_THREAD = 2048  # fewer are scored before a thread has started
_ROWS_WORTH_BINNING = 64
_STEPS_WORTH_BINNING = 16_384  # rows times trees
_CELLS_BINNED_AT_A_TIME = 1 << 22


class RoutedTree(NamedTuple):
    """One tree, as the kernels take it."""

    router: Router
    class_weights: NDArray[np.float64]  # [node, class]
    values: NDArray[np.float64]  # [node, output]: the score of a row that ends there

    @property
    def proba(self) -> NDArray[np.float64]:
        return self.class_weights / self.class_weights.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Trees, each with a table of scores that has one column for each output.

    If `by_vote`, a tree adds its table's row for the class that it predicts. Otherwise the table
    has a row for each node, and a tree adds that of the row's leaf, blended at a missing value.
    """

    trees: list[Tree]
    tables: list[NDArray[np.float64]]
    by_vote: bool

    def __getstate__(self) -> dict[str, Any]:
        return {"trees": self.trees, "tables": self.tables, "by_vote": self.by_vote}

    @property
    def n_outputs(self) -> int:
        return self.tables[0].shape[1]

    def scaled(self, factor: float) -> Self:
        return replace(self, tables=[table * factor for table in self.tables])

    def scores(self, X: Matrix, n_threads: int) -> NDArray[np.float64]:
        """The sum over the trees, as [row, output]."""
        with pool_for(X, n_threads) as pool:
            return self.scores_on(X, pool)

    def scores_on(self, X: Matrix, pool: ThreadPool) -> NDArray[np.float64]:
        n_trees, n_features = len(self.trees), X.shape[1]
        scores = np.zeros((len(X), self.n_outputs))
        # Binning a cell costs about as much as one tree's step, and then steps are nearly free.
        worth_binning = (
            len(X) >= max(_ROWS_WORTH_BINNING, _STEPS_WORTH_BINNING // n_trees)
            and 4 * n_trees >= n_features
        )
        if not worth_binning or X.itemsize == 1 or self._for_bins is None:
            self._forest.add_scores(X, scores, 0, n_trees, pool)
            return scores
        forest, edges = self._for_bins
        edges = np.pad(edges, ((0, n_features - len(edges)), (0, 0)), constant_values=np.inf)
        # An odd multiple of a cache line, or the columns of a block would evict one another.
        step = max(_CELLS_BINNED_AT_A_TIME // n_features // 128, 64) * 128 + 64
        for start in range(0, len(X), step):
            bins = bin_values(X[start : start + step], edges, pool)
            forest.add_scores(bins, scores[start : start + step], 0, n_trees, pool)
        return scores

    def staged_scores(self, X: Matrix, n_threads: int) -> Iterator[NDArray[np.float64]]:
        scores = np.zeros((len(X), self.n_outputs))
        for t in range(len(self.trees)):
            with pool_for(X, n_threads) as pool:
                self._forest.add_scores(X, scores, t, t + 1, pool)
            yield scores.copy()

    def routed(self) -> Iterator[RoutedTree]:
        for tree, table in zip(self.trees, self.tables, strict=True):
            values = table[most_likely(tree.proba)] if self.by_vote else table
            yield RoutedTree(tree.router(), tree.class_weights, values)

    @cached_property
    def _forest(self) -> Forest:
        return self._compile(self.trees)

    @cached_property
    def _for_bins(self) -> tuple[Forest, NDArray[np.float64]] | None:
        binned = in_bins(self.trees, max(tree.feature.max() for tree in self.trees) + 1)
        return None if binned is None else (self._compile(binned[0]), binned[1])

    def _compile(self, trees: list[Tree]) -> Forest:
        return Forest(
            [
                (tree.router(), tree.proba, table, self.by_vote)
                for tree, table in zip(trees, self.tables, strict=True)
            ]
        )


def voter(tree: Tree) -> Forest:
    """One tree, ready to give rows their classes."""
    proba = tree.proba
    return Forest([(tree.router(), proba, proba, False)])


def classify(tree: Tree, X: Matrix, pool: ThreadPool) -> NDArray[np.int32]:
    """The class that one tree gives to each row."""
    classes = np.empty(len(X), np.int32)
    voter(tree).classify(X, classes, pool)
    return classes


def pool_for(X: Matrix, n_threads: int) -> ThreadPool:
    return ThreadPool(max(min(n_threads, X.shape[0] // _ROWS_PER_THREAD), 1))
