"""A fitted linear model of one column's words."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from csboost._core.gbdt.word_model import term_scores
from csboost._core.gbdt.words import TermIndex, split_words
from csboost._store.field_checks import array, check_keys, require
from csboost._utils.typing import Fields, Floats

UNIT = 256  # weights are whole numbers, of which this many make 1


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A text's score is the sum of its distinct terms' weights, over the length of their idf."""

    column: int
    terms: tuple[str, ...]  # words, and pairs of adjacent words
    idf: NDArray[np.int16]  # each term's inverse document frequency
    weights: NDArray[np.int16]  # [term, output]
    classes: tuple[int, ...]  # the class that each output favours

    def __getstate__(self) -> Fields:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def width(self) -> int:
        return len(self.classes)

    def scores(
        self, texts: Collection[str | None], weights: NDArray[np.int16] | None = None
    ) -> Floats:
        """[text, output]. They are 0 for a text of unknown words, and missing for one of none."""
        starts, terms, has_word = self._index.match(texts)
        scores = term_scores(starts, terms, self.idf, self.weights if weights is None else weights)
        scores[~has_word] = np.nan
        return scores

    def telling_terms(self, text: str, label: int, sign: float, most: int) -> list[str]:
        """Those of a text that most raise a class's score, or with a negative `sign` lower it."""
        if label not in self.classes:  # of two classes, only one has an output
            label, sign = self.classes[0], -sign
        terms = self._index.match([text])[1]
        pulls = sign * self.weights[terms, self.classes.index(label)]
        found: list[str] = []
        for k in np.argsort(-pulls, kind="stable")[: np.count_nonzero(pulls > 0)]:
            term = self.terms[terms[k]]
            if len(found) < most and set(term.split()).isdisjoint(" ".join(found).split()):
                found.append(term)
        return found

    def pack(self) -> Fields:
        return self.__getstate__()

    @classmethod
    def unpack(cls, packed: Fields) -> Self:
        return cls(**packed)

    @classmethod
    def check(cls, packed: Fields, has_words: list[bool], n_classes: int) -> int:
        """Returns the width."""
        check_keys(packed, [field.name for field in fields(cls)], "a vocabulary")
        column, terms, classes = packed["column"], packed["terms"], packed["classes"]
        require(
            type(column) is int and 0 <= column < len(has_words) and has_words[column],
            "a vocabulary has no column of words",
        )
        is_text = type(terms) is tuple and terms and all(type(one) is str and one for one in terms)
        require(is_text and len(set(terms)) == len(terms), "a vocabulary's terms are wrong")
        is_whole = type(classes) is tuple and classes and all(type(k) is int for k in classes)
        require(is_whole and set(classes) <= set(range(n_classes)), "classes is wrong")
        array(packed, "idf", np.int16, len(terms))
        array(packed, "weights", np.int16, len(terms), len(classes))
        return len(classes)

    @cached_property
    def _index(self) -> TermIndex:
        return TermIndex(self.terms)


def split_terms(text: str | None) -> list[str]:
    """A text's distinct words, and its pairs of adjacent words."""
    words = split_words(text or "")
    return list(
        dict.fromkeys([*words, *(f"{first} {second}" for first, second in pairwise(words))])
    )
