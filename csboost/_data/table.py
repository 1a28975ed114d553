"""Reads the user's X, whatever holds it, as a table of columns."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, issparse

from csboost._data.column import Column, as_float, is_missing, make_column, with_missing
from csboost._data.series import Cells, ordered_levels, read_pandas, read_series
from csboost._utils.frames import with_plain_types
from csboost._utils.limits import COLUMNS

__all__ = ["Table", "as_float", "is_missing", "read_table", "take_rows", "with_missing"]

_LOSSY_TYPES = re.compile(r"Float32|Float16|'ns'|\bTime\b")  # polars' own, as Python objects
_ROWS_ONE_BY_ONE = 4  # beyond which pandas is quicker to convert a whole frame
_COLUMNS_ONE_BY_ONE = 6  # likewise
_ROWS_COPIED = 10_000  # beyond which a copy of a column costs more than making it a series
_PLAIN_NUMBERS = {type(np.dtype(code)) for code in "dbhilq"}

Rows = NDArray[np.intp] | None  # None for all
# The rows that a sparse column lists, their values, and the value of all other rows.
_Entries = tuple[NDArray[Any], NDArray[Any], Any]


class Table(ABC):
    """X with its shape checked. `native` is the user's own frame, or an array."""

    native: Any
    shape: tuple[int, int]
    names: list[Any]  # positions, if the columns have no names
    has_names = False
    is_numeric_array = False  # dense or sparse
    is_sparse = False  # if so, its encoding is sparse too

    @property
    def frame(self) -> nw.DataFrame[Any] | None:
        return None

    def column(self, position: int, rows: Rows = None, *, as_nominal: bool = False) -> Column:
        """Nominal if its type is, or if asked to be."""
        cells = self._cells(position, as_nominal)
        return make_column(self.names[position], cells, rows, as_nominal)

    def stored_column(self, position: int, rows: Rows, *, as_nominal: bool) -> Column:
        """As `column`, but a sparse one stays sparse. `rows` must be in increasing order."""
        if not self.is_sparse or (entries := self._entries(position)) is None:
            return self.column(position, rows, as_nominal=as_nominal)
        stored, values, fill = entries
        if rows is not None:
            places = np.searchsorted(rows, stored).clip(max=len(rows) - 1)
            is_kept = rows[places] == stored
            stored, values = places[is_kept], values[is_kept]
        if n_others := (self.shape[0] if rows is None else len(rows)) - len(stored):
            values = np.append(values, fill)
        column = make_column(self.names[position], Cells(values), None, as_nominal)
        return replace(column, stored_rows=stored, n_others=n_others)

    def levels(self, position: int) -> list[Any] | None:
        """Those of an ordered categorical column, from the least."""
        return None

    def plain_rows(self) -> Sequence[Sequence[Any]] | None:
        """The cells as Python objects; None if that is slow, or would lose their precision."""
        return None

    def prepare_columns(self, count: int) -> None:  # noqa: B027
        """A hint that so many columns are about to be read."""

    def float_array(self) -> NDArray[Any] | None:
        """All cells at once, if this is a frame of one type of float that is quick to convert."""
        return None

    def plain_numbers(self, positions: list[int]) -> tuple[list[int], NDArray[Any]] | None:
        """Those of some columns that hold doubles or integers, if quicker to get in one array."""
        return None

    def take_columns(self, positions: list[int]) -> Any:
        """In the user's own type."""
        if self.frame is None:
            return self.native[:, positions]
        return self.frame[:, positions].to_native()

    def take(self, rows: NDArray[np.intp]) -> Any:
        return self.native[rows] if self.frame is None else self.frame[rows].to_native()

    def native_column(self, position: int) -> Any:
        """As a series of the user's library, or as an array."""
        return self._cells(position, False).values

    @abstractmethod
    def _cells(self, position: int, as_nominal: bool) -> Cells: ...

    def _entries(self, position: int) -> _Entries | None:
        """None unless the column is sparse."""
        return None


class ArrayTable(Table):
    def __init__(self, array: Any) -> None:
        if array.ndim != 2:
            raise ValueError(
                f"Expected 2D array or data frame, but X is {array.ndim}D. Reshape your data: "
                "one row is X.iloc[[i]] or X[i : i + 1], one column is X[[name]] or "
                "x.reshape(-1, 1), and in fit, dicts or records go in a DataFrame."
            )
        self.native, self.shape = array, checked_shape(array.shape)
        self.is_numeric_array = array.dtype.kind in "fiu" and array.dtype.itemsize <= 8

    @cached_property
    def names(self) -> list[Any]:  # type: ignore[override]
        return list(range(self.shape[1]))

    def plain_rows(self) -> Sequence[Sequence[Any]] | None:
        return self.native.tolist() if self.native.dtype.kind in "OU" else None

    def _cells(self, position: int, as_nominal: bool) -> Cells:
        return Cells(self.native[:, position])


