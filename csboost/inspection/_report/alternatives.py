"""Other ways of deciding the same rows: a baseline, and the policy at other capacities."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from csboost._costs.expressions import is_number
from csboost._policy import queries
from csboost._utils.typing import Floats
from csboost.inspection._report.scored import ScoredRows
from csboost.metrics._decisions import (
    in_columns,
    is_rule,
    known_columns,
    may_break_even,
    proba_by_class,
    read_decisions,
)

_FACTORS = (0.5, 0.75, 1.5, 2)


def baseline_shares(baseline: Any, X: Any, scored: ScoredRows) -> Floats:
    """From a fitted model, a rule or the decisions. A model gets the better of its two ways."""
    n_rows, actions, costs = len(scored.true), scored.actions, scored.costs
    if not hasattr(baseline, "fit"):
        decided = baseline(X) if is_rule(baseline) else baseline
        return read_decisions(decided, actions, X, n_rows, "baseline")
    rows, own_actions, ways = known_columns(baseline, X), queries.actions_of(baseline), []
    if set(own_actions.tolist()) <= set(actions.names):
        own = queries.decisions_of(baseline, rows).shares
        ways.append(in_columns(own, own_actions, actions.names))
    if costs is not None and may_break_even(baseline):
        proba = proba_by_class(baseline, rows, scored.classes)
        ways += [] if proba is None else [actions.shares(costs.cheapest(proba))]
    if not ways:
        raise ValueError(
            f"baseline decides among {own_actions.tolist()}, but the model among {actions.names}."
        )
    if costs is None:
        return ways[0]
    incurred = costs.given(scored.true) * scored.weights[:, np.newaxis]
    return min(ways, key=lambda shares: float((incurred * shares).sum()))


def other_capacities(scored: ScoredRows, given: Iterable[Any] | None) -> list[Any]:
    """Those given, or else a few on each side of the policy's own, which is among them."""
    own = queries.settings_of(scored.model).get("capacity")
    if given is not None:
        if own is None:
            raise ValueError("capacities needs a policy that has a capacity to compare them with.")
        if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
            raise ValueError(f"capacities must be a list of capacities to try; got {given!r}.")
        tried = list(given)
    elif own is None:
        return []
    elif isinstance(own, Mapping):
        tried = [
            {**own, action: _times(limit, factor)}
            for action, limit in own.items()
            for factor in _FACTORS
        ]
    else:
        tried = [_times(own, factor) for factor in _FACTORS]
    distinct = list({capacity_text(one): one for one in [own, *tried]}.values())
    sizes = [sum(one.values()) if isinstance(one, Mapping) else one for one in distinct]
    if not all(map(is_number, sizes)):
        return distinct
    return [distinct[k] for k in np.argsort(np.array(sizes, float), kind="stable")]


def capacity_text(capacity: Any) -> str:
    if isinstance(capacity, Mapping):
        return ", ".join(f"{action}: {capacity_text(one)}" for action, one in capacity.items())
    return f"{float(capacity):,.12g}" if is_number(capacity) else repr(capacity)


def _times(capacity: Any, factor: float) -> Any:
    if not is_number(capacity):
        return factor * capacity
    scaled = factor * float(capacity)
    return max(round(scaled), 1) if float(capacity).is_integer() else scaled
