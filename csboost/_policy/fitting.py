"""Fits a policy's estimator on some of the rows, and asks it for probabilities."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from csboost._costboost.classifier import CostBoostClassifier
from csboost._costboost.found_groups import find_groups
from csboost._data.selection import drop_columns, table_of
from csboost._policy.features import features_for
from csboost._policy.periods import Codes
from csboost._policy.rows import Mask, Rows
from csboost._policy.rule import PolicyRule
from csboost._splits import holdouts
from csboost._utils.arguments import arguments_for, takes_weights
from csboost._utils.typing import Floats
from csboost._utils.warnings import collected
from csboost._utils.wrappers import nested

# The first is the usual one. Beyond the last, the estimator would have too little to learn from.
HOLDOUT_SHARES = (0.25, 0.3, 0.35, 0.4)


@dataclass(frozen=True)
class FittedEstimator:
    """A fitted estimator, and the columns of X that it does not get."""

    estimator: Any
    dropped: tuple[Any, ...]
    names: Sequence[str] | None  # of the columns of X in fit, if they had any

    def features(self, X: Any) -> Any:
        return features_for(self.estimator, X, self.dropped, self.names)

    def proba(self, X: Any) -> Floats:
        return checked_proba(self.estimator.predict_proba(self.features(X)))


@dataclass(frozen=True)
class Fitter:
    """An estimator to be fitted, perhaps several times."""

    template: Any
    dropped: tuple[Any, ...]
    names: Sequence[str] | None
    holdout: float  # the share of the rows to hold out at a time
    seed: int

    def fit(self, rows: Rows) -> FittedEstimator:
        """A clone is fitted. It gets `groups` and `time` if it takes them."""
        if rows.is_weighted and not takes_weights(self.template):
            raise ValueError(f"The fit of {type(self.template).__name__} takes no sample_weight.")
        weights = rows.weights if rows.is_weighted else None
        values = {"sample_weight": weights, "groups": rows.groups, "time": rows.time}
        given = {name: value for name, value in values.items() if value is not None}
        model, dropped = clone(self.template), self.dropped + self._distances_to_others(rows)
        arguments = arguments_for(model, "fit", given)
        model.fit(drop_columns(rows.X, dropped), rows.classes[rows.y], **arguments)
        return FittedEstimator(model, dropped, self.names)

    def frozen(self) -> FittedEstimator:
        """For a template that is a FrozenEstimator."""
        return FittedEstimator(self.template.estimator, self.dropped, self.names)

    def holdouts(
        self, rule: PolicyRule, rows: Rows, stratum: int, *, by_time: bool
    ) -> Iterator[Mask]:
        """Disjoint sets of rows to hold out. Groups stay whole, or else the cases of a `unit`."""
        time = rows.time if by_time else None
        groups = clusters_of(rule, rows)
        return holdouts(rows.y == stratum, rows.y, groups, time, self.holdout, self.seed)

    def _distances_to_others(self, rows: Rows) -> tuple[Any, ...]:
        """Of a precomputed matrix, the columns that stand for rows which are not among these."""
        if not get_tags(self.template).input_tags.pairwise:
            return ()
        columns = [name for name in table_of(rows.X).names if name not in self.dropped]
        kept = set(rows.positions.tolist())
        return tuple(name for position, name in enumerate(columns) if position not in kept)


def clusters_of(rule: PolicyRule, rows: Rows) -> Codes | None:
    """Which rows are not independent of each other; None if all are."""
    for groups in (rows.groups, rows.found_groups):
        if groups is not None:
            return groups
    if rule.capacity_rule.unit is None:
        return None
    return rule.capacity_rule.workload(rows.X, len(rows)).units.cases


def with_found_groups(rows: Rows, estimator: Any, dropped: tuple[Any, ...]) -> Rows:
    """Rows of one entity are no evidence for a promise about others, even if no `groups` say so.

    CostBoost can find them in any table that it takes.
    """
    layers = list(nested(estimator))
    is_raw_table = not any(isinstance(layer, Pipeline) for layer in layers)
    is_unaided = rows.groups is None and rows.time is None and np.count_nonzero(rows.class_rows) > 1
    if not (is_unaided and is_raw_table and isinstance(layers[-1], CostBoostClassifier)):
        return rows
    with collected():  # the estimator's own fit gives any warnings about the table
        found = find_groups(drop_columns(rows.X, dropped), rows.y, layers[-1].categorical_features)
    return replace(rows, found_groups=found)


def checked_proba(proba: Any) -> Floats:
    values = np.asarray(proba, np.float64)
    if np.isnan(values).any():
        raise ValueError("The estimator's predict_proba gave NaN.")
    return values
