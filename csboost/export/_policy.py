"""A PolicyClassifier's `predict`, on top of its estimator's probabilities."""

from typing import Any

import numpy as np
from onnx import TensorProto, ValueInfoProto

from csboost._costs.expressions import ColumnSum
from csboost._policy.classifier import PolicyClassifier
from csboost._policy.rule import LEAST_DIVISOR
from csboost.export._graph import Graph, Tensor, check_text, declare, integers


class PolicyInputs:
    """The estimator's inputs, with any column that only the costs or the effort read."""

    def __init__(self, policy: PolicyClassifier, features: list[ValueInfoProto], is_matrix: bool):
        self.declared, self._policy, self._is_matrix = list(features), policy, is_matrix
        types = {one.name: one.type.tensor_type.elem_type for one in features}
        for name in policy._rule().columns:
            if types.get(features[0].name if is_matrix else str(name)) == TensorProto.STRING:
                raise ValueError(
                    f"The costs or the effort read column {name!r}, which the estimator takes as "
                    "text. Fit on a DataFrame in which it is numeric."
                )
            if not is_matrix and str(name) not in types:
                check_text([str(name)], "the name of a column")
                self.declared.append(declare(str(name), np.float64, 1))
        if is_matrix and policy._dropped:
            dtype = object if TensorProto.STRING in types.values() else np.float64
            self.declared = [declare(features[0].name, dtype, policy.n_features_in_)]

    def of_estimator(self, graph: Graph, features: list[ValueInfoProto]) -> list[ValueInfoProto]:
        """The tensors that stand for the estimator's own inputs."""
        if not (self._is_matrix and self._policy._dropped):
            return features
        kept = np.delete(np.arange(self._policy.n_features_in_), self._policy._dropped)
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


def decide(graph: Graph, proba: Tensor, policy: PolicyClassifier, inputs: PolicyInputs) -> Tensor:
    """Each row's class number, by the same arithmetic as `Rule.rank`."""
    op, rule, positive = graph.op, policy._rule(), policy._positive
    fn, fp, tp, tn = (inputs.amount(graph, given) for given in rule.cost_arguments.values())
    p = op("Gather", proba, integers(positive), axis=1)
    others = np.delete(np.arange(len(policy.classes_), dtype=np.int64), positive)
    of_others = op("Gather", proba, others, axis=1)
    q = op("ReduceMax", of_others, integers(1)) if rule.is_empty else op("Sub", 1.0, p)
    scores = op("Sub", op("Mul", p, op("Sub", fn, tp)), op("Mul", q, op("Sub", fp, tn)))
    is_sound = op("Less", op("Abs", scores), np.inf)
    divisor = {"positive": p, "negative": q}.get(rule.divisor or "", 1.0)
    if rule.divisor == "effort":
        divisor = inputs.amount(graph, rule.effort)
        is_effort = op("And", op("GreaterOrEqual", divisor, 0.0), op("Less", divisor, np.inf))
        is_sound = op("And", is_sound, is_effort)
    scores = op("Div", scores, op("Max", divisor, LEAST_DIVISOR))
    rest = op("Gather", others, op("ArgMax", of_others, axis=1))
    numbers = op("Where", op("Greater", scores, policy.threshold_), integers(positive), rest)
    # ONNX has no way to raise an error but to fail, and the runtime quotes the node's name.
    n_unsound = op("Shape", op("NonZero", op("Not", is_sound)), start=1)
    name = "A cost or an effort is missing or infinite, or an effort is negative"
    return op("Add", graph.reshape(numbers, -1), op("Gather", integers(0), n_unsound, name=name))
