"""What a model remembers of one training column, and that column's cells as numbers."""

from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from csboost._data.categories import Category, CodeBook, choose_categories
from csboost._data.clock import TimeType, object_seconds, time_text, wall_clock, zone_of
from csboost._data.column import Column, with_missing
from csboost._data.kinds import ColumnKind
from csboost._data.precision import at_precision
from csboost._data.spelling import is_number
from csboost._data.summary import ColumnSummary

NEARLY_ALL = 0.95  # of the rows


class ColumnType(NamedTuple):
    kind: ColumnKind
    categories: tuple[Category, ...] = ()  # a category's code is its position
    ranks: tuple[int, ...] | None = None  # if they are ordered, each one's place in the order
    zone: str | None = None  # of its dates, if they had one
    bits: int = 0  # of the floats that its numbers came in, if that is known
    is_full: bool = False  # whether it is known that nearly all rows had a value

    @classmethod
    def of(cls, summary: ColumnSummary, name: Any, limit: int | None, is_declared: bool) -> Self:
        """`limit` is the most categories to keep."""
        if not summary.n_known:
            return cls(ColumnKind.EMPTY)
        is_full = summary.n_known >= NEARLY_ALL * summary.n_rows
        if time := summary.time(name):
            if time.zone is not None:
                zone_of(time.zone)  # or it would be refused only at prediction
            return cls(time.kind, zone=time.zone, is_full=is_full)
        if summary.weights is None:
            return cls(ColumnKind.NUMERIC, bits=summary.bits, is_full=is_full)
        found = choose_categories(
            name, summary.weights, summary.n_known, limit, is_declared=is_declared
        )
        return cls(ColumnKind.CATEGORICAL, found, _ranks(found, summary.order), is_full=is_full)

    def with_levels(self, order: tuple[Category | None, ...] | None) -> Self:
        """With the declared levels of an ordered column that no row had, after the others."""
        if order is None or self.ranks is None:
            return self
        codes = CodeBook(self.categories).codes(list(order))
        absent = (
            one
            for one, code in zip(order, codes, strict=True)
            if one is not None and np.isnan(code)
        )
        categories = (*self.categories, *absent)
        return self._replace(categories=categories, ranks=_ranks(categories, order))

    def pack(self) -> Any:
        """Format 1 has None for numbers and a tuple for categories, which are still read."""
        return _packed(self) if self.categories else _shared_packed(self)

    @classmethod
    def unpack(cls, stored: Any) -> Self:
        if isinstance(stored, dict):
            return cls(**stored)._replace(kind=ColumnKind(stored["kind"]))
        if stored is None:
            return cls(ColumnKind.NUMERIC)
        return cls(ColumnKind.CATEGORICAL if stored else ColumnKind.EMPTY, stored)

    def text(self, cell: float) -> str | None:
        """An encoded cell as the user would write it; None if it is missing or unseen."""
        if np.isnan(cell) or self.kind is ColumnKind.EMPTY:
            return None
        if self.kind is ColumnKind.CATEGORICAL:
            return None if cell < 0 else str(self.categories[int(cell)])
        if self.kind is ColumnKind.NUMERIC:
            return str(np.dtype(f"float{self.bits or 64}").type(cell)).removesuffix(".0")
        return time_text(float(cell), self.kind) + (f" {self.zone}" if self.zone else "")

    def quantities(self, column: Column) -> NDArray[Any]:
        """The encoded `values` of a column that in fit was not categorical."""
        if self.kind is ColumnKind.NUMERIC:
            return column.expand(at_precision(_numbers(column), self.bits))
        seconds = self.seconds(column)
        return column.expand(seconds if self.zone is None else wall_clock(seconds, self.zone))

    def seconds(self, column: Column) -> NDArray[Any]:
        """The `cells` of a column that in fit held dates, times or durations."""
        cells, given, fitted = column.cells, column.time, TimeType(self.kind, self.zone)
        if cells.dtype.kind == "O":
            cells, given = object_seconds(cells, column.name)
        if (given and given.is_like(fitted)) or np.isnan(cells).all():
            return cells.astype(np.float64, copy=False)
        if given is None:
            advice = "Their unit is unknown, so convert them."
        elif given.kind is not self.kind:
            advice = "Convert them."
        elif self.zone is None:
            advice = "Convert them to the local time that fit had, and drop the time zone."
        else:
            advice = "Give them the time zone that they were recorded in."
        raise ValueError(
            f"Column {column.name!r} held {fitted} in fit, but holds {given or 'numbers'}. {advice}"
        )


def _packed(column: ColumnType) -> Any:
    defaults = ColumnType._field_defaults
    fields = {name: v for name, v in column._asdict().items() if v != defaults.get(name)}
    if column.kind.is_temporal or fields.keys() - {"kind", "categories"}:
        return fields | {"kind": column.kind.value}
    return None if column.kind is ColumnKind.NUMERIC else column.categories


# The columns of a wide table share a few objects.
_shared_packed = lru_cache(_packed)


def _ranks(
    categories: tuple[Category, ...], order: tuple[Category | None, ...] | None
) -> tuple[int, ...] | None:
    if order is None:
        return None
    codes = CodeBook(categories).codes(list(order))
    in_order = list(dict.fromkeys(codes[~np.isnan(codes)].tolist()))
    return tuple(np.argsort(in_order).tolist()) if len(in_order) == len(categories) else None


def _numbers(column: Column) -> NDArray[Any]:
    if column.time is not None and not np.isnan(column.cells).all():
        raise ValueError(
            f"Column {column.name!r} was numeric in fit, but holds {column.time.kind.contents}. "
            "Convert them to numbers in the same way as for fit."
        )
    if column.cells.dtype.kind != "O":
        return column.cells
    texts = [cell for cell in dict.fromkeys(column.cells) if isinstance(cell, str) and cell]
    if texts:
        # One word makes a file reader take all the numbers for text, so name the word.
        culprit = min(texts, key=is_number)
        raise ValueError(
            f"Column {column.name!r} was numeric in fit, but holds the text {culprit!r:.60}."
        )
    return with_missing(column.cells, column.cells == "").astype(np.float64)
