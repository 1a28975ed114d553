"""The signs, in fit, that a column of categories is something else or is not clean."""

import re
import unicodedata

from csboost._data.spelling import Category, is_case_sensitive, is_number, meaning_of

_DRESSED_NUMBER = re.compile(
    r"[-+(]?[$€£¥]?\s?[-+]?(\d+|\d{1,3}([.,'\s]\d{3})+)([.,]\d+)?\s?[%$€£]?\)?"
)
_DATE = re.compile(r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([ T]\d\d?:\d\d.*)?")
_CODE = re.compile(r"[^\W\d]\d")  # as in "E909" and "2A001", but not "12kg"
_MANY = 20  # categories, from which a column of codes begins to look like something else
_REMEDY = "If it is meant as categories, name it in categorical_features."


def misreading(
    categories: list[Category], weights: dict[Category, float], n_known: int, is_declared: bool
) -> str | None:
    """What to warn of, to follow the column's name."""
    texts = [value for value in categories if isinstance(value, str)]
    if texts and not is_declared and (sign := _misread(texts, weights) or misspelling(texts)):
        return sign
    if len(categories) > max(_MANY, 0.9 * n_known):
        return (
            f"has {len(categories)} categories in {n_known} rows. If it is an identifier, drop it; "
            "if it is numeric, convert it."
        )
    return None


def _misread(texts: list[str], weights: dict[Category, float]) -> str | None:
    """A file reader has taken numbers or dates for text."""
    # Digits alone are what postcodes and product numbers look like.
    others = [text for text in texts if not text.isdecimal()]
    words = [text for text in others if not is_number(text)]
    n_numbers = len(texts) - len(words)
    if words and n_numbers >= 2:
        share = sum(weights[word] for word in words) / (sum(weights.values()) or 1)
        odd = [word for word in words if not _CODE.search(word)]
        if (share <= 0.2 or n_numbers >= 4 * len(words)) and 2 * len(odd) > len(words):
            return (
                f"holds numbers except for cells such as {odd[0]!r:.60}, so it is being treated as "
                f"categories. If it is numeric, mend those cells or make them missing. {_REMEDY}"
            )
    if len(dates := list(filter(_DATE.fullmatch, words))) > max(2, 0.8 * len(texts)):
        return (
            f"holds dates as text, such as {dates[0]!r:.60}, so it is being treated as categories. "
            f"Convert it to dates, as with pandas.to_datetime. {_REMEDY}"
        )
    amounts = [one for one in others if _DRESSED_NUMBER.fullmatch(one.strip()) or is_number(one)]
    n_amounts = len(amounts) + len(texts) - len(others)
    if n_amounts > max(_MANY, 0.8 * len(texts)) and len(amounts) > 0.2 * len(texts):
        return (
            f"holds numbers as text, such as {amounts[-1]!r:.60}, so it is being treated as "
            f"{len(texts)} categories. If it is numeric, convert it. {_REMEDY}"
        )
    return None


def misspelling(texts: list[str]) -> str | None:
    """Two of these that differ only in case, outer spaces or the form of a character."""
    keys = [unicodedata.normalize("NFKC", text).strip() for text in texts]
    if not is_case_sensitive(texts):
        keys = list(map(str.casefold, keys))
    if len(set(keys)) < len(keys):
        spellings: dict[str, str] = {}
        for key, text in zip(keys, texts, strict=True):
            if (first := spellings.setdefault(key, text)) != text:
                show = ascii if meaning_of(first) == meaning_of(text) else repr
                return f"holds both {show(first):.60} and {show(text):.60}, as different values."
    return None
