"""Choosing the test at a node: rules 3 to 7 of C45.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import fsum, log2, nextafter
from typing import Any

from .nodes import EPS, Row, Split, at_most, beats, is_zero, weight_of, weights_by_class
from .symbols import Vector

Categories = Sequence[Sequence[Any] | None]  # for each column, its values; None if it is numeric


@dataclass(frozen=True)
class Problem:
    """What stays the same from node to node."""

    training_rows: list[Row]
    n_classes: int
    categories: Categories
    criterion: str
    M: float


def choose_split(rows: list[Row], problem: Problem) -> Split | None:
    """The best test of any column, or None if the node is to stay a leaf."""
    candidates = [
        _numeric_candidate(rows, column, problem)
        if values is None
        else _nominal_candidate(rows, column, tuple(values), problem)
        for column, values in enumerate(problem.categories)
    ]
    valid = [split for split in candidates if split is not None]
    if problem.criterion == "entropy":
        return _first_best([(split.gain, split) for split in valid])

    total = weight_of(problem.training_rows)
    many_valued = [
        values is not None and not beats(0.3 * total, len(values))  # rule 6.1
        for values in problem.categories
    ]
    gains = [s.gain for s in valid if all(many_valued) or not many_valued[s.column]]  # rule 6.2
    if not gains:
        return None
    average = fsum(gains) / len(gains)
    return _first_best([(s.gain_ratio, s) for s in valid if s.gain >= average - 1e-3])  # rule 6.4


def _first_best(scored: list[tuple[float, Split]]) -> Split | None:
    best_score, best = 0.0, None
    for score, split in scored:
        if beats(score, best_score):
            best_score, best = score, split
    return best


def _nominal_candidate(
    rows: list[Row], column: int, values: tuple[Any, ...], problem: Problem
) -> Split | None:
    branches = [
        weights_by_class([row for row in rows if row.x[column] == value], problem.n_classes)
        for value in values
    ]
    if sum(at_most(problem.M, fsum(branch)) for branch in branches) < 2:  # rule 3
        return None
    W = weight_of(rows)
    gain = _gain(branches, W)
    return Split(column, gain, _gain_ratio(gain, branches, W), values=values)


def _numeric_candidate(rows: list[Row], column: int, problem: Problem) -> Split | None:
    known = sorted((r for r in rows if r.x[column] is not None), key=lambda r: r.x[column])
    W, K = weight_of(rows), weight_of(known)

    S = 0.1 * K / problem.n_classes  # rule 4.1
    if at_most(S, problem.M):
        S = problem.M
    elif beats(S, 25):
        S = 25
    if beats(2 * S, K):  # rule 4.2
        return None

    total = weights_by_class(known, problem.n_classes)
    left = [0.0] * problem.n_classes
    N, gain, best = 0, 0.0, None
    for below, above in pairwise(known):
        left[below.y] += below.weight
        a, b = below.x[column], above.x[column]
        if a == b:  # rule 4.3
            continue
        sides = [list(left), [whole - part for whole, part in zip(total, left, strict=True)]]
        if all(at_most(S, fsum(side)) for side in sides):  # rule 4.4
            N += 1
            cut_gain = _gain(sides, W)
            if beats(cut_gain, gain):  # rule 4.5
                gain, best = cut_gain, (a, b, sides)
    if best is None:
        return None

    if problem.criterion == "gain_ratio":
        gain -= log2(N) / W  # rule 4.6
        if at_most(gain, 0):
            return None
    a, b, sides = best
    threshold = _threshold(a, b, [row.x[column] for row in problem.training_rows])
    return Split(column, gain, _gain_ratio(gain, sides, W), threshold=threshold)


def _threshold(a: float, b: float, training_values: list[float | None]) -> float:
    """Rules 4.7 and 7: the last training value up to the midpoint of a and b."""
    # Without the slack, rounding would decide whether 0.4 is past the midpoint of 0.1 and 0.7.
    slack = min(1e-12 * max(abs(a), abs(b)), 1e-3 * (b / 2 - a / 2))
    limit = a / 2 + b / 2 + slack
    if (limit - a) - (b - limit) > 4 * slack:  # among neighbouring floats, it was rounded up
        limit = nextafter(limit, a)
    return max([a, *(v for v in training_values if v is not None and v <= limit and v < b)])


def _information(weights: Vector) -> float:
    """I(v): the entropy of the weights in bits, times their sum."""

    def f(x: float) -> float:
        return x * log2(x) if x >= EPS else 0.0

    return f(fsum(weights)) - fsum(map(f, weights))


def _gain(branches: Sequence[Vector], W: float) -> float:
    """Rule 5, from the class weights of the known rows in each branch."""
    known = [fsum(one_class) for one_class in zip(*branches, strict=True)]
    K = fsum(known)
    u = K / W * (_information(known) - fsum(map(_information, branches)))
    return 0.0 if is_zero(u) else u / K


def _gain_ratio(gain: float, branches: Sequence[Vector], W: float) -> float:
    """Rule 5. The rows with no value count as one more branch."""
    sizes = [fsum(branch) for branch in branches]
    s = _information([*sizes, W - fsum(sizes)])
    return 0.0 if is_zero(s) else gain / (s / W)
