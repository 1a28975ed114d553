"""Fits a policy's estimator, and scores rows that it has not seen."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import clone

from csboost._policy.columns import without
from csboost._policy.holdout import holdouts
from csboost._policy.rule import Rule
from csboost._policy.thresholds import (
    HeldOut,
    Thresholds,
    capacity_threshold,
    check_promises,
    find_thresholds,
)
from csboost._utils.indexing import rows_of
from csboost._utils.typing import Floats
from csboost._utils.warnings import collected
from csboost._utils.wiring import arguments_for, takes_weights

_ENOUGH_FLAGGED = 200  # held-out rows above a capacity's threshold, which fix it to about 7%


@dataclass(frozen=True)
class Rows:
    """The checked arguments of `fit`. All but X and `dropped` have one value per row."""

    X: Any
    dropped: tuple[Any, ...]  # the columns of X that are not features
    labels: NDArray[Any]
    y: NDArray[Any]
    is_positive: NDArray[np.bool_]
    weights: Floats
    periods: NDArray[np.intp]
    groups: NDArray[np.intp]  # with no `groups`, each row is its own
    time: Floats | None
    given: tuple[str, ...]  # which of sample_weight, groups and time the caller gave

    def take(self, mask: NDArray[np.bool_]) -> Self:
        if mask.all():
            return self
        arrays = {k: v[mask] for k, v in vars(self).items() if k != "X" and hasattr(v, "shape")}
        return replace(self, X=_take(self.X, np.flatnonzero(mask)), **arrays)

    @property
    def features(self) -> Any:
        return without(self.X, self.dropped)


def fit_estimator(template: Any, rows: Rows) -> Any:
    """A fitted clone, which gets `groups` and `time` if it takes them."""
    values = {"sample_weight": rows.weights, "groups": rows.groups, "time": rows.time}
    if "sample_weight" in rows.given and not takes_weights(template):
        raise ValueError(f"The fit of {type(template).__name__} takes no sample_weight.")
    model = clone(template)
    given = {name: values[name] for name in rows.given}
    model.fit(rows.features, rows.labels, **arguments_for(model, "fit", given))
    return model


def probability_of(label: Any, proba: Any, classes: Any) -> Floats:
    """One class's column of what an estimator's `predict_proba` gave."""
    probability = np.asarray(proba)[:, np.asarray(classes).tolist().index(label)]
    if np.isnan(probability).any():
        raise ValueError("The estimator's predict_proba gave NaN.")
    return probability.astype(np.float64, copy=False)


def frozen_thresholds(rule: Rule, model: Any, rows: Rows, label: Any) -> Thresholds:
    """For an estimator that was fitted elsewhere, to which all these rows are new."""
    everything = np.ones(len(rows.y), bool)
    check_promises(rule, rows.is_positive, rows.weights, rows.groups, everything)
    return find_thresholds(rule, _score(rule, model, rows, everything, label))


def fit_with_holdout(
    rule: Rule, template: Any, rows: Rows, label: Any, share: float, seed: int
) -> tuple[Any, Thresholds]:
    """The estimator is fitted again on all rows only if its threshold would carry over.

    A promise is about one model, and a model that has seen later rows scores on another scale.
    """
    groups = rows.groups if "groups" in rows.given else None
    masks = holdouts(rows.is_positive, rows.y, groups, rows.time, share, seed)
    if rule.has_promise or rows.time is not None:
        is_held = next(masks)
        check_promises(rule, rows.is_positive, rows.weights, rows.groups, is_held)
        if not _is_usable(rows, is_held):
            raise _too_few(share)
        model = fit_estimator(template, rows.take(~is_held))
        return model, find_thresholds(rule, _score(rule, model, rows, is_held, label))
    parts = []
    for is_held in (mask for mask in masks if _is_usable(rows, mask)):
        with collected():  # the last fit gives these warnings, once
            model = fit_estimator(template, rows.take(~is_held))
            parts.append(_score(rule, model, rows, is_held, label))
        *arrays, n_periods = zip(*parts, strict=True)
        held = HeldOut._make([*map(np.concatenate, arrays), sum(n_periods)])
        lowest = capacity_threshold(held.scores, held.loads, float(rule.capacity) * held.n_periods)
        if lowest <= 0 or np.count_nonzero(held.scores >= lowest) >= _ENOUGH_FLAGGED:
            break
    if not parts:
        raise _too_few(share)
    return fit_estimator(template, rows), find_thresholds(rule, held)


def _score(rule: Rule, model: Any, rows: Rows, is_held: NDArray[np.bool_], label: Any) -> HeldOut:
    held = rows.take(is_held)
    proba = model.predict_proba(held.features)
    scores, efforts = rule.rank(probability_of(label, proba, model.classes_), held.X)
    n_periods = (held.weights / np.bincount(rows.periods, rows.weights)[held.periods]).sum()
    return HeldOut(scores, efforts * held.weights, held.is_positive, held.groups, n_periods)


def _is_usable(rows: Rows, is_held: NDArray[np.bool_]) -> bool:
    left = rows.is_positive[~is_held]
    return bool(is_held.any() and left.any() and not left.all())


def _too_few(share: float) -> ValueError:
    return ValueError(
        f"holdout={share:g} holds out no rows, or leaves only one class to fit on. Change it, or "
        "use more rows or groups."
    )


def _take(X: Any, rows: NDArray[np.intp]) -> Any:
    if issparse(X):
        return X.tocsr()[rows]
    return rows_of(X if hasattr(X, "__getitem__") else np.asarray(X), rows)
