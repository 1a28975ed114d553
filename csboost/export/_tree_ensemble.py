"""Trees that never share a row, as one node of ONNX's TreeEnsemble operator."""

import numpy as np
from onnx import numpy_helper

from csboost._tree.binary import BinaryTrees, child_nodes, first_nodes
from csboost.export._graph import Graph, Tensor, integers

_ML_OPSET = 5  # the first that has the operator
_BRANCH_LEQ = 0


def binary_scores(graph: Graph, X: Tensor, trees: BinaryTrees) -> Tensor:
    """The sum over the trees, as [row, 1]."""
    is_split, roots = trees.is_split, first_nodes(trees.sizes)
    # Splits and leaves are numbered apart.
    number = np.where(is_split, np.cumsum(is_split), np.cumsum(~is_split)) - 1
    # The operator has no tree without a split.
    constant = trees.value[number[roots[trees.sizes == 1]]].sum()
    if not is_split.any():
        shape = graph.op("Concat", graph.length(X), integers(1), axis=0)
        return graph.op("Expand", constant, shape)

    left, right = child_nodes(trees.sizes).reshape(-1, 2).T
    graph.opsets["ai.onnx.ml"] = _ML_OPSET
    sums = graph.op(
        "TreeEnsemble",
        X,
        domain="ai.onnx.ml",
        n_targets=1,
        tree_roots=number[roots[trees.sizes > 1]].tolist(),
        nodes_featureids=trees.feature[is_split].tolist(),
        nodes_modes=numpy_helper.from_array(np.full(len(left), _BRANCH_LEQ, np.uint8)),
        nodes_splits=numpy_helper.from_array(trees.threshold),
        nodes_missing_value_tracks_true=trees.missing_left.astype(int).tolist(),
        nodes_truenodeids=number[left].tolist(),
        nodes_trueleafs=(~is_split[left]).astype(int).tolist(),
        nodes_falsenodeids=number[right].tolist(),
        nodes_falseleafs=(~is_split[right]).astype(int).tolist(),
        leaf_targetids=[0] * len(trees.value),
        leaf_weights=numpy_helper.from_array(trees.value),
    )
    return graph.op("Add", sums, constant) if constant else sums
