"""From the kernel's nodes for each round to a submodel, and to each feature's importance."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.boosting import BoostedTrees, NodeTotal
from csboost._costboost.features.base import FeatureSet
from csboost._costboost.features.factors import distinct_keys
from csboost._costboost.features.numbers import Number
from csboost._model import Submodel
from csboost._tree.binary import BinaryTrees, child_nodes, sum_upwards
from csboost._utils.typing import Floats


def mean_of_models(
    trees: BoostedTrees, features: FeatureSet, slope: float, unit: float
) -> BinaryTrees:
    """The mean of the models, times `slope`. A row of weight 1 counts `unit` in the totals."""
    sizes, nodes, steps, totals = trees
    is_split, n_models = nodes["feature"] >= 0, sizes.shape[1]
    splits, leaves = nodes.take(np.flatnonzero(is_split)), np.flatnonzero(~is_split)
    class_weights = totals.take(leaves, axis=0)[:, : NodeTotal.POSITIVE + 1] * (1 / unit)
    return BinaryTrees(
        sizes=sizes.ravel().astype(np.intp),
        feature=np.ascontiguousarray(nodes["feature"]),
        threshold=features.thresholds(splits["feature"], splits["cut"]),
        missing_left=splits["missing_left"].astype(bool),
        value=(steps[leaves] * (slope / n_models)).astype(np.float32).astype(np.float64),
        # A leaf whose rows weigh next to nothing must still have class shares.
        class_weights=class_weights.clip(1e-30, 1e38).astype(np.float32),
    )


def assemble(trees: BinaryTrees, features: FeatureSet, n_columns: int) -> Submodel:
    """Trees that split on the `features`, with a map that makes only those that they use."""
    is_split = trees.is_split
    used, numbers = distinct_keys(trees.feature[is_split].astype(np.int64), len(features))
    feature_map = features.feature_map(used)
    columns = [one.column for one in feature_map.encoders if type(one) is Number]
    # Where the features are most of the columns as they stand, copying them would gain nothing.
    is_plain = len(columns) == len(used) and not 0 < 2 * len(used) < n_columns
    feature = trees.feature.copy()
    feature[is_split] = np.array(columns, np.int32)[numbers] if is_plain else numbers
    return Submodel(replace(trees, feature=feature), None if is_plain else feature_map)


def count_splits(trees: BoostedTrees, n_features: int) -> NDArray[np.intp]:
    """On each feature."""
    features = trees.nodes["feature"]
    return np.bincount(features + 1, minlength=n_features + 1)[1:]


def held_out_gains(trees: BoostedTrees, n_features: int) -> Floats:
    """How much the splits on each feature lowered the held-out loss, to second order.

    A split that only fits noise gains nothing there, however many values its feature has.
    """
    sizes, nodes, steps, totals = trees.sizes.ravel(), trees.nodes, trees.steps, trees.totals
    is_split = nodes["feature"] >= 0
    # The totals are those after the step, and the gain needs the gradient halfway through it.
    halfway = totals[:, NodeTotal.HELD_OUT_HESSIAN] * steps / 2
    halfway += totals[:, NodeTotal.HELD_OUT_GRADIENT]
    gradients = sum_upwards(sizes, is_split, halfway)
    children, parents = child_nodes(sizes), np.flatnonzero(is_split).repeat(2)
    gains = gradients[children] * (steps[children] - steps[parents])
    return np.bincount(nodes["feature"][parents], gains, n_features).astype(np.float64)
