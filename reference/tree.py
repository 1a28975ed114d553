"""A weighted C4.5, the base learner of Sun et al. (2007). Rule numbers are those of C45.md.

A row of `X` is a sequence of values, with None where one is missing. `y` holds class indices.
`categories` has an entry for each column: the list of its values, or None if it is numeric.
"""

from collections.abc import Sequence
from math import fsum, isfinite
from typing import Any

from . import pruning
from .checks import check_choice
from .nodes import Node, Row, beats, is_zero, leader, make_rows, weights_by_class
from .splitting import Categories, Problem, choose_split
from .symbols import Vector


def fit_tree(
    X: Sequence[Sequence[Any]],
    y: Sequence[int],
    weights: Vector | None = None,
    *,
    n_classes: int,
    categories: Categories,
    criterion: str = "gain_ratio",
    max_depth: int | None = None,
    min_weight_leaf: float = 2,
    prune: bool = True,
    confidence: float = 0.25,
    subtree_raising: bool = True,
) -> Node:
    """Grow, collapse and prune. The weights are counts of rows, and are not rescaled (rule 1)."""
    tree = grow(
        X,
        y,
        weights,
        n_classes=n_classes,
        categories=categories,
        criterion=criterion,
        max_depth=max_depth,
        min_weight_leaf=min_weight_leaf,
    )
    tree = pruning.collapse(tree)
    if not prune:
        return tree
    return pruning.prune(
        tree, X, y, weights, confidence=confidence, subtree_raising=subtree_raising
    )


def grow(
    X: Sequence[Sequence[Any]],
    y: Sequence[int],
    weights: Vector | None = None,
    *,
    n_classes: int,
    categories: Categories,
    criterion: str = "gain_ratio",
    max_depth: int | None = None,
    min_weight_leaf: float = 2,
) -> Node:
    """Rules 1 to 8: split until no node can be split."""
    check_choice("criterion", criterion, ("gain_ratio", "entropy"))
    problem = Problem(make_rows(X, y, weights), n_classes, categories, criterion, min_weight_leaf)
    _check_rows(problem)

    def visit(rows: list[Row], depth: int) -> Node:
        leaf = Node(weights_by_class(rows, n_classes))
        if depth == max_depth or beats(2 * problem.M, leaf.weight) or is_zero(leaf.error):  # rule 2
            return leaf
        split = choose_split(rows, problem)
        if split is None:
            return leaf
        children = [visit(branch, depth + 1) for branch in split.pass_down(rows)]
        return Node(leaf.class_weights, split, tuple(children))

    return visit(problem.training_rows, 0)


def predict_proba(node: Node, x: Sequence[Any]) -> list[float]:
    """Rule 12: the probability of each class for one row."""
    if node.split is not None:
        branch = node.split.branch(x)
        if branch is None:
            answers = [
                [child.weight / node.weight * p for p in predict_proba(child, x)]
                for child in node.children
                if not child.empty
            ]
            return [fsum(one_class) for one_class in zip(*answers, strict=True)]
        if not node.children[branch].empty:
            return predict_proba(node.children[branch], x)
    return [weight / node.weight for weight in node.class_weights]


def predict(node: Node, x: Sequence[Any]) -> int:
    """Rule 12: the index of the likeliest class for one row."""
    return leader(predict_proba(node, x))


def _check_rows(problem: Problem) -> None:
    for x, label, _ in problem.training_rows:
        if label not in range(problem.n_classes):
            raise ValueError(f"y must hold class indices below {problem.n_classes}, not {label!r}")
        if len(x) != len(problem.categories):
            raise ValueError(f"X has {len(x)} columns and categories {len(problem.categories)}")
        for column, (value, values) in enumerate(zip(x, problem.categories, strict=True)):
            numeric = values is None and value is not None
            if numeric and (isinstance(value, str) or not isfinite(value)):
                raise ValueError(f"numeric column {column} holds {value!r}; missing is None")
