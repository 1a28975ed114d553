"""What each estimator stores, and the checks that its parts fit one another."""

from collections.abc import Callable
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier

from csboost._boosting.base import Booster
from csboost._boosting.real import RealBoostClassifier
from csboost._hpwr.classifier import HPWRClassifier
from csboost._store import is_public
from csboost._store.arrays import array, check_keys, check_rules, check_trees, finite, require
from csboost._store.state import AXES, PROTOTYPES, Fields, parameters_of
from csboost._trees.c45 import C45Classifier


class Checker:
    """Checks the estimators of one file, and what several of them share only once."""

    def __init__(self) -> None:
        self._done: dict[tuple[Any, ...], tuple[Any, Any]] = {}

    def once(self, check: Callable[..., Any], *values: Any) -> Any:
        key = (check, *map(id, values))
        if key not in self._done:
            self._done[key] = (values, check(*values))  # kept, so that no id is used again
        return self._done[key][1]

    def check(self, kind: type, attributes: Fields, state: Fields) -> None:
        """`attributes` includes the parameters. Estimators among them are checked already."""
        for name in {"estimator", "final_estimator"} & parameters_of(kind).keys():
            is_default = attributes[name] is parameters_of(kind)[name]
            require(is_default or is_public(type(attributes[name])), f"{name} is not an estimator")
        names = attributes.keys() - parameters_of(kind).keys()
        fitted = {name: attributes[name] for name in names if name != name.strip("_")}
        for name in names - fitted.keys():
            require(not hasattr(kind, name), f"the attribute {name!r} hides one of the class")
        if fitted or state:
            layout = LAYOUTS[kind.__name__]
            layout(Stored(kind, attributes, fitted, state, self.once))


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

    def n_classes(self) -> int:
        labels = self.once(_labels, self.fitted["classes_"])
        if "pos_label_" in self.fitted:
            label = self.fitted["pos_label_"]
            require(np.isscalar(label) and label in labels, "pos_label_ is not one of classes_")
        return len(labels)

    def columns(self) -> NDArray[np.intp]:
        """Each column's number of categories; -1 if it is numeric."""
        counts = self.once(_count_categories, self.state["columns"])
        require(len(counts) == self.fitted["n_features_in_"], "columns has the wrong length")
        return counts

    def check_members(self, models: Any, n_features: int, *, same_classes: bool = False) -> None:
        require(type(models) is list and models, "an ensemble has no members")
        first, classes = models[0], self.fitted["classes_"]
        kinds = set(map(type, models))
        if not same_classes and C45Classifier not in kinds:
            kinds.discard(DummyClassifier)  # of a sample with one class
        require(len(kinds) < 2 and all(map(is_public, kinds)), "members are not of one kind")
        for model in models:
            require(
                getattr(model, "n_features_in_", None) == n_features,
                "a member is not fitted, or has other columns",
            )
            # The survey's methods encode a table once for all their trees, as boosters do.
            is_tree = type(model) is C45Classifier
            agrees = _same if same_classes or is_tree else _includes
            require(self.once(agrees, classes, model.classes_), "a member has other classes")
            if is_tree:
                parts = [(first._schema.categories, model._schema.categories)]
            elif same_classes and type(model) is HPWRClassifier:
                ours, its = first._items, model._items
                parts = [(ours.schema.categories, its.schema.categories), (ours.cuts, its.cuts)]
            else:
                parts = []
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


def _count_categories(columns: Any) -> NDArray[np.intp]:
    require(type(columns) is tuple, "columns is not a tuple")
    for found in columns:
        require(
            found is None
            or (
                type(found) is tuple
                and set(map(type, found)) <= {str, bool, int, float}
                and len(set(found)) == len(found)
            ),
            "a column's categories are not distinct texts, numbers or booleans",
        )
    return np.array([-1 if found is None else len(found) for found in columns], np.intp)


def _count_items(n_categories: NDArray[np.intp], cuts: Any) -> int:
    require(type(cuts) is tuple and len(cuts) == len(n_categories), "cuts has the wrong length")
    n_items = 0
    for count, values in zip(n_categories.tolist(), cuts, strict=True):
        array({"cuts": values}, "cuts", np.float64, None if count < 0 else 0)
        require(np.isfinite(values).all() and (values[1:] > values[:-1]).all(), "cuts is unsorted")
        n_items += len(values) + 2 if count < 0 else count + 1
    return n_items


