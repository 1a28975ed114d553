"""The parts of a C4.5 tree, and how rows pass through them. Rule numbers are those of C45.md."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import fsum
from typing import Any, NamedTuple

from .checks import check_weights
from .symbols import Vector

EPS = 1e-6


def beats(a: float, b: float) -> bool:
    return a - b > EPS


def at_most(a: float, b: float) -> bool:
    return a - b < EPS


def is_zero(a: float) -> bool:
    return abs(a) < EPS


def leader(values: Vector) -> int:
    """The index of the largest value; a later one takes the lead only by beating the leader."""
    best = 0
    for index, value in enumerate(values):
        if beats(value, values[best]):
            best = index
    return best


class Row(NamedTuple):
    x: Sequence[Any]
    y: int
    weight: float


def make_rows(X: Sequence[Sequence[Any]], y: Sequence[int], weights: Vector | None) -> list[Row]:
    """Rule 1: a row of weight 0 takes no part in anything."""
    rows = map(Row._make, zip(X, y, check_weights("weights", weights, len(y)), strict=True))
    return [row for row in rows if row.weight > 0]


def weight_of(rows: Iterable[Row]) -> float:
    return fsum(row.weight for row in rows)


def weights_by_class(rows: Sequence[Row], n_classes: int) -> tuple[float, ...]:
    return tuple(weight_of(row for row in rows if row.y == k) for k in range(n_classes))


@dataclass(frozen=True)
class Split:
    """A test of one column: `x <= threshold` or not, or else one branch for each of `values`."""

    column: int
    gain: float
    gain_ratio: float
    threshold: float | None = None
    values: tuple[Any, ...] = ()

    def branch(self, x: Sequence[Any]) -> int | None:
        """The branch that a row takes; None if its value is missing or an undeclared category."""
        value = x[self.column]
        if value is None:
            return None
        if self.threshold is not None:
            return 0 if value <= self.threshold else 1
        return self.values.index(value) if value in self.values else None

    def pass_down(self, rows: Sequence[Row]) -> list[list[Row]]:
        """Rule 8: the rows of each branch. One with no value is shared out among them."""
        n_branches = len(self.values) if self.threshold is None else 2
        branches: list[list[Row]] = [[] for _ in range(n_branches)]
        missing: list[Row] = []
        for row in rows:
            index = self.branch(row.x)
            (missing if index is None else branches[index]).append(row)

        K = fsum(map(weight_of, branches))
        for branch in branches:
            share = weight_of(branch) / K if K > 0 else 1 / n_branches  # rule 11
            if beats(share, 0):
                branch.extend(row._replace(weight=row.weight * share) for row in missing)
        return branches


@dataclass(frozen=True)
class Node:
    """A tree. A leaf has no split and no children."""

    class_weights: tuple[float, ...]
    split: Split | None = None
    children: tuple["Node", ...] = ()

    @property
    def weight(self) -> float:
        return fsum(self.class_weights)

    @property
    def error(self) -> float:
        """The weight that this node would get wrong as a leaf."""
        return self.weight - self.class_weights[leader(self.class_weights)]

    @property
    def empty(self) -> bool:
        return is_zero(self.weight)  # rule 8

    def leaves(self) -> list["Node"]:
        return [leaf for child in self.children for leaf in child.leaves()] or [self]
