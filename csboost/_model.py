"""A fitted tree model, which prediction, explanation, export and saving all read."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from scipy.sparse import csc_array, hstack, issparse
from scipy.special import expit, log_expit, softmax

from csboost._core.gbdt.one_vs_rest import reconcile
from csboost._core.thread_pool import ThreadPool
from csboost._data.schema import Schema
from csboost._data.table import Rows, Table
from csboost._tree.binary import BinaryTrees
from csboost._tree.ensemble import Ensemble, pool_for
from csboost._utils.typing import Floats, Matrix

UNSEEN = -1.0  # to a model with features, the code of a category that was not seen in fit
_TILE = 512  # rows that a kernel's thread takes at a time
_CACHED_CELLS, _MOST_CELLS = 1 << 17, 1 << 20
_SIGNS = np.array([-1.0, 1.0])  # of the two classes' log odds


class Link(Enum):
    """What the scores are, and so how they become probabilities."""

    IDENTITY = "probability"
    VOTE = "vote"
    LOGIT = "log-odds"  # the logistic function of one output, or the softmax of several
    # Each output is a class's log odds against the rest, which `one_vs_rest_proba` reconciles.
    ONE_VS_REST = "log-odds against the rest"


class Features(Protocol):
    """What some trees split on in place of the columns."""

    @property
    def sources(self) -> list[tuple[int, ...]]:
        """The user's columns behind each feature."""

    def transform(self, X: Matrix, pool: ThreadPool) -> Floats:
        """[row, feature], for an encoded table."""

    def to_columns(self, by_feature: Floats, n_columns: int) -> Floats:
        """Add up amounts on the last axis by column."""


class TextScorer(Protocol):
    """Gives the text of one column a few scores."""

    @property
    def column(self) -> int: ...

    @property
    def width(self) -> int: ...

    def scores(self, texts: Collection[str | None]) -> Floats:
        """[text, score]."""

    def telling_terms(self, text: str, label: int, sign: float, most: int) -> list[str]:
        """Those of a text that most raise a class's score, or with a negative `sign` lower it."""


@dataclass(frozen=True, eq=False)
class Submodel:
    """Trees, and the features that they split on."""

    ensemble: Ensemble | BinaryTrees
    features: Features | None = None  # None if they split on the columns themselves

    def inputs(self, X: Matrix, pool: ThreadPool) -> Matrix:
        """What the trees see of an encoded table."""
        return X if self.features is None else self.features.transform(X, pool)

    def scores(self, X: Matrix, n_threads: int) -> Floats:
        if isinstance(X, np.ndarray) and len(X) <= _TILE:
            pool = ThreadPool()
            return self.ensemble.scores_on(self.inputs(X, pool), pool)
        width = X.shape[1] + (0 if self.features is None else len(self.features.sources))
        with pool_for(X, n_threads) as pool:
            if self.features is None and isinstance(X, np.ndarray):
                return self.ensemble.scores_on(X, pool)
            blocks = dense_blocks(X, _rows_at_a_time(width) * pool.size)
            scores = [self.ensemble.scores_on(self.inputs(rows, pool), pool) for rows in blocks]
        return scores[0] if len(scores) == 1 else np.concatenate(scores)


