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
from csboost._data.series import compact, factorize
from csboost._data.spelling import Category, Spellings, merge_spellings, parsed, sorting_key
from csboost._utils.limits import CATEGORIES
from csboost._utils.warnings import warn

# A column's distinct values, with None for a missing one, and each row's position among them.
Distinct = tuple[list[Category | None], NDArray[np.intp]]

UNKNOWN = -1
EXACT_INTEGERS = 2**53  # a float holds every integer below this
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
        if numbers.dtype.kind in "iu":
            return distinct, inverse
    name = column.name
    return [(v or None) if type(v) is str else _plain(v, name) for v in distinct], inverse


def weigh_categories(
    distinct: list[Category | None], inverse: NDArray[np.intp], weights: NDArray[np.float64]
) -> dict[Category, float]:
    totals = np.bincount(inverse, weights, len(distinct)).tolist()
    found: dict[Any, float] = dict(zip(distinct, totals, strict=True))
    if len(found) < len(distinct):
        found = _added(distinct, totals)
    found.pop(None, None)
    return found


def choose_categories(
    name: Any, weights: dict[Category, float], limit: int | None
) -> tuple[Category, ...]:
    """The categories in the order that settles ties: all, or the `limit` heaviest."""
    CATEGORIES.check(len(weights), f"Column {name!r}")
    weights = _as_one_type(weights)
    if isinstance(next(iter(weights), None), str):
        weights = _as_one_spelling(weights)
    categories = sorted(weights)
    if categories and isinstance(categories[0], str):
        categories.sort(key=sorting_key)  # type: ignore[arg-type]
    if limit is not None and len(categories) > limit:
        warn(
            f"Column {name!r} has {len(categories)} categories. Binned trees use the {limit} "
            "commonest, and treat the others as missing."
        )
        commonest = set(sorted(categories, key=weights.__getitem__, reverse=True)[:limit])
        categories = [category for category in categories if category in commonest]
    return tuple(categories)


class CodeBook:
    """Finds a category's number by value.

    A file reader takes a column of codes for numbers or for text by the rows that it happens to
    see, so 3 stands for "3" or "03", and they for it. A float32 stands for the double that rounds
    to it. One text never stands for another, unless they are `Spellings` of one thing.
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
            codes[others] = list(map(self.inexact, given))
            codes[codes == UNKNOWN] = unseen
        return codes

    def inexact(self, value: Category) -> float:
        """The code of a value that is not in `exact`, NaN for a blank, or UNKNOWN."""
        if isinstance(value, str):
            if value.isspace():
                return np.nan
            if self.is_text:
                found = self._spellings.find(value)
                return UNKNOWN if found is None else self.exact[found]
            if isinstance(value := parsed(value), str):
                return UNKNOWN
        code = self._by_number.get(value, UNKNOWN)
        if code != UNKNOWN:
            return code
        if EXACT_INTEGERS <= abs(value) < _SINGLE_RANGE and not self.has_long_codes:
            return self._by_number.get(float(value), UNKNOWN)  # as fit had it
        if (single := _as_single(value)) in self._by_single:
            number = self._by_single[single]
            return self._by_number[number] if single in (value, number) else UNKNOWN
        return UNKNOWN

    def check_not_rounded(self, values: Iterable[Any], name: Any) -> None:
        """One missing value makes a file reader turn a column of long codes into floats."""
        for value in values:
            if type(value) is float and abs(value) >= EXACT_INTEGERS and self.has_long_codes:
                raise ValueError(
                    f"Column {name!r} holds codes above 2**53 as floats, such as {value:.0f}, "
                    "which have lost their last digits. Read the column as text or as integers "
                    "that may be missing, as with dtype='Int64'."
                )

    @cached_property
    def has_long_codes(self) -> bool:
        """Whether any category is an integer that a float may not hold."""
        return any(type(one) is int and abs(one) >= EXACT_INTEGERS for one in self._by_number)

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(map(str, self.categories))

    @cached_property
    def _by_number(self) -> dict[Category, float]:
        if not self.is_text:
            return self.exact
        texts = _texts_by_number(self.categories)
        return {number: self.exact[text] for number, text in texts.items()}

    @cached_property
    def _by_single(self) -> dict[Any, Any]:
        return _by_key(self._by_number, _as_single)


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
    return _added([texts.get(value, str(value)) for value in weights], weights.values())


def _as_one_spelling(weights: dict[Any, float]) -> dict[Category, float]:
    """Blanks are left out, as they are missing values."""
    if any(map(str.isspace, weights)):
        weights = {text: weight for text, weight in weights.items() if not text.isspace()}
    if not (usual := merge_spellings(weights)):
        return weights
    return _added([usual.get(text, text) for text in weights], weights.values())


def _added(values: Iterable[Any], weights: Iterable[float]) -> dict[Any, float]:
    totals: dict[Any, float] = {}
    for value, weight in zip(values, weights, strict=True):
        totals[value] = totals.get(value, 0.0) + weight
    return totals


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
    return int(number) if number.is_integer() and abs(number) < EXACT_INTEGERS else number
