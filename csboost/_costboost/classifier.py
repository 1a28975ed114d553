"""The CostBoost estimator."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._base import set_fitted
from csboost._core.thread_pool import ThreadPool
from csboost._costboost import storage
from csboost._costboost.description import describe_training
from csboost._costboost.features.base import FeatureMap
from csboost._costboost.fitting import fit_model
from csboost._costboost.options import FitOptions
from csboost._costboost.predictor import CostBoostPredictor
from csboost._costboost.sample import EncodedRows, read_texts
from csboost._costboost.sources import LocalTable, TableSource
from csboost._costboost.validation import read_groups
from csboost._costs.forms import cost_matrix
from csboost._costs.positive import check_prevalence, positive_of_summary
from csboost._data.alignment import check_aligned
from csboost._data.groups_and_time import read_time, resolve_groups_and_time
from csboost._data.names import fitted_names
from csboost._data.schema import Schema, learn_schema
from csboost._data.training import ClassSummary, read_training_set
from csboost._store.checks import Stored
from csboost._utils.limits import SPARSE_CELLS
from csboost._utils.params import (
    check_integer,
    check_real,
    check_verbose,
    count_threads,
    draw_seeds,
)
from csboost._utils.typing import Fields, Floats
from csboost._utils.warnings import warn

_DEFAULT_ROUNDS = 2000
_ROWS_CHECKED = 20_000  # for costs that give every row the same answer


class CostBoostClassifier(CostBoostPredictor):
    """Gradient boosting for calibrated probabilities, and the decisions of least expected cost.

    It holds out some of the rows to choose the number of rounds and to calibrate, and averages a
    few models. Costs enter only the decision, so `set_params(cost=...)` and the keywords of
    `predict` need no refit.

    Parameters
    ----------
    cost : float, dict, "balanced" or matrix, default=None
        The real price of each mistake. A number is that of a missed positive, with 1 for any other
        mistake. A dict gives each label's cost of being misclassified, and "balanced" is the
        inverse of the class weights. A matrix is in the order of `classes_`, with true classes in
        rows. None is 1 for every mistake.
    n_estimators : int, default=2000
        The most rounds. It usually stops long before.
    pos_label : label, default=None
        The positive class; None is the class of least total weight.
    categorical_features : "from_dtype" or list, default="from_dtype"
        Names, positions or a mask of numeric columns to treat as categorical. Text, categorical
        and boolean columns always are.
    text_features : "auto" or list, default="auto"
        The columns that are read as words. "auto" finds prose, and short phrases of which many are
        rare; or give names or positions, or [] for none.
    min_frequency : int, default=3
        A category or word that fewer training rows hold leaves nothing in the model: no name, and
        no statistic of its own. 1 keeps them all, which can be a little more accurate.
    monotonic_cst : array-like of shape (n_features,) or dict, default=None
        1, -1 or 0 for each column, or a dict of them by name. With 1 the probability of
        `pos_label_` never falls as the column rises, and with -1 it never rises. The column must
        hold numbers, dates, booleans or ordered categories.
    max_depth : int, default=None
        The most splits on a path; 1 gives an additive model. None chooses by the size of the
        table. A tree has at most 128 leaves, whatever its depth.
    learning_rate : float, default=None
        What each tree's values are multiplied by, at most 10. None starts low and rises.
    prevalence : float, default=None
        The positive class's share where the model is used, if it is not that of the training
        rows. Like `cost`, it can be changed with no refit.
    n_jobs : int, default=None
        Threads; None is as many as are available and worth starting, and -1 is every core.
        The model does not depend on it.
    random_state : int, RandomState or None, default=0
        Decides the rows, columns and cuts that each tree looks at.
    verbose : int, default=0
        1 shows a progress bar.

    Attributes
    ----------
    n_rounds_ : int
        The rounds that were kept. With more than two classes, the most that any class kept.
    stop_reason_ : {"no_gain", "n_estimators"}
        The held-out loss had stopped falling, or all rounds were run.
    validation_loss_ : ndarray
        The held-out log loss after each round that was run, before calibration. With more than
        two classes it is the sum of each class's loss against the rest.
    pos_label_ : label
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the fall in held-out loss. Crossed columns share theirs equally.
    interactions_ : list of str
        What the model found in several columns together: relations between numbers, such as
        "debt / income"; crossings, such as "shop & till"; and numbers that it compares with their
        category's mean, such as "price within product".
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only where the columns of X have text names.

    Examples
    --------
    >>> from csboost import CostBoostClassifier
    >>> from csboost.datasets import load_german_credit
    >>> X, y = load_german_credit(return_X_y=True)
    >>> model = CostBoostClassifier(cost=5).fit(X, y)
    >>> model.pos_label_
    'bad'
    >>> bool((model.predict(X) == "bad").sum() > (model.predict(X, cost=1) == "bad").sum())
    True
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True, "time": True}
    _allow_sparse = True

    _saved: ClassVar[dict[str, str]] = {"importances": "_importances"}

    _importances: Floats

    def __init__(
        self,
        cost: Any = None,
        *,
        n_estimators: int = _DEFAULT_ROUNDS,
        pos_label: Any = None,
        categorical_features: Any = "from_dtype",
        text_features: Any = "auto",
        min_frequency: int = 3,
        monotonic_cst: Any = None,
        max_depth: int | None = None,
        learning_rate: float | None = None,
        prevalence: float | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: int = 0,
    ) -> None:
        self.cost = cost
        self.n_estimators = n_estimators
        self.pos_label = pos_label
        self.categorical_features = categorical_features
        self.text_features = text_features
        self.min_frequency = min_frequency
        self.monotonic_cst = monotonic_cst
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.prevalence = prevalence
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | str | None = None,
        time: ArrayLike | str | None = None,
    ) -> Self:
        """Learn the probabilities.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_samples, n_features)
            NumPy, SciPy, pandas, polars or Arrow. Text, categories and dates need no encoding, and
            missing values need no imputing.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Counts of rows: 2 is a repeated row and 0 a deleted one. They change the probabilities,
            so they are no place for costs.
        groups : column name or array-like of shape (n_samples,), default=None
            The entity that each row belongs to, such as a patient. Pass it if the model will be
            used on new entities. Whole groups are then held out. A column that it names is not a
            feature, and prediction does not need it.
        time : column name or array-like of shape (n_samples,), default=None
            When each row happened, as dates or numbers. Pass it if the model will be used on later
            rows. The latest rows are then held out, before a last fit on all rows. A column that
            it names remains a feature.

        Returns
        -------
        self
        """
        self._check_parameters()
        X, groups, time = resolve_groups_and_time(X, groups, time)
        data = read_training_set(X, y, sample_weight, allow_sparse=True)
        n_rows, kept = data.table.shape[0], slice(None) if data.rows is None else data.rows
        group_keys = None if groups is None else read_groups(groups, n_rows)[kept]
        seconds = None if time is None else read_time(time, n_rows)[kept]
        check_aligned(X=X, groups=groups, time=time)
        schema, matrix = learn_schema(
            data.table,
            data.rows,
            data.weights,
            self.categorical_features,
            keep_levels=self.monotonic_cst is not None,
            text_features=self.text_features,
            with_quantities=True,
        )
        if data.table.is_sparse:
            n_filled = np.count_nonzero(np.diff(matrix.indptr))  # type: ignore[attr-defined]
            SPARSE_CELLS.check(len(data.y) * int(n_filled), "The sparse X")
        weights = None if sample_weight is None else data.weights
        texts = read_texts(schema, data.table, data.rows)
        encoded = EncodedRows(matrix, data.y, weights, group_keys, seconds, texts)
        with ThreadPool(count_threads(self.n_jobs, matrix.shape[0] * matrix.shape[1])) as pool:
            self._fit_source(LocalTable(encoded, pool), data, schema, data.table.names, pool)
        if self.cost is not None:
            # Encoded again, since the model has dropped its rare categories.
            rows = np.arange(0, n_rows, n_rows // _ROWS_CHECKED + 1)
            self._warn_if_constant(self._model.encode(data.table, rows))
        return self

    @property
    def feature_importances_(self) -> Floats:
        self._check_fitted()
        return self._importances.copy()

    @property
    def interactions_(self) -> list[str]:
        self._check_fitted()
        given = fitted_names(self)
        sources = self._model.schema.sources
        names = [f"x{j}" if given is None else str(given[j]) for j in sources]
        maps = [one.features for one in self._model.submodels]
        encoders = [one for own in maps if isinstance(own, FeatureMap) for one in own.encoders]
        return list(dict.fromkeys(filter(None, (one.describe(names) for one in encoders))))

    def _check_parameters(self) -> None:
        """Refuse what can be refused before a row is read."""
        check_integer("n_estimators", self.n_estimators, 1)
        check_integer("min_frequency", self.min_frequency, 1)
        if self.max_depth is not None:
            check_integer("max_depth", self.max_depth, 1)
        if self.learning_rate is not None:
            check_real("learning_rate", self.learning_rate, 10)
        check_prevalence(self.prevalence)
        check_verbose(self.verbose)

    def _fit_source(
        self,
        source: TableSource,
        summary: ClassSummary,
        schema: Schema,
        names: list[Any],
        pool: ThreadPool,
    ) -> None:
        """Fit on rows that may be anywhere."""
        positive = positive_of_summary(self, summary)
        cost_matrix(self.cost, summary.classes, summary.class_weights, positive)
        options = FitOptions(
            max_rounds=int(self.n_estimators),
            max_depth=self.max_depth,
            learning_rate=self.learning_rate,
            min_frequency=int(self.min_frequency),
            monotonic=_read_constraints(self.monotonic_cst, schema, names),
            positive=positive,
            seed=int(next(draw_seeds(self.random_state, 1))),
            verbose=bool(self.verbose),
        )
        fitted, sample, held_out = fit_model(
            source, schema, names, summary.class_weights, options, pool
        )
        fitted |= describe_training(
            fitted,
            summary,
            sample,
            held_out,
            positive=positive,
            is_positive_named=self.pos_label is not None,
            min_frequency=options.min_frequency,
        )
        if fitted["stop_reason_"] == "n_estimators" and self.n_estimators == _DEFAULT_ROUNDS:
            warn(
                f"{type(self).__name__} ran all {_DEFAULT_ROUNDS} rounds, and its held-out loss "
                "was still falling. That is usual when rows repeat one another: if several rows "
                "belong to one entity, pass groups=... to fit, and if they form a series, time=... "
                "Otherwise raise n_estimators."
            )
        label = summary.classes.tolist()[positive]
        set_fitted(self, summary.attributes | fitted | {"pos_label_": label})

    @classmethod
    def _pack(cls, attributes: Fields) -> Fields:
        return storage.pack(attributes.pop("_model"))

    @classmethod
    def _unpack(cls, attributes: Fields, state: Fields) -> Fields:
        return {"_model": storage.unpack(state)}

    @classmethod
    def _check_stored(cls, stored: Stored) -> None:
        storage.check(stored)


def _read_constraints(given: Any, schema: Schema, names: list[Any]) -> NDArray[np.int8]:
    if isinstance(given, Mapping):
        if unknown := [name for name in given if name not in names]:
            raise ValueError(f"monotonic_cst names {unknown[:5]}, which are not columns of X.")
        given = [given.get(name, 0) for name in names]
    signs = np.zeros(len(names)) if given is None else np.asarray(given)
    if signs.shape != (len(names),) or not np.isin(signs, (-1, 0, 1)).all():
        raise ValueError(
            f"monotonic_cst must hold 1, -1 or 0 for each of the {len(names)} columns, or be a "
            f"dict of them by name; got {given!r:.100}."
        )
    for j in np.flatnonzero(signs):
        column = schema.columns[j]
        is_boolean = all(isinstance(one, bool) for one in column.categories)
        if column.has_words or (column.ranks is None and not is_boolean):
            raise ValueError(
                f"monotonic_cst constrains column {names[j]!r}, whose categories have no order. "
                "Make it an ordered categorical or a number."
            )
    return signs.astype(np.int8)[schema.sources]
