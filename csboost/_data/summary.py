"""What some rows show of a column. The summaries of a table's partitions merge into its own."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csboost._data.categories import Category, Distinct, distinct_values, weigh_categories
from csboost._data.clock import TimeType, common_type
from csboost._data.column import Column, make_column
from csboost._data.precision import float_bits
from csboost._data.series import Cells, merge_orders, objects
from csboost._data.table import Rows, Table
from csboost._utils.typing import Floats
from csboost._utils.warnings import warn

_EXACT = 2**53  # a float holds every integer up to this


@dataclass(frozen=True)
class ColumnSummary:
    n_rows: int
    n_known: int  # rows whose value is not missing
    bits: int = 0  # of the floats that its numbers came in; 0 if it has no numbers
    times: tuple[TimeType, ...] = ()  # of its dates, times or durations
    weights: dict[Category, float] | None = None  # each category's; None unless it is categorical
    order: tuple[Category | None, ...] | None = None  # the levels of an ordered categorical

    @classmethod
    def of_numbers(cls, table: Table, j: int, rows: Rows, column: Column) -> Self:
        """Of a column that is not nominal."""
        n_rows = table.shape[0] if rows is None else len(rows)
        n_known = n_rows
        if column.cells.dtype.kind == "f":
            n_known -= column.count(column.expand(np.isnan(column.cells)))
        if not n_known:
            return cls(n_rows, 0)
        if column.time is not None:
            return cls(n_rows, n_known, times=(column.time,))
        if max_magnitude(column.cells) >= _EXACT:
            warn_if_rounded(table.stored_column(j, rows, as_nominal=True))
        return cls(n_rows, n_known, float_bits(column.cells.dtype))

    @classmethod
    def of_categories(
        cls, table: Table, j: int, column: Column, found: Distinct, weights: Floats, total: float
    ) -> Self:
        """`found` is `distinct_values(column)`, and `total` the sum of the rows' `weights`."""
        distinct, inverse = found
        n_known = len(weights)
        if None in distinct:
            n_known -= column.count(np.array([value is None for value in distinct])[inverse])
        order = None
        if levels := table.levels(j):
            names, index = distinct_values(make_column(j, Cells(objects(levels)), None, True))
            order = tuple(map(names.__getitem__, index))
        by_category = weigh_categories(distinct, inverse, column.weigh(weights, total))
        return cls(len(weights), n_known, weights=by_category, order=order)

    @classmethod
    def merge(cls, each: list[Self]) -> Self:
        found = [one.weights for one in each if one.weights is not None]
        weights: Any = Counter()
        for own in found:
            weights.update(own)
        orders = [one.order for one in each if one.weights]
        return cls(
            sum(one.n_rows for one in each),
            sum(one.n_known for one in each),
            max(one.bits for one in each),
            tuple(dict.fromkeys(time for one in each for time in one.times)),
            weights if found else None,
            merge_orders(orders) if orders and all(orders) else None,
        )

    @property
    def is_mixed(self) -> bool:
        """Whether some partitions were read as numbers or dates, and others as categories."""
        return bool(self.bits or self.times) and self.weights is not None

    def time(self, name: Any) -> TimeType | None:
        if not self.times:
            return None
        time = common_type(self.times, name)
        if self.bits:
            raise ValueError(f"Column {name!r} holds both {time} and numbers; convert one kind.")
        return time


def may_be_rounded(numbers: NDArray[Any]) -> bool:
    return numbers.dtype.kind in "iu" and numbers.size > 0 and max_magnitude(numbers) > _EXACT


def max_magnitude(numbers: NDArray[Any]) -> float:
    """NaN if all are missing."""
    return max(float(np.fmax.reduce(numbers, None)), -float(np.fmin.reduce(numbers, None)))


def warn_if_rounded(column: Column) -> None:
    integers = {value for value in distinct_values(column)[0] if isinstance(value, int)}
    if len(set(map(float, integers))) < len(integers):
        warn(
            f"Column {column.name!r} holds integers above 2**53, some too close to tell apart as "
            "floats. Subtract their least; or, if they are codes, name the column in "
            "categorical_features."
        )
