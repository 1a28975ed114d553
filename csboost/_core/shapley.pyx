"""Exact Shapley values of one tree's score (Lundberg et al. 2020), in time linear in its depth.

A coalition's worth is the mean score when its players' splits follow the row and all others divide
it as they did the training weight. Along one path, let a player's splits pass the fraction `a` of
the row and `z` of that weight. The path's end then gives the player its score times

    (a - z) * integral over t from 0 to 1 of the product, over the other players, of z + t (a - z),

which is Owen's (1972) form of the Shapley value. The integrand is a polynomial, so Gauss-Legendre
quadrature is exact, and at each point one pass down the tree and one up serve all paths at once.
"""

from functools import cache

import numpy as np

from libc.math cimport isnan
from libc.stdint cimport int32_t

from .common cimport Matrix, as_matrix, cell, count_blocks
from .router cimport Paths, Router, child_of
from .thread_pool cimport ThreadPool

cdef enum:
    BLOCK = 32

# A way out of a split. Each node but the root has the branch of its own number, and later ones
# stand for the categories that stop at a split.
cdef struct Branch:
    int32_t parent
    int32_t player
    int32_t earlier  # the last branch above it of the same player; 0 if there is none
    int32_t n_players  # on the path that it ends
    double z
    double score  # 0 unless the path ends here

cdef struct Call:
    const Paths* paths
    const Branch* branches
    Py_ssize_t n_branches
    const double* points
    const double* point_weights
    Py_ssize_t n_points
    Matrix X
    double* contributions  # [player, row]
    double* scratch  # [worker, 4, branch, BLOCK]
    void* pool


cdef void follow_rows(const Call* call, Py_ssize_t start, Py_ssize_t n, double* a) noexcept nogil:
    cdef const Paths* paths = call.paths
    cdef Py_ssize_t b, i
    cdef int32_t parent, target
    cdef double value, share
    cdef const double* before
    for i in range(BLOCK):
        a[i] = 1
    for b in range(1, call.n_branches):
        parent, before = call.branches[b].parent, a + call.branches[b].earlier * BLOCK
        target, share = parent, 0
        if b < paths.n_nodes:
            target, share = <int32_t>b, paths.share[b]
        for i in range(n):
            value = cell(&call.X, start + i, paths.splits[parent].feature)
            if isnan(value):
                a[b * BLOCK + i] = before[i] * share
            else:
                a[b * BLOCK + i] = before[i] * (child_of(paths, parent, value) == target)


cdef inline void descend(
    Py_ssize_t n,
    double t,
    double z,
    const double* a,
    const double* parent_product,
    const double* earlier_inverse,
    double* product,
    double* inverse,
) noexcept nogil:
    """A branch's factor replaces that of its player's earlier branch."""
    cdef Py_ssize_t i
    cdef double factor, base = z * (1 - t) + 1e-300
    for i in range(n):
        factor = base + t * a[i]
        product[i] = parent_product[i] * (factor * earlier_inverse[i])
        inverse[i] = 1 / factor


cdef void add_point(
    const Call* call, Py_ssize_t point, Py_ssize_t n, double* scratch, double* out
) noexcept nogil:
    cdef Py_ssize_t b, i, size = call.n_branches * BLOCK
    cdef const double* a = scratch
    cdef double* product = scratch + size
    cdef double* inverse = scratch + 2 * size
    cdef double* ratio = scratch + 3 * size
    cdef double* total
    cdef double* own
    cdef double weight = call.point_weights[point]
    cdef Branch branch
    for i in range(BLOCK):
        product[i], inverse[i], ratio[i] = weight, 1, 0
    for b in range(1, call.n_branches):
        branch = call.branches[b]
        descend(
            n, call.points[point], branch.z, a + b * BLOCK, product + branch.parent * BLOCK,
            inverse + branch.earlier * BLOCK, product + b * BLOCK, inverse + b * BLOCK,
        )
    # From here `product` holds the sum, over the ends below a branch, of score times product.
    for b in range(1, call.n_branches):
        branch = call.branches[b]
        for i in range(b * BLOCK, b * BLOCK + n):
            product[i] *= branch.score
            ratio[i] = (a[i] - branch.z) * inverse[i]
    for b in range(call.n_branches - 1, 0, -1):
        branch = call.branches[b]
        total, own = out + branch.player * call.X.n_rows, product + b * BLOCK
        # Along a path these differences add up to the ratio of the player's last branch.
        for i in range(n):
            total[i] += own[i] * (ratio[b * BLOCK + i] - ratio[branch.earlier * BLOCK + i])
        for i in range(n):
            product[branch.parent * BLOCK + i] += own[i]


