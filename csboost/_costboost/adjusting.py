"""A fitted model's probabilities, moved to another prevalence or to fit new rows."""

from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, log_softmax

from csboost._costboost.calibration import fit_line, line_sums
from csboost._model import Link, TreeModel, one_vs_rest_log_proba, one_vs_rest_proba
from csboost._utils.typing import Floats

_LEAST_WEIGHT = 1e-6  # of a class that is absent, and all but impossible on these rows
_MOST_LEVELLING_STEPS = 100
_LEVEL_TOLERANCE = 1e-7  # relative


@dataclass(frozen=True, eq=False)
class ReweightedModel(TreeModel):
    """A one-vs-rest model whose probabilities are weighted by class, and normalised again.

    Under that link no change of the intercepts amounts to a change of prevalence.
    """

    log_weights: Floats | float = 0.0

    def proba(self, scores: Floats) -> Floats:
        return np.exp(log_proba(self, scores))


def log_weights_of(model: TreeModel) -> Floats | float:
    """What is added to each class's log probability before normalising."""
    return model.log_weights if isinstance(model, ReweightedModel) else 0.0


def log_proba(model: TreeModel, scores: Floats) -> Floats:
    """[row, class], finite even where the probability rounds to 0."""
    if model.link is Link.ONE_VS_REST:
        scores = one_vs_rest_log_proba(scores, model.anchor) + log_weights_of(model)
    return _log_probabilities(scores)


def reweighted(model: TreeModel, log_weights: Floats) -> TreeModel:
    """The model where each class is more common by these factors (Elkan 2001, theorem 2)."""
    if model.link is Link.ONE_VS_REST:
        kept = {field.name: getattr(model, field.name) for field in fields(TreeModel)}
        return ReweightedModel(**kept, log_weights=log_weights)
    shift = np.diff(log_weights) if len(log_weights) == 2 else log_weights
    return replace(model, intercept=model.intercept + shift)


def recalibrated(model: TreeModel, scores: Floats, y: NDArray[Any], weights: Floats) -> TreeModel:
    """The model with a new slope and intercept for each submodel, from its `scores` of new rows."""
    width = scores.shape[1] // len(model.submodels)
    old_intercept = np.broadcast_to(model.intercept, scores.shape[1])
    submodels, slopes, shifts = [], [], []
    for k, submodel in enumerate(model.submodels):
        outputs = slice(k * width, (k + 1) * width)
        labels = (y == k).astype(np.intp) if model.link is Link.ONE_VS_REST else y
        slope, shift = _fit_line(scores[:, outputs], labels, weights)
        submodels.append(replace(submodel, ensemble=submodel.ensemble.scaled(slope)))
        slopes += [slope] * width
        shifts += shift.tolist()
    intercept = np.multiply(slopes, old_intercept) + shifts
    if model.link is Link.ONE_VS_REST:
        intercept += _levelling_shifts(scores * slopes + shifts, model.anchor, y, weights)
    return replace(model, submodels=tuple(submodels), intercept=intercept)


def _levelling_shifts(
    scores: Floats, anchor: int | None, y: NDArray[Any], weights: Floats
) -> Floats:
    """What to add to each class's log odds for it to be expected as often as it is observed.

    Each line gives that against the rest, but making the probabilities add up to 1 undoes it.
    """
    observed = np.bincount(y, weights, scores.shape[1]).clip(_LEAST_WEIGHT)
    shifts = np.zeros(scores.shape[1])
    for _ in range(_MOST_LEVELLING_STEPS):
        expected = weights @ one_vs_rest_proba(scores + shifts, anchor)
        steps = np.log(observed / expected.clip(_LEAST_WEIGHT))
        shifts += steps
        if np.abs(steps).max() < _LEVEL_TOLERANCE:
            break
    return shifts


def with_absent_classes(
    proba: Floats, y: NDArray[Any], weights: Floats, is_absent: NDArray[np.bool_]
) -> tuple[NDArray[np.intp], NDArray[Any], Floats]:
    """Rows, labels and weights in which each absent class has what the model now expects of it.

    Each row gives the absent classes their probabilities' share of its weight, and keeps the rest.
    """
    absent, n_rows = np.flatnonzero(is_absent), len(y)
    shares = np.column_stack([proba[:, ~is_absent].sum(axis=1), proba[:, absent]])
    rows = np.tile(np.arange(n_rows), 1 + len(absent))
    labels = np.concatenate([y, absent.repeat(n_rows)])
    return rows, labels, (shares.T * weights).ravel()


def _log_probabilities(log_odds: Floats) -> Floats:
    if log_odds.shape[1] == 1:
        return log_expit(np.hstack([-log_odds, log_odds]))
    return log_softmax(log_odds, axis=1)


def _fit_line(scores: Floats, y: NDArray[Any], weights: Floats) -> tuple[float, Floats]:
    """The slope and intercepts of least log loss. The search starts at the classes' shares."""
    centre = np.average(scores, axis=0, weights=weights)
    log_weights = np.log(np.bincount(y, weights, max(len(centre), 2)).clip(_LEAST_WEIGHT))
    first = np.diff(log_weights) if len(centre) == 1 else log_weights - log_weights.mean()
    slope, intercepts = fit_line(partial(line_sums, scores - centre, y, weights), first)
    return slope, intercepts - slope * centre
