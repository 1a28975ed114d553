"""What `compare`, `backtest`, `report`, `explain` and `monitor` ask of any fitted model.

The model is a policy or any classifier, inside any pipelines, searches and `FrozenEstimator`s, and
X holds the rows that its outermost layer takes. An action is a position in `actions_of(model)`.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._costs.estimators import own_cost, own_cost_matrix
from csboost._costs.table import CostTable
from csboost._policy.allocation import Cases, share_among_ties
from csboost._policy.classifier import PolicyClassifier
from csboost._policy.columns import period_codes
from csboost._utils.typing import Fields, Floats
from csboost._utils.wrappers import unwrap


@dataclass(frozen=True)
class Decisions:
    """What a model would really do with some rows."""

    chosen: NDArray[np.intp]  # [row]: its action
    # [row, action]: 1 for the chosen action, but rows that tie for the last places under a
    # capacity share them equally. Measures that use these do not depend on the order of the rows.
    shares: Floats
    priority: Floats | None  # [row]: the score by which a PolicyClassifier ranks, else None


@dataclass(frozen=True)
class Capacities:
    """A policy's capacities on some rows. A limit is a position in `actions`."""

    actions: NDArray[np.intp]  # [limit]: the action that it limits
    periods: NDArray[np.intp]  # [row]: a position in `period_labels`
    period_labels: list[Hashable]  # a date, a value, a tuple of those, or None with no `per`
    limits: Floats  # [period, limit]
    efforts: Floats  # [row, limit]; the rows of a `unit` share its one effort equally


def decider_of(model: Any) -> Any:
    """The policy or classifier that decides, out of its wrappers."""
    return unwrap(model)[0]


def is_policy(model: Any) -> bool:
    return isinstance(decider_of(model), PolicyClassifier)


def decides_classes(model: Any) -> bool:
    """Whether its actions are its classes, as they are for all but an ActionPolicy."""
    return not hasattr(decider_of(model), "actions_")


def has_capacity(model: Any) -> bool:
    return is_policy(model) and bool(settings_of(model).get("capacity") is not None)


def actions_of(model: Any) -> NDArray[Any]:
    """What `predict` can return. A PolicyClassifier flags a row by giving it `pos_label_`."""
    decider = decider_of(model)
    return np.asarray(decider.classes_ if decides_classes(model) else decider.actions_)


def settings_of(model: Any) -> Fields:
    """The arguments that are set and say how it decides, for a page to state.

    They are among cost, fn_cost, fp_cost, tp_cost, tn_cost, actions, capacity, effort, per, unit.
    """
    decider = decider_of(model)
    if not is_policy(decider):
        return {} if own_cost(decider) is None else {"cost": own_cost(decider)}
    names = ["fn_cost", "fp_cost", "tp_cost", "tn_cost", "capacity", "per"]
    names += ["effort"] if decider.effort != 1 else []
    return {name: vars(decider)[name] for name in names if vars(decider)[name] is not None}


def promises_of(model: Any) -> dict[str, float]:
    """Those of min_recall, max_false_alarm_rate and min_precision that are set, and confidence."""
    decider = decider_of(model)
    if not isinstance(decider, PolicyClassifier):
        return {}
    names = ("min_recall", "max_false_alarm_rate", "min_precision")
    found = {name: float(value) for name in names if (value := vars(decider).get(name))}
    return found | {"confidence": float(decider.confidence)} if found else {}


def costs_of(model: Any, X: Any, n_rows: int) -> CostTable | None:
    """The model's own costs by row, class and action; None if it has been given none."""
    decider, rows = _reach(model, X)
    n_classes = len(decider.classes_)
    if not is_policy(decider):
        matrix = own_cost_matrix(decider, decider.classes_, np.ones(n_classes), 0)
        return None if matrix is None else CostTable(matrix)
    rule = decider._rule(is_for_select=True)
    if not rule.has_costs:
        return None
    by_flag = rule.costs(rows, n_rows).by_flag(n_classes, decider._positive)
    is_flag = (np.arange(n_classes) == decider._positive).astype(np.intp)
    terms = tuple((amounts, cells[:, is_flag]) for amounts, cells in by_flag.terms)
    return CostTable(by_flag.matrix[:, is_flag], terms)


