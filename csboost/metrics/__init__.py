"""Metrics for costs and imbalanced classes that scikit-learn lacks."""

from csboost.metrics._cost import misclassification_cost, savings_score
from csboost.metrics._hull import cost_curve, roc_convex_hull
from csboost.metrics._rates import confusion_rates, g_mean_score

__all__ = [
    "confusion_rates",
    "cost_curve",
    "g_mean_score",
    "misclassification_cost",
    "roc_convex_hull",
    "savings_score",
]
