"""Reads the methods that are to be compared, and finds the ways in which each can decide."""

from collections.abc import Iterable, Mapping
from typing import Any

from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from csboost._costs.positive import named_positive
from csboost._policy.queries import has_capacity, is_policy

PREDICT, SELECT, BREAK_EVEN = "predict", "select", "break-even"


def name_methods(given: Any, argument: str) -> dict[str, Any]:
    """From a dict, or a list of methods or of (name, method)."""
    is_single = hasattr(given, "fit") or isinstance(given, str)
    if is_single or not isinstance(given, Iterable):
        raise ValueError(f"{argument} must be a list of classifiers, or a dict of them by name.")
    methods: dict[str, Any] = {}
    for item in given.items() if isinstance(given, Mapping) else given:
        if isinstance(item, tuple):
            name, method = str(item[0]), item[1]
            if name in methods:
                raise ValueError(f"{argument} has the name {name!r} twice.")
        else:
            name, method = _default_name(item), item
            if name in methods:
                name += f" #{len(methods) + 1}"
        is_step = hasattr(method, "fit_resample") or hasattr(method, "get_support")
        if is_step and not hasattr(method, "predict"):
            raise ValueError(
                f"{argument}[{name!r}] does not classify. Put a classifier after it, with "
                "imblearn.pipeline.make_pipeline."
            )
        methods[name] = method
    if not methods:
        raise ValueError(f"{argument} is empty.")
    return methods


def check_classifier(method: Any, name: str) -> None:
    if isinstance(method, type) or not (hasattr(method, "fit") and hasattr(method, "get_params")):
        raise ValueError(f"{name} must be an instance of a classifier; got {method!r}.")


def agreed_positive(methods: Iterable[Any], classes: NDArray[Any]) -> Any:
    """The `pos_label` of those methods that have one, or None."""
    named = {named_positive(method, classes) for method in methods} - {None}
    if len(named) > 1:
        raise ValueError(
            f"The methods name different positive classes, {sorted(named, key=str)}. Pass "
            "pos_label to say which one the costs and the measures are for."
        )
    return named.pop() if named else None


def own_rule(model: Any) -> str:
    """The method by which a fitted model really decides."""
    return SELECT if is_policy(model) and has_capacity(model) else PREDICT


def _default_name(method: Any) -> str:
    if isinstance(method, Pipeline):
        return "+".join(_default_name(step) for _, step in method.steps if hasattr(step, "fit"))
    return getattr(method, "__name__", type(method).__name__).removesuffix("Classifier")
