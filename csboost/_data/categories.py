"""The categories of a nominal column: finding them, and matching them by value."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from itertools import repeat
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._data.clock import category_text
from csboost._data.column import Column, is_missing
from csboost._data.misreading import misreading
from csboost._data.series import compact, factorize
from csboost._data.spelling import Category, is_case_sensitive, loosely, meaning_of, parsed
from csboost._utils.limits import CATEGORIES
from csboost._utils.warnings import warn

# A column's distinct values, with None for a missing one, and each row's position among them.
Distinct = tuple[list[Category | None], NDArray[np.intp]]

UNKNOWN = -1
_SINGLE_RANGE = 3e38


def distinct_values(column: Column) -> Distinct:
    """The values are plain Python ones. One may be listed twice."""
    if column.time is not None:
        seconds, inverse = np.unique(column.values, return_inverse=True)
        return [category_text(one, column.time) for one in seconds.tolist()], inverse
    if column.index is not None:
        distinct, inverse = column.cells.tolist(), column.index
        if column.is_text:
            return distinct, inverse
    elif column.cells.dtype.kind == "O":
        cells, inverse = factorize(column.cells)
        distinct = cells.tolist()
    elif column.cells.dtype.kind == "b":
        truths, inverse = compact(column.cells.astype(np.intp), 2)
        distinct = truths.astype(bool).tolist()
    else:
        numbers, inverse = np.unique(column.cells, return_inverse=True)
        distinct = numbers.tolist()
    name = column.name
    return [(v or None) if type(v) is str else _plain(v, name) for v in distinct], inverse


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
    if sign := misreading(categories, weights, n_known, is_declared):
        warn(f"Column {name!r} {sign}")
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
    see, so 3 stands for "3" or "03", and they for it. A float32 stands for the double that rounds
    to it. One text never stands for another, unless both have the same `meaning_of`.
    """

    def __init__(self, categories: Sequence[Category]) -> None:
        self.categories = categories
        self.is_text = bool(categories) and isinstance(categories[0], str)
        self.exact: dict[Any, float] = dict(zip(categories, range(len(categories)), strict=True))
        self.exact[None] = np.nan

    def codes(self, values: list[Category | None], unseen: float = np.nan) -> NDArray[Any]:
        """NaN for a missing value, and `unseen` for an unknown one."""
        codes = np.fromiter(map(self.exact.get, values, repeat(UNKNOWN)), np.float32, len(values))
        others = np.flatnonzero(codes == UNKNOWN)
        if len(others):
            given: list[Any] = list(map(values.__getitem__, others.tolist()))
            if not self.is_text or set(map(type, given)) != {str} or self._by_meaning:
                codes[others] = list(map(self.inexact, given))
            codes[codes == UNKNOWN] = unseen
        return codes

    def inexact(self, value: Category) -> float:
        """The code of a value that is not in `exact`, or UNKNOWN."""
        if isinstance(value, str):
            if self.is_text:
                meanings = self._by_meaning
                return meanings.get(meaning_of(value), UNKNOWN) if meanings else UNKNOWN
            if isinstance(value := parsed(value), str):
                return UNKNOWN
        code = self._by_number.get(value, UNKNOWN)
        if code == UNKNOWN and (single := _as_single(value)) in self._by_single:
            number = self._by_single[single]
            return self._by_number[number] if single in (value, number) else UNKNOWN
        return code

    def near(self, value: Category) -> Category | None:
        """A category that an unknown value may be another spelling of."""
        return self._by_spelling.get(loosely(value))

    @cached_property
    def is_case_sensitive(self) -> bool:
        return is_case_sensitive(self.categories)

    @cached_property
    def has_numbers(self) -> bool:
        """Whether any category is a number or a boolean, or spells one."""
        return any(not isinstance(key, str) for key in self._by_spelling)

    @cached_property
    def _by_spelling(self) -> dict[Category, Category]:
        return dict(zip(map(loosely, self.categories), self.categories, strict=True))

    @cached_property
    def _by_number(self) -> dict[Category, float]:
        if not self.is_text:
            return self.exact
        texts = _texts_by_number(self.categories)
        return {number: self.exact[text] for number, text in texts.items()}

    @cached_property
    def _by_single(self) -> dict[Any, Any]:
        return _by_key(self._by_number, _as_single)

    @cached_property
    def _by_meaning(self) -> dict[Any, float]:
        texts = [one for one in map(str, self.categories) if one[:1] in "([" or not one.isascii()]
        return {key: self.exact[text] for key, text in _by_key(texts, meaning_of).items()}


def _by_key(values: Iterable[Any], key_of: Callable[[Any], Hashable]) -> dict[Any, Any]:
    """Those values that have a key, and share it with no other."""
    keys = {value: key for value in values if (key := key_of(value)) is not None}
    counts = Counter(keys.values())
    return {key: value for value, key in keys.items() if counts[key] == 1}


def _as_single(number: Any) -> float | None:
    """A fraction as a float32. Whole numbers are codes, whose neighbours are other codes."""
    if type(number) is not float or number.is_integer() or not abs(number) < _SINGLE_RANGE:
        return None
    return float(np.float32(number))


def _texts_by_number(categories: Iterable[Category]) -> dict[Category, str]:
    """For each number or boolean, the text that spells it: the only one, or the plain one."""
    values = {text: parsed(text) for text in categories if isinstance(text, str)}
    spellings = Counter(values.values())
    return {
        value: text
        for text, value in values.items()
        if not isinstance(value, str) and (spellings[value] == 1 or text == str(value))
    }


def _as_one_type(weights: dict[Category, float]) -> dict[Category, float]:
    """Beside text, numbers become text: a file read in chunks yields both 250 and "250"."""
    if str not in (kinds := set(map(type, weights))) or len(kinds) == 1:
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
    if isinstance(value, int | Integral):
        return int(value)
    if np.isinf(number := float(value)):
        raise ValueError(f"X contains infinity, in column {name!r}; use NaN for a missing value.")
    # A missing value turns a column of integers into floats.
    return int(number) if number.is_integer() else number
