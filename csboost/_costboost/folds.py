"""Which fold a row is in, decided by its content and so the same in any order and on any shard.

A hash of a row's bins picks one of many buckets, and the buckets are dealt to the folds class by
class. Equal rows, and so the copies that a weight stands for, stay together: none is validated
by a model that has seen it. The exception is a row that is common in its own right, such as one
of the four rows that two flags allow, or a row of zeros among measurements. Held out whole it could
never be learnt, so its copies are shared among the folds.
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


def buckets_of(keys: NDArray[np.uint64]) -> NDArray[np.intp]:
    return (keys % np.uint64(N_BUCKETS)).astype(np.intp)


def count_distinct(census: NDArray[np.float64]) -> float:
    """About how many different rows there are, from the number of buckets that they leave empty."""
    empty = N_BUCKETS - np.count_nonzero(census.any(axis=0))
    estimate = -N_BUCKETS * np.log(empty / N_BUCKETS) if empty else np.inf
    return float(min(estimate, census.sum()))


def plan_folds(census: NDArray[np.float64], n_folds: int, is_coarse: bool) -> Folds:
    """`census` is the weight in each [class, bucket]; a coarse table has no fine-grained column."""
    used = np.flatnonzero(census.any(axis=0))
    weights = census[:, used]
    present = weights > 0
    rarest_first = np.argsort(present.sum(axis=1), kind="stable")
    order = np.argsort(present[rarest_first].argmax(axis=0), kind="stable")
    of_bucket = np.zeros(N_BUCKETS, np.uint8)
    of_bucket[used[order]] = np.arange(len(used)) % n_folds

    # Copies of one observation agree on its class, and they alone repeat a measurement.
    totals = weights.sum(axis=0)
    repeats = is_coarse and totals.sum() >= _COMMON_COPIES * len(used)
    is_common = (totals >= _COMMON_SHARE * totals.sum()) & (repeats | (present.sum(axis=0) > 1))
    is_common |= _is_spike(weights)
    common, weights = used[is_common], weights[:, is_common, np.newaxis]
    turn = (np.arange(n_folds) - of_bucket[common, np.newaxis]) % n_folds
    dealt = weights // n_folds + np.clip(weights % n_folds - turn, 0, 1)
    return Folds(of_bucket, common, dealt / np.where(weights > 0, weights, 1))


def _is_spike(weights: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The buckets that tower over the others of their class, as an empty form's row may."""
    totals = weights.sum(axis=1, keepdims=True)
    n_others = np.count_nonzero(weights, axis=1, keepdims=True) - 1
    towers = weights * n_others >= _SPIKE_HEIGHT * (totals - weights)
    return np.any(towers & (weights > _SPIKE_SHARE * totals), axis=0)


def place_rows(
    folds: Folds, keys: NDArray[np.uint64], y: NDArray[np.int32], weights: NDArray[np.float64]
) -> tuple[NDArray[np.intp], NDArray[np.uint8], NDArray[np.float64], NDArray[np.bool_]]:
    """One shard's (row, fold, weight, is common), sorted by fold and class.

    The equal rows of a common bucket are merged, and then listed once for each of their folds.
    """
    buckets = buckets_of(keys)
    is_shared = np.isin(buckets, folds.common, kind="table")
    whole, shared = np.flatnonzero(~is_shared), np.flatnonzero(is_shared)
    _, first, group = np.unique(
        keys[shared] + y[shared].astype(np.uint64), return_index=True, return_inverse=True
    )
    merged = shared[first]
    parts = folds.shares[y[merged], np.searchsorted(folds.common, buckets[merged])]
    parts *= np.bincount(group, weights[shared])[:, np.newaxis]
    which, fold_of_part = np.nonzero(parts)

    rows = np.concatenate([whole, merged[which]])
    fold = np.concatenate([folds.of_bucket[buckets[whole]], fold_of_part.astype(np.uint8)])
    weight = np.concatenate([weights[whole], parts[which, fold_of_part]])
    order = np.lexsort((y[rows].astype(np.uint16), fold))
    return rows[order], fold[order], weight[order], order >= len(whole)
