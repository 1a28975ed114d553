"""Checks on stored arrays, trees and rules. Kernels trust their input, so none sees it sooner."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._store.state import RULES, TREE, Fields

# Beyond any weight or score that a fit can give, and far enough from overflow to add up.
_LARGEST = 1e250


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def check_keys(fields: Any, names: Any, what: str) -> None:
    require(type(fields) is dict, f"{what} is not an object")
    wrong = sorted(map(str, fields.keys() ^ set(names)))
    require(not wrong, f"{what} has unknown or missing fields, {wrong!s:.100}")


def array(fields: Fields, name: str, dtype: Any, *shape: int | None) -> NDArray[Any]:
    """One field, of this type and shape. A length of None is any."""
    value = fields[name]
    require(
        type(value) is np.ndarray and value.dtype == dtype,
        f"{name} is not an array of {np.dtype(dtype).name}",
    )
    fits = value.ndim == len(shape) and all(
        wanted in (None, found) for wanted, found in zip(shape, value.shape, strict=True)
    )
    require(fits, f"{name} has the wrong shape, {value.shape}")
    return value


def finite(fields: Fields, name: str, *shape: int | None, low: float = -_LARGEST) -> NDArray[Any]:
    value = array(fields, name, np.float64, *shape)
    require(((low <= value) & (value <= _LARGEST)).all(), f"{name} holds a number out of range")
    return value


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
    # A child for gaps alone comes after the last category.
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


def check_rules(rules: Fields, n_items: int, n_classes: int) -> None:
    check_keys(rules, RULES, "rules")
    conditions = array(rules, "conditions", np.int32, None, None)
    is_item = conditions >= 0
    require(
        conditions.shape[1]
        and ((conditions >= -1) & (conditions < n_items)).all()
        and is_item[:, 0].all()
        and (is_item[:, 1:] <= is_item[:, :-1]).all(),
        "a rule's condition is not a list of items",
    )
    for name in ("observed", "residuals", "evidence"):
        finite(rules, name, len(conditions), n_classes)
    finite(rules, "prior", n_classes)
