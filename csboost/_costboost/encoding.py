"""The features of one class's model: the binned numbers, and what stands for the categories."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csboost._core.gbdt.statistics import visible_sums
from csboost._costboost.binning import Binner, find_edges
from csboost._costboost.rows import MISSING_BIN, CategorySums, Levels, RowSource
from csboost._costboost.validation import Segments
from csboost._data.schema import Schema
from csboost._tree.binning import class_totals_by_value
from csboost._tree.features import Encoding, Factor, FeatureMap
from csboost._utils.typing import Floats

FEW_CATEGORIES = 16
MOST_DEVIATIONS = 4
SMOOTHING = 10.0  # rows at the overall rate, which are added to every key
# Between whole numbers of bins: each one near zero, and every fourth beyond.
_DEVIATION_EDGES = np.r_[-252:-80:4, -80:80, 80:256:4] + 0.5


class Key(NamedTuple):
    """One column or a crossing of several, as the model and as the rows know it."""

    factors: tuple[Factor, ...]
    levels: tuple[Levels, ...]

    @property
    def n_keys(self) -> int:
        return math.prod(factor.n_levels for factor in self.factors)


class _Feature(NamedTuple):
    training: NDArray[np.float32]  # [key, slot], or [key, 1] if all slots agree
    final: NDArray[np.float32]  # [key], and a last value for any other key
    monotonic: int = 0
    first_known: int = 0


@dataclass
class Features:
    """The binner's numbers, and then the features of each encoding."""

    binner: Binner
    edges: list[Floats]
    signs: list[int]
    skips: list[int]
    encodings: list[Encoding] = field(default_factory=list)

    @classmethod
    def of_numbers(cls, binner: Binner, monotonic: NDArray[np.int8]) -> "Features":
        signs = [monotonic[number.column] for number in binner.numbers]
        return cls(binner, list(binner.edges), signs, [0] * len(signs))

    def append(self, edges: Floats, monotonic: int, first_known: int) -> None:
        self.edges.append(edges)
        self.signs.append(monotonic)
        self.skips.append(first_known)

    @property
    def n_bins(self) -> NDArray[np.int32]:
        return np.array([len(edges) + 1 for edges in self.edges], np.int32)

    @property
    def monotonic(self) -> NDArray[np.int8]:
        return np.array(self.signs, np.int8)

    @property
    def first_known(self) -> NDArray[np.int8]:
        return np.array(self.skips, np.int8)

    @property
    def all(self) -> NDArray[np.int32]:
        return np.arange(len(self.edges), dtype=np.int32)

    def feature_map(self, used: NDArray[np.integer]) -> FeatureMap:
        """The map that gives these features alone, in their order."""
        is_used, numbers = np.isin(self.all, used), self.binner.numbers
        encodings, start = [], len(numbers)
        for encoding in self.encodings:
            own = is_used[start : (start := start + encoding.values.shape[1])]
            if own.any():
                encodings.append(encoding._replace(values=encoding.values.compress(own, axis=1)))
        return FeatureMap(tuple(numbers[f] for f in used if f < len(numbers)), tuple(encodings))


