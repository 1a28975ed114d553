"""What a model decides on held-out rows, in one form for classifiers and for policies."""

from dataclasses import dataclass
from inspect import signature
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from csboost._costs.amounts import amounts
from csboost._costs.forms import read_costs
from csboost._costs.positive import choose_positive, cost_settings
from csboost._costs.table import CostTable
from csboost._data.known_labels import read_known_labels
from csboost._policy import queries
from csboost._utils.typing import Fields, Floats
from csboost.metrics._decisions import (
    Actions,
    class_actions,
    known_columns,
    named_actions,
    read_decisions,
)

# What is decided: to flag a row or not, one of several classes, or one of the user's actions.
Kind = Literal["flag", "class", "action"]


@dataclass(frozen=True, eq=False)
class ScoredRows:
    model: Any
    X: Any  # as the model takes it
    kind: Kind
    classes: NDArray[Any]
    positive: int  # the class that recall, precision and calibration are about
    actions: Actions
    weights: Floats
    true: NDArray[np.intp]
    proba: Floats  # [row, class]
    shares: Floats  # [row, action]: 0 or 1, except that rows tied at a capacity share the place
    priority: Floats | None  # by which a policy ranks
    costs: CostTable | None
    capacities: queries.Capacities | None

    @property
    def is_positive(self) -> NDArray[np.bool_]:
        return self.true == self.positive

    @property
    def probability(self) -> Floats:
        return self.proba[:, self.positive]

    @property
    def flagged(self) -> Floats:
        return self.shares @ self.actions.is_flag

    def always(self, action: Any) -> Floats:
        """The shares of taking an action, which is one for all rows or one for each."""
        return np.broadcast_to(self.actions.shares(action), self.shares.shape)


def score_rows(
    model: Any, table: Any, y: Any, sample_weight: Any, pos_label: Any, cost_arguments: Fields
) -> ScoredRows:
    """`cost_arguments` are those of `cost` and the four costs that were given."""
    decider = queries.decider_of(model)
    if not hasattr(decider, "predict_proba"):
        raise TypeError(
            f"report needs probabilities, but {type(decider).__name__} has no predict_proba. "
            "sklearn.calibration.CalibratedClassifierCV gives one to any classifier."
        )
    X = known_columns(model, table)
    proba, classes = np.asarray(model.predict_proba(X), np.float64), np.asarray(decider.classes_)
    n_rows = len(proba)
    true, weights = read_known_labels(y, sample_weight, classes, n_rows)
    class_weights = np.bincount(true, weights, len(classes))
    positive = _positive(decider, classes, true, weights, pos_label, cost_arguments)
    capacities = queries.capacities_of(model, X, n_rows)
    if capacities is not None and (weights != 1).any():
        raise ValueError(
            "A policy's select counts each row once against its capacity, so its report cannot "
            "take sample_weight. Pass the batch as it would really arrive."
        )

    kind: Kind
    costs = None if cost_arguments else queries.costs_of(model, X, n_rows)
    if queries.decides_classes(model):
        kind = "flag" if len(classes) == 2 or queries.is_policy(model) else "class"
        actions = class_actions(classes, class_weights, positive)
        if cost_arguments:
            costs = read_costs(classes, class_weights, positive, n_rows, table, **cost_arguments)
    elif costs is None:
        raise ValueError(
            "An ActionPolicy's costs are those of its actions, so leave out "
            f"{' and '.join(cost_arguments)}."
        )
    else:
        kind, actions = "action", named_actions(queries.actions_of(model), costs, true, capacities)

    if queries.is_policy(model):
        decisions = queries.decisions_of(model, X, proba)
        shares, priority = decisions.shares, decisions.priority
    else:
        told = _costs_for_predict(decider, table, n_rows, cost_arguments)
        labels = decider.predict(queries.features_of(model, X), **told)
        shares, priority = read_decisions(labels, actions, None, n_rows, "predict"), None
    return ScoredRows(
        model=model,
        X=X,
        kind=kind,
        classes=classes,
        positive=positive,
        actions=actions,
        weights=weights,
        true=true,
        proba=proba,
        shares=shares,
        priority=priority,
        costs=costs,
        capacities=capacities,
    )


def _costs_for_predict(decider: Any, table: Any, n_rows: int, cost_arguments: Fields) -> Fields:
    """Those that it takes. A pipeline may have dropped the columns that they read."""
    return {
        name: value if name == "cost" or np.isscalar(value) else amounts(value, table, n_rows, name)
        for name, value in cost_arguments.items()
        if name in signature(decider.predict).parameters
    }


def _positive(
    decider: Any,
    classes: NDArray[Any],
    true: NDArray[np.intp],
    weights: Floats,
    pos_label: Any,
    cost_arguments: Fields,
) -> int:
    settings = cost_settings(**cost_arguments)
    flags_one_class = queries.is_policy(decider) and queries.decides_classes(decider)
    own = getattr(decider, "pos_label_", None) if queries.decides_classes(decider) else None
    # With several classes, another may be looked at so long as no decision depends on the choice.
    is_fixed = len(classes) == 2 or bool(settings) or flags_one_class
    if is_fixed and pos_label is not None and own is not None and pos_label != own:
        raise ValueError(
            f"pos_label={pos_label!r}, but the model's costs and decisions are for {own!r}. Fit it "
            "with that pos_label."
        )
    return choose_positive(
        classes,
        np.bincount(true, weights, len(classes)),
        own if pos_label is None and flags_one_class else pos_label,
        used_by=settings,
        class_rows=np.bincount(true[weights > 0], minlength=len(classes)),
        estimator=decider,
    )
