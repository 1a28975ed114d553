"""The scorers of a search: the paper's two measures, and scikit-learn's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import metrics

from csboost.metrics._outcomes import read_outcomes
from csboost.metrics._rates import g_mean

_MEASURES = ("f_measure", "g_mean")
# scikit-learn's scorers of these names take the label 1 for positive, and refuse text.
_OF_ONE_CLASS: dict[str, tuple[Callable[..., float], dict[str, Any]]] = {
    "f1": (metrics.f1_score, {}),
    "precision": (metrics.precision_score, {}),
    "recall": (metrics.recall_score, {}),
    "jaccard": (metrics.jaccard_score, {}),
    "average_precision": (
        metrics.average_precision_score,
        {"response_method": ("decision_function", "predict_proba")},
    ),
    "neg_brier_score": (
        metrics.brier_score_loss,
        {"response_method": "predict_proba", "greater_is_better": False},
    ),
}


@dataclass(frozen=True)
class MeasureScorer:
    """F-measure or G-mean (Sun et al. 2007, Eqs. 2.4 and 2.6); NaN where it is undefined."""

    measure: str
    pos_label: Any

    def __call__(
        self, estimator: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        return self.of_labels(y, estimator.predict(X), sample_weight)

    def of_labels(
        self, y: ArrayLike, predicted: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        outcomes = read_outcomes(y, predicted, sample_weight)
        if self.measure == "g_mean":
            return g_mean(outcomes.recalls())
        known = outcomes.classes.tolist()
        if self.pos_label not in known:
            return np.nan
        tp, fn, fp, _ = outcomes.confusion(known.index(self.pos_label))
        return 2 * tp / (2 * tp + fn + fp) if tp + fn else np.nan


def scorer_of(
    scoring: Any, estimator: Any, pos_label: Any, is_binary: bool
) -> Callable[..., float]:
    """Return the scorer that the `scoring` argument names."""
    if isinstance(scoring, str) and scoring in _MEASURES:
        return MeasureScorer(scoring, pos_label)
    if isinstance(scoring, str) and scoring in _OF_ONE_CLASS and is_binary:
        metric, options = _OF_ONE_CLASS[scoring]
        return metrics.make_scorer(metric, pos_label=pos_label, **options)
    is_named = isinstance(scoring, str) and scoring in metrics.get_scorer_names()
    if not (is_named or callable(scoring) or scoring is None):
        raise ValueError(
            "scoring must be 'f_measure', 'g_mean', one of sklearn.metrics.get_scorer_names() or "
            f"one scorer; got {scoring!r}."
        )
    if getattr(scoring, "__module__", "").startswith("csboost.metrics"):
        raise ValueError(f"scoring={scoring.__name__} is a metric; wrap it in make_scorer.")
    return metrics.check_scoring(estimator, scoring)
