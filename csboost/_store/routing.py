"""What `set_fit_request` and its like have asked for, as plain data."""

from typing import Any

from sklearn import config_context

from csboost._utils.typing import Fields

_METHODS = ("fit", "predict", "predict_proba", "decision_function", "score")


def requests_of(model: Any) -> Fields:
    """For each method, each argument's request: True, False, None or an alias."""
    requests = model._metadata_request
    found = {method: dict(getattr(requests, method).requests) for method in _METHODS}
    return {method: asked for method, asked in found.items() if asked}


def set_requests(model: Any, requests: Fields) -> None:
    for method, asked in requests.items():
        with config_context(enable_metadata_routing=True):
            getattr(model, f"set_{method}_request")(**asked)
