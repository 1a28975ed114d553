"""Splitting a tree's score for each row among the columns that it split on along the way."""

import numpy as np

from libc.math cimport fabs, isnan
from libc.stdint cimport int32_t
from libc.stdlib cimport free, malloc

from .common cimport Matrix, as_matrix, cell, count_blocks
from .router cimport Part, Paths, Router, child_of
from .thread_pool cimport ThreadPool

cdef enum:
    BLOCK = 256

cdef struct Call:
    const Paths* paths
    Matrix X
    Py_ssize_t width
    const double* values  # [node, output]: the score of a row that ends at the node
    const double* means  # [node, output]: the mean score of the training weight that reached it
    const double* missing_means  # [node, output]: that of the children that take a missing value
    const double* given  # [row, output]: the tree's score, if that is not a blend; else NULL
    double* contributions  # [row, column, output]
    Part* scratch  # 2 * n_nodes for each worker
    void* pool


cdef inline void add_step(
    double* total, const double* after, const double* before, double fraction, Py_ssize_t width
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(width):
        total[k] += fraction * (after[k] - before[k])


cdef Py_ssize_t explain_row(const Call* call, Py_ssize_t row, Part* stack) noexcept nogil:
    """Return the number of nodes visited."""
    cdef const Paths* paths = call.paths
    cdef Py_ssize_t width = call.width, height = 1, n_missing = 0, n_visits = 0
    cdef double* out = call.contributions + row * call.X.n_columns * width
    # Each node is visited once at most: the splits that lacked a value, and the ends from the back.
    cdef Part* noted = stack + paths.n_nodes
    cdef Py_ssize_t first_end = paths.n_nodes
    cdef Part part
    cdef int32_t feature, child, first
    cdef const double* after
    cdef const double* before
    cdef double value
    stack[0] = Part(0, 1)
    while height:
        height -= 1
        n_visits += 1
        part = stack[height]
        feature = paths.splits[part.node].feature
        child = part.node
        if feature >= 0:
            value = cell(&call.X, row, feature)
            before = call.means + part.node * width
            if isnan(value):
                after = call.missing_means + part.node * width
                add_step(out + feature * width, after, before, part.fraction, width)
                first = paths.splits[part.node].first_child
                for child in range(first, first + paths.n_children[part.node]):
                    stack[height] = Part(child, part.fraction * paths.share[child])
                    height += paths.share[child] > 0
                noted[n_missing] = part
                n_missing += 1
                continue
            child = child_of(paths, part.node, value)
            after = (call.values if child == part.node else call.means) + child * width
            add_step(out + feature * width, after, before, part.fraction, width)
        if child == part.node:
            first_end -= 1
            noted[first_end] = part
        else:
            stack[height] = Part(child, part.fraction)
            height += 1
    if call.given and n_missing:
        credit_missing(call, call.given + row * width, noted, n_missing, first_end, out)
    return n_visits


cdef void credit_missing(
    const Call* call,
    const double* given,
    const Part* noted,
    Py_ssize_t n_missing,
    Py_ssize_t first_end,
    double* out,
) noexcept nogil:
    """A divided row still casts one whole vote. The columns that divided it get the difference."""
    cdef Py_ssize_t i, k, feature, width = call.width
    cdef double left, divided = 0
    for i in range(n_missing):
        divided += noted[i].fraction
    for k in range(width):
        left = given[k]
        for i in range(first_end, call.paths.n_nodes):
            left -= noted[i].fraction * call.values[noted[i].node * width + k]
        for i in range(n_missing):
            feature = call.paths.splits[noted[i].node].feature
            out[feature * width + k] += left * noted[i].fraction / divided


cdef void block_job(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef const Call* call = <Call*>context
    cdef Part* stack = call.scratch + worker * 2 * call.paths.n_nodes
    cdef Py_ssize_t row, n_visits
    for row in range(index * BLOCK, min((index + 1) * BLOCK, call.X.n_rows)):
        n_visits = explain_row(call, row, stack)
        if (<ThreadPool>call.pool).cancelled(worker, n_visits * call.width):
            return


cdef void average_upwards(
    const Paths* paths,
    const double[::1] weights,
    double[:, ::1] means,
    double[:, ::1] missing_means,
) noexcept nogil:
    """`means` comes in as the values, which stand for any weight that stopped at a split."""
    cdef Py_ssize_t node, child, first, k
    cdef double own, mean, of_missing, size
    for node in range(paths.n_nodes - 1, -1, -1):
        if paths.splits[node].feature < 0:
            continue
        first = paths.splits[node].first_child
        for k in range(means.shape[1]):
            mean = own = means[node, k]
            of_missing, size = 0, fabs(own)
            for child in range(first, first + paths.n_children[node]):
                if weights[child] > 0:
                    mean += weights[child] / weights[node] * (means[child, k] - own)
                of_missing += paths.share[child] * means[child, k]
                size += fabs(means[child, k])
            missing_means[node, k] = of_missing
            # A row shared out by weight changes nothing, and rounding must not say otherwise.
            means[node, k] = of_missing if fabs(of_missing - mean) <= 1e-12 * size else mean


def add_contributions(
    Router router not None,
    const double[::1] weights,
    const double[:, ::1] values,
    X,
    const double[:, ::1] given,
    double[:, :, ::1] contributions,
    ThreadPool pool not None,
):
    """Add each column's part of each row's score, and return the rest, which is the root's mean.

    `weights` and `values` have each node's training weight and score. `given` has each row's
    score, for a tree that votes; it is None for one that blends its values.
    """
    cdef Call call
    cdef Py_ssize_t width = values.shape[1]
    call.paths, call.X, call.width = &router.paths, as_matrix(X), width
    if not weights.shape[0] == values.shape[0] == call.paths.n_nodes:
        raise ValueError("`weights` or `values` has the wrong shape.")
    if given is not None and np.shape(given) != (len(X), width):
        raise ValueError("`given` has the wrong shape.")
    if np.shape(contributions) != (*X.shape, width):
        raise ValueError("`contributions` has the wrong shape.")
    result = np.array(values)
    cdef double[:, ::1] means = result, missing_means = np.zeros_like(result)
    call.values, call.means, call.missing_means = &values[0, 0], &means[0, 0], &missing_means[0, 0]
    call.given = NULL
    if given is not None:
        call.given = &given[0, 0]
    call.contributions, call.pool = &contributions[0, 0, 0], <void*>pool
    call.scratch = <Part*>malloc(pool.size * 2 * call.paths.n_nodes * sizeof(Part))
    if not call.scratch:
        raise MemoryError()
    with nogil:
        average_upwards(call.paths, weights, means, missing_means)
        pool.run(block_job, &call, count_blocks(call.X.n_rows, BLOCK))
    free(call.scratch)
    pool.check()
    return result[0]
