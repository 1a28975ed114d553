"""What the model makes of the monitored rows, and the labels that are known."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from csboost._costs.estimators import why_not_probabilities
from csboost._costs.expressions import ColumnSum
from csboost._costs.positive import choose_positive
from csboost._costs.table import CostTable
from csboost._data.categories import distinct_values
from csboost._data.groups_and_time import one_per_row
from csboost._data.targets import class_positions
from csboost._policy import queries
from csboost._utils.typing import Floats
from csboost.metrics._decisions import Actions, class_actions, named_actions

UNLABELLED = -1


@dataclass(frozen=True, eq=False)
class DecidedRows:
    classes: NDArray[Any]
    positive: int
    actions: Actions
    proba: Floats  # [row, class]
    are_probabilities: bool  # or else scores, from which nothing can be expected
    shares: Floats  # [row, action], as in `queries.Decisions`
    costs: CostTable | None
    capacities: queries.Capacities | None
    is_over_threshold: NDArray[np.bool_] | None  # whether a policy's `predict` would flag it
    true: NDArray[np.intp]  # its class, or UNLABELLED

    @cached_property
    def probability(self) -> Floats:
        return np.ascontiguousarray(self.proba[:, self.positive])

    @cached_property
    def log_odds(self) -> Floats:
        return logit(self.probability.clip(1e-12, 1 - 1e-12))

    @cached_property
    def flagged(self) -> Floats:
        return self.shares @ self.actions.is_flag.astype(np.float64)

    def urgency(self, proba: Floats, rows: NDArray[np.intp]) -> Floats:
        """How much these rows call for an action other than the default, at these probabilities."""
        default = self.actions.default
        if self.costs is None:
            return np.delete(proba, default, axis=1).max(axis=1) - proba[:, default]
        expected = self.costs.take(rows).expected(proba)
        return expected[:, default] - np.delete(expected, default, axis=1).min(axis=1)


def decide_rows(model: Any, X: Any, y: Any, pos_label: Any) -> DecidedRows:
    decider = queries.decider_of(model)
    if not hasattr(decider, "predict_proba"):
        raise TypeError(
            f"monitor needs probabilities, but {type(decider).__name__} has no predict_proba. "
            "sklearn.calibration.CalibratedClassifierCV gives one to any classifier."
        )
    proba, classes = np.asarray(model.predict_proba(X), np.float64), np.asarray(decider.classes_)
    n_rows, expected_counts = len(proba), np.einsum("ik->k", proba)
    own = getattr(queries.estimator_of(model)[0], "pos_label_", None)
    own = getattr(decider, "pos_label_", own)
    if None not in (own, pos_label) and own != pos_label:
        raise ValueError(f"pos_label={pos_label!r}, but the model was fitted for {own!r}.")
    named = pos_label if own is None else own
    positive = choose_positive(classes, expected_counts, named, estimator=decider)
    costs, capacities = queries.costs_of(model, X, n_rows), queries.capacities_of(model, X, n_rows)
    if queries.decides_classes(model):
        actions = class_actions(classes, expected_counts, positive)
    else:
        assert costs is not None
        likeliest = np.full(n_rows, expected_counts.argmax())
        actions = named_actions(queries.actions_of(model), costs, likeliest, capacities)
    is_over_threshold = None
    if capacities is not None and (turn := queries.break_even_of(model, X, n_rows)) is not None:
        log_odds = logit(proba[:, 1].clip(0, 1))
        is_over_threshold = log_odds > turn if positive else log_odds < turn
    return DecidedRows(
        classes=classes,
        positive=positive,
        actions=actions,
        proba=proba,
        are_probabilities=why_not_probabilities(model) is None,
        shares=queries.decisions_of(model, X, proba).shares,
        costs=costs,
        capacities=capacities,
        is_over_threshold=is_over_threshold,
        true=_read_labels(y, classes, n_rows),
    )


def cost_columns(model: Any) -> set[Any]:
    """The columns that the model's costs, efforts or capacities read."""
    return _columns_in(queries.settings_of(model))


def _columns_in(setting: Any) -> set[Any]:
    if isinstance(setting, dict):
        return set().union(*map(_columns_in, setting.values()))
    return {name for name, _ in setting.terms} if isinstance(setting, ColumnSum) else set()


def _read_labels(y: Any, classes: NDArray[Any], n_rows: int) -> NDArray[np.intp]:
    if y is None:
        return np.full(n_rows, UNLABELLED)
    distinct, inverse = distinct_values(one_per_row(y, n_rows, "y", as_nominal=True))
    positions = class_positions(distinct, classes)
    pairs = list(zip(distinct, positions, strict=True))
    if unknown := [label for label, k in pairs if k is None and label is not None]:
        raise ValueError(
            f"y holds labels that the model was not fitted on, such as {unknown[:5]}; its classes "
            f"are {classes.tolist()}. Give None or NaN where a label is not yet known."
        )
    return np.array([UNLABELLED if k is None else k for k in positions], np.intp)[inverse]
