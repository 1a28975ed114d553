"""The training profile: what CostBoost remembers of its rows, to compare later ones with."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.sample import Sample, dense
from csboost._costboost.scores import N_BINS
from csboost._data.kinds import ColumnKind
from csboost._data.profile import ColumnProfile, stretches_of
from csboost._model import TreeModel
from csboost._store.field_checks import array, check_keys, finite, require
from csboost._utils.typing import Fields, Floats

MOST_COLUMNS = 100  # the most important, so that a wide table's profile stays small
_ROWS = 8192  # of the sample, which put a share within about a point


def draw_profile(
    model: TreeModel,
    importances: Floats,
    sample: Sample,
    class_weights: Floats,
    held_out: dict[int, Floats],
    positive: int,
    min_frequency: int,
) -> Fields:
    """As plain data (docs/model-format.md). It depends only on the sample, so Dask's is the same.

    `held_out` has the `scores.count_scores` of each class that was learnt against the rest.
    """
    schema, y = model.schema, sample.rows.y
    least = np.array([sample.weights[y == k].min() for k in range(len(class_weights))])
    counts = sample.weights / least.clip(min=1)[y]  # as `Frequency` counts rows
    chances = _chances_of_rows(y, counts)
    rows = np.flatnonzero(_places_in_class(y) < chances)
    weights = sample.weights[rows] / chances[rows]
    weights *= (class_weights / np.bincount(y[rows], weights))[y[rows]]
    stretches = stretches_of(None if sample.rows.time is None else sample.rows.time[rows], weights)

    types = schema.encoded_columns
    by_importance = np.argsort(-importances[schema.sources], kind="stable").tolist()
    columns = [k for k in by_importance if types[k].kind is not ColumnKind.EMPTY][:MOST_COLUMNS]
    X, shares_of_least = sample.rows.X, counts[rows] / min_frequency
    profiles = []
    for k in columns:
        cells = dense(X[:, k : k + 1])[rows, 0]
        is_categorical = bool(types[k].categories)
        profile = ColumnProfile.of(k, is_categorical, cells, weights, shares_of_least, stretches)
        profiles.append(profile.pack())

    # Of two classes only one is learnt, and the other's log odds are the negative of its own.
    scores = held_out[positive] if positive in held_out else held_out[1 - positive][::-1, ::-1]
    return {
        "columns": profiles,
        "n_rows": float(np.round(weights.sum() ** 2 / (weights**2 / counts[rows]).sum())),
        "n_positives": float(np.round(scores[1].sum() / max(least[positive], 1))),
        "scores": np.ascontiguousarray(scores / max(scores.sum(), 1e-300), np.float32),
        "intercept": np.array(model.intercept, np.float64),
    }


def check_profile(profile: Any, n_categories: NDArray[np.intp], n_outputs: int) -> None:
    check_keys(profile, ["columns", "n_rows", "n_positives", "scores", "intercept"], "profile")
    require(type(profile["columns"]) is list, "the profile's columns are not a list")
    for column in profile["columns"]:
        ColumnProfile.check(column, n_categories)
    for name, least in (("n_rows", 1), ("n_positives", 0)):
        count = profile[name]
        require(type(count) is float and least <= count < np.inf, f"the profile's {name} is wrong")
    scores = array(profile, "scores", np.float32, 2, N_BINS)
    require(((scores >= 0) & (scores <= 1)).all(), "the profile's scores are not shares")
    finite(profile, "intercept", n_outputs)


def _chances_of_rows(y: NDArray[np.integer], counts: Floats) -> Floats:
    """Of being drawn. A row that stands for many copies is the more likely to be."""
    sizes = np.bincount(y)
    return np.minimum(counts * (max(_ROWS // len(sizes), 64) / sizes)[y], 1.0)


def _places_in_class(y: NDArray[np.integer]) -> Floats:
    """From 0 to 1. The sample is in order of class and hash, so these are as good as random."""
    sizes = np.bincount(y)
    return (np.arange(len(y)) - (np.cumsum(sizes) - sizes)[y]) / sizes[y]
