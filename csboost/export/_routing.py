"""Sends rows down the trees.

ONNX's tree operator is fast, but cannot share a row among branches. So it takes each row as far as
it can in each tree, and ordinary tensor operators walk on with the few that have met a missing
value.

A node goes by its number in a `TwoWayNodes`. A split's number has the count of nodes taken off: a
negative position finds the same item of a table, and its sign tells a split from a leaf.
"""

from dataclasses import dataclass, field

import numpy as np
from onnx import numpy_helper

from csboost.export._binary import TwoWayNodes
from csboost.export._graph import Graph, Pass, Tensor, integers

# onnxruntime loads the operator's trees by recursion, so deeper levels are left to the walk.
_DEEPEST = 200
# The operator keeps a sum for each tree and row of a batch, and these should stay in the cache.
_TREES_AT_A_TIME = 64
_IF_TRUE, _IF_FALSE = 3, 4  # places in a link


@dataclass
class _Operator:
    """The attributes of one TreeEnsembleRegressor, with a target for each tree."""

    # (tree, node, column, where to if true, where to if false, whether a missing value counts as
    # true)
    links: list[list[int]] = field(default_factory=list)
    thresholds: list[float] = field(default_factory=list)
    stops: list[tuple[int, int, int]] = field(
        default_factory=list
    )  # (tree, node, its signed number)

    def add_tree(self, forest: TwoWayNodes, root: int, tree: int) -> None:
        first = len(self.links)

        def add(into: tuple[int, int] | None, node: int, missing_is_true: bool = False) -> int:
            place = len(self.links)
            self.links.append(
                [tree, place - first, max(forest.feature[node], 0), 0, 0, missing_is_true]
            )
            self.thresholds.append(forest.threshold[node])
            if into:
                self.links[into[0]][into[1]] = place - first
            return place

        def stop(into: tuple[int, int] | None, node: int) -> None:
            signed = node - len(forest.feature) * (forest.feature[node] >= 0)
            self.stops.append((tree, add(into, node) - first, signed))

        # (node, the link that leads to it, its depth, the columns known to hold a value)
        stack: list[tuple[int, tuple[int, int] | None, int, frozenset[int]]]
        stack = [(root, None, 0, frozenset())]
        while stack:
            node, into, depth, known = stack.pop()
            column = forest.feature[node]
            if column < 0 or depth == _DEEPEST:
                stop(into, node)
                continue
            if column in known or not forest.shares_rows(node):
                split = last = add(into, node, column not in known and forest.share[node + 1] > 0)
            else:
                # Only a missing value fails the split and then passes its twin.
                split = add(into, node)
                last = add((split, _IF_FALSE), node, missing_is_true=True)
                stop((last, _IF_TRUE), node)
                known |= {column}
            stack.append((forest.right[node], (last, _IF_FALSE), depth + 1, known))
            stack.append((node + 1, (split, _IF_TRUE), depth + 1, known))

    def write(self, graph: Graph, X: Tensor) -> Tensor:
        trees, nodes, columns, if_true, if_false, missing_is_true = np.array(self.links).T.tolist()
        stop_trees, stop_nodes, numbers = np.array(self.stops).T.tolist()
        return graph.op(
            "TreeEnsembleRegressor",
            X,
            domain="ai.onnx.ml",
            n_targets=trees[-1] + 1,
            nodes_treeids=trees,
            nodes_nodeids=nodes,
            nodes_featureids=columns,
            nodes_modes=["BRANCH_LEQ" if child else "LEAF" for child in if_true],
            nodes_values_as_tensor=numpy_helper.from_array(np.array(self.thresholds)),
            nodes_truenodeids=if_true,
            nodes_falsenodeids=if_false,
            nodes_missing_value_tracks_true=missing_is_true,
            target_treeids=stop_trees,
            target_nodeids=stop_nodes,
            target_ids=stop_trees,
            target_weights=list(map(float, numbers)),
        )


def first_stops(graph: Graph, X: Tensor, forest: TwoWayNodes) -> Tensor:
    """The node that each row reaches whole, as a vector of [row, tree]."""
    parts = []
    for start in range(0, len(forest.roots), _TREES_AT_A_TIME):
        operator = _Operator()
        for tree, root in enumerate(forest.roots[start : start + _TREES_AT_A_TIME]):
            operator.add_tree(forest, root, tree)
        parts.append(operator.write(graph, X))
    return graph.cast(graph.reshape(graph.op("Concat", *parts, axis=1), -1), np.int64)


def walk_on(
    graph: Graph, X: Tensor, n_columns: int, forest: TwoWayNodes, stops: Tensor
) -> list[Tensor]:
    """For the `stops` that are splits: (position in `stops`, leaf, fraction of the row).

    The leaves come from left to right, which is the order in which our own kernel adds them up.
    """
    op, take, zero = graph.op, graph.take, integers(0)
    feature, size = np.array(forest.feature, np.int64), len(forest.feature)
    children = np.column_stack([np.arange(size) + (feature >= 0), forest.right]).ravel()
    children = np.where(feature[children] < 0, children, children - size).astype(np.int64)
    cells = graph.reshape(X, -1)

    def any_in(vector: Tensor) -> Tensor:
        return op("Squeeze", op("Greater", graph.length(vector), zero))

    def step(_: Tensor, pairs: Tensor, nodes: Tensor, fractions: Tensor) -> Pass:
        row_starts = op("Mul", op("Div", pairs, integers(len(forest.roots))), integers(n_columns))
        values = take(cells, op("Add", row_starts, take(feature, nodes)))
        thresholds = take(np.array(forest.threshold), nodes)
        # NaN fails both comparisons, and so goes both ways.
        shut = [
            op("Unsqueeze", op(kind, values, thresholds), zero)
            for kind in ("Greater", "LessOrEqual")
        ]
        moves = op("NonZero", op("Not", op("Concat", *shut, axis=0)))
        sides, sources = (op("Gather", moves, np.int64(k)) for k in range(2))
        nodes = take(children, op("Add", op("Mul", take(nodes, sources), integers(2)), sides))
        is_missing = take(op("IsNaN", values), sources)
        shares = op("Where", is_missing, take(np.array(forest.share), nodes), 1.0)
        parts = [take(pairs, sources), nodes, op("Mul", take(fractions, sources), shares)]
        is_left, at_split = op("Greater", parts[2], 0.0), op("Less", nodes, zero)
        going = graph.where(op("And", is_left, at_split))
        ended = graph.where(op("And", is_left, op("Not", at_split)))
        return Pass([take(p, going) for p in parts], [take(p, ended) for p in parts], any_in(going))

    pairs = graph.where(op("Less", stops, zero))
    whole = op("Expand", 1.0, graph.length(pairs))
    ends = graph.loop(
        step,
        start=any_in(pairs),
        state=[(pairs, np.int64), (take(stops, pairs), np.int64), (whole, np.float64)],
        empties=[integers(), integers(), np.empty(0)],
    )[3:]
    leaves, order = graph.op_with_outputs(2, "TopK", ends[1], graph.length(ends[1]), largest=0)
    return [take(ends[0], order), leaves, take(ends[2], order)]
