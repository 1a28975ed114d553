"""Logistic regressions on a column's terms: one for each slot of the rows, and one for new rows."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from csboost._core.bins import aligned_bytes
from csboost._core.gbdt.word_model import N_LANES, dual_pass, sums_by_model
from csboost._core.gbdt.words import TermIndex
from csboost._costboost.calibration import fit_line, line_sums
from csboost._costboost.features.frequency import Frequency
from csboost._costboost.features.vocabulary import UNIT
from csboost._utils.typing import Floats

MOST_TERMS, MOST_WEIGHTS = 1 << 17, 1 << 20  # of one column; the weights are terms times outputs
COSTS = (1, 3, 9, 27, 81)  # of the loss against the penalty, each tried while the last has gained
PASSES = 2  # at each cost. The duals carry over, so few are needed.


class Documents(NamedTuple):
    """Distinct texts of a slot and a class, in an order that depends on nothing else."""

    texts: NDArray[np.object_]
    slots: NDArray[np.uint8]
    y: NDArray[np.integer]
    weights: Floats  # in distinct rows
    counts: Floats  # in rows, as `Frequency` counts them


@dataclass(frozen=True, eq=False)
class TermMatrix:
    terms: tuple[str, ...]
    idf: NDArray[np.int16]
    # Document i has the terms `found[starts[i] : starts[i + 1]]`.
    starts: NDArray[np.int64]
    found: NDArray[np.int32]
    inverse_lengths: Floats  # of each document's vector of idf

    @classmethod
    def of(cls, documents: Documents, frequency: Frequency, n_outputs: int) -> Self:
        """Of the commonest terms that enough rows hold."""
        index = TermIndex()
        starts, terms, _ = index.add(documents.texts)
        shape = len(documents.y), len(index)
        has_term = csr_array((np.ones(len(terms), np.float32), terms, starts), shape=shape)
        counts: Floats = has_term.T @ documents.counts
        kept = np.flatnonzero(frequency.is_enough(counts))
        most = min(MOST_TERMS, MOST_WEIGHTS // n_outputs)
        if len(kept) > most:
            kept = np.sort(kept[np.argsort(-counts[kept].round(6), kind="stable")[:most]])
        has_term = has_term[:, kept]
        idf = np.log((1 + documents.counts.sum()) / (1 + counts[kept])) + 1
        idf = np.rint(idf * UNIT).astype(np.int16)
        squared_lengths = has_term @ (idf / UNIT) ** 2
        starts, found = has_term.indptr.astype(np.int64), has_term.indices.astype(np.int32)
        inverse_lengths = 1 / np.sqrt(squared_lengths.clip(1))
        return cls(tuple(index.spell(kept)), idf, starts, found, inverse_lengths)


class WordModels(NamedTuple):
    weights: NDArray[np.int16]  # [term, model]: each slot's, and last that of all rows
    gain: float  # in log likelihood over the base rate, on the rows that were held out


def fit_word_models(
    matrix: TermMatrix, documents: Documents, sees: NDArray[np.uint8], positive: int
) -> WordModels:
    """A slot's model learns from the slots that it `sees`. The held-out loss chooses the cost."""
    y, weights = (documents.y == positive).view(np.uint8), documents.weights
    n_models, n_terms = len(sees) + 1, len(matrix.terms)
    best = WordModels(np.zeros((n_terms, n_models), np.int16), 0.0)
    if y.min() == y.max():
        return best
    offset = math.log(weights[y == 1].sum() / weights[y == 0].sum())
    # The kernel fits a fixed number of models at once.
    n_blocks = math.ceil(n_models / N_LANES)
    learns = np.zeros((n_blocks * N_LANES, len(y)), np.uint8)
    learns[: len(sees)], learns[len(sees)] = sees[:, documents.slots], 1
    blocks = [
        (
            np.ascontiguousarray(own.T),
            _aligned_zeros(n_terms),
            np.zeros((len(y), N_LANES)),
        )
        for own in np.split(learns, n_blocks)
    ]
    one_pass = partial(
        dual_pass,
        matrix.starts,
        matrix.found,
        ((matrix.idf / UNIT) ** 2).astype(np.float32),
        matrix.inverse_lengths,
        y,
    )
    held_out = np.flatnonzero(sees.sum(axis=1)[documents.slots])
    for cost in COSTS:
        for own_learns, term_weights, duals in blocks:
            for _ in range(PASSES):
                one_pass(cost * weights, own_learns, offset, term_weights, duals)
        exact = np.hstack([term_weights for _, term_weights, _ in blocks])[:, :n_models]
        found = np.rint(exact * UNIT).clip(-(2**15) + 1, 2**15 - 1).astype(np.int16)
        scores = out_of_fold_scores(matrix, documents, found)
        gain = _gain(scores[held_out], y[held_out], weights[held_out])
        if gain <= best.gain:
            break
        best = WordModels(found, gain)
    return best


def _aligned_zeros(n_terms: int) -> NDArray[np.float32]:
    """[term, lane], with no term across two lines of the cache."""
    weights = aligned_bytes((n_terms, 4 * N_LANES)).view(np.float32)
    weights.fill(0)
    return weights


def out_of_fold_scores(
    matrix: TermMatrix, documents: Documents, weights: NDArray[np.int16]
) -> Floats:
    """Each document's, by its slot's model."""
    by_model = np.ascontiguousarray(weights.T)
    sums = sums_by_model(matrix.starts, matrix.found, by_model, documents.slots)
    return sums * matrix.inverse_lengths / UNIT


def _gain(scores: Floats, y: NDArray[np.uint8], weights: Floats) -> float:
    """With the best slope and intercept, since the trees go only by the scores' order."""
    if not len(y) or y.min() == y.max():
        return 0.0
    prior = math.log(weights[y == 1].sum() / weights[y == 0].sum())
    sums_at = partial(line_sums, scores[:, np.newaxis], y, weights)
    slope, (intercept,) = fit_line(sums_at, np.array([prior]))
    signs = 1.0 - 2 * y
    before, after = (np.logaddexp(0, signs * one) for one in (prior, slope * scores + intercept))
    return round(float((weights * (before - after)).sum()), 6)
