"""When two texts are one category, and what a file reader might make of a text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping

from csboost._data.number_formats import is_plain_number

Category = str | bool | int | float

OFTEN = 10  # rows, from which a spelling is a category of its own
_SEVERAL = 3  # rows, which is often enough for a spelling that is half as common as the usual one
_INTEGER = re.compile(r"[-+]?\d{1,40}")
_INTERVAL = re.compile(r"([(\[])([^,]{1,40}), ?([^,]{1,40})([)\]])")
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


def parsed(text: str) -> Category:
    """The number or boolean that a text spells, or else the text."""
    bare = text.strip()
    if is_plain_number(bare):
        return int(bare) if _INTEGER.fullmatch(bare) else float(bare)
    return _TRUTHS.get(bare.lower(), text)


def sorting_key(text: str) -> str:
    """So that a file in another Unicode form, or with padded cells, gives the same model."""
    return unicodedata.normalize("NFC", text).strip()


class Spellings:
    """Finds the one of some texts that differs from another only in space, case or form."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._by_key: dict[str, tuple[str, ...]] = {}
        for text in texts:
            key = _key(text)
            self._by_key[key] = (*self._by_key.get(key, ()), text)

    def find(self, text: str) -> str | None:
        """None if there is none, or if several are equally near."""
        spellings = self._by_key.get(_key(text))
        return None if spellings is None else _nearest(text, spellings)


def merge_spellings(weights: Mapping[str, float]) -> dict[str, str]:
    """From each rare spelling to the usual one, which `Spellings` of those that remain finds."""
    keys = list(map(_key, weights))
    if len(set(keys)) == len(keys):
        return {}
    by_key: dict[str, list[str]] = {key: [] for key, count in Counter(keys).items() if count > 1}
    for key, text in zip(keys, weights, strict=True):
        if key in by_key:
            by_key[key].append(text)
    usual = {}
    for texts in by_key.values():
        commonest = min(texts, key=lambda text: (-weights[text], text != text.strip(), text))
        least = min(OFTEN, max(_SEVERAL, weights[commonest] / 2))
        kept = tuple(text for text in texts if text is commonest or weights[text] >= least)
        for text in texts:
            if text not in kept and (nearest := _nearest(text, kept)) is not None:
                usual[text] = nearest
    return usual


def _nearest(text: str, spellings: tuple[str, ...]) -> str | None:
    if len(spellings) > 1:  # so case counts
        spellings = tuple(one for one in spellings if _normal(one) == _normal(text))
    return min(spellings, key=lambda one: (len(one), one), default=None)


def _key(text: str) -> str:
    if text.isalnum() and text.isascii():  # as most codes are
        return text.lower()
    return _normal(text).casefold()


def _normal(text: str) -> str:
    text = (text if text.isascii() else unicodedata.normalize("NFKC", text)).strip()
    # One missing value makes floats of a column of codes, or of the edges of `pandas.cut`.
    if not text.endswith((".0", ")", "]")):
        return text
    if text.endswith(".0") and text[:-2].isdecimal():
        return text[:-2]
    if interval := _INTERVAL.fullmatch(text):
        opening, low, high, closing = interval.groups()
        return f"{opening}{low.removesuffix('.0')}, {high.removesuffix('.0')}{closing}"
    return text
