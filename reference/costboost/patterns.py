"""Frequent patterns: rows that are equal by nature, and are not copies of one observation.

Two flags allow only four different rows. Held out whole, such a row could never be learnt, so its
copies go round the folds.
"""

from collections import Counter
from math import fsum, isclose

from .buckets import N_BUCKETS, N_FOLDS, Buckets, class_counts, class_totals, weigh_buckets
from .table import Row

COARSE_BINS = 32  # a number with no more is too coarse to tell two observations apart
FEW_PATTERNS = N_BUCKETS // 4  # beyond so many, patterns often share a bucket

Hashed = list[tuple[int, Row]]  # each row with the hash of its pattern


def spread_frequent_patterns(
    hashed: Hashed,
    buckets: Buckets,
    fold_of: dict[int, int],
    is_coarse: bool,
    has_many_categories: bool,
) -> tuple[list[Row], Hashed]:
    """The rows that take the place of the frequent patterns, and the rows that are left."""
    totals = class_totals(buckets)
    heaviest_first = sorted(range(len(totals)), key=lambda k: -totals[k])
    patterns = weigh_buckets(hashed, len(totals))
    mixed_patterns = {h for h, weights in patterns.items() if has_several_classes(weights)}
    if (
        is_coarse
        and len(buckets) > FEW_PATTERNS
        and len(totals) * len(patterns) <= 4 * len(hashed)
        and are_all_patterns(patterns, mixed_patterns)
    ):
        copies_of = patterns
    else:
        n_patterns = Counter(h % N_BUCKETS for h in patterns)
        mixed = {h % N_BUCKETS for h in mixed_patterns if n_patterns[h % N_BUCKETS] == 1}
        frequent = frequent_buckets(buckets, mixed, is_coarse and not has_many_categories)
        copies = as_observations(buckets)
        copies_of = {h: copies[h % N_BUCKETS] for h in patterns if h % N_BUCKETS in frequent}

    spread = []
    stand_ins = {(h, row.label): row for h, row in reversed(hashed) if h in copies_of}
    for (h, k), row in stand_ins.items():
        shares = take_turns(copies_of[h], k, heaviest_first, fold_of[h % N_BUCKETS])
        for fold, share in shares.items():
            # With the key 0 it is drawn for every tree, as it is too heavy to leave out.
            spread.append(row._replace(weight=share * patterns[h][k], fold=fold, key=0))
    return spread, [(h, row) for h, row in hashed if h not in copies_of]


def has_several_classes(weights: list[float]) -> bool:
    return sum(weight > 0 for weight in weights) > 1


def are_all_patterns(buckets: Buckets, mixed: set[int]) -> bool:
    """Whether equal rows so often differ in class that they cannot be copies."""
    totals = class_totals(buckets)
    rarest = totals.index(min(totals))
    in_mixed = fsum(buckets[bucket][rarest] for bucket in mixed)
    return fsum(totals) >= 2 * len(buckets) and in_mixed > 0.3 * totals[rarest]


def frequent_buckets(buckets: Buckets, mixed: set[int], allows_few_rows: bool) -> set[int]:
    """`mixed` are the buckets of one pattern in several classes. Copies agree on their class."""
    if len(buckets) <= FEW_PATTERNS and are_all_patterns(buckets, mixed):
        return set(buckets)
    totals, counts = class_totals(buckets), class_counts(buckets)
    total = fsum(totals)
    must_repeat = allows_few_rows and total >= 4 * len(buckets)

    def is_common(bucket: int) -> bool:
        return fsum(buckets[bucket]) >= total / 1024 and (must_repeat or bucket in mixed)

    def is_heavy(k: int, weight: float) -> bool:
        """Whether it weighs ten times the mean of its class's others, as an empty form may."""
        return weight > totals[k] / 16 and weight * (counts[k] - 1) >= 10 * (totals[k] - weight)

    return {
        bucket
        for bucket, weights in buckets.items()
        if is_common(bucket) or any(is_heavy(k, weight) for k, weight in enumerate(weights))
    }


def as_observations(buckets: Buckets) -> Buckets:
    """Where 20 of a class's buckets have its least weight, that is the weight of one row."""
    units = []
    for of_class in zip(*buckets.values(), strict=True):
        least = min(weight for weight in of_class if weight > 0)
        is_unit = least > 1 and sum(isclose(weight, least) for weight in of_class) >= 20
        units.append(least if is_unit else 1)
    return {
        bucket: [round(weight / unit, 9) for weight, unit in zip(weights, units, strict=True)]
        for bucket, weights in buckets.items()
    }


def take_turns(copies: list[float], k: int, order: list[int], first_fold: int) -> dict[int, float]:
    """The share of a pattern's copies of class k that each fold gets, as they go round.

    Each class, in `order`, goes on where the last left off, so that the count in a fold says
    nothing of its classes.
    """
    start = first_fold + int(fsum(copies[earlier] for earlier in order[: order.index(k)]))
    whole_turns, left_over = divmod(copies[k], N_FOLDS)
    shares = {}
    for turn in range(N_FOLDS):
        if n := whole_turns + min(max(left_over - turn, 0), 1):
            shares[(start + turn) % N_FOLDS] = n / copies[k]
    return shares
