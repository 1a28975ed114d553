"""What a model decides on held-out rows, and what each flag turns out to be worth."""

from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.predictor import CostBoostPredictor
from csboost._costs.decision import expected_gains
from csboost._costs.expressions import ColumnSum
from csboost._costs.forms import OUTCOME_COSTS, OutcomeCosts, cost_matrix, has_row_costs
from csboost._costs.positive import positive_index
from csboost._data.known_labels import read_known_labels
from csboost._policy.classifier import PolicyClassifier
from csboost._policy.columns import amounts, period_codes
from csboost._policy.fitting import probability_of
from csboost._utils.typing import Fields, Floats
from csboost._utils.wrappers import unwrap
from csboost.metrics._outcomes import choose_positive


@dataclass(frozen=True)
class Decisions:
    """The arrays have one value for each row."""

    model: Any
    pos_label: Any
    weights: Floats
    is_positive: NDArray[np.bool_]
    is_flagged: NDArray[np.bool_]
    probability: Floats
    worth: Floats | None  # what flagging it would have saved; None with no costs
    priority: Floats  # the order in which the model would flag
    most_flagged: float  # that a capacity allows

    @property
    def has_capacity(self) -> bool:
        return isinstance(self.model, PolicyClassifier) and self.model.capacity is not None


def read_decisions(
    wrapped: Any, X: Any, y: Any, sample_weight: Any, pos_label: Any, cost: Any, by_row: Fields
) -> Decisions:
    model, transformers = unwrap(wrapped)
    if not hasattr(model, "predict_proba"):
        raise TypeError(
            f"report needs probabilities, but {type(model).__name__} has no predict_proba. "
            "sklearn.calibration.CalibratedClassifierCV gives one to any classifier."
        )
    rows = X
    for step in transformers:
        rows = step.transform(rows)
    proba, classes = np.asarray(model.predict_proba(rows)), np.asarray(model.classes_)
    n_rows = len(proba)
    true, weights = read_known_labels(y, sample_weight, classes, n_rows)
    class_weights = np.bincount(true, weights, len(classes))
    positive = _positive(model, classes, class_weights, pos_label)
    label = classes.tolist()[positive]
    probability = priority = probability_of(label, proba, classes)

    costs: OutcomeCosts | Floats | None = None
    given: Fields = {}
    if has_row_costs(cost, *by_row.values()):
        given = {k: amounts(v, X, n_rows, k) for k, v in by_row.items() if v is not None}
        costs = OutcomeCosts.read(n_rows, **given)
    elif isinstance(model, CostBoostPredictor) and not (cost is None and model.cost is None):
        costs, given = model._cost_matrix(cost), {"cost": cost}
    elif cost is not None:
        costs, given = cost_matrix(cost, classes, class_weights, positive), {"cost": cost}

    most_flagged = np.inf
    if isinstance(model, PolicyClassifier):
        rule = model._rule(is_for_select=True)
        ranking = model._rank(rule, proba, rows)
        is_flagged, priority = model._select(rule, ranking, rows), ranking.scores
        if costs is None and rule.has_costs:
            costs = rule.costs(rows, n_rows)
        if rule.capacity is not None:
            _refuse_weights(weights)
            if not isinstance(rule.effort, ColumnSum) and rule.effort:
                n_periods = len(np.unique(period_codes(rows, rule.per, n_rows)))
                most_flagged = n_periods * np.floor(rule.capacity / rule.effort * (1 + 1e-12))
    else:
        taken = signature(model.predict).parameters.keys() & {"cost", *OUTCOME_COSTS}
        labels = model.predict(rows, **{k: v for k, v in given.items() if k in taken})
        is_flagged = np.asarray(labels) == label
    worth = None
    if costs is not None:
        worth, gains = _worth(costs, true, proba, positive)
        priority = priority if isinstance(model, PolicyClassifier) else gains
    return Decisions(
        model,
        label,
        weights,
        true == positive,
        is_flagged,
        probability,
        worth,
        priority,
        most_flagged,
    )


def _positive(model: Any, classes: NDArray[Any], class_weights: Any, pos_label: Any) -> int:
    own = getattr(model, "pos_label_", None)
    if own is None:
        return choose_positive(classes, class_weights, pos_label)
    if pos_label is not None and pos_label != own:
        raise ValueError(
            f"pos_label={pos_label!r}, but the model's costs and decisions are for {own!r}. Fit it "
            "with that pos_label."
        )
    return positive_index(classes, class_weights, own)


def _refuse_weights(weights: Floats) -> None:
    if (weights != 1).any():
        raise ValueError(
            "A policy's select counts each row once against its capacity, so its report cannot "
            "take sample_weight. Pass the batch as it would really arrive."
        )


def _worth(
    costs: OutcomeCosts | Floats, true: NDArray[np.intp], proba: Floats, positive: int
) -> tuple[Floats, Floats]:
    """What flagging each row saves, and what it was expected to."""
    if isinstance(costs, OutcomeCosts):
        return expected_gains(1.0 * (true == positive), costs), expected_gains(
            proba[:, positive], costs
        )
    # Of more than two classes, an unflagged row gets the cheapest of the others.
    expected = proba @ costs
    others = np.delete(np.arange(len(costs)), positive)
    left = others[expected[:, others].argmin(axis=1)]
    gains = expected[np.arange(len(true)), left] - expected[:, positive]
    return costs[true, left] - costs[true, positive], gains
