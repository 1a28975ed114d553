"""A fitted CostBoost's model as plain data, and its checks (docs/model-format.md)."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.description import check_description, optional_keys
from csboost._data.schema import Schema
from csboost._model import Link, Submodel, TreeModel
from csboost._store.checks import Stored, array, check_keys, finite, require
from csboost._tree.ensemble import Ensemble
from csboost._tree.features import Encoding, Factor, FeatureMap, Number, Part
from csboost._tree.storage import binary_ensemble, by_tree, check_trees, pack_trees, unpack_trees
from csboost._utils.typing import Fields, Floats

_TREES = ("sizes", "feature", "thresholds", "cut", "missing_left", "values", "class_weights")


def pack(model: TreeModel, importances: Floats | None) -> Fields:
    state = {"columns": model.schema.packed, "intercept": model.intercept}
    # The trees of format 1 have many-way splits and a value at every node, and keep their form.
    if importances is None:
        trees, tables = model.ensemble.trees, model.ensemble.tables
        return state | {"trees": pack_trees(trees), "node_scores": np.concatenate(tables)}
    return state | {
        "submodels": list(map(_pack_submodel, model.submodels)),
        "importances": importances,
    }


def unpack(state: Fields) -> TreeModel:
    schema, intercept = Schema.unpack(state["columns"]), state["intercept"]
    if "trees" in state:
        trees = unpack_trees(state["trees"])
        ensemble = Ensemble(trees, by_tree(state["node_scores"], trees), by_vote=False)
        return TreeModel.of(schema, ensemble, Link.LOGIT, intercept=intercept)
    submodels = tuple(map(_unpack_submodel, state["submodels"]))
    link = Link.LOGIT if len(submodels) == 1 else Link.ONE_VS_REST
    return TreeModel(schema, submodels, link, intercept)


def check(stored: Stored) -> None:
    fitted, state = stored.fitted, stored.state
    n_classes, n_features = stored.has(
        "n_rounds_ pos_label_ stop_reason_ validation_loss_",
        f"columns intercept class_weights {optional_keys(stored)} "
        + ("trees node_scores" if "trees" in state else "submodels importances"),
    )
    n_outputs, n_categories = 1 if n_classes == 2 else n_classes, stored.columns()
    if "trees" in state:
        n_nodes = check_trees(state["trees"], n_categories, n_classes)
        finite(state, "node_scores", n_nodes, n_outputs)
    else:
        submodels = state["submodels"]
        require(type(submodels) is list and len(submodels) == n_outputs, "submodels is wrong")
        for submodel in submodels:
            _check_submodel(submodel, n_categories)
        finite(state, "importances", n_features, low=0)
    check_description(stored, n_classes)
    finite(state, "intercept", n_outputs)
    finite(state, "class_weights", n_classes, low=0)
    array(fitted, "validation_loss_", np.float64, None)
    require(
        type(fitted["n_rounds_"]) is int and type(fitted["stop_reason_"]) is str,
        "n_rounds_ or stop_reason_ is of the wrong type",
    )


def _pack_submodel(submodel: Submodel) -> Fields:
    trees = pack_trees(submodel.ensemble.trees)
    is_split = trees["feature"] >= 0
    thresholds, cut = np.unique(trees["threshold"][is_split], return_inverse=True)
    values = np.concatenate(submodel.ensemble.tables)[~is_split, 0]
    packed = (
        trees["sizes"],
        _narrowed(trees["feature"], np.int16),
        thresholds,
        _narrowed(cut.astype(np.int32), np.int16),
        trees["missing_to"][is_split] % 2 == 1,
        _narrowed(values, np.float32),
        _narrowed(trees["class_weights"][~is_split], np.float32),
    )
    features = None
    if submodel.features is not None:
        features = {
            "numbers": np.array(submodel.features.numbers, np.int32).reshape(-1, 2),
            "encodings": [
                {
                    "factors": list(map(tuple, factors)),
                    "keys": _narrowed(keys, np.int32),
                    "values": values,
                    "centred": centred and tuple(centred),
                }
                for factors, keys, values, centred in submodel.features.encodings
            ],
        }
    return dict(zip(_TREES, packed, strict=True)) | {"features": features}


def _narrowed(values: NDArray[Any], dtype: type) -> NDArray[Any]:
    """In the smaller type, if that holds them exactly."""
    with np.errstate(over="ignore"):
        narrow: NDArray[Any] = values.astype(dtype)
    return narrow if (narrow == values).all() else values


def _unpack_submodel(packed: Fields) -> Submodel:
    sizes, feature, thresholds, cut, *others = (packed[name] for name in _TREES)
    ensemble = binary_ensemble(sizes, feature, thresholds[cut], *others)
    if (features := packed["features"]) is None:
        return Submodel(ensemble)
    numbers = tuple(Number(*one) for one in features["numbers"].tolist())
    encodings = tuple(
        Encoding(
            tuple(Factor(*f) for f in one["factors"]),
            one["keys"].astype(np.int64),
            one["values"],
            one["centred"] and Factor(*one["centred"]),
        )
        for one in features["encodings"]
    )
    return Submodel(ensemble, FeatureMap(numbers, encodings))


def _either(fields: Fields, name: str, narrow: type, wide: type, *shape: int | None) -> Any:
    is_narrow = getattr(fields[name], "dtype", None) == narrow
    return array(fields, name, narrow if is_narrow else wide, *shape)


def _check_submodel(packed: Fields, n_categories: NDArray[np.intp]) -> None:
    check_keys(packed, (*_TREES, "features"), "a submodel")
    is_numeric = n_categories < 0
    if packed["features"] is not None:
        is_numeric = np.ones(_count_features(packed["features"], n_categories), bool)
    sizes = array(packed, "sizes", np.int32, None).astype(np.int64)
    feature = _either(packed, "feature", np.int16, np.int32, None)
    n, is_split = len(feature), feature >= 0
    require(len(sizes) and sizes.min() > 0 and sizes.sum() == n, "a tree has the wrong size")
    roots = np.cumsum(sizes) - sizes
    require(
        (2 * np.add.reduceat(is_split, roots, dtype=np.int64) == sizes - 1).all(),
        "a tree's children are not its nodes",
    )
    parents = np.flatnonzero(is_split)
    require((parents < np.delete(np.arange(n), roots)[::2]).all(), "a tree has a cycle")
    require(
        feature.min() >= -1
        and feature.max() < len(is_numeric)
        and is_numeric[feature[parents]].all(),
        "a tree splits on a feature that is not there",
    )
    thresholds = array(packed, "thresholds", np.float64, None)
    cut = _either(packed, "cut", np.int16, np.int32, len(parents))
    require(
        ((cut >= 0) & (cut < len(thresholds))).all() and not np.isnan(thresholds).any(),
        "a split has no threshold",
    )
    array(packed, "missing_left", bool, len(parents))
    values = _either(packed, "values", np.float32, np.float64, n - len(parents))
    weights = _either(packed, "class_weights", np.float32, np.float64, len(values), 2)
    require(
        (np.abs(values) < np.float64(1e250)).all()
        and ((weights > 0) & (weights < np.float64(1e250))).all(),
        "a leaf holds a number out of range",
    )


def _count_features(features: Fields, n_categories: NDArray[np.intp]) -> int:
    check_keys(features, ("numbers", "encodings"), "features")
    columns, parts = array(features, "numbers", np.int32, None, 2).T
    require(
        ((columns >= 0) & (columns < len(n_categories)) & (parts >= 0) & (parts < len(Part))).all(),
        "a feature has no column",
    )
    require(type(features["encodings"]) is list, "encodings is not a list")
    count = len(columns)
    for encoding in features["encodings"]:
        check_keys(encoding, ("factors", "keys", "values", "centred"), "an encoding")
        require(type(encoding["factors"]) is list and encoding["factors"], "factors is wrong")
        n_keys = math.prod(_count_levels(factor, n_categories) for factor in encoding["factors"])
        require(n_keys < 2**62, "an encoding has too many keys")
        if (centred := encoding["centred"]) is not None:
            require(
                _count_levels(centred, n_categories) and centred[2] is not None, "centred is wrong"
            )
        keys = _either(encoding, "keys", np.int32, np.int64, None)
        is_sorted = (keys[1:] > keys[:-1]).all()
        require(is_sorted and ((keys >= 0) & (keys < n_keys)).all(), "an encoding's keys are wrong")
        values = array(encoding, "values", np.float32, len(keys) + 1, None)
        require(values.shape[1] and not np.isinf(values).any(), "an encoding's values are wrong")
        count += values.shape[1]
    return count


def _count_levels(factor: Any, n_categories: NDArray[np.intp]) -> int:
    column, n_levels, edges = factor
    is_there = type(column) is type(n_levels) is int and 0 <= column < len(n_categories)
    require(is_there and n_levels > 1, "a factor has no column")
    if edges is not None:
        array({"edges": edges}, "edges", np.float64, n_levels - 2)
    suits = n_levels == n_categories[column] + 1 if edges is None else n_categories[column] < 0
    require(suits, "a factor does not suit its column")
    return n_levels