class StructuredTable(Table):
    """A NumPy array with named fields, such as `scipy.io.arff.loadarff` gives."""

    has_names = True

    def __init__(self, array: Any) -> None:
        self.native, self.names = array, list(array.dtype.names)
        self.shape = checked_shape((len(array), len(self.names)))

    def take_columns(self, positions: list[int]) -> Any:
        return self.native[[self.names[j] for j in positions]]

    def _cells(self, position: int, as_nominal: bool) -> Cells:
        return Cells(self.native[self.names[position]])


class SparseTable(ArrayTable):
    """A SciPy matrix, as a canonical `csc_array`. Its booleans are the numbers 0 and 1."""

    is_sparse = True

    def __init__(self, matrix: Any) -> None:
        super().__init__(matrix)
        if matrix.dtype.kind == "c":
            raise ValueError("Complex data not supported: X is a complex sparse matrix.")
        self.native, self.is_numeric_array = csc_array(matrix), True
        if not self.native.has_canonical_format:
            self.native = self.native.copy()
            self.native.sum_duplicates()

    def _cells(self, position: int, as_nominal: bool) -> Cells:
        return Cells(self.native[:, [position]].toarray()[:, 0])

    def _entries(self, position: int) -> _Entries:
        own = slice(*self.native.indptr[position : position + 2])
        return self.native.indices[own], self.native.data[own], self.native.dtype.type(0)


class FrameTable(Table):
    has_names = True

    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        self._frame, self.native = frame, frame.to_native()
        self.shape, self.names = checked_shape(frame.shape), frame.columns

    @property
    def frame(self) -> nw.DataFrame[Any]:
        return self._frame

    def levels(self, position: int) -> list[Any] | None:
        return ordered_levels(self.frame.get_column(self.names[position]))

    def plain_rows(self) -> Sequence[Sequence[Any]] | None:
        if not self.frame.implementation.is_polars():
            return None
        is_lossy = _LOSSY_TYPES.search(str(self.native.dtypes))
        return None if is_lossy else self.native.rows()

    def native_column(self, position: int) -> Any:
        return self.frame.get_column(self.names[position]).to_native()

    def _cells(self, position: int, as_nominal: bool) -> Cells:
        name = self.names[position]
        return read_series(self.frame.get_column(name), name, as_nominal)


class PandasTable(FrameTable):
    """Read without narwhals, which takes longer than the rest of a small prediction."""

    def __init__(self, frame: Any) -> None:
        self.native, self.shape = frame, checked_shape(frame.shape)
        self.names = frame.columns.tolist()
        if not frame.columns.is_unique:
            name, count = Counter(map(repr, self.names)).most_common(1)[0]
            raise ValueError(f"Expected unique column names, but X has {name} {count} times.")
        self._dtypes = frame.dtypes.tolist()
        pandas, self._dtype_classes = nw.dependencies.get_pandas(), set(map(type, self._dtypes))
        self.is_sparse = pandas.SparseDtype in self._dtype_classes
        if pandas.ArrowDtype in self._dtype_classes:
            self.native = with_plain_types(frame)
            self._dtypes = self.native.dtypes.tolist()
        self._columns: dict[int, Any] = {}

    @cached_property
    def _frame(self) -> nw.DataFrame[Any]:  # type: ignore[override]
        return nw.from_native(self.native, eager_only=True)

    def levels(self, position: int) -> list[Any] | None:
        return ordered_levels(nw.from_native(self.native_column(position), series_only=True))

    def plain_rows(self) -> Sequence[Sequence[Any]] | None:
        n_rows, lossy = self.shape[0], list(filter(_is_lossy, self._dtypes))
        # Beside text, pandas gives a row as objects, each with its NumPy type.
        is_exact = all(isinstance(one, np.dtype) or one.name == "category" for one in lossy)
        if n_rows <= _ROWS_ONE_BY_ONE and is_exact and any(map(_is_text, self._dtypes)):
            return [self.native.iloc[i].tolist() for i in range(n_rows)]
        return None if lossy else self.native.to_numpy(object).tolist()

    def take(self, rows: NDArray[np.intp]) -> Any:
        return with_plain_types(self.native).iloc[rows]

    def native_column(self, position: int) -> Any:
        if position not in self._columns:
            name = self.names[position]
            # By name is the quicker way, but a name that is not text may select something else.
            is_plain = type(name) is str
            self._columns[position] = (
                self.native[name] if is_plain else self.native.iloc[:, position]
            )
        return self._columns[position]

    def prepare_columns(self, count: int) -> None:
        if 2 * count > self.shape[1]:  # together they take half the time
            self._columns = dict(enumerate(series for _, series in self.native.items()))

    def float_array(self) -> NDArray[Any] | None:
        is_uniform = len(self._dtype_classes) == 1 and self._dtypes[0] in (np.float32, np.float64)
        return self.native.to_numpy() if is_uniform else None

    def plain_numbers(self, positions: list[int]) -> tuple[list[int], NDArray[Any]] | None:
        plain = [j for j in positions if type(self._dtypes[j]) in _PLAIN_NUMBERS]
        if len(plain) < _COLUMNS_ONE_BY_ONE or self.shape[0] > _ROWS_COPIED:
            return None
        return plain, self.native.take(plain, axis=1).to_numpy(np.float64)

    def take_columns(self, positions: list[int]) -> Any:
        return self.native.take(positions, axis=1)

    def _cells(self, position: int, as_nominal: bool) -> Cells:
        return read_pandas(self.native_column(position), self.names[position], as_nominal)

    def _entries(self, position: int) -> _Entries | None:
        array = self.native_column(position).array
        if not hasattr(array, "sp_values"):
            return None
        values, fill = array.sp_values, array.fill_value
        # pandas lets the fill value have a type of its own, such as 0 among booleans.
        fill = np.nan if nw.dependencies.get_pandas().isna(fill) else np.array([fill], values.dtype)
        if fill is np.nan and values.dtype.kind in "fMm":
            fill = np.array([None], values.dtype)
        return array.sp_index.to_int_index().indices, values, fill