@dataclass(frozen=True)
class Encoder:
    """Adds categorical features, both to `features` and to the rows."""

    source: RowSource
    segments: Segments
    features: Features
    unit: float

    def add_columns(self, schema: Schema, monotonic: NDArray[np.int8]) -> None:
        """A code where the categories are few or ordered, and otherwise statistics."""
        for j, n_levels in self.features.binner.n_levels.items():
            key, ranks = key_of(j, n_levels), schema.columns[j].ranks
            found, made = self._sums(key), []
            totals = found.sums.sum(axis=(1, 2))
            is_few = n_levels - 1 <= FEW_CATEGORIES
            if ranks is None and is_few:
                # Booleans may be constrained. Other categories go by frequency, and not by label.
                order = np.arange(n_levels - 1) if monotonic[j] else -totals[1:]
                ranks = tuple(np.argsort(np.argsort(order, kind="stable")))
            if ranks is not None:
                # A missing value has a code of its own, so that NaN is left for unseen categories.
                # A constraint must not bind the missing value, so there it is NaN too.
                codes = np.array([np.nan if monotonic[j] else -1, *ranks, np.nan], np.float32)
                made.append(
                    _Feature(
                        codes[:-1, np.newaxis],
                        codes,
                        monotonic[j],
                        int(totals[0] > 0 and not monotonic[j]),
                    )
                )
            else:
                made += self._statistics(found, known=slice(1, None))
            self._add(key, found, made)

    def add_crossings(self, keys: list[Key]) -> None:
        """Their statistics, and deviations for the first few pairs of a category and a number."""
        pairs: dict[tuple[int, int], int] = {}
        for key in keys:
            found = self._sums(key)
            self._add(key, found, self._statistics(found, known=slice(None)))
            first, last = key.levels[0], key.levels[-1]
            if len(key.levels) == 2 and last.of_bin is not None:
                pairs[first.source, last.source] = first.n_levels
        for (j, number), n_levels in list(pairs.items())[:MOST_DEVIATIONS]:
            self.add_deviation(key_of(j, n_levels), number)

    def add_deviation(self, category: Key, number: int) -> None:
        """A number's bin less its category's mean bin: a price that is odd for its product."""
        slots, n_folds = self.segments.slots()
        unit, binner = self.unit / 256, self.features.binner
        sums = self.source.total("bin_sums", category.levels[0], number, slots, unit)
        weights, totals = sums[..., 0].astype(np.float64), sums[..., 1].astype(np.float64)
        with np.errstate(invalid="ignore"):
            centres = np.floor(visible_sums(totals, n_folds) / visible_sums(weights, n_folds) + 0.5)
            final = np.floor(totals.sum(axis=1) / weights.sum(axis=1) + 0.5)
        centres = (
            np.nan_to_num(centres, nan=-1, posinf=-1, neginf=-1).clip(-1, 254).astype(np.int16)
        )
        self.source.tell("add_deviation", number, centres, _DEVIATION_EDGES)
        edges, keys = binner.edges[number], np.arange(category.n_keys, dtype=np.int64)
        values = np.append(final.clip(0, 254) + 1, np.nan).astype(np.float32)[:, np.newaxis]
        centred = Factor(binner.numbers[number].column, len(edges) + 2, edges)
        self.features.append(_DEVIATION_EDGES, 0, 0)
        self.features.encodings.append(Encoding(category.factors, keys, values, centred))

    def _sums(self, key: Key) -> CategorySums:
        return self.source.total("category_sums", key.levels, self.segments.slots()[0], self.unit)

    def _statistics(self, found: CategorySums, known: slice) -> list[_Feature]:
        """A key's smoothed excess of positives over its slots' rates, and its share of the rows.

        Both are 0 for a key with no evidence. The rates are those of the `known` keys, so that
        such a key takes nothing from what missing values mean.
        """
        weights, n_folds = found.sums / self.unit, self.segments.slots()[1]
        totals = weights[..., 0] + weights[..., 1]
        by_slot = weights[known].sum(axis=0)
        rates = by_slot[:, 1] / np.maximum(by_slot.sum(axis=1), 1e-300)
        excess = weights[..., 1] - totals * rates
        seen = visible_sums(totals, n_folds)
        pairs = [
            (
                visible_sums(excess, n_folds) / (seen + SMOOTHING),
                excess.sum(axis=1) / (totals.sum(axis=1) + SMOOTHING),
            ),
            (seen / np.maximum(seen.sum(axis=0), 1e-300), totals.sum(axis=1) / totals.sum()),
        ]
        return [
            _Feature(a.astype(np.float32), np.append(b, 0).astype(np.float32)) for a, b in pairs
        ]

    def _add(self, key: Key, found: CategorySums, made: list[_Feature]) -> None:
        """The bins are those of the final values, so that a frequent key's slots share one."""
        shape = found.sums.shape[:2]
        filled = np.flatnonzero(found.sums[..., 0] | found.sums[..., 1])
        weights = found.sums.sum(axis=1).T.astype(np.float64)
        both = np.array(
            [
                weights.sum(axis=0),
                (weights / weights.sum(axis=1, keepdims=True).clip(1)).sum(axis=0),
            ]
        )
        present = np.flatnonzero(both[0])
        # The last value, that of an unknown key, gets a bin too.
        both = np.column_stack([both[:, present], both.mean(axis=1)])
        tables, finals = [], []
        for feature in made:
            edges = find_edges(*class_totals_by_value(feature.final[np.append(present, -1)], both))
            training = np.broadcast_to(feature.training, shape).ravel()[filled]
            bins = np.where(np.isnan(training), MISSING_BIN, np.searchsorted(edges, training))
            if bins.min() == bins.max():  # as for an identifier, whose rows see no others
                continue
            tables.append(np.zeros(shape, np.uint8))
            tables[-1].ravel()[filled] = bins
            finals.append(feature.final)
            self.features.append(edges, feature.monotonic, feature.first_known)
        self.source.tell("add_features", found.keys, tables)
        if finals:
            self.features.encodings.append(
                Encoding(key.factors, found.keys, np.column_stack(finals))
            )


def key_of(column: int, n_levels: int) -> Key:
    return Key((Factor(column, n_levels),), (Levels(column, n_levels),))


def key_of_number(binner: Binner, index: int, n_intervals: int) -> Key:
    """A number in a few intervals, each of as many bins."""
    fine = binner.edges[index]
    chosen = np.unique((np.arange(1, n_intervals) * (len(fine) + 1) // n_intervals).clip(1)) - 1
    chosen = chosen[chosen < len(fine)]
    of_bin = (1 + np.searchsorted(chosen, np.arange(MISSING_BIN + 1))).astype(np.uint8)
    of_bin[MISSING_BIN] = 0
    factor = Factor(binner.numbers[index].column, len(chosen) + 2, fine[chosen])
    return Key((factor,), (Levels(index, factor.n_levels, of_bin),))
