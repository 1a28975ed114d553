"""The member that a survey's method makes of a sample with one class, a DummyClassifier."""

from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier

from csboost._store.field_checks import check_keys, require
from csboost._utils.typing import Fields

_NAMES = ("classes_", "n_features_in_", "feature_names_in_")


def is_constant(model: Any) -> bool:
    return (
        type(model) is DummyClassifier
        and getattr(model, "n_classes_", None) == 1
        and model.get_params() == DummyClassifier().get_params()
    )


def pack_constant(model: DummyClassifier) -> Fields:
    return {name: getattr(model, name) for name in _NAMES if hasattr(model, name)}


def unpack_constant(fields: Fields) -> DummyClassifier:
    check_keys(fields, _NAMES[: 2 + (_NAMES[2] in fields)], "a constant member")
    classes = fields["classes_"]
    require(isinstance(classes, np.ndarray) and classes.shape == (1,), "a constant has no class")
    model = DummyClassifier().fit(np.zeros((1, 1)), [0])
    vars(model).update(fields)
    return model
