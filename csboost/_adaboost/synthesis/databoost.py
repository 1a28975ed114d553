"""DataBoost-IM's rows and weights (Guo and Viktor 2004)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._adaboost.synthesis.learners import Base, Labels
from csboost._data.training import TrainingSet
from csboost._learner import RowWeights
from csboost._utils.typing import Floats, Matrix


class DataBoostLearner:
    """From round 2, fits on the weighted rows and the spawn of the hardest, with classes level."""

    def __init__(self, base: Base, data: TrainingSet, positive: int, max_synthetic: int) -> None:
        self._base, self._data, self._max_synthetic = base, data, max_synthetic
        own = data.class_weights[positive]
        rest = np.delete(data.class_weights, positive).sum()
        self._is_few = (data.y == positive) == (own <= rest)
        self._ratio = min(max(own, rest) / max(min(own, rest), 1e-100), len(data.y))
        self._is_numeric = base.schema.is_numeric
        self._n_errors: int | None = None  # of the last learner

    def fit(self, weights: RowWeights, seed: int) -> Any:
        y, counts = self._data.y, weights.values * weights.scale
        if self._n_errors is None:
            return self._base.fit(self._base.X[:0], y, counts, seed)
        rng = np.random.default_rng(seed)
        seeds = choose_seeds(
            counts / self._data.weights, self._is_few, self._n_errors, self._ratio, rng
        )
        sizes = np.bincount(y)
        wanted = sizes * np.bincount(y[seeds], minlength=len(sizes))
        allowed = (wanted * min(self._max_synthetic / max(wanted.sum(), 1), 1)).astype(np.intp)
        rows, labels, shares = [self._base.X[:0]], [y], [counts]
        for k in np.flatnonzero(allowed):
            members, parents, n = y == k, seeds[y[seeds] == k], allowed[k]
            X, row_counts = self._base.X[members], self._data.weights[members]
            rows.append(spawn(X, row_counts, self._is_numeric, n, rng))
            labels.append(np.full(n, k, np.int32))
            parent = np.arange(n) % len(parents)
            shares.append(counts[parents][parent] / np.bincount(parent)[parent])
        # A long run can leave a whole class with no weight.
        y, counts = np.concatenate(labels), np.maximum(np.concatenate(shares), 1e-300)
        level = counts / np.bincount(y, counts)[y] * (weights.scale / len(sizes))
        return self._base.fit(np.concatenate(rows), y, np.maximum(level, 1e-300), seed)

    def classify(self) -> Labels:
        classes = self._base.classify()
        self._n_errors = int(np.count_nonzero(classes != self._data.y))
        return classes


def choose_seeds(
    hardness: Floats,
    is_few: NDArray[np.bool_],
    n_errors: int,
    ratio: float,
    rng: np.random.Generator,
) -> NDArray[np.intp]:
    """The rows that spawn; `ratio` is the size of the larger side over that of the smaller."""
    # Early rounds have few distinct weights, and the order of the rows should not settle ties.
    shuffled = rng.permutation(len(hardness))
    hard = shuffled[np.argsort(-hardness[shuffled], kind="stable")[:n_errors]]
    of_many = hard[~is_few[hard]][: int(ratio)]
    of_few = hard[is_few[hard]][: int(len(of_many) * ratio)]
    return np.append(of_many, of_few)


def spawn(
    X: Matrix, weights: Floats, is_numeric: list[bool], n: int, rng: np.random.Generator
) -> Matrix:
    """`n` rows like those of one class, drawn column by column, with as many values missing."""
    running = weights.cumsum()
    # Evenly spaced, so that a multiple of the class's size has each of its rows equally often.
    rows = np.searchsorted(running[:-1], (np.arange(n) + rng.random()) / n * running[-1])
    new = np.empty((n, X.shape[1]), order="F")
    for j, column in enumerate(X.T):
        new[:, j] = column[rng.permutation(rows)]
        known = ~np.isnan(column)
        if is_numeric[j] and known.any():
            values = _normal_like(column[known].astype(np.float64), weights[known], n, rng)
            np.copyto(new[:, j], values, where=~np.isnan(new[:, j]))
    return new


def _normal_like(values: Floats, weights: Floats, n: int, rng: np.random.Generator) -> Floats:
    """Draws with these values' mean and deviation: finite at any scale, and exact if constant."""
    exponent = np.frexp(np.abs(values).max())[1]
    values = np.ldexp(values, -exponent)
    offsets = values - values[0]
    mean = np.average(offsets, weights=weights)
    deviation = np.sqrt(np.average((offsets - mean) ** 2, weights=weights))
    with np.errstate(over="ignore"):
        return np.nan_to_num(np.ldexp(values[0] + rng.normal(mean, deviation, n), exponent))
