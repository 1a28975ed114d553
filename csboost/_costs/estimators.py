"""What an estimator, inside any wrappers, says of costs and probabilities.

Our estimators declare two class attributes. `_cost_is_price` is true where `cost` is a real price
and not a parameter to tune. `_proba_is_score` is true where `predict_proba` only ranks the rows.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier

from csboost._costs.forms import cost_matrix
from csboost._costs.positive import positive_index
from csboost._utils.typing import Floats
from csboost._utils.wrappers import inside, nested, recodes_labels, resamples


def own_cost(estimator: Any) -> Any:
    """The `cost` that the estimator takes for a real price, or None."""
    priced = _priced(estimator)
    return None if priced is None else priced.cost


def own_cost_matrix(
    estimator: Any, classes: NDArray[Any], class_weights: ArrayLike, positive: int
) -> Floats | None:
    """`own_cost` as [true class, decision]. A fitted model needs only the first argument."""
    if (priced := _priced(estimator)) is None:
        return None
    if hasattr(priced, "classes_"):
        return priced._cost_matrix()
    if priced.pos_label is not None:
        positive = positive_index(classes, class_weights, priced.pos_label)
    factors = prevalence_factors(priced.prevalence, class_weights, positive)
    return cost_matrix(priced.cost, classes, factors * np.asarray(class_weights), positive)


def own_prevalence(estimator: Any) -> float | None:
    """The positive class's share that the estimator's probabilities are moved to, or None."""
    if isinstance(estimator, CalibratedClassifierCV | StackingClassifier):
        return None  # these learn the level afresh from the rows
    if hasattr(estimator, "_prevalence_in_use"):
        return estimator._prevalence_in_use()
    found = (own_prevalence(inner) for inner in inside(estimator))
    return next((prevalence for prevalence in found if prevalence is not None), None)


def prevalence_factors(prevalence: float | None, class_weights: ArrayLike, positive: int) -> Floats:
    """What each class's weight is multiplied by, for the positive share to be `prevalence`."""
    weights = np.asarray(class_weights, dtype=np.float64)
    factors = np.ones(len(weights))
    if prevalence is not None:
        if not weights[positive]:
            raise ValueError("prevalence is that of the positive class, which has no rows.")
        odds = weights[positive] / np.delete(weights, positive).sum()
        factors[positive] = prevalence / (1 - prevalence) / odds
    return factors


def why_not_probabilities(estimator: Any) -> str | None:
    """Why `predict_proba` must not be multiplied by money, and what to do; None if it may be."""
    if isinstance(estimator, CalibratedClassifierCV | StackingClassifier):
        return None
    advice = "Wrap it in sklearn.calibration.CalibratedClassifierCV, or use CostBoostClassifier."
    if getattr(type(estimator), "_proba_is_score", False):
        return (
            f"The predict_proba of {type(estimator).__name__} gives scores, not probabilities. "
            f"{advice}"
        )
    if hasattr(estimator, "steps") and resamples(estimator) and own_prevalence(estimator) is None:
        return (
            "The pipeline's sampler changes the classes' shares, so its predict_proba gives "
            "scores, not probabilities. Leave the sampler out, set CostBoostClassifier's "
            "prevalence, or wrap the pipeline in sklearn.calibration.CalibratedClassifierCV."
        )
    return next(filter(None, map(why_not_probabilities, inside(estimator))), None)


def _priced(estimator: Any) -> Any:
    for layer in nested(estimator):
        if recodes_labels(layer) and not isinstance(layer, CalibratedClassifierCV):
            return None  # the members of an ensemble may each have another cost
        if getattr(type(layer), "_cost_is_price", False) and layer.cost is not None:
            return layer
    return None
