"""Each row's fold, decided by its content or its group, and so the same in any order.

A hash picks one of many buckets, and the buckets go to the folds class by class. Equal rows, and so
the copies that a weight stands for, stay together: none is validated by a model that has seen it.

A frequent pattern is the exception, such as one of the four rows that two flags allow, or a row of
zeros among measurements. Held out whole it could never be learnt, so it is spread over the folds.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from csboost._costboost.binning import BinnedRows
from csboost._utils.typing import Floats

N_BUCKETS = 1 << 15
_FEW_PATTERNS = N_BUCKETS // 4
_COMMON_SHARE = 1 / 1024
_COMMON_COPIES = 4
_MANY_ROWS = 20
_SPIKE_SHARE = 1 / 16
_SPIKE_HEIGHT = 10


@dataclass(frozen=True, eq=False)
class Folds:
    of_bucket: NDArray[np.uint8]
    common: NDArray[np.intp]  # the buckets that are shared, in order
    shares: NDArray[np.float64]  # [class, common bucket, fold]
    # Whether there may be more frequent patterns than buckets can tell apart.
    has_many_patterns: bool = False
    class_order: NDArray[np.intp] | None = None  # in which they take their turns


def buckets_of(keys: NDArray[np.unsignedinteger]) -> NDArray[np.uint16]:
    return keys.astype(np.uint16) % np.uint16(N_BUCKETS)


def buckets_of_rows(rows: BinnedRows) -> NDArray[np.uint16]:
    return buckets_of(rows.keys if rows.groups is None else rows.groups)


def weigh_buckets(rows: BinnedRows) -> Floats:
    """The `bucket_weights` and the `hash_sums` of `plan_folds`, for one part of the rows."""
    buckets = buckets_of_rows(rows)
    hashes = (rows.keys >> np.uint64(44)).astype(np.float64)
    if rows.weights is not None:
        hashes *= rows.weights
    return np.array(
        [
            class_weights_by(buckets, N_BUCKETS, rows.y, rows.n_classes, weights).T
            for weights in (rows.weights, hashes)
        ]
    )


def class_weights_by(
    places: NDArray[np.integer],
    n_places: int,
    y: NDArray[np.integer],
    n_classes: int,
    weights: Floats | None,
) -> Floats:
    """[place, class]."""
    cells = np.multiply(places, n_classes, dtype=np.intp)
    cells += y
    sums = np.bincount(cells, weights, n_places * n_classes)
    return sums.reshape(n_places, n_classes).astype(np.float64, copy=False)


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
    loads, counts = [0.0] * n_folds, [0] * n_folds
    last = -1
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


def plan_folds(
    bucket_weights: NDArray[np.float64],
    hash_sums: NDArray[np.float64],
    n_folds: int,
    is_coarse: bool,
    has_many_categories: bool,
) -> Folds:
    """A coarse table has no fine-grained number.

    `bucket_weights` is [class, bucket]. `hash_sums` are the same sums times a second hash, which
    tells one row in two classes from two rows that only share a bucket.
    """
    used = np.flatnonzero(bucket_weights.any(axis=0))
    weights = bucket_weights[:, used]
    present = weights > 0
    rarest_first = np.lexsort((weights.sum(axis=1), present.sum(axis=1)))
    order = np.argsort(present[rarest_first].argmax(axis=0), kind="stable")
    of_bucket = np.zeros(N_BUCKETS, np.uint8)
    of_bucket[used[order]] = np.arange(len(used)) % n_folds

    means = hash_sums[:, used] / np.where(present, weights, np.nan)
    is_mixed = (present.sum(axis=0) > 1) & (
        np.nanmax(means, axis=0) - np.nanmin(means, axis=0) < 1e-3
    )
    heaviest_first = np.argsort(-weights.sum(axis=1), kind="stable")
    # Copies of one observation agree on its class, and they alone repeat a measurement.
    totals = weights.sum(axis=0)
    repeats = is_coarse and not has_many_categories and totals.sum() >= _COMMON_COPIES * len(used)
    is_common = (totals >= _COMMON_SHARE * totals.sum()) & (repeats | is_mixed)
    is_common |= _is_spike(weights)
    is_common |= len(used) <= _FEW_PATTERNS and _are_patterns(weights, is_mixed)
    common, copies = used[is_common], _as_observations(weights)[:, is_common]
    spread = _take_turns(copies, of_bucket[common], heaviest_first, n_folds)
    shares = spread / np.where(copies > 0, copies, 1)[..., np.newaxis]
    return Folds(of_bucket, common, shares, is_coarse and len(used) > _FEW_PATTERNS, heaviest_first)


def _as_observations(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Where many of a class's rows have its least weight, that is the weight of one observation."""
    least = np.where(weights > 0, weights, np.inf).min(axis=1, keepdims=True)
    is_unit = (np.abs(weights / least - 1) < 1e-9).sum(axis=1, keepdims=True) >= _MANY_ROWS
    return np.where(is_unit & (least > 1), (weights / least.clip(1)).round(9), weights)


