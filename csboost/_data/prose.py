"""Decides which columns of text are read as words."""

import re
from collections.abc import Mapping
from typing import Any

# Scripts that put no space between words: Thai, Lao, Myanmar, Khmer, kana and Han.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_LETTERS = re.compile(r"[^\W\d_]{3,}")
_PHRASE_WORDS = 1.5  # in the mean cell; fewer are codes or plain categories
_PROSE_WORDS = 6
_LEAST_DISTINCT = 20
_RARE_ROWS = 3
_LEAST_RARE_SHARE = 0.05  # words tell most of the cells that are too rare to be categories


def count_words(weights: Mapping[Any, float]) -> float:
    """Roughly how many words some rows hold, from the weight of each distinct value."""
    return sum(
        weight * _count_words(text) for text, weight in weights.items() if isinstance(text, str)
    )


def is_long(n_words: float, total: float) -> bool:
    return n_words >= _PROSE_WORDS * total


def has_phrases(n_words: float, weights: Mapping[Any, float]) -> bool:
    """Whether a column's words say something that its categories do not."""
    total = sum(weights.values())
    if n_words < _PHRASE_WORDS * total or len(weights) < _LEAST_DISTINCT:
        return False
    if is_long(n_words, total):
        return True
    return sum(w for w in weights.values() if w < _RARE_ROWS) >= _LEAST_RARE_SHARE * total


def _count_words(text: str) -> float:
    n_words = text.strip().count(" ") + 1.0
    if n_words == 1 and not text.isalnum():  # punctuation may part them, as in an address
        n_words = max(len(_LETTERS.findall(text)), 1)
    return n_words if text.isascii() else n_words + len(_UNSPACED.findall(text)) / 2
