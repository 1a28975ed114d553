"""Everything that touches the training rows. The results of several parts of a table add up."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from csboost._core.gbdt.gradients import Gradients
from csboost._core.gbdt.statistics import category_sums
from csboost._core.router import simd_levels
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.binning import BinnedRows, Binner
from csboost._costboost.calibration import calibration_sums
from csboost._costboost.folds import N_BUCKETS, Folds, buckets_of, spread_rows
from csboost._costboost.sample import EncodedRows, Sample
from csboost._costboost.scores import N_BINS, count_scores
from csboost._utils.typing import Floats

MISSING_BIN = 255
USES_AVX2 = "avx2" in simd_levels()


class RowSource(Protocol):
    """CostBoost's training rows, in this process or on a cluster."""

    def head(self, n_rows: int) -> EncodedRows:
        """The table's first rows, or fewer, in their order."""

    def sample(self, n_classes: int) -> Sample:
        """The sum of `Sample.draw` over the table's parts."""

    def load(self, binner: Binner, n_classes: int) -> None:
        """Bin every part, and hold them in one or more `TrainingRows`."""

    def tell(self, method: str, *arguments: Any) -> None:
        """Call a method of each `TrainingRows`, now or just before the next `total`."""

    def total(self, method: str, *arguments: Any) -> Any:
        """Call a method of each `TrainingRows`, and add up the results with `+`."""


class Levels(NamedTuple):
    """Where the rows find the levels of a `Factor`."""

    source: int  # a categorical column, or the position of a number
    n_levels: int
    of_bin: NDArray[np.uint8] | None = None  # for a number


@dataclass(frozen=True, eq=False)
class CategorySums:
    keys: NDArray[np.int64]  # in increasing order
    sums: NDArray[np.int64]  # [key, slot, (negative, positive)]

    def __add__(self, other: Self) -> "CategorySums":
        keys = np.union1d(self.keys, other.keys)
        sums = np.zeros((len(keys), *self.sums.shape[1:]), np.int64)
        for one in (self, other):
            sums[np.searchsorted(keys, one.keys)] += one.sums
        return CategorySums(keys, sums)


@dataclass(frozen=True, eq=False)
class Step:
    """The result of `Gradients.step`."""

    totals: NDArray[np.int64]
    drawn: list[NDArray[np.uint8]]

    def __add__(self, other: Self) -> "Step":
        drawn = [np.concatenate(pair) for pair in zip(self.drawn, other.drawn, strict=True)]
        return Step(self.totals + other.totals, drawn)


@dataclass(frozen=True, eq=False)
class Residuals:
    """Some rows, with the first model's derivatives. Each array has the rows on its last axis."""

    keys: NDArray[np.uint32]
    segments: NDArray[np.uint8]
    levels: NDArray[np.int32]
    derivatives: Floats  # (gradient, hessian)

    def __add__(self, other: Self) -> "Residuals":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Residuals(*(np.concatenate(pair, axis=-1) for pair in pairs))


