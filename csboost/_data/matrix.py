"""Puts encoded columns together as one matrix, dense or sparse, with no infinity in it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, issparse

from csboost._data.column import Column
from csboost._data.table import Rows, Table
from csboost._utils.typing import Matrix

_CELLS_AT_A_TIME = 1 << 18


class Entries(NamedTuple):
    """The cells of a column that are not zero."""

    rows: NDArray[Any]
    values: NDArray[Any]


def keep(values: NDArray[Any], column: Column, table: Table) -> Any:
    """The encoded `values` of a column, in the form that `stack` takes."""
    if values.dtype.kind == "f" and np.isinf(values).any():
        raise _infinity_error(column.name)
    if not table.is_sparse:
        return values
    rows = column.stored_rows
    if rows is not None and column.n_others and values[-1] != 0:
        spread = np.full(len(rows) + column.n_others, values[-1])
        spread[rows] = values[:-1]
        rows, values = None, spread
    kept = np.flatnonzero(values)
    return Entries((kept if rows is None else rows[kept]).astype(np.int32), values[kept])


def unused(table: Table, n_rows: int) -> Any:
    """As `keep`, for a column that no model looks at: all missing, or in a sparse table all 0."""
    if table.is_sparse:
        return Entries(np.empty(0, np.int32), np.empty(0, np.float32))
    return np.broadcast_to(np.float32(np.nan), n_rows)


def stack(columns: list[Any], n_rows: int) -> Matrix:
    if isinstance(columns[0], Entries):
        rows, values = zip(*columns, strict=True)
        starts = np.cumsum([0, *map(len, rows)])
        starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
        data: Matrix = np.concatenate(values, dtype=_float_type(one.dtype for one in values))
        return csc_array((data, np.concatenate(rows), starts), shape=(n_rows, len(columns)))
    matrix: Matrix = np.empty(
        (n_rows, len(columns)), _float_type(c.dtype for c in columns), order="F"
    )
    for j, column in enumerate(columns):
        matrix[:, j] = column
    return matrix


def as_floats(array: Any) -> Matrix:
    """An array of numbers in a type that the kernels take, copied only if it must be."""
    if array.dtype in (np.float32, np.float64) and (issparse(array) or array.flags.aligned):
        return array
    return array.astype(_float_type([array.dtype]))


def numeric_rows(table: Table, rows: Rows) -> Any:
    """Of a table that is an array of numbers."""
    array = table.native if rows is None else table.native[rows]
    if table.is_sparse and rows is not None:
        array.sort_indices()
    return array


def count_missing(matrix: Any) -> NDArray[np.intp]:
    """For each column of an array of numbers, in which infinity is refused."""
    counts = np.zeros(matrix.shape[1], np.intp)
    if matrix.dtype.kind != "f":
        return counts
    if issparse(matrix):
        odd = np.flatnonzero(~np.isfinite(matrix.data))
        columns = np.searchsorted(matrix.indptr, odd, side="right") - 1
        if (infinite := np.isinf(matrix.data[odd])).any():
            raise _infinity_error(int(columns[infinite.argmax()]))
        return np.bincount(columns, minlength=len(counts))
    step = max(_CELLS_AT_A_TIME // matrix.shape[1], 1)
    for start in range(0, len(matrix), step):
        block = matrix[start : start + step]
        if not (is_finite := np.isfinite(block)).all():
            if (infinite := np.isinf(block)).any():
                raise _infinity_error(int(infinite.any(axis=0).argmax()))
            counts += len(block) - is_finite.sum(axis=0, dtype=np.int32)
    return counts


def _float_type(dtypes: Iterable[np.dtype[Any]]) -> type:
    """float32 if it holds all of these exactly."""
    return np.float32 if all(np.can_cast(one, np.float32) for one in set(dtypes)) else np.float64


def _infinity_error(name: Any) -> ValueError:
    return ValueError(f"X contains infinity, in column {name!r}; use NaN for a missing value.")
