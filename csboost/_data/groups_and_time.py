"""Reads `groups` and `time`: which entity each row belongs to, and when it happened."""

from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from csboost._data.categories import Distinct, distinct_values
from csboost._data.clock import Moments, own_clock
from csboost._data.column import Column, make_column
from csboost._data.column_type import ColumnType
from csboost._data.kinds import ColumnKind
from csboost._data.named import as_numbers, type_of_column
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


def distinct_groups(groups: Any, n_rows: int) -> Distinct:
    """The groups, whatever type held them, and each row's position among them."""
    distinct, inverse = distinct_values(one_per_row(groups, n_rows, "groups", as_nominal=True))
    if None in distinct:
        _refuse(np.array([value is None for value in distinct])[inverse], "groups")
    return distinct, inverse


def group_codes(groups: Any, n_rows: int) -> NDArray[np.intp]:
    """Each row's position among the sorted groups."""
    distinct, inverse = distinct_groups(groups, n_rows)
    ordered: list[Any] = sorted(set(distinct), key=lambda value: (isinstance(value, str), value))
    position = {value: k for k, value in enumerate(ordered)}
    return np.array([position[value] for value in distinct], np.intp)[inverse]


def read_time(time: Any, n_rows: int, fitted: ColumnType | None = None) -> Floats:
    """For putting rows in order: numbers as they are, and dates as seconds since 1970 in UTC.

    `fitted` is the type of the whole column, if these are only some of its rows.
    """
    return _time_column(time, n_rows, fitted).values.astype(np.float64)


def read_local_time(time: Any, n_rows: int) -> tuple[Floats, bool]:
    """For the calendar: as `read_time`, but by the dates' own clock; and whether they are dates."""
    column = _time_column(time, n_rows, None)
    shown = own_clock(Moments(column.cells, column.time, column.utc_offsets))
    are_dates = column.time is not None and column.time.kind is ColumnKind.DATETIME
    return column.expand(shown).astype(np.float64), are_dates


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


def _time_column(time: Any, n_rows: int, fitted: ColumnType | None) -> Column:
    column = one_per_row(time, n_rows, "time")
    if column.cells.dtype.kind == "O":
        column = replace(column, name=getattr(time, "name", None) or "time")
        own = type_of_column(column) if fitted is None or fitted.format is None else fitted
        if own.kind is ColumnKind.CATEGORICAL:
            own = as_numbers(column, "time, which takes dates or numbers,")
        column = own.parsed(column)
    _refuse(~np.isfinite(column.values), "time")
    return column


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
