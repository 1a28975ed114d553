"""The inputs and the scores of the columns that a model reads as words."""

from typing import Any

import numpy as np
from onnx import ValueInfoProto, numpy_helper

from csboost._costboost.features.vocabulary import Vocabulary
from csboost._model import TreeModel
from csboost.export._graph import Graph, Tensor, declare, integers
from csboost.export._word_feed import vocabularies_by_input

_PADDING = ""


def declare_words(
    inputs: list[ValueInfoProto], model: TreeModel, names: Any
) -> list[ValueInfoProto]:
    """The inputs with those for words, which take the place of any of the same name."""
    declared = {one.name: one for one in inputs}
    for name in vocabularies_by_input(model, names):
        declared[name] = declare(name, object, f"terms of {name}")
    return list(declared.values())


def without_words(
    graph: Graph, inputs: list[ValueInfoProto], model: TreeModel, names: Any
) -> list[ValueInfoProto]:
    """With a column of zeros for each input that holds words, as no tree splits on the column."""
    of_words, found = vocabularies_by_input(model, names), []
    for one in inputs:
        if one.name in of_words:
            shape = graph.op("Concat", graph.length(one.name), integers(1), axis=0)
            one = declare(graph.op("Expand", 0.0, shape), np.float64, 1)
        found.append(one)
    return found


def with_word_scores(graph: Graph, X: Tensor, model: TreeModel, names: Any) -> Tensor:
    """As `TreeModel.encode`."""
    by_input = vocabularies_by_input(model, names)
    scores = [_scores(graph, name, vocabulary) for name, vocabulary in by_input.items()]
    return graph.op("Concat", X, *scores, axis=1) if scores else X


def _scores(graph: Graph, terms: Tensor, vocabulary: Vocabulary) -> Tensor:
    """As `Vocabulary.scores`, from each row's distinct terms."""
    op, n_terms, by_row = graph.op, len(vocabulary.terms), integers(1)
    places = op(
        "LabelEncoder",
        terms,
        domain="ai.onnx.ml",
        keys_tensor=numpy_helper.from_array(np.array([*vocabulary.terms, _PADDING], object)),
        values_tensor=numpy_helper.from_array(np.arange(n_terms + 1, dtype=np.int64)),
        default_tensor=numpy_helper.from_array(integers(n_terms + 1)),
    )
    # After the terms come two rows of zeros: for the padding, and for any unknown term.
    weights = np.pad(vocabulary.weights, ((0, 2), (0, 0)))
    weights_of_terms = graph.cast(op("Gather", weights, places), np.float64)
    idf = graph.cast(op("Gather", np.pad(vocabulary.idf, (0, 2)), places), np.float64)
    sums = op("ReduceSum", weights_of_terms, by_row, keepdims=0)
    length = op("Sqrt", op("Max", op("ReduceSum", op("Mul", idf, idf), by_row), 1.0))
    is_term = graph.cast(op("Not", op("Equal", places, np.int64(n_terms))), np.float64)
    has_word = op("Greater", op("ReduceSum", is_term, by_row), 0.0)
    return op("Where", has_word, op("Div", sums, length), np.nan)
