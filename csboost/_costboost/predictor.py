"""What a fitted CostBoost does with rows: their probabilities, and the cheapest decisions."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.metaestimators import available_if

from csboost._base import TreeClassifier
from csboost._costboost.adjusting import log_proba, recalibrated, reweighted, with_absent_classes
from csboost._costboost.batch_warning import LEAST_ROWS, warn_if_unlike_training
from csboost._costboost.description import OPTIONAL_STATE
from csboost._costs.decision import cheapest, decide, decision_scores
from csboost._costs.estimators import prevalence_factors
from csboost._costs.forms import OUTCOME_COSTS, OutcomeCosts, cost_matrix, has_row_costs
from csboost._costs.positive import check_prevalence, cost_settings, doubt, doubt_error
from csboost._costs.table import CostTable
from csboost._data.alignment import check_aligned
from csboost._data.known_labels import read_known_labels
from csboost._model import TreeModel
from csboost._utils.params import count_threads
from csboost._utils.typing import Fields, Floats, Matrix
from csboost._utils.warnings import Advice, warn


def _has_decision_function(model: Any) -> bool:
    """scikit-learn's scorers prefer it to `predict_proba`, so it must rank rows as that does."""
    if model.cost is not None and len(getattr(model, "classes_", ())) > 2:
        raise AttributeError(
            "With a cost and more than two classes there is no decision_function. Use "
            "predict_proba to rank rows, or expected_cost for what lies behind predict."
        )
    return True


