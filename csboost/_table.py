"""Reads the user's X, whatever holds it, as columns of numbers or of Python objects."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array

_TIME_TYPES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)
_PLAIN_TYPES = (str, Real, Decimal, np.bool_)
# By name, as pandas is optional.
_MISSING_TYPES = {"NoneType", "NAType", "NaTType"}


@dataclass(frozen=True)
class Column:
    name: Any  # its position, in an array
    values: NDArray[Any]  # numbers with NaN for a gap, or objects with None or NaN
    is_nominal: bool  # by its type; the user may declare more


@dataclass(frozen=True)
class Table:
    """X with its shape checked. `native` is the user's own frame, or an array."""

    native: Any
    shape: tuple[int, int]
    names: list[Any]
    frame: nw.DataFrame[Any] | None

    @property
    def is_numeric_array(self) -> bool:
        return self.frame is None and self.native.dtype.kind in "fiu"

    def column(self, index: int, rows: NDArray[np.intp] | None = None) -> Column:
        name = self.names[index]
        if self.frame is None:
            values, is_categorical = self.native[:, index], False
        else:
            values, is_categorical = _read_series(self.frame.get_column(name), name)
        if rows is not None:
            values = values[rows]
        if values.dtype.kind in "Mm":
            raise _time_error(name)
        if values.dtype.kind == "c":
            raise ValueError(f"Complex data not supported: column {name!r}.")
        if values.dtype.kind in "fiub":
            return Column(name, values, is_categorical or values.dtype.kind == "b")
        return _read_objects(name, values.astype(object, copy=False), is_categorical)


def read_table(X: Any) -> Table:
    if issparse(X):
        raise TypeError(
            "X is sparse, which is not supported; pass X.toarray() if it fits in memory."
        )
    frame = None if isinstance(X, np.ndarray) else nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame; collect it first.")
    if isinstance(frame, nw.DataFrame):
        table = Table(X, frame.shape, frame.columns, frame)
    else:
        array = _as_array(X)
        table = Table(array, array.shape, list(range(array.shape[1])), None)
    for size, what in zip(table.shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(
                f"Found X with 0 {what}(s) (shape={table.shape}) while a minimum of 1 is required."
            )
    return table


def take_rows(table: Table, rows: NDArray[np.intp] | None) -> Any:
    """Some rows of X, in the user's own type."""
    if rows is None:
        return table.native
    return table.native[rows] if table.frame is None else table.frame[rows].to_native()


def is_gap(value: Any) -> bool:
    """Whether one cell of a column of objects is missing."""
    return value is None or value == "" or value != value


def with_gaps(values: NDArray[Any], where: NDArray[np.bool_]) -> NDArray[np.object_]:
    """A copy as objects, with None in some cells."""
    return np.where(where, np.array(None), values)


def _as_array(X: Any) -> NDArray[Any]:
    if np.ma.isMaskedArray(X):
        mask = np.ma.getmaskarray(X)
        X = np.where(mask, np.nan, X.data) if X.dtype.kind in "fiu" else with_gaps(X.data, mask)
    array = np.asarray(X)
    if array.dtype.kind == "U" and not isinstance(X, np.ndarray):
        array = np.asarray(X, dtype=object)  # or the numbers beside the text would become text
    if array.ndim != 2:
        check_array(array, dtype=None, ensure_all_finite=False, input_name="X")  # words the error
    return array


def _read_series(series: nw.Series[Any], name: Any) -> tuple[NDArray[Any], bool]:
    dtype = series.dtype
    if dtype.is_temporal():
        raise _time_error(name)
    if dtype.is_nested():
        raise TypeError(f"Column {name!r} holds lists or records; give each item its own column.")
    if dtype == nw.Unknown:
        native_type = str(getattr(series.to_native(), "dtype", ""))
        if native_type.startswith("Sparse"):
            raise TypeError(f"Column {name!r} is sparse, which is not supported; make it dense.")
        if native_type.startswith("period"):
            raise _time_error(name)
    values = series.to_numpy()
    if dtype not in (nw.Categorical, nw.Enum):
        return values, False
    if values.dtype.kind in "Mm":
        raise _time_error(name)
    if series.null_count():
        # Arrow fills the gaps of a dictionary column with one of its values.
        values = with_gaps(values, series.is_null().to_numpy())
    return values, True


def _read_objects(name: Any, values: NDArray[Any], is_categorical: bool) -> Column:
    kinds = set(map(type, values))
    gaps = {kind for kind in kinds if kind.__name__ in _MISSING_TYPES}
    if gaps - {type(None)}:
        values = with_gaps(values, _where(gaps.__contains__, values))
    kinds -= gaps
    if any(issubclass(kind, _TIME_TYPES) for kind in kinds):
        raise _time_error(name)
    if foreign := {kind for kind in kinds if not issubclass(kind, _PLAIN_TYPES)}:
        is_foreign = _where(foreign.__contains__, values)
        if not is_categorical:
            raise TypeError(
                f"Column {name!r} holds {values[is_foreign.argmax()]!r:.60}, but each cell of the "
                "X argument must be a string, a boolean, a number or missing."
            )
        # Categories such as the intervals of pandas.cut go by their names.
        values = np.where(is_foreign, np.array(list(map(str, values)), dtype=object), values)
    if is_categorical or any(issubclass(kind, bool | np.bool_) for kind in kinds):
        return Column(name, values, True)
    if any(issubclass(kind, str) for kind in kinds):
        blank = values == ""
        if (_where(lambda kind: issubclass(kind, str), values) & ~blank).any():
            return Column(name, values, True)
        values = with_gaps(values, blank)
    return Column(name, values.astype(np.float64), False)


def _where(test: Callable[[type], bool], values: NDArray[Any]) -> NDArray[np.bool_]:
    """Which cells have a type that passes a test, which is run once for each type."""
    verdicts = {kind: test(kind) for kind in set(map(type, values))}
    return np.fromiter(map(verdicts.__getitem__, map(type, values)), bool, len(values))


def _time_error(name: Any) -> ValueError:
    return ValueError(
        f"Column {name!r} holds dates, times or durations; convert it to numbers (such as days "
        "since an event) or to categories (such as the weekday), or drop it."
    )
