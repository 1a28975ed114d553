"""Finds and sets the parameters of estimators inside wrappers."""

from typing import Any

from sklearn.base import clone

from csboost._utils.wrappers import layers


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
