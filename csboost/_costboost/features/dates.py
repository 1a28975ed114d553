"""The month, the day of the month, the weekday and the time of day of a date."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import NDArray

from csboost._core.gbdt.features import Transformer
from csboost._costboost.features.base import FeatureGraph, NumericEncoder
from csboost._costboost.features.numbers import check_column
from csboost._costboost.features.training import TableTraining
from csboost._data.kinds import ColumnKind
from csboost._store.field_checks import check_keys, require
from csboost._utils.typing import Fields

_DAY = 86_400.0
_DAYS_IN_400_YEARS = 146_097
_DAYS_FROM_YEAR_0 = 719_468  # from its first of March to 1970


class CalendarPart(IntEnum):
    MONTH = 1  # 1 to 12
    DAY_OF_MONTH = 2  # 1 to 31
    WEEKDAY = 3  # 0 is Monday
    TIME_OF_DAY = 4  # in seconds


@dataclass(frozen=True)
class DatePart(NumericEncoder):
    column: int  # of seconds since 1970
    part: CalendarPart

    kind = "date_part"

    @classmethod
    def fit(cls, training: TableTraining) -> list[Self]:
        """The parts rise and fall as a date rises, so a constrained date has none."""
        return [
            cls(j, part)
            for j, column in enumerate(training.schema.encoded_columns)
            if column.kind is ColumnKind.DATETIME and not training.monotonic[j]
            for part in CalendarPart
        ]

    @property
    def columns(self) -> tuple[int, ...]:
        return (self.column,)

    def moved(self, place: Mapping[int, int]) -> Self:
        return replace(self, column=place[self.column])

    def add_to(self, transformer: Transformer) -> None:
        transformer.add_date_part(self.column, self.part)

    def export(self, graph: FeatureGraph) -> str:
        op, seconds = graph.op, graph.column(self.column)
        is_date = op("Less", op("Abs", seconds), 1e15)
        found = _calendar_part(graph, op("Where", is_date, seconds, 0.0), self.part)
        return op("Where", is_date, found, np.nan)

    def pack(self) -> Fields:
        return {"column": self.column, "part": self.part.name.lower()}

    @classmethod
    def unpack(cls, packed: Fields) -> Self:
        return cls(packed["column"], CalendarPart[packed["part"].upper()])

    @classmethod
    def check(cls, packed: Fields, n_categories: NDArray[np.intp]) -> int:
        check_keys(packed, ["column", "part"], "a date's part")
        check_column(packed["column"], n_categories)
        require(packed["part"] in [one.name.lower() for one in CalendarPart], "part is unknown")
        return 1


def _calendar_part(graph: FeatureGraph, seconds: str, part: CalendarPart) -> str:
    """As the kernel of that name, whose years start in March."""

    def integer_op(kind: str, left: str, right: str | int) -> str:
        return graph.op(kind, left, np.int64(right) if isinstance(right, int) else right)

    midnight = graph.op("Floor", graph.op("Div", seconds, _DAY))
    if part is CalendarPart.TIME_OF_DAY:
        return graph.op("Sub", seconds, graph.op("Mul", midnight, _DAY))
    days = graph.cast(midnight, np.int64)
    if part is CalendarPart.WEEKDAY:
        return graph.cast(integer_op("Mod", integer_op("Add", days, 3), 7), np.float64)
    of_era = integer_op("Mod", integer_op("Add", days, _DAYS_FROM_YEAR_0), _DAYS_IN_400_YEARS)
    plain_days = of_era  # without the leap days
    for kind, period in (("Sub", 1460), ("Add", 36_524), ("Sub", 146_096)):
        plain_days = integer_op(kind, plain_days, integer_op("Div", of_era, period))
    year = integer_op("Div", plain_days, 365)
    leap_days = integer_op("Sub", integer_op("Div", year, 4), integer_op("Div", year, 100))
    start_of_year = integer_op("Add", integer_op("Mul", year, 365), leap_days)
    leap_year = np.arange("2003-03-01", "2004-03-01", dtype="datetime64[D]")
    months = leap_year.astype("datetime64[M]")
    by_day = months.astype(np.int64) % 12 if part is CalendarPart.MONTH else leap_year - months
    of_year = integer_op("Sub", of_era, start_of_year)
    return graph.op("Gather", by_day.astype(np.float64) + 1, of_year)