def decisions_of(
    model: Any, X: Any, proba: Floats | None = None, *, capacity: Any = None
) -> Decisions:
    """By a policy's `select`, or any other model's `predict`.

    `proba` is the model's `predict_proba(X)`, if that is at hand. `capacity` replaces a policy's
    own, in the form of that argument.
    """
    decider, rows = _reach(model, X)
    classes = actions_of(decider)
    if not is_policy(decider):
        order = np.argsort(classes)
        chosen = order[np.searchsorted(classes, decider.predict(rows), sorter=order)]
        return Decisions(chosen, np.eye(len(classes))[chosen], None)
    proba = np.asarray(decider.predict_proba(rows) if proba is None else proba)
    rule = decider._rule(is_for_select=True)
    rule = rule if capacity is None else replace(rule, capacity=capacity)
    ranking = decider._rank(rule, proba, rows)
    is_flagged = decider._select(rule, ranking, rows)
    periods = period_codes(rows, rule.per, len(proba))
    cases = Cases(ranking.scores[:, np.newaxis], ranking.efforts[:, np.newaxis], periods)
    flagged = share_among_ties(cases, np.where(is_flagged, 0, -1))[:, 0]
    others = np.delete(np.arange(len(classes)), decider._positive)
    rest = others[proba[:, others].argmax(axis=1)]
    shares = np.eye(len(classes))[rest] * (1 - flagged)[:, np.newaxis]
    shares[:, decider._positive] = flagged
    return Decisions(np.where(is_flagged, decider._positive, rest), shares, ranking.scores)


def capacities_of(model: Any, X: Any, n_rows: int) -> Capacities | None:
    """None unless the model is a policy with a capacity."""
    if not has_capacity(model):
        return None
    policy, rows = _reach(model, X)
    rule = policy._rule(is_for_select=True)
    labels, periods = np.unique(period_codes(rows, rule.per, n_rows), return_inverse=True)
    limits = np.full((len(labels), 1), float(rule.capacity))
    efforts = rule.efforts(rows, n_rows)[:, np.newaxis]
    return Capacities(np.array([policy._positive]), periods, labels.tolist(), limits, efforts)


def within_capacity(capacities: Capacities, shares: Floats, fallback: int) -> Floats:
    """The shares of a rule that ignores capacities, as far as they can be carried out.

    Where it asks for too much in a period, each row has the same chance of a place, and otherwise
    gets the action `fallback`, which has no capacity.
    """
    kept = shares.astype(np.float64)
    for limit, action in enumerate(capacities.actions):
        room = capacities.limits[:, limit]
        loads = shares[:, action] * capacities.efforts[:, limit]
        asked = np.bincount(capacities.periods, loads, len(room))
        granted = np.divide(room, asked, out=np.ones(len(room)), where=asked > room)
        kept[:, action] *= granted[capacities.periods]
        kept[:, fallback] += shares[:, action] - kept[:, action]
    return kept


def break_even_of(model: Any, X: Any, n_rows: int) -> Floats | None:
    """For each row, the log odds of `classes_[1]` at which a PolicyClassifier's `predict` turns.

    None for any other model, and where no one probability decides a row.
    """
    policy, rows = _reach(model, X)
    if not isinstance(policy, PolicyClassifier) or len(policy.classes_) > 2:
        return None
    log_odds = policy._rule().log_odds_at(policy.threshold_, rows, n_rows)
    return log_odds if policy._positive else -log_odds


def estimator_of(model: Any) -> tuple[Any, list[Any]]:
    """The estimator that gives the probabilities, and the transformers that name its columns."""
    decider, transformers = unwrap(model)
    if not is_policy(decider):
        return decider, transformers
    estimator, inner = estimator_of(decider.estimator_)
    return estimator, inner if decider._dropped else transformers + inner


def features_of(model: Any, X: Any) -> Any:
    """The table that `estimator_of(model)` is given for these rows."""
    decider, rows = _reach(model, X)
    if not is_policy(decider):
        return rows
    return features_of(decider.estimator_, decider._features(rows))


def _reach(model: Any, X: Any) -> tuple[Any, Any]:
    """The decider, and the rows as they reach it."""
    decider, transformers = unwrap(model)
    for step in transformers:
        X = step.transform(X)
    return decider, X
