"""From scores to each row's class number and probabilities, as each kind of model does it."""

from typing import Any

import numpy as np

from csboost._base import trees_of
from csboost._costboost.adjusting import log_weights_of
from csboost._costboost.predictor import costs_of
from csboost._costs.decision import bayes_threshold, regrets
from csboost._model import Link
from csboost.export._graph import Graph, Pass, Tensor, integers
from csboost.export._scores import majority


def of_tree(graph: Graph, scores: Tensor, model: Any) -> tuple[Tensor, Tensor]:
    return majority(graph, scores, len(model.classes_)), scores


def of_booster(graph: Graph, scores: Tensor, model: Any) -> tuple[Tensor, Tensor]:
    op, n_classes = graph.op, len(model.classes_)
    scaled = op("Mul", scores, 2 / max(trees_of(model).max_score, 1e-300))
    # Rounding must not make a tie of a win.
    if n_classes == 2:
        wins, second = op("Greater", scores, 0.0), _expit(graph, scaled)
        is_hidden = op("And", wins, op("Equal", second, 0.5))
        second = op("Where", is_hidden, np.nextafter(0.5, 1), second)
        return _numbered(graph, wins), op("Concat", op("Sub", 1.0, second), second, axis=1)
    winners, proba = op("ArgMax", scores, axis=1), op("Softmax", scaled)
    is_hidden = op("Not", op("Equal", op("ArgMax", proba, axis=1), winners))
    is_winner = op("Equal", winners, np.arange(n_classes, dtype=np.int64))
    above = op("Mul", op("ReduceMax", proba, integers(1)), np.nextafter(1, 2))
    return graph.reshape(winners, -1), op("Where", op("And", is_hidden, is_winner), above, proba)


def of_costboost(graph: Graph, scores: Tensor, model: Any) -> tuple[Tensor, Tensor]:
    op, matrix, trees = graph.op, costs_of(model, None, 0).matrix, trees_of(model)
    log_odds = op("Add", scores, trees.intercept)
    if len(matrix) > 2:
        if trees.link is Link.ONE_VS_REST:
            log_proba = _one_vs_rest_log_proba(graph, log_odds, len(matrix), trees.anchor)
            log_odds = op("Add", log_proba, log_weights_of(trees))
        proba = op("Softmax", log_odds)
        return op("ArgMin", expected_costs(graph, proba, matrix), axis=1, keepdims=0), proba
    low, high = _expit(graph, op("Neg", log_odds)), _expit(graph, log_odds)
    if (threshold := bayes_threshold(matrix)) is not None:
        wins = op("Greater", log_odds, threshold)
    else:
        first, second = regrets(matrix)
        wins = op("Greater", op("Mul", high, second), op("Mul", low, first))
    return _numbered(graph, wins), op("Concat", low, high, axis=1)


def _one_vs_rest_log_proba(
    graph: Graph, log_odds: Tensor, n_classes: int, anchor: int | None
) -> Tensor:
    op, reconciled = graph.op, _reconciled(graph, log_odds, n_classes)
    log_proba = _log_expit(graph, reconciled)
    if anchor is None:
        return log_proba
    own, moved = (op("Gather", one, integers(anchor), axis=1) for one in (log_odds, reconciled))
    scale = op("Sub", _log_expit(graph, op("Neg", own)), _log_expit(graph, op("Neg", moved)))
    is_anchor = np.arange(n_classes) == anchor
    return op("Where", is_anchor, _log_expit(graph, own), op("Add", log_proba, scale))


def _reconciled(graph: Graph, log_odds: Tensor, n_classes: int) -> Tensor:
    """The Newton steps of `one_vs_rest.reconcile`, as many as any row needs."""
    op, by_row = graph.op, integers(1)
    is_top = op("Equal", op("ArgMax", log_odds, axis=1), np.arange(n_classes, dtype=np.int64))
    top, rest = op("ReduceMax", log_odds, by_row), op("Where", is_top, -np.inf, log_odds)

    def improve(_: Tensor, shift: Tensor) -> Pass:
        p = _expit(graph, op("Sub", rest, shift))
        others = op("Max", op("ReduceSum", p, by_row), 1e-300)
        spread = op("ReduceSum", op("Mul", p, op("Sub", 1.0, p)), by_row)
        left = op("Max", _expit(graph, op("Sub", shift, top)), 1e-300)
        slope = op("Add", op("Div", spread, others), op("Sub", 1.0, left))
        return Pass([op("Add", shift, op("Div", op("Log", op("Div", others, left)), slope))])

    first = op("Mul", op("Add", top, op("ReduceMax", rest, by_row)), 0.5)
    (shift,) = graph.loop(improve, times=np.int64(6), state=[(first, np.float64)])
    return op("Sub", log_odds, shift)


def expected_costs(graph: Graph, proba: Tensor, matrix: Any) -> Tensor:
    """`proba @ matrix`, added up class by class whatever rows come together."""
    op = graph.op

    def add_class(number: Tensor, total: Tensor) -> Pass:
        share = graph.reshape(op("Gather", proba, number, axis=1), -1, 1)
        return Pass([op("Add", total, op("Mul", share, op("Gather", matrix, number)))])

    shape = op("Concat", graph.length(proba), integers(matrix.shape[1]), axis=0)
    zeros = op("Expand", 0.0, shape)
    return graph.loop(add_class, times=np.int64(len(matrix)), state=[(zeros, np.float64)])[0]


def _expit(graph: Graph, values: Tensor) -> Tensor:
    # onnxruntime's Sigmoid loses the digits of a small probability.
    return graph.op("Reciprocal", graph.op("Add", graph.op("Exp", graph.op("Neg", values)), 1.0))


def _log_expit(graph: Graph, values: Tensor) -> Tensor:
    op = graph.op
    small = op("Exp", op("Neg", op("Abs", values)))
    return op("Sub", op("Min", values, 0.0), op("Log", op("Add", small, 1.0)))


def _numbered(graph: Graph, wins: Tensor) -> Tensor:
    return graph.reshape(graph.cast(wins, np.int64), -1)
