"""Turning values into bins of one byte.

A column's range is cut into many equal buckets. A value's bucket takes arithmetic to find, and
leaves few edges, mostly one, to compare it with.
"""

import numpy as np

from libc.math cimport isfinite, isinf
from libc.stdint cimport int32_t, uint8_t

from .common cimport MISSING_BIN, N_BINS, Matrix, as_matrix, count_blocks
from .thread_pool cimport ThreadPool

cdef enum:
    BLOCK = 1024
    BUCKETS = 2048

cdef struct BinLookup:
    double low, scale
    int32_t levels  # of the binary search within a bucket
    uint8_t[BUCKETS] first  # the number of edges in earlier buckets
    double[2 * N_BINS] edges

cdef struct Binning:
    Matrix X
    const BinLookup* lookups
    uint8_t* by_column
    uint8_t* by_row
    Py_ssize_t row_size
    void* pool


cdef inline int32_t bucket_of(double value, double low, double scale) noexcept nogil:
    """It never falls as the value rises, whatever the rounding. NaN gives 0."""
    cdef double place = (value - low) * scale
    place = place if place > 0 else 0.0
    return <int32_t>(place if place < BUCKETS - 1 else BUCKETS - 1)


cdef void make_lookup(BinLookup* lookup, const double* edges) noexcept nogil:
    cdef int32_t i, bucket, fullest = 0, n = 0
    for i in range(2 * N_BINS):
        lookup.edges[i] = edges[min(i, N_BINS - 1)]
    while n < MISSING_BIN and not isinf(edges[n]):
        n += 1
    lookup.low = edges[0] if n else 0.0
    lookup.scale = (BUCKETS - 1) / (edges[n - 1] - edges[0]) if n > 1 else 0.0
    lookup.scale = lookup.scale if isfinite(lookup.scale) else 0.0
    i = 0
    for bucket in range(BUCKETS):
        lookup.first[bucket] = <uint8_t>i
        while i < n and bucket_of(edges[i], lookup.low, lookup.scale) == bucket:
            i += 1
        fullest = max(fullest, i - lookup.first[bucket])
    lookup.levels = 0
    while fullest >> lookup.levels:
        lookup.levels += 1


cdef void measure(
    const BinLookup* lookup, const double* values, Py_ssize_t n, uint8_t* out
) noexcept nogil:
    cdef int32_t[BLOCK] bins
    cdef double low = lookup.low, scale = lookup.scale
    cdef const double* edges
    cdef Py_ssize_t i
    cdef int32_t level
    for i in range(n):
        bins[i] = lookup.first[bucket_of(values[i], low, scale)]
    for level in range(lookup.levels - 1, 0, -1):
        edges = lookup.edges + (1 << level) - 1
        for i in range(n):
            bins[i] += <int32_t>(values[i] > edges[bins[i]]) << level
    edges = &lookup.edges[0]
    for i in range(n):
        out[i] = <uint8_t>((bins[i] + (values[i] > edges[bins[i]])) | -(values[i] != values[i]))


cdef void bin_job(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef Binning job = (<Binning*>context)[0]
    cdef Py_ssize_t column, i, start = index * BLOCK, n = min(BLOCK, job.X.n_rows - start)
    cdef const char* cells
    cdef uint8_t* bins
    cdef uint8_t* copy
    cdef double[BLOCK] values
    if (<ThreadPool>job.pool).cancelled(worker, n * job.X.n_columns):
        return
    for column in range(job.X.n_columns):
        cells = job.X.data + start * job.X.row_stride + column * job.X.column_stride
        if job.X.item_size == 4:
            for i in range(n):
                values[i] = (<const float*>(cells + i * job.X.row_stride))[0]
        else:
            for i in range(n):
                values[i] = (<const double*>(cells + i * job.X.row_stride))[0]
        bins = job.by_column + column * job.X.n_rows + start
        measure(job.lookups + column, values, n, bins)
        if job.by_row:
            copy = job.by_row + start * job.row_size + column
            for i in range(n):
                copy[i * job.row_size] = bins[i]


def bin_values(
    X, const double[:, ::1] edges, ThreadPool pool not None, uint8_t[:, ::1] by_row=None
):
    """The number of its column's edges that lie below each value, laid out column by column.

    A column has at most 254 edges, padded to 256 with infinity. `by_row` gets a second copy.
    """
    if edges.shape[0] != X.shape[1] or edges.shape[1] != N_BINS:
        raise ValueError("`edges` has the wrong shape.")
    if X.itemsize == 1:
        raise ValueError("X is binned already.")
    result = aligned_bytes(X.shape[::-1])
    cdef uint8_t[:, ::1] by_column = result
    cdef uint8_t[::1] memory = np.empty(edges.shape[0] * sizeof(BinLookup), np.uint8)
    cdef BinLookup* lookups = <BinLookup*>&memory[0]
    cdef Binning job
    cdef Py_ssize_t column
    job.X, job.lookups, job.pool = as_matrix(X), lookups, <void*>pool
    job.by_column, job.by_row, job.row_size = &by_column[0, 0], NULL, 0
    if by_row is not None:
        job.by_row, job.row_size = &by_row[0, 0], by_row.shape[1]
    with nogil:
        for column in range(edges.shape[0]):
            make_lookup(lookups + column, &edges[column, 0])
        pool.run(bin_job, &job, count_blocks(job.X.n_rows, BLOCK))
    pool.check()
    return result.T


def aligned_bytes(shape):
    """An empty matrix that starts on a line of the cache."""
    size = shape[0] * shape[1]
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].reshape(shape)
