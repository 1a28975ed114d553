"""What a fitted CostBoost does with rows: their probabilities, and the cheapest decisions."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._base import TreeClassifier
from csboost._data.costs import cost_matrix, has_row_costs, row_costs
from csboost._decision import decide, decision_scores, expected_costs
from csboost._utils.params import count_threads
from csboost._utils.typing import Floats, Matrix
from csboost._utils.warnings import Advice, warn


class CostBoostPredictor(TreeClassifier):
    """The half of CostBoostClassifier that needs no refit."""

    _saved: ClassVar[dict[str, str]] = {"class_weights": "_class_weights"}

    __metadata_request__predict: ClassVar[dict[str, bool]] = {"fn_cost": True, "fp_cost": True}

    _class_weights: Floats
    cost: Any
    n_jobs: int | None

    def predict_proba(self, X: Any) -> Floats:
        """The calibrated risk of each of `classes_`. No cost changes it."""
        log_odds = self._log_odds(self._encode(X))
        return self._model.proba(log_odds)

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
            best = decide(
                decision_scores(
                    self._model, self._log_odds(self._encode(X)), self._cost_matrix(cost)
                )
            )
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
            return expected_costs(risks, self._cost_matrix(cost))
        is_positive = np.arange(len(self.classes_)) == self._positive
        stakes = [row_costs(np.full(len(risks), case), fn_cost, fp_cost) for case in (False, True)]
        return expected_costs(
            risks * np.transpose(stakes)[:, is_positive * 1], self._cost_matrix(1)
        )

    def decision_function(self, X: Any) -> Floats:
        """The score behind `predict`, at the estimator's `cost`.

        For two classes it is the log odds of `classes_[1]` less those at which that answer becomes
        the cheaper. For more it is minus the expected cost of each answer.
        """
        return decision_scores(
            self._model, self._log_odds(self._encode(X)), self._cost_matrix(None)
        )

    @property
    def _positive(self) -> int:
        return self.classes_.tolist().index(self.pos_label_)

    def _cost_matrix(self, cost: Any = None) -> Floats:
        given = self.cost if cost is None else cost
        return cost_matrix(given, self.classes_, self._class_weights, self._positive)

    def _encode(self, X: Any) -> Matrix:
        table = self._read(X)
        return self._model.encode(table)

    def _log_odds(self, X: Matrix) -> Floats:
        return self._model.scores(X, count_threads(self.n_jobs))

    def _warn_if_constant(self, X: Matrix) -> None:
        """Only where the costs are the cause: the rows differ in risk, and unit costs disagree."""
        # A few rows nearly always settle it.
        for some in (X[:: len(X) // 100 + 1], X[:: len(X) // 20_000 + 1]):
            log_odds = self._log_odds(some)
            answers = decide(decision_scores(self._model, log_odds, self._cost_matrix()))
            if (answers != answers[0]).any():
                return
        likeliest = self._model.proba(log_odds).argmax(axis=1)
        if np.ptp(log_odds, axis=0).any() and (likeliest != answers).any():
            message = (
                f"{type(self).__name__} gives every training row the same answer, "
                f"{self.classes_.tolist()[answers[0]]!r}: at these costs no row's risk makes "
                "another answer cheaper. Check that cost holds real prices, the right way round, "
                "or bring it nearer to 1. predict_proba still ranks the rows."
            )
            warn(Advice(message))
