"""Models that outlive the version: their state as plain data, in pickles and in saved files."""

from importlib import import_module
from typing import Any

# Stored models name their estimators by these keys, so an entry is never removed or renamed.
PUBLIC_MODULES = {
    "ActionPolicy": "csboost",
    "AdaBoostClassifier": "csboost",
    "AdaC1Classifier": "csboost",
    "AdaC2Classifier": "csboost",
    "AdaC3Classifier": "csboost",
    "AdaCostClassifier": "csboost",
    "C45Classifier": "csboost",
    "CSB1Classifier": "csboost",
    "CSB2Classifier": "csboost",
    "CostBoostClassifier": "csboost",
    "CostSearchCV": "csboost",
    "DataBoostIMClassifier": "csboost",
    "HPWRClassifier": "csboost",
    "PolicyClassifier": "csboost",
    "RareBoostClassifier": "csboost",
    "RealBoostClassifier": "csboost",
    "SMOTEBoostClassifier": "csboost",
    "BiasedMinimaxClassifier": "csboost.survey",
    "ClusterOverSampler": "csboost.survey",
    "CostingClassifier": "csboost.survey",
    "MetaCostClassifier": "csboost.survey",
    "MixtureOfExpertsClassifier": "csboost.survey",
    "PartitionEnsembleClassifier": "csboost.survey",
    "ShrinkClassifier": "csboost.survey",
    "SignedFeatureSelector": "csboost.survey",
    "WeightedDistanceKNNClassifier": "csboost.survey",
}


def class_named(name: str) -> type:
    return getattr(import_module(PUBLIC_MODULES[name]), name)


def is_public(kind: type) -> bool:
    """Whether this is one of our estimators itself, and not a subclass or a namesake."""
    name = kind.__name__
    is_ours = kind.__module__.startswith("csboost.") and name in PUBLIC_MODULES
    return is_ours and class_named(name) is kind


def blank(name: str) -> Any:
    """An estimator with no state. Every pickle calls this, so it keeps its name and its module."""
    if name not in PUBLIC_MODULES:
        raise ValueError(f"This pickle holds a {name}, from a newer csboost. Upgrade csboost.")
    return object.__new__(class_named(name))


def column_sum(terms: Any, constant: float) -> Any:
    """A sum of `csboost.column`. Pickles call this too, so it keeps its name and its module."""
    return import_module("csboost._costs.expressions").from_data(terms, constant)


def is_column_sum(value: Any) -> bool:
    return type(value) is import_module("csboost._costs.expressions").ColumnSum
