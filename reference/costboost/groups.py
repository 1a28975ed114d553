"""`groups`: folds that hold whole groups, and how much less a group's rows are worth."""

from math import fsum

from .buckets import N_BUCKETS, N_FOLDS, Buckets, class_totals, first_class, weigh_buckets
from .table import Row


def bucket_of(row: Row) -> int:
    assert row.group is not None
    return row.group % N_BUCKETS


def weigh_groups(rows: list[Row], n_classes: int) -> Buckets:
    return weigh_buckets(((bucket_of(row), row) for row in rows), n_classes)


def group_folds(buckets: Buckets) -> dict[int, int]:
    """Rarest class first, the heaviest groups first, each to the fold with least of that class."""
    totals = class_totals(buckets)
    rarest_first = sorted(range(len(totals)), key=totals.__getitem__)
    fold_of, n_groups = {}, [0] * N_FOLDS
    for place, k in enumerate(rarest_first):
        own = {b: w[k] for b, w in buckets.items() if first_class(w, rarest_first) == place}
        loads = [0.0] * N_FOLDS
        for bucket in sorted(own, key=own.__getitem__, reverse=True):
            if empty := [fold for fold in range(N_FOLDS) if loads[fold] == 0]:
                fold = min(empty, key=n_groups.__getitem__)
            else:
                fold = loads.index(min(loads))
            fold_of[bucket] = fold
            loads[fold] += own[bucket]
            n_groups[fold] += 1
    return fold_of


def design_effect(buckets: Buckets, positive: int) -> float:
    """How many rows of a group make one observation: all if they share a label, and else fewer.

    This is Kish's (1965) 1 + (m - 1) r with the correlation r cubed, since a few large groups that
    differ a little in their rates still teach much within themselves.
    """
    groups = [(fsum(weights), weights[positive]) for weights in buckets.values()]
    total = fsum(size for size, _ in groups)
    rate = fsum(n_positive for _, n_positive in groups) / total
    m = fsum(size**2 for size, _ in groups) / total  # the size of the average row's group
    if m <= 1:
        return 1.0
    variance = fsum((n_positive - rate * size) ** 2 for size, n_positive in groups)
    inflation = variance / (total * rate * (1 - rate))
    r = min(max((inflation - 1) / (m - 1), 0), 1)
    return 1 + (m - 1) * r**3