cdef void block_job(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef const Call* call = <Call*>context
    cdef double* scratch = call.scratch + worker * 4 * call.n_branches * BLOCK
    cdef Py_ssize_t point, start = index * BLOCK, n = min(<Py_ssize_t>BLOCK, call.X.n_rows - start)
    follow_rows(call, start, n, scratch)
    for point in range(call.n_points):
        add_point(call, point, n, scratch, call.contributions + start)
        if (<ThreadPool>call.pool).cancelled(worker, n * call.n_branches):
            return


cdef Py_ssize_t list_branches(
    const Paths* paths,
    const double[::1] weights,
    const double[:] scores,
    const int32_t[::1] players,
    Branch* branches,
    double* reached,
) noexcept nogil:
    """Return their number. `reached` gets the share of the training weight that takes each."""
    cdef Py_ssize_t node, child, first, last, n_branches = paths.n_nodes
    cdef int32_t earlier, player
    cdef double total, stopped, share
    cdef Branch branch
    branches[0] = Branch(0, -1, 0, 0, 1, scores[0] * (paths.splits[0].feature < 0))
    reached[0] = 1
    for node in range(paths.n_nodes):
        if paths.splits[node].feature < 0:
            continue
        player, earlier = players[paths.splits[node].feature], <int32_t>node
        while earlier and branches[earlier].player != player:
            earlier = branches[earlier].parent
        branch = Branch(<int32_t>node, player, earlier, branches[node].n_players, 0, 0)
        branch.n_players += earlier == 0
        first = paths.splits[node].first_child
        last, total = first + paths.n_children[node], 0
        for child in range(first, last):
            total += weights[child]
        if isnan(paths.splits[node].threshold):
            stopped = max(weights[node] - total, 0.0)
            total += stopped
            share = stopped / max(total, 1e-300)
            branch.z, branch.score = branches[earlier].z * share, scores[node]
            branches[n_branches], reached[n_branches] = branch, reached[node] * share
            n_branches += 1
        for child in range(first, last):
            share = weights[child] / max(total, 1e-300)
            branch.z = branches[earlier].z * share
            branch.score = scores[child] * (paths.splits[child].feature < 0)
            branches[child], reached[child] = branch, reached[node] * share
    return n_branches


@cache
def _quadrature(n_points):
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return (points + 1) / 2, weights / 2


def add_shapley_values(
    Router router not None,
    const double[::1] weights,
    const double[:] scores,
    const int32_t[::1] players,
    X,
    double[:, ::1] contributions,
    ThreadPool pool not None,
):
    """Add each player's value for each row to [player, row], and return the tree's mean score.

    `weights` and `scores` are the nodes'. `players` has, for each feature, the one whose player
    it belongs to.
    """
    cdef Call call
    call.paths, call.X, call.pool = &router.paths, as_matrix(X), <void*>pool
    cdef Py_ssize_t b, depth = 0, n_nodes = call.paths.n_nodes, n_features = call.X.n_columns
    if not weights.shape[0] == scores.shape[0] == n_nodes:
        raise ValueError("`weights` or `scores` has the wrong shape.")
    if np.shape(contributions) != X.shape[::-1] or players.shape[0] != n_features:
        raise ValueError("`contributions` or `players` has the wrong shape.")
    for b in range(n_nodes):
        if call.paths.splits[b].feature >= n_features:
            raise ValueError("X lacks a column that the tree splits on.")
        if call.paths.splits[b].feature >= 0:
            if not 0 <= players[call.paths.splits[b].feature] < n_features:
                raise ValueError("`players` is out of range.")
    cdef double[::1] held = np.zeros(2 * n_nodes * sizeof(Branch) // sizeof(double))
    cdef double[::1] reached = np.zeros(2 * n_nodes)
    cdef double mean = 0
    call.branches = <Branch*>&held[0]
    call.n_branches = list_branches(
        call.paths, weights, scores, players, <Branch*>&held[0], &reached[0]
    )
    for b in range(call.n_branches):
        mean += reached[b] * call.branches[b].score
        depth = max(depth, call.branches[b].n_players)
    cdef const double[::1] points, point_weights
    points, point_weights = _quadrature(max((depth + 1) // 2, 1))
    call.points, call.point_weights, call.n_points = &points[0], &point_weights[0], len(points)
    cdef double[::1] scratch = np.empty(pool.size * 4 * call.n_branches * BLOCK)
    call.scratch, call.contributions = &scratch[0], &contributions[0, 0]
    with nogil:
        pool.run(block_job, &call, count_blocks(call.X.n_rows, BLOCK))
    pool.check()
    return mean
