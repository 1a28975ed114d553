"""Differences, ratios and products of two numbers that explain what a first model leaves over."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import combinations
from math import fsum, isfinite, log, sqrt
from operator import itemgetter, mul, sub, truediv
from typing import NamedTuple

from .bins import bin_of
from .boosting import boost, derivatives
from .features import Feature
from .maths import single_precision, sum_by
from .pilot import L2, Pilot
from .sample import content_hash
from .settings import Options, choose_settings
from .slots import Slot
from .table import Cells, Column, Row, Value, class_weights
from .validation import Division

MOST_RELATIONS, MOST_COLUMNS, MOST_CLASSES, SHORTLIST = 12, 32, 3, 48
ROWS_PER_CLASS, EDGE_ROWS = 4000, 128
ROUNDS, RATE, DEPTH = 25, 0.3, 2
N_INTERVALS, N_SLOTS, FEW_CATEGORIES, LEAST_VALUES = 24, 5, 16, 5
SHARE_OF_PARTS, STEP = 0.8, 0.5


class Relation(NamedTuple):
    left: int
    right: int
    operation: Callable[[float, float], float]

    def value(self, x: Cells) -> Value:
        left, right = x[self.left], x[self.right]
        if left is None or right is None or (self.operation is truediv and right == 0):
            return None
        result = self.operation(left, right)
        return result if isfinite(result) else None


def find_relations(
    columns: list[Column], sample: list[Row], n_classes: int, options: Options
) -> list[Relation]:
    """For the few rarest classes. A constrained column is in none."""
    free = [j for j, column in enumerate(columns) if not column.codes and not options.monotonic[j]]
    if len(free) < 2 or options.max_depth == 1:
        return []
    totals = class_weights(sample, n_classes)
    classes = sorted(range(n_classes), key=lambda k: -totals[k])[:0:-1][:MOST_CLASSES]
    found = []
    for k in classes:
        rows = draw_rows(sample, k)
        found += search(columns, free, rows, MOST_RELATIONS // len(classes), options)
    return sorted(dict.fromkeys(found), key=itemgetter(0, 1))


def draw_rows(sample: list[Row], positive: int) -> list[Row]:
    """A few thousand of one class and of the rest, shuffled. `fold` is each one's slot."""
    keyed = [
        row._replace(label=int(row.label == positive), key=content_hash(row) % 2**32)
        for row in sample
    ]
    rows = []
    for label in (0, 1):
        own = sorted((row for row in keyed if row.label == label), key=lambda row: row.key)
        own = own[:ROWS_PER_CLASS]
        # The weights then add up to the class's effective size (Kish 1965).
        scale = fsum(row.weight for row in own) / fsum(row.weight**2 for row in own)
        rows += [row._replace(weight=row.weight * scale) for row in own]
    times = sorted(row.time or 0 for row in rows)

    def placed(row: Row) -> Row:
        if times[0] < times[-1]:
            row = row._replace(period=1 + times.index(row.time or 0) * N_SLOTS // len(rows))
        fold = (row.key if row.group is None else row.group) % N_SLOTS
        return row._replace(fold=fold, key=row.key * 0x9E3779B1 % 2**32)

    return sorted(map(placed, rows), key=lambda row: row.key)


def search(
    columns: list[Column], free: list[int], rows: list[Row], most: int, options: Options
) -> list[Relation]:
    """One at a time, the best that passes chance and explains as much as each column does alone."""
    features = {
        j: Feature((j,), itemgetter(j), sorted(known(row.x[j] for row in rows[:EDGE_ROWS])))
        for j, column in enumerate(columns)
        if len(column.codes) <= FEW_CATEGORIES
    }
    F, n_splits = first_model(rows, list(features.values()), len(columns), options)
    fine = [j for j in free if len(features[j].edges) >= LEAST_VALUES]
    ranked = sorted(fine, key=lambda j: (not columns[j].is_date, -n_splits[j], j))[:MOST_COLUMNS]
    candidates = [
        Relation(a, b, operation)
        for a, b in combinations(sorted(ranked), 2)
        if columns[a].is_date == columns[b].is_date
        for operation in ([sub] if columns[a].is_date else [sub, truediv, mul])
    ]
    least_z = sqrt(2 * log(2 * len(candidates) + 20))
    slots = [Slot(row.period, None) if row.period else Slot(None, row.fold) for row in rows]
    chosen: list[Relation] = []
    while candidates and len(chosen) < most:
        pairs = [derivatives(row.label, f) for row, f in zip(rows, F, strict=True)]
        g, h = ([row.weight * d[k] for row, d in zip(rows, pairs, strict=True)] for k in (0, 1))
        z_score = Pilot([], rows, slots, g, h, 1).z_score
        alone = {j: round(z_score(intervals(itemgetter(j), rows)), 6) for j in ranked}
        z = {one: round(z_score(intervals(one.value, rows)), 6) for one in candidates}
        passing = [
            one
            for one in candidates
            if z[one] > max(least_z, SHARE_OF_PARTS * max(alone[one.left], alone[one.right]))
        ]
        if not passing:
            break
        best, *candidates = sorted(passing, key=lambda one: -z[one])[:SHORTLIST]
        chosen.append(best)
        # Part of a Newton step in each interval, so that no like relation is chosen.
        cells = intervals(best.value, rows)
        G, H = sum_by(zip(cells, g, strict=True)), sum_by(zip(cells, h, strict=True))
        F = [f + STEP * G[cell] / (H[cell] + L2) for f, cell in zip(F, cells, strict=True)]
    return chosen


def first_model(
    rows: list[Row], features: list[Feature], n_columns: int, options: Options
) -> tuple[list[float], list[int]]:
    """Each row's log odds, and the splits on each column."""
    options = replace(options, max_depth=DEPTH, learning_rate=RATE)
    settings = choose_settings(class_weights(rows, 2), 1, 1, options)
    everything = [Division(list(range(len(rows))), [])]
    rounds = boost(rows, features, [0] * n_columns, everything, settings, range(ROUNDS)).rounds
    used = [features[split.feature].columns[0] for one in rounds for split in one.trees[0].splits()]
    return rounds[-1].F[0], [used.count(j) for j in range(n_columns)]


def intervals(value_of: Callable[[Cells], Value], rows: list[Row]) -> list[int | None]:
    """The edges are quantiles of the first few known values."""
    values = [None if (v := value_of(row.x)) is None else single_precision(v) for row in rows]
    first = sorted([v for v in values if v is not None][: 4 * N_INTERVALS]) or [0.0]
    edges = [first[k * len(first) // N_INTERVALS] for k in range(1, N_INTERVALS)]
    return [bin_of(v, edges) for v in values]


def known(values: Iterable[Value]) -> set[float]:
    return {value for value in values if value is not None}