@dataclass(frozen=True, eq=False)
class TreeModel:
    """The scores are the intercept plus the submodels' outputs, side by side.

    There is one submodel, except under `Link.ONE_VS_REST`, which has one for each class.
    """

    schema: Schema
    submodels: tuple[Submodel, ...]
    link: Link
    intercept: Floats | float = 0.0  # one for each output
    max_score: float = 0.0  # the most that votes can add up to
    vocabularies: tuple[TextScorer, ...] = ()
    anchor: int | None = None  # under `Link.ONE_VS_REST`, as in `one_vs_rest_proba`

    @classmethod
    def of(cls, schema: Schema, ensemble: Ensemble, link: Link, **others: Any) -> Self:
        """A model of one ensemble, which splits on the columns themselves."""
        return cls(schema, (Submodel(ensemble),), link, **others)

    @property
    def ensemble(self) -> Ensemble:
        """Of a model that `of` made."""
        (submodel,) = self.submodels
        assert isinstance(submodel.ensemble, Ensemble)
        return submodel.ensemble

    @property
    def unseen(self) -> float:
        """The code of a category that was not seen in fit."""
        return np.nan if all(one.features is None for one in self.submodels) else UNSEEN

    @property
    def n_word_scores(self) -> int:
        return sum(vocabulary.width for vocabulary in self.vocabularies)

    @cached_property
    def used_columns(self) -> tuple[int, ...] | None:
        """Those of the schema's matrix that the scores depend on; None if that may be all."""
        used: set[int] = set()
        for submodel in self.submodels:
            if submodel.features is not None:
                used.update(*submodel.features.sources)
            elif isinstance(submodel.ensemble, BinaryTrees):
                used.update(np.flatnonzero(np.bincount(submodel.ensemble.feature + 1)[1:]).tolist())
            else:
                return None
        return tuple(k for k in range(len(self.schema.sources)) if k in used)

    def encode(
        self, table: Table, rows: Rows = None, used: tuple[int, ...] | None = None
    ) -> Matrix:
        """The schema's matrix, and then the scores of each vocabulary. See `Schema.encode`."""
        X, scores = self.schema.encode(table, rows, unseen=self.unseen, used=used), []
        for vocabulary in self.vocabularies:
            texts, text_of_row = self.schema.texts(table, vocabulary.column, rows)
            scores.append(vocabulary.scores(texts)[text_of_row])
        return append_columns(X, scores)

    def scores(self, X: Matrix, n_threads: int = 1) -> Floats:
        """[row, output], for an encoded table. Boosters give two classes one output."""
        each = [submodel.scores(X, n_threads) for submodel in self.submodels]
        scores = each[0] if len(each) == 1 else np.hstack(each)
        scores += self.intercept
        return scores

    def proba(self, scores: Floats) -> Floats:
        """[row, class]."""
        if self.link is Link.IDENTITY:
            return scores
        if self.link is Link.VOTE:
            return vote_shares(scores, self.max_score)
        if self.link is Link.LOGIT:
            return probabilities_of(scores)
        return one_vs_rest_proba(scores, self.anchor)


def _rows_at_a_time(width: int) -> int:
    """For one thread: whole tiles that stay in its cache, but never very many cells."""
    n_tiles = max(_CACHED_CELLS // (width * _TILE), 1)
    return min(n_tiles * _TILE, _MOST_CELLS // width + 1)


def append_columns(X: Any, blocks: list[Floats]) -> Matrix:
    if not blocks:
        return X
    if issparse(X):
        return csc_array(hstack([X, *map(csc_array, blocks)], format="csc"))
    return np.concatenate([X.T, *(block.T for block in blocks)]).T  # column by column, as X is


def dense_blocks(X: Matrix, n_rows: int) -> Iterator[Matrix]:
    """An encoded table, which may be sparse, so many rows at a time."""
    rows: Any = X
    if issparse(rows):
        rows = rows.tocsr()
    for start in range(0, X.shape[0], n_rows):
        block = rows[start : start + n_rows]
        yield block.toarray() if issparse(block) else block


def probabilities_of(log_odds: Floats) -> Floats:
    """[row, class], from one output for two classes or one for each of more."""
    if log_odds.shape[1] == 1:
        return expit(log_odds * _SIGNS)
    return softmax(log_odds, axis=1)


def one_vs_rest_proba(log_odds: Floats, anchor: int | None) -> Floats:
    """The `anchor` class keeps the probability that its own model gives. The others share the rest.

    Their shares are in the proportions that `reconcile` gives, which with no anchor is all.
    """
    if anchor is None:
        return expit(reconcile(log_odds))
    return np.exp(one_vs_rest_log_proba(log_odds, anchor))


def one_vs_rest_log_proba(log_odds: Floats, anchor: int | None) -> Floats:
    reconciled = reconcile(log_odds)
    log_proba = log_expit(reconciled)
    if anchor is not None:
        own = log_odds[:, anchor]
        log_proba += (log_expit(-own) - log_expit(-reconciled[:, anchor]))[:, np.newaxis]
        log_proba[:, anchor] = log_expit(own)
    return log_proba


def vote_shares(scores: Floats, max_score: float) -> Floats:
    """Scores as shares. Divided by the most that they can be, they never saturate into ties."""
    scaled = scores * (2 / max(max_score, 1e-300))
    if scores.shape[1] > 1:
        proba = softmax(scaled, axis=1)
        # Rounding must not make a tie of a win.
        winners = np.arange(len(scores)), scores.argmax(axis=1)
        tied = proba.argmax(axis=1) != winners[1]
        proba[winners] = np.where(tied, np.nextafter(proba.max(axis=1), 1), proba[winners])
        return proba
    second = expit(scaled)
    second[(second == 0.5) & (scores > 0)] = np.nextafter(0.5, 1)
    return np.concatenate([1 - second, second], axis=1)
