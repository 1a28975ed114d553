"""Fits copies of one estimator on chosen rows of a training set, and asks them about a table."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.utils.validation import has_fit_parameter

from csboost._adaboost.foreign import class_numbers, seeded_clone
from csboost._base import is_estimator, trees_of
from csboost._c45.classifier import C45Classifier, TreeFactory
from csboost._core.predict import most_likely
from csboost._core.thread_pool import ThreadPool
from csboost._data.table import Table, take_rows
from csboost._data.training import TrainingSet
from csboost._utils.nested_params import with_pos_label
from csboost._utils.params import count_threads, draw_seeds
from csboost._utils.typing import Floats
from csboost.survey._base import RowNumbers

MAX_COPIES = 10  # times the table's rows: the most that weights are ever unfolded into


class Members:
    """A source of fitted estimators. Rows are numbered as in `data.y`."""

    def __init__(self, estimator: Any, data: TrainingSet, positive: int, random_state: Any) -> None:
        # In a rebalanced sample, a member could take the other class for the rare one.
        self._template = with_pos_label(
            checked_classifier("estimator", estimator), data.classes.tolist()[positive]
        )
        self._data = data
        self.rng = np.random.default_rng(next(draw_seeds(random_state, 1)))
        if _is_tree(self._template):
            # Encoded once, so that no member reads a column's type from its own few rows.
            self._factory, self._X = TreeFactory.encoding(self._template, data)

    def fit(
        self, rows: RowNumbers, weights: NDArray[Any], y: NDArray[np.int32] | None = None
    ) -> Any:
        """A new estimator. `weights` count `rows`, and `y` replaces their class numbers."""
        y = self._data.y[rows] if y is None else y
        kept = weights > 0
        rows, weights, y = rows[kept], weights[kept].astype(np.float64), y[kept]
        seed = int(self.rng.integers(2**31 - 1))
        if _is_tree(self._template):
            n_cells = len(rows) * self._X.shape[1]
            with ThreadPool(count_threads(self._template.n_jobs, n_cells)) as pool:
                return self._factory.fit(self._X[rows], y, weights, seed, pool)
        return self._fit_foreign(seeded_clone(self._template, seed), rows, weights, y)

    def predictions(
        self, models: Sequence[Any], rows: RowNumbers | None = None
    ) -> "MemberPredictions":
        """Some of these members, facing training rows."""
        if _is_tree(self._template):
            return MemberPredictions(
                models, self._X if rows is None else self._X[rows], self._data.classes
            )
        X = take_rows(self._data.table, table_rows(self._data, rows))
        return MemberPredictions(models, X, self._data.classes)

    def _fit_foreign(
        self, model: Any, rows: RowNumbers, weights: Floats, y: NDArray[np.int32]
    ) -> Any:
        arguments = {}
        if (weights != 1).any():
            if has_fit_parameter(model, "sample_weight"):
                arguments["sample_weight"] = weights
            else:
                # Whole weights become exactly that many copies; fractions are rounded at random.
                scale = min(1.0, MAX_COPIES * len(self._data.y) / weights.sum())
                edges = np.floor(np.cumsum(weights * scale) + self.rng.random())
                copies = np.diff(edges, prepend=0).astype(np.intp)
                copies[weights.argmax()] = max(copies[weights.argmax()], 1)
                rows, y = rows.repeat(copies), y.repeat(copies)
        if (y == y[0]).all():  # which most classifiers refuse
            model, arguments = DummyClassifier(), {}
        X = take_rows(self._data.table, table_rows(self._data, rows))
        try:
            return model.fit(X, self._data.classes[y], **arguments)
        except ValueError as error:
            if column := _column_at_fault(self._data.table, str(error)):
                raise ValueError(
                    f"{type(model).__name__} needs numbers, but {column}. Put it in a Pipeline "
                    "after an imputer and an encoder, or use C45Classifier."
                ) from error
            raise


class MemberPredictions:
    """Members facing some rows. Each method yields one array for each member."""

    def __init__(self, models: Sequence[Any], X: Any, classes: NDArray[Any]) -> None:
        self._models, self._X, self._classes = models, X, classes

    @classmethod
    def on_table(
        cls,
        models: Sequence[Any],
        table: Table,
        classes: NDArray[Any],
        rows: RowNumbers | None = None,
    ) -> "MemberPredictions":
        if _is_tree(models[0]):
            return cls(models, trees_of(models[0]).schema.encode(table, rows), classes)
        return cls(models, take_rows(table, rows), classes)

    def votes(self) -> Iterator[NDArray[np.int32]]:
        """Predicted class numbers."""
        return map(self._votes, self._models)

    def probabilities(self) -> Iterator[Floats]:
        """A column for every class. A member without probabilities is sure of its vote."""
        return map(self._probabilities, self._models)

    def confidences(self, positive: int) -> Iterator[Floats]:
        """For the positive class of two: a probability, or else a margin."""
        for model in self._models:
            if not hasattr(model, "predict_proba") and hasattr(model, "decision_function"):
                yield np.asarray(model.decision_function(self._X)) * (1 if positive else -1)
            else:
                yield self._probabilities(model)[:, positive]

    def _votes(self, model: Any) -> NDArray[np.int32]:
        if _is_tree(model):
            return most_likely(self._probabilities(model))
        return class_numbers(model, self._X, self._classes)

    def _probabilities(self, model: Any) -> Floats:
        if _is_tree(model):
            return trees_of(model).scores(self._X, count_threads(model.n_jobs))
        if not hasattr(model, "predict_proba"):
            return np.eye(len(self._classes))[self._votes(model)]
        proba = np.zeros((self._X.shape[0], len(self._classes)))
        proba[:, np.searchsorted(self._classes, model.classes_)] = model.predict_proba(self._X)
        return proba


def checked_classifier(name: str, estimator: Any) -> Any:
    """None is a C4.5 tree."""
    if estimator is None:
        return C45Classifier()
    if not is_estimator(estimator) or not is_classifier(estimator):
        raise ValueError(f"{name} must be a scikit-learn classifier; got {estimator!r}.")
    return estimator


def table_rows(data: TrainingSet, rows: RowNumbers | None) -> RowNumbers | None:
    """Where rows of `data.y` are in the user's table, which also has those of no weight."""
    if data.rows is None:
        return rows
    return data.rows if rows is None else data.rows[rows]


def assign_folds(y: NDArray[np.int32], n_folds: int, rng: np.random.Generator) -> RowNumbers:
    """Each row's fold, at random within each class."""
    folds = np.empty(len(y), np.intp)
    folds[np.lexsort((rng.random(len(y)), y))] = np.arange(len(y)) % n_folds
    return folds


def outside_fold(rows: RowNumbers, held_out: NDArray[np.bool_], y: NDArray[np.int32]) -> RowNumbers:
    """Those of `rows` that are not held out, but for a class that would be left with none."""
    free = ~held_out[rows]
    return rows[free | ~np.isin(y[rows], y[rows[free]])]


def _is_tree(estimator: Any) -> bool:
    return type(estimator) is C45Classifier


def _column_at_fault(table: Table, message: str) -> str | None:
    """Name the column behind scikit-learn's complaint about text or missing values."""
    for column in map(table.column, range(table.shape[1])):
        if "convert string to float" in message:
            if column.is_nominal and any(isinstance(cell, str) for cell in column.values):
                return f"column {column.name!r} holds text"
        elif "contains NaN" in message and not column.is_nominal and np.isnan(column.values).any():
            return f"column {column.name!r} holds missing values (NaN)"
    return None
