"""Everything that touches training rows. Each answer is a sum, so those of many shards add up."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from csboost._core.gbdt.margins import Margins, row_keys
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.calibration import calibration_sums
from csboost._costboost.folds import N_BUCKETS, Folds, buckets_of, place_rows
from csboost._utils.typing import Floats

Sums = NDArray[np.int64]


class Rows(Protocol):
    """One Shard, or something that passes each call to many and adds up their answers."""

    def census(self) -> Floats:
        """The weight in each [class, bucket]."""

    def settle(self, folds: Folds, n_models: int, prior: Floats, unit: float) -> None:
        """Put the rows in their folds, and start every model from `prior`."""

    def start(self, *plan: Any) -> Sums:
        """`Margins.start`."""

    def descend(self, *level: Any) -> Sums:
        """`Margins.descend`."""

    def advance(self, *trees: Any) -> tuple[Sums, Sums]:
        """`Margins.advance`."""

    def keep(self) -> None:
        """Remember the held-out scores as they are now."""

    def calibration_sums(self, slope: float, intercept: Floats) -> Floats:
        """`calibration.calibration_sums` of the scores last kept."""


class Shard:
    """Some rows, perhaps none: their `Columns.bin`, class numbers and positive weights."""

    def __init__(
        self,
        bins: NDArray[np.uint8],
        y: NDArray[np.int32],
        weights: Floats,
        n_classes: int,
        pool: ThreadPool,
    ) -> None:
        self._bins, self._y, self._weights, self._keys = bins, y, weights, row_keys(bins)
        self._n_classes = n_classes
        self._pool = pool

    def census(self) -> Floats:
        cells = self._y * np.intp(N_BUCKETS) + buckets_of(self._keys)
        sums = np.bincount(cells, self._weights, self._n_classes * N_BUCKETS)
        return sums.reshape(-1, N_BUCKETS).astype(np.float64, copy=False)

    def settle(self, folds: Folds, n_models: int, prior: Floats, unit: float) -> None:
        rows, fold, weights, is_common = place_rows(folds, self._keys, self._y, self._weights)
        bins, y, keys = self._bins[rows], self._y[rows], self._keys[rows]
        del self._bins, self._keys, rows
        keys[is_common] = 0  # too heavy to leave out of a round
        held_out = slice(np.searchsorted(fold, np.uint8(n_models)))
        self._y, self._weights = y[held_out], weights[held_out].copy()
        self._margins = Margins(
            bins, y, weights / unit, keys, fold, n_models, self._n_classes, prior, self._pool
        )
        self.keep()

    def start(self, *plan: Any) -> Sums:
        return self._margins.start(*plan)

    def descend(self, *level: Any) -> Sums:
        return self._margins.descend(*level)

    def advance(self, *trees: Any) -> tuple[Sums, Sums]:
        return self._margins.advance(*trees)

    def keep(self) -> None:
        self._kept = self._margins.held_out[: len(self._y)].copy()

    def calibration_sums(self, slope: float, intercept: Floats) -> Floats:
        return calibration_sums(self._kept, self._y, self._weights, slope, intercept)
