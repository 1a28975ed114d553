"""Rewrites trees with two-way splits only, which is all that ONNX's tree operator knows."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csboost._tree.tree import Tree


@dataclass
class TwoWayNodes:
    """The nodes of all trees, depth first, so a split's left child comes straight after it.

    A split on categories has become a binary search among their numbers.
    """

    roots: list[int] = field(default_factory=list)
    feature: list[int] = field(default_factory=list)  # -1 at a leaf
    threshold: list[float] = field(default_factory=list)
    right: list[int] = field(default_factory=list)
    share: list[float] = field(default_factory=list)  # as `Tree.share`
    origin: list[int] = field(default_factory=list)  # among the original trees' nodes, end to end

    def shares_rows(self, node: int) -> bool:
        """Whether a split does more with a missing value than to send it one way."""
        return sorted((self.share[node + 1], self.share[self.right[node]])) not in ([0, 0], [0, 1])


class _Way(NamedTuple):
    """Where the values up to `top` lead, that no earlier way has taken."""

    top: float
    node: int
    share: float
    is_end: bool  # a category with no child ends at the split itself


def as_binary(trees: list[Tree], n_categories: NDArray[np.int32]) -> TwoWayNodes:
    forest, offset = TwoWayNodes(), 0
    for tree in trees:
        forest.roots.append(len(forest.feature))
        _append(forest, tree, n_categories, offset)
        offset += len(tree.feature)
    return forest


def _append(forest: TwoWayNodes, tree: Tree, n_categories: NDArray[np.int32], offset: int) -> None:
    first_child, share = tree.first_child, tree.share.tolist()

    def ways_from(node: int) -> list[_Way]:
        children = range(first_child[node], first_child[node] + tree.n_children[node])
        if not np.isnan(top := tree.threshold[node]):
            return [_Way(top, child, share[child], False) for child in children]
        ways, reached = [], -1
        for child in children:
            if (category := int(tree.branch[child])) > reached + 1:
                ways.append(_Way(category - 1, node, 0.0, True))
            ways.append(_Way(category, child, share[child], False))
            reached = category
        if reached < n_categories[tree.feature[node]] - 1 or len(ways) == 1:
            ways.append(_Way(np.inf, node, 0.0, True))
        return ways

    # (the original split, the ways still open, the new split whose right child this is)
    stack: list[tuple[int, list[_Way], int | None]] = [(0, [_Way(np.inf, 0, 1.0, False)], None)]
    while stack:
        node, ways, parent = stack.pop()
        number = len(forest.feature)
        if parent is not None:
            forest.right[parent] = number
        if len(ways) > 1:
            # A step of the search passes on all of a missing value, so the product of shares is
            # unchanged.
            forest.share.append(float(any(way.share for way in ways)))
        else:
            _, node, fraction, is_end = ways[0]
            forest.share.append(fraction)
            ways = [] if is_end or tree.feature[node] < 0 else ways_from(node)
        half = len(ways) // 2
        forest.feature.append(int(tree.feature[node]) if ways else -1)
        forest.threshold.append(float(ways[half - 1].top) if ways else 0.0)
        forest.right.append(number)
        forest.origin.append(offset + node)
        if ways:
            stack += [(node, ways[half:], number), (node, ways[:half], None)]
