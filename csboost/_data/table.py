"""Reads the user's X, whatever holds it, as columns of numbers or of Python objects."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from operator import methodcaller
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from csboost._data.series import read_series, time_error
from csboost._utils.limits import COLUMNS

_TIME_TYPES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)
_PLAIN_TYPES = (str, bytes, Real, Decimal, np.bool_)
_WIDE_TYPES = (Decimal, Fraction, np.longdouble)
# By name, as pandas is optional.
_MISSING_TYPES = {"NoneType", "NAType", "NaTType"}


@dataclass(frozen=True)
class Column:
    name: Any  # its position, in an array
    cells: NDArray[Any]  # numbers with NaN for a missing value, or objects with None or NaN
    is_nominal: bool
    # If the cells are the distinct values, each row's position among them.
    index: NDArray[np.intp] | None = None

    @property
    def values(self) -> NDArray[Any]:
        """One for each row."""
        return self.cells if self.index is None else self.cells[self.index]


@dataclass(frozen=True)
class Table:
    """X with its shape checked. `native` is the user's own frame, or an array."""

    native: Any
    shape: tuple[int, int]
    names: list[Any]
    frame: nw.DataFrame[Any] | None

    @property
    def is_numeric_array(self) -> bool:
        return self.frame is None and self.native.dtype.kind in "fiu" and self.native.itemsize <= 8

    def column(
        self, position: int, rows: NDArray[np.intp] | None = None, *, as_nominal: bool = False
    ) -> Column:
        """Nominal if its type is, or if asked to be."""
        name = self.names[position]
        if self.frame is None:
            cells, index = self.native[:, position], None
        else:
            series = self.frame.get_column(name)
            (cells, index), is_categorical = read_series(series, name, as_nominal)
            as_nominal |= is_categorical
        if rows is not None and index is not None:
            kept, index = np.unique(index[rows], return_inverse=True)
            cells = cells[kept]
        elif rows is not None:
            cells = cells[rows]
        if cells.dtype.kind in "Mm":
            raise time_error(name)
        if cells.dtype.kind == "c":
            raise ValueError(f"Complex data not supported: column {name!r}.")
        if cells.dtype == np.longdouble:
            with np.errstate(over="ignore"):  # infinity is refused later
                cells = cells.astype(np.float64)
        if cells.dtype.kind in "fiub":
            return Column(name, cells, as_nominal or cells.dtype.kind == "b")
        cells = _read_objects(name, cells.astype(object, copy=False), as_nominal)
        return Column(name, cells, cells.dtype.kind == "O", index)


def read_table(X: Any) -> Table:
    if issparse(X):
        raise TypeError(
            "X is sparse, which is not supported; pass X.toarray() if it fits in memory."
        )
    frame = None if isinstance(X, np.ndarray) else nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame; collect it first.")
    cells = frame if isinstance(frame, nw.DataFrame) else _as_array(X)
    shape = cells.shape
    for size, what in zip(shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(
                f"Found X with 0 {what}(s) (shape={shape}) while a minimum of 1 is required."
            )
    COLUMNS.check(shape[1], "X")
    if isinstance(cells, nw.DataFrame):
        return Table(X, shape, cells.columns, cells)
    return Table(cells, shape, list(range(shape[1])), None)


def take_rows(table: Table, rows: NDArray[np.intp] | None) -> Any:
    """Some rows of X, in the user's own type."""
    if rows is None:
        return table.native
    return table.native[rows] if table.frame is None else table.frame[rows].to_native()


def is_missing(value: Any) -> bool:
    """Whether one cell of a column of objects is missing."""
    return value is None or value == "" or value != value


def with_missing(values: NDArray[Any], where: NDArray[np.bool_]) -> NDArray[np.object_]:
    """A copy as objects, with None in some cells."""
    return np.where(where, np.array(None), values)


def _as_array(X: Any) -> NDArray[Any]:
    if np.ma.isMaskedArray(X):
        mask = np.ma.getmaskarray(X)
        X = np.where(mask, np.nan, X.data) if X.dtype.kind in "fiu" else with_missing(X.data, mask)
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError(f"The rows of X must all have the same length: {error}") from None
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):
        array = np.asarray(X, dtype=object)  # or the numbers beside the text would become text
    if array.ndim != 2:
        raise ValueError(
            f"Expected 2D array or data frame, but X ({type(X).__name__}) is {array.ndim}D. "
            "Reshape your data: one row is X.iloc[[i]] or X[i : i + 1], one column is "
            "X[[name]] or x.reshape(-1, 1), and dicts or records go in a DataFrame."
        )
    return array


def _read_objects(name: Any, cells: NDArray[Any], as_nominal: bool) -> NDArray[Any]:
    """Plain objects if the column is nominal, else floats."""
    kinds = set(map(type, cells))
    missing = {kind for kind in kinds if kind.__name__ in _MISSING_TYPES}
    if missing - {type(None)}:
        cells = with_missing(cells, _where(missing, cells))
    kinds -= missing
    if any(issubclass(kind, _TIME_TYPES) for kind in kinds):
        raise time_error(name)
    if foreign := {kind for kind in kinds if not issubclass(kind, _PLAIN_TYPES)}:
        if not as_nominal:
            raise TypeError(
                f"Column {name!r} holds {cells[_where(foreign, cells).argmax()]!r:.60}, but each "
                "cell of the X argument must be a string, a boolean, a number or missing."
            )
        # Categories such as the intervals of pandas.cut go by their names.
        cells = _converted(cells, foreign, str)
    if binary := {kind for kind in kinds if issubclass(kind, bytes)}:
        cells = _converted(cells, binary, methodcaller("decode", "utf-8", "backslashreplace"))
    if wide := {kind for kind in kinds if issubclass(kind, _WIDE_TYPES)}:
        cells = _converted(cells, wide, as_float)
    if as_nominal or any(issubclass(kind, bool | np.bool_) for kind in kinds):
        return cells
    if any(issubclass(kind, str | bytes) for kind in kinds):
        if any(isinstance(cell, str) and cell for cell in cells):
            return cells
        cells = with_missing(cells, cells == "")
    try:
        return cells.astype(np.float64)
    except OverflowError:
        raise ValueError(f"Column {name!r} holds a number too large for a float.") from None


def as_float(number: Any) -> float:
    """Infinity if it is too large, for the caller to refuse."""
    try:
        return float(number)
    except OverflowError:
        return np.inf
    except ValueError:  # a signalling NaN
        return np.nan


def _converted(
    cells: NDArray[Any], kinds: set[type], convert: Callable[[Any], Any]
) -> NDArray[Any]:
    cells, where = cells.copy(), _where(kinds, cells)
    cells[where] = list(map(convert, cells[where]))
    return cells


def _where(kinds: set[type], cells: NDArray[Any]) -> NDArray[np.bool_]:
    """Which cells have one of these types."""
    return np.fromiter(map(kinds.__contains__, map(type, cells)), bool, len(cells))
