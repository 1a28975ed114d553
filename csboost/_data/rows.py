"""Encodes a few rows cell by cell, which is far quicker than making an array of each column."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from csboost._data.categories import UNKNOWN, CodeBook
from csboost._data.clock import TimeType, cell_seconds, utc_offset
from csboost._data.column import MISSING_TYPES
from csboost._data.column_type import ColumnType
from csboost._data.kinds import ColumnKind
from csboost._data.mismatch import sign_of
from csboost._data.precision import at_precision
from csboost._utils.typing import Matrix

_NUMBERS = frozenset([float, int, bool, np.float64, np.int64, np.bool_])
_CATEGORIES = frozenset([str, float, int, bool])
_NUMPY_CATEGORIES = frozenset([np.float64, np.int64, np.str_])


class RowEncoder:
    """Takes the usual cells only. Others, and all errors and warnings, are for `Schema.encode`."""

    def __init__(self, columns: Sequence[ColumnType], books: dict[int, CodeBook]) -> None:
        self._columns, self._books = columns, books
        self._numeric = [j for j, one in enumerate(columns) if one.kind is ColumnKind.NUMERIC]
        self._coded = [(j, book.exact.get) for j, book in books.items()]
        self._others = sorted({*range(len(columns))} - {*self._numeric, *books})
        narrow = {bits: [j for j in self._numeric if columns[j].bits == bits] for bits in (16, 32)}
        self._narrow = [(bits, np.array(own)) for bits, own in narrow.items() if own]

    def encode(self, rows: Sequence[Sequence[Any]], unseen: float) -> Matrix | None:
        try:
            matrix = np.array([self._encode_row(row, unseen) for row in rows], np.float64)
        except (TypeError, ValueError, ArithmeticError):
            return None
        if np.count_nonzero(np.isinf(matrix)):
            return None
        for bits, own in self._narrow:
            matrix[:, own] = at_precision(matrix[:, own], bits)
        return matrix

    def _encode_row(self, row: Sequence[Any], unseen: float) -> list[Any]:
        cells = list(row)
        for j in self._numeric:
            if type(cells[j]) not in _NUMBERS:
                cells[j] = _number(cells[j], self._columns[j].bits)
        for j, get in self._coded:
            code = get(cells[j])
            cells[j] = _inexact(cells[j], self._books[j], unseen) if code is None else code
        for j in self._others:
            cells[j] = _seconds(cells[j], self._columns[j])
        return cells


def _number(cell: Any, bits: int) -> float:
    if type(cell) in (np.float32, np.float16):
        return cell if 8 * cell.itemsize == bits else at_precision(np.array([cell]), bits)[0]
    return (
        float(cell) if isinstance(cell, np.generic) and cell.dtype.kind in "iu" else _missing(cell)
    )


def _missing(cell: Any) -> float:
    if type(cell).__name__ in MISSING_TYPES or (type(cell) is str and not cell):
        return np.nan
    raise TypeError


def _inexact(cell: Any, book: CodeBook, unseen: float) -> float:
    cell = cell.item() if type(cell) in _NUMPY_CATEGORIES else cell
    if type(cell) not in _CATEGORIES or cell == "":
        return _missing(cell)
    if type(cell) is float and not np.isfinite(cell):
        return cell
    if (code := book.inexact(cell)) == UNKNOWN and sign_of(cell, book):
        raise ValueError
    return unseen if code == UNKNOWN else code


def _seconds(cell: Any, column: ColumnType) -> float:
    if column.kind is ColumnKind.EMPTY:
        return np.nan
    seconds, time = cell_seconds(cell, None)
    if time is None:
        return seconds
    if not time.is_like(TimeType(column.kind, column.zone)):
        raise ValueError
    return seconds if column.zone is None else seconds + utc_offset(seconds, column.zone)
