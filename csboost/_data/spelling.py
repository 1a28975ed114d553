"""What a text may stand for: a number, an interval, or a category that is spelt another way."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from contextlib import suppress

Category = str | bool | int | float

_UNSIGNED = r"(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_NUMBER = re.compile(rf"[-+]?{_UNSIGNED}")
_INTEGER = re.compile(r"[-+]?\d{1,40}")
_EDGE = rf"([-+]?(?:{_UNSIGNED}|inf))"
_INTERVAL = re.compile(rf"([(\[]){_EDGE}, ?{_EDGE}([)\]])")
# Not the signs in "A-", "-1" or "1.5", which have a meaning.
_SEPARATOR = re.compile(r"^b(?=['\"])|[\s\0_'\"\u200b\ufeff]|(?<=[^\W\d])[-./](?=\w)")
_MIXED_CASE = re.compile(r"[a-z]\d*[A-Z]")
_LETTERS, _DIGITS = re.compile(r"[^\W\d]+(?: [^\W\d]+)*"), re.compile(r"\d+")
_TRUTHS = dict.fromkeys(["true", "t", "yes", "y"], 1) | dict.fromkeys(["false", "f", "no", "n"], 0)
# What a missing value becomes when it is turned into text.
MISSING_TEXTS = frozenset(["nan", "NaN", "None", "<NA>", "NA", "N/A", "NaT", "null", "NULL"])


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text.strip()) is not None


def parsed(text: str) -> Category:
    """What a file reader might make of a cell."""
    if is_number(text):
        return int(bare) if _INTEGER.fullmatch(bare := text.strip()) else float(bare)
    return {"true": True, "false": False}.get(text.lower(), text)


def meaning_of(text: str) -> Hashable:
    """The same for two ways to write one thing; None if the text has only one.

    Those are the edges of an interval of `pandas.cut`, and an accent that is joined or apart.
    """
    if found := _INTERVAL.fullmatch(text):
        return found[1], float(found[2]), float(found[3]), found[4]
    return None if text.isascii() else unicodedata.normalize("NFC", text)


def loosely(value: Category) -> Category:
    """The same for values that differ in case, spaces, quotes, accents or leading zeros."""
    if not isinstance(value, str):
        return value
    if not value.isascii():
        with suppress(UnicodeError):
            value = value.encode("latin-1").decode()  # it was UTF-8, read as Latin-1
        letters = unicodedata.normalize("NFKD", value)
        value = "".join(char for char in letters if not unicodedata.combining(char))
    if not value.isalnum():
        value = _SEPARATOR.sub("", value)
        if is_number(value):
            return parsed(value)
    # Not "1e5", which may be hexadecimal.
    if value.isdecimal() and len(value) < 40:
        return int(value)
    return _TRUTHS.get(text := value.casefold(), text)


def is_case_sensitive(categories: Sequence[Category]) -> bool:
    """Whether these are codes such as "aB3x", among which case alone may tell two apart."""
    texts = [one for one in categories[:: len(categories) // 200 + 1] if isinstance(one, str)]
    mixed = sum(_MIXED_CASE.search(text) is not None for text in texts)
    letters = {text for text in texts if len(text) == 1}
    has_both = any(letter.islower() and letter.upper() in letters for letter in letters)
    return has_both or (len(texts) > 20 and mixed > 0.15 * len(texts))


def without_digits(value: Category) -> str:
    """What the members of a series such as "week 9" and "week 10" share."""
    return _DIGITS.sub("9", str(value))


def shape_of(value: Category) -> str:
    """Which kinds of character a code is made of."""
    return "".join(sorted(set(_LETTERS.sub("a", without_digits(value)))))
