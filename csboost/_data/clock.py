"""Dates, times and durations as seconds, which are the same whatever their unit or library."""

import datetime as dt
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from csboost._data.kinds import ColumnKind
from csboost._utils.typing import Floats

DAY = 86_400
_TIME_TYPES = (dt.date, dt.time, dt.timedelta, np.datetime64, np.timedelta64)
_MAY_BE_MISSING = (str, float, np.floating, dt.datetime)
_EPOCH = dt.datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=dt.UTC)
_FIRST, _LAST = -62_135_000_000, 253_402_000_000  # within the years that Python has
_OFFSET = re.compile(r"(?:UTC)?([-+])(\d\d):?(\d\d)?(?::(\d\d))?")
_ZONE_FILE = re.compile(r"tzfile\('(?:.*zoneinfo/)?(.+)'\)")


class TimeType(NamedTuple):
    """What some seconds stand for. With a zone they are instants, counted from 1970 in UTC."""

    kind: ColumnKind
    zone: str | None = None

    def __str__(self) -> str:
        if self.kind is not ColumnKind.DATETIME:
            return self.kind.contents
        return "dates with no time zone" if self.zone is None else f"dates in the zone {self.zone}"

    def is_like(self, other: "TimeType") -> bool:
        """Whether the seconds of the two can be compared."""
        return self.kind is other.kind and (self.zone is None) == (other.zone is None)


def common_type(types: Iterable[TimeType], name: Any) -> TimeType:
    """The type of a column whose parts have these. Several zones become UTC."""
    first, *others = dict.fromkeys(types)
    for other in others:
        if not first.is_like(other):
            raise ValueError(f"Column {name!r} holds both {first} and {other}; convert one kind.")
    return first._replace(zone="UTC") if others else first


def is_time_type(kind: type) -> bool:
    return issubclass(kind, _TIME_TYPES) or kind.__name__ == "Period"  # pandas is optional


def array_seconds(values: NDArray[Any], name: Any) -> tuple[Floats, TimeType]:
    """Of NumPy's datetime64 or timedelta64."""
    is_date = values.dtype.kind == "M"
    unit, _ = np.datetime_data(values.dtype)
    if unit in ("Y", "M") and not is_date:
        raise ValueError(
            f"Column {name!r} holds durations in months or years, which have no one length; "
            "convert them to days or to numbers."
        )
    unit = "ns" if unit in ("ps", "fs", "as") else unit if unit in ("ms", "us", "ns") else "s"
    values = values.astype(f"{values.dtype.kind}8[{unit}]", copy=False)
    per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[unit]
    # Apart, the whole seconds and the fraction round alike in every unit.
    whole, ticks = np.divmod(values.view(np.int64), per_second)
    seconds = whole + ticks / per_second
    seconds[np.isnat(values)] = np.nan
    return seconds, TimeType(ColumnKind.DATETIME if is_date else ColumnKind.DURATION)


def object_seconds(cells: Iterable[Any], name: Any) -> tuple[Floats, TimeType | None]:
    """Of Python objects and ISO 8601 text. There is no type if all are missing."""
    found = [cell_seconds(cell, name) for cell in cells]
    types = [time for _, time in found if time is not None]
    seconds = np.array([value for value, _ in found], np.float64)
    return seconds, common_type(types, name) if types else None


def cell_seconds(cell: Any, name: Any) -> tuple[float, TimeType | None]:
    if cell is None or (isinstance(cell, _MAY_BE_MISSING) and (cell != cell or cell == "")):
        return np.nan, None
    if isinstance(cell, str):
        cell = _parsed(cell, name)
    elif type(cell).__name__ == "Period":
        cell = cell.start_time
    if isinstance(cell, dt.datetime):
        if hasattr(cell, "to_datetime64"):  # pandas has nanoseconds, and years past 9999
            seconds = float(array_seconds(np.array([cell.to_datetime64()]), name)[0][0])
        else:
            seconds = _span(cell - (_EPOCH if cell.tzinfo is None else _UTC_EPOCH))
        return seconds, TimeType(ColumnKind.DATETIME, zone_name(cell.tzinfo))
    if isinstance(cell, dt.date):
        return _span(cell - _EPOCH.date()), TimeType(ColumnKind.DATETIME)
    if isinstance(cell, dt.timedelta):
        return _span(cell), TimeType(ColumnKind.DURATION)
    if isinstance(cell, dt.time):
        if cell.tzinfo is not None:
            raise ValueError(
                f"Column {name!r} holds times of day with a time zone, such as {cell}, which are "
                "ambiguous without a date; drop the zone, or add the date."
            )
        return _span(dt.datetime.combine(_EPOCH, cell) - _EPOCH), TimeType(ColumnKind.TIME)
    if isinstance(cell, np.datetime64 | np.timedelta64):
        values, time = array_seconds(np.array([cell]), name)
        return float(values[0]), None if np.isnat(cell) else time
    raise ValueError(f"Column {name!r} holds {cell!r:.60} among dates, times or durations.")


