"""The loop of Fig. 1 in Sun et al. (2007), with the stopping conditions of section 6."""

from collections.abc import Callable
from math import fsum, inf, log
from typing import Any

from .algorithms import Rule
from .alphas import rareboost_alphas
from .ensemble import Classifier, Round
from .symbols import Labels, Vector
from .updates import normalise, rareboost_update

# Fits a classifier on D, and returns it, its label for each row, and its weighted error.
_Train = Callable[[Vector], tuple[Classifier, list[Any], float]]

# An alpha that is 0 on paper comes out a few rounding errors to either side of it.
_NO_EDGE = 1e-10


def boosting_loop(
    train: _Train, y: Labels, w: Vector, T: int, learning_rate: float, rule: Rule
) -> tuple[list[Round], str]:
    """Fig. 1. The `rule` has the start, the alpha and the update that tell the algorithms apart."""
    D, _ = normalise([w_i * s_i for w_i, s_i in zip(w, rule.start, strict=True)])  # D_1 = 1/m
    rounds: list[Round] = []
    for _ in range(T):
        classifier, h, error = train(D)  # step 1
        alpha = rule.alpha(D, rule.C, y, h)  # step 2
        alpha, stop = _vote(alpha, error, learning_rate, rounds, fsum(w))
        if stop == "no_edge" and rounds:
            return rounds, stop
        D_next, Z = rule.update(D, rule.C, y, h, alpha)  # step 3
        rounds.append(Round(classifier, D, h, error, alpha, Z, D_next))
        if stop:
            return rounds, stop
        D = D_next
    return rounds, "n_estimators"  # condition 1


def _vote(
    alpha: float, error: float, learning_rate: float, earlier: list[Round], n: float
) -> tuple[float, str | None]:
    """The alpha to vote with, and which stopping condition of section 6 holds, if any."""
    if error == 0 or alpha == inf:  # condition 3; the vote outweighs all before it
        return fsum(r.alpha for r in earlier) + log(2 * n + 1) / 2, "perfect"
    if alpha <= _NO_EDGE:  # condition 2; only a first learner is kept
        return 1.0, "no_edge"
    return learning_rate * alpha, None


def rareboost_loop(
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
