"""A graph's inputs, and their encoding as the matrix that the trees split."""

from typing import Any

import numpy as np
from onnx import TensorProto, ValueInfoProto, numpy_helper

from csboost._data.categories import CodeBook
from csboost._data.column import make_column
from csboost._data.names import fitted_names
from csboost._data.schema import ColumnType, Schema
from csboost._data.series import Cells, objects
from csboost.export._feed import MATRIX, input_types
from csboost.export._graph import Graph, Tensor, check_text, declare, integers

_UNSEEN, _MISSING = -1, -2
_OPSET_OF_REGEX = 20


def declare_inputs(model: Any, schema: Schema) -> list[ValueInfoProto]:
    names = fitted_names(model)
    for j, book in schema.books.items():
        _check_categories(j if names is None else names[j], book)
    types = input_types(schema, names is None)
    if names is None:
        return [declare(MATRIX, types[0], len(types))]
    check_text(names, "the name of a column")
    if "" in names or len(set(names)) < len(names):
        raise ValueError(
            "ONNX needs a name of its own for each input, but a column's name is empty or is "
            "written like another's. Rename it and fit again."
        )
    return [declare(str(name), dtype, 1) for name, dtype in zip(names, types, strict=True)]


def encode(
    graph: Graph, inputs: list[ValueInfoProto], schema: Schema, unseen: float = np.nan
) -> Tensor:
    """As `Schema.encode`."""
    columns = [one.name for one in inputs]
    size, sizes = len(schema.columns), {column.bits for column in schema.columns}
    is_matrix = len(columns) < size
    if is_matrix:
        if not schema.books and len(sizes) == 1 and len(schema.sources) == size:
            return _rounded(graph, columns[0], *sizes)
        columns = graph.op_with_outputs(size, "Split", columns[0], axis=1, num_outputs=size)
    is_text = is_matrix and inputs[0].type.tensor_type.elem_type == TensorProto.STRING
    quantities = [_quantities(graph, columns[j], schema.columns[j]) for j in schema.sources[size:]]
    for j, column in enumerate(schema.columns):
        # A column that held nothing is never split on, but in a matrix of text it is text too.
        if j in schema.books or is_text or column.quantity:
            columns[j] = _codes(graph, columns[j], schema.books.get(j, CodeBook("?")), unseen)
        else:
            columns[j] = _rounded(graph, columns[j], column.bits)
    return graph.op("Concat", *columns, *quantities, axis=1)


def refuse_infinity(graph: Graph, X: Tensor) -> Tensor:
    """A vector that holds 0; or a failed run, as ONNX has no other way to raise an error."""
    infinite = graph.op("NonZero", graph.op("Equal", graph.op("Abs", X), np.inf))
    # The runtime's message quotes the name of the node that failed.
    name = "X contains infinity; use NaN for a missing value"
    return graph.op("Gather", integers(0), graph.op("Shape", infinite, start=1), name=name)


def _rounded(graph: Graph, numbers: Tensor, bits: int) -> Tensor:
    """As `at_precision`, for doubles."""
    if bits not in (16, 32):
        return numbers
    rounded = graph.cast(graph.cast(numbers, np.float32 if bits == 32 else np.float16), np.float64)
    return graph.op("Where", graph.op("Equal", graph.op("Abs", rounded), np.inf), numbers, rounded)


def _codes(graph: Graph, column: Tensor, book: CodeBook, unseen: float) -> Tensor:
    is_text = book.is_text
    codes = {category: code for code, category in enumerate(book.categories)}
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


def _quantities(graph: Graph, texts: Tensor, column: ColumnType) -> Tensor:
    """The numbers that a column of codes stands for. `feed` writes them out for unseen ones."""
    assert column.quantity is not None
    graph.opsets[""] = max(graph.opsets[""], _OPSET_OF_REGEX)
    pattern = r"-?[0-9]\.[0-9]{17}e[-+][0-9]{2,3}"
    if column.quantity.takes_any_number:
        pattern += "|[0-9]{1,64}"
    is_number = graph.op("RegexFullMatch", texts, pattern=pattern)
    written = graph.op("Where", is_number, texts, np.array("NaN", object))
    numbers = graph.cast(written, np.float64)
    if not column.categories:
        return numbers
    known = make_column("", Cells(objects(list(column.categories))), None, True)
    by_code = column.quantity.quantities(known, strays_are_missing=True)
    codes = _codes(graph, texts, CodeBook(column.categories), np.nan)
    is_unknown = graph.op("IsNaN", codes)
    positions = graph.cast(graph.op("Where", is_unknown, 0.0, codes), np.int64)
    return graph.op("Where", is_unknown, numbers, graph.op("Gather", by_code, positions))


def _check_categories(name: Any, book: CodeBook) -> None:
    categories: Any = book.categories
    if book.is_text:
        check_text(categories, f"a category of column {name!r}")
    # From 2**53 on, a neighbour that was never seen would arrive as the same double.
    elif large := [value for value in categories if abs(value) >= 2**53]:
        raise ValueError(
            f"Column {name!r} has the category {large[0]}, too large for a double to tell from its "
            "neighbours. Convert the column to text and fit again."
        )
