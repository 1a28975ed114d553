"""The training table, with every cell as a number or None."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import fsum
from typing import Any, NamedTuple

from ..fitting import as_counts
from .hashing import group_hash

Value = float | None  # None is missing
Cells = Sequence[Value]
UNSEEN = -1  # the code of a category that no training row has
EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Column:
    """Text and booleans are categories, each coded by its place in sorted order."""

    codes: dict[Any, int]  # empty for numbers and dates
    ranks: list[int] | None  # if the categories are ordered, the place of each code in that order
    is_date: bool
    is_identifier: bool = False  # see identifiers.py

    def encode(self, cell: Any) -> Value:
        if cell is not None and self.codes:
            return self.codes.get(cell, UNSEEN)
        return as_number(cell)


class Row(NamedTuple):
    x: Cells
    label: int  # its class's place in sorted order
    weight: float
    group: int | None  # a hash
    time: float | None
    # These are set as the rows are divided.
    period: int = 0
    fold: int = 0
    key: int = 0  # a hash that decides for which trees the row is drawn; 0 for all of them


class Table(NamedTuple):
    columns: list[Column]
    classes: list[Any]
    rows: list[Row]


def read_table(
    X: Sequence[Sequence[Any]],
    y: Sequence[Any],
    weights: Sequence[float],
    groups: Sequence[Hashable] | None,
    time: Sequence[float | datetime] | None,
    orders: Mapping[int, Sequence[Any]],
) -> Table:
    """A row of weight 0 is deleted."""
    weights = as_counts(weights)
    kept = [i for i, weight in enumerate(weights) if weight > 0]
    columns = [read_column([X[i][j] for i in kept], orders.get(j)) for j in range(len(X[0]))]
    classes = sorted({y[i] for i in kept})
    rows = [
        Row(
            x=encode(X[i], columns),
            label=classes.index(y[i]),
            weight=weights[i],
            group=None if groups is None else group_hash(groups[i]),
            time=None if time is None else as_number(time[i]),
        )
        for i in kept
    ]
    return Table(columns, classes, rows)


def read_column(cells: list[Any], order: Sequence[Any] | None) -> Column:
    known = [cell for cell in cells if cell is not None]
    if order is None and not any(isinstance(cell, str | bool) for cell in known):
        return Column({}, None, is_date=any(isinstance(cell, datetime) for cell in known))
    codes = {category: code for code, category in enumerate(sorted(set(known)))}
    if order is None:
        return Column(codes, None, is_date=False)
    in_order = [category for category in order if category in codes]
    return Column(codes, [in_order.index(category) for category in codes], is_date=False)


def encode(x: Sequence[Any], columns: list[Column]) -> Cells:
    return tuple(column.encode(cell) for column, cell in zip(columns, x, strict=True))


def as_number(cell: float | datetime | None) -> Value:
    """A date becomes its seconds since 1970."""
    return (cell - EPOCH).total_seconds() if isinstance(cell, datetime) else cell


def class_weights(rows: Sequence[Row], n_classes: int) -> list[float]:
    return [fsum(row.weight for row in rows if row.label == k) for k in range(n_classes)]


def against_the_rest(rows: Sequence[Row], positive: int) -> list[Row]:
    """The same rows, with the label 1 for one class and 0 for the others."""
    return [row._replace(label=int(row.label == positive)) for row in rows]
