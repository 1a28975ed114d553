"""Checks the arguments and reads the options, and then runs a loop of boosting.py."""

from collections.abc import Callable, Sequence
from math import fsum, inf
from typing import Any

from .algorithms import check_options, make_rule
from .boosting import boosting_loop, rareboost_loop
from .checks import check_weights
from .ensemble import Classifier, Ensemble
from .symbols import Labels, Vector, margins

Learner = Callable[[Sequence[Any], Labels, list[float]], Classifier]


def boost(
    learner: Learner,
    X: Sequence[Any],
    y: Labels,
    algorithm: str = "adaboost",
    *,
    C: Vector | None = None,
    sample_weight: Vector | None = None,
    T: int = 10,
    learning_rate: float = 1.0,
    classes: Labels | None = None,
    pos_label: Any = +1,
    **options: str,
) -> Ensemble:
    """Boost `learner(X, y, weights)`, which returns a function from one row to its label.

    `algorithm` is "adaboost", "adac1", "adac2", "adac3", "adacost", "csb1", "csb2" or "rareboost".
    `C` is each row's cost, in any unit. `sample_weight` counts rows: 0 deletes one. `classes` is
    the order that settles tied votes, by default sorted. Only RareBoost needs `pos_label`. The
    `options` are `alpha_rule`, `cost_schedule`, `start` and `vote`: see README.md.
    """
    check_options(algorithm, options)
    classes = sorted(set(y)) if classes is None else classes
    if T < 1 or not 0 < learning_rate < inf:
        raise ValueError(f"T and learning_rate must be positive, not {T} and {learning_rate}")
    if C is not None and algorithm in ("adaboost", "rareboost"):
        raise ValueError(f"{algorithm} takes no costs C")
    if algorithm == "rareboost" and (len(classes) != 2 or pos_label not in classes):
        raise ValueError(f"rareboost needs two classes, one of them pos_label={pos_label!r}")

    w = as_counts(check_weights("sample_weight", sample_weight, len(y)))
    n = fsum(w)
    C = _scale_costs(check_weights("C", C, len(y)), w)

    def train(D: Vector) -> tuple[Classifier, list[Any], float]:
        classifier = learner(X, y, [n * D_i for D_i in D])
        h = [classifier(x) for x in X]
        error = fsum(D_i for D_i, u_i in zip(D, margins(y, h), strict=True) if u_i < 0)
        return classifier, h, error

    if algorithm == "rareboost":
        rounds, stop_reason = rareboost_loop(train, y, w, T, learning_rate, pos_label)
    else:
        rule = make_rule(algorithm, options, C, T)
        rounds, stop_reason = boosting_loop(train, y, w, T, learning_rate, rule)

    by_cost = options.get("vote") == "expected_cost"
    factors = {label: _class_cost(label, C, y, w) if by_cost else 1.0 for label in classes}
    return Ensemble(rounds, stop_reason, factors, pos_label)


def as_counts(weights: Vector) -> list[float]:
    """Scale weights up, if they sum to less than the number of rows that have any."""
    total, m = fsum(weights), sum(weight > 0 for weight in weights)
    return [weight / total * m if total < m else weight for weight in weights]


def _scale_costs(C: Vector, w: Vector) -> list[float]:
    """Divide by the largest cost. A row of weight 0 is deleted, so its cost counts for nothing."""
    C = [C_i if w_i > 0 else 0.0 for C_i, w_i in zip(C, w, strict=True)]
    largest = max(C)
    if largest == 0:
        raise ValueError("C must be positive for at least one row of positive sample_weight")
    return [C_i / largest for C_i in C]


def _class_cost(label: Any, C: Vector, y: Labels, w: Vector) -> float:
    """The cost of missing a class: the mean cost of its rows."""
    rows = [(C_i, w_i) for C_i, y_i, w_i in zip(C, y, w, strict=True) if y_i == label and w_i > 0]
    return fsum(C_i * w_i for C_i, w_i in rows) / fsum(w_i for _, w_i in rows) if rows else 0.0
