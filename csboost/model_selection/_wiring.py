"""Reaches the classifier inside pipelines and searches."""

from collections.abc import Iterator
from inspect import Parameter, signature
from typing import Any

from sklearn import get_config
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline


def with_pos_label(estimator: Any, pos_label: Any) -> Any:
    """Return a clone in which a `pos_label` left at None is set."""
    estimator = clone(estimator)
    for layer in _layers(estimator):
        if layer.get_params(deep=False).get("pos_label", False) is None:
            layer.set_params(pos_label=pos_label)
    return estimator


def seed_unseeded(estimator: Any, seed: int) -> Any:
    """Set each `random_state` that was left at None, at any depth."""
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if value is None and name.rpartition("__")[2] == "random_state"
    ]
    if unseeded:
        estimator.set_params(**dict.fromkeys(unseeded, seed))
    return estimator


def resamples(estimator: Any) -> bool:
    """Whether a sampler stands before the classifier."""
    steps = [s for p in _layers(estimator) if isinstance(p, Pipeline) for _, s in p.steps[:-1]]
    return any(hasattr(step, "fit_resample") for step in steps)


def _layers(estimator: Any) -> Iterator[Any]:
    """Yield the estimators that see the caller's own labels; ensembles recode them."""
    if hasattr(estimator, "get_params"):
        yield estimator
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            yield from _layers(step)
    elif isinstance(estimator, GridSearchCV | RandomizedSearchCV):
        yield from _layers(estimator.estimator)


def fit_keyword(estimator: Any, name: str) -> str | None:
    """Return the keyword of `fit` that brings `name` to the classifier, if it takes it."""
    parameters = signature(estimator.fit).parameters
    if name in parameters:
        return name
    if isinstance(estimator, Pipeline):
        step, final = estimator.steps[-1]
        inner = fit_keyword(final, name) if hasattr(final, "fit") else None
        if inner is None or get_config()["enable_metadata_routing"]:
            return inner
        return f"{step}__{inner}"
    forwards = any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters.values())
    wrapped = getattr(estimator, "estimator", None)
    return fit_keyword(wrapped, name) if forwards and hasattr(wrapped, "fit") else None


def cost_parameter(estimator: Any) -> str:
    """Return the `set_params` name of the outermost `cost` parameter."""
    found = [name for name in estimator.get_params() if name.rpartition("__")[2] == "cost"]
    if not found:
        raise ValueError(
            f"{type(estimator).__name__} has no cost parameter; to sweep another, give param_name."
        )
    outermost = [a for a in found if not any(_encloses(b, a) for b in found)]
    if len(outermost) > 1:
        raise ValueError(f"There are several cost parameters, {outermost}; give param_name.")
    return outermost[0]


def _encloses(outer: str, inner: str) -> bool:
    return outer != inner and inner.startswith(outer.removesuffix("cost"))
