"""Finds the rows that belong to one entity, such as a customer, where no `groups` say so.

An entity's rows are near-copies in several columns, and share their label far more often than the
next closest rows do. All distances are whole numbers, so that no rounding breaks their ties.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from csboost._core.gbdt.neighbours import gaps_of_nearest
from csboost._core.thread_pool import ThreadPool
from csboost._costboost.sample import Sample, dense
from csboost._data.schema import Schema
from csboost._utils.typing import Floats, Matrix

Whole = NDArray[np.int64]

_LEAST_ROWS, _USUAL_ROWS = 20, 512  # of each side of the comparison
_N_QUERIES, _N_NEXT, _N_PASSES = 64, 5, 3
_MOST_COMPARED, _MOST_KEPT = 32, 8  # columns
_LEAST_WEIGHT, _CLEAR_WEIGHT = 5, 20  # 16 is a gap that is half that between the classes
_LEAST_ENTITIES = 30  # fewer are rather kinds of row, which new rows will have too
_RADII = (0, 1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 91, 128, 181)  # in 1024ths of the range
_BELOW_ALL = -np.finfo(np.float64).max


@dataclass(frozen=True, eq=False)
class _Space:
    """Rows as points: each number by its rank, and each category far from all others."""

    columns: NDArray[np.intp]
    ordered: Floats  # [column, row]: the sorted values that give the ranks
    is_categorical: NDArray[np.bool_]
    weights: Whole

    @property
    def extent(self) -> int:
        return 2 * self.ordered.shape[1]

    def points(self, X: Matrix) -> Whole:
        points = np.empty((X.shape[0], len(self.columns)), np.int64)
        for place, (j, ordered) in enumerate(zip(self.columns, self.ordered, strict=True)):
            values = _filled(X[:, j : j + 1])[:, 0]
            if self.is_categorical[place]:
                points[:, place] = values.clip(-1) * self.extent
            else:
                points[:, place] = _double_ranks(values, ordered)
        return points * self.weights

    def select(self, places: NDArray[np.intp], weights: Whole) -> "_Space":
        return _Space(
            self.columns[places], self.ordered[places], self.is_categorical[places], weights[places]
        )


@dataclass(frozen=True, eq=False)
class Entities:
    """A row belongs to the entity of the nearest leader, which is one row of the sample."""

    space: _Space
    leaders: Whole  # [entity, column]

    def of(self, X: Matrix) -> NDArray[np.intp]:
        # One more coordinate, less than 1, gives a tie to the first leader.
        order = np.arange(len(self.leaders)) / 2**20
        tree = KDTree(np.column_stack([self.leaders, order]))
        return tree.query(np.pad(self.space.points(X), ((0, 0), (0, 1))), p=1)[1]


class _Contrast(NamedTuple):
    """How often the rows within a radius of a positive row are positive, and those just beyond."""

    score: float
    radius: int
    within: float
    beyond: float


def find_entities(
    sample: Sample, schema: Schema, class_weights: Floats, pool: ThreadPool
) -> Entities | None:
    is_positive = sample.rows.y == second_commonest(class_weights)
    by_hash = np.argsort(sample.hashes, kind="stable")
    positives, others = by_hash[is_positive[by_hash]], by_hash[~is_positive[by_hash]]
    # Enough of a large table that most entities have several rows among them.
    n_each = min(max(_USUAL_ROWS, len(positives) // 4), len(positives), len(others))
    if n_each < _LEAST_ROWS:
        return None
    rows = np.append(positives[:n_each], others[:n_each])
    X = sample.rows.X[rows]
    space = _whole_space(X, schema)
    if len(space.columns) < 2:
        return None
    weights = _repeated_columns(space.points(X), space.extent // 8, pool)
    kept = np.argsort(-weights, kind="stable")[:_MOST_KEPT]
    kept = kept[weights[kept] >= max(weights.max() / 4, _LEAST_WEIGHT)]
    if len(kept) < 2:
        return None
    space = space.select(kept, weights)
    contrast = _sharpest_contrast(space, space.points(X), sample.hashes[rows])
    # Where the columns show the entities less clearly, the labels must make up for it.
    share = 0.5 if space.weights[1] >= _CLEAR_WEIGHT else 0.9
    if contrast.within - contrast.beyond < max(share * (1 - contrast.beyond), 0.15):
        return None
    leaders = _leaders(space.points(sample.rows.X)[by_hash], contrast.radius * 6 // 5)
    return Entities(space, leaders) if len(leaders) >= _LEAST_ENTITIES else None


def second_commonest(class_weights: Floats) -> int:
    """The class that a table is judged by, against the rest. Of two classes it is the rarer."""
    return int(np.argsort(-class_weights, kind="stable")[1])


def _filled(X: Matrix) -> Floats:
    values = dense(X).astype(np.float64)
    return np.where(np.isnan(values), _BELOW_ALL, values)


def _double_ranks(values: Floats, ordered: Floats) -> Whole:
    """The `ordered` values below each, plus those up to it. A search in order is far faster."""
    order, ranks = np.argsort(values), np.empty(len(values), np.int64)
    ranks[order] = sum(ordered.searchsorted(values[order], side) for side in ("left", "right"))
    return ranks


def _whole_space(X: Matrix, schema: Schema) -> _Space:
    """Of evenly spaced columns, less those in which nine rows in ten agree."""
    width = len(schema.columns)  # what follows only repeats the codes that are made of digits
    screened = np.arange(0, width, width // (8 * _MOST_COMPARED) + 1)
    ordered = np.sort(_filled(X[:, screened]).T, axis=1)
    median = ordered[:, X.shape[0] // 2, np.newaxis]
    varied = np.flatnonzero((ordered == median).mean(axis=1) < 0.9)
    varied = varied[:: max(len(varied) - 1, 0) // _MOST_COMPARED + 1]
    columns = screened[varied]
    is_categorical = schema.n_categories[columns] > 0
    return _Space(columns, ordered[varied], is_categorical, np.ones(len(columns), np.int64))


def _repeated_columns(points: Whole, widest: int, pool: ThreadPool) -> Whole:
    """Weigh each column by how much nearer to a positive row its nearest positive lies there.

    This is Relief (Kira and Rendell 1992), but each column is left out of the search for the
    neighbours that judge it. So a column counts only if the others can find the same entity, and
    not merely because it predicts the label. The first half of the `points` is positive.
    """
    columns = np.ascontiguousarray(points.T, np.float64)
    n_queries = min(len(points) // 2, _N_QUERIES)
    weights = np.ones(len(columns), np.int64)
    for _ in range(_N_PASSES):
        gaps = gaps_of_nearest(columns, weights.astype(np.int32), n_queries, widest, pool)
        hits, misses = gaps.sum(axis=0, dtype=np.int64).T
        weights = 16 * np.maximum(misses - hits, 0) // (hits + n_queries * widest // 8)
        if not weights.any():
            break
    return weights


def _sharpest_contrast(space: _Space, points: Whole, hashes: NDArray[np.uint64]) -> _Contrast:
    n_each = len(points) // 2
    queries = np.arange(min(n_each, _N_QUERIES))
    distances = np.zeros((len(queries), len(points)), np.int64)
    for column in points.T:
        distances += np.abs(column[queries, np.newaxis] - column)
    distances[queries, queries] = np.iinfo(np.int64).max // len(points) - 1
    shuffled = np.argsort(hashes, kind="stable")  # so that ties favour no class
    # With each one's place in its last digits, a plain sort is stable, and far faster.
    in_order = np.sort(distances[:, shuffled] * len(points) + np.arange(len(points)), axis=1)
    distances, places = np.divmod(in_order, len(points))
    nearest = shuffled[places]
    n_positive = np.pad(np.cumsum(nearest < n_each, axis=1), ((0, 0), (1, 0)))

    best = _Contrast(0.0, 0, 0.0, 0.0)
    for share in _RADII:
        radius = share * int(space.weights.sum()) * space.extent // 1024
        n_within = (distances <= radius).sum(axis=1)
        if n_within.mean() > min(n_each, _USUAL_ROWS) / 8:  # a region, and no entity
            break
        linked = np.flatnonzero((n_within > 0) & (n_within < len(points) - _N_NEXT))
        if len(linked) < len(queries) / 3:
            continue
        inner = n_positive[linked, n_within[linked]]
        outer = n_positive[linked, n_within[linked] + _N_NEXT] - inner
        within, beyond = (inner / n_within[linked]).mean(), outer.mean() / _N_NEXT
        score = round(float((within - beyond) * len(linked) ** 0.5), 9)
        best = max(best, _Contrast(score, radius, float(within), float(beyond)))
    return best


def _leaders(points: Whole, radius: int) -> Whole:
    """Each point in turn that is not within the radius of an earlier leader (Hartigan 1975)."""
    tree, is_taken, leaders = KDTree(points), np.zeros(len(points), bool), []
    for i, point in enumerate(points):
        if not is_taken[i]:
            leaders.append(i)
            is_taken[tree.query_ball_point(point, radius + 0.5, p=1)] = True
    return points[leaders]
