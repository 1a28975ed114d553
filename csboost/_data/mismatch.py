"""Warns, at prediction, of a column that is not written as it was in fit.

New customers, products and months are sound data, however many there are. So a share of unknown
cells is never enough for a warning: the values themselves must give a sign.
"""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._data.categories import UNKNOWN, CodeBook, Distinct
from csboost._data.column import Column
from csboost._data.spelling import MISSING_TEXTS, Category, shape_of, without_digits
from csboost._utils.warnings import warn

LARGE_BATCH = 50  # rows, from which their shares are evidence
_SAMPLE = 64  # unknown cells that are looked at
# By the golden ratio, as a fixed step through the rows may keep meeting the same value.
_SPREAD = np.arange(_SAMPLE) * 0.6180339887 % 1
_FEW = 20  # categories, up to which fit has probably seen them all
_CALENDAR = re.compile(
    "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun"
    "|spring|summer|autumn|fall|winter",
    re.IGNORECASE,
)


def warn_if_missing(name: Any, n_missing: int, n_rows: int) -> None:
    """Of a column that was nearly full in fit."""
    if n_rows >= LARGE_BATCH and n_missing > n_rows / 2:
        warn(
            f"Column {name!r} is missing in {_percent(n_missing / n_rows)} of the rows, but was "
            "nearly full in fit. Check how it was joined or converted."
        )


def check_categories(
    column: Column, found: Distinct, codes: NDArray[Any], book: CodeBook, is_full: bool
) -> None:
    """`codes` are those of the distinct values, with UNKNOWN for an unknown one."""
    distinct, inverse = found
    n_rows = len(inverse) + max(column.n_others - 1, 0)
    if is_full and n_rows >= LARGE_BATCH and (is_missing := np.isnan(codes)).any():
        n_missing = column.count(is_missing.take(inverse))
        warn_if_missing(column.name, n_missing, n_rows)
        lost = sorted(text for text in MISSING_TEXTS if text in book.exact and text not in distinct)
        if lost and n_rows / 10 < n_missing <= n_rows / 2:
            warn(
                f"Column {column.name!r} is missing in {_percent(n_missing / n_rows)} of the rows, "
                f"and never holds {lost[0]!r}, which was a category in fit. If that text has been "
                "read as missing, read both tables in the same way."
            )
    if not (is_unknown := codes == UNKNOWN).any():
        return
    where = is_unknown.take(inverse)
    share, rows = column.count(where) / n_rows, np.flatnonzero(where)
    rows = rows if len(rows) <= _SAMPLE else rows[(_SPREAD * len(rows)).astype(np.intp)]
    sample: list[Any] = [distinct[i] for i in inverse[rows].tolist()]
    sign = _misspelt(sample, share, n_rows, book)
    if sign is None and n_rows >= LARGE_BATCH:
        sign = _positions(distinct, sample, book)
        if sign is None and share > 0.5 * (1 - column.count(np.isnan(codes)[inverse]) / n_rows):
            sign = _renamed(sample, book)
    if sign is not None:
        warn(
            f"Column {column.name!r} holds categories that were not seen in fit in "
            f"{_percent(share)} of the rows, such as {sign} Write them as in fit, or the model "
            "cannot use them."
        )


def sign_of(value: Category, book: CodeBook) -> str | None:
    """Why one unknown value is probably not a new category."""
    if value in MISSING_TEXTS:
        return f"{value!r}, which may be a missing value that was turned into text."
    if (near := book.near(value)) is not None:
        return f"{value!r:.60}, which fit had as {near!r:.60}."
    if not isinstance(value, str) and not book.has_numbers:
        return f"{value!r:.60}. Fit had text, such as {book.categories[0]!r:.60}."
    return None


def _misspelt(sample: list[Category], share: float, n_rows: int, book: CodeBook) -> str | None:
    signs = {value: sign_of(value, book) for value in dict.fromkeys(sample)}
    doubted = [value for value in sample if signs[value]]
    # Where case counts, a new code may be near an old one by chance, but not nearly all of them.
    is_nearly_all = n_rows >= LARGE_BATCH and share > 0.5 and len(doubted) > 0.9 * len(sample)
    if doubted and not is_nearly_all and book.is_case_sensitive:
        doubted = [one for one in doubted if not _differs_in_case(one, book)]
    part = len(doubted) / len(sample)
    return signs[doubted[0]] if part >= 0.5 or part * share >= 0.02 else None


def _differs_in_case(value: Category, book: CodeBook) -> bool:
    return isinstance(value, str) and value.lower() == str(book.near(value)).lower()


def _positions(distinct: list[Any], sample: list[Category], book: CodeBook) -> str | None:
    """Where the categories are numbers, their codes pass for them."""
    size = len(book.categories)
    if not all(value is None or (type(value) is int and -1 <= value < size) for value in distinct):
        return None
    numbers = [float(text) for text in map(str, book.categories) if text.isdecimal()]
    if not numbers:
        return None
    # Numbers that run on into those of fit are only earlier ones.
    is_complete = 1 < size <= _FEW and min(numbers) != size and {*range(size)} <= {*distinct}
    if is_complete or (min(numbers) > 2 * size and len({*distinct} - {None}) > 1):
        last = book.categories[-1]
        return f"{sample[0]!r}. They may be the codes of categories such as {last!r:.60}."
    return None


def _renamed(sample: list[Category], book: CodeBook) -> str | None:
    """Of a column in which most cells are unknown."""
    known, values = book.categories, set(sample)
    if len(values) < 2:
        return None
    if len(known) <= _FEW and 2 * len(values) >= len(known):
        is_calendar = all(_CALENDAR.match(str(one)) for one in (*known, *values))
        pattern = shape_of if is_calendar else without_digits
    else:
        pattern = shape_of
    patterns = set(map(pattern, known[:: len(known) // 100 + 1]))
    unlike = [value for value in sample if pattern(value) not in patterns]
    if len(unlike) < 0.8 * len(sample):
        return None
    return f"{unlike[0]!r:.60}. Fit had values such as {known[0]!r:.60}."


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
