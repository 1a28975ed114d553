"""Reaches the classifier inside pipelines and searches, with parameters and with arguments."""

from collections.abc import Callable, Iterator
from functools import partial
from inspect import Parameter, signature
from typing import Any

from sklearn import get_config
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, get_routing_for_object

from csboost._utils.typing import Fields

# They say how to validate, so a fit that cannot use them goes ahead without.
_FOR_VALIDATION = ("groups", "time")


def with_pos_label(estimator: Any, pos_label: Any) -> Any:
    """Return a clone in which a `pos_label` left at None is set."""
    estimator = clone(estimator)
    for layer in layers(estimator):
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
    steps = [s for p in layers(estimator) if isinstance(p, Pipeline) for _, s in p.steps[:-1]]
    return any(hasattr(step, "fit_resample") for step in steps)


def layers(estimator: Any) -> Iterator[Any]:
    """Yield the estimators that see the caller's own labels; ensembles recode them."""
    if hasattr(estimator, "get_params"):
        yield estimator
    if isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            yield from layers(step)
    elif isinstance(estimator, GridSearchCV | RandomizedSearchCV):
        yield from layers(estimator.estimator)


def is_routing_enabled() -> bool:
    return get_config()["enable_metadata_routing"]


def fit_keyword(estimator: Any, name: str) -> str | None:
    """Return the keyword of `fit` that brings `name` to the classifier, if it takes it."""
    parameters = signature(estimator.fit).parameters
    if name in parameters:
        return name
    if isinstance(estimator, Pipeline):
        step, final = estimator.steps[-1]
        inner = fit_keyword(final, name) if hasattr(final, "fit") else None
        return inner if inner is None or is_routing_enabled() else f"{step}__{inner}"
    if not any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters.values()):
        return None
    if name == "sample_weight" and hasattr(estimator, "named_estimators"):  # Voting or Stacking
        return name
    is_search = isinstance(estimator, GridSearchCV | RandomizedSearchCV)
    if (
        is_search
        and name == "groups"
        and get_routing_for_object(estimator.cv).consumes("split", [name])
    ):
        return name
    if name in _FOR_VALIDATION and not (is_search or isinstance(estimator, CalibratedClassifierCV)):
        return None  # the other wrappers pass arguments on only by routing
    wrapped = getattr(estimator, "estimator", None)
    return fit_keyword(wrapped, name) if hasattr(wrapped, "fit") else None


def arguments_for(target: Any, method: str, given: Fields) -> Fields:
    """Return those of `given` that a method takes, each under the keyword that it needs."""
    if method != "fit":
        return _routed(target, method, given, partial(_plain_keyword, target, method))
    if resamples(target):
        given = {name: values for name, values in given.items() if name not in _FOR_VALIDATION}
    return _routed(target, method, given, partial(fit_keyword, target))


def arguments_for_scorer(scorer: Any, given: Fields) -> Fields:
    """A scorer gets the weights unless it declines them, and anything else only if it asks."""
    return _routed(scorer, "score", given, lambda name: name if name == "sample_weight" else None)


def takes_weights(estimator: Any) -> bool:
    """Whether `fit` takes `sample_weight`, or has been told what to do with it."""
    is_told = is_routing_enabled() and _has_request(
        get_routing_for_object(estimator), "fit", "sample_weight"
    )
    return is_told or fit_keyword(estimator, "sample_weight") is not None


def _routed(
    target: Any, method: str, given: Fields, keyword_of: Callable[[str], str | None]
) -> Fields:
    """By scikit-learn's routing where it is on and a request has been made; else by keyword."""
    routing = get_routing_for_object(target) if given and is_routing_enabled() else None
    arguments, requested = {}, {}
    for name, values in given.items():
        if not (routing and _has_request(routing, method, name)) and (keyword := keyword_of(name)):
            arguments[keyword] = values
        else:
            requested[name] = values
    if routing is None:
        return arguments
    router = MetadataRouter(owner="csboost").add(
        target=routing, method_mapping=MethodMapping().add(caller=method, callee=method)
    )
    return arguments | router.route_params(caller=method, params=requested).target[method]


def _has_request(routing: Any, method: str, name: str) -> bool:
    """Whether `name` has been asked for, declined or given an alias, at any depth."""
    if not isinstance(routing, MetadataRouter):
        return getattr(routing, method).requests.get(name) is not None
    return any(
        _has_request(route.router, pair.callee, name)
        for _, route in routing
        for pair in route.mapping
        if pair.caller == method
    )


def _plain_keyword(target: Any, method: str, name: str) -> str | None:
    while isinstance(target, Pipeline):  # only its `fit` wants the step's name in front
        target = target.steps[-1][1]
    return name if name in signature(getattr(target, method)).parameters else None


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
