"""SMOTEBoost's rows and rule (Chawla, Lazarevic, Hall and Bowyer 2003)."""

import math
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context

from csboost._adaboost.distribution import Distribution, RowDistribution
from csboost._adaboost.rules import NO_EDGE, Rule, decisive_vote
from csboost._adaboost.synthesis.learners import Base, Labels
from csboost._data.training import TrainingSet
from csboost._learner import RowWeights
from csboost._utils.limits import ROWS
from csboost._utils.typing import Floats, Matrix

# The samplers' memory grows with the number of categories and, for SMOTEN, with the rows squared.
MAX_CATEGORIES = 32
MAX_NOMINAL_ROWS = 2048
# A call of a sampler is slow however few rows it draws, so one serves several rounds.
_ROUNDS_AT_A_TIME = 10
_CELLS_AT_A_TIME = 1 << 22


def samplers() -> ModuleType:
    try:
        from imblearn import over_sampling
    except ImportError as error:
        raise ImportError(
            'SMOTEBoostClassifier needs imbalanced-learn: pip install "csboost[resample]"'
        ) from error
    return over_sampling


class SMOTELearner:
    """Fits on the weighted rows and on fresh SMOTE rows of the positive class."""

    def __init__(
        self, base: Base, data: TrainingSet, positive: int, amount: float, k_neighbors: int
    ) -> None:
        """The new rows of a round weigh `amount` times what the positive class does."""
        is_positive = data.y == positive
        self._n_new = math.ceil(round(amount * int(is_positive.sum()), 6))
        ROWS.check(self._n_new, "At this oversampling, the synthetic part of a round")
        self._y = np.append(data.y, np.full(self._n_new, positive, np.int32))
        each = amount * data.class_weights[positive] / max(self._n_new, 1)
        self._new_weights = np.full(self._n_new, each)
        self._smote = Smote(base.X, base.schema.is_numeric, is_positive, k_neighbors)
        self._batches: Iterator[Matrix] = iter(())
        self._base = base

    def fit(self, weights: RowWeights, seed: int) -> Any:
        new = next(self._batches, None)
        if new is None:
            n_cells = max(self._n_new, 1) * self._smote.cells_per_row
            n_rounds = min(max(_CELLS_AT_A_TIME // n_cells, 1), _ROUNDS_AT_A_TIME)
            new, *later = np.split(self._smote.draw(n_rounds * self._n_new, seed), n_rounds)
            self._batches = iter(later)
        counts = np.append(weights.values * weights.scale, self._new_weights)
        return self._base.fit(new, self._y, counts, seed)

    def classify(self) -> Labels:
        return self._base.classify()

    def proba(self) -> Floats:
        return self._base.proba()


class Smote:
    """Draws rows with imbalanced-learn, which takes no missing values and scales no column.

    So a numeric column goes to it scaled to the positive rows' range, with their median in its
    missing values and a nominal column beside it that marks them. A nominal missing value is one
    more category.
    """

    def __init__(
        self, X: Matrix, is_numeric: list[bool], is_positive: NDArray[np.bool_], k_neighbors: int
    ) -> None:
        from csboost._utils.neighbours import RememberedNeighbours  # slow to import

        self._X, self._is_positive = X, is_positive
        self._own = X[is_positive].astype(np.float64)
        self._scales: dict[int, _Scale] = {}
        self._codes: dict[int, NDArray[np.intp]] = {}  # of the positive rows
        for j, column in enumerate(self._own.T):
            if is_numeric[j] and len(np.unique(column[~np.isnan(column)])) > 1:
                self._scales[j] = _Scale(column)
                column = np.isnan(column)
            _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
            if len(counts) > 1:
                rank = np.argsort(np.argsort(-counts, kind="stable"))
                self._codes[j] = np.minimum(rank, MAX_CATEGORIES - 1)[codes]
        # Each new row is chosen from its neighbours, with a column for each category.
        width = X.shape[1] + sum(int(codes.max()) for codes in self._codes.values())
        self.cells_per_row = width * min(k_neighbors + 1, len(self._own))
        self._n_near = k_neighbors + 1  # a row is its own nearest
        self._near = RememberedNeighbours(n_neighbors=min(self._n_near, len(self._own)))

    def draw(self, n: int, seed: int) -> Matrix:
        # A column in which the positive rows all agree keeps that value.
        new = np.repeat(self._own[:1], n, axis=0)
        if n == 0 or not (self._scales or self._codes):
            return new
        rng = np.random.default_rng(seed)
        with config_context(transform_output="default"):  # the samplers' encoders give arrays
            drawn = self._resample(n, seed, rng).T
        for (j, scale), scaled in zip(self._scales.items(), drawn, strict=False):
            new[:, j] = scale.restore(scaled)
        for (j, codes), chosen in zip(self._codes.items(), drawn[len(self._scales) :], strict=True):
            # Any row with the chosen code will do, and spreads a pooled code over its categories.
            order, counts, chosen = np.argsort(codes), np.bincount(codes), chosen.astype(np.intp)
            donors = order[counts.cumsum()[chosen] - 1 - rng.integers(counts[chosen])]
            values = self._own[donors, j]
            keep = ~np.isnan(values) if j in self._scales else False
            new[:, j] = np.where(keep, new[:, j], values)
        return new

    def _resample(self, n: int, seed: int, rng: np.random.Generator) -> Floats:
        """`n` rows of the scaled columns and then the coded ones."""
        family = samplers()
        scaled = [scale.scaled for scale in self._scales.values()]
        own = np.column_stack([*scaled, *self._codes.values()]).astype(np.float64)
        # A sampler wants a second class, but only SMOTEN, whose metric is supervised, reads it.
        others, options = own[:1], {}
        near: Any = self._near
        if not self._codes:
            sampler = family.SMOTE
        elif scaled:
            sampler = family.SMOTENC
            options = {"categorical_features": list(range(len(scaled), own.shape[1]))}
        else:
            sampler, others = family.SMOTEN, self._coded_others()
            own = rng.permutation(own)[:MAX_NOMINAL_ROWS]
            near = min(self._n_near, len(own)) - 1  # of other rows in each call
        X, _ = sampler(
            sampling_strategy={1: len(own) + n},
            k_neighbors=near,
            random_state=seed,
            **options,
        ).fit_resample(np.concatenate([own, others]), np.repeat([1, 0], [len(own), len(others)]))
        return X[-n:]

    def _coded_others(self) -> Floats:
        """The other classes' rows in the codes of the positive ones; -1 where there is none."""
        columns = []
        for j, codes in self._codes.items():
            values, first = np.unique(self._own[:, j], return_index=True)
            column = self._X[~self._is_positive, j]
            at = np.minimum(np.searchsorted(values, column), len(values) - 1)
            found = np.isclose(values[at], column, rtol=0, atol=0, equal_nan=True)
            columns.append(np.where(found, codes[first][at], -1))
        return np.column_stack(columns).astype(np.float64)


class _Scale:
    """A numeric column of at least two distinct values, put between 0 and 1."""

    def __init__(self, column: Floats) -> None:
        # A power of two is exact, and keeps the differences of huge values finite.
        self._exponent = np.frexp(np.nanmax(np.abs(column)))[1]
        column = np.ldexp(column, -self._exponent)
        self._values = np.unique(column[~np.isnan(column)])
        low, span = self._values[0], np.ptp(self._values)
        self._knots = (self._values - low) / span
        self.scaled = (np.where(np.isnan(column), np.nanmedian(column), column) - low) / span

    def restore(self, scaled: Floats) -> Floats:
        """Through the knots, or rounding would give a tree new values to split off from the old."""
        return np.ldexp(np.interp(scaled, self._knots, self._values), self._exponent)


class M2Rule(Rule):
    """AdaBoost.M2: a row is right by the probability that the learner gives to its class."""

    _margins: Floats  # of the learner last weighed

    def weigh(
        self, learner: Any, distribution: Distribution, learning_rate: float, earlier: list[Any]
    ) -> tuple[Any, str | None]:
        assert isinstance(distribution, RowDistribution)
        distribution.evaluate(learner)
        proba = learner.proba()
        is_own = distribution.y[:, None] == np.arange(proba.shape[1])
        own, others = proba[is_own], np.where(is_own, 0, proba).sum(axis=1)
        self._margins = own - others
        right, wrong = (float((distribution.D * part).sum()) for part in (own, others))
        if wrong == 0:
            return decisive_vote(earlier, distribution), "perfect"
        alpha = 0.5 * (math.log(right) - math.log(wrong)) if right else 0.0
        return (1.0, "no_edge") if alpha <= NO_EDGE else (alpha * learning_rate, None)

    def reweight(self, distribution: Distribution, vote: Any) -> float:
        assert isinstance(distribution, RowDistribution)
        return distribution.reweight_by_margins(self._margins, vote)
