"""Turning values into bins of one byte."""

import numpy as np

from libc.math cimport isnan
from libc.stdint cimport uint8_t

from .common cimport MISSING_BIN, N_BINS, Matrix, as_matrix, cell, count_blocks
from .team cimport Team

cdef enum:
    BLOCK = 512
    LANES = 8

cdef struct Binning:
    Matrix X
    const double* edges
    uint8_t* by_column
    uint8_t* by_row
    Py_ssize_t row_size
    void* team


cdef void bin_job(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef Binning job = (<Binning*>context)[0]
    cdef Py_ssize_t start = index * BLOCK, n = min(BLOCK, job.X.n_rows - start)
    cdef Py_ssize_t column, i, group, lane, level
    cdef const double* edges
    cdef double[BLOCK] values
    cdef uint8_t[BLOCK] bins
    cdef Py_ssize_t[LANES] low
    if (<Team>job.team).cancelled(worker, n * job.X.n_columns):
        return
    for i in range(n, BLOCK):
        values[i] = 0
    for column in range(job.X.n_columns):
        edges = job.edges + column * N_BINS
        for i in range(n):
            values[i] = cell(&job.X, start + i, column)
        # Binary searches side by side and without branches, so that none waits for another.
        for group in range(count_blocks(n, LANES)):
            i = group * LANES
            for lane in range(LANES):
                low[lane] = 0
            for level in range(7, -1, -1):
                for lane in range(LANES):
                    low[lane] += <Py_ssize_t>(
                        values[i + lane] > edges[low[lane] + (1 << level) - 1]
                    ) << level
            for lane in range(LANES):
                bins[i + lane] = MISSING_BIN if isnan(values[i + lane]) else <uint8_t>low[lane]
        for i in range(n):
            job.by_column[column * job.X.n_rows + start + i] = bins[i]
        if job.by_row:
            for i in range(n):
                job.by_row[(start + i) * job.row_size + column] = bins[i]


def bin_values(X, const double[:, ::1] edges, Team team not None, uint8_t[:, ::1] by_row=None):
    """The number of its column's edges that lie below each value, laid out column by column.

    A column has at most 254 edges, padded to 256 with infinity. `by_row` gets a second copy.
    """
    if edges.shape[0] != X.shape[1] or edges.shape[1] != N_BINS:
        raise ValueError("`edges` has the wrong shape.")
    result = np.empty(X.shape[::-1], np.uint8)
    cdef uint8_t[:, ::1] by_column = result
    cdef Binning job = Binning(as_matrix(X), &edges[0, 0], &by_column[0, 0], NULL, 0, <void*>team)
    if by_row is not None:
        job.by_row, job.row_size = &by_row[0, 0], by_row.shape[1]
    with nogil:
        team.run(bin_job, &job, count_blocks(job.X.n_rows, BLOCK))
    team.check()
    return result.T
