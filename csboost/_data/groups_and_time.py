"""Reads `groups` and `time`: which entity each row belongs to, and when it happened."""

from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from csboost._data.categories import Category, distinct_values
from csboost._data.clock import object_seconds, wall_clock
from csboost._data.column import Column, make_column
from csboost._data.selection import drop_columns, get_column, table_of
from csboost._data.series import Cells, objects, read_series
from csboost._utils.typing import Floats


def is_column_name(given: Any) -> bool:
    """Whether an argument that takes one value for each row names a column instead."""
    return isinstance(given, str | int | np.integer) and not isinstance(given, bool)


def resolve_groups_and_time(X: Any, groups: Any, time: Any) -> tuple[Any, Any, Any]:
    """X, groups and time, with a column's values in place of its name.

    A column of groups is not a feature, so X is returned without it.
    """
    if is_column_name(time):
        time = _named_values(X, time, "time")
    if is_column_name(groups):
        X, groups = drop_columns(X, [groups]), _named_values(X, groups, "groups")
    return X, groups, time


def distinct_groups(groups: Any, n_rows: int) -> tuple[list[Category], NDArray[np.intp]]:
    """The groups in sorted order, whatever type held them, and each row's position among them."""
    distinct, inverse = distinct_values(one_per_row(groups, n_rows, "groups", as_nominal=True))
    _refuse(np.array([value is None for value in distinct])[inverse], "groups")
    ordered: list[Any] = sorted(set(distinct), key=lambda value: (isinstance(value, str), value))
    position = {value: k for k, value in enumerate(ordered)}
    return ordered, np.array([position[value] for value in distinct], np.intp)[inverse]


def read_time(time: Any, n_rows: int) -> Floats:
    """For putting rows in order: numbers as they are, and dates as seconds since 1970 in UTC."""
    column = one_per_row(time, n_rows, "time")
    cells = column.cells
    if cells.dtype.kind == "O":
        cells, _ = object_seconds(cells, "time")
    values = column.expand(cells).astype(np.float64)
    _refuse(~np.isfinite(values), "time")
    return values


def read_local_time(time: Any, n_rows: int) -> tuple[Floats, bool]:
    """For the calendar: as `read_time`, but by the dates' own clock; and whether they are dates."""
    column = one_per_row(time, n_rows, "time")
    found = object_seconds(column.cells, "time")[1] if column.is_nominal else column.time
    seconds = read_time(time, n_rows)
    if found is not None and found.zone is not None:
        seconds = wall_clock(seconds, found.zone)
    return seconds, found is not None and found.kind.value == "datetime"


def one_per_row(values: Any, n_rows: int, name: str, *, as_nominal: bool = False) -> Column:
    """A series of any library, an array or a list, read as a column of a table is."""
    held = nw.from_native(values, allow_series=True, pass_through=True)
    if isinstance(held, nw.DataFrame) and held.shape[1] == 1:
        held = held[:, 0]
    elif isinstance(held, list | tuple):
        held = objects(list(held))
    elif not isinstance(held, nw.Series):
        held = np.asarray(values)
    if held.shape != (n_rows,):
        raise ValueError(
            f"{name} must hold one value per row, shape ({n_rows},); got shape {held.shape}."
        )
    cells = read_series(held, name, as_nominal) if isinstance(held, nw.Series) else Cells(held)
    return make_column(name, cells, None, as_nominal)


def _named_values(X: Any, name: Any, argument: str) -> Any:
    table = table_of(X)
    if not table.has_names:
        raise ValueError(
            f"{argument}={name!r} names a column, but the columns of X have no names. Pass a "
            f"DataFrame, or give {argument} one value for each row."
        )
    return get_column(table, name, argument)


def _refuse(is_bad: NDArray[np.bool_], name: str) -> None:
    if is_bad.any():
        raise ValueError(
            f"{name} holds a missing or infinite value, first in row {is_bad.argmax()}; drop or "
            "fill in those rows."
        )
