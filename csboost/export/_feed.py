"""The names and types of an exported graph's inputs, and a table as those inputs."""

from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from csboost._base import read_rows, tree_model_of
from csboost._data.categories import UNKNOWN, CodeBook
from csboost._data.names import fitted_names
from csboost._data.schema import ColumnKind, Schema
from csboost._policy.base import Policy
from csboost._utils.wrappers import unwrap
from csboost.export._policy_feed import feed_policy
from csboost.export._word_feed import feed_words

MATRIX = "X"  # the one input of a model that was fitted on an array


def input_types(schema: Schema, is_matrix: bool) -> list[type]:
    """For each column, `object` for text and otherwise float64."""
    is_text = [
        column.quantity is not None or (j in schema.books and schema.books[j].is_text)
        for j, column in enumerate(schema.columns)
    ]
    if is_matrix:
        used = zip(is_text, schema.columns, strict=True)
        kinds = {own for own, column in used if own or column.kind is not ColumnKind.EMPTY}
        if len(kinds) > 1:
            raise ValueError(
                "This model was fitted on an array of both text and numbers, which no one ONNX "
                "tensor can hold. Fit it on a DataFrame, and each column becomes an input of its "
                "own type."
            )
        is_text = [True in kinds] * len(is_text)
    return [object if own else np.float64 for own in is_text]


def feed(wrapped: Any, X: Any) -> dict[str, NDArray[Any]]:
    model, transformers = unwrap(wrapped)
    for step in transformers:
        X = step.transform(X)
    if isinstance(model, Policy):
        return feed_policy(model, X, feed)
    if (trees := tree_model_of(model)) is None:
        raise TypeError(
            f"onnx_inputs takes the models that to_onnx does; got {type(model).__name__}."
        )
    schema, names = trees.schema, fitted_names(model)
    # Through the model's own encoding, so that each cell is read just as `predict` reads it.
    table = read_rows(model, X)
    encoded: Any = schema.encode(table, unseen=UNKNOWN)
    cells = encoded.toarray() if issparse(encoded) else encoded
    columns = []
    for j, dtype in enumerate(input_types(schema, names is None)):
        if j in schema.books:
            columns.append(_categories(cells[:, j], schema.books[j], dtype))
        elif dtype is object:
            columns.append(np.full(len(cells), "", object))
        else:
            columns.append(cells[:, j].astype(np.float64))
    for k in range(len(columns), len(schema.sources)):
        # The graph looks up a known category's number, and reads that of any other from its text.
        j = schema.sources[k]
        rows = np.flatnonzero(~(cells[:, j] >= 0) & ~np.isnan(cells[:, k]))
        columns[j][rows] = [f"{number:.17e}" for number in cells[rows, k].tolist()]
    words = feed_words(trees, table, names)
    if names is None:
        return {MATRIX: np.column_stack(columns)} | words
    return {str(name): one.reshape(-1, 1) for name, one in zip(names, columns, strict=True)} | words


def _categories(codes: NDArray[Any], book: CodeBook, dtype: type) -> NDArray[Any]:
    """As they were written in fit. One value that fit did not have stands for all such."""
    candidates = (f"unseen {n}" if book.is_text else -n for n in count(1))
    unseen = next(value for value in candidates if value not in book.exact)
    values: NDArray[Any] = np.array(
        [*book.categories, "" if book.is_text else np.nan, unseen], dtype
    )
    return values[np.nan_to_num(codes, nan=len(book.categories)).astype(np.intp)]
