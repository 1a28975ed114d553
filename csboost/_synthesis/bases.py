"""Base learners that take, in each fit, some new rows besides the training set's own."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from csboost._boosting.distribution import Floats
from csboost._boosting.foreign import ForeignLearner, class_numbers, class_shares
from csboost._core.team import Team
from csboost._hpwr.classifier import HPWRClassifier, as_proba
from csboost._schema import Matrix, Schema, learn_schema
from csboost._table import read_table, take_rows
from csboost._training import RowWeights, TrainingSet
from csboost._trees.bins import MAX_BINS
from csboost._trees.c45 import C45Classifier, with_tree
from csboost._trees.ensemble import classify
from csboost._trees.growing import prepare

Labels = NDArray[np.int32]


class Base(ABC):
    """`X` is the training set as `schema` encodes it, and new rows are encoded alike."""

    schema: Schema
    X: Matrix

    @abstractmethod
    def fit(self, new: Matrix, y: Labels, weights: Floats, seed: int) -> Any:
        """A new fitted estimator. `y` and `weights` cover the old rows and then the new."""

    @abstractmethod
    def classify(self) -> Labels:
        """The class that the last one gives to each old row."""

    @abstractmethod
    def proba(self) -> Floats:
        """Its class probabilities for each old row."""


class Trees(Base):
    def __init__(self, template: C45Classifier, data: TrainingSet, team: Team) -> None:
        self._settings = template._settings(data.table.shape[1])
        limit = None if self._settings.max_bins is None else MAX_BINS
        self.schema, self.X = learn_schema(
            data.table, data.rows, data.weights, template.categorical_features, limit
        )
        self._template, self._data, self._team = clone(template), data, team

    def fit(self, new: Matrix, y: Labels, weights: Floats, seed: int) -> C45Classifier:
        X, n_classes = np.concatenate([self.X, new]), len(self._data.classes)
        grower = prepare(
            X, y, weights, self.schema.n_categories, n_classes, self._settings, self._team
        )
        tree = grower.grow(_as_counts(weights, y), seed)
        self._last = with_tree(self._template, self._data.attributes, self.schema, tree)
        return self._last

    def classify(self) -> Labels:
        classes = np.empty(len(self.X), np.int32)
        classify(self._last._tree, self.X, classes, self._team)
        return classes

    def proba(self) -> Floats:
        return self._last._ensemble.scores_on(self.X, self._team)


class Patterns(Base):
    """The cuts are those of the old rows."""

    def __init__(self, template: HPWRClassifier, data: TrainingSet, team: Team) -> None:
        self._learner = template._learner(data, team)
        self.schema, self.X = self._learner.items.schema, self._learner.X

    def fit(self, new: Matrix, y: Labels, weights: Floats, seed: int) -> HPWRClassifier:
        cells = np.concatenate([self._learner.cells, self._learner.items.encode(new)])
        return self._learner.fit_cells(cells, y, weights)

    def classify(self) -> Labels:
        return self._learner.classify()[: len(self.X)]

    def proba(self) -> Floats:
        return as_proba(self._learner.scores[: len(self.X)])


class Foreign(Base):
    """Any other classifier gets the new rows in the user's own kind of table."""

    def __init__(self, template: Any, data: TrainingSet) -> None:
        self._template, self._data = template, data
        self._table = read_table(take_rows(data.table, data.rows))
        declared = getattr(template, "categorical_features", "from_dtype")
        self.schema, self.X = learn_schema(self._table, None, data.weights, declared)

    def fit(self, new: Matrix, y: Labels, weights: Floats, seed: int) -> Any:
        data = replace(self._data, table=read_table(self._with(new)), rows=None, y=y)
        self._last = ForeignLearner(self._template, data).fit(_as_counts(weights, y), seed)
        return self._last

    def classify(self) -> Labels:
        return class_numbers(self._last, self._table.native, self._data.classes)

    def proba(self) -> Floats:
        return class_shares(self._last, self._table.native, self._data.classes)

    def _with(self, new: Matrix) -> Any:
        """The old rows and the new. A nominal cell is copied from an old row, so keeps its type."""
        native, frame = self._table.native, self._table.frame
        columns = []
        values: Any
        for j, categories in enumerate(self.schema.categories):
            if categories is None:
                values = np.append(self.X[:, j], new[:, j])
                if frame is not None:
                    values = nw.new_series("", values, backend=frame.implementation).fill_nan(None)
            else:
                codes, first = np.unique(self.X[:, j], return_index=True)
                rows = np.append(np.arange(len(self.X)), first[np.searchsorted(codes, new[:, j])])
                if frame is None:
                    values = native[rows, j]
                else:
                    values = nw.maybe_reset_index(frame.get_column(frame.columns[j])[rows])
            columns.append(values)
        if frame is None:
            return np.column_stack(columns)
        named = dict(zip(frame.columns, columns, strict=True))
        return nw.from_dict(named, backend=frame.implementation).to_native()


def _as_counts(weights: Floats, y: Labels) -> RowWeights:
    totals = np.bincount(y, weights).astype(np.float64)
    return RowWeights(weights, 1.0, totals)
