"""The checks on the columns of a saved estimator."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._store.field_checks import require

# What a stored column of each kind may hold, beside `kind`.
_COLUMN_FIELDS = {
    "numeric": ["bits", "format"],
    "categorical": ["categories", "ranks", "has_words", "quantity"],
    "datetime": ["zone", "format"],
    "time": ["format"],
    "duration": ["format"],
    "text": ["has_words", "quantity"],
    "empty": ["quantity"],
}
_QUANTITIES = ("numeric", "datetime", "time", "duration")


def count_categories(columns: Any) -> NDArray[np.intp]:
    """For each column of the encoded matrix: its categories, or -1 if it holds quantities."""
    require(type(columns) is tuple, "columns is not a tuple")
    counts = list(map(_check_column, columns))
    n_quantities = sum(type(column) is dict and "quantity" in column for column in columns)
    return np.array(counts + [-1] * n_quantities, np.intp)


def check_named_column(column: Any) -> None:
    """Of a column that an argument names, whose categories are not kept."""
    _check_fields(column)
    require(column.keys() <= {"kind", "zone", "format"}, "a column has unknown or wrong fields")


def _check_fields(column: Any) -> None:
    require(type(column) is dict, "a column has unknown or wrong fields")
    kind = column.get("kind", "")
    require(type(kind) is str and kind in _COLUMN_FIELDS, "a column is of an unknown kind")
    format = column.get("format", ("", ""))
    conventions = ("", ".", ",") if kind == "numeric" else ("", "dmy", "mdy", "ymd")
    require(
        column.keys() <= {"kind", *_COLUMN_FIELDS[kind]}
        and column.get("has_words", kind != "text") is True
        and type(column.get("zone", "")) is str
        and type(column.get("bits", 64)) is int
        and column.get("bits", 64) in (16, 32, 64)
        and type(format) is tuple
        and list(map(type, format)) == [str, str]
        and format[0] in conventions,
        "a column has unknown or wrong fields",
    )


def _check_column(column: Any) -> int:
    if column is None:
        return -1
    if type(column) is not dict:
        return _check_categories(column)
    _check_fields(column)
    if "quantity" in column:
        _check_fields(column["quantity"])
        require(column["quantity"]["kind"] in _QUANTITIES, "a column's quantity is of a wrong kind")
    if column["kind"] != "categorical":
        return -1 if column["kind"] in _QUANTITIES else 0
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
