"""From the kernel's nodes for each round to a submodel, and to each feature's importance."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.boosting import NodeTotal, RoundTrees
from csboost._costboost.features.base import FeatureSet
from csboost._costboost.features.numbers import Number
from csboost._model import Submodel
from csboost._tree.binary import BinaryTrees, child_nodes, first_nodes, sum_upwards
from csboost._utils.typing import Floats


class _Nodes(NamedTuple):
    """The trees end to end, in order of round and model."""

    sizes: NDArray[np.int32]
    nodes: NDArray[Any]
    steps: Floats  # each node's value, times its round's learning rate
    totals: Floats  # [node, `NodeTotal`]


def mean_of_models(
    rounds: list[RoundTrees], features: FeatureSet, slope: float, unit: float
) -> BinaryTrees:
    """The mean of the models, times `slope`. A row of weight 1 counts `unit` in the totals."""
    sizes, nodes, steps, totals = _without_padding(rounds)
    is_split, n_models = nodes["feature"] >= 0, len(rounds[0].sizes)
    splits = nodes[is_split]
    class_weights = totals[~is_split, : NodeTotal.POSITIVE + 1] * (1 / unit)
    return BinaryTrees(
        sizes=sizes.astype(np.intp),
        feature=np.ascontiguousarray(nodes["feature"]),
        threshold=features.thresholds(splits["feature"], splits["cut"]),
        missing_left=splits["missing_left"].astype(bool),
        value=(steps[~is_split] * (slope / n_models)).astype(np.float32).astype(np.float64),
        # A leaf whose rows weigh next to nothing must still have class shares.
        class_weights=class_weights.clip(1e-30, 1e38).astype(np.float32),
    )


def assemble(trees: BinaryTrees, features: FeatureSet, n_columns: int) -> Submodel:
    """Trees that split on the `features`, with a map that makes only those that they use."""
    is_split = trees.is_split
    used, numbers = np.unique(trees.feature[is_split], return_inverse=True)
    feature_map = features.feature_map(used)
    columns = [one.column for one in feature_map.encoders if type(one) is Number]
    # Where the features are most of the columns as they stand, copying them would gain nothing.
    is_plain = len(columns) == len(used) and not 0 < 2 * len(used) < n_columns
    feature = trees.feature.copy()
    feature[is_split] = np.array(columns, np.int32)[numbers] if is_plain else numbers
    return Submodel(replace(trees, feature=feature), None if is_plain else feature_map)


def count_splits(rounds: list[RoundTrees], n_features: int) -> NDArray[np.intp]:
    """On each feature."""
    features = _without_padding(rounds).nodes["feature"]
    return np.bincount(features[features >= 0], minlength=n_features)


def held_out_gains(rounds: list[RoundTrees], n_features: int) -> Floats:
    """How much the splits on each feature lowered the held-out loss, to second order.

    A split that only fits noise gains nothing there, however many values its feature has.
    """
    sizes, nodes, steps, totals = _without_padding(rounds)
    is_split = nodes["feature"] >= 0
    # The totals are those after the step, and the gain needs the gradient halfway through it.
    halfway = totals[:, NodeTotal.HELD_OUT_GRADIENT]
    halfway = halfway + totals[:, NodeTotal.HELD_OUT_HESSIAN] * steps / 2
    gradients = sum_upwards(sizes, is_split, halfway)
    children, parents = child_nodes(sizes), np.flatnonzero(is_split).repeat(2)
    gains = gradients[children] * (steps[children] - steps[parents])
    return np.bincount(nodes["feature"][parents], gains, n_features).astype(np.float64)


def _without_padding(rounds: list[RoundTrees]) -> _Nodes:
    sizes = np.concatenate([one.sizes for one in rounds])
    padded = np.repeat([one.nodes.shape[1] for one in rounds], len(rounds[0].sizes))
    place = np.arange(padded.sum()) - np.repeat(first_nodes(padded), padded)
    is_node = place < np.repeat(sizes, padded)
    # As bytes, since NumPy is slow to join arrays with fields.
    node_bytes = np.concatenate([one.nodes.view(np.uint8).ravel() for one in rounds])
    nodes = node_bytes.view(rounds[0].nodes.dtype)[is_node]
    rates = np.repeat([one.learning_rate for one in rounds], [one.sizes.sum() for one in rounds])
    totals = np.concatenate([one.totals.reshape(-1, len(NodeTotal)) for one in rounds])
    return _Nodes(sizes, nodes, rates * nodes["value"], totals[is_node].astype(np.float64))
