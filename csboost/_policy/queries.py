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
from csboost._costs.expressions import is_number
from csboost._costs.table import CostTable
from csboost._policy.action_rule import ActionRule
from csboost._policy.actions import ActionPolicy
from csboost._policy.base import Policy
from csboost._policy.classifier import PolicyClassifier
from csboost._policy.fitting import checked_proba
from csboost._policy.flag_rule import PROMISES
from csboost._policy.rule import PolicyRule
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
    return isinstance(decider_of(model), Policy)


def decides_classes(model: Any) -> bool:
    """Whether its actions are its classes, as they are for all but an ActionPolicy."""
    return not isinstance(decider_of(model), ActionPolicy)


def has_capacity(model: Any) -> bool:
    return is_policy(model) and bool(decider_of(model)._rule().limits)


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
    rule = decider._rule()
    settings = {name: value for name, value in rule.arguments.items() if value is not None}
    for name in (*PROMISES, "confidence"):
        settings.pop(name, None)
    if is_number(settings["effort"]) and settings["effort"] == 1:
        del settings["effort"]
    if not rule.cost_amounts and rule.has_costs:
        settings["cost"] = own_cost(decider.estimator_)
    return settings


def promises_of(model: Any) -> dict[str, float]:
    """Those of min_recall, max_false_alarm_rate and min_precision that are set, and confidence."""
    decider = decider_of(model)
    if not isinstance(decider, PolicyClassifier):
        return {}
    found = {name: float(value) for name, value in decider._rule().promises.items()}
    return found | {"confidence": float(decider.confidence)} if found else {}


def costs_of(model: Any, X: Any, n_rows: int) -> CostTable | None:
    """The model's own costs by row, class and action; None if it has been given none."""
    decider, rows = _reach(model, X)
    if is_policy(decider):
        return decider._rule().costs(rows, n_rows)
    matrix = own_cost_matrix(decider, decider.classes_, np.ones(len(decider.classes_)), 0)
    return None if matrix is None else CostTable(matrix)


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
    proba = checked_proba(decider.predict_proba(rows) if proba is None else proba)
    rule = decider._rule()
    if capacity is not None:
        rule = replace(rule, arguments=rule.arguments | {"capacity": capacity})
        rule.check()
    if isinstance(rule, ActionRule):
        chosen, shares = rule.select(proba, rows, with_shares=True)
        return Decisions(chosen, np.asarray(shares), None)
    selection = rule.select(proba, rows, decider._select_threshold, with_shares=True)
    unflagged = rule.unflagged(proba)
    shares = np.eye(len(classes))[unflagged] * (1 - selection.shares)[:, np.newaxis]
    shares[:, rule.positive] = selection.shares
    chosen = np.where(selection.is_flagged, rule.positive, unflagged)
    return Decisions(chosen, shares, selection.priority)


def capacities_of(model: Any, X: Any, n_rows: int) -> Capacities | None:
    """None unless the model is a policy with a capacity."""
    if not has_capacity(model):
        return None
    policy, rows = _reach(model, X)
    rule = policy._rule()
    workload = rule.capacity_rule.workload(rows, n_rows)
    units, periods = workload.units, workload.periods
    return Capacities(
        actions=rule.limited if isinstance(rule, ActionRule) else np.array([rule.positive]),
        periods=periods.codes,
        period_labels=[periods.label(period) for period in range(len(periods))],
        limits=workload.capacities,
        efforts=units.to_rows(workload.efforts / units.total(np.ones((n_rows, 1)))),
    )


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
    if policy._predict_fault is not None or policy.unit is not None:
        return None
    rule = policy._rule(for_predict=True)
    log_odds = rule.log_odds_at(policy.threshold_, rows, n_rows)
    return log_odds if rule.positive else -log_odds


def row_rule_of(policy: Policy[Any], reader: str) -> PolicyRule:
    """The rule of `predict`, for a `reader` that may be given any subset of a table's rows."""
    rule = policy._rule(for_predict=True)
    if policy.unit is not None:
        raise ValueError(
            f"unit={policy.unit!r} decides the rows of a unit together, but {reader} sees only "
            "some rows at a time. Call the policy's own select or predict on each period's rows."
        )
    return rule


def prices_of(policy: Policy[Any]) -> Floats:
    """What `predict` charges for a unit of effort of each capacity, or else its threshold."""
    if isinstance(policy, PolicyClassifier):
        return np.array([policy.threshold_])
    return policy._predict_prices


def checks_fit(policy: Policy[Any]) -> bool:
    """Whether `predict` passes over a row whose effort is beyond a whole capacity."""
    return not isinstance(policy, PolicyClassifier) or policy._flags_must_fit


def dropped_columns_of(policy: Policy[Any]) -> tuple[Any, ...]:
    return policy._dropped


def inputs_of(policy: Policy[Any], X: Any) -> Any:
    """X as the policy gives it to `estimator_`."""
    return policy._features(X)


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
