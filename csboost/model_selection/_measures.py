"""Scores one fitted classifier on one test fold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._costs.forms import Costs, has_row_costs
from csboost._costs.positive import positive_index
from csboost._utils.typing import Floats
from csboost.metrics._cost import savings, total_costs
from csboost.metrics._outcomes import read_outcomes, read_truth
from csboost.metrics._rates import g_mean, rates

# Each measure's heading in a printed table, in the table's order.
HEADINGS = {
    "f_measure": "F",
    "recall": "recall",
    "precision": "precision",
    "fpr": "FPR",
    "npv": "NPV",
    "g_mean": "G-mean",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced",
    "roc_auc": "AUC",
    "average_precision": "AP",
    "log_loss": "log loss",
    "brier_score": "Brier",
    "cost": "cost",
    "savings": "savings",
    "fit_time": "fit (s)",
}
LOWER_IS_BETTER = ("fpr", "log_loss", "brier_score", "cost", "fit_time")


@dataclass(frozen=True)
class Truth:
    """The labels, weights and costs of all the rows, settled once so that every fold agrees."""

    classes: NDArray[Any]
    codes: NDArray[np.int32]
    weights: NDArray[np.float64]
    positive: int
    costs: Costs | None

    @classmethod
    def read(
        cls,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        pos_label: Any,
        cost: Any = None,
        **outcome_costs: ArrayLike | None,
    ) -> "Truth":
        """Check the caller's arguments."""
        classes, codes, weights = read_truth(y, sample_weight, "y")
        class_weights = np.bincount(codes, weights)
        if np.count_nonzero(class_weights) < 2:
            raise ValueError(f"y holds only one class, {classes[class_weights > 0].tolist()}.")
        positive = positive_index(classes, class_weights, pos_label)
        costs = None
        if has_row_costs(cost, *outcome_costs.values()) or cost is not None:
            costs = Costs.read(classes, class_weights, positive, len(codes), cost, **outcome_costs)
        return cls(classes, codes, weights, positive, costs)

    @property
    def pos_label(self) -> Any:
        """The positive class, as a plain Python value."""
        return self.classes.tolist()[self.positive]

    @property
    def measures(self) -> list[str]:
        """The measures that these costs allow."""
        priced = self.costs is not None
        return [name for name in HEADINGS if priced or name not in ("cost", "savings")]

    def labels(self, rows: NDArray[np.intp]) -> NDArray[Any]:
        """Return the labels of some rows."""
        return self.classes[self.codes[rows]]

    def score(
        self, model: Any, X: Any, rows: NDArray[np.intp], predicted: ArrayLike
    ) -> dict[str, float]:
        """Return every measure of `model` on `X`, which is `rows`; NaN where it is undefined."""
        weights = self.weights[rows]
        outcomes = read_outcomes(self.labels(rows), predicted, weights, labels=self.classes)
        tp, fn, fp, tn = outcomes.confusion(self.positive)
        found = rates(tp, fn, fp, tn, 0.0)
        recalls = outcomes.recalls()
        scores = dict.fromkeys(self.measures, np.nan)
        scores["accuracy"] = np.average(outcomes.true == outcomes.predicted, weights=weights)
        if tp + fn:
            scores["f_measure"] = 2 * tp / (2 * tp + fn + fp)
            scores["recall"], scores["precision"] = found["tpr"], found["ppv"]
        if fp + tn:
            scores["fpr"], scores["npv"] = found["fpr"], found["npv"]
        if len(recalls) > 1:
            scores["g_mean"], scores["balanced_accuracy"] = g_mean(recalls), recalls.mean()
        proba = self._proba(model, X)
        if proba is not None:
            scores |= _losses(proba, outcomes.true, weights)
        if tp + fn and fp + tn and (ranking := self._ranking(model, X, proba)) is not None:
            is_positive = outcomes.true == self.positive
            scores |= _ranking_scores(is_positive, ranking, weights)
        if self.costs is not None:
            spent, constant = total_costs(outcomes, self.costs.take(rows))
            scores["cost"], scores["savings"] = spent / weights.sum(), savings(spent, constant)
        return scores

    def _proba(self, model: Any, X: Any) -> Floats | None:
        """A column for each of all the classes, some of which the training rows may have lacked."""
        if not (hasattr(model, "predict_proba") and hasattr(model, "classes_")):
            return None
        found = np.asarray(model.predict_proba(X))
        proba = np.zeros((len(found), len(self.classes)))
        proba[:, np.searchsorted(self.classes, model.classes_)] = found
        return proba

    def _ranking(self, model: Any, X: Any, proba: Floats | None) -> Floats | None:
        """Return scores that are higher for the positive class, if the model has any."""
        known = np.asarray(getattr(model, "classes_", [])).tolist()
        if self.pos_label not in known:
            return None
        # Probabilities round to 0 and 1, and so tie, where a two-class margin still ranks.
        if hasattr(model, "decision_function") and (len(known) == 2 or proba is None):
            scores, column = np.asarray(model.decision_function(X)), known.index(self.pos_label)
            return scores[:, column] if scores.ndim == 2 else scores * (1 if column else -1)
        return None if proba is None else proba[:, self.positive]


# These give scikit-learn's values. Its functions' checks take longer than a small boosted fit.


def _losses(proba: Floats, true: NDArray[np.intp], weights: Floats) -> dict[str, float]:
    is_own = true[:, np.newaxis] == np.arange(proba.shape[1])
    surprise = -np.log(np.maximum(proba[is_own], np.finfo(np.float64).eps))
    squares = np.square(proba - is_own).sum(axis=1) / (2 if proba.shape[1] == 2 else 1)
    return {
        "log_loss": float(np.average(surprise, weights=weights)),
        "brier_score": float(np.average(squares, weights=weights)),
    }


def _ranking_scores(
    is_positive: NDArray[np.bool_], ranking: Floats, weights: Floats
) -> dict[str, float]:
    if np.isnan(ranking).any():
        raise ValueError("the classifier's scores contain NaN")
    ranks = np.unique(ranking, return_inverse=True)[1]
    positive, negative = (np.bincount(ranks, weights * s) for s in (is_positive, ~is_positive))
    beaten = (negative.cumsum() - negative / 2) / negative.sum()
    found, flagged = (side[::-1].cumsum()[::-1] for side in (positive, positive + negative))
    precision = found[positive > 0] / flagged[positive > 0]
    return {
        "roc_auc": float(np.average(beaten, weights=positive)),
        "average_precision": float(np.average(precision, weights=positive[positive > 0])),
    }
