"""Converts the text in a column of numbers or dates, by the format that fit chose."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from csboost._data.clock import object_seconds
from csboost._data.column import Column, is_missing
from csboost._data.date_formats import ANY_ORDER, read_duration, read_moment
from csboost._data.formats import LONGEST, MISSING_MARKERS, Format, Readings
from csboost._data.kinds import ColumnKind
from csboost._data.number_formats import (
    COMMA,
    PERCENT,
    is_currency,
    is_plain_number,
    split_number,
)
from csboost._data.series import factorize

_ORDER_NAMES = {"dmy": "day", "mdy": "month", "ymd": "year"}


def parse_column(
    column: Column, kind: ColumnKind, format: Format, *, strays_are_missing: bool = False
) -> Column:
    """A column of plain objects as one of numbers or seconds."""
    cells, index = column.cells, column.index
    if index is None:
        cells, index = factorize(cells)
    given = cells.tolist()
    values = _parse(given, kind, format)
    if None in values and not strays_are_missing:
        values = _parse(given, kind, _format_of_batch(given, kind, format, column.name))
        if None in values:
            raise stray_error(given[values.index(None)], kind, format, column.name)
    parsed = replace(column, is_nominal=False, is_text=False, index=index)
    if kind is ColumnKind.NUMERIC:
        return replace(parsed, cells=np.array(values, np.float64))
    seconds, time, offsets = object_seconds(values, column.name)
    return replace(parsed, cells=seconds, time=time, utc_offsets=offsets)


def parse_text(cell: str, kind: ColumnKind, format: Format) -> Any:
    """A number or a moment; NaN for a missing value, and None if the format does not read it."""
    text = cell.strip()
    if len(text) > LONGEST:
        return None
    value = _PARSERS.get(kind, _parse_moment)(text, format)
    return np.nan if value is None and text.lower() in MISSING_MARKERS else value


def stray_error(cell: Any, kind: ColumnKind, format: Format, name: Any) -> ValueError:
    held = "was numeric" if kind is ColumnKind.NUMERIC else f"held {kind.contents}"
    if format.unit:
        held += f", with the unit {format.unit!r},"
    elif format.convention in _ORDER_NAMES:
        held += f", with the {_ORDER_NAMES[format.convention]} first,"
    elif format.convention:
        held += f", with the decimal mark {format.convention!r},"
    what = "the text" if isinstance(cell, str) else "the number"
    return ValueError(
        f"Column {name!r} {held} in fit, but holds {what} {cell!r:.60}. Write it as in fit, or "
        "make it missing."
    )


def _parse(cells: list[Any], kind: ColumnKind, format: Format) -> list[Any]:
    # Beside "5%", the number 5 may be 5% or 500%.
    takes_numbers = kind is ColumnKind.NUMERIC and format.unit != PERCENT

    def parse(cell: Any) -> Any:
        if isinstance(cell, str):
            if takes_numbers and cell.isdecimal() and len(cell) <= LONGEST:  # as codes are
                return float(cell)
            return parse_text(cell, kind, format)
        if is_missing(cell):
            return np.nan
        return cell if takes_numbers or (cell == 0 and kind is ColumnKind.NUMERIC) else None

    return list(map(parse, cells))


def _parse_number(text: str, format: Format) -> float | None:
    convention, unit = format
    if convention != COMMA and unit != PERCENT and is_plain_number(text):
        return float(text)
    if (number := split_number(text)) is None:
        return None
    if number.unit != unit and text != "0":
        is_left_out = not number.unit and unit != PERCENT
        if not is_left_out and (unit or not is_currency(number.unit)):
            return None
    if convention:
        return number.value(convention)
    with_point, with_comma = number.value("."), number.value(COMMA)
    return with_point if with_point == with_comma else None


def _parse_moment(text: str, format: Format) -> Any:
    by_order = read_moment(text)
    if ANY_ORDER in by_order or format.convention:
        return by_order.get(ANY_ORDER, by_order.get(format.convention))
    moments = set(by_order.values())
    return moments.pop() if len(moments) == 1 and len(by_order) > 1 else None


def _format_of_batch(cells: list[Any], kind: ColumnKind, format: Format, name: Any) -> Format:
    """The format to try on cells that fit's own does not read."""
    readings = Readings.of(dict.fromkeys([cell for cell in cells if isinstance(cell, str)], 1.0))
    own = [reading for reading in readings.weights if reading.kind is kind]
    if own and not format.convention:
        return format._replace(convention=readings.convention(own, name))
    # Programs write numbers with a point, whatever the file of fit had.
    if kind is ColumnKind.NUMERIC and not any(COMMA in str(cell) for cell in cells):
        return format._replace(convention=".")
    return format


_PARSERS: dict[ColumnKind, Callable[[str, Format], Any]] = {
    ColumnKind.NUMERIC: _parse_number,
    ColumnKind.DURATION: lambda text, _: read_duration(text) if text else None,
}