def _take_turns(
    weights: NDArray[np.float64], firsts: NDArray[np.integer], order: NDArray[np.intp], n_folds: int
) -> NDArray[np.float64]:
    """From [class, pattern] to [class, pattern, fold], as if its copies went round the folds.

    Each class, in `order`, goes on where the last left off, so that the count in a fold says
    nothing of its classes.
    """
    earlier = (np.cumsum(weights[order], axis=0) - weights[order])[np.argsort(order)]
    turn = (np.arange(n_folds) - (firsts + np.floor(earlier % n_folds))[..., np.newaxis]) % n_folds
    weights = weights[..., np.newaxis]
    return weights // n_folds + np.clip(weights % n_folds - turn, 0, 1)


def _are_patterns(weights: NDArray[np.float64], is_mixed: NDArray[np.bool_]) -> bool:
    """Whether equal rows so often differ in class that they cannot be copies.

    That is so in a table of one column of merchants. `weights` is [class, bucket or pattern].
    """
    totals, of_class = weights.sum(axis=0), weights.sum(axis=1)
    rarest = weights[np.where(of_class > 0, of_class, np.inf).argmin()]
    return bool(rarest[is_mixed].sum() > 0.3 * rarest.sum() and totals.sum() >= 2 * len(totals))


def _is_spike(weights: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The buckets far heavier than the others of their class, as an empty form's row may be."""
    totals = weights.sum(axis=1, keepdims=True)
    n_others = np.count_nonzero(weights, axis=1, keepdims=True) - 1
    is_heavy = weights * n_others >= _SPIKE_HEIGHT * (totals - weights)
    return np.any(is_heavy & (weights > _SPIKE_SHARE * totals), axis=0)


def spread_rows(
    folds: Folds, keys: NDArray[np.uint64], y: NDArray[np.integer], weights: NDArray[np.float64]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.uint8], NDArray[np.float64]]:
    """The rows of frequent patterns, and (row, fold, weight) of what takes their place.

    One of each set of equal rows stands for them all, once for each of its folds.
    """
    if folds.has_many_patterns and (found := _spread_all(folds, keys, y, weights)) is not None:
        return found
    rows = np.flatnonzero(np.isin(buckets_of(keys), folds.common, kind="table"))
    _, first, copy_of = np.unique(keys[rows] + y[rows], return_index=True, return_inverse=True)
    first = rows[first]
    parts = folds.shares[y[first], np.searchsorted(folds.common, buckets_of(keys[first]))]
    parts *= np.bincount(copy_of, weights[rows])[:, np.newaxis]
    which, fold = np.nonzero(parts)
    return rows, first[which], fold.astype(np.uint8), parts[which, fold]


def _spread_all(
    folds: Folds, keys: NDArray[np.uint64], y: NDArray[np.integer], weights: NDArray[np.float64]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.uint8], NDArray[np.float64]] | None:
    """Judged on these rows alone, so that on a cluster it depends on how they are divided."""
    n_classes, _, n_folds = folds.shares.shape
    patterns, places = np.unique(keys, return_inverse=True)
    if weights.sum() < 2 * len(patterns) or n_classes * len(patterns) > 4 * len(keys):
        return None
    cells = np.multiply(y, len(patterns), dtype=np.intp) + places
    sums = (
        np.bincount(cells, weights, n_classes * len(patterns)).reshape(n_classes, -1).astype(float)
    )
    if folds.class_order is None or not _are_patterns(sums, (sums > 0).sum(axis=0) > 1):
        return None
    parts = _take_turns(
        sums, folds.of_bucket[buckets_of(patterns)], folds.class_order, n_folds
    ).reshape(-1, n_folds)
    row_of = np.zeros(len(parts), np.intp)
    row_of[cells] = np.arange(len(keys))
    which, fold = np.nonzero(parts)
    return np.arange(len(keys)), row_of[which], fold.astype(np.uint8), parts[which, fold]
