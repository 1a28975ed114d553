"""Mends the frames whose own library cannot take rows of them."""

from typing import Any

import narwhals as nw
import numpy as np

_ARROW_VIEWS = {"string_view": "large_string", "binary_view": "large_binary"}


def with_plain_types(X: Any) -> Any:
    """X with the same values, copied only if it must be. An Arrow batch becomes a table."""
    if nw.dependencies.is_pandas_dataframe(X):
        positions = [j for j, dtype in enumerate(X.dtypes) if _is_awkward(dtype)]
        X = X.copy(deep=False) if positions else X
        for j in positions:
            X.isetitem(j, _plain_values(X.iloc[:, j]))
        return X
    if nw.dependencies.is_pandas_series(X) and _is_awkward(X.dtype):
        return type(X)(_plain_values(X), X.index, name=X.name)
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


def _is_awkward(dtype: Any) -> bool:
    if isinstance(dtype, np.dtype):
        return not dtype.isnative
    return str(getattr(dtype, "pyarrow_dtype", "")) in _ARROW_VIEWS


def _plain_values(series: Any) -> Any:
    if isinstance(series.dtype, np.dtype):
        return series.to_numpy().astype(series.dtype.newbyteorder())
    return type(series.array)(plain_arrow(series.array.__arrow_array__()))
