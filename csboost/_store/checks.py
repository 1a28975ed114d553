"""The checks on a saved estimator. Kernels trust their input, so none sees it unchecked."""

from collections.abc import Callable
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator

from csboost._store import is_public
from csboost._store.column_checks import count_categories
from csboost._store.field_checks import array, check_keys, require
from csboost._store.state import parameters_of
from csboost._utils.typing import Fields


class Checker:
    """Checks the estimators of one file, and what several of them share only once."""

    def __init__(self) -> None:
        self._done: dict[tuple[Any, ...], tuple[Any, Any]] = {}

    def once(self, check: Callable[..., Any], *values: Any) -> Any:
        key = (check, *map(id, values))
        if key not in self._done:
            self._done[key] = (values, check(*values))  # kept, so that no id is used again
        return self._done[key][1]

    def check(self, kind: Any, attributes: Fields, state: Fields) -> None:
        """`attributes` includes the parameters. Estimators among them are checked already."""
        for name in {"estimator", "final_estimator"} & parameters_of(kind).keys():
            held = attributes[name]
            is_default = held is parameters_of(kind)[name]
            held = held.estimator if type(held) is FrozenEstimator else held
            require(is_default or is_public(type(held)), f"{name} is not an estimator")
        names = attributes.keys() - parameters_of(kind).keys()
        fitted = {name: attributes[name] for name in names if name != name.strip("_")}
        for name in names - fitted.keys():
            require(not hasattr(kind, name), f"the attribute {name!r} hides one of the class")
        if fitted or state:
            kind._check_stored(Stored(kind, attributes, fitted, state, self.once))


class Stored(NamedTuple):
    """One fitted estimator under check."""

    kind: type
    attributes: Fields
    fitted: Fields  # those of the attributes that are ours
    state: Fields
    once: Callable[..., Any]

    def has(self, fitted: str, state: str) -> tuple[int, int]:
        """Check for these fields beside the common ones. Returns (n_classes, n_features)."""
        name, found = self.kind.__name__, self.fitted
        named = found.keys() & {"feature_names_in_"}
        check_keys(found, ["classes_", "n_features_in_", *named, *fitted.split()], name)
        check_keys(self.state, ["column_labels", *state.split()], f"the state of {name}")
        n_features = found["n_features_in_"]
        require(type(n_features) is int and n_features > 0, "n_features_in_ is not a count")
        if named:
            self.once(_check_texts, array(found, "feature_names_in_", object, n_features))
        if (labels := self.state["column_labels"]) is not None:
            require(type(labels) is tuple and len(labels) == n_features, "column_labels is wrong")
            self.once(_check_texts, labels)
        return self.n_classes(), n_features

    def has_two_classes(self, fitted: str, state: str) -> int:
        """As `has`, for a method with a positive and a negative class. Returns n_features."""
        n_classes, n_features = self.has(f"pos_label_ {fitted}", state)
        require(n_classes == 2, f"{self.kind.__name__} has more than two classes")
        return n_features

    def n_classes(self) -> int:
        labels = self.once(_labels, self.fitted["classes_"])
        if "pos_label_" in self.fitted:
            label = self.fitted["pos_label_"]
            require(np.isscalar(label) and label in labels, "pos_label_ is not one of classes_")
        return len(labels)

    def columns(self) -> NDArray[np.intp]:
        """Each column's number of categories; -1 if it is numeric."""
        counts = self.once(count_categories, self.state["columns"])
        n_columns = len(self.state["columns"])
        require(n_columns == self.fitted["n_features_in_"], "columns has the wrong length")
        is_costboost = self.kind.__name__ == "CostBoostClassifier"
        require(is_costboost or len(counts) == n_columns, "a column has unknown or wrong fields")
        return counts

    def check_members(self, models: Any, n_features: int, *, same_classes: bool = False) -> None:
        require(type(models) is list and models, "an ensemble has no members")
        first, classes = models[0], self.fitted["classes_"]
        kinds = set(map(type, models))
        # The survey's methods encode a table once for all their trees, as boosters do.
        encoded_once = same_classes or any(kind.__name__ == "C45Classifier" for kind in kinds)
        if not encoded_once:
            kinds.discard(DummyClassifier)  # of a sample with one class
        require(len(kinds) < 2 and all(map(is_public, kinds)), "members are not of one kind")
        for model in models:
            require(
                getattr(model, "n_features_in_", None) == n_features,
                "a member is not fitted, or has other columns",
            )
            agrees = _same if encoded_once else _includes
            require(self.once(agrees, classes, model.classes_), "a member has other classes")
            has_encoding = encoded_once and hasattr(type(first), "_encoding")
            parts = zip(first._encoding, model._encoding, strict=True) if has_encoding else ()
            require(all(self.once(_same, *pair) for pair in parts), "a member has other columns")


def _same(first: Any, second: Any) -> bool:
    return first is second or (
        len(first) == len(second)
        and all(
            np.array_equal(a, b) if isinstance(a, np.ndarray) else a == b
            for a, b in zip(first, second, strict=True)
        )
    )


def _includes(classes: NDArray[Any], some: NDArray[Any]) -> bool:
    return set(classes.tolist()).issuperset(some.tolist())


def _check_texts(names: Any) -> None:
    require(all(isinstance(name, str) for name in names), "a column's name is not text")


def _labels(classes: Any) -> list[Any]:
    require(type(classes) is np.ndarray and classes.ndim == 1, "classes_ is not an array")
    labels = classes.tolist()
    require(
        len(labels) > 1
        and any(all(isinstance(one, kind) for one in labels) for kind in (str, Real))
        and all(a < b for a, b in pairwise(labels)),
        "classes_ is not two or more labels in order",
    )
    return labels
