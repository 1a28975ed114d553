"""Mends the frames whose own library cannot take rows of them."""

from typing import Any

import narwhals as nw
import numpy as np

_ARROW_VIEWS = {"string_view": "large_string", "binary_view": "large_binary"}


def with_plain_types(X: Any) -> Any:
    """X with the same values, copied only if it must be. An Arrow batch becomes a table."""
    if nw.dependencies.is_pandas_dataframe(X):
        plain = {name: _plain_dtype(dtype) for name, dtype in X.dtypes.items()}
        changed = {name: dtype for name, dtype in plain.items() if dtype is not None}
        return X.astype(changed) if changed else X
    if nw.dependencies.is_pandas_series(X):
        dtype = _plain_dtype(X.dtype)
        return X if dtype is None else X.astype(dtype)
    if nw.dependencies.is_pyarrow_chunked_array(X):
        return plain_arrow(X)
    pyarrow = nw.dependencies.get_pyarrow()
    if pyarrow is None or not isinstance(X, pyarrow.Table | pyarrow.RecordBatch):
        return X
    table = X if isinstance(X, pyarrow.Table) else pyarrow.Table.from_batches([X])
    for j, column in enumerate(table.columns):
        if (plain := plain_arrow(column)) is not column:
            table = table.set_column(j, table.field(j).name, plain)
    return table


def plain_arrow(column: Any) -> Any:
    """A chunked array in a type that all of Arrow's functions take."""
    pyarrow = nw.dependencies.get_pyarrow()
    if pyarrow.types.is_run_end_encoded(column.type):
        from pyarrow.compute import run_end_decode

        column = run_end_decode(column)
    if getattr(column.type, "extension_name", "") == "arrow.bool8":
        storage = pyarrow.chunked_array([chunk.storage for chunk in column.chunks], "int8")
        return storage.cast(pyarrow.bool_())
    plain = _ARROW_VIEWS.get(str(column.type))
    return column.cast(plain) if plain else column


def _plain_dtype(dtype: Any) -> Any:
    """The pandas type to convert a column to; None if it needs none."""
    if isinstance(dtype, np.dtype):
        return None if dtype.isnative else dtype.newbyteorder()
    plain = _ARROW_VIEWS.get(str(getattr(dtype, "pyarrow_dtype", "")))
    return f"{plain}[pyarrow]" if plain else None
