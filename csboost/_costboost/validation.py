"""Which rows each model learns from, and which it is validated on.

The rows are divided into segments, numbered `period * n_folds + fold`. Without `time` there is
one period. With `groups`, a fold holds whole groups.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from csboost._core.gbdt.statistics import mix
from csboost._data.groups_and_time import distinct_groups
from csboost._utils.typing import Floats

N_FOLDS, N_PERIODS = 5, 20
_VALIDATION_SHARE = 0.18  # of each class: a fifth, with some slack


class Role(IntEnum):
    UNUSED = 0
    TRAIN = 1
    VALIDATE = 2


def read_groups(groups: Any, n_rows: int) -> NDArray[np.uint64]:
    """A hash of each row's group, which is the same in any part of a table."""
    distinct, inverse = distinct_groups(groups, n_rows)
    texts = (str(group).encode(errors="surrogatepass") for group in distinct)
    keys = np.fromiter(map(crc32, texts), np.uint64, len(distinct))
    mix(keys)
    return keys[inverse]


def period_edges(time: Floats | None, weights: Floats) -> Floats:
    """The last time of each period but the last. Tied times share a period."""
    if time is None:
        return np.empty(0)
    levels = np.arange(1, N_PERIODS) / N_PERIODS * (1 - 1e-9)
    order = np.argsort(time)
    up_to = np.cumsum(weights[order])
    edges = np.unique(time[order][np.searchsorted(up_to, levels * up_to[-1])])
    return edges[edges < time.max()] if edges[0] < time.max() else np.unique(time)[-2:-1]


@dataclass(frozen=True, eq=False)
class Segments:
    weights: Floats  # [period, fold, class]
    has_groups: bool

    def slots(self) -> tuple[NDArray[np.intp], int]:
        """Each segment's slot for target statistics, and the folds in a period of slots."""
        n_periods, n_folds, _ = self.weights.shape
        if n_periods > 1 and not self.has_groups:
            return np.arange(n_periods).repeat(n_folds), 1
        return np.arange(n_periods * n_folds), n_folds

    def cross_validation(self, n_models: int) -> NDArray[np.uint8]:
        """[model, segment]: model m holds out fold m. With few groups, some folds are empty."""
        n_periods, n_folds, _ = self.weights.shape
        held = np.flatnonzero(self.weights.any(axis=(0, 2)))[:n_models, np.newaxis]
        roles = np.where(np.arange(n_folds) == held, Role.VALIDATE, Role.TRAIN)
        return np.tile(roles, n_periods).astype(np.uint8)

    def later_rows(self, positive: int, n_models: int) -> NDArray[np.uint8] | None:
        """[model, segment]: the latest fifth validates, or more if it is short of a class.

        With groups there is a model for each fold, which validates on the later rows of that fold
        and learns from the earlier rows of the others.
        None if no division leaves both classes on both sides.
        """
        n_periods, n_folds, _ = self.weights.shape
        others = np.delete(self.weights, positive, axis=2).sum(axis=2)
        weights = np.stack([others, self.weights[..., positive]], axis=2)
        later = np.cumsum(weights.sum(axis=1)[::-1], axis=0)[::-1] / weights.sum(axis=(0, 1))
        least = later.min(axis=1)
        starts = np.flatnonzero((least > 0) & (later.max(axis=1) < 1 - 1e-12))
        if not len(starts):
            return None
        enough = starts[least[starts] >= _VALIDATION_SHARE]
        is_late = np.arange(n_periods)[:, np.newaxis] >= (enough[-1] if len(enough) else starts[0])
        roles = np.where(is_late, Role.VALIDATE, np.full((n_models, 1, n_folds), Role.TRAIN))
        if self.has_groups:
            is_held = np.arange(n_folds) == np.arange(n_folds)[:, np.newaxis, np.newaxis]
            apart = np.where(is_late == is_held, roles[0], Role.UNUSED)
            # If no fold has both classes on both sides, time alone must serve.
            has_both = [
                (apart == role)[..., np.newaxis] * weights for role in (Role.TRAIN, Role.VALIDATE)
            ]
            is_usable = np.all([one.sum(axis=(1, 2)).all(axis=1) for one in has_both], axis=0)
            roles = apart[is_usable] if is_usable.any() else roles
        return roles.reshape(len(roles), -1).astype(np.uint8)

    def all_rows(self, n_models: int) -> NDArray[np.uint8]:
        return np.full((n_models, self.weights[..., 0].size), Role.TRAIN, np.uint8)

    def class_weights(self, positive: int, is_counted: NDArray[np.bool_] | None = None) -> Floats:
        """The negative and the positive weight of all segments, or of a [model, segment] mask."""
        counts = 1 if is_counted is None else is_counted.sum(axis=0)[:, np.newaxis]
        weights = (counts * self.weights.reshape(-1, self.weights.shape[2])).sum(axis=0)
        return np.array([np.delete(weights, positive).sum(), weights[positive]])
