"""The CostBoost estimator."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._base import TableClassifier
from csboost._boosting.base import on_trial
from csboost._boosting.distribution import Floats
from csboost._core.team import Team
from csboost._costboost.calibration import risks_of
from csboost._costboost.columns import MAX_CATEGORIES, Columns
from csboost._costboost.fitting import fit_rows
from csboost._costboost.shard import Shard
from csboost._costs import cost_matrix
from csboost._params import check_integer, check_verbose, count_threads
from csboost._schema import Matrix, Schema, learn_schema
from csboost._targets import positive_index
from csboost._training import read_training_set, set_fitted
from csboost._trees.bins import MAX_BINS, find_tops
from csboost._trees.ensemble import Ensemble
from csboost._trees.tree import shares_of
from csboost._warnings import warn
from csboost.metrics._cost import has_row_costs, row_costs


class CostBoostClassifier(TableClassifier):
    """Calibrated risks from boosted trees, and the decisions of least expected cost.

    It boosts one model for each of a few folds, stops when their held-out loss stops falling,
    calibrates on the held-out rows and averages. Costs enter only the decision, so
    `set_params(cost=...)` and the keywords of `predict` need no refit.

    Parameters
    ----------
    cost : float, dict, "balanced" or matrix, default=None
        The real price of each mistake: that of a missed positive, with 1 for any other; or each
        label's cost of being misclassified; or the inverse class weights; or a matrix in the
        order of `classes_` with true classes in rows. None is 1 for every mistake.
    n_estimators : int, default=2000
        The most rounds. It usually stops long before.
    pos_label : label, default=None
        The positive class; None is the class of least total weight.
    categorical_features : "from_dtype" or list, default="from_dtype"
        Names, positions or a mask of numeric columns to treat as nominal. Text, categorical and
        boolean columns always are.
    n_jobs : int, default=None
        Threads; None is 1 and -1 is every core. The model does not depend on it.
    random_state : int, RandomState or None, default=0
        Decides the rows, columns and cuts that each tree looks at.
    verbose : int, default=0
        1 shows a progress bar.

    Attributes
    ----------
    n_rounds_ : int
        The rounds that were kept.
    stop_reason_ : {"no_gain", "n_estimators"}
        The held-out loss had stopped falling, or all rounds were run.
    validation_loss_ : ndarray
        The held-out log loss after each round that was run, before calibration.
    pos_label_ : label
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of how far the tests move the training rows' log odds.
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

    __metadata_request__predict: ClassVar[dict[str, bool]] = {"fn_cost": True, "fp_cost": True}

    _schema: Schema
    # The log odds are `_intercept` plus the sum of the tables.
    _ensemble: Ensemble
    _intercept: Floats
    _class_weights: Floats

    def __init__(
        self,
        cost: Any = None,
        *,
        n_estimators: int = 2000,
        pos_label: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: int = 0,
    ) -> None:
        self.cost = cost
        self.n_estimators = n_estimators
        self.pos_label = pos_label
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the risks.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
            NumPy, pandas, polars or Arrow. Text, categorical and boolean columns are nominal,
            and missing values need no imputing.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Counts of rows: 2 is a repeated row and 0 a deleted one. They change the risks, so
            they are no place for costs.

        Returns
        -------
        self
        """
        data = read_training_set(X, y, sample_weight)
        label = self._check_arguments(data.classes, data.class_weights)
        schema, matrix = learn_schema(
            data.table, data.rows, data.weights, self.categorical_features, MAX_CATEGORIES
        )
        tops = find_tops(matrix, data.weights, schema.n_categories, MAX_BINS)
        columns = Columns(tops, schema.n_categories, np.isnan(matrix.max(axis=0)))
        with Team(count_threads(self.n_jobs)) as team:
            rows = Shard(columns.bin(matrix, team), data.y, data.weights, len(data.classes), team)
            fitted = fit_rows(rows, columns, self.n_estimators, self.random_state, self.verbose)
        set_fitted(self, data.attributes | fitted | {"pos_label_": label, "_schema": schema})
        if self.cost is not None and not on_trial.get():
            self._warn_if_one_answer(matrix)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The calibrated risk of each of `classes_`. No cost changes it."""
        return risks_of(self._log_odds(self._encode(X)))

    def predict(
        self,
        X: Any,
        *,
        cost: Any = None,
        fn_cost: ArrayLike | None = None,
        fp_cost: ArrayLike | None = None,
    ) -> NDArray[Any]:
        """The class of least expected cost for each row; the first of `classes_` on a tie.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
        cost : float, dict, "balanced" or matrix, default=None
            In place of the estimator's `cost`, for this call.
        fn_cost, fp_cost : float or array-like of shape (n_samples,), default=None
            In place of any `cost`: what a mistake on each row costs if the row is positive
            (`fn_cost`) or is not (`fp_cost`). If only one is given the other is 1.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
        """
        if has_row_costs(cost, fn_cost, fp_cost):
            best = self.expected_cost(X, fn_cost=fn_cost, fp_cost=fp_cost).argmin(axis=1)
        else:
            best = _best(_decision(self._log_odds(self._encode(X)), self._cost_matrix(cost)))
        return self.classes_[best]

    def expected_cost(
        self,
        X: Any,
        *,
        cost: Any = None,
        fn_cost: ArrayLike | None = None,
        fp_cost: ArrayLike | None = None,
    ) -> Floats:
        """What each answer is expected to cost, as [row, class]. Arguments are as in `predict`."""
        risks = self.predict_proba(X)
        if not has_row_costs(cost, fn_cost, fp_cost):
            return _expected(risks, self._cost_matrix(cost))
        is_positive = np.arange(len(self.classes_)) == self._positive
        stakes = [row_costs(np.full(len(risks), case), fn_cost, fp_cost) for case in (False, True)]
        return _expected(risks * np.transpose(stakes)[:, is_positive * 1], self._cost_matrix(1))

    def decision_function(self, X: Any) -> Floats:
        """The score behind `predict`, at the estimator's `cost`.

        For two classes it is the log odds of `classes_[1]` less those at which that answer becomes
        the cheaper. For more it is minus the expected cost of each answer.
        """
        return _decision(self._log_odds(self._encode(X)), self._cost_matrix(None))

    @property
    def feature_importances_(self) -> Floats:
        self._check_fitted()
        moved = np.zeros(self.n_features_in_)
        for tree, table in zip(self._ensemble.trees, self._ensemble.tables, strict=True):
            parent = tree.parent[1:]
            steps = np.abs(table[1:] - table[parent]).sum(axis=1)
            np.add.at(moved, tree.feature[parent], steps * tree.class_weights[1:].sum(axis=1))
        return shares_of(moved)

    @property
    def _positive(self) -> int:
        return self.classes_.tolist().index(self.pos_label_)

    def _check_arguments(self, classes: NDArray[Any], class_weights: Floats) -> Any:
        """Refuse a bad argument before the work starts, and return the positive label."""
        check_integer("n_estimators", self.n_estimators, 1)
        check_verbose(self.verbose)
        positive = positive_index(classes, class_weights, self.pos_label)
        cost_matrix(self.cost, classes, class_weights, positive)
        return classes.tolist()[positive]

    def _cost_matrix(self, cost: Any = None) -> Floats:
        given = self.cost if cost is None else cost
        return cost_matrix(given, self.classes_, self._class_weights, self._positive)

    def _encode(self, X: Any) -> Matrix:
        table = self._read(X)
        return self._schema.encode(table)

    def _log_odds(self, X: Matrix) -> Floats:
        return self._ensemble.scores(X, count_threads(self.n_jobs)) + self._intercept

    def _warn_if_one_answer(self, X: Matrix) -> None:
        """Only where the costs are the cause: the rows differ in risk, and unit costs disagree."""
        # A few rows nearly always settle it.
        for some in (X[:: len(X) // 100 + 1], X[:: len(X) // 20_000 + 1]):
            log_odds = self._log_odds(some)
            answers = _best(_decision(log_odds, self._cost_matrix()))
            if (answers != answers[0]).any():
                return
        likeliest = risks_of(log_odds).argmax(axis=1)
        if np.ptp(log_odds, axis=0).any() and (likeliest != answers).any():
            warn(
                f"{type(self).__name__} gives every training row the same answer, "
                f"{self.classes_.tolist()[answers[0]]!r}: at these costs no row's risk makes "
                "another answer cheaper. Check that cost holds real prices, the right way round, "
                "or bring it nearer to 1. predict_proba still ranks the rows."
            )


def _expected(risks: Floats, matrix: Floats) -> Floats:
    # einsum gives a row the same sum whatever rows come with it, which BLAS does not.
    return np.einsum("ik,kj->ij", risks, matrix)


def _decision(log_odds: Floats, matrix: Floats) -> Floats:
    if len(matrix) > 2:
        return -_expected(risks_of(log_odds), matrix)
    # What a wrong answer costs beyond the right one, for each true class.
    first, second = matrix[0, 1] - matrix[0, 0], matrix[1, 0] - matrix[1, 1]
    if first > 0 and second > 0:
        return log_odds[:, 0] + (np.log(second) - np.log(first))
    risks = risks_of(log_odds)  # there is no threshold to take off
    return risks[:, 1] * second - risks[:, 0] * first


def _best(decision: Floats) -> NDArray[np.intp]:
    return (decision > 0).astype(np.intp) if decision.ndim == 1 else decision.argmax(axis=1)
