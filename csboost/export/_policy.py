"""A policy's `predict`, on top of its estimator's probabilities."""

from functools import partial, reduce
from typing import Any

import numpy as np
from onnx import TensorProto, ValueInfoProto

from csboost._costs.expressions import ColumnSum
from csboost._policy.action_rule import ActionRule
from csboost._policy.allocation import LEAST_DIVISOR, ROUNDING
from csboost._policy.base import Policy
from csboost._policy.capacities import ActionLimit
from csboost._policy.flag_rule import FlagRule
from csboost._policy.queries import checks_fit, dropped_columns_of, prices_of, row_rule_of
from csboost.export._decisions import expected_costs
from csboost.export._graph import Graph, Tensor, check_text, declare, integers

_UNSOUND = "A cost or an effort is missing or infinite, or an effort or a capacity is negative"


class PolicyInputs:
    """The estimator's inputs, with any column that only costs, efforts or capacities read."""

    def __init__(self, policy: Policy[Any], features: list[ValueInfoProto], is_matrix: bool):
        self.rule = row_rule_of(policy, "an ONNX graph")
        self.declared, self._is_matrix = list(features), is_matrix
        self._dropped, self._n_columns = dropped_columns_of(policy), policy.n_features_in_
        types = {one.name: one.type.tensor_type.elem_type for one in features}
        for name, argument in self.rule.amount_columns.items():
            if types.get(features[0].name if is_matrix else str(name)) == TensorProto.STRING:
                raise ValueError(
                    f"{argument} reads column {name!r}, which the estimator takes as text. Fit on "
                    "a DataFrame in which it is numeric."
                )
            if not is_matrix and str(name) not in types:
                check_text([str(name)], "the name of a column")
                self.declared.append(declare(str(name), np.float64, 1))
        if is_matrix and self._dropped:
            dtype = object if TensorProto.STRING in types.values() else np.float64
            self.declared = [declare(features[0].name, dtype, self._n_columns)]

    def of_estimator(self, graph: Graph, features: list[ValueInfoProto]) -> list[ValueInfoProto]:
        """The tensors that stand for the estimator's own inputs."""
        if not (self._is_matrix and self._dropped):
            return features
        kept = np.delete(np.arange(self._n_columns), self._dropped)
        narrowed = graph.op("Gather", features[0].name, kept.astype(np.int64), axis=1)
        return [ValueInfoProto(name=narrowed, type=features[0].type)]

    def amount(self, graph: Graph, given: Any) -> Any:
        """As [row, 1], or a constant."""
        if not isinstance(given, ColumnSum):
            return float(given)
        total: Any = given.constant
        for name, factor in given.terms:
            values = str(name)
            if self._is_matrix:
                values = graph.op("Gather", self.declared[0].name, integers(int(name)), axis=1)
            total = graph.op("Add", total, graph.op("Mul", factor, values))
        return total


def decide(graph: Graph, proba: Tensor, policy: Policy[Any], inputs: PolicyInputs) -> Tensor:
    """Each row's position among the labels, by the same arithmetic as the policy's rule."""
    writer = _RuleWriter(graph, proba, policy, inputs)
    rule: Any = inputs.rule
    numbers = writer.actions(rule) if isinstance(rule, ActionRule) else writer.flags(rule)
    # ONNX has no way to raise an error but to fail, and the runtime quotes the node's name.
    is_sound = reduce(partial(graph.op, "And"), writer.conditions)
    n_unsound = graph.op("Shape", graph.op("NonZero", graph.op("Not", is_sound)), start=1)
    zero = graph.op("Gather", integers(0), n_unsound, name=_UNSOUND)
    return graph.op("Add", graph.reshape(numbers, -1), zero)


class _RuleWriter:
    """Its tensors are [row, 1], or constants."""

    def __init__(self, graph: Graph, proba: Tensor, policy: Policy[Any], inputs: PolicyInputs):
        self._graph, self._op, self._proba = graph, graph.op, proba
        self._amount = partial(inputs.amount, graph)
        self._prices, self._checks_fit = prices_of(policy).tolist(), checks_fit(policy)
        self.conditions: list[Tensor] = []  # that every row must meet

    def flags(self, rule: FlagRule) -> Tensor:
        op, others = self._op, rule.others.astype(np.int64)
        p = self._probability(rule.positive)
        if rule.outcome_amounts is None:
            savings = expected_costs(self._graph, self._proba, rule.savings_by_class)
            gains, rest = op("ReduceMin", savings, integers(1)), op("ArgMin", savings, axis=1)
        else:
            fn, fp, tp, tn = map(self._amount, rule.outcome_amounts.values())
            harm = op("Mul", op("Sub", 1.0, p), op("Sub", fp, tn))
            gains = op("Sub", op("Mul", p, op("Sub", fn, tp)), harm)
            rest = op("ArgMax", op("Gather", self._proba, others, axis=1), axis=1)
        self._require_finite(gains)
        divisor: Any = 1.0
        if rule.limits:
            divisor, fits = self._effort(rule.limits[0])
            gains = op("Where", fits, gains, -np.inf) if self._checks_fit else gains
        elif rule.divisor_weights is not None:
            if_positive, if_negative = rule.divisor_weights
            of_negative = op("Mul", op("Sub", 1.0, p), if_negative)
            divisor = op("Add", op("Mul", p, if_positive), of_negative)
        scores = op("Div", gains, op("Max", divisor, LEAST_DIVISOR))
        is_flagged = op("Greater", scores, self._prices[0])
        return op("Where", is_flagged, integers(rule.positive), op("Gather", others, rest))

    def actions(self, rule: ActionRule) -> Tensor:
        op = self._op
        expected = [self._expected(rule.costs_by_class(name)) for name in rule.names]
        unlimited = op("Concat", *(expected[action] for action in rule.unlimited), axis=1)
        least = op("ReduceMin", unlimited, integers(1))
        chosen = op("Gather", rule.unlimited.astype(np.int64), op("ArgMin", unlimited, axis=1))
        best: Any = 0.0
        for action, limit, price in zip(rule.limited, rule.limits, self._prices, strict=True):
            effort, fits = self._effort(limit)
            net_gain = op("Sub", op("Sub", least, expected[action]), op("Mul", price, effort))
            is_better = op("And", fits, op("Greater", net_gain, best))
            chosen = op("Where", is_better, integers(action), chosen)
            best = op("Where", is_better, net_gain, best)
        return chosen

    def _expected(self, costs_by_class: list[Any]) -> Tensor:
        op = self._op
        if all(cost == costs_by_class[0] for cost in costs_by_class):
            shape = op("Shape", self._probability(0))
            total = op("Expand", self._amount(costs_by_class[0]), shape)
        else:
            parts = [
                op("Mul", self._probability(k), self._amount(cost))
                for k, cost in enumerate(costs_by_class)
            ]
            total = reduce(partial(op, "Add"), parts)
        self._require_finite(total)
        return total

    def _effort(self, limit: ActionLimit) -> tuple[Any, Tensor]:
        """The effort, and whether it fits in the capacity."""
        effort, capacity = self._amount(limit.effort), self._amount(limit.capacity)
        for amount in (effort, capacity):
            self._require_finite(amount)
            self.conditions.append(self._op("GreaterOrEqual", amount, 0.0))
        return effort, self._op("LessOrEqual", effort, self._op("Mul", capacity, ROUNDING))

    def _probability(self, class_number: int) -> Tensor:
        return self._op("Gather", self._proba, integers(class_number), axis=1)

    def _require_finite(self, values: Any) -> None:
        self.conditions.append(self._op("Less", self._op("Abs", values), np.inf))
