"""Base learners that take, in each fit, some new rows besides the training set's own."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from csboost._adaboost.foreign import ForeignLearner, class_numbers, class_shares
from csboost._c45.classifier import C45Classifier, TreeFactory
from csboost._core.thread_pool import ThreadPool
from csboost._data.kinds import ColumnKind
from csboost._data.schema import Schema, learn_schema
from csboost._data.table import read_table, take_rows
from csboost._data.training import TrainingSet
from csboost._hpwr.classifier import HPWRClassifier, as_proba
from csboost._learner import as_row_weights
from csboost._tree.ensemble import classify
from csboost._utils.typing import Floats, Matrix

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
    def __init__(self, template: C45Classifier, data: TrainingSet, pool: ThreadPool) -> None:
        self._factory, self.X = TreeFactory.encoding(template, data)
        self.schema, self._pool = self._factory.schema, pool

    def fit(self, new: Matrix, y: Labels, weights: Floats, seed: int) -> C45Classifier:
        self._last = self._factory.fit(np.concatenate([self.X, new]), y, weights, seed, self._pool)
        return self._last

    def classify(self) -> Labels:
        return classify(self._last._tree, self.X, self._pool)

    def proba(self) -> Floats:
        return self._last._model.ensemble.scores_on(self.X, self._pool)


class Patterns(Base):
    """The cuts are those of the old rows."""

    def __init__(self, template: HPWRClassifier, data: TrainingSet, pool: ThreadPool) -> None:
        self._learner = template._learner(data, pool)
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
        self._last = ForeignLearner(self._template, data).fit(as_row_weights(weights, y, 0), seed)
        return self._last

    def classify(self) -> Labels:
        return class_numbers(self._last, self._table.native, self._data.classes)

    def proba(self) -> Floats:
        return class_shares(self._last, self._table.native, self._data.classes)

    def _with(self, new: Matrix) -> Any:
        """The old rows and the new. A category or date is copied from an old row, with its type."""
        native, frame = self._table.native, self._table.frame
        columns = []
        values: Any
        for j, column in enumerate(self.schema.columns):
            if column.kind is ColumnKind.NUMERIC and column.format is None:
                values = np.append(self.X[:, j], new[:, j])
                if frame is not None:
                    values = nw.new_series("", values, backend=frame.implementation).fill_nan(None)
            else:
                codes, first = np.unique(self.X[:, j], return_index=True)
                # A new date may lie between old ones, and takes the next. NaN sorts last.
                at = np.searchsorted(codes, np.minimum(new[:, j], np.fmax.reduce(codes)))
                rows = np.append(np.arange(len(self.X)), first[at])
                if frame is None:
                    values = native[rows, j]
                else:
                    values = nw.maybe_reset_index(frame.get_column(frame.columns[j])[rows])
            columns.append(values)
        if frame is None:
            return np.column_stack(columns)
        named = dict(zip(frame.columns, columns, strict=True))
        return nw.from_dict(named, backend=frame.implementation).to_native()
