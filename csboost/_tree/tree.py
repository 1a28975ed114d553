"""A fitted tree: plain arrays, which prediction, pickling, export and explanation all read."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from csboost._core.router import Router


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes in breadth-first order, so each node's children lie together.

    A category that brought no weight to a node has no child there: its leaf is empty.
    """

    feature: NDArray[np.int32]  # -1 at a leaf
    threshold: NDArray[np.float64]  # NaN at a leaf and in a nominal split
    n_children: NDArray[np.int32]
    branch: NDArray[np.int32]  # from the parent: 0 for <=, 1 for >, or the category's number
    class_weights: NDArray[np.float64]  # [node, class]
    # The child that takes a row with a missing value whole, or -1 where the row is shared out.
    # In a nominal split that child may be for missing values alone: its branch is then the number
    # of categories. None in a C4.5 tree, which always shares.
    missing_to: NDArray[np.int32] | None = None

    @property
    def first_child(self) -> NDArray[np.int32]:
        return np.cumsum(self.n_children, dtype=np.int32) - self.n_children + 1

    @property
    def parent(self) -> NDArray[np.intp]:
        """The root is its own parent."""
        return np.append(0, np.repeat(np.arange(len(self.feature)), self.n_children))

    @property
    def proba(self) -> NDArray[np.float64]:
        return self.class_weights / self.class_weights.sum(axis=1, keepdims=True)

    @property
    def share(self) -> NDArray[np.float64]:
        """The fraction that each node gets of a row whose value is missing at its parent."""
        weight, parent = self.class_weights.sum(axis=1), self.parent
        if self.missing_to is None:
            return weight / weight[parent]
        # A light category has no child, so the children may weigh less than their parent.
        siblings = np.bincount(parent[1:], weight[1:], len(weight))[parent[1:]]
        taker = self.missing_to[parent[1:]]
        shares = np.where(taker < 0, weight[1:] / siblings, taker == np.arange(1, len(weight)))
        return np.append(1.0, shares)

    @property
    def depth(self) -> int:
        depth, node, parent = 0, len(self.feature) - 1, self.parent
        while node:
            depth, node = depth + 1, parent[node]
        return depth

    def router(self) -> Router:
        splits = self.feature, self.threshold, self.first_child, self.n_children, self.branch
        return Router(*splits, self.share, missing_to=self.missing_to)

    def importances(self, n_features: int) -> NDArray[np.float64]:
        """Each column's share of the information that the splits gain; all 0 for a single leaf."""
        information = -xlogy(self.class_weights, np.maximum(self.proba, 1e-300)).sum(axis=1)
        below = np.bincount(self.parent[1:], information[1:], len(information))
        inner = self.feature >= 0
        gained = np.maximum(information - below, 0)[inner]
        return shares_of(np.bincount(self.feature[inner], gained, n_features))


def shares_of(amounts: NDArray[np.floating | np.integer]) -> NDArray[np.float64]:
    return np.asarray(amounts / (amounts.sum() or 1), dtype=np.float64)