def _n_outputs(n_classes: int) -> int:
    return 1 if n_classes == 2 else n_classes


def _c45(model: Stored) -> None:
    n_classes, _ = model.has("", "columns tree")
    tree = model.state["tree"]
    require(type(tree) is dict and tree.get("missing_to") is None, "tree is not a C4.5 tree")
    require("sizes" not in tree, "tree is not one tree")
    sizes = np.array([len(array(tree, "feature", np.int32, None))], np.int32)
    check_trees(tree | {"sizes": sizes}, model.columns(), n_classes)


def _hpwr(model: Stored) -> None:
    n_classes, n_features = model.has("feature_importances_", "columns cuts rules")
    finite(model.fitted, "feature_importances_", n_features, low=0)
    n_items = model.once(_count_items, model.columns(), model.state["cuts"])
    check_rules(model.state["rules"], n_items, n_classes)


def _booster(model: Stored) -> None:
    fitted, state = model.fitted, model.state
    assert issubclass(model.kind, Booster)
    members = fitted.get("estimators_")
    require(type(members) is list and members, "estimators_ is not a list of learners")
    assert members is not None
    scoring = "nodes" if model.kind._votes_softly else "votes"
    if type(members[0]) is not C45Classifier:
        scoring = "members"
    is_real = model.kind is RealBoostClassifier
    n_classes, n_features = model.has(
        "estimators_ estimator_weights_ history_ pos_label_ stop_reason_",
        "votes reach scoring"
        + " node_scores" * (scoring == "nodes")
        + " confidence_limit" * is_real,
    )
    model.check_members(members, n_features, same_classes=True)
    require(str(state["scoring"]) == scoring, "scoring does not suit the learners")
    n_rounds, n_outputs = len(members), _n_outputs(n_classes)
    finite(state, "votes", n_rounds, n_classes, n_outputs)
    finite(state, "reach", n_rounds, low=0)
    by_class = [2] * (model.kind.__name__ == "RareBoostClassifier")
    finite(fitted, "estimator_weights_", n_rounds, *by_class)
    if scoring == "nodes":
        n_nodes = sum(len(member._tree.feature) for member in members)
        finite(state, "node_scores", n_nodes, n_outputs)
    if is_real:
        limit = state["confidence_limit"]
        require(n_classes == 2 and type(limit) is float and limit > 0, "confidence_limit is wrong")
    history = fitted["history_"]
    require(type(history) is dict and type(fitted["stop_reason_"]) is str, "history_ is wrong")
    for name in history:
        array(history, name, np.float64, n_rounds)


def _cost_boost(model: Stored) -> None:
    fitted, state = model.fitted, model.state
    n_classes, _ = model.has(
        "n_rounds_ pos_label_ stop_reason_ validation_loss_",
        "columns trees node_scores intercept class_weights",
    )
    n_nodes = check_trees(state["trees"], model.columns(), n_classes)
    finite(state, "node_scores", n_nodes, _n_outputs(n_classes))
    finite(state, "intercept", _n_outputs(n_classes))
    finite(state, "class_weights", n_classes, low=0)
    array(fitted, "validation_loss_", np.float64, None)
    require(
        type(fitted["n_rounds_"]) is int and type(fitted["stop_reason_"]) is str,
        "n_rounds_ or stop_reason_ is of the wrong type",
    )


def _search(model: Stored) -> None:
    fitted = model.fitted
    names = "best_cost_ best_index_ best_params_ best_score_ classes_ cv_results_ n_splits_"
    names += " pos_label_"
    if "best_estimator_" in fitted:
        best = fitted["best_estimator_"]
        names += " best_estimator_ n_features_in_ refit_time_"
        names += " feature_names_in_" * hasattr(best, "feature_names_in_")
    check_keys(fitted, names.split(), "CostSearchCV")
    check_keys(model.state, (), "the state of CostSearchCV")
    model.n_classes()
    require(type(fitted["cv_results_"]) is dict, "cv_results_ is not an object")
    if "best_estimator_" in fitted:
        model.check_members([best], fitted["n_features_in_"], same_classes=True)


