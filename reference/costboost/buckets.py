"""Rows go to the folds by the bucket. A hash of a row, or of its group, picks its bucket."""

from collections.abc import Iterable
from math import fsum

from .maths import sum_by
from .table import Row

N_FOLDS, N_BUCKETS = 5, 2**15

Buckets = dict[int, list[float]]  # the weight of each class in each bucket that has rows


def weigh_buckets(rows: Iterable[tuple[int, Row]], n_classes: int) -> Buckets:
    """Each row comes with its bucket. The result is in order of bucket."""
    weight_of = sum_by(((bucket, row.label), row.weight) for bucket, row in rows)
    return {
        bucket: [weight_of.get((bucket, k), 0.0) for k in range(n_classes)]
        for bucket in sorted({bucket for bucket, _ in weight_of})
    }


def class_totals(buckets: Buckets) -> list[float]:
    return [fsum(of_class) for of_class in zip(*buckets.values(), strict=True)]


def class_counts(buckets: Buckets) -> list[int]:
    """How many buckets each class is in."""
    return [sum(w > 0 for w in of_class) for of_class in zip(*buckets.values(), strict=True)]


def first_class(weights: list[float], order: list[int]) -> int:
    """The place in `order` of the first class that a bucket holds."""
    return next(place for place, k in enumerate(order) if weights[k] > 0)
