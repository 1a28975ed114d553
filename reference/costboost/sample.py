"""The sample that places the bins and the periods. It does not depend on the order of the rows."""

from math import fsum
from typing import NamedTuple

from .hashing import row_hash
from .maths import sum_by
from .table import Row

SAMPLE_ROWS, LEAST_PER_CLASS = 2**15, 64


class Sample(NamedTuple):
    rows: list[Row]  # in order of class and hash, and weighted to stand for the whole table
    n_distinct: list[float]  # rows in each class; an estimate if the sample is not all of them


def draw_sample(rows: list[Row], n_classes: int) -> Sample:
    """Of each class, the distinct rows with the least hashes. A rare class is there whole."""
    per_class = max(SAMPLE_ROWS // n_classes, LEAST_PER_CLASS)
    sample, n_distinct = [], []
    for k in range(n_classes):
        hashed = [(content_hash(row), row) for row in rows if row.label == k]
        row_of = dict(hashed)
        weight_of = sum_by((hash_, row.weight) for hash_, row in hashed)
        least = sorted(row_of)[:per_class]
        scale = fsum(weight_of.values()) / fsum(weight_of[hash_] for hash_ in least)
        sample += [row_of[hash_]._replace(weight=scale * weight_of[hash_]) for hash_ in least]
        # Hashes are uniform, so the last one tells what share of the class has been reached.
        reached = least[-1] / 2**64 if len(least) == per_class else 1
        n_distinct.append(len(least) / reached)
    return Sample(sample, n_distinct)


def content_hash(row: Row) -> int:
    cells = row.x if row.time is None else (*row.x, row.time)
    return row_hash(cells, row.group or 0)
