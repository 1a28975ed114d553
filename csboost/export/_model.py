"""Decides whether a model can be exported, and puts its graph together."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
from google.protobuf.message import Error as ProtobufError
from numpy.typing import NDArray
from onnx import ModelProto, helper
from onnx.checker import MAXIMUM_PROTOBUF

from csboost._base import TreeClassifier, tree_model_of
from csboost._data.names import fitted_names
from csboost._model import Link, TreeModel
from csboost._policy.base import Policy
from csboost._policy.queries import actions_of
from csboost._utils.wrappers import unwrap
from csboost._version import __version__
from csboost.export import _decisions, _policy
from csboost.export._graph import Graph, Tensor, check_text, declare
from csboost.export._inputs import declare_inputs, encode
from csboost.export._scores import scores, too_large
from csboost.export._words import declare_words, with_word_scores, without_words

_Decision = Callable[[Graph, Tensor, Any], tuple[Tensor, Tensor]]
_DECISIONS: dict[Link, _Decision] = {
    Link.IDENTITY: _decisions.of_tree,
    Link.VOTE: _decisions.of_booster,
    Link.LOGIT: _decisions.of_costboost,
    Link.ONE_VS_REST: _decisions.of_costboost,
}


def convert(wrapped: Any) -> ModelProto:
    model, transformers = unwrap(wrapped)
    policy = model if isinstance(model, Policy) else None
    if policy is not None and not transformers:
        _refuse_own_methods(policy)
        model, transformers = unwrap(policy.estimator_)
    if transformers:
        raise TypeError(
            f"to_onnx cannot export the pipeline's {type(transformers[0]).__name__}. Export its "
            "last step, and give that the transformed rows."
        )
    try:
        exported = _assemble(model, policy)
        size = exported.ByteSize()
    except ProtobufError as error:  # it copies and measures a message by writing it out
        raise too_large() from error
    if size > MAXIMUM_PROTOBUF:
        raise too_large()
    return exported


def _assemble(model: Any, policy: Policy[Any] | None) -> ModelProto:
    trees = _trees_of(model)
    decide, schema = _DECISIONS[trees.link], trees.schema
    classes, labels = _labels(model.classes_), _labels(actions_of(policy or model))
    inputs = features = declare_inputs(model, schema)
    names = fitted_names(model)
    if policy is not None:
        is_matrix = names is None
        own = _policy.PolicyInputs(policy, features, is_matrix)
        inputs = own.declared
    inputs = declare_words(inputs, trees, names)
    taken = {one.name for one in inputs}
    graph = Graph(taken)
    if policy is not None:
        features = own.of_estimator(graph, features)
    X = encode(graph, without_words(graph, features, trees, names), schema, trees.unseen)
    X = with_word_scores(graph, X, trees, names)
    numbers, proba = decide(graph, scores(graph, X, trees), model)
    if policy is not None:
        numbers = _policy.decide(graph, proba, policy, own)
    outputs = [
        declare(_unlike("label", taken), labels.dtype),
        declare(_unlike("probabilities", taken), np.float64, len(classes)),
    ]
    for value, output in zip((graph.op("Gather", labels, numbers), proba), outputs, strict=True):
        graph.nodes.append(helper.make_node("Identity", [value], [output.name]))
    opsets = [helper.make_opsetid(*opset) for opset in graph.opsets.items()]
    exported = helper.make_model(
        helper.make_graph(
            graph.nodes, type(policy or model).__name__, inputs, outputs, graph.constants
        ),
        ir_version=helper.find_min_ir_version_for(opsets),
        opset_imports=opsets,
        producer_name="csboost",
        producer_version=__version__,
    )
    helper.set_model_props(exported, {"classes": json.dumps(classes.tolist())})
    return exported


def _trees_of(model: Any) -> TreeModel:
    name = type(model).__name__
    if not isinstance(model, TreeClassifier):
        raise TypeError(
            f"to_onnx cannot export {name}. It takes a C45Classifier, a booster of them or a "
            "CostBoostClassifier, whose trees it can write exactly."
        )
    _refuse_own_methods(model)
    if (trees := tree_model_of(model)) is None:
        raise TypeError(
            f"to_onnx cannot export a booster of {type(model.estimators_[0]).__name__}; its base "
            "estimator must be a C45Classifier."
        )
    return trees


def _refuse_own_methods(model: Any) -> None:
    for method in ("predict", "predict_proba"):
        if not getattr(model, method).__module__.startswith("csboost."):
            raise TypeError(
                f"to_onnx cannot export {type(model).__name__}, which has a {method} of its own."
            )


def _labels(classes: NDArray[Any]) -> NDArray[Any]:
    """As text, booleans, 64-bit integers or doubles."""
    values = classes.tolist()
    if isinstance(values[0], str):
        check_text(values, "a label")
        return np.array(list(map(str.__str__, values)), object)
    if classes.dtype.kind == "b":
        return classes
    if classes.dtype.kind == "f":
        held = classes.astype(np.float64)
    else:
        held = np.array(values, object).clip(-(2**63), 2**63 - 1).astype(np.int64)
    if held.tolist() != values:
        raise ValueError(
            f"ONNX cannot hold the labels {values} in 64 bits. Convert them to text and fit again."
        )
    return held


def _unlike(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name
