"""Dates, times of day and durations as people write them. `datetime` does the parsing."""

import datetime as dt
import re
from functools import lru_cache

Moment = dt.datetime | dt.time | dt.timedelta

# The orders of a date in numbers, where its shape does not tell.
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "dmy", "mdy", "ymd"
ANY_ORDER = ""

_NAME = r"[A-Za-z]{3,9}"
# Each shape of date, and for each order the patterns of its fields, with spaces between them.
_SHAPES = {
    r"\d{4}([-/.])\d\d?\1\d\d?": {ANY_ORDER: ["%Y %m %d"]},
    r"\d\d?([-/]|\. ?)\d\d?\1\d{4}": {DAY_FIRST: ["%d %m %Y"], MONTH_FIRST: ["%m %d %Y"]},
    r"\d\d-\d\d-\d\d": {
        DAY_FIRST: ["%d %m %y"],
        MONTH_FIRST: ["%m %d %y"],
        YEAR_FIRST: ["%y %m %d"],
    },
    r"\d\d?([-/])\d\d?\1\d\d|\d\d\.\d\d\.\d\d": {
        DAY_FIRST: ["%d %m %y"],
        MONTH_FIRST: ["%m %d %y"],
    },
    rf"\d\d?\.?[-/ ]?{_NAME}[-/ .,]*(\d\d|\d{{4}})": {
        ANY_ORDER: ["%d %b %y", "%d %b %Y", "%d %B %Y", "%d %B %y"]
    },
    rf"{_NAME}\.?[- ]\d\d?(, ?|[- ])\d{{4}}": {ANY_ORDER: ["%b %d %Y", "%B %d %Y"]},
    rf"\d{{4}}[- ]{_NAME}[- ]\d\d?": {ANY_ORDER: ["%Y %b %d", "%Y %B %d"]},
    # A month counts from its first day. Other years are more likely to be parts of codes.
    rf"(19|20)\d\d[-/]\d\d|(\d\d?/|{_NAME}[- ])(19|20)\d\d": {
        ANY_ORDER: ["%Y %m", "%m %Y", "%b %Y", "%B %Y"]
    },
}
_COMPILED_SHAPES = [(re.compile(shape), patterns) for shape, patterns in _SHAPES.items()]
_FIELD = re.compile(r"\d+|[A-Za-z]+")
_ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{8}(?:T|$)")
_DATE_AND_CLOCK = re.compile(
    r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?(.+?)(?:(?:[T:]|,? +)(\d\d?:\d\d.*))?"
)
_ISO_CLOCK = re.compile(r"(?:[01][0-9]|2[0-3])(?::[0-5][0-9]){1,2}")
_CLOCK = re.compile(
    r"(?P<hour>\d\d?)(?P<rest>(?::\d\d){1,2}(?:[.,]\d+)?)\s*(?P<half>[AaPp][Mm])?\s*"
    r"(?P<zone>Z|UTC|GMT|[A-Z]{1,3}T)?(?P<offset>[-+]\d\d(?::?\d\d)?)?"
)
_DURATION = re.compile(r"(?:(-?\d{1,8}) days?)?(?:,? ?([-+]?)(\d{1,8}):(\d\d):(\d\d(?:\.\d+)?))?")


def read_moment(text: str) -> dict[str, Moment]:
    """What a short text with no space round it means in each order that reads it.

    If it reads alike in all, the one key is `ANY_ORDER`. The dict is empty if it is no date, time
    or duration.
    """
    if _ISO.match(text):
        try:
            return {ANY_ORDER: dt.datetime.fromisoformat(text)}
        except ValueError:
            pass
    if (clock := _read_clock(text)) is not None:
        return {ANY_ORDER: clock}
    if "day" in text and (duration := read_duration(text)) is not None:
        return {ANY_ORDER: duration}
    if (parts := _DATE_AND_CLOCK.fullmatch(text)) is None:
        return {}
    clock = dt.time() if parts[2] is None else _read_clock(parts[2])
    if clock is None:
        return {}
    return {order: dt.datetime.combine(day, clock) for order, day in _read_date(parts[1])}


def read_duration(text: str) -> dt.timedelta | None:
    """As pandas and Python write one: "2 days 01:30:00"."""
    if (found := _DURATION.fullmatch(text)) is None:
        return None
    days, sign, hours, minutes, seconds = found.groups("0")
    rest = dt.timedelta(hours=int(hours), minutes=int(minutes), seconds=float(seconds))
    return dt.timedelta(int(days)) + (-rest if sign == "-" else rest)


# Many moments share each day, which is why it is parsed apart from the time.
@lru_cache(1 << 14)
def _read_date(text: str) -> tuple[tuple[str, dt.datetime], ...]:
    by_order = next((own for shape, own in _COMPILED_SHAPES if shape.fullmatch(text)), {})
    fields = " ".join(_FIELD.findall(text)).replace("Sept ", "Sep ")
    days = ((order, _strptime(fields, patterns)) for order, patterns in by_order.items())
    return tuple((order, day) for order, day in days if day is not None)


def _read_clock(text: str) -> dt.time | None:
    if _ISO_CLOCK.fullmatch(text):
        return dt.time.fromisoformat(text)
    if (found := _CLOCK.fullmatch(text)) is None:
        return None
    hour = int(found["hour"])
    if found["half"]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if found["half"].lower() == "pm" else 0)
    # An abbreviation such as CST names several zones, so the clock is taken as it is.
    offset = found["offset"] or ("Z" if found["zone"] in ("Z", "UTC", "GMT") else "")
    try:
        return dt.time.fromisoformat(f"{hour:02}{found['rest']}{offset}")
    except ValueError:
        return None


def _strptime(text: str, patterns: list[str]) -> dt.datetime | None:
    for pattern in patterns:
        try:
            return dt.datetime.strptime(text, pattern)
        except ValueError:
            continue
    return None
