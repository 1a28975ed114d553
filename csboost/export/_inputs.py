"""A graph's inputs, and their encoding as the matrix that the trees split."""

from typing import Any

import numpy as np
from onnx import TensorProto, ValueInfoProto, numpy_helper

from csboost._data.categories import Category
from csboost._data.schema import ColumnKind, Schema
from csboost.export._graph import Graph, Tensor, check_text, declare, integers

_MATRIX = "X"
_UNSEEN, _MISSING = -1, -2


def declare_inputs(model: Any, schema: Schema) -> list[ValueInfoProto]:
    names = getattr(model, "feature_names_in_", model._column_labels)
    for name, column in zip(_or_positions(names, schema), schema.columns, strict=True):
        _check_categories(name, column.categories)
    if names is None:
        return [declare(_MATRIX, _matrix_type(schema), len(schema.columns))]
    check_text(names, "the name of a column")
    if "" in names or len(set(names)) < len(names):
        raise ValueError(
            "ONNX needs a name of its own for each input, but a column's name is empty or is "
            "written like another's. Rename it and fit again."
        )
    types = (object if _is_text(one.categories) else np.float64 for one in schema.columns)
    return [declare(str(name), dtype, 1) for name, dtype in zip(names, types, strict=True)]


def encode(
    graph: Graph, inputs: list[ValueInfoProto], schema: Schema, unseen: float = np.nan
) -> Tensor:
    """As `Schema.encode`."""
    columns = [one.name for one in inputs]
    size = len(schema.columns)
    if len(columns) < size:
        if not schema.n_categories.any():
            return columns[0]
        columns = graph.op_with_outputs(size, "Split", columns[0], axis=1, num_outputs=size)
    is_text = inputs[0].type.tensor_type.elem_type == TensorProto.STRING
    for j, (_, found, *_) in enumerate(schema.columns):
        # A column that held nothing is never tested, but in a matrix of text it is text too.
        if found or (is_text and len(inputs) < size):
            columns[j] = _codes(graph, columns[j], found or ("?",), unseen)
    return graph.op("Concat", *columns, axis=1)


def refuse_infinity(graph: Graph, X: Tensor) -> Tensor:
    """A vector that holds 0; or a failed run, as ONNX has no other way to raise an error."""
    infinite = graph.op("NonZero", graph.op("Equal", graph.op("Abs", X), np.inf))
    # The runtime's message quotes the name of the node that failed.
    name = "X contains infinity; use NaN for a missing value"
    return graph.op("Gather", integers(0), graph.op("Shape", infinite, start=1), name=name)


def _codes(graph: Graph, column: Tensor, categories: tuple[Category, ...], unseen: float) -> Tensor:
    is_text = _is_text(categories)
    codes = {category: code for code, category in enumerate(categories)}
    if is_text:
        codes[""] = _MISSING
    # Through integers, which is the mapping that runtimes have for both kinds of key.
    positions = graph.op(
        "LabelEncoder",
        column,
        domain="ai.onnx.ml",
        keys_tensor=numpy_helper.from_array(np.array([*codes], object if is_text else np.float64)),
        values_tensor=numpy_helper.from_array(integers(*codes.values())),
        default_tensor=numpy_helper.from_array(integers(_UNSEEN)),
    )
    is_missing = (
        graph.op("Equal", positions, integers(_MISSING)) if is_text else graph.op("IsNaN", column)
    )
    is_unseen = graph.op("Equal", positions, integers(_UNSEEN))
    found = graph.op("Where", is_unseen, float(unseen), graph.cast(positions, np.float64))
    return graph.op("Where", is_missing, np.nan, found)


def _is_text(categories: tuple[Category, ...]) -> bool:
    return bool(categories and isinstance(categories[0], str))


def _or_positions(names: Any, schema: Schema) -> Any:
    return range(len(schema.columns)) if names is None else names


def _matrix_type(schema: Schema) -> type:
    kinds = {_is_text(one.categories) for one in schema.columns if one.kind is not ColumnKind.EMPTY}
    if len(kinds) > 1:
        raise ValueError(
            "This model was fitted on an array of both text and numbers, which no one ONNX tensor "
            "can hold. Fit it on a DataFrame, and each column becomes an input of its own type."
        )
    return object if True in kinds else np.float64


def _check_categories(name: Any, categories: tuple[Any, ...]) -> None:
    if _is_text(categories):
        check_text(categories, f"a category of column {name!r}")
    # From 2**53 on, a neighbour that was never seen would arrive as the same double.
    elif large := [value for value in categories if abs(value) >= 2**53]:
        raise ValueError(
            f"Column {name!r} has the category {large[0]}, too large for a double to tell from its "
            "neighbours. Convert the column to text and fit again."
        )
