"""The checks on the columns of a saved estimator."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._store.field_checks import require

# What a stored column of each kind may hold, beside `kind` and `is_full`.
_COLUMN_FIELDS = {
    "numeric": ["bits"],
    "categorical": ["categories", "ranks"],
    "datetime": ["zone"],
    "time": [],
    "duration": [],
}


def count_categories(columns: Any) -> NDArray[np.intp]:
    require(type(columns) is tuple, "columns is not a tuple")
    return np.array(list(map(_check_column, columns)), np.intp)


def _check_column(column: Any) -> int:
    """Returns its number of categories, or -1 if its cells are quantities."""
    if column is None:
        return -1
    if type(column) is not dict:
        return _check_categories(column)
    kind = column.get("kind", "")
    require(type(kind) is str and kind in _COLUMN_FIELDS, "a column is of an unknown kind")
    require(
        column.keys() <= {"kind", "is_full", *_COLUMN_FIELDS[kind]}
        and column.get("is_full", True) is True
        and type(column.get("zone", "")) is str
        and type(column.get("bits", 64)) is int
        and column.get("bits", 64) in (16, 32, 64),
        "a column has unknown or wrong fields",
    )
    if kind != "categorical":
        return -1
    count = _check_categories(column.get("categories"))
    ranks = column.get("ranks", tuple(range(count)))
    require(
        type(ranks) is tuple
        and set(map(type, ranks)) == {int}
        and sorted(ranks) == [*range(count)],
        "a column's ranks are not an order of its categories",
    )
    return count


def _check_categories(categories: Any) -> int:
    require(
        type(categories) is tuple
        and set(map(type, categories)) <= {str, bool, int, float}
        and len(set(categories)) == len(categories),
        "a column's categories are not distinct texts, numbers or booleans",
    )
    return len(categories)
