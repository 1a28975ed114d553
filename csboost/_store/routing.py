"""What `set_fit_request` and its like have asked for, as plain data."""

from typing import Any

from sklearn import config_context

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
    for method, asked in requests.items():
        with config_context(enable_metadata_routing=True):
            getattr(model, f"set_{method}_request")(**asked)
