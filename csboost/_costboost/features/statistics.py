"""Target statistics of categories and their crossings, in which no row sees its own label."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from csboost._core.gbdt.statistics import category_sums, visible_sums
from csboost._costboost.binning import find_edges
from csboost._costboost.features.base import BinnedFeature
from csboost._costboost.features.factors import BinnedFactor, count_keys, distinct_keys
from csboost._costboost.features.lookup import Lookup
from csboost._costboost.features.training import ClassTraining
from csboost._costboost.identifiers import FIRST_HIDDEN_SLOT, N_SLOTS, identifier_slots
from csboost._costboost.rows import ClassRows
from csboost._tree.binning import bins_of
from csboost._utils.distinct import sum_by_value

SMOOTHING = 10.0  # rows at the overall rate, which are added to every key


@dataclass(frozen=True, eq=False)
class KeySums:
    keys: NDArray[np.int64]  # in increasing order
    sums: NDArray[np.int64]  # [key, slot, (negative, positive)]

    def __add__(self, other: Self) -> "KeySums":
        keys = np.union1d(self.keys, other.keys)
        sums = np.zeros((len(keys), *self.sums.shape[1:]), np.int64)
        for part in (self, other):
            sums[np.searchsorted(keys, part.keys)] += part.sums
        return KeySums(keys, sums)


class KeyedRows:
    """One part of the rows, each with its key and slot.

    `slots` has each segment's, or is None for the slots of an identifier.
    """

    def __init__(
        self, rows: ClassRows, factors: tuple[BinnedFactor, ...], slots: NDArray[np.intp] | None
    ) -> None:
        self.rows = rows
        if slots is None:
            self.n_slots, slot = N_SLOTS, identifier_slots(rows.folded.keys, rows.folded.segments)
        else:
            self.n_slots, slot = int(slots.max()) + 1, rows.folded.by_row(slots)
        keys = factors[0].levels(rows.folded).astype(np.int64)
        for binned in factors[1:]:
            keys = keys * binned.factor.n_levels + binned.levels(rows.folded)
        if len(factors) == 1:
            self.keys, places = np.arange(factors[0].factor.n_levels, dtype=np.int64), keys
        else:
            n_possible = count_keys(tuple(one.factor for one in factors))
            self.keys, places = distinct_keys(keys, n_possible)
        self.cells = places * self.n_slots + slot  # in a [key, slot] table

    def sums(self, unit: float) -> KeySums:
        weights, n_cells = self.rows.folded.weights_of(), len(self.keys) * self.n_slots
        sums = category_sums(self.cells, self.rows.y, weights, unit, n_cells)
        return KeySums(self.keys, sums.reshape(-1, self.n_slots, 2))

    def add_features(self, keys: NDArray[np.int64], tables: list[NDArray[np.uint8]]) -> None:
        """Each table has a feature's bins as [key, slot], for the keys of all parts."""
        own = slice(None) if len(keys) == len(self.keys) else keys.searchsorted(self.keys)
        self.rows.features += [table[own].take(self.cells) for table in tables]


class KeyFeature(NamedTuple):
    training: NDArray[np.float32]  # [key, slot], or [key, 1] if all slots agree
    final: NDArray[np.float32]  # [key], and a last value for any other key
    monotonic: int = 0
    is_first_missing: bool = False
    is_code: bool = False


