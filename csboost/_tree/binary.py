"""CostBoost's trees: two-way splits on numbers, all laid end to end in flat arrays."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from csboost._core.binary import BinaryForest, compile_binary
from csboost._core.predict import Forest
from csboost._core.router import Router
from csboost._core.thread_pool import ThreadPool
from csboost._tree.ensemble import RoutedTree
from csboost._utils.typing import Fields, Floats, Matrix


@dataclass(frozen=True, eq=False)
class BinaryTrees:
    """Each tree is in breadth-first order. The score is the sum of the leaves' values."""

    sizes: NDArray[np.intp]  # the nodes of each tree
    feature: NDArray[np.int32]  # of each node; -1 at a leaf
    threshold: Floats  # of each split: a value up to it goes left
    missing_left: NDArray[np.bool_]  # of each split
    value: Floats  # of each leaf
    class_weights: NDArray[np.floating]  # [leaf, (negative, positive)], of the training rows

    by_vote: ClassVar[bool] = False
    n_outputs: ClassVar[int] = 1

    def __getstate__(self) -> Fields:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        names = [field.name for field in fields(cls)]
        return cls(**{name: np.concatenate([getattr(p, name) for p in parts]) for name in names})

    @property
    def is_split(self) -> NDArray[np.bool_]:
        return self.feature >= 0

    def scaled(self, factor: float) -> Self:
        return replace(self, value=self.value * factor)

    def scores_on(self, X: Matrix, pool: ThreadPool) -> Floats:
        """[row, 1]."""
        if self._compiled is not None:
            return self._compiled.scores(X, pool)
        scores = np.zeros((len(X), 1))
        self._general_forest.add_scores(X, scores, 0, len(self.sizes), pool)
        return scores

    def routed(self) -> Iterator[RoutedTree]:
        """Each tree, as the kernels that explain a row take it."""
        is_split, roots = self.is_split, first_nodes(self.sizes)
        place = np.arange(len(is_split)) - np.repeat(roots, self.sizes)
        splits_before: NDArray[np.intp] = np.cumsum(is_split) - is_split
        earlier_splits = splits_before - np.repeat(splits_before[roots], self.sizes)
        left = np.asarray(1 + 2 * earlier_splits, np.int32)
        missing_left = self._by_node(self.missing_left, is_split, False)
        missing_to = np.where(is_split, left + ~missing_left, -1).astype(np.int32)
        # The kernels follow a missing value by each node's share of it.
        share = np.ones(len(is_split))
        goes_left = self.missing_left
        share[child_nodes(self.sizes)] = np.column_stack([goes_left, ~goes_left]).ravel()
        threshold = self._by_node(self.threshold, is_split, np.nan)
        n_children = np.where(is_split, 2, 0).astype(np.int32)
        branch = ((place > 0) & (place % 2 == 0)).astype(np.int32)
        at_leaves = self._by_node(self.class_weights.astype(np.float64), ~is_split, 0)
        class_weights = sum_upwards(self.sizes, is_split, at_leaves)
        values = self._by_node(self.value, ~is_split, 0)[:, np.newaxis]
        for own in map(slice, roots, roots + self.sizes):
            splits = self.feature[own], threshold[own], left[own], n_children[own], branch[own]
            router = Router(*splits, share[own], missing_to=missing_to[own])
            yield RoutedTree(router, class_weights[own], values[own])

    @cached_property
    def _compiled(self) -> BinaryForest | None:
        """None if the features, or one feature's thresholds, are too many for the fast kernel."""
        if (self.threshold == -np.inf).any():
            return None
        arrays = self.sizes, self.feature, self.threshold, self.missing_left, self.value
        return compile_binary(*map(np.ascontiguousarray, arrays))

    @cached_property
    def _general_forest(self) -> Forest:
        return Forest([(one.router, one.proba, one.values, False) for one in self.routed()])

    @staticmethod
    def _by_node(values: NDArray[Any], where: NDArray[np.bool_], fill: float) -> NDArray[Any]:
        spread = np.full((len(where), *values.shape[1:]), fill, values.dtype)
        spread[where] = values
        return spread


def first_nodes(sizes: NDArray[np.integer]) -> NDArray[np.intp]:
    return np.cumsum(sizes) - sizes


def child_nodes(sizes: NDArray[np.integer]) -> NDArray[np.intp]:
    """All nodes but the roots. They come in pairs, in the order of their parents."""
    return np.delete(np.arange(sizes.sum()), first_nodes(sizes))


def sum_upwards(
    sizes: NDArray[np.integer], is_split: NDArray[np.bool_], at_leaves: Floats
) -> Floats:
    """Give each split the sum of its children's amounts."""
    parents, lefts = np.flatnonzero(is_split), child_nodes(sizes)[::2]
    sums, is_done = at_leaves.copy(), ~is_split
    while len(parents):
        is_ready = is_done[lefts] & is_done[lefts + 1]
        ready, left = parents[is_ready], lefts[is_ready]
        sums[ready] = sums.take(left, axis=0) + sums.take(left + 1, axis=0)
        is_done[ready] = True
        parents, lefts = parents[~is_ready], lefts[~is_ready]
    return sums
