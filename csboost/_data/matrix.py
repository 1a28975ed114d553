"""Puts encoded columns together as one matrix, dense or sparse, with no infinity in it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, hstack, issparse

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
        raise infinity_error(column.name)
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


def stack(columns: dict[int, Any], shape: tuple[int, int]) -> Matrix:
    """`columns` are by position, in increasing order. The others hold 0."""
    if any(isinstance(column, Entries) for column in columns.values()):
        rows, values = zip(*columns.values(), strict=True)
        starts = np.zeros(shape[1] + 1, np.int64)
        starts[np.array(list(columns)) + 1] = list(map(len, rows))
        starts = starts.cumsum(dtype=np.int32 if starts.sum() < 2**31 else np.int64)
        data: Matrix = np.concatenate(values, dtype=_float_type(one.dtype for one in values))
        return csc_array((data, np.concatenate(rows), starts), shape=shape)
    matrix: Matrix = np.zeros(shape, _float_type(c.dtype for c in columns.values()), order="F")
    for j, column in columns.items():
        matrix[:, j] = column
    return matrix


def replace_columns(matrix: Any, columns: dict[int, Any], width: int) -> Matrix:
    """A sparse matrix with other columns at some positions, which may lie beyond its last."""
    if not columns and width == matrix.shape[1]:
        return matrix
    n_rows, n_own = matrix.shape
    # The last of the new columns is empty, and fills the positions that are not given.
    sources = np.append(np.arange(n_own), np.full(width - n_own, n_own + len(columns)))
    sources[list(columns)] = n_own + np.arange(len(columns))
    new = stack(dict(enumerate(columns.values())), (n_rows, len(columns) + 1))
    return csc_array(hstack([matrix, csc_array(new)], format="csc")[:, sources])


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


def infinite_columns(matrix: Any) -> list[int]:
    """The columns of an array of numbers that hold infinity."""
    if matrix.dtype.kind != "f":
        return []
    if issparse(matrix):
        places = np.flatnonzero(np.isinf(matrix.data))
        return np.unique(np.searchsorted(matrix.indptr, places, side="right") - 1).tolist()
    # Blocks follow the order of the cells in memory.
    lines = matrix.T if matrix.flags.f_contiguous else matrix
    step = max(_CELLS_AT_A_TIME // lines.shape[1], 1)
    if any(np.isinf(lines[start : start + step]).any() for start in range(0, len(lines), step)):
        return np.flatnonzero(np.isinf(matrix).any(axis=0)).tolist()
    return []


def _float_type(dtypes: Iterable[np.dtype[Any]]) -> type:
    """float32 if it holds all of these exactly."""
    return np.float32 if all(np.can_cast(one, np.float32) for one in set(dtypes)) else np.float64


def infinity_error(name: Any) -> ValueError:
    return ValueError(f"X contains infinity, in column {name!r}; use NaN for a missing value.")