def _costing(model: Stored) -> None:
    _, n_features = model.has("estimators_ pos_label_", "")
    model.check_members(model.fitted["estimators_"], n_features)


def _metacost(model: Stored) -> None:
    _, n_features = model.has("estimator_ pos_label_", "")
    model.check_members([model.fitted["estimator_"]], n_features)


def _of_two_classes(model: Stored, fitted: str, state: str) -> int:
    n_classes, n_features = model.has(f"pos_label_ {fitted}", state)
    require(n_classes == 2, f"{model.kind.__name__} has more than two classes")
    return n_features


def _experts(model: Stored) -> None:
    n_features = _of_two_classes(model, "estimators_ kept_ precisions_", "")
    model.check_members(model.fitted["estimators_"], n_features)
    finite(model.fitted, "precisions_", *array(model.fitted, "kept_", bool, 2, None).shape)


def _partition(model: Stored) -> None:
    n_features = _of_two_classes(model, "estimators_ final_estimator_", "")
    model.check_members(model.fitted["estimators_"], n_features)
    model.check_members([model.fitted["final_estimator_"]], len(model.fitted["estimators_"]))


def _shrink(model: Stored) -> None:
    n_features = _of_two_classes(
        model, "categories_ feature_weights_ intervals_", "columns insides"
    )
    finite(model.fitted, "feature_weights_", n_features)
    require(isinstance(model.attributes["threshold"], Real), "threshold is not a number")
    counts, insides = model.columns(), model.state["insides"]
    require(type(insides) is dict, "insides is not a dict")
    for j, kept in insides.items():
        require(type(j) is int and 0 <= j < n_features, "insides has a column that is not there")
        array({"insides": kept}, "insides", np.float64, None if counts[j] > 0 else 2)


def _n_axes(model: Stored) -> int:
    axes, n_features = model.state["axes"], len(model.columns())
    check_keys(axes, AXES, "axes")
    columns = array(axes, "columns", np.int64, None)
    require(((columns >= 0) & (columns < n_features)).all(), "an axis has no column")
    for name in AXES[1:]:
        array(axes, name, np.float64, len(columns))
    return max(len(columns), 1)


def _minimax(model: Stored) -> None:
    _of_two_classes(model, "positive_bound_", "axes columns normal offset")
    finite(model.state, "normal", _n_axes(model))
    require(type(model.state["offset"]) is float, "offset is not a number")


def _neighbours(model: Stored) -> None:
    n_classes, _ = model.has("distance_factors_", "axes columns k prototypes")
    finite(model.fitted, "distance_factors_", n_classes, low=0)
    k, groups, n_axes = model.state["k"], model.state["prototypes"], _n_axes(model)
    require(type(k) is int and 0 < k < 2**63, "k is not a count")
    require(type(groups) is list, "prototypes is not a list")
    for group in groups:
        check_keys(group, PROTOTYPES, "a class's prototypes")
        n_points = len(finite(group, "points", None, n_axes))
        finite(group, "weights", n_points, low=0)
        require(
            type(group["label"]) is type(group["reach"]) is int and 0 < group["reach"] <= n_points,
            "a class has too few prototypes",
        )
    labels = sorted(group["label"] for group in groups)
    require(labels == list(range(n_classes)), "prototypes is not one group for each class")


_BOOSTERS = (
    "AdaBoost AdaC1 AdaC2 AdaC3 AdaCost CSB1 CSB2 DataBoostIM RareBoost RealBoost SMOTEBoost"
)

LAYOUTS: dict[str, Callable[[Stored], None]] = {
    **{f"{name}Classifier": _booster for name in _BOOSTERS.split()},
    "BiasedMinimaxClassifier": _minimax,
    "C45Classifier": _c45,
    "CostBoostClassifier": _cost_boost,
    "CostSearchCV": _search,
    "CostingClassifier": _costing,
    "HPWRClassifier": _hpwr,
    "MetaCostClassifier": _metacost,
    "MixtureOfExpertsClassifier": _experts,
    "PartitionEnsembleClassifier": _partition,
    "ShrinkClassifier": _shrink,
    "WeightedDistanceKNNClassifier": _neighbours,
}
