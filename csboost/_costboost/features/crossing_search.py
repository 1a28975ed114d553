"""Finds the columns whose joint levels explain what a short first model leaves unexplained."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from csboost._core.gbdt.crossings import crossing_gains
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.boosted_rows import HeldOutRows
from csboost._costboost.boosting import Boosted, GradientBooster
from csboost._costboost.features.base import FeatureSet
from csboost._costboost.features.categories import FEW_CATEGORIES
from csboost._costboost.features.factors import BinnedFactor, count_keys, distinct_keys
from csboost._costboost.features.numbers import Number
from csboost._costboost.features.training import ClassTraining
from csboost._costboost.trees import count_splits
from csboost._utils.typing import Floats

MOST_PAIRS, MOST_TRIPLES = 12, 3
SHARE_OF_PARTS = 0.8  # of the z-score of each of its parts, which a crossing must reach
L2 = 2.0
_PILOT_ROUNDS, _PILOT_RATE, _PILOT_DEPTH = 12, 0.3, 2
_COARSE_INTERVALS, _FINE_INTERVALS = 3, 10  # that a number is cut into
# These bound the time of the search and the size of what it finds.
_MOST_FIRSTS, _MOST_SECONDS, _ROWS_PER_CLASS, _MOST_KEYS = 8, 32, 25_000, 1 << 19

Positions = tuple[int, ...]  # of a crossing's factors, among those of a search


@dataclass(frozen=True, eq=False)
class Residuals:
    """Some rows, with the first model's derivatives. Each array has the rows on its last axis."""

    keys: NDArray[np.uint32]
    segments: NDArray[np.uint8]
    levels: NDArray[np.int32]  # [factor, row]
    derivatives: Floats  # [(gradient, hessian), row]

    @classmethod
    def of(cls, pilot: HeldOutRows, factors: list[BinnedFactor], shares: Floats) -> Self:
        """`shares` are those to take of the negative and of the positive rows."""
        folded, rows = pilot.rows.folded, pilot.rows.draw(shares)
        odds, y = pilot.odds()[rows].astype(np.float64), pilot.rows.y[rows]
        size = odds / (1 + odds) * folded.weights_of(rows) / shares[y]
        levels = np.array([factor.levels(folded, rows) for factor in factors], np.int32)
        derivatives = np.array([np.where(y, size, -size), size / (1 + odds)])
        return cls(folded.keys[rows], folded.segments[rows], levels, derivatives)

    def __add__(self, other: Self) -> "Residuals":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Residuals(*(np.concatenate(pair, axis=-1) for pair in pairs))

    def in_order_of_keys(self) -> "Residuals":
        """The same whatever order the rows came in."""
        order = np.argsort(self.keys)
        return Residuals(*(one.take(order, axis=-1) for one in vars(self).values()))


@dataclass(frozen=True, eq=False)
class _CrossingSearch:
    factors: list[BinnedFactor]
    rows: Residuals
    slots: NDArray[np.uint8]  # of each row
    sees: NDArray[np.uint8]  # [slot, slot]
    share: float  # of the commoner class that is among the rows
    least_z: float  # about the highest z-score that chance gives among so many pairs
    pool: ThreadPool
    scores: dict[Positions, float] = field(default_factory=dict)  # the z-scores so far

    def extend(self, crossing: Positions, first: int = 0) -> list[Positions]:
        """Score a crossing with each factor, from `first` on, of another column."""
        taken = {self.factors[i].factor.column for i in crossing}
        added = [
            i for i in range(first, len(self.factors)) if self.factors[i].factor.column not in taken
        ]
        gains = crossing_gains(
            self._levels(crossing),
            self.rows.levels,
            np.array(added, np.int32),
            np.array([one.factor.n_levels for one in self.factors], np.int32),
            self.slots,
            self.sees,
            self.rows.derivatives,
            L2 / self.share,
            self.pool,
        )
        found = [(*crossing, i) for i in added]
        self.scores.update(zip(found, (self.share**0.5 * gains).tolist(), strict=True))
        return found

    def stands_out(self, crossing: Positions) -> bool:
        """Whether it passes chance, and explains about as much as each of its parts does alone."""
        best_part = max(self.scores[crossing[:-1]], self.scores[crossing[-1:]])
        return self.scores[crossing] > max(self.least_z, SHARE_OF_PARTS * best_part)

    def best(self, crossings: list[Positions], most: int) -> list[Positions]:
        """The highest of those that stand out, each sorted, less any with too many keys."""
        scores = {tuple(sorted(one)): self.scores[one] for one in crossings if self.stands_out(one)}
        found: list[Positions] = []
        for crossing in sorted(scores, key=lambda one: (-round(scores[one], 6), one)):
            if len(found) == most:
                break
            if self._has_few_keys(crossing):
                found.append(crossing)
        return found

    def _has_few_keys(self, crossing: Positions) -> bool:
        n_possible = count_keys(tuple(self.factors[i].factor for i in crossing))
        if n_possible <= _MOST_KEYS:
            return True
        return n_possible < 2**62 and self._levels(crossing).max() <= _MOST_KEYS * self.share

    def _levels(self, crossing: Positions) -> NDArray[np.int32]:
        keys = np.zeros(len(self.slots), np.int64)
        for i in crossing:
            keys = keys * self.factors[i].factor.n_levels + self.rows.levels[i]
        factors = tuple(self.factors[i].factor for i in crossing)
        return distinct_keys(keys, count_keys(factors))[1].astype(np.int32)


