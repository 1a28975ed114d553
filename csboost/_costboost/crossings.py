"""Finds the columns whose joint levels explain what a short first model leaves unexplained."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from csboost._core.gbdt.statistics import crossing_gain
from csboost._costboost.boosting import Booster
from csboost._costboost.encoding import FEW_CATEGORIES, Features, Key, key_of, key_of_number
from csboost._costboost.rows import Residuals
from csboost._costboost.validation import N_FOLDS, Segments
from csboost._data.schema import Schema
from csboost._tree.features import Part

MOST_PAIRS, MOST_TRIPLES = 12, 3
_PART = 0.8  # of the z-score of each of its parts, which a crossing must reach
_PILOT_ROUNDS, _PILOT_RATE, _PILOT_DEPTH = 12, 0.3, 2
_INTERVALS = (3, 10)  # that a number is cut into
_L2 = 2.0
# These bound the time of the search and the size of what it finds.
_MOST_FIRSTS, _MOST_SECONDS, _ROWS_PER_CLASS, _MOST_KEYS = 8, 32, 25_000, 1 << 19


@dataclass(frozen=True, eq=False)
class _Search:
    singles: list[Key]
    rows: Residuals  # with the levels of each single
    slots: NDArray[np.uint8]
    sees: NDArray[np.uint8]
    share: float  # of the commoner class that is among the rows

    def levels(self, crossing: tuple[int, ...]) -> NDArray[np.int32]:
        keys = np.zeros(len(self.slots), np.int64)
        for i in crossing:
            keys = keys * self.singles[i].n_keys + self.rows.levels[i]
        return np.unique(keys, return_inverse=True)[1].astype(np.int32)

    def extend(self, crossing: tuple[int, ...], first: int = 0) -> dict[tuple[int, ...], float]:
        """The z-score of a crossing with each single, from `first` on, of another column."""
        levels = self.levels(crossing)
        order = np.lexsort((self.rows.keys, levels))  # the same whatever order the rows came in
        levels, slots = levels[order], self.slots[order]
        gradients, hessians = self.rows.derivatives.take(order, axis=1)
        taken = {self.singles[i].factors[0].column for i in crossing}
        return {
            (*crossing, i): self.share**0.5
            * crossing_gain(
                levels,
                self.rows.levels[i].take(order),
                key.n_keys,
                slots,
                self.sees,
                gradients,
                hessians,
                _L2 / self.share,
            )
            for i, key in enumerate(self.singles[first:], first)
            if key.factors[0].column not in taken
        }

    def best(self, scores: dict[tuple[int, ...], float], most: int) -> list[tuple[int, ...]]:
        """The highest first, without those that would have too many keys."""
        found: list[tuple[int, ...]] = []
        for crossing in sorted(scores, key=lambda one: (-round(scores[one], 6), one)):
            if len(found) == most:
                break
            n_keys = self.key(crossing).n_keys
            if n_keys < 2**62 and (
                n_keys <= _MOST_KEYS or self.levels(crossing).max() <= _MOST_KEYS * self.share
            ):
                found.append(crossing)
        return found

    def key(self, crossing: tuple[int, ...]) -> Key:
        keys = [self.singles[i] for i in crossing]
        return Key(tuple(key.factors[0] for key in keys), tuple(key.levels[0] for key in keys))


def find_crossings(
    booster: Booster, features: Features, schema: Schema, monotonic: NDArray[np.int8], seed: int
) -> list[Key]:
    """Each has a column of many categories, as the trees cross the others well enough alone.

    A column with a monotonic constraint is in none, and none has more columns than a tree's depth.
    An ordered column is among them alone if its order leaves much unexplained.
    """
    binner, segments, depth = features.binner, booster.segments, booster.params.max_depth
    many = {j for j, n in binner.n_levels.items() if n > FEW_CATEGORIES + 1 and not monotonic[j]}
    if not many:
        return []
    by_column = {j: [key_of(j, n)] for j, n in binner.n_levels.items()}
    for index, (j, part) in enumerate(binner.numbers):
        # Intervals of time would not recur in later rows.
        if part == Part.VALUE and index not in binner.clocks:
            sizes = _INTERVALS[: 1 + (len(binner.edges[index]) > _INTERVALS[0])]
            by_column[j] = [key_of_number(binner, index, n) for n in sizes]

    uses = _run_pilot(booster, features, len(monotonic), seed)
    ranked = [j for j in sorted(by_column, key=lambda j: (-uses[j], j)) if not monotonic[j]]
    firsts = [j for j in ranked if j in many][:_MOST_FIRSTS]
    singles = [key for j in dict.fromkeys(firsts + ranked[:_MOST_SECONDS]) for key in by_column[j]]
    shares = np.minimum(_ROWS_PER_CLASS / segments.class_weights(booster.positive), 1)
    rows = booster.source.total("residuals", [key.levels[0] for key in singles], shares)
    slot_of_segment, sees = _coarse_slots(segments)
    search = _Search(singles, rows, slot_of_segment[rows.segments], sees, shares.min())

    scores = search.extend(())
    # About the highest z-score that chance gives among so many pairs.
    least_z = math.sqrt(2 * math.log(2 * len(firsts) * len(singles) + 20))

    def stand_out(found: dict[tuple[int, ...], float]) -> dict[tuple[int, ...], float]:
        """Those that pass chance, and explain more than their parts do alone."""
        scores.update(found)
        return {
            c: z
            for c, z in found.items()
            if z > max(least_z, _PART * scores[c[:-1]], _PART * scores[c[-1:]])
        }

    pairs = {
        c: z
        for a in range(len(firsts) * (depth > 1))
        for c, z in search.extend((a,), a + 1).items()
    }
    chosen = search.best(stand_out(pairs), MOST_PAIRS)
    triples = {
        tuple(sorted(c)): z
        for pair in chosen[: MOST_TRIPLES * (depth > 2)]
        for c, z in stand_out(search.extend(pair)).items()
    }
    alone = [(a,) for a, j in enumerate(firsts) if schema.columns[j].ranks and scores[a,] > least_z]
    return list(map(search.key, alone + chosen + search.best(triples, MOST_TRIPLES)))


def _run_pilot(
    booster: Booster, features: Features, n_columns: int, seed: int
) -> NDArray[np.float64]:
    """Leave a short model's residuals with the rows. Returns its splits on each column."""
    params = replace(booster.params, learning_rate=_PILOT_RATE, max_depth=_PILOT_DEPTH)
    seeds, roles = range(seed, seed + _PILOT_ROUNDS), booster.segments.all_rows(1)
    pilot = replace(booster, params=params).boost(features, features.all, roles, seeds)
    split_on = np.concatenate([one.nodes["feature"][0] for one in pilot.rounds])
    uses = np.bincount(split_on[split_on >= 0], minlength=len(features.edges)).astype(np.float64)
    return features.feature_map(features.all).to_columns(uses, n_columns)


def _coarse_slots(segments: Segments) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Each segment's slot among a few, and which slots each one sees."""
    periods = segments.order_in_time()
    n_periods, folds = periods[-1] + 1, np.arange(len(periods)) % N_FOLDS
    by_time, by_fold = n_periods > 1, n_periods == 1 or segments.has_groups
    width = (2 if by_time else N_FOLDS) if by_fold else 1
    slots = periods * N_FOLDS // n_periods * width + folds % width
    period, fold = np.divmod(np.arange(slots.max() + 1)[:, np.newaxis], width)
    sees = (np.less(period.T, period) | (not by_time)) & (
        np.not_equal(fold.T, fold) | (not by_fold)
    )
    return slots.astype(np.uint8), sees.astype(np.uint8)
