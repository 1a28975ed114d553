"""Reads a column that an argument names, such as an amount in a cost, as prediction would.

`learn_column` decides in fit what the column holds. The readers take its result as `fitted`;
without it, they decide from the rows that they are given. X is any table, or records.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._data.categories import Category, distinct_values, weigh_categories
from csboost._data.column import Column
from csboost._data.column_type import ColumnType
from csboost._data.deciding import type_of_choice
from csboost._data.formats import Readings, read_cell
from csboost._data.kinds import ColumnKind
from csboost._data.selection import position_of, table_of
from csboost._data.spelling import OFTEN, merge_spellings
from csboost._store.column_checks import check_named_column
from csboost._utils.typing import Fields, Floats

_NUMBER_OR_MISSING = (ColumnKind.NUMERIC, ColumnKind.EMPTY)


def learn_column(X: Any, name: Any, argument: str) -> Fields:
    """Plain data, which holds no cell. Its "kind" is the value of a `ColumnKind`."""
    return type_of_column(_column(X, name, argument)).fields()


def type_of_column(column: Column) -> ColumnType:
    """Without its categories. A column that is mostly dates is dates, whose strays are errors."""
    if column.time is not None:
        return ColumnType(column.time.kind, zone=column.time.zone)
    if not column.is_nominal:
        return ColumnType(ColumnKind.NUMERIC)
    distinct, inverse = distinct_values(column)
    counts = weigh_categories(distinct, inverse, np.ones(len(inverse)))
    choice = Readings.of(counts).choose(column.name)
    if choice is None or choice.is_code or (choice.stray and not choice.kind.is_temporal):
        return ColumnType(ColumnKind.CATEGORICAL)
    return type_of_choice(choice)._replace(bits=0)


def check_learnt(fitted: Any) -> None:
    """Refuse stored data that `learn_column` cannot have given."""
    check_named_column(fitted)


def read_amounts(X: Any, name: Any, argument: str, fitted: Fields | None = None) -> Floats:
    """Each row's number, or NaN."""
    column = _column(X, name, argument)
    own = ColumnType.unpack(fitted) if fitted else type_of_column(column)
    if own.kind is not ColumnKind.NUMERIC:
        own = as_numbers(column, f"Column {name!r}, which {argument} reads,")
    return own.quantities(column).astype(np.float64)


def as_numbers(column: Column, subject: str) -> ColumnType:
    """The type of a column that must hold numbers, though they may look like codes."""
    if column.time is not None:
        raise ValueError(f"{subject} holds {column.time}; convert it to numbers.")
    for cell in column.cells.tolist() if column.cells.dtype.kind == "O" else ():
        if isinstance(cell, str) and read_cell(cell).kind not in _NUMBER_OR_MISSING:
            raise ValueError(f"{subject} holds text, such as {cell!r:.60}; convert it to numbers.")
    return ColumnType(ColumnKind.NUMERIC)


def read_moments(X: Any, name: Any, argument: str, fitted: Fields | None = None) -> Floats:
    """Each row's seconds since 1970 by the clock of fit's zone, or NaN. Numbers stay numbers."""
    column = _column(X, name, argument)
    own = ColumnType.unpack(fitted) if fitted else type_of_column(column)
    return (
        own.quantities(column) if own.kind.is_temporal else read_amounts(X, name, argument, fitted)
    )


def read_keys(
    X: Any, name: Any, argument: str, fitted: Fields | None = None
) -> tuple[list[Category | None], NDArray[np.intp]]:
    """The distinct values, with None for a missing one, and each row's position among them.

    A rare spelling of a common value is that value. Rare values, such as identifiers, stay apart.
    """
    table = table_of(X)
    column = table.column(position_of(table, name, argument), as_nominal=True)
    distinct, inverse = distinct_values(column)
    counts = weigh_categories(distinct, inverse, np.ones(len(inverse)))
    texts = {value: count for value, count in counts.items() if isinstance(value, str)}
    usual: dict[Any, str] = {
        rare: common for rare, common in merge_spellings(texts).items() if texts[common] >= OFTEN
    }
    positions: dict[Any, int] = {}
    merged = [positions.setdefault(usual.get(value, value), len(positions)) for value in distinct]
    return list(positions), np.array(merged, np.intp)[inverse]


def _column(X: Any, name: Any, argument: str) -> Column:
    table = table_of(X)
    return table.column(position_of(table, name, argument))