def find_crossings(training: ClassTraining) -> list[tuple[BinnedFactor, ...]]:
    """Each has a column of many categories, as the trees cross the others well enough alone.

    A column with a monotonic constraint is in none, and none has more columns than a tree's depth.
    An ordered column is among them alone if its order leaves much unexplained.
    """
    by_column = _factors_by_column(training)
    n_levels = training.binner.n_levels
    many = {j for j in by_column if n_levels.get(j, 0) > FEW_CATEGORIES + 1}
    if not many:
        return []
    pilot = run_pilot(training.booster, training.features, training.seed)
    uses = splits_by_column(pilot, training.features, len(training.monotonic))
    ranked = sorted(by_column, key=lambda j: (-uses[j], j))
    firsts = [j for j in ranked if j in many][:_MOST_FIRSTS]
    columns = dict.fromkeys(firsts + ranked[:_MOST_SECONDS])
    factors = [factor for j in columns for factor in by_column[j]]
    search = _start_search(training, pilot, factors, len(firsts))

    search.extend(())
    found: list[Positions] = [
        (i,)
        for i, j in enumerate(firsts)
        if training.schema.columns[j].ranks and search.scores[i,] > search.least_z
    ]
    depth = training.booster.params.max_depth
    if depth >= 2:
        tried = [pair for i in range(len(firsts)) for pair in search.extend((i,), i + 1)]
        pairs = search.best(tried, MOST_PAIRS)
        found += pairs
        if depth >= 3:
            tried = [triple for pair in pairs[:MOST_TRIPLES] for triple in search.extend(pair)]
            found += search.best(tried, MOST_TRIPLES)
    return [tuple(factors[i] for i in crossing) for crossing in found]


def least_z_among(n_candidates: int) -> float:
    """About the highest z-score that chance gives among so many."""
    return math.sqrt(2 * math.log(2 * n_candidates + 20))


def run_pilot(booster: GradientBooster, features: FeatureSet, seed: int) -> Boosted:
    """One short and shallow model of all rows, which keeps its scores of them all."""
    params = replace(booster.params, learning_rate=_PILOT_RATE, max_depth=_PILOT_DEPTH)
    seeds, roles = range(seed, seed + _PILOT_ROUNDS), booster.segments.all_rows(1)
    scored = np.ones(roles.shape, bool)
    return replace(booster, params=params).boost(features, features.all, roles, seeds, None, scored)


def splits_by_column(pilot: Boosted, features: FeatureSet, n_columns: int) -> Floats:
    uses = count_splits(pilot.trees, len(features)).astype(np.float64)
    return features.feature_map(features.all).to_columns(uses, n_columns)


def _factors_by_column(training: ClassTraining) -> dict[int, list[BinnedFactor]]:
    binner = training.binner
    found = {j: [BinnedFactor.of_categories(j, n)] for j, n in binner.n_levels.items()}
    for index, number in enumerate(binner.numbers):
        # Intervals of time would not recur in later rows.
        if isinstance(number, Number) and index not in binner.trending:
            found[number.column] = [BinnedFactor.of_number(binner, index, _COARSE_INTERVALS)]
            if len(binner.edges[index]) > _COARSE_INTERVALS:
                found[number.column].append(BinnedFactor.of_number(binner, index, _FINE_INTERVALS))
    # A crossing would give away the statistics that an identifier hides.
    is_free = training.monotonic == 0
    is_free[training.table.identifiers] = False
    return {j: factors for j, factors in found.items() if is_free[j]}


def _start_search(
    training: ClassTraining, pilot: Boosted, factors: list[BinnedFactor], n_firsts: int
) -> _CrossingSearch:
    class_weights = training.segments.class_weights(training.booster.positive)
    shares = np.minimum(_ROWS_PER_CLASS / class_weights, 1)
    rows = pilot.held_out.total(Residuals.of, factors, shares).in_order_of_keys()
    slots, sees = training.segments.coarse_slots()
    least_z = least_z_among(n_firsts * len(factors))
    pool = training.booster.pool
    return _CrossingSearch(factors, rows, slots[rows.segments], sees, shares.min(), least_z, pool)
