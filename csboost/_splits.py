"""Holding out by time and by group, for CostBoost, the policies, `compare` and `backtest`.

Rows of one moment stay together, and so do the rows of one group. Where both count, a model is
validated on the later rows of some groups and learns from the earlier rows of the others.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csboost._utils.typing import Floats

Mask = NDArray[np.bool_]
Split = tuple[NDArray[np.intp], NDArray[np.intp]]  # the rows to learn from, and those to score

_MAX_HOLDOUTS = 4
_LEAST_CLASS_SHARE = 0.18  # a fifth, with some slack


class Role(IntEnum):
    UNUSED = 0
    TRAIN = 1
    VALIDATE = 2


def roles(is_later: Mask, is_held_group: Mask | None = None) -> NDArray[np.uint8]:
    """The role of each row, or of each block of rows. The two masks are broadcast."""
    by_time = np.where(is_later, Role.VALIDATE, Role.TRAIN).astype(np.uint8)
    if is_held_group is None:
        return by_time
    return np.where(is_later == is_held_group, by_time, Role.UNUSED).astype(np.uint8)


def holdouts(
    is_positive: Mask,
    y: NDArray[Any],
    groups: NDArray[np.intp] | None,
    time: Floats | None,
    share: float,
    seed: int,
) -> Iterator[Mask]:
    """Disjoint masks of about `share` of the rows each, whose complements are all to learn from.

    By time there is only one. So that no row goes unused, a group is as late as its first row.
    """
    if time is not None:
        moments = time if groups is None else _first_times(time, groups)
        starts = later_starts(moments, np.array([share]))
        if not len(starts):
            raise ValueError(
                "No rows can be held out as the latest: time is the same for all of them, or all "
                "groups start at the same time. Pass only one of time and groups, or neither."
            )
        yield moments >= starts[0]
        return
    if groups is None:
        places = _shuffled_within(y, seed)
    else:
        has_positive = np.bincount(groups, is_positive) > 0
        places = _shuffled_within(has_positive.astype(np.intp), seed)[groups]
    for k in range(min(int(1 / share + 1e-9), _MAX_HOLDOUTS)):
        yield (k * share <= places) & (places < (k + 1) * share)


def later_splits(time: Floats, groups: NDArray[Any] | None, n_splits: int) -> Iterator[Split]:
    """Score the later half of the rows, in `n_splits` periods or, with groups, sets of groups.

    Unlike `TimeSeriesSplit`, this takes rows in any order and never parts those of one time.
    """
    if groups is None:
        shares = np.arange(n_splits, 0, -1) / (2 * n_splits)
        starts = later_starts(time, shares)
        for start, stop in zip(starts, np.append(starts, np.inf)[1:], strict=True):
            yield period_split(time, start, stop)
        return
    codes = np.unique(groups, return_inverse=True)[1]
    for start in later_starts(time, np.array([0.5])):
        is_later = time >= start
        later_groups = np.unique(codes[is_later])
        for fold in range(n_splits):
            role = roles(is_later, np.isin(codes, later_groups[fold::n_splits]))
            yield np.flatnonzero(role == Role.TRAIN), np.flatnonzero(role == Role.VALIDATE)


def period_split(
    time: Floats, start: float, stop: float, label_delay: float = 0.0, window: float = np.inf
) -> Split:
    """Score the rows from `start` until `stop`, and learn from those whose labels were known.

    Those are earlier and at least `label_delay` older than `start`, and go back for `window`.
    """
    last_known = start - label_delay
    is_known = (time < start) & (time <= last_known) & (time >= last_known - window)
    return np.flatnonzero(is_known), np.flatnonzero((start <= time) & (time < stop))


def later_starts(time: Floats, shares: Floats) -> Floats:
    """The distinct moments, in order, from which on lie most nearly these shares of the rows.

    The first moment is never one, as it would leave nothing to learn from.
    """
    moments, counts = np.unique(time, return_counts=True)
    if len(moments) < 2:
        return np.empty(0)
    n_later = len(time) - np.cumsum(counts[:-1])
    nearest = [np.abs(n_later - share * len(time)).argmin() for share in shares]
    return moments[1:][np.unique(nearest)]


def later_segments(
    weights: Floats, positive: int, n_models: int, has_groups: bool
) -> NDArray[np.uint8] | None:
    """Roles by [model, segment], from weights by [period, fold, class], which Dask can add up.

    The latest fifth validates, or more if it is short of a class. With groups there is a model for
    each fold of them. None if no division leaves both classes on both sides.
    """
    n_periods, n_folds, _ = weights.shape
    negative = np.delete(weights, positive, axis=2).sum(axis=2)
    two_classes = np.stack([negative, weights[..., positive]], axis=2)
    first_later = _first_later_period(two_classes.sum(axis=1))
    if first_later is None:
        return None
    is_later = np.arange(n_periods)[:, np.newaxis] >= first_later
    if has_groups:
        by_fold = [roles(is_later, np.arange(n_folds) == fold) for fold in range(n_folds)]
        usable = [role.ravel() for role in by_fold if _has_both_classes(role, two_classes)]
        if usable:  # or else time alone must serve
            return np.array(usable)
    by_time = np.broadcast_to(roles(is_later), (n_periods, n_folds))
    return np.tile(by_time.ravel(), (n_models, 1))


def _first_later_period(weights: Floats) -> int | None:
    """The last start that leaves enough of each class on each side, from [period, class]."""
    later = np.cumsum(weights[::-1], axis=0)[::-1] / weights.sum(axis=0)
    least_share = np.minimum(later, 1 - later).min(axis=1).clip(max=_LEAST_CLASS_SHARE).round(12)
    if least_share.max() <= 0:
        return None
    return int(np.flatnonzero(least_share == least_share.max())[-1])


def _has_both_classes(role: NDArray[np.uint8], weights: Floats) -> bool:
    return all(weights[role == side].sum(axis=0).all() for side in (Role.TRAIN, Role.VALIDATE))


def _shuffled_within(strata: NDArray[Any], seed: int) -> Floats:
    """Random places between 0 and 1, evenly spread within each stratum."""
    shuffled = np.random.RandomState(seed).permutation(len(strata))
    order = shuffled[np.argsort(strata[shuffled], kind="stable")]
    sizes, sorted_strata = np.bincount(strata), strata[order]
    ranks = np.arange(len(strata)) - (np.cumsum(sizes) - sizes)[sorted_strata]
    places = np.empty(len(strata))
    places[order] = (ranks + 0.5) / sizes[sorted_strata]
    return places


def _first_times(time: Floats, groups: NDArray[np.intp]) -> Floats:
    first = np.full(groups.max() + 1, np.inf)
    np.minimum.at(first, groups, time)
    return first[groups]
