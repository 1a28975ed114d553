"""The truth about all the rows, and the measures of one test fold."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csboost._costs.forms import read_costs
from csboost._costs.positive import choose_positive, cost_settings
from csboost._costs.table import CostTable
from csboost._utils.typing import Floats
from csboost.metrics._cost import savings
from csboost.metrics._outcomes import read_truth
from csboost.metrics._rates import g_mean, rates
from csboost.model_selection._methods import agreed_positive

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
    costs: CostTable | None

    @classmethod
    def read(
        cls,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        pos_label: Any,
        X: Any = None,
        methods: Iterable[Any] = (),
        **cost_arguments: Any,
    ) -> "Truth":
        """Check the caller's arguments. The `methods` will be told the positive class."""
        classes, codes, weights = read_truth(y, sample_weight, "y")
        class_weights, class_rows = np.bincount(codes, weights), np.bincount(codes, weights > 0)
        if np.count_nonzero(class_weights) < 2:
            raise ValueError(f"y holds only one class, {classes[class_weights > 0].tolist()}.")
        settings = cost_settings(**cost_arguments)
        if pos_label is None and settings:
            pos_label = agreed_positive(methods, classes)
        positive = choose_positive(
            classes, class_weights, pos_label, used_by=settings, class_rows=class_rows
        )
        for method in methods if pos_label is None else ():
            # Once it is told the class, it could no longer refuse one that is in doubt.
            choose_positive(classes, class_weights, class_rows=class_rows, estimator=method)
        costs = None
        if any(given is not None for given in cost_arguments.values()):
            costs = read_costs(classes, class_weights, positive, len(codes), X, **cost_arguments)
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

    def score_decisions(self, rows: NDArray[np.intp], shares: Floats) -> dict[str, float]:
        """The measures that are defined, of decisions given as shares by [row, class]."""
        true, weights = self.codes[rows], self.weights[rows]
        n_classes, k = len(self.classes), self.positive
        confusion = np.column_stack(
            [np.bincount(true, weights * share, n_classes) for share in shares.T]
        )
        totals, of_others = confusion.sum(axis=1), np.delete(confusion, k, axis=0)
        tp, fn = confusion[k, k], np.delete(confusion[k], k).sum()
        fp, tn = of_others[:, k].sum(), np.delete(of_others, k, axis=1).sum()
        found = rates(tp, fn, fp, tn, 0.0)
        recalls = confusion.diagonal()[totals > 0] / totals[totals > 0]
        scores = {"accuracy": confusion.trace() / weights.sum()}
        if tp + fn:
            scores["f_measure"] = 2 * tp / (2 * tp + fn + fp)
            scores["recall"], scores["precision"] = found["tpr"], found["ppv"]
        if fp + tn:
            scores["fpr"], scores["npv"] = found["fpr"], found["npv"]
        if len(recalls) > 1:
            scores["g_mean"], scores["balanced_accuracy"] = g_mean(recalls), recalls.mean()
        if self.costs is not None:
            costs = self.costs.take(rows)
            spent = float(weights @ (costs.given(true) * shares).sum(axis=1))
            scores["cost"] = spent / weights.sum()
            scores["savings"] = savings(spent, costs.of_constants(true, weights).min())
        return scores

    def score_probabilities(
        self, model: Any, X: Any, rows: NDArray[np.intp], proba: Floats | None
    ) -> dict[str, float]:
        """The measures that are defined, of `model`'s scores on X, which is `rows`."""
        true, weights = self.codes[rows], self.weights[rows]
        scores = {} if proba is None else _losses(proba, true, weights)
        is_positive = true == self.positive
        has_both = weights[is_positive].any() and weights[~is_positive].any()
        if has_both and (ranking := self._ranking(model, X, proba)) is not None:
            scores |= _ranking_scores(is_positive, ranking, weights)
        return scores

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


def _losses(proba: Floats, true: NDArray[np.integer], weights: Floats) -> dict[str, float]:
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
