"""An HPWR-style classifier, by the steps of HPWR.md. Rows are lists, and None is missing."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import fsum, log, prod, sqrt
from statistics import NormalDist
from typing import Any

from .symbols import Vector

Item = tuple[int, Any]  # (column, value)
NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class Rule:
    """A condition, with an entry for each class in each list."""

    condition: tuple[Item, ...]
    o: list[float]  # the weight of the matching rows
    d: list[float]  # the adjusted residual; 0 where it is not significant
    W: list[float]  # the weight of evidence


def adjusted_residual(o: float, M: float, shares: Sequence[float]) -> float:
    """Step 4, for a pattern whose events, the class among them, have these shares."""
    q = prod(shares)
    e = M * q
    v = 1 - q * (fsum(1 / p for p in shares) - len(shares) + 1)
    return (o - e) / sqrt(e * v) if v > NEGLIGIBLE else 0.0


def weight_of_evidence(o: Vector, n: Vector, c: int) -> float:
    """Step 6: W(A, c), from the class weights `o` of the rows that match A and `n` of all."""
    o_rest = fsum(o[k] for k in range(len(n)) if k != c)
    n_rest = fsum(n[k] for k in range(len(n)) if k != c)
    M = fsum(n)
    return log(((o[c] + n[c] / M) / n[c]) / ((o_rest + n_rest / M) / n_rest))


def find_rules(
    X: Sequence[Sequence[Any]],
    y: Sequence[int],
    weights: Vector,
    *,
    max_order: int = 3,
    significance: float = 0.05,
    min_expected: float = 5,
) -> list[Rule]:
    """Steps 3 to 6 on discretised rows. Every condition that occurs is tried, so none is pruned."""
    classes = range(max(y) + 1)
    M = fsum(weights)
    critical = -NormalDist().inv_cdf(significance / 2)

    rows_of: dict[tuple[Item, ...], list[int]] = {(): list(range(len(X)))}
    for i, x in enumerate(X):
        for size in range(1, max_order) if weights[i] > 0 else ():
            for condition in combinations(enumerate(x), size):
                rows_of.setdefault(condition, []).append(i)
    observed = {
        condition: [fsum(weights[i] for i in rows if y[i] == c) for c in classes]
        for condition, rows in rows_of.items()
    }
    n = observed.pop(())

    rules = []
    for condition, o in observed.items():
        p = [fsum(observed[(item,)]) / M for item in condition]
        if max(p) > 1 - NEGLIGIBLE:
            continue
        d = [0.0 for _ in classes]
        for c in classes:
            if n[c] > 0 and n[c] * prod(p) >= min_expected * (1 - NEGLIGIBLE):
                residual = adjusted_residual(o[c], M, [*p, n[c] / M])
                d[c] = residual if abs(residual) > critical else 0.0
        if any(d):
            rules.append(Rule(condition, o, d, [weight_of_evidence(o, n, c) for c in classes]))
    return sorted(rules, key=_precedence)


def prior_log_odds(y: Sequence[int], weights: Vector) -> list[float]:
    """Step 7: where each class's score starts."""
    rows = list(zip(y, weights, strict=True))
    return [
        log(fsum(w for k, w in rows if k == c) / fsum(w for k, w in rows if k != c))
        for c in range(max(y) + 1)
    ]


def add_evidence(rules: Sequence[Rule], x: Sequence[Any], prior: Vector) -> list[float]:
    """Step 7: one discretised row's score for each class."""
    scores = list(prior)
    taken: set[int] = set()
    for rule in rules:
        if all(j not in taken and x[j] == value for j, value in rule.condition):
            taken.update(j for j, _ in rule.condition)
            scores = [score + W for score, W in zip(scores, rule.W, strict=True)]
    return [round(score, 10) for score in scores]


def _precedence(rule: Rule) -> tuple[Any, ...]:
    items = [(j, value is None, value) for j, value in rule.condition]
    return -len(items), -round(max(map(abs, rule.d)), 6), items
