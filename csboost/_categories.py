"""The categories of a nominal column: finding them, matching them by value, and doubting them."""

import re
import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._table import Column, is_gap

Category = str | bool | int | float

_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_MANY = 20  # categories, from which a column of codes begins to look like something else


def distinct_values(column: Column) -> tuple[list[Category | None], NDArray[np.intp]]:
    """The column's values as plain Python ones, None for a gap, and each row's index among them."""
    if column.values.dtype.kind == "O":
        cells = column.values.tolist()
        index_of = {value: index for index, value in enumerate(dict.fromkeys(cells))}
        distinct = list(index_of)
        inverse = np.fromiter(map(index_of.__getitem__, cells), np.intp, len(cells))
    else:
        numbers, inverse = np.unique(column.values, return_inverse=True)
        distinct = numbers.tolist()
    return [_plain(value, column.name) for value in distinct], inverse


def weigh_categories(
    distinct: list[Category | None], inverse: NDArray[np.intp], weights: NDArray[np.float64]
) -> dict[Category, float]:
    totals = np.bincount(inverse, weights, len(distinct)).tolist()
    return {value: w for value, w in zip(distinct, totals, strict=True) if value is not None}


def choose_categories(
    name: Any, weights: dict[Category, float], n_known: int, limit: int | None
) -> tuple[Category, ...]:
    """The categories in the order that settles ties: all, or the `limit` heaviest."""
    categories = sorted(weights, key=_order)
    _warn_if_doubtful(name, categories, weights, n_known)
    if limit is not None and len(categories) > limit:
        _warn(
            f"Column {name!r} has {len(categories)} categories. Binned trees use the {limit} "
            "commonest, and treat the others as missing."
        )
        categories = sorted(
            sorted(categories, key=weights.__getitem__, reverse=True)[:limit], key=_order
        )
    return tuple(categories)


def code_book(categories: Sequence[Category]) -> dict[Category | None, float]:
    """Each category's number. 3 and "3" stand for each other unless both are categories.

    A file reader takes such a column for numbers or for text by the rows that it happens to see.
    """
    book: dict[Category | None, float] = {}
    for code, category in enumerate(categories):
        if not isinstance(category, str):
            book[str(category)] = code
        elif _NUMBER.fullmatch(category):
            book[float(category)] = code
        elif category.lower() in ("true", "false"):
            book[category.lower() == "true"] = code
    book.update(zip(categories, range(len(categories)), strict=True))
    return book


def _plain(value: Any, name: Any) -> Category | None:
    if is_gap(value):
        return None
    if isinstance(value, str):
        return str.__str__(value)  # not str(), which names a member of an enumeration
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if np.isinf(number := float(value)):
        raise ValueError(f"X contains infinity, in column {name!r}; use NaN for a missing value.")
    # A gap turns a column of integers into floats.
    return int(number) if number.is_integer() else number


def _order(category: Category) -> tuple[bool, Any]:
    return isinstance(category, str), category


def _warn_if_doubtful(
    name: Any, categories: list[Category], weights: dict[Category, float], n_known: int
) -> None:
    texts = [value for value in categories if isinstance(value, str)]
    words = [text for text in texts if not _NUMBER.fullmatch(text)]
    n_numbers = len(categories) - len(words)
    word_share = sum(weights[word] for word in words) / (sum(weights.values()) or 1)
    if words and n_numbers >= 2 and (word_share <= 0.2 or n_numbers >= 4 * len(words)):
        _warn(
            f"Column {name!r} holds numbers except for cells such as {words[0]!r}, so it is being "
            "treated as categories. If it is numeric, mend those cells or make them missing."
        )
    elif len(categories) > max(_MANY, 0.9 * n_known):
        _warn(
            f"Column {name!r} has {len(categories)} categories in {n_known} rows. If it is an "
            "identifier, drop it; if it is numeric, convert it."
        )
    elif texts and not words and n_numbers > _MANY:
        _warn(
            f"Column {name!r} holds numbers as text, such as {texts[0]!r}, so it is being treated "
            "as categories. If it is numeric, convert it."
        )
    else:
        spelling: dict[str, str] = {}
        for text in texts:
            first = spelling.setdefault(text.strip().casefold(), text)
            if first != text and len(text) > 1:
                _warn(
                    f"Column {name!r} holds both {first!r} and {text!r}, which are being treated "
                    "as different categories."
                )
                return


def _warn(message: str) -> None:
    warnings.warn(message, UserWarning, stacklevel=2)
