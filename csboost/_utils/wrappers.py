"""Finds the estimators inside pipelines, searches and other wrappers."""

from collections.abc import Iterator
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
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


def is_search(estimator: Any) -> bool:
    """Whether it tries an estimator on folds. Searches share no public base class."""
    return all(
        name in getattr(estimator, "__dict__", ()) for name in ("estimator", "cv", "scoring")
    )


def recodes_labels(estimator: Any) -> bool:
    """Whether the estimators inside it see 0, 1, ... in place of the sorted labels."""
    if isinstance(estimator, CalibratedClassifierCV):
        return estimator.ensemble is False and not isinstance(estimator.estimator, FrozenEstimator)
    return isinstance(estimator, BaggingClassifier | StackingClassifier | VotingClassifier)


def inside(wrapper: Any) -> list[Any]:
    """The estimators one level down that solve the wrapper's own problem: fitted, if it is."""
    if isinstance(wrapper, OneVsOneClassifier | OneVsRestClassifier | OutputCodeClassifier):
        return []
    own = getattr(wrapper, "__dict__", {})  # not getattr, which a FrozenEstimator forwards
    if isinstance(wrapper, Pipeline):
        found = [step for _, step in reversed(wrapper.steps)]
    elif "calibrated_classifiers_" in own:
        found = [own["calibrated_classifiers_"][0].estimator]
    elif isinstance(wrapper, StackingClassifier | VotingClassifier):
        found = own.get("estimators_") or [member for _, member in wrapper.estimators]
    else:
        names = [name for name in ("best_estimator_", "estimator_", "estimator") if name in own]
        found = [own[name] for name in names[:1]]
    return [one for one in found if hasattr(one, "get_params")]


def nested(estimator: Any) -> Iterator[Any]:
    """Yield an estimator and all those inside it, the outermost first."""
    if hasattr(estimator, "get_params"):
        yield estimator
        for inner in inside(estimator):
            yield from nested(inner)


def layers(estimator: Any) -> Iterator[Any]:
    """Yield the estimators that a `fit` will give the caller's own labels."""
    if not hasattr(estimator, "get_params"):
        return
    yield estimator
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            yield from layers(step)
    elif _keeps_labels(estimator):
        yield from layers(estimator.estimator)


def resamples(estimator: Any) -> bool:
    """Whether a sampler stands before the classifier."""
    pipelines = [layer for layer in layers(estimator) if isinstance(layer, Pipeline)]
    return any(hasattr(step, "fit_resample") for one in pipelines for _, step in one.steps[:-1])


def _keeps_labels(wrapper: Any) -> bool:
    if isinstance(wrapper, CalibratedClassifierCV):
        return not recodes_labels(wrapper)
    return is_search(wrapper) or isinstance(wrapper, FixedThresholdClassifier)