class CostBoostPredictor(TreeClassifier):
    """The half of CostBoostClassifier that needs no refit."""

    _saved: ClassVar[dict[str, str]] = {"class_weights": "_class_weights"} | OPTIONAL_STATE

    __metadata_request__predict: ClassVar[dict[str, bool]] = dict.fromkeys(OUTCOME_COSTS, True)

    _cost_is_price: ClassVar[bool] = True

    _class_weights: Floats  # in the shares that the probabilities are calibrated to
    # The training rows' count and weight by class, unless the positive class was beyond doubt.
    _class_counts: Floats | None = None
    _superseded_prevalence: float | None = None  # the one in force when last recalibrated
    _profile: Fields | None = None
    _importances: Floats
    cost: Any
    n_jobs: int | None
    pos_label: Any
    prevalence: float | None

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A new `cost` or `prevalence` takes effect with no refit."""
        super().set_params(**params)
        if "prevalence" in params and self._superseded_prevalence is not None:
            self._superseded_prevalence = None
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The calibrated probability of each of `classes_`. No cost changes it."""
        model, log_odds = self._scored(self._encode(X))
        return model.proba(log_odds)

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`, finite even where that rounds to 0."""
        return log_proba(*self._scored(self._encode(X)))

    def predict(
        self,
        X: Any,
        *,
        cost: Any = None,
        fn_cost: ArrayLike | None = None,
        fp_cost: ArrayLike | None = None,
        tp_cost: ArrayLike | None = None,
        tn_cost: ArrayLike | None = None,
    ) -> NDArray[Any]:
        """The class of least expected cost for each row; the first of `classes_` on a tie.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
        cost : float, dict, "balanced" or matrix, default=None
            In place of the estimator's `cost`, for this call.
        fn_cost, fp_cost : float, array-like of shape (n_samples,) or sum of `column`, default=None
            In place of any `cost`: what a mistake on each row costs if the row is positive
            (`fn_cost`) or is not (`fp_cost`). One of them alone, as a number, is a ratio to 1.
            Otherwise both are needed.
        tp_cost, tn_cost : float, array-like of shape (n_samples,) or sum of `column`, default=None
            Likewise, what the right decision costs. One that is left out is 0. Any of the four
            may be negative, which is a gain.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
        """
        model, log_odds = self._scored(self._encode(X))
        costs = costs_of(self, X, len(log_odds), cost, fn_cost, fp_cost, tp_cost, tn_cost)
        return self.classes_[cheapest(model, log_odds, costs)]

    def expected_cost(
        self,
        X: Any,
        *,
        cost: Any = None,
        fn_cost: ArrayLike | None = None,
        fp_cost: ArrayLike | None = None,
        tp_cost: ArrayLike | None = None,
        tn_cost: ArrayLike | None = None,
    ) -> Floats:
        """Each decision's expected cost, as [row, class]. Arguments are as in `predict`."""
        proba = self.predict_proba(X)
        costs = costs_of(self, X, len(proba), cost, fn_cost, fp_cost, tp_cost, tn_cost)
        return costs.expected(proba)

    @available_if(_has_decision_function)
    def decision_function(self, X: Any) -> Floats:
        """The score behind `predict`, at the estimator's `cost`.

        For two classes it is the log odds of `classes_[1]` less those at which that decision
        becomes the cheaper. For more it is each probability less 1, and is offered only with no
        `cost`.
        """
        return decision_scores(*self._scored(self._encode(X)), self._cost_matrix())

    def recalibrate(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Correct the probabilities on rows that the model was not fitted on, keeping its trees.

        The log odds get a new intercept and a new positive slope (one of each for every class, if
        there are more than two). These rows then stand for the training rows: they supersede any
        `prevalence` until it is set again, and `cost="balanced"` starts from their class shares.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Class labels, of at least two classes. A class that is absent keeps its level.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts for.

        Returns
        -------
        self
        """
        encoded = self._encode(X)
        codes, weights = read_known_labels(y, sample_weight, self.classes_, encoded.shape[0])
        check_aligned(X=X, y=y, sample_weight=sample_weight)
        class_weights = np.bincount(codes, weights, len(self.classes_)).astype(np.float64)
        is_absent = class_weights == 0
        if np.count_nonzero(~is_absent) < 2:
            raise ValueError(
                "recalibrate needs rows of at least two classes, but y has none of "
                f"{self.classes_[is_absent].tolist()}."
            )
        scores = self._model.scores(encoded, count_threads(self.n_jobs))
        if is_absent.any():
            in_use, log_odds = self._scored(encoded)
            rows, codes, weights = with_absent_classes(
                in_use.proba(log_odds), codes, weights, is_absent
            )
            scores = scores[rows]
            before = self._class_weights * self._prevalence_factors()
            scale = class_weights.sum() / before[~is_absent].sum()
            class_weights[is_absent] = scale * before[is_absent]
        prevalence = check_prevalence(self.prevalence)
        self._model = recalibrated(self._model, scores, codes, weights)
        self._class_weights, self._superseded_prevalence = class_weights, prevalence
        return self

    @property
    def _positive(self) -> int:
        return self.classes_.tolist().index(self.pos_label_)

    def _check_positive(self, settings: list[str], prevalence: float | None = None) -> None:
        """Refuse settings that have come since `fit`, if its positive class is in doubt."""
        if not settings or self._class_counts is None or self.pos_label == self.pos_label_:
            return
        rows, weights = self._class_counts
        why = doubt(self.classes_, weights, rows, prevalence=prevalence)
        if self.pos_label is not None:
            why = f"pos_label is {self.pos_label!r}, but fit took {self.pos_label_!r}"
        if why is not None:
            advice = "Fit with pos_label set to the class that you mean"
            raise doubt_error(settings[0], why, self.classes_, weights, rows, advice)

    def _prevalence_in_use(self) -> float | None:
        prevalence = check_prevalence(self.prevalence)
        return None if prevalence == self._superseded_prevalence else prevalence

    def _model_in_use(self) -> TreeModel:
        if self._prevalence_in_use() is None:
            return self._model
        return reweighted(self._model, np.log(self._prevalence_factors()))

    def _prevalence_factors(self) -> Floats:
        if (prevalence := self._prevalence_in_use()) is not None:
            self._check_positive(["prevalence"], prevalence)
        return prevalence_factors(prevalence, self._class_weights, self._positive)

    def _cost_matrix(self, cost: Any = None) -> Floats:
        given = self.cost if cost is None else cost
        class_weights = self._class_weights * self._prevalence_factors()
        matrix = cost_matrix(given, self.classes_, class_weights, self._positive)
        self._check_positive(cost_settings(given))
        return matrix

    def _encode(self, X: Any) -> Matrix:
        table = self._read(X)
        model = self._model
        encoded = model.encode(table, used=model.used_columns)
        if table.shape[0] >= LEAST_ROWS and self._profile is not None:
            warn_if_unlike_training(encoded, self._profile, model, self._importances, table.names)
        return encoded

    def _scored(self, X: Matrix) -> tuple[TreeModel, Floats]:
        model = self._model_in_use()
        n_cells = 0 if X.shape[0] == 1 else np.inf  # a record need not count the cores
        return model, model.scores(X, count_threads(self.n_jobs, n_cells))

    def _warn_if_constant(self, X: Matrix) -> None:
        """Only where the costs are the cause: the probabilities differ, and unit costs disagree."""
        n_rows = X.shape[0]
        # A few rows nearly always settle it.
        for some in (X[:: n_rows // 100 + 1], X[:: n_rows // 20_000 + 1]):
            model, log_odds = self._scored(some)
            decisions = decide(decision_scores(model, log_odds, self._cost_matrix()))
            if (decisions != decisions[0]).any():
                return
        likeliest = model.proba(log_odds).argmax(axis=1)
        if np.ptp(log_odds, axis=0).any() and (likeliest != decisions).any():
            message = (
                f"{type(self).__name__} gives every training row the same answer, "
                f"{self.classes_.tolist()[decisions[0]]!r}: at these costs no row's probability "
                "makes another decision cheaper. Check that cost holds real prices, the right way "
                "round, or bring it nearer to 1. predict_proba still ranks the rows."
            )
            warn(Advice(message))


def costs_of(
    model: CostBoostPredictor,
    X: Any,
    n_rows: int,
    cost: Any = None,
    fn_cost: Any = None,
    fp_cost: Any = None,
    tp_cost: Any = None,
    tn_cost: Any = None,
) -> CostTable:
    """The costs by which `predict` decides, given these keywords."""
    by_name = {"fn_cost": fn_cost, "fp_cost": fp_cost, "tp_cost": tp_cost, "tn_cost": tn_cost}
    if not has_row_costs(cost, *by_name.values()):
        return CostTable(model._cost_matrix(cost))
    check_aligned(X=X, **by_name)
    costs = OutcomeCosts.read(n_rows, X, **by_name)
    model._check_positive(cost_settings(**by_name))
    return costs.by_class(len(model.classes_), model._positive)
