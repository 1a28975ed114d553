"""The kinds of column."""

from enum import Enum


class ColumnKind(Enum):
    NUMERIC = "numeric"
    CATEGORICAL = "categorical"
    DATETIME = "datetime"  # seconds since 1970, by the clock of the time zone seen in fit
    TIME = "time"  # seconds since midnight
    DURATION = "duration"  # seconds
    TEXT = "text"  # prose, which is read as words. Its encoded cell is only its length.
    EMPTY = "empty"  # it held nothing, so it has shown no type and may bring any later

    __hash__ = object.__hash__  # an enumeration's own is slow, and one is taken for each cell

    @property
    def is_temporal(self) -> bool:
        return self in (ColumnKind.DATETIME, ColumnKind.TIME, ColumnKind.DURATION)

    @property
    def contents(self) -> str:
        """What such a column holds, for a message."""
        return _CONTENTS[self]


_CONTENTS = {
    ColumnKind.NUMERIC: "numbers",
    ColumnKind.CATEGORICAL: "categories",
    ColumnKind.DATETIME: "dates",
    ColumnKind.TIME: "times of day",
    ColumnKind.DURATION: "durations",
    ColumnKind.TEXT: "prose",
    ColumnKind.EMPTY: "nothing",
}
