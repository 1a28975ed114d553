"""A model's scores as a graph."""

import numpy as np
from numpy.typing import NDArray
from onnx.checker import MAXIMUM_PROTOBUF

from csboost._costboost.features.base import FeatureMap
from csboost._model import TreeModel
from csboost._tree.binary import BinaryTrees
from csboost._tree.ensemble import Ensemble
from csboost.export._binary import TwoWayNodes, as_binary
from csboost.export._features import FeatureWriter
from csboost.export._graph import Graph, Pass, Tensor, integers
from csboost.export._inputs import refuse_infinity
from csboost.export._routing import first_stops, walk_on
from csboost.export._tree_ensemble import binary_scores

# The tree operator's output is float32, which holds the number of any node below this.
MAX_NODES = 1 << 24
_NUMBERS_AT_A_TIME = 1 << 20  # in the largest tensor of a block of rows
_SLACK = 1e-6  # by which a later class must beat an earlier one, as in the kernels


def scores(graph: Graph, X: Tensor, model: TreeModel) -> Tensor:
    """`TreeModel.scores` before the intercept is added, as [row, output]."""
    writer, each = FeatureWriter(graph, X), []
    zero = refuse_infinity(graph, X)
    for submodel in model.submodels:
        inputs, n_categories = X, model.schema.n_categories
        if isinstance(submodel.features, FeatureMap):
            inputs = writer.write(submodel.features)
            n_categories = np.zeros(len(submodel.features.sources), np.int32)
        if isinstance(submodel.ensemble, BinaryTrees):
            each.append(binary_scores(graph, inputs, submodel.ensemble))
        else:
            each.append(_shared_scores(graph, inputs, submodel.ensemble, n_categories))
    return graph.op("Add", graph.op("Concat", *each, axis=1), graph.cast(zero, np.float64))


def _shared_scores(
    graph: Graph, X: Tensor, ensemble: Ensemble, n_categories: NDArray[np.int32]
) -> Tensor:
    """For trees of any kind, with every sum in our order so that ties fall the same way."""
    op, forest = graph.op, as_binary(ensemble.trees, n_categories)
    n_trees, n_columns = len(ensemble.trees), len(n_categories)
    n_outputs = ensemble.tables[0].shape[1]
    by_node = [tree.proba for tree in ensemble.trees] if ensemble.by_vote else ensemble.tables
    n_nodes = len(forest.feature)
    if n_nodes > MAX_NODES or n_nodes * by_node[0][0].nbytes > MAXIMUM_PROTOBUF:
        raise too_large()
    table = np.concatenate(by_node)[forest.origin]
    table[np.array(forest.feature) >= 0] = 0  # to which the walk adds
    width = table.shape[1]
    outputs = graph.tensor(table)
    bounds = _block_bounds(graph, X, n_columns, forest, width)

    def block(number: Tensor) -> Pass:
        start, stop = (op("Gather", bounds, op("Add", number, integers(k))) for k in range(2))
        rows = op("Slice", X, start, stop)
        stops = first_stops(graph, rows, forest)
        pairs, leaves, fractions = walk_on(graph, rows, n_columns, forest, stops)
        parts = op("Mul", _rows(graph, outputs, width, leaves), graph.reshape(fractions, -1, 1))
        places = op("Expand", graph.reshape(pairs, -1, 1), integers(1, width))
        whole = _rows(graph, outputs, width, stops)
        each = op("ScatterElements", whole, places, parts, reduction="add")
        if ensemble.by_vote:
            classes = graph.reshape(majority(graph, each, width), -1, n_trees)
            cast = op("Add", classes, np.arange(n_trees, dtype=np.int64) * width)
            votes = graph.tensor(np.concatenate(ensemble.tables))
            each = _rows(graph, votes, n_outputs, graph.reshape(cast, -1))
        # ReduceSum may add in any order.
        sums = op("CumSum", graph.reshape(each, -1, n_trees, n_outputs), np.int64(1))
        return Pass(pieces=[op("Gather", sums, np.int64(-1), axis=1)])

    n_blocks = op("Sub", op("Size", bounds), np.int64(1))
    return graph.loop(block, times=n_blocks, empties=[np.empty((0, n_outputs))])[0]


def majority(graph: Graph, proba: Tensor, n_classes: int) -> Tensor:
    """Each row's class: the first, unless a later one beats it."""
    op = graph.op
    by_class = op("Transpose", proba)

    def challenge(number: Tensor, leader: Tensor, lead: Tensor) -> Pass:
        rival = op("Add", number, np.int64(1))
        share = op("Gather", by_class, rival)
        beats = op("Greater", op("Sub", share, lead), _SLACK)
        return Pass([op("Where", beats, rival, leader), op("Where", beats, share, lead)])

    first = op("Expand", integers(0), graph.length(proba))
    state = [(first, np.int64), (op("Gather", by_class, np.int64(0)), np.float64)]
    return graph.loop(challenge, times=np.int64(n_classes - 1), state=state)[0]


def too_large() -> ValueError:
    return ValueError(
        "This model is too large for ONNX, whose files hold at most 2 GB. Use fewer or shallower "
        "trees."
    )


def _rows(graph: Graph, table: Tensor, width: int, positions: Tensor) -> Tensor:
    places = graph.reshape(positions, -1, 1)
    if width > 1:
        places = graph.op("Expand", places, integers(1, width))
    return graph.op("GatherElements", table, places)


def _block_bounds(
    graph: Graph, X: Tensor, n_columns: int, forest: TwoWayNodes, width: int
) -> Tensor:
    """Cut the rows into blocks that fit a fixed amount of memory, however many are shared."""
    op = graph.op
    # A row ends at one leaf of each tree, and at most one more for each split that shares it.
    splits = [j for node, j in enumerate(forest.feature) if j >= 0 and forest.shares_rows(node)]
    by_column = np.bincount(np.array(splits, np.intp), minlength=n_columns).astype(np.float32)
    extra = op("MatMul", graph.cast(op("IsNaN", X), np.float32), by_column[:, np.newaxis])
    ends = op("Add", graph.cast(graph.reshape(extra, -1), np.int64), integers(len(forest.roots)))
    budget = integers(max(_NUMBERS_AT_A_TIME // width, 1))
    blocks = op("Div", op("CumSum", ends, np.int64(0), exclusive=1), budget)
    no_block = integers(-1)
    padded = op("Concat", no_block, blocks, axis=0), op("Concat", blocks, no_block, axis=0)
    return graph.where(op("Not", op("Equal", *padded)))
