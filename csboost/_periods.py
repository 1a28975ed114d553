"""Divides time into the periods by which `backtest` and `monitor` report.

Times are as `read_local_time` gives them: seconds since 1970 by the rows' own clock, or numbers.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._utils.typing import Floats

DAY = 86_400.0
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_LENGTHS = {"day": DAY, "week": 7 * DAY}
_FIRST_MONDAY = 4 * DAY
_MAX_PERIODS = 10_000


@dataclass(frozen=True, eq=False)
class Periods:
    """Those that hold a row, in the order of time."""

    starts: Floats
    stops: Floats
    is_dated: bool

    def __len__(self) -> int:
        return len(self.starts)

    def of(self, time: Floats) -> NDArray[np.intp]:
        """Each row's period, or -1 if it is earlier than the first."""
        return np.searchsorted(self.starts, time, side="right") - 1

    def since(self, start: float, time: Floats) -> "Periods":
        """Those with a row from this moment on. It may cut the first of them short."""
        kept = np.unique(self.of(time[time >= start]))
        return Periods(np.maximum(self.starts[kept], start), self.stops[kept], self.is_dated)

    @property
    def labels(self) -> list[Any]:
        """Each one's start: a date, a datetime if any starts within a day, or a number."""
        if not self.is_dated:
            is_whole = not (self.starts % 1).any()
            return [int(start) if is_whole else start for start in self.starts.tolist()]
        moments = [datetime(1970, 1, 1) + timedelta(seconds=s) for s in self.starts.tolist()]
        return moments if (self.starts % DAY).any() else [moment.date() for moment in moments]


def divide_time(time: Floats, is_dated: bool, every: Any, origin: float | None = None) -> Periods:
    """`every` is a calendar period or a length. Lengths count from `origin`, or the first row."""
    if isinstance(every, str):
        _check_calendar(every, is_dated)
    if isinstance(every, str) and every in _MONTHS:
        seconds = np.floor(time).astype(np.int64).astype("datetime64[s]")
        months = seconds.astype("datetime64[M]").astype(np.int64)
        firsts = np.unique(months // _MONTHS[every]) * _MONTHS[every]
        starts, stops = _start_of_month(firsts), _start_of_month(firsts + _MONTHS[every])
    else:
        if isinstance(every, str):
            length, origin = _LENGTHS[every], _FIRST_MONDAY
        else:
            length = read_length(every, is_dated, "every")
            if not length:
                raise ValueError("every must be longer than 0.")
        if origin is None:
            origin = time.min() // DAY * DAY if is_dated else time.min()
        numbers = np.floor((time - origin) / length)
        # Rounding can put a row on the wrong side of a period's start.
        numbers += (origin + (numbers + 1) * length <= time) * 1 - (
            origin + numbers * length > time
        )
        numbers = np.unique(numbers)
        starts, stops = origin + numbers * length, origin + (numbers + 1) * length
    if len(starts) > _MAX_PERIODS:
        raise ValueError(
            f"every={every!r} gives {len(starts):,} periods, and the limit is {_MAX_PERIODS:,}. "
            "Make it longer."
        )
    return Periods(starts, stops, is_dated)


def read_length(given: Any, is_dated: bool, argument: str) -> float:
    """A length of time, in the units of the rows' times."""
    if isinstance(given, np.timedelta64):
        given = timedelta(seconds=float(given / np.timedelta64(1, "s")))
    if is_dated and isinstance(given, timedelta):
        length = given.total_seconds()
    elif not is_dated and isinstance(given, Real) and not isinstance(given, bool):
        length = float(given)
    else:
        held, wanted = (
            ("dates", "a timedelta, such as timedelta(days=30)")
            if is_dated
            else ("numbers", "a number in the same units")
        )
        raise ValueError(f"time holds {held}, so {argument} must be {wanted}; got {given!r}.")
    if not 0 <= length < np.inf:
        raise ValueError(f"{argument} must be finite and not negative; got {given!r}.")
    return length


def _check_calendar(every: str, is_dated: bool) -> None:
    names = [*_LENGTHS, *_MONTHS]
    if every not in names:
        raise ValueError(f"every must be one of {names}, or a length of time; got {every!r}.")
    if not is_dated:
        raise ValueError(
            f"time holds numbers, which have no {every}s. Give every as a number in the same "
            "units, or give time as dates."
        )


def _start_of_month(months: NDArray[np.int64]) -> Floats:
    return months.astype("datetime64[M]").astype("datetime64[s]").astype(np.float64)
