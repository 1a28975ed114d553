"""Each row's fold, decided by its content or its group, and so the same in any order.

A hash picks one of many buckets, and the buckets go to the folds class by class. Equal rows, and so
the copies that a weight stands for, stay together: none is validated by a model that has seen it.

A frequent pattern is the exception, such as one of the four rows that two flags allow, or a row of
zeros among measurements. Held out whole it could never be learnt, so it is spread over the folds.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

N_BUCKETS = 1 << 15
_COMMON_SHARE = 1 / 1024
_COMMON_COPIES = 4
_SPIKE_SHARE = 1 / 16
_SPIKE_HEIGHT = 10


@dataclass(frozen=True, eq=False)
class Folds:
    of_bucket: NDArray[np.uint8]
    common: NDArray[np.intp]  # the buckets that are shared, in order
    shares: NDArray[np.float64]  # [class, common bucket, fold]


def buckets_of(keys: NDArray[np.unsignedinteger]) -> NDArray[np.uint16]:
    return keys.astype(np.uint16) % np.uint16(N_BUCKETS)


def plan_group_folds(bucket_weights: NDArray[np.float64], n_folds: int) -> Folds:
    """The heaviest groups of each class go first, each to the fold with least of that class."""
    used = np.flatnonzero(bucket_weights.any(axis=0))
    if len(used) < 2:
        raise ValueError("groups holds only one group, and validation needs at least two.")
    weights = bucket_weights[:, used]
    rarest_first = np.argsort(weights.sum(axis=1), kind="stable")
    rank = (weights[rarest_first] > 0).argmax(axis=0)
    own = weights[rarest_first[rank], np.arange(len(used))]
    order = np.lexsort((-own, rank))
    of_bucket = np.zeros(N_BUCKETS, np.uint8)
    loads, counts, last = [0.0] * n_folds, [0] * n_folds, -1
    for bucket, k, weight in zip(*(a[order].tolist() for a in (used, rank, own)), strict=True):
        if k != last:  # a new class starts with the folds that have fewest groups
            loads, last = [count * 1e-300 for count in counts], k
        of_bucket[bucket] = fold = loads.index(min(loads))
        loads[fold] += weight
        counts[fold] += 1
    return Folds(of_bucket, np.empty(0, np.intp), np.empty((len(weights), 0, n_folds)))


def design_effect(bucket_weights: NDArray[np.float64], positive: int) -> float:
    """How many rows of a group make one observation: all if they share a label, and else fewer.

    This is Kish's (1965) 1 + (m - 1) r with the correlation r cubed, since a few large groups that
    differ a little in their rates still teach much within themselves.
    """
    used = bucket_weights[:, bucket_weights.any(axis=0)]
    sizes, total = used.sum(axis=0), used.sum()
    rate, mean_size = used[positive].sum() / total, (sizes * (sizes / total)).sum()
    if not 0 < rate < 1 or mean_size <= 1:
        return 1.0
    inflation = ((used[positive] - rate * sizes) ** 2).sum() / (total * rate * (1 - rate))
    return float(1 + (mean_size - 1) * np.clip((inflation - 1) / (mean_size - 1), 0, 1) ** 3)


def plan_folds(bucket_weights: NDArray[np.float64], n_folds: int, is_coarse: bool) -> Folds:
    """`bucket_weights` is [class, bucket]; a coarse table has no fine-grained column."""
    used = np.flatnonzero(bucket_weights.any(axis=0))
    weights = bucket_weights[:, used]
    present = weights > 0
    rarest_first = np.argsort(present.sum(axis=1), kind="stable")
    order = np.argsort(present[rarest_first].argmax(axis=0), kind="stable")
    of_bucket = np.zeros(N_BUCKETS, np.uint8)
    of_bucket[used[order]] = np.arange(len(used)) % n_folds

    # Copies of one observation agree on its class, and they alone repeat a measurement.
    totals = weights.sum(axis=0)
    repeats = is_coarse and totals.sum() >= _COMMON_COPIES * len(used)
    is_common = (totals >= _COMMON_SHARE * totals.sum()) & (repeats | (present.sum(axis=0) > 1))
    is_common |= _is_spike(weights) | _are_patterns(weights)
    common, weights = used[is_common], weights[:, is_common, np.newaxis]
    # Each class goes on where the last left off, so a fold's count says nothing of its classes.
    first = of_bucket[common, np.newaxis] + np.floor(
        (np.cumsum(weights, axis=0) - weights) % n_folds
    )
    turn = (np.arange(n_folds) - first) % n_folds
    spread = weights // n_folds + np.clip(weights % n_folds - turn, 0, 1)
    return Folds(of_bucket, common, spread / np.where(weights > 0, weights, 1))


def _are_patterns(weights: NDArray[np.float64]) -> bool:
    """Whether equal rows so often differ in class that they cannot be copies.

    That is so in a table of one column of merchants. It can be told only while buckets are mostly
    free, so that different rows seldom share one.
    """
    totals, chance = weights.sum(axis=0), weights.shape[1] / N_BUCKETS
    rarest = weights[weights.sum(axis=1).argmin()]
    mixed = rarest[rarest < totals].sum() / rarest.sum()
    return bool(chance <= 0.25 and totals.sum() >= 2 * len(totals) and mixed > chance + 0.3)


def _is_spike(weights: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The buckets that tower over the others of their class, as an empty form's row may."""
    totals = weights.sum(axis=1, keepdims=True)
    n_others = np.count_nonzero(weights, axis=1, keepdims=True) - 1
    towers = weights * n_others >= _SPIKE_HEIGHT * (totals - weights)
    return np.any(towers & (weights > _SPIKE_SHARE * totals), axis=0)


def spread_rows(
    folds: Folds, keys: NDArray[np.uint64], y: NDArray[np.integer], weights: NDArray[np.float64]
) -> tuple[NDArray[np.intp], NDArray[np.uint8], NDArray[np.float64]]:
    """For rows in common buckets: one of each set of equal rows, once for each of its folds.

    Returns (row, fold, weight).
    """
    _, first, copy_of = np.unique(
        keys + y.astype(np.uint64), return_index=True, return_inverse=True
    )
    parts = folds.shares[y[first], np.searchsorted(folds.common, buckets_of(keys[first]))]
    parts *= np.bincount(copy_of, weights)[:, np.newaxis]
    which, fold = np.nonzero(parts)
    return first[which], fold.astype(np.uint8), parts[which, fold]
