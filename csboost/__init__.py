"""Cost-sensitive classification of imbalanced data.

To make decisions, start with `CostBoostClassifier` and `PolicyClassifier`. The other boosters are
those of Sun, Kamel, Wong and Wang (2007), whose equation numbers their docstrings cite.
"""

import importlib as _importlib
import typing as _typing

from csboost._adaboost.paper import (
    AdaBoostClassifier,
    AdaC1Classifier,
    AdaC2Classifier,
    AdaC3Classifier,
    AdaCostClassifier,
    CSB1Classifier,
    CSB2Classifier,
    RareBoostClassifier,
)
from csboost._adaboost.real import RealBoostClassifier
from csboost._adaboost.synthesis.boosters import DataBoostIMClassifier, SMOTEBoostClassifier
from csboost._c45.classifier import C45Classifier
from csboost._costboost.classifier import CostBoostClassifier
from csboost._costs.expressions import column
from csboost._hpwr.classifier import HPWRClassifier
from csboost._store.files import load, save
from csboost._store.moved import serve_old_names as _serve_old_names
from csboost._utils.warnings import DataWarning
from csboost._version import __version__

if _typing.TYPE_CHECKING:
    from csboost._policy.actions import ActionPolicy
    from csboost._policy.classifier import PolicyClassifier
    from csboost.model_selection import CostSearchCV

__all__ = [
    "ActionPolicy",
    "AdaBoostClassifier",
    "AdaC1Classifier",
    "AdaC2Classifier",
    "AdaC3Classifier",
    "AdaCostClassifier",
    "C45Classifier",
    "CSB1Classifier",
    "CSB2Classifier",
    "CostBoostClassifier",
    "CostSearchCV",
    "DataBoostIMClassifier",
    "DataWarning",
    "HPWRClassifier",
    "PolicyClassifier",
    "RareBoostClassifier",
    "RealBoostClassifier",
    "SMOTEBoostClassifier",
    "__version__",
    "column",
    "load",
    "save",
]


_serve_old_names()

_SUBPACKAGES = (
    "datasets",
    "export",
    "inspection",
    "metrics",
    "model_selection",
    "plot",
    "reference",
    "survey",
)
# These bring in scikit-learn's model selection and pipelines.
_ON_FIRST_USE = {
    "ActionPolicy": "csboost._policy.actions",
    "CostSearchCV": "csboost.model_selection",
    "PolicyClassifier": "csboost._policy.classifier",
}


def __getattr__(name: str) -> _typing.Any:
    if name in _SUBPACKAGES:
        return _importlib.import_module(f"{__name__}.{name}")
    if name in _ON_FIRST_USE:
        return getattr(_importlib.import_module(_ON_FIRST_USE[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
