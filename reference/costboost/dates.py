"""The calendar parts of a date, which is held as seconds since 1970."""

from collections.abc import Callable
from datetime import datetime, timedelta

from .table import EPOCH, Cells, Value

CALENDAR_PARTS: list[Callable[[datetime], float]] = [
    lambda when: when.month,
    lambda when: when.day,
    lambda when: when.weekday(),
    lambda when: 3600 * when.hour + 60 * when.minute + when.second + when.microsecond / 1e6,
]


def calendar_part(j: int, part: Callable[[datetime], float]) -> Callable[[Cells], Value]:
    def value(x: Cells) -> Value:
        seconds = x[j]
        return None if seconds is None else part(EPOCH + timedelta(seconds=seconds))

    return value
