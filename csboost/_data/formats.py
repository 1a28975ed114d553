"""Decides whether a column of text holds numbers or dates, and in which format."""

import datetime as dt
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum, auto
from itertools import filterfalse, islice
from typing import Any, NamedTuple, Self

from csboost._data.clock import TimeType, cell_seconds, common_type
from csboost._data.date_formats import ANY_ORDER, DAY_FIRST, MONTH_FIRST, YEAR_FIRST, read_moment
from csboost._data.kinds import ColumnKind
from csboost._data.number_formats import COMMA, POINT, is_currency, split_number

LONGEST = 64  # characters in a number or a date, which bounds the time that a cell takes
# What files and spreadsheets hold in place of a missing number or date, in lower case.
MISSING_MARKERS = frozenset(
    [
        *("", "?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "\\n", "<na>", "n.a.", "n/a"),
        *("na", "nan", "nat", "nil", "missing", "none", "null", "unknown"),
        *("0000-00-00", "0000-00-00 00:00:00"),
        *("#div/0!", "#n/a", "#null!", "#num!", "#ref!", "#value!"),
    ]
)
_MOST_STRAYS = 0.1  # the share of other cells up to which a column is still mostly of one format
_PROBES = 200  # distinct values, which are enough to tell that a column is not
_EXACT_DIGITS = 15  # a float holds any number of so many
_DIGIT = re.compile(r"\d")
_TO_SHAPE = str.maketrans("23456789", "11111111")
_MARKS = frozenset([POINT, COMMA])
_ORDERS = frozenset([DAY_FIRST, MONTH_FIRST, YEAR_FIRST])
_REMEDY = "If it is only a feature, and meant as categories, name it in categorical_features."


class Format(NamedTuple):
    """How the numbers or dates of a column were written as text."""

    # The decimal mark, or the order of day, month and year. Empty if no cell showed it.
    convention: str = ""
    unit: str = ""


class Style(IntEnum):
    DIGITS = auto()  # digits alone: a code, or a whole number
    CODE = auto()  # with a leading zero, or more digits than a float holds
    GROUPED = auto()  # with one comma, before three digits
    OTHER = auto()


class Reading(NamedTuple):
    """All that one cell says of its column's format. Most columns have very few of these."""

    kind: ColumnKind  # EMPTY for a marker of a missing value, CATEGORICAL for a word
    conventions: frozenset[str] = frozenset()  # that read it
    is_ambiguous: bool = False  # whether those give different values
    unit: str | None = ""  # None if it suits any, as 0 does
    style: Style = Style.OTHER
    zone: str | None = None


class Choice(NamedTuple):
    kind: ColumnKind
    format: Format
    zone: str | None
    is_code: bool  # whether its digits may be codes
    stray: str | None  # a cell that the format does not read, if there is one


_MARKER, _WORD = Reading(ColumnKind.EMPTY), Reading(ColumnKind.CATEGORICAL)
_NUMBER = Reading(ColumnKind.NUMERIC, _MARKS)
_DIGITS = _NUMBER._replace(style=Style.DIGITS)


@dataclass(frozen=True)
class Readings:
    """Of some rows of a column. Those of a table's partitions merge into its own."""

    weights: dict[Reading, float]
    examples: dict[Reading, str]

    @classmethod
    def of(cls, weights: Mapping[Any, float]) -> Self:
        """From the weight of each distinct value."""
        if len(weights) > _PROBES and holds_words(weights):
            return cls({_WORD: sum(weights.values())}, {_WORD: ""})
        totals: dict[Reading, float] = {}
        examples: dict[Reading, str] = {}
        for cells in _by_shape(weights):
            # A number's reading follows from its shape, and a date's needs its digits too.
            by_reading: dict[Reading, list[Any]] = {}
            first = read_cell(cells[0])
            if first.kind is ColumnKind.NUMERIC or type(cells[0]) is not str or len(cells) == 1:
                by_reading[first] = cells
            else:
                for cell in cells:
                    by_reading.setdefault(_read_moment(cell.strip()), []).append(cell)
            for reading, own in by_reading.items():
                totals[reading] = totals.get(reading, 0.0) + sum(map(weights.__getitem__, own))
                examples.setdefault(reading, str(own[0])[:LONGEST])
        return cls(totals, examples)

    @classmethod
    def merge(cls, each: list[Self]) -> Self:
        totals: Any = Counter()
        for one in each:
            totals.update(one.weights)
        return cls(totals, {key: cell for one in each[::-1] for key, cell in one.examples.items()})

    @property
    def is_mostly_digits(self) -> bool:
        digits = [one for one in self.weights if one.style in (Style.DIGITS, Style.CODE)]
        return 2 * self._weigh(digits) > self._weigh(self.weights)

    @property
    def are_quantities(self) -> bool:
        """Whether all cells are numbers or all dates, in a format that other rows may settle."""
        readings = [one for one in self.weights if one != _MARKER]
        kinds = {one.kind for one in readings}
        return len(kinds) == 1 and _WORD.kind not in kinds and not self._are_codes(readings)

    def choose(self, name: Any) -> Choice | None:
        """The one format of all cells or nearly all; None if the column holds other things."""
        readings = [one for one in self.weights if one != _MARKER]
        own = self._largest_group(readings)
        strays = list(filterfalse(set(own).__contains__, readings))
        self._check_one_currency(readings, name)
        if not own or self._weigh(strays) > _MOST_STRAYS * self._weigh(readings):
            return None
        kind, zone = own[0].kind, None
        if kind.is_temporal:
            zone = common_type([TimeType(kind, one.zone) for one in own], name).zone
        unit = max(one.unit or "" for one in own)
        format = Format(self.convention(own, name), unit)
        stray = self.examples[max(strays, key=self.weights.__getitem__)] if strays else None
        return Choice(kind, format, zone, self._are_codes(own), stray)

    def convention(self, readings: list[Reading], name: Any) -> str:
        """The one that reads all of these, which are of one kind; empty if several agree."""
        possible = frozenset.intersection(*(one.conventions for one in readings))
        if not possible:
            first = min(readings, key=lambda one: len(one.conventions))
            second = min(readings, key=lambda one: len(one.conventions & first.conventions))
            raise ValueError(
                f"Column {name!r} holds {first.kind.contents} in two formats, such as "
                f"{self.examples[first]!r} and {self.examples[second]!r}. Write them in one way. "
                f"{_REMEDY}"
            )
        if len(possible) == 1:
            return min(possible)
        if not (ambiguous := [one for one in readings if one.is_ambiguous]):
            return ""
        cell = self.examples[ambiguous[0]]
        if readings[0].kind is not ColumnKind.NUMERIC:
            raise ValueError(
                f"Column {name!r} holds dates such as {cell!r}, and none shows which number is "
                "the day. Convert it, as with pandas.to_datetime and its dayfirst or format. "
                f"{_REMEDY}"
            )
        # A comma that always stands before three digits separates thousands. A point that does
        # is a decimal one, as it is to file readers, unless a unit or a whole number casts doubt.
        with_point = [one for one in ambiguous if one.style is not Style.GROUPED]
        others = [one for one in readings if one not in with_point and one.unit is not None]
        if with_point and (others or with_point[0].unit):
            raise ValueError(
                f"Column {name!r} holds numbers such as {self.examples[with_point[0]]!r}, whose "
                "point may separate decimals or thousands. Convert it, as with the decimal and "
                f"thousands of pandas.read_csv. {_REMEDY}"
            )
        return POINT

    def _weigh(self, readings: Iterable[Reading]) -> float:
        return sum(self.weights[one] for one in readings)

    def _largest_group(self, readings: list[Reading]) -> list[Reading]:
        """Of one kind of quantity, in one unit."""
        totals: Any = Counter()
        for one in readings:
            if one != _WORD:
                totals[one.kind, one.unit or ""] += self.weights[one]
        groups = [
            [one for one in readings if one.kind is kind and _suits(one.unit, unit)]
            for (kind, unit), _ in totals.most_common(3)
        ]
        return max(groups, key=self._weigh, default=[])

    def _are_codes(self, readings: list[Reading]) -> bool:
        """A marker explains why a file reader left whole numbers as text. Nothing else does."""
        styles = {one.style for one in readings}
        return Style.CODE in styles or (styles == {Style.DIGITS} and _MARKER not in self.weights)

    def _check_one_currency(self, readings: list[Reading], name: Any) -> None:
        by_currency = {one.unit: one for one in readings if is_currency(one.unit or "")}
        if len(by_currency) > 1 and _WORD not in readings:
            first, second, *_ = map(self.examples.get, by_currency.values())
            raise ValueError(
                f"Column {name!r} holds amounts in several currencies, such as {first!r} and "
                f"{second!r}. Convert them to one. {_REMEDY}"
            )


def holds_words(cells: Any, *, or_codes: bool = False) -> bool:
    """Whether a few of these distinct values show that they are not numbers or dates."""
    probes = list(map(read_cell, islice(cells, 0, None, len(cells) // _PROBES + 1)))
    codes = (Style.DIGITS, Style.CODE) if or_codes else ()
    n_words = sum(one == _WORD or one.style in codes for one in probes)
    return n_words > 0.8 * len(probes)


def read_cell(cell: Any) -> Reading:
    if not isinstance(cell, str):
        return _WORD if type(cell) is bool else _DIGITS if type(cell) is int else _NUMBER
    text = cell.strip()
    if len(text) > LONGEST:
        return _WORD
    if text.lower() in MISSING_MARKERS:
        return _MARKER
    if _DIGIT.search(text) is None and "-" not in text:
        return _WORD
    return _read_number(text) or _read_moment(text)


def _by_shape(cells: Iterable[Any]) -> Iterable[list[Any]]:
    """Groups of cells that differ only in their digits from 1 to 9."""
    groups = defaultdict(list)
    for cell in cells:
        groups[cell.translate(_TO_SHAPE) if type(cell) is str else type(cell)].append(cell)
    return groups.values()


def _read_number(text: str) -> Reading | None:
    number = split_number(text)
    if number is None or not (marks := number.marks()):
        return None
    digits, style = number.digits, Style.OTHER
    if not number.unit and digits[0] == "0" and digits[1:2].isdecimal():
        style = Style.CODE
    elif text.isdecimal():
        style = Style.CODE if len(text) > _EXACT_DIGITS else Style.DIGITS
    is_ambiguous = marks == _MARKS and (POINT in digits or COMMA in digits)
    if is_ambiguous and COMMA in digits:
        style = Style.GROUPED
    unit = None if text == "0" else number.unit
    return Reading(ColumnKind.NUMERIC, marks, is_ambiguous, unit, style)


def _read_moment(text: str) -> Reading:
    if len(text) > LONGEST or not (by_order := read_moment(text)):
        return _WORD
    moment, *others = by_order.values()
    if type(moment) is dt.datetime and moment.tzinfo is None:
        kind, zone = ColumnKind.DATETIME, None
    elif isinstance(moment, dt.time) and moment.tzinfo is not None:
        return _WORD
    else:
        kind, zone = cell_seconds(moment, None)[1] or (ColumnKind.DATETIME, None)
    orders = _ORDERS if ANY_ORDER in by_order else frozenset(by_order)
    return Reading(kind, orders, others.count(moment) < len(others), zone=zone)


def _suits(given: str | None, unit: str) -> bool:
    """People leave out a currency's sign. Beside "5k" or "5%", a bare 5 may mean something else."""
    return given in (None, unit) or (not given and is_currency(unit))
