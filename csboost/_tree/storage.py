"""Trees as plain arrays, and the checks that they pass before a kernel sees them."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._store.field_checks import array, check_keys, finite, require
from csboost._tree.tree import Tree
from csboost._utils.typing import Fields

TREE = ("feature", "threshold", "n_children", "branch", "class_weights", "missing_to")


def pack_trees(trees: list[Tree]) -> Fields:
    """Laid end to end, since thousands of small arrays are slow to store."""
    packed: Fields = {"sizes": np.array([len(tree.feature) for tree in trees], np.int32)}
    for name in TREE:
        parts = [getattr(tree, name) for tree in trees]
        packed[name] = None if parts[0] is None else np.concatenate(parts)
    return packed


def unpack_trees(packed: Fields) -> list[Tree]:
    arrays = {name: packed[name] for name in TREE if packed[name] is not None}
    return [
        Tree(**{name: array[part] for name, array in arrays.items()})
        for part in _parts(packed["sizes"])
    ]


def _parts(sizes: Any) -> list[slice]:
    return [slice(*ends) for ends in pairwise([0, *np.cumsum(sizes).tolist()])]


def by_tree(by_node: NDArray[Any], trees: list[Tree]) -> list[NDArray[Any]]:
    return [by_node[part] for part in _parts([len(tree.feature) for tree in trees])]


def check_trees(trees: Fields, n_categories: NDArray[np.intp], n_classes: int) -> int:
    """Trees laid end to end, on columns with these counts (-1 if numeric). Returns their nodes."""
    check_keys(trees, ("sizes", *TREE), "a tree")
    sizes = array(trees, "sizes", np.int32, None).astype(np.int64)
    feature = array(trees, "feature", np.int32, None)
    n = len(feature)
    require(len(sizes) and sizes.min() > 0 and sizes.sum() == n, "a tree has the wrong size")
    threshold = array(trees, "threshold", np.float64, n)
    n_children = array(trees, "n_children", np.int32, n).astype(np.int64)
    branch = array(trees, "branch", np.int32, n)
    weight = finite(trees, "class_weights", n, n_classes, low=0).sum(axis=1)

    roots, nodes = np.cumsum(sizes) - sizes, np.arange(n)
    require(
        n_children.min() >= 0 and (np.add.reduceat(n_children, roots) == sizes - 1).all(),
        "a tree's children are not its nodes",
    )
    is_test = n_children > 0
    parent, child = np.repeat(nodes, n_children), np.delete(nodes, roots)
    require((parent < child).all(), "a tree has a cycle")
    require(
        np.where(is_test, (feature >= 0) & (feature < len(n_categories)), feature == -1).all(),
        "a tree tests a column that is not there, or has a test with no children",
    )

    is_cut = is_test & (n_categories[feature] < 0)
    require(
        (np.isnan(threshold) != is_cut).all() and (n_children[is_cut] == 2).all(),
        "a tree's test does not suit its column",
    )
    # A child for missing values alone comes after the last category.
    n_branches = np.where(is_cut, 2, n_categories[feature] + (trees["missing_to"] is not None))
    require(
        ((branch[child] >= 0) & (branch[child] < n_branches[parent])).all()
        and (np.diff(branch[child])[np.diff(parent) == 0] > 0).all(),
        "a tree's branches are out of range or out of order",
    )
    if trees["missing_to"] is not None:
        taker = array(trees, "missing_to", np.int32, n)
        n_taking = np.bincount(parent, (taker + np.repeat(roots, sizes))[parent] == child, n)
        require(((taker == -1) | (n_taking == 1)).all(), "missing_to is not a child of its node")
    require(
        weight.min() > 0 and (weight[child] <= weight[parent] * 1.001 + 1e-290).all(),
        "a tree's node has no weight, or more than its parent",
    )
    return n
