"""Text, as the score of a logistic regression on its words and pairs of adjacent words."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby, pairwise
from math import exp, fsum, log, sqrt
from typing import NamedTuple
from unicodedata import category, normalize

MAX_CHARACTERS = 20_000
UNIT = 256  # stored weights are whole numbers, of which this many make 1
PASSES = 2
# Thai and Lao, Myanmar, Khmer, kana, and Han.
UNSPACED = (
    range(0x0E00, 0x0F00),
    range(0x1000, 0x10A0),
    range(0x1780, 0x1800),
    range(0x3040, 0x3100),
    range(0x3400, 0xA000),
    range(0x20000, 0x323B0),
)


class Document(NamedTuple):
    text: str
    label: int  # 1 or 0
    weight: float


def kind_of(character: str) -> str:
    group = category(character)[0]
    if group in "LM":
        return "alone" if any(ord(character) in script for script in UNSPACED) else "letter"
    if group == "N":
        return "digit"
    return "alone" if group == "S" or character in "!?" else "separator"


def split_words(text: str) -> list[str]:
    words: list[str] = []
    for kind, run in groupby(normalize("NFKC", text[:MAX_CHARACTERS]).casefold(), kind_of):
        if kind == "alone":
            words += run
        elif kind != "separator":
            words.append("".join(run))
    return words


def split_terms(text: str) -> set[str]:
    words = split_words(text)
    return {*words, *(f"{first} {second}" for first, second in pairwise(words))}


def inverse_document_frequencies(
    documents: Sequence[Document], min_frequency: int
) -> dict[str, float]:
    """Of the terms that enough rows hold (Sparck Jones 1972)."""
    counts = Counter[str]()
    for document in documents:
        counts.update(dict.fromkeys(split_terms(document.text), document.weight))
    total = fsum(document.weight for document in documents)
    return {
        term: round((log((1 + total) / (1 + count)) + 1) * UNIT) / UNIT
        for term, count in counts.items()
        if count >= min_frequency
    }


def vector_of(text: str, idf: dict[str, float]) -> dict[str, float]:
    """Its known terms' idf, scaled to a length of 1."""
    known = split_terms(text) & idf.keys()
    length = sqrt(fsum(idf[term] ** 2 for term in known))
    return {term: idf[term] / length for term in known}


def fit_word_model(
    documents: Sequence[Document], idf: dict[str, float], offset: float, costs: Sequence[float]
) -> Callable[[str], float]:
    """Dual coordinate ascent (Shalev-Shwartz and Zhang 2013), with a few passes at each cost.

    It nears the w that minimises |w|^2 / 2 + cost * (the sum of the log losses).
    """
    w, duals = dict.fromkeys(idf, 0.0), [0.0] * len(documents)

    def score(text: str) -> float:
        return fsum(w[term] * x for term, x in vector_of(text, idf).items())

    for cost in costs:
        for _ in range(PASSES):
            for i, (text, label, weight) in enumerate(documents):
                residual = label - 1 / (1 + exp(-offset - score(text)))
                step = (cost * weight * residual - duals[i]) / (1 + cost * weight / 4)
                duals[i] += step
                for term, x in vector_of(text, idf).items():
                    w[term] += step * x
    return score
