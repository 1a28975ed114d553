"""The columns of X that a policy reads for itself: amounts and periods."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from csboost._costs.expressions import ColumnSum
from csboost._costs.forms import check_amounts
from csboost._data.categories import distinct_values
from csboost._data.clock import DAY, wall_clock
from csboost._data.column import Column
from csboost._data.kinds import ColumnKind
from csboost._data.records import is_records, read_records
from csboost._data.table import Table, read_table
from csboost._utils.typing import Floats

_DATE_AND_TIME = re.compile(r"\s*(\d{1,4}[-/.]\d\d?[-/.]\d{1,4})[ T]\d\d?:\d\d.*")


def table_of(X: Any) -> Table:
    """Records are read by their own keys, which the estimator checks."""
    if is_records(X):
        return read_records(X, tuple(map(str, X if isinstance(X, Mapping) else X[0])))
    return read_table(X, allow_sparse=True)


def named_column(X: Any, name: Any, argument: str) -> Column:
    table = table_of(X)
    return table.column(_position(table, name, argument))


def amounts(given: Any, X: Any, n_rows: int, argument: str) -> Floats:
    """Each row's value of a number, an array or a sum of columns."""
    if not isinstance(given, ColumnSum):
        return check_amounts(given, n_rows, argument)
    total = np.full(n_rows, given.constant)
    for name, factor in given.terms:
        column = named_column(X, name, argument)
        what = f"Column {name!r}, which {argument} reads,"
        if column.time is not None:
            raise ValueError(f"{what} holds {column.time}; convert it to numbers.")
        if column.cells.dtype.kind == "O" and any(isinstance(c, str) for c in column.cells):
            raise ValueError(f"{what} holds text; convert it to numbers.")
        with np.errstate(over="ignore", invalid="ignore"):
            total += factor * check_amounts(column.values, n_rows, what)
    return check_amounts(total, n_rows, argument)


def period_codes(X: Any, per: Any, n_rows: int) -> NDArray[np.intp]:
    """Each row's period, as a number below the number of rows."""
    if per is None:
        return np.zeros(n_rows, np.intp)
    table = table_of(X)
    position = _position(table, per, "per")
    column = table.column(position)
    if column.time is None or column.time.kind is not ColumnKind.DATETIME:
        return _value_codes(table, position)
    seconds, zone = column.values, column.time.zone
    _refuse_missing(np.isnan(seconds), per)
    days = np.floor((seconds if zone is None else wall_clock(seconds, zone)) / DAY)
    days -= days.min()
    return days.astype(np.intp) if days.max() < n_rows else np.unique(days, return_inverse=True)[1]


def _value_codes(table: Table, position: int) -> NDArray[np.intp]:
    distinct, inverse = distinct_values(table.column(position, as_nominal=True))
    is_missing = np.array([value is None for value in distinct])
    _refuse_missing(is_missing[inverse], table.names[position])
    codes: dict[Any, int] = {}
    return np.array([codes.setdefault(_day_of_text(v), len(codes)) for v in distinct])[inverse]


def without(X: Any, names: Iterable[Any]) -> Any:
    """X less those of these columns that it has, in its own type."""
    if not (names := set(names)):
        return X
    if is_records(X):
        records = [X] if isinstance(X, Mapping) else X
        return [{key: one[key] for key in one if key not in names} for one in records]
    table = table_of(X)
    kept = [j for j, name in enumerate(table.names) if name not in names]
    if not kept:
        raise ValueError(f"X has no column but {sorted(names, key=str)}, so it has no features.")
    if nw.dependencies.is_pandas_dataframe(X):
        return X.iloc[:, kept]
    return table.native[:, kept] if table.frame is None else table.frame[:, kept].to_native()


def _position(table: Table, name: Any, argument: str) -> int:
    if name not in table.names:
        hint = "" if table.has_names else " The columns of an array go by their positions."
        raise ValueError(f"{argument} names the column {name!r}, which X does not have.{hint}")
    return table.names.index(name)


def _day_of_text(value: Any) -> Any:
    """A file reader leaves date-times as text, and each would be a period of its own."""
    found = isinstance(value, str) and _DATE_AND_TIME.fullmatch(value)
    return found[1] if found else value


def _refuse_missing(is_missing: NDArray[np.bool_], name: Any) -> None:
    if is_missing.any():
        raise ValueError(
            f"Column {name!r}, which per names, has a missing value in row "
            f"{is_missing.argmax()}; drop or fill in those rows."
        )
