"""What the monitored rows are compared with: the model's own profile, or `reference` rows."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from csboost._base import read_rows, trees_of
from csboost._costboost.description import profile_of
from csboost._costboost.sample import dense
from csboost._costboost.scores import count_scores
from csboost._data.column_type import ColumnType
from csboost._data.groups_and_time import is_column_name, read_time
from csboost._data.kinds import ColumnKind
from csboost._data.profile import ColumnProfile, stretches_of
from csboost._data.schema import Schema, learn_schema
from csboost._data.selection import get_column, select_columns, table_of, with_column_of
from csboost._data.table import Table
from csboost._model import UNSEEN
from csboost._policy import queries
from csboost._utils.typing import Fields, Floats, Matrix
from csboost.inspection._monitor.decisions import DecidedRows
from csboost.inspection._names import column_names
from csboost.metrics._decisions import known_columns

_REFERENCE_ROWS = 30_000
_MOST_REFERENCE_COLUMNS = 1000


class Baseline(ABC):
    """A row is a position among those drawn from X, and a column one of the encoded matrix."""

    title: str
    schema: Schema
    names: list[Any]  # of the table's columns
    profiles: list[ColumnProfile]
    n_rows: float  # that the profiles' shares are as exact as
    n_positives: float  # that the level of the probabilities was learnt from
    held_out: Floats | None  # `count_scores` of rows that the model did not learn from
    usual_scores: Floats | None  # the shares in its bins, if the model still gives those scores
    _encoded: Matrix

    def cells(self, column: int, rows: Any = slice(None)) -> Floats:
        return dense(self._encoded[:, column : column + 1])[rows, 0].astype(np.float64)

    def name_of(self, column: int) -> Any:
        return self.names[self.schema.sources[column]]

    def type_of(self, column: int) -> ColumnType:
        return self.schema.encoded_columns[column]

    @abstractmethod
    def proba_with(self, rows: NDArray[np.intp], column: int, cells: Floats) -> Floats | None:
        """The probabilities of some rows with other cells in one column; None if unknown."""

    def importance_of(self, column: int) -> float:
        return 1.0


class TrainingBaseline(Baseline):
    title = "training rows"

    def __init__(self, model: Any, X: Any, drawn: NDArray[np.intp], profile: Fields) -> None:
        estimator, transformers = queries.estimator_of(model)
        table, self._trees = (
            read_rows(estimator, queries.features_of(model, X)),
            trees_of(estimator),
        )
        self._importances = estimator.feature_importances_
        self.schema = self._trees.schema
        self.names = table.names
        if transformers and not table.has_names:
            self.names = column_names(estimator, transformers, None)
        self.profiles = [ColumnProfile.unpack(packed) for packed in profile["columns"]]
        self.n_rows, self.n_positives = profile["n_rows"], profile["n_positives"]
        self.held_out = profile["scores"].astype(np.float64)
        is_unchanged = np.array_equal(self._trees.intercept, profile["intercept"])
        self.usual_scores = self.held_out.sum(axis=0) if is_unchanged else None
        rows = None if len(drawn) == table.shape[0] else drawn
        used = tuple(one.column for one in self.profiles)
        self._encoded = self.schema.encode(table, rows, unseen=UNSEEN, used=used)
        self._table, self._rows = table, rows

    @cached_property
    def _inputs(self) -> Matrix:
        return self._trees.encode(self._table, self._rows)

    def proba_with(self, rows: NDArray[np.intp], column: int, cells: Floats) -> Floats | None:
        if self.type_of(column).kind is ColumnKind.TEXT:
            return None  # its cell is only the length of the text
        inputs = dense(self._inputs[rows]).astype(np.float64)
        inputs[:, column] = cells
        return self._trees.proba(self._trees.scores(inputs))

    def importance_of(self, column: int) -> float:
        return float(self._importances[self.schema.sources[column]])


class ReferenceBaseline(Baseline):
    """For any model: a cell is changed by taking that of a reference row."""

    title = "reference rows"

    def __init__(
        self, model: Any, X: Any, drawn: NDArray[np.intp], reference: Any, time: Any, positive: int
    ) -> None:
        self._model, self._drawn = model, drawn
        self._table, self._reference = table_of(X), table_of(reference)
        self.names = _shared_names(model, self._table, self._reference)
        features, n_rows = self._features(self._reference), self._reference.shape[0]
        self.schema, encoded = learn_schema(features, None, np.ones(n_rows), text_features="auto")
        self._donors = draw_rows(np.arange(n_rows), _REFERENCE_ROWS)
        self._donor_cells: dict[int, Floats] = {}
        weights, stretches = np.ones(len(self._donors)), None
        if is_column_name(time) and time in self._reference.names:
            moments = read_time(get_column(self._reference, time, "time"), n_rows)
            stretches = stretches_of(moments[self._donors], weights)
        self.profiles = []
        for k, column in enumerate(self.schema.columns):
            if column.kind is ColumnKind.EMPTY or len(self.profiles) == _MOST_REFERENCE_COLUMNS:
                continue
            cells, is_categorical = dense(encoded[:, k : k + 1])[:, 0], bool(column.categories)
            cells = _without_singletons(cells) if is_categorical else cells
            own = self._donor_cells[k] = cells[self._donors].astype(np.float64)
            self.profiles.append(
                ColumnProfile.of(k, is_categorical, own, weights, weights, stretches)
            )
        self._encoded = self.schema.encode(self._features(self._table), drawn, unseen=UNSEEN)

        probability = self._predict(self._reference.take(self._donors))[:, positive]
        counts = count_scores(logit(probability.clip(0, 1)), np.zeros(len(weights)), weights)
        self.usual_scores, self.n_rows = counts[0] / len(weights), len(weights)
        self.n_positives, self.held_out = probability.mean() * n_rows, None
        if profile := profile_of(queries.estimator_of(model)[0]):
            self.n_positives = profile["n_positives"]
            self.held_out = profile["scores"].astype(np.float64)

    def proba_with(self, rows: NDArray[np.intp], column: int, cells: Floats) -> Floats | None:
        known = self._donor_cells[column]
        order = np.argsort(known, kind="stable")
        places = np.searchsorted(known[order], cells).clip(max=len(order) - 1)
        donors = table_of(self._reference.take(self._donors[order[places]]))
        table = table_of(self._table.take(self._drawn[rows]))
        return self._predict(with_column_of(table, self.name_of(column), donors))

    def _features(self, table: Table) -> Table:
        is_whole = table.names == self.names
        return table if is_whole else table_of(select_columns(table, self.names, "reference"))

    def _predict(self, X: Any) -> Floats:
        return np.asarray(self._model.predict_proba(known_columns(self._model, X)), np.float64)


def baseline_of(
    model: Any, X: Any, decided: DecidedRows, drawn: NDArray[np.intp], reference: Any, time: Any
) -> Baseline:
    if reference is not None:
        return ReferenceBaseline(model, X, drawn, reference, time, decided.positive)
    profile = profile_of(queries.estimator_of(model)[0])
    assert profile is not None
    return TrainingBaseline(model, X, drawn, profile)


def check_comparable(model: Any, reference: Any) -> None:
    estimator = queries.estimator_of(model)[0]
    if reference is None and profile_of(estimator) is None:
        raise ValueError(
            f"This {type(estimator).__name__} keeps no profile of its training rows, as only a "
            "CostBoostClassifier from this version of csboost does. Pass them, or other rows "
            "that are known to be sound, as reference."
        )


def draw_rows(rows: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    """At random, but the same each time, and in their order."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))]


def _shared_names(model: Any, table: Table, reference: Table) -> list[Any]:
    if not (table.has_names and reference.has_names):
        if table.names != reference.names:
            raise ValueError(
                f"reference must be a table like X, with the same {table.shape[1]} columns; it "
                f"has {reference.shape[1]}, and both or neither must have names."
            )
        return table.names
    return list(getattr(model, "feature_names_in_", table.names))


def _without_singletons(codes: Floats) -> Floats:
    """As many new rows have an unseen category as old ones had a unique one (Good 1953)."""
    is_known = codes >= 0
    places = np.where(is_known, codes, 0).astype(np.intp)
    return np.where(is_known & (np.bincount(places, is_known)[places] == 1), UNSEEN, codes)
