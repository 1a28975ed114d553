"""One column of a table, as numbers, as seconds or as plain Python objects."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._data.clock import (
    TimeType,
    array_seconds,
    category_text,
    cell_seconds,
    is_time_type,
    iso_text,
    object_seconds,
)
from csboost._data.series import Cells, compact, factorize, objects
from csboost._utils.typing import Floats

_PLAIN_TYPES = (str, bytes, Real, Decimal, np.bool_)
_WIDE_TYPES = (Decimal, Fraction, np.longdouble)
# By name, as pandas is optional.
MISSING_TYPES = {"NoneType", "NAType", "NaTType"}


@dataclass(frozen=True)
class Column:
    name: Any  # its position, in an array
    cells: NDArray[Any]  # numbers with NaN for a missing value, or objects with None or NaN
    is_nominal: bool
    # If the cells are the distinct values, each row's position among them.
    index: NDArray[np.intp] | None = None
    time: TimeType | None = None  # if the cells are seconds, what they stand for
    # Of a sparse column, the rows that it lists. One more entry, if any, stands for all the others.
    stored_rows: NDArray[np.intp] | None = None
    n_others: int = 0
    # As in `Cells`.
    is_text: bool = False
    is_categorical: bool = False
    utc_offsets: Floats | None = None

    @property
    def values(self) -> NDArray[Any]:
        """One for each row, or each entry of a sparse column."""
        return self.expand(self.cells)

    def expand(self, by_cell: NDArray[Any]) -> NDArray[Any]:
        return by_cell if self.index is None else by_cell[self.index]

    def count(self, where: NDArray[np.bool_]) -> int:
        """How many rows some of the `values` stand for."""
        return int(
            np.count_nonzero(where) + (self.n_others - 1) * bool(self.n_others and where[-1])
        )

    def weigh(self, weights: Floats, total: float) -> Floats:
        """The weight of each of the `values`, from those of the rows and their sum."""
        if self.stored_rows is None:
            return weights
        stored = weights[self.stored_rows]
        return np.append(stored, max(total - stored.sum(), 0.0)) if self.n_others else stored


def make_column(name: Any, read: Cells, rows: NDArray[np.intp] | None, as_nominal: bool) -> Column:
    """Nominal if its type is, or if asked to be. Dates are nominal only if asked to be."""
    cells, index, is_categorical, time, is_text, offsets = _of_rows(read, rows)
    if is_text:
        return Column(name, cells, True, index, is_text=True)
    if cells.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r}.")
    if cells.dtype.kind in "Mm":
        cells, time = array_seconds(cells, name)
    if cells.dtype.kind not in "fiub":
        cells = cells.astype(object, copy=False)
        if index is None and any(type(cell) is str and cell for cell in cells[:20]):
            # Text is looked at once for each distinct value. A cell with no hash is refused below.
            with suppress(TypeError):
                cells, index = factorize(cells)
        cells, time, offsets = _read_objects(name, cells, as_nominal, is_categorical)
        is_nominal = cells.dtype.kind == "O"
        return Column(
            name, cells, is_nominal, index, time, is_categorical=is_categorical, utc_offsets=offsets
        )
    if time is not None and as_nominal:
        distinct, index = np.unique(cells, return_inverse=True)
        texts = [category_text(seconds, time) for seconds in distinct.tolist()]
        return Column(name, objects(texts), True, index)
    if cells.dtype == np.longdouble:
        with np.errstate(over="ignore"):  # infinity is refused later
            cells = cells.astype(np.float64)
    is_nominal = as_nominal or cells.dtype.kind == "b"
    return Column(name, cells, is_nominal, None, time, utc_offsets=offsets)


def is_missing(value: Any) -> bool:
    """Whether one cell of a column of objects is missing."""
    return value is None or value == "" or value != value


def with_missing(values: NDArray[Any], where: NDArray[np.bool_]) -> NDArray[np.object_]:
    """A copy as objects, with None in some cells."""
    return np.where(where, np.array(None), values)


def as_float(number: Any) -> float:
    """Infinity if it is too large, for the caller to refuse."""
    try:
        return float(number)
    except OverflowError:
        return np.inf
    except ValueError:  # a signalling NaN
        return np.nan


def _of_rows(read: Cells, rows: NDArray[np.intp] | None) -> Cells:
    if rows is None:
        return read
    if read.index is not None:
        kept, index = compact(read.index[rows], len(read.values))
        return read._replace(values=read.values[kept], index=index)
    offsets = None if read.utc_offsets is None else read.utc_offsets[rows]
    return read._replace(values=read.values[rows], utc_offsets=offsets)


def _read_objects(
    name: Any, cells: NDArray[Any], as_nominal: bool, is_categorical: bool
) -> tuple[NDArray[Any], TimeType | None, Floats | None]:
    """Plain objects if the column is nominal, else floats; and the rest of `Moments`."""
    kinds = set(map(type, cells.tolist()))
    missing = {kind for kind in kinds if kind.__name__ in MISSING_TYPES}
    if missing - {type(None)}:
        cells = with_missing(cells, _where(missing, cells))
    kinds -= missing
    if times := set(filter(is_time_type, kinds)):
        if as_nominal:
            cells = _converted(cells, times, lambda cell: category_text(*cell_seconds(cell, name)))
        elif str in kinds and any(type(cell) is str and cell for cell in cells):
            cells = _converted(cells, times, lambda cell: iso_text(cell, name))
        else:
            return object_seconds(cells, name)
    as_nominal |= is_categorical
    if foreign := {kind for kind in kinds - times if not issubclass(kind, _PLAIN_TYPES)}:
        if not as_nominal:
            raise TypeError(
                f"Column {name!r} holds {cells[_where(foreign, cells).argmax()]!r:.60}, but each "
                "cell of the X argument must be a string, a boolean, a number, a date or missing."
            )
        # Categories such as the intervals of pandas.cut go by their names.
        cells = _converted(cells, foreign, str)
    if binary := {kind for kind in kinds if issubclass(kind, bytes)}:
        cells = _converted(cells, binary, methodcaller("decode", "utf-8", "backslashreplace"))
    if wide := {kind for kind in kinds if issubclass(kind, _WIDE_TYPES)}:
        cells = _converted(cells, wide, as_float)
    if as_nominal or any(issubclass(kind, bool | np.bool_) for kind in kinds):
        return cells, None, None
    if any(issubclass(kind, str | bytes) for kind in kinds):
        if any(isinstance(cell, str) and cell for cell in cells):
            return cells, None, None
        cells = with_missing(cells, cells == "")
    try:
        return cells.astype(np.float32 if kinds == {np.float32} else np.float64), None, None
    except OverflowError:
        raise ValueError(f"Column {name!r} holds a number too large for a float.") from None


def _converted(
    cells: NDArray[Any], kinds: set[type], convert: Callable[[Any], Any]
) -> NDArray[Any]:
    cells, where = cells.copy(), _where(kinds, cells)
    cells[where] = objects(list(map(convert, cells[where])))
    return cells


def _where(kinds: set[type], cells: NDArray[Any]) -> NDArray[np.bool_]:
    """Which cells have one of these types."""
    return np.fromiter(map(kinds.__contains__, map(type, cells)), bool, len(cells))
