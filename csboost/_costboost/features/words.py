"""Prose and short phrases, as the out-of-fold score of a linear model of their words."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from csboost._core.gbdt.features import Transformer
from csboost._core.gbdt.words import hash_texts
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.binning import find_edges
from csboost._costboost.features.base import (
    BinnedFeature,
    FeatureEncoder,
    FeatureGraph,
    FeatureSet,
)
from csboost._costboost.features.frequency import Frequency
from csboost._costboost.features.numbers import check_column
from csboost._costboost.features.vocabulary import Vocabulary
from csboost._costboost.features.word_models import (
    Documents,
    TermMatrix,
    fit_word_models,
    out_of_fold_scores,
)
from csboost._costboost.rows import FoldedRows
from csboost._costboost.sample import word_columns
from csboost._costboost.sources import RowSource
from csboost._costboost.validation import Segments
from csboost._data.schema import Schema
from csboost._store.field_checks import check_keys
from csboost._tree.binning import bins_of
from csboost._utils.distinct import sum_by_value
from csboost._utils.typing import Fields, Floats

MOST_ROWS = 200_000  # that the linear models learn from, shared among the classes
LEAST_GAIN = 3.0  # in held-out log likelihood: what chance gives one column in a hundred


class WordTraining(NamedTuple):
    """The rows in their folds, before any class is learnt."""

    rows: RowSource[FoldedRows]
    segments: Segments
    schema: Schema
    frequency: Frequency
    classes: list[int]  # those that are learnt against the rest
    row_weight: float  # of one distinct row
    pool: ThreadPool


@dataclass(frozen=True)
class WordScore(FeatureEncoder):
    """One output of a `Vocabulary`, which `TreeModel.encode` puts after the table's columns."""

    column: int
    position: int  # in the encoded table

    kind = "words"

    @classmethod
    def fit(cls, training: WordTraining, features: FeatureSet) -> list[Vocabulary]:
        """Add each column's scores to `features` and to the rows, if they beat chance.

        Every class's model gets the scores of all classes.
        """
        vocabularies: list[Vocabulary] = []
        position = len(training.schema.sources)
        for place, column in enumerate(word_columns(training.schema)):
            if (found := _fit_column(training, place, column)) is not None:
                vocabulary, edges = found
                vocabularies.append(vocabulary)
                for own in edges:
                    features.add(cls(column, position), [BinnedFeature(own)])
                    position += 1
        return vocabularies

    @property
    def columns(self) -> tuple[int, ...]:
        return (self.column,)

    def add_to(self, transformer: Transformer) -> None:
        transformer.add_number(self.position)

    def export(self, graph: FeatureGraph) -> str:
        return graph.column(self.position)

    def pack(self) -> Fields:
        return {"column": self.column, "position": self.position}

    @classmethod
    def unpack(cls, packed: Fields) -> Self:
        return cls(packed["column"], packed["position"])

    @classmethod
    def check(cls, packed: Fields, n_categories: NDArray[np.intp]) -> int:
        check_keys(packed, ["column", "position"], "a score of words")
        check_column(packed["column"], n_categories)
        check_column(packed["position"], n_categories)
        return 1


def _fit_column(
    training: WordTraining, place: int, column: int
) -> tuple[Vocabulary, list[Floats]] | None:
    """The vocabulary and each output's edges. `place` is among the columns that have words."""
    slots, sees = training.segments.coarse_slots()
    documents = _draw_documents(training, place, slots)
    matrix = TermMatrix.of(documents, training.frequency, len(training.classes))
    if not matrix.terms:
        return None
    fit_class = partial(fit_word_models, matrix, documents, sees)
    models = training.pool.map(fit_class, training.classes, len(matrix.found))
    if max(one.gain for one in models) < LEAST_GAIN + math.log(len(models)):
        return None
    class_weights = np.bincount(documents.y, documents.weights)
    weights = np.array([documents.weights, documents.weights / class_weights[documents.y]])
    scores = (out_of_fold_scores(matrix, documents, one.weights) for one in models)
    edges = [find_edges(*sum_by_value(own, weights)) for own in scores]
    # [model, term, output]
    *by_slot, final = np.stack([one.weights.T for one in models], axis=2).copy()
    vocabulary = Vocabulary(column, matrix.terms, matrix.idf, final, tuple(training.classes))
    training.rows.update(_add_scores, place, vocabulary, by_slot, slots, edges)
    return vocabulary, edges


def _draw_documents(training: WordTraining, place: int, slots: NDArray[np.uint8]) -> Documents:
    n_rows = training.segments.weights.sum(axis=(0, 1)) / training.row_weight
    shares = np.minimum(MOST_ROWS / len(n_rows) / n_rows, 1)
    parts = training.rows.total(_draw_texts, place, shares)
    texts, hashes, segments, y, weights = (np.concatenate(one) for one in zip(*parts, strict=True))
    own_slots = slots[segments]
    # Hashes put the texts in an order that is as good as random, and the same on a cluster.
    order = np.lexsort((y, own_slots, hashes))
    hashes, own_slots, y = hashes[order], own_slots[order], y[order]
    is_first = np.ones(len(order), bool)
    is_first[1:] = (np.diff(hashes) != 0) | (np.diff(own_slots) != 0) | (np.diff(y) != 0)
    firsts = np.flatnonzero(is_first)
    y, weights = y[firsts], np.bincount(np.cumsum(is_first) - 1, weights[order])
    counts = weights / training.frequency.row_weights[y]
    texts = texts[order[firsts]]
    return Documents(texts, own_slots[firsts], y, weights / training.row_weight, counts)


def _draw_texts(rows: FoldedRows, place: int, shares: Floats) -> list[tuple[NDArray, ...]]:
    """Some share of each class's rows that have a word. In a list, as lists add up by joining."""
    assert rows.texts is not None
    limits = np.minimum(shares * 2.0**32, 2**32 - 1).astype(np.uint32)
    drawn = np.flatnonzero(rows.keys <= limits[rows.y])
    hashes = hash_texts(rows.texts[drawn, place])
    drawn, hashes = drawn[hashes != 0], hashes[hashes != 0]
    texts = rows.texts[drawn, place]
    return [(texts, hashes, rows.segments[drawn], rows.y[drawn], rows.weights_of(drawn))]


def _add_scores(
    rows: FoldedRows,
    place: int,
    vocabulary: Vocabulary,
    weights_by_slot: list[NDArray[np.int16]],
    slots: NDArray[np.uint8],
    edges: list[Floats],
) -> None:
    assert rows.texts is not None
    slot_of_row = rows.by_row(slots)
    scores = np.empty((len(slot_of_row), vocabulary.width))
    for slot, weights in enumerate(weights_by_slot):
        own = np.flatnonzero(slot_of_row == slot)
        scores[own] = vocabulary.scores(rows.texts[own, place], weights)
    for output, own_edges in zip(scores.T, edges, strict=True):
        rows.bins.append(bins_of(output, own_edges))
