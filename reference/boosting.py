"""The loop of Fig. 1 in Sun et al. (2007), with the stopping conditions of section 6."""

from collections.abc import Callable, Sequence
from math import fsum, inf, log
from typing import Any

from .algorithms import Rule, check_options, make_rule
from .alphas import rareboost_alphas
from .checks import check_weights
from .ensemble import Classifier, Ensemble, Round
from .symbols import Labels, Vector, margins
from .updates import normalise, rareboost_update

Learner = Callable[[Sequence[Any], Labels, list[float]], Classifier]
_Train = Callable[[Vector], tuple[Classifier, list[Any], float]]

# An alpha that is 0 on paper comes out a few rounding errors to either side of it.
_NO_EDGE = 1e-10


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
        rounds, stop_reason = _rareboost_loop(train, y, w, T, learning_rate, pos_label)
    else:
        rule = make_rule(algorithm, options, C, T)
        rounds, stop_reason = _loop(train, y, w, T, learning_rate, rule)

    by_cost = options.get("vote") == "expected_cost"
    factors = {label: _class_cost(label, C, y, w) if by_cost else 1.0 for label in classes}
    return Ensemble(rounds, stop_reason, factors, pos_label)


def as_counts(weights: Vector) -> list[float]:
    """Scale weights up, if they sum to less than the number of rows that have any."""
    total, m = fsum(weights), sum(weight > 0 for weight in weights)
    return [weight / total * m if total < m else weight for weight in weights]


def _loop(
    train: _Train, y: Labels, w: Vector, T: int, learning_rate: float, rule: Rule
) -> tuple[list[Round], str]:
    D, _ = normalise([w_i * s_i for w_i, s_i in zip(w, rule.start, strict=True)])  # 1/m
    rounds: list[Round] = []
    for _ in range(T):
        classifier, h, error = train(D)  # step 1
        alpha = rule.alpha(D, rule.C, y, h)  # step 2

        if error == 0 or alpha == inf:  # condition 3; the vote outweighs all before it
            stop, alpha = "perfect", fsum(r.alpha for r in rounds) + log(2 * fsum(w) + 1) / 2
        elif alpha <= _NO_EDGE:  # condition 2
            stop, alpha = "no_edge", 1.0
        else:
            stop, alpha = None, learning_rate * alpha
        if stop == "no_edge" and rounds:
            return rounds, stop

        D_next, Z = rule.update(D, rule.C, y, h, alpha)  # step 3
        rounds.append(Round(classifier, D, h, error, alpha, Z, D_next))
        if stop:
            return rounds, stop
        D = D_next
    return rounds, "n_estimators"  # condition 1


def _rareboost_loop(
    train: _Train, y: Labels, w: Vector, T: int, learning_rate: float, pos_label: Any
) -> tuple[list[Round], str]:
    """The same loop with two alphas. They are always finite, and a negative one still helps."""

    def signs(labels: Labels) -> list[int]:
        return [+1 if label == pos_label else -1 for label in labels]

    D, n = normalise(w)  # 1/m
    rounds: list[Round] = []
    for _ in range(T):
        classifier, h, error = train(D)  # step 1
        alpha_p, alpha_n = rareboost_alphas(D, signs(y), signs(h), eps=1 / (2 * n))  # step 2

        alpha = (learning_rate * alpha_p, learning_rate * alpha_n)
        if error == 0:  # condition 3
            stop = "perfect"
        elif max(abs(alpha_p), abs(alpha_n)) <= _NO_EDGE:  # condition 2
            stop, alpha = "no_edge", (1.0, 1.0)
        else:
            stop = None
        if stop == "no_edge" and rounds:
            return rounds, stop

        D_next, Z = rareboost_update(D, signs(y), signs(h), *alpha)  # step 3
        rounds.append(Round(classifier, D, h, error, alpha, Z, D_next))
        if stop:
            return rounds, stop
        D = D_next
    return rounds, "n_estimators"  # condition 1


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
