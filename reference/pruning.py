"""Cutting a grown tree back: rules 9 to 11 of C45.md. Each step returns a new tree."""

from collections.abc import Sequence
from dataclasses import replace
from math import fsum, inf, sqrt
from statistics import NormalDist
from typing import Any

from .nodes import Node, Row, at_most, is_zero, make_rows, weights_by_class
from .symbols import Vector


def collapse(node: Node) -> Node:
    """Rule 9: undo the splits that do not lower the training error."""
    if fsum(leaf.error for leaf in node.leaves()) >= node.error - 1e-3:
        return Node(node.class_weights)
    return replace(node, children=tuple(map(collapse, node.children)))


def added_error(n: float, e: float, confidence: float = 0.25) -> float:
    """Rule 10: A(n, e), what pessimism adds to the error `e` of a leaf of weight `n`."""
    if e == 0:
        return n * (1 - confidence ** (1 / n))
    if e < 1:
        at_0, at_1 = added_error(n, 0, confidence), added_error(n, 1, confidence)
        return at_0 + e * (at_1 - at_0)
    if e + 0.5 >= n:
        return max(n - e, 0)
    z = -NormalDist().inv_cdf(confidence)
    p = (e + 0.5) / n
    U = (p + z**2 / (2 * n) + z * sqrt(p * (1 - p) / n + (z / (2 * n)) ** 2)) / (1 + z**2 / n)
    return n * U - e


def prune(
    tree: Node,
    X: Sequence[Sequence[Any]],
    y: Sequence[int],
    weights: Vector | None = None,
    *,
    confidence: float = 0.25,
    subtree_raising: bool = True,
) -> Node:
    """Rule 11, given the rows that the tree was grown on."""
    if not 0 < confidence <= 0.5:
        raise ValueError(f"confidence must be in (0, 0.5], not {confidence}")

    def charge(node: Node) -> float:  # rule 10
        return fsum(
            leaf.error + added_error(leaf.weight, leaf.error, confidence)
            for leaf in node.leaves()
            if not is_zero(leaf.weight)
        )

    def visit(node: Node, rows: list[Row]) -> Node:
        if node.split is None:
            return node
        node = replace(node, children=tuple(map(visit, node.children, node.split.pass_down(rows))))

        leaf = Node(node.class_weights)
        branch = _refill(_heaviest(node.children), rows) if subtree_raising else None
        as_leaf, as_tree, as_branch = charge(leaf), charge(node), charge(branch) if branch else inf
        if at_most(as_leaf, as_tree + 0.1) and at_most(as_leaf, as_branch + 0.1):
            return leaf
        if branch and at_most(as_branch, as_tree + 0.1):
            return visit(branch, rows)
        return node

    return visit(tree, make_rows(X, y, weights))


def _heaviest(children: Sequence[Node]) -> Node:
    """The last one wins a tie."""
    heaviest = children[0]
    for child in children:
        if at_most(heaviest.weight, child.weight):
            heaviest = child
    return heaviest


def _refill(node: Node, rows: list[Row]) -> Node:
    """The same tests, with the weights that `rows` give them."""
    branches = node.split.pass_down(rows) if node.split else []
    children = tuple(map(_refill, node.children, branches))
    return Node(weights_by_class(rows, len(node.class_weights)), node.split, children)
