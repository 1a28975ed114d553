"""Trees that never share a row, as one node of ONNX's TreeEnsemble operator."""

import numpy as np
from onnx import numpy_helper

from csboost._tree.ensemble import BinaryTrees
from csboost._tree.features import FeatureMap
from csboost.export._features import Features
from csboost.export._graph import Graph, Tensor, integers

_ML_OPSET = 5  # the first that has the operator
_BRANCH_LEQ = 0


def binary_scores(
    graph: Graph, X: Tensor, trees: BinaryTrees, feature_map: FeatureMap | None, features: Features
) -> Tensor:
    """The sum over the trees, as [row, 1]."""
    is_split = trees.feature >= 0
    roots = np.cumsum(trees.sizes) - trees.sizes
    # The operator has no tree without a split.
    constant = trees.value[roots[trees.sizes == 1]].sum()
    if not is_split.any():
        return graph.op(
            "Expand", constant, graph.op("Concat", graph.length(X), integers(1), axis=0)
        )

    columns = trees.feature[is_split].astype(np.intp)
    if feature_map is not None:
        used, columns = np.unique(columns, return_inverse=True)
        X = features.of(feature_map, used)
    # Splits and leaves are numbered apart. All nodes but the roots are pairs of children.
    number = np.where(is_split, np.cumsum(is_split), np.cumsum(~is_split)) - 1
    left, right = np.delete(np.arange(len(is_split)), roots).reshape(-1, 2).T
    graph.opsets["ai.onnx.ml"] = _ML_OPSET
    sums = graph.op(
        "TreeEnsemble",
        X,
        domain="ai.onnx.ml",
        n_targets=1,
        tree_roots=number[roots[trees.sizes > 1]].tolist(),
        nodes_featureids=columns.tolist(),
        nodes_modes=numpy_helper.from_array(np.full(len(columns), _BRANCH_LEQ, np.uint8)),
        nodes_splits=numpy_helper.from_array(trees.threshold[is_split]),
        nodes_missing_value_tracks_true=trees.missing_left[is_split].astype(int).tolist(),
        nodes_truenodeids=number[left].tolist(),
        nodes_trueleafs=(~is_split[left]).astype(int).tolist(),
        nodes_falsenodeids=number[right].tolist(),
        nodes_falseleafs=(~is_split[right]).astype(int).tolist(),
        leaf_targetids=[0] * int((~is_split).sum()),
        leaf_weights=numpy_helper.from_array(trees.value[~is_split]),
    )
    return graph.op("Add", sums, constant) if constant else sums