def zone_name(zone: Any) -> str | None:
    """A tzinfo of any library, or its name, as an IANA name or an offset such as "+05:30"."""
    if zone is None or isinstance(zone, str):
        return zone
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    if (offset := zone.utcoffset(None)) is not None:
        return str(dt.timezone(offset)).removeprefix("UTC") or "UTC"
    found = _ZONE_FILE.fullmatch(repr(zone))  # dateutil tells its zone's name in no other way
    return found[1] if found and not found[1].startswith("/") else "UTC"


@lru_cache
def zone_of(name: str) -> dt.tzinfo:
    if name == "UTC":
        return dt.UTC
    if found := _OFFSET.fullmatch(name):
        hours, minutes, seconds = (int(part or 0) for part in found.groups()[1:])
        offset = dt.timedelta(hours=hours, minutes=minutes, seconds=seconds)
        return dt.timezone(-offset if found[1] == "-" else offset)
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(
            f"The time zone {name!r:.60} is unknown here; pip install tzdata may help."
        ) from None


def wall_clock(instants: Floats, zone: str) -> Floats:
    """What a clock in the zone shows at each instant, as seconds since it showed 1970."""
    if (fixed := zone_of(zone).utcoffset(None)) is not None:
        return instants + fixed.total_seconds()
    whole = np.floor(np.nan_to_num(instants))
    # Only on a day when the clocks change does each instant need its own look-up.
    days, index = np.unique(whole // DAY * DAY, return_inverse=True)
    at_start, at_end = _offsets(days, zone), _offsets(days + DAY, zone)
    offsets, changing = at_start[index], (at_start != at_end)[index]
    offsets[changing] = _offsets(whole[changing], zone)
    return instants + offsets


def utc_offset(instant: float, zone: str) -> float:
    """In seconds."""
    moment = _UTC_EPOCH + dt.timedelta(seconds=min(max(instant // 1, _FIRST), _LAST))
    return _span(moment.astimezone(zone_of(zone)).utcoffset() or dt.timedelta())


def time_text(seconds: float, kind: ColumnKind) -> str:
    """Seconds as a user would write them: "2024-05-01 13:30:00", "13:30:00" or "2 days"."""
    if not _FIRST - DAY * 30 < seconds < _LAST + DAY * 30:
        return f"{seconds:g} seconds"
    if kind is ColumnKind.DURATION:
        text = str(dt.timedelta(seconds=abs(seconds))).removesuffix(", 0:00:00")
        return f"-{text}" if seconds < 0 else text
    whole, fraction = divmod(seconds, 1)
    moment = np.datetime64(int(whole) * 10**6 + round(fraction * 1e6), "us")
    day, _, time = str(moment).removesuffix(".000000").partition("T")
    if kind is ColumnKind.TIME:
        return time
    return day if time == "00:00:00" else f"{day} {time}"


def category_text(seconds: float, time: TimeType | None) -> str | None:
    """The name of a date, time or duration that serves as a category."""
    if time is None or seconds != seconds:
        return None
    return time_text(seconds, time.kind) + ("" if time.zone is None else " UTC")


def _offsets(instants: Floats, zone: str) -> Floats:
    return np.array([utc_offset(instant, zone) for instant in instants.tolist()], np.float64)


def _span(span: dt.timedelta) -> float:
    nanoseconds = span.microseconds * 1000 + getattr(span, "nanoseconds", 0)
    return span.days * DAY + span.seconds + nanoseconds / 10**9


def _parsed(text: str, name: Any) -> dt.datetime | dt.time:
    """Only ISO 8601 is read, as 01/02/2024 has two meanings."""
    text = text.strip()
    iso = text.replace("/", "-", 2) if text[4:5] == "/" else text
    try:
        return (dt.time if text[2:3] == ":" else dt.datetime).fromisoformat(iso)
    except ValueError:
        raise ValueError(
            f"Column {name!r} is for dates, times or durations, but holds the text {text!r:.60}. "
            "Convert it: text is read only in the forms 2024-05-31, 2024-05-31 13:30 and 13:30."
        ) from None
