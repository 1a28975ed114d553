"""Which rows each model learns from, and which it is validated on."""

from typing import NamedTuple

from .buckets import N_FOLDS
from .table import Row, class_weights

VALIDATION_SHARE = 0.18  # of each class: a fifth, with some slack


class Division(NamedTuple):
    """One model's rows, by their positions."""

    train: list[int]
    validate: list[int]


def cross_validation(rows: list[Row], n_models: int) -> list[Division]:
    """Each model holds out one fold. With few groups, some folds are empty."""
    return [
        Division(
            [i for i, row in enumerate(rows) if row.fold != fold],
            [i for i, row in enumerate(rows) if row.fold == fold],
        )
        for fold in sorted({row.fold for row in rows})[:n_models]
    ]


def all_rows(rows: list[Row], n_models: int) -> list[Division]:
    return [Division(list(range(len(rows))), [])] * n_models


def later_rows(rows: list[Row], n_models: int = 1) -> list[Division] | None:
    """The latest rows validate. None if no point in time has both classes on both sides.

    With groups there is a model for each fold, which validates on the later rows of that fold and
    learns from the earlier rows of the others.
    """
    start = first_late_period(rows)
    if start is None:
        return None
    early = [i for i, row in enumerate(rows) if row.period < start]
    late = [i for i, row in enumerate(rows) if row.period >= start]
    by_time = [Division(early, late)] * n_models
    if rows[0].group is None:
        return by_time

    def has_both_classes(positions: list[int]) -> bool:
        return len({rows[i].label for i in positions}) == 2

    by_fold = [
        Division([i for i in early if rows[i].fold != k], [i for i in late if rows[i].fold == k])
        for k in range(N_FOLDS)
    ]
    return [division for division in by_fold if all(map(has_both_classes, division))] or by_time


def first_late_period(rows: list[Row]) -> int | None:
    """The latest start that leaves a fifth of each class on each side, or as much as any does."""
    totals = class_weights(rows, 2)

    def least_share(start: int) -> float:
        late = class_weights([row for row in rows if row.period >= start], 2)
        shares = [weight / total for weight, total in zip(late, totals, strict=True)]
        return round(min(VALIDATION_SHARE, *shares, *(1 - share for share in shares)), 12)

    start = max(sorted({row.period for row in rows}, reverse=True), key=least_share)
    return start if least_share(start) > 0 else None
