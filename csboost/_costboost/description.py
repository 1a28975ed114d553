"""What a fitted CostBoost keeps about its training rows, beside the model itself."""

from typing import Any

import numpy as np

from csboost._costboost.profile import check_profile, draw_profile
from csboost._costboost.sample import Sample
from csboost._data.training import ClassSummary
from csboost._model import TreeModel
from csboost._store.checks import Stored
from csboost._store.field_checks import finite, require
from csboost._utils.typing import Fields, Floats

# Each stored name, and its attribute. A model need not have them: None then stands for each.
OPTIONAL_STATE = {
    "class_counts": "_class_counts",
    "superseded_prevalence": "_superseded_prevalence",
    "profile": "_profile",
}
_LATEST_SHARE = 0.1  # of the rows, which stand for those to come
_LEAST_LATEST = 500  # rows, unless that is over half of them


def describe_training(
    fitted: Fields,
    summary: ClassSummary,
    sample: Sample,
    held_out: dict[int, Floats],
    *,
    positive: int,
    is_positive_named: bool,
    min_frequency: int,
) -> Fields:
    """More attributes, from the `fitted` ones and the sample that the fit drew.

    `held_out` has the `scores.count_scores` of each class that was learnt against the rest.
    """
    class_weights, rows = summary.class_weights, sample.rows
    class_rows = getattr(summary, "class_rows", class_weights)
    scale = class_weights / np.bincount(rows.y, sample.weights, len(class_weights))
    weights = sample.weights * scale[rows.y]
    if rows.time is not None and np.ptp(rows.time):
        class_weights = _latest_level(fitted["_model"], sample, weights)
    counts = np.array([class_rows, summary.class_weights], dtype=np.float64)
    return {
        "_class_weights": class_weights,
        "_class_counts": None if is_positive_named else counts,
        "_superseded_prevalence": None,
        "_profile": draw_profile(
            fitted["_model"],
            fitted["_importances"],
            sample,
            summary.class_weights,
            held_out,
            positive,
            min_frequency,
        ),
    }


def optional_keys(stored: Stored) -> str:
    """For `Stored.has`."""
    return " ".join(key for key in OPTIONAL_STATE if key in stored.state)


def check_description(stored: Stored, n_classes: int) -> None:
    state = stored.state
    if state.get("class_counts") is not None:
        finite(state, "class_counts", 2, n_classes, low=0)
    superseded = state.get("superseded_prevalence")
    require(superseded is None or type(superseded) is float, "superseded_prevalence is wrong")
    if state.get("profile") is not None:
        check_profile(state["profile"], stored.columns(), 1 if n_classes == 2 else n_classes)


def profile_of(estimator: Any) -> Fields | None:
    """That of a CostBoost, unless it is from before there were profiles.

    Its `n_positives` are no more than the rows that it was last calibrated on held.
    """
    if (profile := getattr(estimator, "__dict__", {}).get("_profile")) is None:
        return None
    calibrated_on = float(estimator._class_weights[estimator._positive])
    return profile | {"n_positives": min(profile["n_positives"], calibrated_on)}


def _latest_level(model: TreeModel, sample: Sample, weights: Floats) -> Floats:
    """Class weights in the shares that the model expects on the latest rows.

    With `time`, the probabilities may follow a rate that is not that of the whole table, and
    `prevalence` must start from where they are.
    """
    time = sample.rows.time
    assert time is not None
    share = min(max(_LATEST_SHARE, _LEAST_LATEST / sample.count_distinct()), 0.5)
    latest_first = np.argsort(-time, kind="stable")
    n_later = np.searchsorted(np.cumsum(weights[latest_first]), share * weights.sum())
    start = time[latest_first[n_later]]
    latest = np.flatnonzero(time >= start)
    proba = model.proba(model.scores(sample.rows.take(latest).X))
    return np.average(proba, axis=0, weights=weights[latest]) * weights.sum()
