"""A fitted tree model, which prediction, explanation, export and saving all read."""

from dataclasses import dataclass
from enum import Enum

import numpy as np
from scipy.special import expit, softmax

from csboost._data.schema import Schema
from csboost._data.table import Table
from csboost._tree.ensemble import Ensemble
from csboost._utils.typing import Floats, Matrix


class Link(Enum):
    """What the scores are, and so how they become probabilities."""

    IDENTITY = "probability"
    VOTE = "vote"
    LOGIT = "log-odds"


@dataclass(frozen=True, eq=False)
class TreeModel:
    """The scores are the intercept plus the sum over the trees."""

    schema: Schema
    ensemble: Ensemble
    link: Link
    intercept: Floats | float = 0.0  # one for each output
    max_score: float = 0.0  # the most that votes can add up to

    def encode(self, table: Table) -> Matrix:
        return self.schema.encode(table)

    def scores(self, X: Matrix, n_threads: int = 1) -> Floats:
        """[row, output], for an encoded table. Boosters give two classes one output."""
        scores = self.ensemble.scores(X, n_threads)
        scores += self.intercept
        return scores

    def proba(self, scores: Floats) -> Floats:
        """[row, class]."""
        if self.link is Link.IDENTITY:
            return scores
        if self.link is Link.VOTE:
            return vote_shares(scores, self.max_score)
        return probabilities_of(scores)


def probabilities_of(log_odds: Floats) -> Floats:
    """[row, class], from one output for two classes or one for each of more."""
    if log_odds.shape[1] == 1:
        return expit(np.concatenate([-log_odds, log_odds], axis=1))
    return softmax(log_odds, axis=1)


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
