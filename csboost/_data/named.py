"""Reads a column that an argument names, such as an amount in a cost, as prediction would.

`learn_column` decides in fit what the column holds. The readers take its result as `fitted`;
without it, they decide from the rows that they are given. X is any table, or records.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._data.categories import Category, distinct_values
from csboost._data.column import Column
from csboost._data.column_type import ColumnType
from csboost._data.kinds import ColumnKind
from csboost._data.selection import position_of, table_of
from csboost._store.checks import require
from csboost._utils.typing import Fields, Floats


def learn_column(X: Any, name: Any, argument: str) -> Fields:
    """Plain data, which holds no cell. Its "kind" is the value of a `ColumnKind`."""
    column = _column(X, name, argument)
    if column.time is not None:
        zone = {} if column.time.zone is None else {"zone": column.time.zone}
        return {"kind": column.time.kind.value, **zone}
    return {"kind": "categorical" if column.is_nominal else "numeric"}


def check_learnt(fitted: Any) -> None:
    """Refuse stored data that `learn_column` cannot have given."""
    require(
        type(fitted) is dict
        and fitted.keys() <= {"kind", "zone"}
        and all(type(value) is str for value in fitted.values())
        and fitted.get("kind") in [kind.value for kind in ColumnKind],
        "a column has unknown or wrong fields",
    )


def read_amounts(X: Any, name: Any, argument: str, fitted: Fields | None = None) -> Floats:
    """Each row's number, or NaN."""
    column = _column(X, name, argument)
    return ColumnType(ColumnKind.NUMERIC).quantities(column).astype(np.float64)


def read_moments(X: Any, name: Any, argument: str, fitted: Fields | None = None) -> Floats:
    """Each row's seconds since 1970 by the clock of fit's zone, or NaN. Numbers stay numbers."""
    column_type = ColumnType.unpack(fitted or learn_column(X, name, argument))
    if not column_type.kind.is_temporal:
        return read_amounts(X, name, argument, fitted)
    return column_type.quantities(_column(X, name, argument))


def read_keys(
    X: Any, name: Any, argument: str, fitted: Fields | None = None
) -> tuple[list[Category | None], NDArray[np.intp]]:
    """The distinct values, with None for a missing one, and each row's position among them."""
    table = table_of(X)
    column = table.column(position_of(table, name, argument), as_nominal=True)
    distinct, inverse = distinct_values(column)
    positions: dict[Any, int] = {}
    merged = np.array([positions.setdefault(value, len(positions)) for value in distinct], np.intp)
    return list(positions), merged[inverse]


def _column(X: Any, name: Any, argument: str) -> Column:
    table = table_of(X)
    return table.column(position_of(table, name, argument))
