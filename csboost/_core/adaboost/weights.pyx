"""The two passes over the rows that a boosting round makes: tally the weights, and rescale them.

Row i falls in cell 3 y[i] + its outcome.
"""

import numpy as np

from libc.stdint cimport int32_t

from ..common cimport count_blocks, outcome_of, scaled
from ..thread_pool cimport ThreadPool

cdef enum:
    # Sums are made block by block, so that they do not depend on the number of threads.
    BLOCK = 16384
    LANES = 4

LEAST_WEIGHT = 1e-300
cdef double least_weight = LEAST_WEIGHT

cdef struct WeightPass:
    Py_ssize_t n, block, n_cells
    double* D
    const int32_t* y
    int32_t* cells
    int32_t positive
    double* sums
    const double* factors


cdef void tally_job(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef WeightPass rows = (<WeightPass*>context)[0]
    cdef Py_ssize_t i, start = index * rows.block, stop = min(start + rows.block, rows.n)
    cdef double* sums = rows.sums + index * LANES * rows.n_cells
    for i in range(start, stop):
        rows.cells[i] = 3 * rows.y[i] + outcome_of(rows.y[i], rows.cells[i], rows.positive)
    # Most rows share a cell, and would wait for one another if they shared a sum too.
    for i in range(start, stop):
        sums[rows.cells[i] * LANES + (i & (LANES - 1))] += rows.D[i]


cdef void rescale_job(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef WeightPass rows = (<WeightPass*>context)[0]
    cdef Py_ssize_t i, start = index * BLOCK, stop = min(start + BLOCK, rows.n)
    if rows.cells:
        for i in range(start, stop):
            rows.D[i] = scaled(rows.D[i], rows.factors[rows.cells[i]], least_weight)
    else:
        for i in range(start, stop):
            rows.D[i] = scaled(rows.D[i], rows.factors[i], least_weight)


def tally(
    const double[::1] D,
    const int32_t[::1] y,
    int32_t[::1] predicted,
    int32_t n_classes,
    int32_t positive,
    ThreadPool pool not None,
):
    """The weight in each cell, as [class, outcome]. Each row's cell replaces its `predicted`."""
    cdef Py_ssize_t n = D.shape[0], block = max(BLOCK, 64 * <Py_ssize_t>n_classes)
    result = np.zeros((count_blocks(n, block), n_classes, 3, LANES))
    cdef double[:, :, :, ::1] sums = result
    cdef WeightPass rows = WeightPass(
        n, block, 3 * n_classes, <double*>&D[0], &y[0], &predicted[0], positive,
        &sums[0, 0, 0, 0], NULL
    )
    with nogil:
        pool.run(tally_job, &rows, sums.shape[0])
    pool.check()
    return result.sum(axis=(0, 3))


def rescale(
    double[::1] D, const double[::1] factors, const int32_t[::1] cells, ThreadPool pool not None
):
    """Multiply each weight by its cell's factor or, if `cells` is None, by its own."""
    cdef WeightPass rows = WeightPass(D.shape[0], BLOCK, 0, &D[0], NULL, NULL, 0, NULL, &factors[0])
    if cells is not None:
        rows.cells = <int32_t*>&cells[0]
    with nogil:
        pool.run(rescale_job, &rows, count_blocks(rows.n, BLOCK))
    pool.check()
