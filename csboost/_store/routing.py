"""What `set_fit_request` and its like have asked for, as plain data."""

from typing import Any

from sklearn.base import BaseEstimator

from csboost._store.field_checks import require
from csboost._utils.typing import Fields

_METHODS = (
    *("fit", "partial_fit", "score", "transform", "inverse_transform"),
    *("predict", "predict_proba", "predict_log_proba", "decision_function"),
)


def take_requests(attributes: Fields) -> Fields:
    """Take scikit-learn's record, whose form changes with its version, out of a copy of `vars`.

    Returns, for each method, each argument's request: True, False, None or an alias.
    """
    if (requests := attributes.pop("_metadata_request", None)) is None:
        return {}
    found = {method: dict(getattr(requests, method).requests) for method in _METHODS}
    return {method: asked for method, asked in found.items() if asked}


def set_requests(model: Any, requests: Fields) -> None:
    """For a model that has no record yet.

    Not by `set_fit_request`, which in scikit-learn 1.8 copies the model, and so calls this again.
    """
    if not requests:
        return
    record = BaseEstimator.get_metadata_routing(model)
    for method, asked in requests.items():
        require(method in _METHODS, "it has requests for an unknown method")
        known = getattr(record, method)
        for name, request in asked.items():
            require(name in known.requests, f"its {method} has a request for an unknown argument")
            if request != known.requests[name]:
                known.add_request(param=name, alias=request)
    model._metadata_request = record