class TrainingRows:
    """Some or all of the rows. The methods are in the order in which a fit first calls them."""

    def __init__(self, rows: BinnedRows, n_classes: int, pool: ThreadPool) -> None:
        self._rows, self._n_classes, self._pool = rows, n_classes, pool

    def bucket_weights(self) -> Floats:
        """The `bucket_weights` and the `marks` of `plan_folds`."""
        buckets, weights = self._buckets(), self._rows.weights
        marks = (self._rows.keys >> np.uint64(44)).astype(np.float64)
        if weights is not None:
            marks *= weights
        return np.array([self._weigh(buckets, N_BUCKETS, one).T for one in (weights, marks)])

    def assign_folds(self, folds: Folds, n_periods: int) -> Floats:
        """Sort the rows by segment, and return the weights as [period, fold, class]."""
        rows, n_folds = self._rows, folds.shares.shape[2]
        buckets = self._buckets()
        fold, order = folds.of_bucket[buckets], None
        self._keys = (rows.keys >> np.uint64(32)).astype(np.uint32)
        if len(folds.common) or folds.has_many_patterns:
            weights = np.ones(len(fold)) if rows.weights is None else rows.weights
            common, stand_ins, own, parts = spread_rows(folds, rows.keys, rows.y, weights)
            self._keys[common] = 0  # too heavy to leave out of a round
            order = np.append(np.delete(np.arange(len(fold)), common), stand_ins)
            fold = np.append(np.delete(fold, common), own)
            rows.weights = np.append(np.delete(weights, common), parts)
        segments = (rows.periods if order is None else rows.periods[order]) * np.uint8(
            n_folds
        ) + fold
        by_segment = np.argsort(segments, kind="stable")
        order = by_segment if order is None else order[by_segment]
        self._segments, self._keys, rows.y = segments[by_segment], self._keys[order], rows.y[order]
        rows.weights = None if rows.weights is None else rows.weights[by_segment]
        del rows.keys, rows.groups, rows.periods
        for f, bins in enumerate(rows.bins):
            rows.bins[f] = bins.take(order)
        for j, levels in rows.levels.items():
            rows.levels[j] = levels.take(order)
        self._bounds = np.searchsorted(
            self._segments, np.arange(n_periods * n_folds + 1, dtype="B")
        )
        return self._weigh(self._segments, n_periods * n_folds, rows.weights).reshape(
            n_periods, n_folds, -1
        )

    def select_class(self, positive: int) -> None:
        """Begin a model of one class against the rest."""
        self._y = (self._rows.y == positive).view(np.uint8)
        self._features = list(self._rows.bins)

    def category_sums(
        self, factors: tuple[Levels, ...], slots: NDArray[np.intp], unit: float
    ) -> CategorySums:
        """`slots` has each segment's."""
        keys = self._levels(factors[0]).astype(np.int64)
        for factor in factors[1:]:
            keys = keys * factor.n_levels + self._levels(factor)
        if len(factors) == 1:
            self._own_keys, places = np.arange(factors[0].n_levels, dtype=np.int64), keys
        else:
            self._own_keys, places = np.unique(keys, return_inverse=True)
        n_slots = slots.max() + 1
        self._cells = places * n_slots + slots.repeat(np.diff(self._bounds))
        weights = self._weights(slice(None))
        sums = category_sums(self._cells, self._y, weights, unit, len(self._own_keys) * n_slots)
        return CategorySums(self._own_keys, sums.reshape(-1, n_slots, 2))

    def add_features(self, keys: NDArray[np.int64], tables: list[NDArray[np.uint8]]) -> None:
        """Each table has the bins as [key, slot], for the factors that were last summed."""
        own = slice(None) if len(keys) == len(self._own_keys) else keys.searchsorted(self._own_keys)
        self._features += [table[own].take(self._cells) for table in tables]
        del self._cells

    def bin_sums(
        self, category: Levels, number: int, slots: NDArray[np.intp], unit: float
    ) -> NDArray[np.int64]:
        """[level, slot, (weight, weight times bin)], over the rows that have the number."""
        bins, n_slots = self._rows.bins[number], slots.max() + 1
        self._cells = self._levels(category).astype(np.intp) * n_slots + slots.repeat(
            np.diff(self._bounds)
        )
        weights, first = self._weights(slice(None)) * (bins != MISSING_BIN), np.zeros_like(bins)
        sums = [
            category_sums(self._cells, first, one, unit, category.n_levels * n_slots)[:, 0]
            for one in (weights, weights * bins)
        ]
        return np.stack(sums, axis=1).reshape(-1, n_slots, 2)

    def add_deviation(self, number: int, centres: NDArray[np.int16], edges: Floats) -> None:
        """`centres` is [level, slot] for the category last summed, and negative where unknown."""
        bins, own = self._rows.bins[number], centres.take(self._cells)
        binned = np.searchsorted(edges, np.arange(-255, 257)).astype(np.uint8)[bins - own + 255]
        self._features.append(
            np.where((bins == MISSING_BIN) | (own < 0), np.uint8(MISSING_BIN), binned)
        )
        del self._cells

    def start(
        self, n_bins: NDArray[np.int32], roles: NDArray[np.uint8], prior: float, unit: float
    ) -> None:
        """Begin some models, all at the log odds `prior`."""
        self._gradients = Gradients(
            self._features,
            n_bins,
            self._y,
            self._rows.weights,
            self._keys,
            self._bounds,
            roles,
            prior,
            unit,
            USES_AVX2,
            self._pool,
        )

    def step(self, *arguments: Any) -> Step:
        return Step(*self._gradients.step(*arguments))

    def residuals(self, factors: list[Levels], shares: Floats) -> Residuals:
        """`shares` are those to take of the negative and of the positive rows."""
        limits = np.minimum(shares * 2.0**32, 2**32 - 1).astype(np.uint32)
        rows = np.flatnonzero(self._keys <= limits[self._y])
        odds, y = self._gradients.odds[0, rows].astype(np.float64), self._y[rows]
        size = odds / (1 + odds) * self._weights(rows) / shares[y]
        levels = np.array([self._levels(factor, rows) for factor in factors], np.int32)
        derivatives = np.array([np.where(y, size, -size), size / (1 + odds)])
        return Residuals(self._keys[rows], self._segments[rows], levels, derivatives)

    def keep(self, is_kept: NDArray[np.bool_]) -> None:
        """Remember the odds as they are now, in a [model, segment] mask."""
        parts = [(m, slice(*self._bounds[s : s + 2])) for m, s in np.argwhere(is_kept)]
        self._kept = [(rows, self._gradients.odds[m, rows].copy()) for m, rows in parts]

    def calibration_sums(self, prior: float, slope: float, intercept: float) -> Floats:
        """`calibration.calibration_sums` over the odds last kept."""
        sums = np.zeros((3, 2))
        for rows, odds in self._kept:
            sums += calibration_sums(
                odds, self._y[rows], self._weights(rows), prior, slope, intercept
            )
        return sums

    def score_counts(self, prior: float, slope: float, intercept: float) -> Floats:
        """`scores.count_scores` of the odds last kept, once calibrated."""
        counts = np.zeros((2, N_BINS))
        for rows, odds in self._kept:
            y = self._y[rows]
            scores = np.log(odds, dtype=np.float64) * (1.0 - 2 * y) - prior
            counts += count_scores(slope * scores + intercept, y, self._weights(rows))
        return counts

    def _buckets(self) -> NDArray[np.uint16]:
        return buckets_of(self._rows.keys if self._rows.groups is None else self._rows.groups)

    def _weigh(self, places: NDArray[np.integer], n_places: int, weights: Floats | None) -> Floats:
        cells = places * np.intp(self._n_classes)
        cells += self._rows.y
        sums = np.bincount(cells, weights, n_places * self._n_classes)
        return sums.reshape(n_places, -1).astype(np.float64, copy=False)

    def _weights(self, rows: Any) -> Floats:
        weights = self._rows.weights
        return (np.broadcast_to(1.0, len(self._y)) if weights is None else weights)[rows]

    def _levels(self, factor: Levels, rows: Any = slice(None)) -> NDArray[np.integer]:
        if factor.of_bin is None:
            return self._rows.levels[factor.source][rows]
        return factor.of_bin[self._rows.bins[factor.source][rows]]


class LocalRows:
    """A `RowSource` in this process."""

    def __init__(self, rows: EncodedRows, pool: ThreadPool) -> None:
        self._encoded, self._pool = rows, pool

    def head(self, n_rows: int) -> EncodedRows:
        return self._encoded.take(slice(n_rows))

    def sample(self, n_classes: int) -> Sample:
        return Sample.draw(self._encoded, n_classes)

    def load(self, binner: Binner, n_classes: int) -> None:
        self._rows = TrainingRows(binner.bin(self._encoded, self._pool), n_classes, self._pool)

    def total(self, method: str, *arguments: Any) -> Any:
        return getattr(self._rows, method)(*arguments)

    tell = total
