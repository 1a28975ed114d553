"""Dates, times and durations as seconds, which are the same whatever their unit or library."""

import datetime as dt
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from csboost._data.kinds import ColumnKind
from csboost._utils.typing import Floats

DAY = 86_400
_DAYLIGHT_SAVING = 3600  # seconds
_TIME_TYPES = (dt.date, dt.time, dt.timedelta, np.datetime64, np.timedelta64)
_MAY_BE_MISSING = (str, float, np.floating)
_EPOCH = dt.datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=dt.UTC)
_FIRST, _LAST = -62_135_000_000, 253_402_000_000  # within the years that Python has


class TimeType(NamedTuple):
    """What some seconds stand for. With a zone they are instants, counted from 1970 in UTC."""

    kind: ColumnKind
    # An IANA name or an offset such as "+05:30". With several, joined by commas, each moment is
    # read by its own clock.
    zone: str | None = None

    def __str__(self) -> str:
        if self.kind is not ColumnKind.DATETIME:
            return self.kind.contents
        return "dates with no time zone" if self.zone is None else f"dates in the zone {self.zone}"

    def is_like(self, other: "TimeType") -> bool:
        """Whether the seconds of the two can be compared."""
        return self.kind is other.kind and (self.zone is None) == (other.zone is None)


class Moments(NamedTuple):
    seconds: Floats
    time: TimeType | None  # None if all are missing
    utc_offsets: Floats | None = None  # of each, if no one zone gives them


_NAIVE = TimeType(ColumnKind.DATETIME)


def common_type(types: Iterable[TimeType], name: Any) -> TimeType:
    """The type of a column whose parts have these."""
    first, *others = dict.fromkeys(types)
    for other in others:
        if not first.is_like(other):
            raise ValueError(f"Column {name!r} holds both {first} and {other}; convert one kind.")
    if not others:
        return first
    zones = {zone for time in (first, *others) for zone in str(time.zone).split(",")}
    return first._replace(zone=",".join(sorted(zones)))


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


def object_seconds(cells: Any, name: Any) -> Moments:
    """Of a sequence of Python objects."""
    found = [cell_seconds(cell, name) for cell in cells]
    seconds = np.array([value for value, _ in found], np.float64)
    types = [time for _, time in found if time is not None]
    if not types:
        return Moments(seconds, None)
    common = common_type(types, name)
    if "," not in (common.zone or ""):
        return Moments(seconds, common)
    pairs = zip(cells, found, strict=True)
    offsets = [_span(cell.utcoffset()) if time else np.nan for cell, (_, time) in pairs]
    return Moments(seconds, common, np.array(offsets))


def cell_seconds(cell: Any, name: Any) -> tuple[float, TimeType | None]:
    if isinstance(cell, dt.datetime):
        return _datetime_seconds(cell, name) if cell == cell else (np.nan, None)
    if cell is None or (isinstance(cell, _MAY_BE_MISSING) and (cell != cell or cell == "")):
        return np.nan, None
    if type(cell).__name__ == "Period":
        return _datetime_seconds(cell.start_time, name)
    if isinstance(cell, dt.date):
        return _span(cell - _EPOCH.date()), _NAIVE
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
    """A tzinfo of any library as an IANA name or an offset; None if it has neither."""
    # Where zoneinfo, pytz and dateutil keep the name.
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    name = name or getattr(zone, "_filename", "").partition("zoneinfo/")[2]
    if name:
        return str(name)
    return _offset_name(zone.utcoffset(None)) if zone.utcoffset(None) is not None else None


def zone_of_offsets(offsets: Floats) -> str:
    distinct = np.unique(offsets[~np.isnan(offsets)]).tolist() or [0]
    return ",".join(sorted(_offset_name(dt.timedelta(seconds=offset)) for offset in distinct))


@lru_cache
def zone_of(name: str) -> dt.tzinfo:
    offset = name.removeprefix("UTC") or "+00:00"
    try:
        if offset[0] in "+-":
            return dt.timezone(
                dt.time.fromisoformat(f"00:00{offset}").utcoffset() or dt.timedelta()
            )
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(
            f"The time zone {name!r:.60} is unknown here; pip install tzdata may help."
        ) from None


def own_clock(moments: Moments) -> Floats:
    """What each moment's own clock shows, as seconds since it showed 1970."""
    seconds, time, offsets = moments
    if offsets is not None:
        return seconds + offsets
    return seconds if time is None or time.zone is None else wall_clock(seconds, time.zone)


def fitted_clock(moments: Moments, zone: str, name: Any) -> Floats:
    """What the clock of a column that had this zone in fit shows at each moment."""
    fixed = [zone_of(one).utcoffset(None) for one in zone.split(",")]
    if fixed in ([None], [dt.timedelta()]):
        return wall_clock(moments.seconds, zone)
    shown = own_clock(moments)
    offsets = [offset.total_seconds() for offset in fixed if offset is not None]
    if len(offsets) < len(fixed) or np.ptp(offsets) > _DAYLIGHT_SAVING:
        return shown  # the rows come from several places
    # Offsets do not say when a place changes its clocks, so one that is near them is trusted.
    given = np.round(shown - moments.seconds)
    is_foreign = (given < max(offsets) - _DAYLIGHT_SAVING) | (
        given > min(offsets) + _DAYLIGHT_SAVING
    )
    if 0 not in offsets:
        is_foreign |= given == 0
    if len(offsets) > 1 and is_foreign.any():
        raise ValueError(
            f"Column {name!r} held local times with the offsets {zone} in fit, but holds "
            f"{moments.time}. Offsets do not name a time zone, so convert them to that local time."
        )
    return np.where(is_foreign, moments.seconds + offsets[0], shown)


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


def iso_text(cell: Any, name: Any) -> str | None:
    """A date, time or duration as text that reads as the same one."""
    seconds, time = cell_seconds(cell, name)
    return cell.isoformat() if time and time.zone else category_text(seconds, time)


def _datetime_seconds(cell: Any, name: Any) -> tuple[float, TimeType]:
    epoch, time = _EPOCH, _NAIVE
    if cell.tzinfo is not None:
        zone = zone_name(cell.tzinfo) or _offset_name(cell.utcoffset())
        epoch, time = _UTC_EPOCH, TimeType(ColumnKind.DATETIME, zone)
    if not dt.MINYEAR <= cell.year <= dt.MAXYEAR:  # as pandas allows
        return float(array_seconds(np.array([cell.to_datetime64()]), name)[0][0]), time
    # Python's subtraction is many times quicker than that of a pandas Timestamp.
    span = dt.datetime.__sub__(cell, epoch)
    nanoseconds = span.microseconds * 1000 + getattr(cell, "nanosecond", 0)
    return span.days * DAY + span.seconds + nanoseconds / 10**9, time


@lru_cache
def _offset_name(offset: dt.timedelta) -> str:
    return str(dt.timezone(offset)).removeprefix("UTC") or "UTC"


def _offsets(instants: Floats, zone: str) -> Floats:
    return np.array([utc_offset(instant, zone) for instant in instants.tolist()], np.float64)


def _span(span: dt.timedelta) -> float:
    nanoseconds = span.microseconds * 1000 + getattr(span, "nanoseconds", 0)
    return span.days * DAY + span.seconds + nanoseconds / 10**9
