"""A fitted CostBoost's model as plain data, and its checks (docs/model-format.md)."""

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.description import check_description, optional_keys
from csboost._costboost.features.base import FeatureMap
from csboost._costboost.features.kinds import KINDS
from csboost._costboost.features.vocabulary import Vocabulary
from csboost._costboost.narrowing import either_array, narrowed
from csboost._data.schema import Schema
from csboost._model import Link, Submodel, TreeModel
from csboost._store.checks import Stored
from csboost._store.field_checks import array, check_keys, finite, require
from csboost._tree.binary import BinaryTrees, child_nodes, first_nodes
from csboost._tree.ensemble import Ensemble
from csboost._tree.storage import by_tree, check_trees, pack_trees, unpack_trees
from csboost._utils.typing import Fields

_BINARY = ("sizes", "feature", "thresholds", "cut", "missing_left", "values", "class_weights")
_LARGEST = np.float64(1e250)


def pack(model: TreeModel) -> Fields:
    return {
        "columns": model.schema.packed,
        "intercept": model.intercept,
        "anchor": model.anchor,
        "submodels": [_pack_submodel(submodel) for submodel in model.submodels],
        "vocabularies": [one.pack() for one in model.vocabularies if isinstance(one, Vocabulary)],
    }


def unpack(state: Fields) -> TreeModel:
    submodels = tuple(_unpack_submodel(packed) for packed in state["submodels"])
    link = Link.LOGIT if len(submodels) == 1 else Link.ONE_VS_REST
    schema, intercept = Schema.unpack(state["columns"]), state["intercept"]
    vocabularies = tuple(Vocabulary.unpack(packed) for packed in state["vocabularies"])
    return TreeModel(
        schema, submodels, link, intercept, vocabularies=vocabularies, anchor=state["anchor"]
    )


