"""The categories of a nominal column: finding them, matching them by value, and doubting them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._data.clock import category_text
from csboost._data.column import Column, is_missing
from csboost._utils.limits import CATEGORIES
from csboost._utils.warnings import warn

Category = str | bool | int | float
# A column's distinct values, with None for a missing one, and each row's position among them.
Distinct = tuple[list[Category | None], NDArray[np.intp]]

_NUMBER = re.compile(r"\s*[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?\s*")
_INTEGER = re.compile(r"\s*[-+]?\d{1,40}\s*")
_DRESSED_NUMBER = re.compile(r"\s*[-+]?[$€£¥]?\s?[-+]?\d[\d.,' ]*[%$€£]?\s*")
_DATE = re.compile(r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([ T]\d\d?:\d\d.*)?")
_MANY = 20  # categories, from which a column of codes begins to look like something else


def distinct_values(column: Column) -> Distinct:
    """The values are plain Python ones. One may be listed twice."""
    if column.time is not None:
        seconds, inverse = np.unique(column.values, return_inverse=True)
        return [category_text(one, column.time) for one in seconds.tolist()], inverse
    if column.index is not None:
        distinct, inverse = column.cells.tolist(), column.index
    elif column.cells.dtype.kind == "O":
        cells = column.cells.tolist()
        index_of = {value: index for index, value in enumerate(dict.fromkeys(cells))}
        distinct = list(index_of)
        inverse = np.fromiter(map(index_of.__getitem__, cells), np.intp, len(cells))
    else:
        numbers, inverse = np.unique(column.cells, return_inverse=True)
        distinct = numbers.tolist()
    return [_plain(value, column.name) for value in distinct], inverse


def weigh_categories(
    distinct: list[Category | None], inverse: NDArray[np.intp], weights: NDArray[np.float64]
) -> dict[Category, float]:
    totals = np.bincount(inverse, weights, len(distinct)).tolist()
    found: dict[Category, float] = {}
    for value, total in zip(distinct, totals, strict=True):
        if value is not None:
            found[value] = found.get(value, 0.0) + total
    return found


def choose_categories(
    name: Any,
    weights: dict[Category, float],
    n_known: int,
    limit: int | None,
    *,
    is_declared: bool = False,
) -> tuple[Category, ...]:
    """The categories in the order that settles ties: all, or the `limit` heaviest."""
    CATEGORIES.check(len(weights), f"Column {name!r}")
    weights = _as_one_type(weights)
    categories = sorted(weights)
    doubt = None if is_declared else _misread(categories, weights) or _misspelt(categories)
    if doubt is None and len(categories) > max(_MANY, 0.9 * n_known):
        doubt = (
            f"has {len(categories)} categories in {n_known} rows. If it is an identifier, drop it; "
            "if it is numeric, convert it."
        )
    if doubt:
        warn(f"Column {name!r} {doubt}")
    if limit is not None and len(categories) > limit:
        warn(
            f"Column {name!r} has {len(categories)} categories. Binned trees use the {limit} "
            "commonest, and treat the others as missing."
        )
        categories = sorted(sorted(categories, key=weights.__getitem__, reverse=True)[:limit])
    return tuple(categories)


class CodeBook:
    """Finds a category's number by value.

    A file reader takes a column of codes for numbers or for text by the rows that it happens to
    see, so 3 stands for "3" or "03", and they for it. One text never stands for another.
    """

    def __init__(self, categories: Sequence[Category]) -> None:
        self._codes = {category: code for code, category in enumerate(categories)}

    def codes(self, values: list[Category | None], unseen: float = np.nan) -> NDArray[Any]:
        """NaN for a missing value, and `unseen` for an unknown one."""
        return np.array([self._code(value, unseen) for value in values], dtype=np.float32)

    def _code(self, value: Category | None, unseen: float) -> float:
        if value is None:
            return np.nan
        if value in self._codes:
            return self._codes[value]
        if isinstance(value, str):
            return self._codes.get(_parsed(value), unseen)
        return self._codes_of_numbers.get(value, unseen)

    @cached_property
    def _codes_of_numbers(self) -> dict[Category, int]:
        texts = _texts_by_number(self._codes)
        return {number: self._codes[text] for number, text in texts.items()}


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def _parsed(text: str) -> Category:
    """What a file reader might make of a cell."""
    if is_number(text):
        return int(text) if _INTEGER.fullmatch(text) else float(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def _texts_by_number(categories: Iterable[Category]) -> dict[Category, str]:
    """For each number or boolean, the text that spells it: the only one, or the plain one."""
    parsed = {text: _parsed(text) for text in categories if isinstance(text, str)}
    spellings = Counter(parsed.values())
    return {
        value: text
        for text, value in parsed.items()
        if not isinstance(value, str) and (spellings[value] == 1 or text == str(value))
    }


def _as_one_type(weights: dict[Category, float]) -> dict[Category, float]:
    """Beside text, numbers become text: a file read in chunks yields both 250 and "250"."""
    if len({isinstance(value, str) for value in weights}) < 2:
        return weights
    texts = _texts_by_number(weights)
    merged: dict[Category, float] = {}
    for value, weight in weights.items():
        text = texts.get(value, str(value))
        merged[text] = merged.get(text, 0.0) + weight
    return merged


def _plain(value: Any, name: Any) -> Category | None:
    if is_missing(value):
        return None
    if isinstance(value, str):
        return str.__str__(value)  # not str(), which names a member of an enumeration
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if np.isinf(number := float(value)):
        raise ValueError(f"X contains infinity, in column {name!r}; use NaN for a missing value.")
    # A missing value turns a column of integers into floats.
    return int(number) if number.is_integer() else number


def _misread(categories: list[Category], weights: dict[Category, float]) -> str | None:
    """The sign, if there is one, that a file reader has taken numbers or dates for text."""
    texts = [value for value in categories if isinstance(value, str)]
    words = [text for text in texts if not is_number(text)]
    n_numbers = len(categories) - len(words)
    word_share = sum(weights[word] for word in words) / (sum(weights.values()) or 1)
    remedy = "If it is meant as categories, name it in categorical_features."
    if words and n_numbers >= 2 and (word_share <= 0.2 or n_numbers >= 4 * len(words)):
        return (
            f"holds numbers except for cells such as {words[0]!r}, so it is being treated as "
            f"categories. If it is numeric, mend those cells or make them missing. {remedy}"
        )
    if len(dates := list(filter(_DATE.fullmatch, words))) > max(2, 0.8 * len(categories)):
        return (
            f"holds dates as text, such as {dates[0]!r}, so it is being treated as categories. "
            f"Convert it to numbers, such as days since an event. {remedy}"
        )
    numbers = [text for text in texts if is_number(text) or _DRESSED_NUMBER.fullmatch(text)]
    if len(numbers) > max(_MANY, 0.8 * len(categories)):
        return (
            f"holds numbers as text, such as {numbers[-1]!r}, so it is being treated as "
            f"{len(categories)} categories. If it is numeric, convert it; if it is an identifier, "
            f"drop it. {remedy}"
        )
    return None


def _misspelt(categories: list[Category]) -> str | None:
    spelling: dict[str, str] = {}
    for text in (value for value in categories if isinstance(value, str)):
        first = spelling.setdefault(text.strip().casefold(), text)
        if first != text and len(text) > 1:
            return f"holds both {first!r} and {text!r}, which count as different categories."
    return None
