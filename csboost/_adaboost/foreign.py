"""Any scikit-learn classifier as a base learner."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from csboost._data.table import read_table, take_rows
from csboost._data.training import TrainingSet
from csboost._learner import RowWeights


class ForeignLearner:
    """Calls the estimator's own `fit` on the user's own X, resampled if it takes no weights."""

    def __init__(self, template: Any, data: TrainingSet) -> None:
        self._template = template
        self._data = data
        self._table = read_table(take_rows(data.table, data.rows))
        self._labels = data.classes[data.y]

    def fit(self, weights: RowWeights, seed: int) -> Any:
        model = self._last = seeded_clone(self._template, seed)
        if has_fit_parameter(model, "sample_weight"):
            model.fit(
                self._table.native, self._labels, sample_weight=weights.values * weights.scale
            )
        else:
            rows = self._resample(weights.values, np.random.default_rng(seed))
            model.fit(take_rows(self._table, rows), self._labels[rows])
        return model

    def classify(self) -> NDArray[np.int32]:
        return class_numbers(self._last, self._table.native, self._data.classes)

    def _resample(self, weights: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.intp]:
        y = self._data.y
        rows = rng.choice(len(y), len(y), p=weights / weights.sum())
        # Most classifiers refuse a single class, so one that was missed gives its heaviest row.
        absent = np.setdiff1d(np.arange(len(self._data.classes)), y[rows])
        return np.append(rows, [np.where(y == k, weights, -1).argmax() for k in absent]).astype(
            np.intp
        )


def seeded_clone(template: Any, seed: int) -> Any:
    model = clone(template)
    names = [name for name in model.get_params() if name.rpartition("__")[2] == "random_state"]
    return model.set_params(**dict.fromkeys(names, seed))


def class_numbers(model: Any, X: Any, classes: NDArray[Any]) -> NDArray[np.int32]:
    """The position in `classes` of each of a model's predictions."""
    labels = np.asarray(model.predict(X)).reshape(-1)
    if len(labels) != X.shape[0] or not np.isin(labels, classes).all():
        raise ValueError(
            f"estimator must predict one of the labels {classes.tolist()} for each row; "
            f"{type(model).__name__} does not."
        )
    return np.searchsorted(classes, labels).astype(np.int32)


def class_shares(model: Any, X: Any, classes: NDArray[Any]) -> NDArray[np.float64]:
    """A model's probability of each of `classes`; if it has none, 1 for the class it predicts."""
    if not hasattr(model, "predict_proba"):
        return np.eye(len(classes))[class_numbers(model, X, classes)]
    proba = np.asarray(model.predict_proba(X), dtype=np.float64)
    if proba.shape != (X.shape[0], len(classes)) or not ((proba >= 0) & (proba < 1.001)).all():
        raise ValueError(
            f"estimator must give each row a probability for each of {classes.tolist()}; "
            f"{type(model).__name__} does not."
        )
    return proba