class KeyTable:
    """The weight of each class by key and slot, from which a look-up is made."""

    def __init__(self, training: ClassTraining, factors: tuple[BinnedFactor, ...]) -> None:
        self._training, self._factors = training, factors
        self._is_identifier = factors[0].factor.column in training.table.identifiers
        slots, self._n_folds = (None, N_SLOTS) if self._is_identifier else training.segments.slots()
        self._rows = training.rows.derive(KeyedRows, factors, slots)
        self.found = self._rows.total(KeyedRows.sums, training.booster.unit)

    def statistics(self, known: slice) -> list[KeyFeature]:
        """A rare category has none, alone or in a crossing.

        Alone it must also be frequent among the rows that a slot sees, as at prediction.
        """
        booster, frequency = self._training.booster, self._training.frequency
        weights = self.found.sums / booster.unit
        factors = [one.factor for one in self._factors]
        digits = np.unravel_index(self.found.keys, [factor.n_levels for factor in factors])
        is_kept = np.ones(len(weights), bool)
        for factor, levels in zip(factors, digits, strict=True):
            if factor.edges is None:
                is_kept &= frequency.is_kept[factor.column][levels]
        is_seen = is_kept[:, np.newaxis]
        if len(factors) == 1:
            counts = visible_sums(frequency.count(weights, booster.positive), self._n_folds)
            is_seen = is_seen & frequency.is_enough(counts)
        if self._is_identifier:
            is_seen[:, FIRST_HIDDEN_SLOT:] = False
        has_final = np.append(is_kept, False)
        return [
            one._replace(training=one.training * is_seen, final=np.where(has_final, one.final, 0))
            for one in target_statistics(weights, self._n_folds, known)
        ]

    def add_lookup(self, kind: type[Lookup], features: list[KeyFeature]) -> None:
        """Add an encoder of these features, less any that is the same in all training rows.

        The bins are those of the final values, so that a frequent key's slots share one.
        """
        keys, sums = self.found.keys, self.found.sums
        filled = np.flatnonzero(sums[..., 0] | sums[..., 1])
        by_class = np.array([sums[..., k].sum(axis=1) for k in (0, 1)], np.float64)
        balanced = by_class / by_class.sum(axis=1, keepdims=True).clip(1)
        weights = np.array([by_class.sum(axis=0), balanced.sum(axis=0)])
        present = np.flatnonzero(weights[0])
        # The last value, that of an unknown key, gets a bin too.
        weights = np.column_stack([weights[:, present], weights.mean(axis=1)])
        present = np.append(present, -1)
        tables, binned, finals = [], [], []
        for feature in features:
            edges = find_edges(*sum_by_value(feature.final[present], weights))
            values = np.broadcast_to(feature.training, sums.shape[:2]).ravel()[filled]
            bins = bins_of(values, edges)
            if bins.min() == bins.max():  # as for an identifier, whose rows see no others
                continue
            table = np.zeros(sums.shape[:2], np.uint8)
            table.ravel()[filled] = bins
            tables.append(table)
            binned.append(
                BinnedFeature(edges, feature.monotonic, feature.is_first_missing, feature.is_code)
            )
            finals.append(feature.final)
        self._rows.update(KeyedRows.add_features, keys, tables)
        values = np.array(finals, np.float32).reshape(-1, len(keys) + 1).T
        factors = tuple(one.factor for one in self._factors)
        self._training.features.add(kind(factors, keys, values), binned)


def target_statistics(weights: NDArray[np.float64], n_folds: int, known: slice) -> list[KeyFeature]:
    """A key's smoothed excess of positives over its slots' rates, and its share of the rows.

    `weights` is [key, slot, class]. Both features are 0 for a key with no evidence. The rates are
    those of the `known` keys, so that such a key takes nothing from what missing values mean.
    """
    totals = weights[..., 0] + weights[..., 1]
    by_slot = weights[known].sum(axis=0)
    rates = by_slot[:, 1] / np.maximum(by_slot.sum(axis=1), 1e-300)
    excess = weights[..., 1] - totals * rates
    seen, by_key = visible_sums(totals, n_folds), totals.sum(axis=1)
    return [
        _key_feature(
            visible_sums(excess, n_folds) / (seen + SMOOTHING),
            excess.sum(axis=1) / (by_key + SMOOTHING),
        ),
        _key_feature(seen / np.maximum(seen.sum(axis=0), 1e-300), by_key / totals.sum()),
    ]


def _key_feature(training: NDArray[np.float64], final: NDArray[np.float64]) -> KeyFeature:
    return KeyFeature(training.astype(np.float32), np.append(final, 0).astype(np.float32))
