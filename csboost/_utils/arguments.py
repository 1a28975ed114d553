"""Brings weights, groups and costs to the classifier inside pipelines and searches."""

from collections.abc import Callable
from functools import partial
from inspect import Parameter, signature
from typing import Any

from sklearn import get_config
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, get_routing_for_object

from csboost._utils.typing import Fields
from csboost._utils.wrappers import is_search, resamples

# They say how to validate, so a fit that cannot use them goes ahead without.
_FOR_VALIDATION = ("groups", "time")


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
    if is_search(estimator) and name == "groups" and _splits_by_group(estimator):
        return name
    passes_on = is_search(estimator) or isinstance(estimator, CalibratedClassifierCV)
    if name in _FOR_VALIDATION and not passes_on:
        return None  # the other wrappers pass arguments on only by routing
    wrapped = getattr(estimator, "estimator", None)
    return fit_keyword(wrapped, name) if hasattr(wrapped, "fit") else None


def arguments_for(target: Any, method: str, given: Fields) -> Fields:
    """Return those of `given` that a method takes, each under the keyword that it needs."""
    if method != "fit":
        return _routed(target, method, given, partial(_plain_keyword, target, method))
    if resamples(target):
        given = {name: values for name, values in given.items() if name not in _FOR_VALIDATION}
    arguments = _routed(target, method, given, partial(fit_keyword, target))
    if "groups" in given and not is_routing_enabled():
        arguments |= dict.fromkeys(_keywords_past_searches(target), given["groups"])
    return arguments


def _splits_by_group(search: Any) -> bool:
    return bool(get_routing_for_object(search.cv).consumes("split", ["groups"]))


def _keywords_past_searches(estimator: Any) -> list[str]:
    """With routing off, a search keeps `groups` for its splitter, but passes on `step__groups`."""
    if isinstance(estimator, Pipeline):
        step, final = estimator.steps[-1]
        return [f"{step}__{keyword}" for keyword in _keywords_past_searches(final)]
    if isinstance(estimator, CalibratedClassifierCV):
        return _keywords_past_searches(estimator.estimator)
    if not is_search(estimator) or "groups" in signature(estimator.fit).parameters:
        return []
    keyword = fit_keyword(estimator.estimator, "groups")
    if keyword == "groups":
        raise ValueError(
            f"{type(estimator).__name__} would keep groups from "
            f"{type(estimator.estimator).__name__}, which needs them to hold out whole groups. "
            "Turn metadata routing on, with sklearn.set_config(enable_metadata_routing=True)."
        )
    own = [] if keyword is None else [keyword]
    return own + _keywords_past_searches(estimator.estimator)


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
