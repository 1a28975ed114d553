"""The rows that belong to one entity, such as a customer, where no `groups` say so.

An entity's rows are near-copies in several columns, and share their label far more often than the
next closest rows do.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable
from math import inf, sqrt
from statistics import fmean
from typing import NamedTuple

from .sample import Sample, content_hash
from .table import Cells, Column, Row

LEAST_ROWS, USUAL_ROWS = 20, 512  # of each side of the comparison
N_QUERIES, N_NEXT, N_PASSES = 64, 5, 3
MOST_COMPARED, MOST_KEPT = 32, 8  # columns
LEAST_WEIGHT, CLEAR_WEIGHT = 5, 20
LEAST_ENTITIES = 30
RADII = (0, 1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 91, 128, 181)  # in 1024ths of the range

Axis = Callable[[Cells], int]  # a row's place along one column
Point = list[int]


class Contrast(NamedTuple):
    """How often the rows within a radius of a positive row are positive, and those just beyond."""

    score: float
    radius: int
    within: float
    beyond: float


def find_entities(
    columns: list[Column], sample: Sample, positive: int
) -> Callable[[Cells], int] | None:
    """A function that gives a row's entity, if there are any."""
    shuffled = sorted(sample.rows, key=content_hash)
    positives = [row for row in shuffled if row.label == positive]
    others = [row for row in shuffled if row.label != positive]
    n_each = min(max(USUAL_ROWS, len(positives) // 4), len(positives), len(others))
    if n_each < LEAST_ROWS:
        return None
    rows = positives[:n_each] + others[:n_each]
    extent = 2 * len(rows)
    axes = [axis_of(j, columns[j], rows) for j in columns_to_compare(rows)]
    if len(axes) < 2:
        return None
    weights = repeated_columns([[axis(row.x) for axis in axes] for row in rows], extent // 8)
    kept = sorted(range(len(axes)), key=lambda j: -weights[j])[:MOST_KEPT]
    kept = [j for j in kept if weights[j] >= max(max(weights) / 4, LEAST_WEIGHT)]
    if len(kept) < 2:
        return None

    def point(x: Cells) -> Point:
        return [weights[j] * axes[j](x) for j in kept]

    contrast = sharpest_contrast(rows, point, extent * sum(weights[j] for j in kept))
    # Where the columns show the entities less clearly, the labels must make up for it.
    share = 0.5 if weights[kept[1]] >= CLEAR_WEIGHT else 0.9
    if contrast.within - contrast.beyond < max(share * (1 - contrast.beyond), 0.15):
        return None

    leaders = list[Point]()  # Hartigan (1975)
    for own in (point(row.x) for row in shuffled):
        if all(distance(own, leader) > contrast.radius * 6 // 5 for leader in leaders):
            leaders.append(own)
    if len(leaders) < LEAST_ENTITIES:
        return None

    def entity_of(x: Cells) -> int:
        own = point(x)
        return min(range(len(leaders)), key=lambda k: distance(own, leaders[k]))

    return entity_of


def distance(a: Point, b: Point) -> int:
    return sum(abs(a_j - b_j) for a_j, b_j in zip(a, b, strict=True))


def columns_to_compare(rows: list[Row]) -> list[int]:
    """Evenly spaced ones, less those in which nine rows in ten agree."""
    width = len(rows[0].x)
    varied = [
        j
        for j in range(0, width, width // (8 * MOST_COMPARED) + 1)
        if max(Counter(row.x[j] for row in rows).values()) / len(rows) < 0.9
    ]
    return varied[:: max(len(varied) - 1, 0) // MOST_COMPARED + 1]


def axis_of(j: int, column: Column, rows: list[Row]) -> Axis:
    """A number goes by twice its rank. A category is the whole range away from any other."""

    def value(x: Cells) -> float:
        cell = x[j]
        return -inf if cell is None else cell

    ordered = sorted(value(row.x) for row in rows)
    if column.codes:
        return lambda x: int(max(value(x), -1)) * 2 * len(rows)
    return lambda x: bisect_left(ordered, value(x)) + bisect_right(ordered, value(x))


def repeated_columns(points: list[Point], widest: int) -> list[int]:
    """Weigh each column by how much nearer to a positive row its nearest positive lies there.

    This is Relief (Kira and Rendell 1992), but each column is left out of the search for the
    neighbours that judge it. The first half of the `points` is positive.
    """
    n_each, width = len(points) // 2, len(points[0])
    n_queries, weights = min(n_each, N_QUERIES), [1] * width
    gaps = [
        [[min(abs(points[q][j] - point[j]), widest) for point in points] for j in range(width)]
        for q in range(n_queries)
    ]
    for _ in range(N_PASSES):
        hits, misses = [0] * width, [0] * width
        for q, by_column in enumerate(gaps):
            by_row = zip(*by_column, strict=True)
            totals = [sum(w * gap for w, gap in zip(weights, own, strict=True)) for own in by_row]
            for j, own in enumerate(by_column):
                without = [t - weights[j] * gap for t, gap in zip(totals, own, strict=True)]
                hits[j] += own[min((i for i in range(n_each) if i != q), key=without.__getitem__)]
                misses[j] += own[min(range(n_each, 2 * n_each), key=without.__getitem__)]
        weights = [
            16 * max(miss - hit, 0) // (hit + n_queries * widest // 8)
            for hit, miss in zip(hits, misses, strict=True)
        ]
        if not any(weights):
            break
    return weights


def sharpest_contrast(rows: list[Row], point: Callable[[Cells], Point], span: int) -> Contrast:
    """The first half of the `rows` is positive. `span` is the greatest distance by numbers."""
    n_each, points = len(rows) // 2, [point(row.x) for row in rows]
    shuffled = sorted(range(len(rows)), key=lambda i: content_hash(rows[i]))
    neighbours = []  # of each query, nearest first: the distances, and whether each is positive
    for q in range(min(n_each, N_QUERIES)):
        distance_to = {i: distance(points[q], points[i]) for i in shuffled if i != q}
        nearest = sorted(distance_to, key=distance_to.__getitem__)
        neighbours.append(([distance_to[i] for i in nearest], [i < n_each for i in nearest]))

    best = Contrast(0.0, 0, 0.0, 0.0)
    for radius in (share * span // 1024 for share in RADII):
        counted = [(bisect_right(distances, radius), labels) for distances, labels in neighbours]
        if fmean(n for n, _ in counted) > min(n_each, USUAL_ROWS) / 8:  # a region, and no entity
            break
        linked = [(n, labels) for n, labels in counted if 0 < n < len(rows) - N_NEXT]
        if len(linked) >= len(neighbours) / 3:
            within = fmean(fmean(labels[:n]) for n, labels in linked)
            beyond = fmean(fmean(labels[n : n + N_NEXT]) for n, labels in linked)
            score = round((within - beyond) * sqrt(len(linked)), 9)
            best = max(best, Contrast(score, radius, within, beyond))
    return best
