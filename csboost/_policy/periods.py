"""The periods that `per` names, and the effort that `used` says is spent in each."""

import datetime as dt
import re
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._costs.expressions import is_number
from csboost._data.named import learn_column, read_keys, read_moments
from csboost._data.selection import position_of, table_of
from csboost._data.spelling import Spellings
from csboost._utils.typing import Fields, Floats

Codes = NDArray[np.intp]

_DAY = 86_400  # seconds
_EPOCH = dt.date(1970, 1, 1)
_DATE_AND_TIME = re.compile(r"\s*(\d{1,4}[-/.]\d\d?[-/.]\d{1,4})[ T]\d\d?:\d\d.*")


@dataclass(frozen=True)
class _PeriodColumn:
    name: Any
    fitted: Fields  # from `learn_column`
    values: list[Any]  # the distinct ones; of dates, the days since 1970
    codes: Codes  # [row]: a position in `values`

    @property
    def holds_dates(self) -> bool:
        return self.fitted["kind"] == "datetime"

    def label(self, row: int) -> Hashable:
        value = self.values[self.codes[row]]
        return np.datetime64(value, "D").item() if self.holds_dates else value

    def label_of_key(self, key: Any) -> Hashable:
        """The label that a key of `used` stands for. A day may be written in any usual way."""
        if not self.holds_dates:
            if isinstance(key, str) != isinstance(self.label(0), str):
                raise self._unlike(key)
            return self._as_spelt(_without_time(key)) if isinstance(key, str) else key
        if isinstance(key, str):
            with suppress(ValueError):  # or else it is in the format of the column
                key = dt.datetime.fromisoformat(key)
        key = getattr(key, "start_time", key)  # of a pandas Period
        if isinstance(key, np.datetime64):
            return key.astype("datetime64[D]").item()
        if isinstance(key, dt.date) and getattr(key, "tzinfo", None) is None:
            return dt.date(key.year, key.month, key.day)
        if not isinstance(key, str | dt.datetime):
            raise self._unlike(key)
        (seconds,) = read_moments({"used": key}, "used", "used", self.fitted)
        return _EPOCH + dt.timedelta(days=seconds // _DAY)

    def _as_spelt(self, text: str) -> str:
        return self._spellings.find(text) or text

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(value for value in self.values if isinstance(value, str))

    def _unlike(self, key: Any) -> ValueError:
        return ValueError(
            f"used has the key {key!r:.60}, but the periods in column {self.name!r} are like "
            f"{self.label(0)!r:.60}."
        )


@dataclass(frozen=True)
class RowPeriods:
    """Each row's period. Only those that have rows are numbered."""

    codes: Codes  # [row]
    examples: Codes  # [period]: one of its rows
    columns: tuple[_PeriodColumn, ...]

    def __len__(self) -> int:
        return len(self.examples)

    def label(self, period: int) -> Hashable:
        """A date or a value; a tuple of those for several columns; None with no `per`."""
        parts = tuple(column.label(self.examples[period]) for column in self.columns)
        return parts if len(parts) > 1 else next(iter(parts), None)

    def spent(self, used: Any, argument: str) -> Floats:
        """[period], from a dict by period or from one number for every period."""
        if not is_by_period(used):
            return np.full(len(self), check_used(used, argument))
        if not self.columns:
            raise ValueError(f"{argument} is given by period, but per is not set. Give a number.")
        totals: dict[Hashable, float] = {}
        for key, effort in used.items():
            label = self._label_of_key(key)
            totals[label] = totals.get(label, 0.0) + check_used(effort, f"{argument}[{key!r}]")
        return np.array([totals.get(self.label(period), 0.0) for period in range(len(self))])

    def _label_of_key(self, key: Any) -> Hashable:
        if len(self.columns) == 1:
            (part,) = key if isinstance(key, tuple) and len(key) == 1 else (key,)
            return self.columns[0].label_of_key(part)
        if not isinstance(key, tuple) or len(key) != len(self.columns):
            raise ValueError(
                f"per has several columns, so each key of used must be a tuple like "
                f"{self.label(0)!r:.100}; got {key!r:.60}."
            )
        pairs = zip(self.columns, key, strict=True)
        return tuple(column.label_of_key(part) for column, part in pairs)


def read_periods(
    X: Any, per: tuple[Any, ...], n_rows: int, named: Mapping[Any, Fields]
) -> RowPeriods:
    """`named` has what `learn_column` found in fit. With no `per`, the table is one period."""
    codes, columns = np.zeros(n_rows, np.intp), []
    for name in per:
        X = table_of(X)
        column = _read_column(X, name, named.get(name) or learn_period_column(X, name))
        codes = renumbered(codes * len(column.values) + column.codes)[1]
        columns.append(column)
    examples = np.zeros(codes.max() + 1, np.intp)
    examples[codes] = np.arange(n_rows)
    return RowPeriods(codes, examples, tuple(columns))


def learn_period_column(X: Any, name: Any) -> Fields:
    position_of(table_of(X), name, "per")
    try:
        return learn_column(X, name, "per")
    except ValueError:
        # Dates such as 03/04/2024 have two readings, but fall into the same days under both.
        return {"kind": "categorical"}


def renumbered(numbers: NDArray[np.integer]) -> tuple[NDArray[np.integer], Codes]:
    """The distinct numbers in order, and each one's position among them."""
    least = numbers.min()
    if numbers.max() - least > 4 * len(numbers):
        return np.unique(numbers, return_inverse=True)
    offsets = numbers - least  # few enough to count, which is far quicker than sorting
    is_present = np.bincount(offsets) > 0
    return np.flatnonzero(is_present) + least, (np.cumsum(is_present) - 1)[offsets]


def is_by_period(used: Any) -> bool:
    """Whether this is a dict, or a pandas Series such as `value_counts` gives."""
    return hasattr(used, "items")


def check_used(used: Any, argument: str) -> float:
    if not is_number(used) or not 0 <= float(used) < np.inf:
        raise ValueError(
            f"{argument} must be the effort already spent, as a number of at least 0 or a dict of "
            f"those by period; got {used!r:.60}."
        )
    return float(used)


def _read_column(X: Any, name: Any, fitted: Fields) -> _PeriodColumn:
    if fitted["kind"] == "datetime":
        seconds = read_moments(X, name, "per", fitted)
        _refuse_missing(np.isnan(seconds), name)
        days, codes = renumbered(np.floor(seconds / _DAY).astype(np.int64))
        return _PeriodColumn(name, fitted, days.tolist(), codes)
    values, codes = read_keys(X, name, "per", fitted)
    if None in values:
        _refuse_missing(codes == values.index(None), name)
    positions: dict[Any, int] = {}
    merged = [positions.setdefault(_without_time(value), len(positions)) for value in values]
    return _PeriodColumn(name, fitted, list(positions), np.array(merged, np.intp)[codes])


def _without_time(value: Any) -> Any:
    found = isinstance(value, str) and _DATE_AND_TIME.fullmatch(value)
    return found[1] if found else value


def _refuse_missing(is_missing: NDArray[np.bool_], name: Any) -> None:
    if is_missing.any():
        raise ValueError(
            f"Column {name!r}, which per names, has a missing value in row "
            f"{is_missing.argmax()}; drop or fill in those rows."
        )
