"""Target statistics of categories, in which no row sees its own label.

Rows belong to slots, numbered `period * n_folds + fold`. A row sees the rows of earlier periods,
if there are several periods, and of other folds, if there are several folds.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint64_t

from ..common cimport Matrix, as_matrix, cell, count_blocks, scramble
from ..thread_pool cimport ThreadPool
from .types cimport hash_cell

cdef enum:
    MAX_FOLDS = 32
    BLOCK = 512

cdef struct Hashing:
    Matrix X
    Py_ssize_t first_column
    uint64_t* keys


cdef void hash_job(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef Hashing job = (<Hashing*>context)[0]
    cdef Py_ssize_t i, j, start = index * BLOCK
    for j in range(job.X.n_columns):
        for i in range(start, min(start + BLOCK, job.X.n_rows)):
            job.keys[i] += hash_cell(job.first_column + j, cell(&job.X, i, j))


def add_hashes(X, Py_ssize_t first_column, uint64_t[::1] keys, ThreadPool pool not None):
    """Add a hash of each cell to its row's key. The columns are numbered from `first_column`."""
    if X.shape[0] != keys.shape[0]:
        raise ValueError("`keys` has the wrong length.")
    cdef Hashing job = Hashing(as_matrix(X), first_column, &keys[0])
    with nogil:
        pool.run(hash_job, &job, count_blocks(job.X.n_rows, BLOCK))


def mix(uint64_t[::1] keys):
    """Scramble each key, in place."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(keys.shape[0]):
            keys[i] = scramble(keys[i])


def category_sums(
    const Py_ssize_t[::1] cells, const uint8_t[::1] y, const double[:] weights, double unit, n_cells
):
    """[cell, class]: the weight of the rows in each, in whole numbers of 1 / `unit`."""
    result = np.zeros((n_cells, 2), np.int64)
    cdef int64_t[:, ::1] sums = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(cells.shape[0]):
            sums[cells[i], y[i]] += <int64_t>(weights[i] * unit)
    return result


cdef inline void see(
    const double* own, Py_ssize_t n_periods, Py_ssize_t n_folds, double* seen
) noexcept nogil:
    """For each slot, the sum of `own` over the slots that it sees."""
    cdef double[MAX_FOLDS] by_fold
    cdef double total = 0
    cdef Py_ssize_t period, fold
    for fold in range(n_folds):
        by_fold[fold] = own[fold] if n_periods == 1 else 0
        total += by_fold[fold]
    for period in range(n_periods):
        for fold in range(n_folds):
            seen[period * n_folds + fold] = total - (by_fold[fold] if n_folds > 1 else 0)
        for fold in range(n_folds):
            by_fold[fold] += own[period * n_folds + fold]
            total += own[period * n_folds + fold]


def visible_sums(const double[:, ::1] own, Py_ssize_t n_folds):
    """From [key, slot] to the sums over the slots that each slot sees."""
    if not 0 < n_folds <= MAX_FOLDS or own.shape[1] % n_folds:
        raise ValueError("The slots are not whole periods of folds.")
    result = np.empty((own.shape[0], own.shape[1]))
    cdef double[:, ::1] seen = result
    cdef Py_ssize_t key
    with nogil:
        for key in range(own.shape[0]):
            see(&own[key, 0], own.shape[1] // n_folds, n_folds, &seen[key, 0])
    return result
