"""What a fitted CostBoost does with rows: their probabilities, and the cheapest decisions."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._base import TreeClassifier
from csboost._costboost.adjusting import log_proba, recalibrated, reweighted
from csboost._costs.decision import cheapest, decide, decision_scores, expected_costs
from csboost._costs.forms import OUTCOME_COSTS, Costs, cost_matrix, has_row_costs
from csboost._data.alignment import warn_if_misaligned
from csboost._data.known_labels import read_known_labels
from csboost._model import TreeModel
from csboost._utils.params import count_threads
from csboost._utils.typing import Floats, Matrix
from csboost._utils.warnings import Advice, warn


class CostBoostPredictor(TreeClassifier):
    """The half of CostBoostClassifier that needs no refit."""

    _saved: ClassVar[dict[str, str]] = {"class_weights": "_class_weights"}

    __metadata_request__predict: ClassVar[dict[str, bool]] = dict.fromkeys(OUTCOME_COSTS, True)

    _cost_is_price: ClassVar[bool] = True

    _class_weights: Floats  # of the rows that the probabilities were last calibrated on
    cost: Any
    n_jobs: int | None
    prevalence: float | None = None  # also for a model from before there was this parameter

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
        fn_cost, fp_cost : float or array-like of shape (n_samples,), default=None
            In place of any `cost`: what a mistake on each row costs if the row is positive
            (`fn_cost`) or is not (`fp_cost`). One that is left out is 1.
        tp_cost, tn_cost : float or array-like of shape (n_samples,), default=None
            Likewise, what the right decision costs. One that is left out is 0. Any of the four
            may be negative, which is a gain.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
        """
        model, log_odds = self._scored(self._encode(X))
        costs = self._costs(X, len(log_odds), cost, fn_cost, fp_cost, tp_cost, tn_cost)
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
        costs = self._costs(X, len(proba), cost, fn_cost, fp_cost, tp_cost, tn_cost)
        return expected_costs(proba, costs)

    def decision_function(self, X: Any) -> Floats:
        """The score behind `predict`, at the estimator's `cost`.

        For two classes it is the log odds of `classes_[1]` less those at which that decision
        becomes the cheaper. For more it is minus the expected cost of each decision.
        """
        return decision_scores(*self._scored(self._encode(X)), self._cost_matrix())

    def recalibrate(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Correct the probabilities on rows that the model was not fitted on, keeping its trees.

        The log odds get a new intercept and a new positive slope (one of each for every class, if
        there are more than two). These rows then stand for the training rows: `prevalence` and
        `cost="balanced"` start from their class shares.

        Parameters
        ----------
        X : array or DataFrame of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Class labels, among which every one of `classes_` must appear.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts for.

        Returns
        -------
        self
        """
        encoded = self._encode(X)
        codes, weights = read_known_labels(y, sample_weight, self.classes_, encoded.shape[0])
        warn_if_misaligned(X=X, y=y, sample_weight=sample_weight)
        class_weights = np.bincount(codes, weights, len(self.classes_)).astype(np.float64)
        if not class_weights.all():
            raise ValueError(
                "recalibrate needs rows of every class, but y has none of "
                f"{self.classes_[class_weights == 0].tolist()}."
            )
        scores = self._model.scores(encoded, count_threads(self.n_jobs))
        model = recalibrated(self._model, scores, codes, weights)
        self._model, self._class_weights = model, class_weights
        return self

    @property
    def _positive(self) -> int:
        return self.classes_.tolist().index(self.pos_label_)

    def _prevalence_in_use(self) -> float | None:
        return check_prevalence(self.prevalence)

    def _model_in_use(self) -> TreeModel:
        if self.prevalence is None:
            return self._model
        return reweighted(self._model, np.log(self._prevalence_factors()))

    def _prevalence_factors(self) -> Floats:
        """What each class's weight is multiplied by, for the positive share to be `prevalence`."""
        factors = np.ones(len(self.classes_))
        if (prevalence := check_prevalence(self.prevalence)) is not None:
            own = self._class_weights[self._positive]
            rest = np.delete(self._class_weights, self._positive).sum()
            if not own:
                raise ValueError(f"prevalence is that of {self.pos_label_!r}, which had no rows.")
            factors[self._positive] = prevalence / (1 - prevalence) * rest / own
        return factors

    def _cost_matrix(self, cost: Any = None) -> Floats:
        given = self.cost if cost is None else cost
        class_weights = self._class_weights * self._prevalence_factors()
        return cost_matrix(given, self.classes_, class_weights, self._positive)

    def _costs(self, X: Any, n_rows: int, cost: Any, *outcome_costs: ArrayLike | None) -> Costs:
        if not has_row_costs(cost, *outcome_costs):
            return Costs(self._cost_matrix(cost), self._positive)
        by_name = dict(zip(OUTCOME_COSTS, outcome_costs, strict=True))
        warn_if_misaligned(X=X, **by_name)
        return Costs.read(self.classes_, self._class_weights, self._positive, n_rows, **by_name)

    def _encode(self, X: Any) -> Matrix:
        table = self._read(X)
        return self._model.encode(table)

    def _scored(self, X: Matrix) -> tuple[TreeModel, Floats]:
        model = self._model_in_use()
        return model, model.scores(X, count_threads(self.n_jobs))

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


def check_prevalence(prevalence: Any) -> float | None:
    if prevalence is None:
        return None
    if not isinstance(prevalence, Real) or not 0 < float(prevalence) < 1:
        raise ValueError(
            "prevalence must be None, or the positive class's share of the rows, above 0 and "
            f"below 1; got {prevalence!r}."
        )
    return float(prevalence)
