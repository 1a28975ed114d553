"""What a model remembers of one training column, and that column's cells as numbers."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from csboost._data.categories import Category, CodeBook
from csboost._data.clock import Moments, TimeType, fitted_clock, time_text
from csboost._data.column import Column
from csboost._data.formats import Format
from csboost._data.kinds import ColumnKind
from csboost._data.number_formats import PERCENT
from csboost._data.parsing import parse_column, stray_error
from csboost._data.precision import at_precision
from csboost._utils.typing import Fields


class ColumnType(NamedTuple):
    kind: ColumnKind
    categories: tuple[Category, ...] = ()  # a category's code is its position
    ranks: tuple[int, ...] | None = None  # if they are ordered, each one's place in the order
    zone: str | None = None  # of its dates, if they had one
    bits: int = 0  # of the floats that its numbers came in, if that is known
    format: Format | None = None  # if its numbers or dates came as text
    has_words: bool = False  # whether its cells are read as words, as well or instead
    # Of categories such as digit codes, most of which can be read as numbers or dates too.
    quantity: "ColumnType | None" = None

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
        return self._replace(categories=categories, ranks=ranks_in(order, categories))

    def with_categories(self, kept_codes: Iterable[int]) -> "ColumnType":
        """With only these categories, which are numbered anew in the order given."""
        kept = list(kept_codes)
        if not kept:
            kind = ColumnKind.TEXT if self.has_words else ColumnKind.EMPTY
            return ColumnType(kind, has_words=self.has_words, quantity=self.quantity)
        ranks = None
        if self.ranks is not None:
            ranks = tuple(np.argsort(np.argsort([self.ranks[code] for code in kept])).tolist())
        return self._replace(categories=tuple(self.categories[code] for code in kept), ranks=ranks)

    def pack(self) -> Any:
        """As plain data. A column with nothing else to record is None or its categories."""
        return _packed(self) if self.categories else _shared_packed(self)

    def fields(self) -> Fields:
        """The long form of `pack`."""
        defaults = ColumnType._field_defaults
        fields = {name: v for name, v in self._asdict().items() if v != defaults.get(name)}
        fields["kind"] = self.kind.value
        if self.format is not None:
            fields["format"] = tuple(self.format)
        if self.quantity is not None:
            fields["quantity"] = self.quantity.fields()
        return fields

    @classmethod
    def unpack(cls, stored: Any) -> Self:
        if stored is None:
            return cls(ColumnKind.NUMERIC)
        if not isinstance(stored, dict):
            return cls(ColumnKind.CATEGORICAL if stored else ColumnKind.EMPTY, stored)
        fields: Fields = stored | {"kind": ColumnKind(stored["kind"])}
        if "format" in stored:
            fields["format"] = Format(*stored["format"])
        if "quantity" in stored:
            fields["quantity"] = cls.unpack(stored["quantity"])
        return cls(**fields)

    def text(self, cell: float) -> str | None:
        """An encoded cell as the user would write it; None if it is missing or unseen."""
        if np.isnan(cell) or self.kind in (ColumnKind.EMPTY, ColumnKind.TEXT):
            return None
        if self.kind is ColumnKind.CATEGORICAL:
            return None if cell < 0 else str(self.categories[int(cell)])
        if self.kind is ColumnKind.NUMERIC:
            return str(np.dtype(f"float{self.bits or 64}").type(cell)).removesuffix(".0")
        has_one_zone = self.zone is not None and "," not in self.zone
        return time_text(float(cell), self.kind) + (f" {self.zone}" if has_one_zone else "")

    @property
    def takes_any_number(self) -> bool:
        """Whether a cell that is a number already needs no check but for infinity."""
        is_percent = self.format is not None and self.format.unit == PERCENT
        return self.kind is ColumnKind.NUMERIC and not is_percent

    def quantities(self, column: Column, *, strays_are_missing: bool = False) -> NDArray[Any]:
        """The encoded `values` of a column that in fit held numbers, dates, times or durations."""
        column = self.parsed(column, strays_are_missing=strays_are_missing)
        if self.kind is ColumnKind.NUMERIC:
            return column.expand(at_precision(column.cells, self.bits))
        if self.zone is None:
            return column.expand(column.cells.astype(np.float64, copy=False))
        moments = Moments(column.cells, column.time, column.utc_offsets)
        return column.expand(fitted_clock(moments, self.zone, column.name))

    def parsed(self, column: Column, *, strays_are_missing: bool = False) -> Column:
        """The column with its text converted, and checked to be of this kind."""
        format = self.format or Format()
        if column.cells.dtype.kind == "O":
            column = parse_column(column, self.kind, format, strays_are_missing=strays_are_missing)
        elif format.unit == PERCENT and (numbers := column.cells[np.abs(column.cells) > 0]).size:
            raise stray_error(numbers[0].item(), self.kind, format, column.name)
        given = column.time
        if self.kind is ColumnKind.NUMERIC and given is None:
            return column
        if (given and given.is_like(TimeType(self.kind, self.zone))) or np.isnan(
            column.cells
        ).all():
            return column
        raise self._other_kind_error(column)

    def _other_kind_error(self, column: Column) -> ValueError:
        given = column.time
        if self.kind is ColumnKind.NUMERIC:
            return ValueError(
                f"Column {column.name!r} was numeric in fit, but holds {given}. Convert them to "
                "numbers in the same way as for fit."
            )
        if given is None:
            advice = "Their unit is unknown, so convert them."
        elif given.kind is not self.kind:
            advice = "Convert them."
        elif self.zone is None:
            advice = "Convert them to the local time that fit had, and drop the time zone."
        else:
            advice = "Give them the time zone that they were recorded in."
        return ValueError(
            f"Column {column.name!r} held {TimeType(self.kind, self.zone)} in fit, but holds "
            f"{given or 'numbers'}. {advice}"
        )


def ranks_in(
    order: tuple[Category | None, ...] | None, categories: tuple[Category, ...]
) -> tuple[int, ...] | None:
    """Each category's place among some ordered levels; None unless they include all."""
    if order is None:
        return None
    codes = CodeBook(categories).codes(list(order))
    in_order = list(dict.fromkeys(codes[~np.isnan(codes)].tolist()))
    return tuple(np.argsort(in_order).tolist()) if len(in_order) == len(categories) else None


def _packed(column: ColumnType) -> Any:
    fields = column.fields()
    if column.kind.is_temporal or fields.keys() - {"kind", "categories"}:
        return fields
    return None if column.kind is ColumnKind.NUMERIC else column.categories


# The columns of a wide table share a few objects.
_shared_packed = lru_cache(_packed)
