"""Finds the fitted model inside searches, pipelines and frozen estimators."""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted


def unwrap(model: Any) -> tuple[Any, list[Any]]:
    """Return the model that predicts, and the transformers that rows pass on their way to it."""
    transformers = []
    while True:
        check_is_fitted(model)
        if isinstance(model, FrozenEstimator):
            model = model.estimator
        elif isinstance(model, Pipeline):
            *earlier, model = (step for _, step in model.steps)
            # Samplers act only in fit.
            transformers += [
                step
                for step in earlier
                if hasattr(step, "transform") and not hasattr(step, "fit_resample")
            ]
        elif hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        elif hasattr(model, "best_params_"):
            raise ValueError("This search has kept no model; fit it with refit=True.")
        else:
            return model, transformers