def check(stored: Stored) -> None:
    fitted, state = stored.fitted, stored.state
    n_classes, n_features = stored.has(
        "n_rounds_ pos_label_ stop_reason_ validation_loss_",
        "columns intercept anchor class_weights submodels vocabularies importances "
        + optional_keys(stored),
    )
    n_outputs, n_categories = 1 if n_classes == 2 else n_classes, stored.columns()
    require(type(state["vocabularies"]) is list, "vocabularies is not a list")
    has_words = [column.has_words for column in Schema.unpack(state["columns"]).columns]
    n_scores = sum(Vocabulary.check(one, has_words, n_classes) for one in state["vocabularies"])
    n_categories = np.append(n_categories, np.full(n_scores, -1))
    submodels = state["submodels"]
    require(type(submodels) is list and len(submodels) in (1, n_outputs), "submodels is wrong")
    for submodel in submodels:
        _check_submodel(submodel, n_categories, n_outputs // len(submodels))
    anchor = state["anchor"]
    is_class = type(anchor) is int and 0 <= anchor < len(submodels) and len(submodels) > 2
    require(anchor is None or is_class, "anchor is wrong")
    check_description(stored, n_classes)
    finite(state, "importances", n_features, low=0)
    finite(state, "intercept", n_outputs)
    finite(state, "class_weights", n_classes, low=0)
    array(fitted, "validation_loss_", np.float64, None)
    require(
        type(fitted["n_rounds_"]) is int and type(fitted["stop_reason_"]) is str,
        "n_rounds_ or stop_reason_ is of the wrong type",
    )


def _pack_submodel(submodel: Submodel) -> Fields:
    trees, features = submodel.ensemble, None
    if isinstance(submodel.features, FeatureMap):
        features = [{"kind": one.kind} | one.pack() for one in submodel.features.encoders]
    if isinstance(trees, Ensemble):
        node_scores = np.concatenate(trees.tables)
        return {"trees": pack_trees(trees.trees), "node_scores": node_scores, "features": features}
    thresholds, cut = np.unique(trees.threshold, return_inverse=True)
    return {
        "sizes": trees.sizes.astype(np.int32),
        "feature": narrowed(trees.feature, np.int16),
        "thresholds": thresholds,
        "cut": narrowed(cut.astype(np.int32), np.int16),
        "missing_left": trees.missing_left,
        "values": narrowed(trees.value, np.float32),
        "class_weights": narrowed(trees.class_weights, np.float32),
        "features": features,
    }


def _unpack_submodel(packed: Fields) -> Submodel:
    features = None
    if packed["features"] is not None:
        features = FeatureMap(tuple(KINDS[one["kind"]].unpack(one) for one in packed["features"]))
    if "trees" in packed:
        trees = unpack_trees(packed["trees"])
        tables = by_tree(packed["node_scores"], trees)
        return Submodel(Ensemble(trees, tables, by_vote=False), features)
    binary = BinaryTrees(
        sizes=packed["sizes"].astype(np.intp),
        feature=packed["feature"].astype(np.int32),
        threshold=packed["thresholds"][packed["cut"]],
        missing_left=packed["missing_left"],
        value=packed["values"].astype(np.float64),
        class_weights=packed["class_weights"],
    )
    return Submodel(binary, features)


def _check_submodel(packed: Fields, n_categories: NDArray[np.intp], n_outputs: int) -> None:
    is_binary = type(packed) is dict and "trees" not in packed
    names = _BINARY if is_binary else ("trees", "node_scores")
    check_keys(packed, (*names, "features"), "a submodel")
    if packed["features"] is not None:
        n_categories = np.full(_count_features(packed["features"], n_categories), -1)
    if is_binary:
        require(n_outputs == 1, "submodels is wrong")
        _check_binary_trees(packed, n_categories < 0)
    else:
        n_nodes = check_trees(packed["trees"], n_categories, max(n_outputs, 2))
        finite(packed, "node_scores", n_nodes, n_outputs)


def _check_binary_trees(packed: Fields, is_numeric: NDArray[np.bool_]) -> None:
    sizes = array(packed, "sizes", np.int32, None).astype(np.int64)
    feature = either_array(packed, "feature", np.int16, np.int32, None)
    n_nodes, is_split = len(feature), feature >= 0
    require(len(sizes) and sizes.min() > 0 and sizes.sum() == n_nodes, "a tree has the wrong size")
    n_splits = np.add.reduceat(is_split, first_nodes(sizes), dtype=np.int64)
    require((2 * n_splits == sizes - 1).all(), "a tree's children are not its nodes")
    parents = np.flatnonzero(is_split)
    require((parents < child_nodes(sizes)[::2]).all(), "a tree has a cycle")
    is_in_range = feature.min() >= -1 and feature.max() < len(is_numeric)
    require(
        is_in_range and is_numeric[feature[parents]].all(),
        "a tree splits on a feature that is not there",
    )
    thresholds = array(packed, "thresholds", np.float64, None)
    cut = either_array(packed, "cut", np.int16, np.int32, len(parents))
    require(
        ((cut >= 0) & (cut < len(thresholds))).all() and not np.isnan(thresholds).any(),
        "a split has no threshold",
    )
    array(packed, "missing_left", bool, len(parents))
    values = either_array(packed, "values", np.float32, np.float64, n_nodes - len(parents))
    weights = either_array(packed, "class_weights", np.float32, np.float64, len(values), 2)
    require(
        (np.abs(values) < _LARGEST).all() and ((weights > 0) & (weights < _LARGEST)).all(),
        "a leaf holds a number out of range",
    )


def _count_features(encoders: list[Fields], n_categories: NDArray[np.intp]) -> int:
    require(type(encoders) is list, "features is not a list")
    count = 0
    for packed in encoders:
        require(type(packed) is dict and packed.get("kind") in KINDS, "a feature's kind is unknown")
        own = dict(packed)
        count += KINDS[own.pop("kind")].check(own, n_categories)
    return count
