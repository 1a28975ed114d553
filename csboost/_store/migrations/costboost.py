"""The older forms of a CostBoostClassifier."""

import numpy as np

from csboost._store.field_checks import array, check_keys, finite, require
from csboost._utils.typing import Fields, Floats

_DATE_PARTS = {1: "month", 2: "day_of_month", 3: "weekday", 4: "time_of_day"}


def to_version_3(attributes: Fields, state: Fields) -> None:
    if "trees" in state or "submodels" in state:
        state["vocabularies"], state["anchor"] = [], None
    if "trees" in state:
        # Format 1 had one sequence of trees with many-way splits, and kept no importances.
        trees, node_scores = state.pop("trees"), state.pop("node_scores")
        state["importances"] = split_importances(trees, node_scores, len(state["columns"]))
        state["submodels"] = [{"trees": trees, "node_scores": node_scores, "features": None}]
    elif "submodels" in state:
        state["submodels"] = [
            submodel | {"features": listed_features(submodel["features"])}
            for submodel in state["submodels"]
        ]


def split_importances(trees: Fields, node_scores: Floats, n_columns: int) -> Floats:
    """Each column's share of how far the splits move the training rows' log odds."""
    sizes = array(trees, "sizes", np.int32, None).astype(np.int64)
    n_children = array(trees, "n_children", np.int32, int(sizes.sum())).astype(np.int64)
    n_nodes = len(n_children)
    require(
        sizes.min() > 0 and n_children.min() >= 0 and n_children.sum() == n_nodes - len(sizes),
        "a tree's children are not its nodes",
    )
    feature = array(trees, "feature", np.int32, n_nodes)
    weights = finite(trees, "class_weights", n_nodes, None, low=0).sum(axis=1)
    finite({"node_scores": node_scores}, "node_scores", n_nodes, None)
    children = np.delete(np.arange(n_nodes), np.cumsum(sizes) - sizes)
    parents = np.repeat(np.arange(n_nodes), n_children)
    steps = np.abs(node_scores[children] - node_scores[parents]).sum(axis=1)
    moved = np.zeros(n_columns)
    with np.errstate(over="ignore", invalid="ignore"):
        np.add.at(moved, feature[parents], steps * weights[children])
        return moved / (moved.sum() or 1)


def listed_features(features: Fields | None) -> list[Fields] | None:
    """Format 2 had a table of numbers and parts of dates, and then look-ups of no stated kind."""
    if features is None:
        return None
    check_keys(features, ("numbers", "encodings"), "features")
    listed: list[Fields] = []
    for column, part in array(features, "numbers", np.int32, None, 2).tolist():
        if part == 0:
            listed.append({"kind": "number", "column": column})
        else:
            listed.append({"kind": "date_part", "column": column, "part": _DATE_PARTS[part]})
    for encoding in features["encodings"]:
        lookup = dict(encoding)
        if lookup["centred"] is not None:
            listed.append({"kind": "deviation"} | lookup)
            continue
        del lookup["centred"]
        kind = "category" if len(lookup["factors"]) == 1 else "crossing"
        listed.append({"kind": kind} | lookup)
    return listed
