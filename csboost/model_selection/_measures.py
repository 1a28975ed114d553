"""Scores one fitted classifier on one test fold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._data.costs import cost_matrix, has_row_costs, row_costs
from csboost._data.targets import positive_index
from csboost.metrics._cost import totals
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
    "cost": "cost",
    "savings": "savings",
    "fit_time": "fit (s)",
}
LOWER_IS_BETTER = ("fpr", "cost", "fit_time")


@dataclass(frozen=True)
class Truth:
    """The labels, weights and costs of all the rows, settled once so that every fold agrees."""

    classes: NDArray[Any]
    codes: NDArray[np.int32]
    weights: NDArray[np.float64]
    positive: int
    matrix: NDArray[np.float64] | None
    row_cost: NDArray[np.float64] | None

    @classmethod
    def read(
        cls,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        pos_label: Any,
        cost: Any,
        fn_cost: ArrayLike | None,
        fp_cost: ArrayLike | None,
    ) -> "Truth":
        """Check the caller's arguments."""
        classes, codes, weights = read_truth(y, sample_weight, "y")
        class_weights = np.bincount(codes, weights)
        if np.count_nonzero(class_weights) < 2:
            raise ValueError(f"y holds only one class, {classes[class_weights > 0].tolist()}.")
        positive = positive_index(classes, class_weights, pos_label)
        matrix = row_cost = None
        if has_row_costs(cost, fn_cost, fp_cost):
            row_cost = row_costs(codes == positive, fn_cost, fp_cost)
        if cost is not None or row_cost is not None:
            matrix = cost_matrix(cost, classes, class_weights, positive)
        return cls(classes, codes, weights, positive, matrix, row_cost)

    @property
    def pos_label(self) -> Any:
        """The positive class, as a plain Python value."""
        return self.classes.tolist()[self.positive]

    @property
    def measures(self) -> list[str]:
        """The measures that these costs allow."""
        priced = self.matrix is not None
        return [name for name in HEADINGS if priced or name not in ("cost", "savings")]

    def labels(self, rows: NDArray[np.intp]) -> NDArray[Any]:
        """Return the labels of some rows."""
        return self.classes[self.codes[rows]]

    def score(self, model: Any, X: Any, rows: NDArray[np.intp]) -> dict[str, float]:
        """Return every measure of `model` on `X`, which is `rows`; NaN where it is undefined."""
        weights = self.weights[rows]
        outcomes = read_outcomes(self.labels(rows), model.predict(X), weights, labels=self.classes)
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
        if tp + fn and fp + tn:
            ranking = _ranking(model, X, self.pos_label)
            if ranking is not None:
                is_positive = outcomes.true == self.positive
                scores["roc_auc"] = _auc(is_positive, ranking, weights)
        if self.matrix is not None:
            row_cost = 1.0 if self.row_cost is None else self.row_cost[rows]
            spent, constant = totals(outcomes, self.matrix, row_cost)
            scores["cost"] = spent / weights.sum()
            scores["savings"] = 1 - spent / constant if constant else np.nan
        return scores


def _auc(
    is_positive: NDArray[np.bool_], ranking: NDArray[np.float64], weights: NDArray[np.float64]
) -> float:
    """scikit-learn's `roc_auc_score`, whose checks take a third as long as a small boosted fit."""
    if np.isnan(ranking).any():
        raise ValueError("the classifier's scores contain NaN")
    ranks = np.unique(ranking, return_inverse=True)[1]
    positive, negative = (np.bincount(ranks, weights * s) for s in (is_positive, ~is_positive))
    beaten = (negative.cumsum() - negative / 2) / negative.sum()
    return float(np.average(beaten, weights=positive))


def _ranking(model: Any, X: Any, pos_label: Any) -> NDArray[np.float64] | None:
    """Return scores that are higher for the positive class, if the model has any."""
    known = np.asarray(getattr(model, "classes_", [])).tolist()
    if pos_label not in known:
        return None
    column = known.index(pos_label)
    # Probabilities round to 0 and 1, and so tie, where a two-class margin still ranks.
    if len(known) == 2 and hasattr(model, "decision_function"):
        scores = np.asarray(model.decision_function(X))
        return scores[:, column] if scores.ndim == 2 else scores * (1 if column else -1)
    for method in ("predict_proba", "decision_function"):
        if hasattr(model, method):
            return np.asarray(getattr(model, method)(X))[:, column]
    return None
