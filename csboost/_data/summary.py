"""What some rows show of a column. The summaries of a table's partitions merge into its own."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from csboost._data.categories import (
    EXACT_INTEGERS,
    Category,
    Distinct,
    distinct_values,
    weigh_categories,
)
from csboost._data.clock import TimeType, common_type
from csboost._data.column import Column, make_column
from csboost._data.formats import Readings, holds_words
from csboost._data.names import declared_columns, declared_nominal
from csboost._data.precision import float_bits
from csboost._data.prose import count_words, is_long
from csboost._data.series import Cells, merge_orders, objects
from csboost._data.table import Rows, Table
from csboost._utils.limits import CATEGORIES
from csboost._utils.typing import Floats
from csboost._utils.warnings import warn

MANY_VALUES = 20_000  # beyond which those of numbers, dates or prose are not kept


class Declared(NamedTuple):
    """What an estimator's parameters say of one column."""

    is_categorical: bool = False
    has_words: bool | None = False  # None leaves it to the cells

    @staticmethod
    def of_columns(
        names: list[Any], categorical_features: Any, text_features: Any
    ) -> "list[Declared]":
        nominal = declared_nominal(categorical_features, names)
        worded = declared_columns(text_features, names, "text_features", "auto")
        each = [Declared(False, None if isinstance(text_features, str) else False)] * len(names)
        for j in nominal | worded:
            each[j] = Declared(j in nominal, j in worded)
        return each

    @property
    def is_nominal(self) -> bool:
        return self.is_categorical or bool(self.has_words)


@dataclass(frozen=True)
class ColumnSummary:
    n_rows: int
    n_known: int  # rows whose value is not missing
    bits: int = 0  # of the floats that its numbers came in; 0 if it has no numbers
    times: tuple[TimeType, ...] = ()  # of its dates, times or durations
    # The rest is of a nominal column.
    total: float = 0.0  # the weight of its known rows
    weights: dict[Category, float] | None = None  # each value's, unless they were not kept
    order: tuple[Category | None, ...] | None = None  # the levels of an ordered categorical
    readings: Readings | None = None  # unless its type or a parameter makes it categorical
    n_words: float = 0.0  # if it may be prose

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
        if max_magnitude(column.cells) >= EXACT_INTEGERS:
            warn_if_rounded(table.stored_column(j, rows, as_nominal=True))
        return cls(n_rows, n_known, float_bits(column.cells.dtype))

    @classmethod
    def of_categories(
        cls,
        table: Table,
        j: int,
        column: Column,
        found: Distinct,
        weights: Floats,
        total: float,
        declared: Declared,
    ) -> Self:
        """`found` is `distinct_values(column)`, and `total` the sum of the rows' `weights`."""
        distinct, inverse = found
        is_free = not (declared.is_nominal or column.is_categorical)
        n_missing = distinct.count(None)
        if len(distinct) - n_missing > CATEGORIES.most:
            _refuse_early(distinct, len(distinct) - n_missing, column.name, is_free)
        n_known = len(weights)
        if n_missing:
            n_known -= column.count(np.array([value is None for value in distinct])[inverse])
        by_value = weigh_categories(distinct, inverse, column.weigh(weights, total))
        may_be_prose = declared.has_words is not False and not declared.is_categorical
        return cls(
            len(weights),
            n_known,
            total=sum(by_value.values()),
            weights=by_value,
            order=_order(table, j) if column.is_categorical else None,
            readings=Readings.of(by_value) if is_free else None,
            n_words=count_words(by_value) if may_be_prose else 0.0,
        )

    @classmethod
    def merge(cls, each: list[Self]) -> Self:
        nominal = [one for one in each if one.total]
        weights: Any = None
        if nominal and all(one.weights is not None for one in nominal):
            weights = Counter()
            for one in nominal:
                weights.update(one.weights)
        orders = [one.order for one in nominal]
        readings = [one.readings for one in nominal if one.readings is not None]
        return cls(
            sum(one.n_rows for one in each),
            sum(one.n_known for one in each),
            max(one.bits for one in each),
            tuple(dict.fromkeys(time for one in each for time in one.times)),
            sum(one.total for one in nominal),
            weights,
            merge_orders(orders) if orders and all(orders) else None,
            Readings.merge(readings) if readings and len(readings) == len(nominal) else None,
            sum(one.n_words for one in nominal),
        )

    def slimmed(self) -> Self:
        """Without its many values, if so far they are not categories."""
        if self.weights is None or len(self.weights) <= MANY_VALUES:
            return self
        are_quantities = self.readings is not None and self.readings.are_quantities
        return replace(self, weights=None) if are_quantities or self.is_long_text else self

    def scaled(self, factor: float) -> Self:
        """With every weight multiplied."""
        if factor == 1:
            return self
        weights = self.weights and {value: w * factor for value, w in self.weights.items()}
        return replace(
            self, total=self.total * factor, weights=weights, n_words=self.n_words * factor
        )

    @property
    def is_long_text(self) -> bool:
        return is_long(self.n_words, self.total)

    @property
    def is_mixed(self) -> bool:
        """Whether some partitions were read as numbers or dates, and others as categories."""
        return bool((self.bits or self.times) and self.total)

    def time(self, name: Any) -> TimeType | None:
        if not self.times:
            return None
        time = common_type(self.times, name)
        if self.bits:
            raise ValueError(f"Column {name!r} holds both {time} and numbers; convert one kind.")
        return time


def may_be_rounded(numbers: NDArray[Any]) -> bool:
    is_integer = numbers.dtype.kind in "iu"
    return is_integer and numbers.size > 0 and max_magnitude(numbers) > EXACT_INTEGERS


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


def _order(table: Table, j: int) -> tuple[Category | None, ...] | None:
    if not (levels := table.levels(j)):
        return None
    names, index = distinct_values(make_column(j, Cells(objects(levels)), None, True))
    return tuple(map(names.__getitem__, index))


def _refuse_early(distinct: list[Any], count: int, name: Any, is_free: bool) -> None:
    """Numbers, dates and prose may have any number of values, and categories may not."""
    some = dict.fromkeys(distinct[:1000], 1.0)
    if not is_free or (
        holds_words(distinct, or_codes=True) and not is_long(count_words(some), 1000)
    ):
        CATEGORIES.check(count, f"Column {name!r}")
