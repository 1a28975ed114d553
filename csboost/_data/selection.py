"""Finds, keeps and drops named columns of any table, leaving them in the user's own type."""

from collections.abc import Iterable, Mapping
from typing import Any

import narwhals as nw
import numpy as np

from csboost._data.records import is_records, read_records
from csboost._data.table import Table, read_table


def table_of(X: Any) -> Table:
    """Any table. The columns of records are the keys that they all have."""
    if isinstance(X, Table):
        return X
    if is_records(X):
        first, *others = _as_list(X)
        shared = set(first).intersection(*(one for one in others if isinstance(one, Mapping)))
        return read_records(X, tuple(str(key) for key in first if key in shared))
    return read_table(X, allow_sparse=True)


def position_of(table: Table, name: Any, argument: str) -> int:
    """`argument` is what named the column, for the error if there is none."""
    if name not in table.names:
        hint = "" if table.has_names else " The columns of an array go by their positions."
        raise ValueError(f"{argument} names the column {name!r}, which X does not have.{hint}")
    return table.names.index(name)


def get_column(X: Any, name: Any, argument: str) -> Any:
    """One column, as a series of X's library or as an array."""
    table = table_of(X)
    return table.native_column(position_of(table, name, argument))


def select_columns(X: Any, names: Iterable[Any], argument: str) -> Any:
    """Those columns of X, in that order. Records become a list."""
    names = list(names)
    table = table_of(X)
    positions = [position_of(table, name, argument) for name in names]
    if is_records(X):
        return [{name: record[name] for name in names} for record in _as_list(X)]
    return table.take_columns(positions)


def drop_columns(X: Any, names: Iterable[Any]) -> Any:
    """X without those of these columns that it has. Records become a list."""
    dropped = set(names)
    if not dropped:
        return X
    if is_records(X):
        return [
            {name: cell for name, cell in record.items() if name not in dropped}
            for record in _as_list(X)
        ]
    table = table_of(X)
    kept = [j for j, name in enumerate(table.names) if name not in dropped]
    if not kept:
        raise ValueError(f"X has no column but {sorted(dropped, key=str)}, so it has no features.")
    return X if len(kept) == table.shape[1] else table.take_columns(kept)


def with_column_of(table: Table, name: Any, other: Table) -> Any:
    """A table in its own type, with one column taken from another of as many rows."""
    j, values = table.names.index(name), other.native_column(other.names.index(name))
    if nw.dependencies.is_pandas_dataframe(table.native):
        frame = table.native.copy(deep=False)
        frame.isetitem(
            j, values.array if nw.dependencies.is_pandas_series(values) else list(values)
        )
        return frame
    if table.frame is None:
        array = table.native.tolil() if table.is_sparse else table.native.copy()
        if table.has_names:
            array[name] = values
        else:
            array[:, [j]] = np.asarray(values)[:, np.newaxis]
        return array.tocsr() if table.is_sparse else array
    series = nw.from_native(values, series_only=True, pass_through=True)
    if getattr(series, "implementation", None) is not table.frame.implementation:
        series = nw.new_series(name, list(series), backend=table.frame.implementation)
    return table.frame.with_columns(series.alias(name)).to_native()


def _as_list(records: Any) -> Any:
    return [records] if isinstance(records, Mapping) else records
