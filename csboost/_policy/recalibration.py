"""Corrects the probabilities of a policy's estimator, and notices when someone else has."""

from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import KFold

from csboost._costboost.classifier import CostBoostClassifier
from csboost._costs.estimators import own_prevalence, why_not_probabilities
from csboost._policy.fitting import FittedEstimator
from csboost._policy.rows import Rows
from csboost._utils.wrappers import nested, unwrap

# What `recalibrate`, `fit` and a new `prevalence` change in the CostBoost models of an estimator.
Calibration = tuple[list[bytes], float | None]


def calibration_of(estimator: Any) -> Calibration:
    ours = [layer for layer in nested(estimator) if isinstance(layer, CostBoostClassifier)]
    models = [layer._model for layer in ours if hasattr(layer, "classes_")]
    return [np.asarray(model.intercept).tobytes() for model in models], own_prevalence(estimator)


def recalibrated(fitted: FittedEstimator, rows: Rows) -> Any:
    """A new estimator. The present one may be the user's own, so it is left as it is."""
    if why_not_probabilities(fitted.estimator) is not None:
        return fitted.estimator  # its scores only rank, and a new threshold is all that they need
    features, labels = fitted.features(rows.X), rows.classes[rows.y]
    weights = rows.weights if rows.is_weighted else None
    if hasattr(unwrap(fitted.estimator)[0], "recalibrate"):
        estimator = deepcopy(fitted.estimator)
        model, transformers = unwrap(estimator)
        for step in transformers:
            features = step.transform(features)
        model.recalibrate(features, labels, weights)
        return estimator
    frozen = FrozenEstimator(fitted.estimator)
    is_corrected = isinstance(fitted.estimator, CalibratedClassifierCV)
    if is_corrected and isinstance(fitted.estimator.estimator, FrozenEstimator):
        frozen = fitted.estimator.estimator  # so that corrections do not pile up
    # A frozen estimator is not fitted on the folds, so any that need no rows of a class will do.
    return CalibratedClassifierCV(frozen, cv=KFold(2)).fit(features, labels, weights)
