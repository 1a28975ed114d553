"""Encodes a few rows cell by cell, which is far quicker than making an array of each column."""

import datetime as dt
from collections.abc import Sequence
from math import isfinite, nan
from typing import Any

import numpy as np

from csboost._core.cells import CellEncoder, CellKind
from csboost._data.categories import EXACT_INTEGERS, UNKNOWN, CodeBook
from csboost._data.clock import cell_seconds, is_time_type, utc_offset
from csboost._data.column import MISSING_TYPES
from csboost._data.column_type import ColumnType
from csboost._data.formats import Format
from csboost._data.kinds import ColumnKind
from csboost._data.parsing import parse_text
from csboost._data.precision import at_precision
from csboost._utils.typing import Floats

_DOUBLES = frozenset([float, np.float64])
_INTEGERS = frozenset([int, bool, np.int64, np.int32, np.bool_])
_NO_FORMAT = Format()


class RowEncoder:
    """Encodes the usual cells. It leaves any column with another cell to be encoded whole."""

    def __init__(
        self,
        columns: dict[int, tuple[int, ColumnType]],
        books: dict[int, CodeBook],
        width: int,
    ) -> None:
        """`columns` has the source and the type of each column of the matrix that is wanted."""
        self._columns, self._books = columns, books
        self._cell_encoder = CellEncoder(
            np.array([j for j, _ in columns.values()], np.intp),
            np.array(list(columns), np.intp),
            np.array([_cell_kind(column) for _, column in columns.values()], np.int8),
            [books[k].exact if k in books else None for k in columns],
            width,
        )
        narrow = {bits: [k for k in columns if columns[k][1].bits == bits] for bits in (16, 32)}
        self._narrow = [(bits, np.array(own)) for bits, own in narrow.items() if own]

    def encode(self, rows: Sequence[Sequence[Any]], unseen: float) -> tuple[Floats, list[int]]:
        """The matrix, and its columns that are still to be encoded."""
        matrix, left = self._cell_encoder.encode(rows)
        unusual = []
        for i, k in left:
            j, column = self._columns[k]
            if column.categories:
                value = _code(rows[i][j], self._books[k], unseen)
            elif isinstance(rows[i][j], dt.datetime):
                value = _seconds(rows[i][j], column)
            elif column.takes_any_number:
                value = _number(rows[i][j], column)
            else:
                value = _other(rows[i][j], column)
            if value is not None:
                matrix[i, k] = value
            elif k not in unusual:
                unusual.append(k)
        for bits, own in self._narrow:
            matrix[:, own] = at_precision(matrix[:, own], bits)
        return matrix, unusual


def _cell_kind(column: ColumnType) -> CellKind:
    if column.categories:
        return CellKind.CATEGORY
    return CellKind.NUMBER if column.takes_any_number else CellKind.OTHER


def _is_missing(cell: Any) -> bool:
    kind = type(cell)
    if kind in _DOUBLES:
        return bool(cell != cell)
    return kind.__name__ in MISSING_TYPES or (kind is str and not cell)


def _number(cell: Any, column: ColumnType) -> float | None:
    kind = type(cell)
    if kind is str:
        cell = parse_text(cell, column.kind, column.format or _NO_FORMAT)
    elif kind is np.float32:
        cell = at_precision(np.array([cell]), column.bits)[0]
    elif kind not in _DOUBLES and not (kind in _INTEGERS and abs(int(cell)) < EXACT_INTEGERS):
        return nan if _is_missing(cell) else None
    return cell if cell is not None and (isfinite(cell) or cell != cell) else None


def _code(cell: Any, book: CodeBook, unseen: float) -> float | None:
    kind = type(cell)
    if kind is str and cell:  # which the kernel did not find
        return unseen if (found := book.inexact(cell)) == UNKNOWN else found
    if _is_missing(cell):
        return nan
    if kind in _DOUBLES and abs(cell) < EXACT_INTEGERS:
        cell = int(cell) if cell.is_integer() else float(cell)
    elif kind in _INTEGERS:
        cell = int(cell)
    else:
        return None
    code = book.exact[cell] if cell in book.exact else book.inexact(cell)
    return unseen if code == UNKNOWN else code


def _other(cell: Any, column: ColumnType) -> float | None:
    """Of a column of moments, of percentages, of prose or of nothing."""
    if column.kind is ColumnKind.EMPTY:
        return nan
    if type(cell) is str and cell:
        if column.kind is ColumnKind.TEXT:
            return len(cell)
        if column.kind is ColumnKind.NUMERIC:
            return _number(cell, column)
        cell = parse_text(cell, column.kind, column.format or _NO_FORMAT)
        if cell is None:
            return None
    if _is_missing(cell):
        return nan
    if not is_time_type(type(cell)) or isinstance(cell, np.generic):
        return None
    if column.kind is not ColumnKind.DATETIME and getattr(cell, "tzinfo", None):
        return None
    return _seconds(cell, column)


def _seconds(cell: Any, column: ColumnType) -> float | None:
    seconds, time = cell_seconds(cell, None)
    zone = column.zone
    if time is None:
        return nan
    if time.kind is not column.kind or (time.zone is None) != (zone is None):
        return None
    if zone is None:
        return seconds
    is_named = zone == "UTC" or ("/" in zone and "," not in zone)
    return seconds + utc_offset(seconds, zone) if is_named else None