def read_table(X: Any, *, allow_sparse: bool = False) -> Table:
    table = _table_of(X)
    if table.is_sparse and not allow_sparse:
        remedy = "X.sparse.to_dense()" if table.has_names else "X.toarray()"
        raise TypeError(
            f"X is sparse, which only CostBoostClassifier takes; pass {remedy} if memory allows."
        )
    return table


def take_rows(table: Table, rows: Rows) -> Any:
    """Some rows of X, in the user's own type."""
    return table.native if rows is None else table.take(rows)


def checked_shape(shape: tuple[int, int]) -> tuple[int, int]:
    if 0 in shape:
        what = "feature" if shape[0] else "sample"
        raise ValueError(
            f"Found X with 0 {what}(s) (shape={shape}) while a minimum of 1 is required."
        )
    COLUMNS.check(shape[1], "X")
    return shape


def as_array(X: Any) -> NDArray[Any]:
    if np.ma.isMaskedArray(X):
        mask = np.ma.getmaskarray(X)
        if X.dtype.kind in "Mm":
            return X.filled(X.dtype.type("NaT"))
        X = np.where(mask, np.nan, X.data) if X.dtype.kind in "fiu" else with_missing(X.data, mask)
    try:
        # NumPy would make all cells text, each as long as the longest.
        array = np.asarray(X, dtype=object if _holds_text(X) else None)
    except ValueError as error:
        raise ValueError(f"The rows of X must all have the same length: {error}") from None
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):
        return np.asarray(X, dtype=object)
    if array.dtype == object and array.ndim == 1 and isinstance(X, list | tuple):
        lengths = {len(row) for row in X if isinstance(row, list | tuple | np.ndarray)}
        if len(lengths) > 1:
            raise ValueError(f"The rows of X must all have the same length; got {sorted(lengths)}.")
    return array


def _holds_text(X: Any) -> bool:
    """Or dates, beside which NumPy may take integers for durations."""
    if not isinstance(X, list | tuple):
        return False
    rows = (row if isinstance(row, list | tuple) else (row,) for row in X)
    kinds = set(map(type, chain.from_iterable(rows)))
    return any(issubclass(kind, str | bytes | np.timedelta64 | np.datetime64) for kind in kinds)


def _is_lossy(dtype: Any) -> bool:
    """Whether, as objects, a pandas column would lose the size of its floats or round integers."""
    if dtype.kind != "O" or isinstance(dtype, np.dtype):
        return dtype.kind == "f" and dtype.itemsize < 8
    return not _is_text(dtype)


def _is_text(dtype: Any) -> bool:
    """Or objects."""
    if hasattr(dtype, "categories"):
        dtype = dtype.categories.dtype
    return dtype.type in (str, np.object_)


def _table_of(X: Any) -> Table:
    if isinstance(X, np.ndarray) and X.dtype.names and X.ndim == 1:
        return StructuredTable(X)
    if isinstance(X, np.ndarray | list | tuple):
        return ArrayTable(as_array(X))
    if nw.dependencies.is_pandas_dataframe(X):
        return PandasTable(X)
    if issparse(X):
        return SparseTable(X)
    frame = nw.from_native(with_plain_types(X), pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame; collect it first.")
    return FrameTable(frame) if isinstance(frame, nw.DataFrame) else ArrayTable(as_array(X))
