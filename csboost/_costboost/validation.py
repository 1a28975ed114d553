"""Which rows each model learns from, and which it is validated on.

The rows are divided into segments, numbered `period * n_folds + fold`. Without `time` there is
one period. With `groups`, a fold holds whole groups.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from csboost._core.gbdt.statistics import mix
from csboost._data.groups_and_time import distinct_groups
from csboost._splits import Role, later_segments
from csboost._utils.typing import Floats

N_FOLDS, N_PERIODS = 5, 20


def read_groups(groups: Any, n_rows: int) -> NDArray[np.uint64]:
    """A hash of each row's group, which is the same in any part of a table."""
    distinct, inverse = distinct_groups(groups, n_rows)
    texts = (str(group).encode(errors="surrogatepass") for group in distinct)
    keys = np.fromiter(map(crc32, texts), np.uint64, len(distinct))
    mix(keys)
    return keys[inverse]


def period_edges(time: Floats | None, weights: Floats) -> Floats:
    """The last time of each period but the last.

    Tied times share a period, and a time that would fill two has one to itself.
    """
    if time is None:
        return np.empty(0)
    levels = np.arange(1, N_PERIODS) / N_PERIODS * (1 - 1e-9)
    times, inverse = np.unique(time, return_inverse=True)
    up_to = np.cumsum(np.bincount(inverse, weights))
    ends, n_filled = np.unique(np.searchsorted(up_to, levels * up_to[-1]), return_counts=True)
    ends = np.union1d(ends, ends[n_filled > 1] - 1)
    return times[ends[(ends >= 0) & (ends < len(times) - 1)]]


class SegmentRun(NamedTuple):
    """Neighbouring segments of one period, as one model scores them."""

    model: int
    period: int
    start: int
    stop: int


@dataclass(frozen=True, eq=False)
class Segments:
    weights: Floats  # [period, fold, class]
    has_groups: bool

    def order_in_time(self) -> NDArray[np.intp]:
        """Each segment's rank. Target statistics draw on the segments of lower rank.

        A large period, which is one tied time, has little to draw on unless much comes before it.
        Its folds then take turns, none being later than another.
        """
        shares = self.weights.sum(axis=(1, 2)) / self.weights.sum()
        is_divided = (shares > 3 / N_PERIODS) & (shares > 0.6 * np.cumsum(shares))
        is_divided[-1] = False  # it stands for the rows to come, which see only the past
        is_next = is_divided[:, np.newaxis] | (np.arange(self.weights.shape[1]) == 0)
        return np.cumsum(is_next) - 1

    def slots(self) -> tuple[NDArray[np.intp], int]:
        """Each segment's slot for target statistics, and the folds in a period of slots."""
        n_periods, n_folds, _ = self.weights.shape
        if n_periods > 1 and not self.has_groups:
            return self.order_in_time(), 1
        return self.order_in_time() * n_folds + np.tile(np.arange(n_folds), n_periods), n_folds

    def coarse_slots(self) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """Each segment's slot among at most ten, and as [slot, slot] those that each one sees."""
        ranks = self.order_in_time()
        n_ranks, folds = ranks[-1] + 1, np.arange(len(ranks)) % N_FOLDS
        by_time = n_ranks > 1
        by_fold = not by_time or self.has_groups
        if not by_fold:
            n_folds = 1
        elif by_time:
            n_folds = 2
        else:
            n_folds = N_FOLDS
        slots = ranks * N_FOLDS // n_ranks * n_folds + folds % n_folds
        period, fold = np.divmod(np.arange(slots.max() + 1)[:, np.newaxis], n_folds)
        sees = np.ones((len(period), len(period)), np.uint8)
        if by_time:
            sees &= period > period.T
        if by_fold:
            sees &= fold != fold.T
        return slots.astype(np.uint8), sees

    def cross_validation(self, n_models: int) -> NDArray[np.uint8]:
        """[model, segment]: model m holds out fold m. With few groups, some folds are empty."""
        n_periods, n_folds, _ = self.weights.shape
        held = np.flatnonzero(self.weights.any(axis=(0, 2)))[:n_models, np.newaxis]
        roles = np.where(np.arange(n_folds) == held, Role.VALIDATE, Role.TRAIN)
        return np.tile(roles, n_periods).astype(np.uint8)

    def later_rows(self, positive: int, n_models: int) -> NDArray[np.uint8] | None:
        """[model, segment], as `later_segments` divides them; None if it cannot."""
        return later_segments(self.weights, positive, n_models, self.has_groups)

    def validates_later_rows(self, roles: NDArray[np.uint8]) -> bool:
        """Whether these roles hold out no row of the first period."""
        return not (roles[:, : self.weights.shape[1]] == Role.VALIDATE).any()

    def runs(self, is_marked: NDArray[np.bool_]) -> list[SegmentRun]:
        """Those of a [model, segment] mask."""
        n_periods, n_folds, _ = self.weights.shape
        by_period = is_marked.reshape(-1, n_periods, n_folds)
        ends = np.argwhere(np.diff(by_period, prepend=False, append=False)).tolist()
        return [
            SegmentRun(model, period, period * n_folds + start, period * n_folds + stop)
            for (model, period, start), (_, _, stop) in zip(ends[::2], ends[1::2], strict=True)
        ]

    def all_rows(self, n_models: int) -> NDArray[np.uint8]:
        return np.full((n_models, self.weights[..., 0].size), Role.TRAIN, np.uint8)

    def class_weights(self, positive: int, is_counted: NDArray[np.bool_] | None = None) -> Floats:
        """The negative and the positive weight of all segments, or of a [model, segment] mask."""
        counts = 1 if is_counted is None else is_counted.sum(axis=0)[:, np.newaxis]
        weights = (counts * self.weights.reshape(-1, self.weights.shape[2])).sum(axis=0)
        return np.array([np.delete(weights, positive).sum(), weights[positive]])
