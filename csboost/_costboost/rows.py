"""One part of the training rows, sorted into segments, and as one class's model sees it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csboost._core.bins import aligned_bytes
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.binning import BinnedRows
from csboost._costboost.folds import Folds, buckets_of_rows, class_weights_by, spread_rows
from csboost._utils.typing import Floats


@dataclass(frozen=True, eq=False)
class FoldedRows:
    """Binned rows in order of their segments (see `validation`)."""

    bins: list[NDArray[np.uint8]]  # of the features that all classes share
    levels: dict[int, NDArray[np.unsignedinteger]]
    texts: NDArray[np.object_] | None
    y: NDArray[np.unsignedinteger]
    weights: Floats | None
    keys: NDArray[np.uint32]  # decide which rounds draw a row; 0 for one that all rounds do
    segments: NDArray[np.uint8]
    bounds: NDArray[np.intp]  # segment s is the rows from bounds[s] to bounds[s + 1]
    shape: tuple[int, int, int]  # the numbers of periods, folds and classes
    pool: ThreadPool

    @classmethod
    def of(cls, rows: BinnedRows, folds: Folds, n_periods: int) -> Self:
        """Takes the columns out of `rows` one by one, so that they are never all held twice."""
        n_folds = folds.shares.shape[2]
        keys = (rows.keys >> np.uint64(32)).astype(np.uint32)
        order, weights = np.arange(len(keys)), rows.weights
        fold = folds.of_bucket[buckets_of_rows(rows)]
        if len(folds.common) or folds.has_many_patterns:
            weights = np.ones(len(fold)) if weights is None else weights
            common, stand_ins, their_folds, parts = spread_rows(folds, rows.keys, rows.y, weights)
            keys[common] = 0  # too heavy to leave out of a round
            order = np.append(np.delete(order, common), stand_ins)
            fold = np.append(np.delete(fold, common), their_folds)
            weights = np.append(np.delete(weights, common), parts)
        segments = rows.periods[order] * np.uint8(n_folds) + fold
        by_segment = np.argsort(segments, kind="stable")
        order, segments = order[by_segment], segments[by_segment]
        pool, bins, levels = rows.pool or ThreadPool(), dict(enumerate(rows.bins)), rows.levels
        rows.bins, rows.levels = [], {}

        def in_order(columns: dict[int, NDArray[Any]]) -> dict[int, NDArray[Any]]:
            names = list(columns)
            taken = pool.map(lambda j: _take_aligned(columns.pop(j), order), names, len(order))
            return dict(zip(names, taken, strict=True))

        return cls(
            bins=list(in_order(bins).values()),
            levels=in_order(levels),
            texts=None if rows.texts is None else rows.texts[order],
            y=rows.y[order],
            weights=None if weights is None else weights[by_segment],
            keys=keys[order],
            segments=segments,
            bounds=np.searchsorted(segments, np.arange(n_periods * n_folds + 1, dtype=np.uint8)),
            shape=(n_periods, n_folds, rows.n_classes),
            pool=pool,
        )

    def segment_weights(self) -> Floats:
        """[period, fold, class]."""
        n_periods, n_folds, n_classes = self.shape
        sums = class_weights_by(self.segments, n_periods * n_folds, self.y, n_classes, self.weights)
        return sums.reshape(self.shape)

    def weights_of(self, rows: Any = slice(None)) -> Floats:
        return self._all_weights[rows]

    @cached_property
    def _all_weights(self) -> Floats:
        return np.broadcast_to(1.0, len(self.y)) if self.weights is None else self.weights

    def by_row(self, by_segment: NDArray[Any]) -> NDArray[Any]:
        return by_segment.repeat(np.diff(self.bounds))


def _take_aligned(column: NDArray[Any], order: NDArray[np.intp]) -> NDArray[Any]:
    """The kernels' vectors then never lie across two lines of the cache."""
    out = aligned_bytes((len(order), column.itemsize)).view(column.dtype)[:, 0]
    return column.take(order, out=out, mode="clip")


class ClassRows:
    """The rows for a model of one class against the rest. Encoders add to its features."""

    def __init__(self, folded: FoldedRows, positive: int) -> None:
        self.folded = folded
        self.y = (folded.y == positive).view(np.uint8)
        self.features = list(folded.bins)  # each one's bins, in the order of the `FeatureSet`

    def draw(self, shares: Floats) -> NDArray[np.intp]:
        """These shares of the negative and the positive rows, whatever their order or division."""
        limits = np.minimum(shares * 2.0**32, 2**32 - 1).astype(np.uint32)
        return np.flatnonzero(self.folded.keys <= limits[self.y])
