"""Turning values into bins of one byte.

A column's range is cut into many buckets, which are even near a centre and widen in proportion
beyond. A value's bucket takes arithmetic to find, and leaves few edges, mostly one, to compare it
with.
"""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.string cimport memset

from .common cimport N_BINS, as_matrix, cell, column_at, count_blocks
from .router cimport uses_avx2
from .thread_pool cimport ThreadPool

cdef extern from "bins.h" nogil:
    enum:
        FEW_EDGES "CS_FEW_EDGES"
    float cs_position(double, double, double)
    void cs_find_buckets(bint, const BinLookup*, const double*, Py_ssize_t, int32_t*)
    void cs_bin_doubles(bint, const BinLookup*, const double*, Py_ssize_t, uint8_t*)

cdef struct Binning:
    Matrix X
    const BinLookup* lookups
    uint8_t* by_column
    uint8_t* by_row
    Py_ssize_t row_size
    void* pool


cdef void spread(
    BinLookup* lookup, int32_t n, double centre, double width, int32_t* buckets
) noexcept nogil:
    """Lay the buckets over n edges, evenly within `width` of the centre."""
    cdef int32_t i, run = 1, longest = 1
    lookup.centre, lookup.scale = centre, 1 / min(max(width, 1e-300), 1e300)
    cdef float low = cs_position(lookup.edges[0], centre, lookup.scale)
    cdef float high = cs_position(lookup.edges[n - 1], centre, lookup.scale)
    # At most a half, so that any position times the gain is an int32.
    lookup.gain = lookup.last_bucket / max(high - low, <float>(2 * lookup.last_bucket))
    lookup.offset = <int32_t>(low * lookup.gain)
    cs_find_buckets(uses_avx2(), lookup, lookup.edges, n, buckets)
    for i in range(1, n):
        run = run * (buckets[i] == buckets[i - 1]) + 1
        longest = max(longest, run)
    lookup.levels = 1
    while longest >> lookup.levels:
        lookup.levels += 1


cdef BinLookup make_lookup(const double* edges, int32_t size, uint8_t* first) noexcept nogil:
    """`edges` is padded with infinity to `size`, a power of two from 2 to N_BINS.

    The lookup points into it, and into `first`, which has BUCKETS_PER_EDGE * size bytes.
    """
    cdef int32_t[N_BINS] buckets
    cdef int32_t i, middle, reach, bucket = 0, n = 0, n_negative = 0
    cdef BinLookup best = BinLookup(0, 1, 0, 0, BUCKETS_PER_EDGE * size - 1, 1, 0, first, edges)
    cdef double width, best_width = 0
    while n < size - 1 and edges[n] < INFINITY:
        n_negative += edges[n] < 0
        n += 1
    best.n_edges = n
    if n <= FEW_EDGES:
        return best
    cdef BinLookup trial = best
    # Edges crowd in the middle, at the low end or at zero.
    best.levels = N_BINS
    for i in range(12):
        middle = n // 2 if i % 3 == 0 else 0 if i % 3 == 1 else min(n_negative, n - 1)
        reach = max(n >> (2 * (i // 3)), 1)
        width = fabs(edges[min(middle + reach, n - 1)] - edges[max(middle - reach, 0)])
        spread(&trial, n, max(edges[middle], -1e308), width, buckets)
        if trial.levels < best.levels:
            best, best_width = trial, width
        if best.levels == 1:
            break
    spread(&best, n, best.centre, best_width, buckets)
    for i in range(n + 1):
        reach = buckets[i] + 1 if i < n else best.last_bucket + 1
        # No later than this, or the search would run past the padding.
        memset(first + bucket, min(i, size - (1 << best.levels)), reach - bucket)
        bucket = reach
    return best


cdef int fill_lookup(PaddedLookup* padded, const double[::1] edges) except -1:
    cdef Py_ssize_t k
    if edges.shape[0] > N_BINS - 2:
        raise ValueError("There are more edges than a byte can tell apart.")
    for k in range(N_BINS):
        padded.edges[k] = edges[k] if k < edges.shape[0] else INFINITY
    padded.lookup = make_lookup(padded.edges, N_BINS, padded.first)
    return 0


cdef inline int32_t count_below(const double* edges, int32_t n, double value) noexcept nogil:
    """A binary search, with no branch to mispredict."""
    cdef int32_t half, low = 0
    while n > 1:
        half = n // 2
        low += half * (value > edges[low + half - 1])
        n -= half
    return low + (value > edges[low])  # with no edge, that is the padding


cdef void bin_column(
    const BinLookup* lookup,
    const Matrix* X,
    Py_ssize_t column,
    Py_ssize_t start,
    Py_ssize_t n,
    uint8_t* out,
) noexcept nogil:
    cdef double[MAX_BINNED] copy
    cdef double value
    if n == 1:  # a record
        value = cell(X, start, column)
        out[0] = <uint8_t>(count_below(lookup.edges, lookup.n_edges, value) | -(value != value))
    else:
        cs_bin_doubles(uses_avx2(), lookup, column_at(X, column, start, n, copy), n, out)


cdef void bin_job(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef Binning job = (<Binning*>context)[0]
    cdef Py_ssize_t column, i, start = index * MAX_BINNED
    cdef Py_ssize_t n = min(<Py_ssize_t>MAX_BINNED, job.X.n_rows - start)
    cdef uint8_t* bins
    cdef uint8_t* copy
    if (<ThreadPool>job.pool).cancelled(worker, n * job.X.n_columns):
        return
    for column in range(job.X.n_columns):
        bins = job.by_column + column * job.X.n_rows + start
        bin_column(job.lookups + column, &job.X, column, start, n, bins)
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
    cdef uint8_t[:, ::1] first = np.empty((edges.shape[0], BUCKETS_PER_EDGE * N_BINS), np.uint8)
    cdef Binning job
    cdef Py_ssize_t column
    job.X, job.lookups, job.pool = as_matrix(X), lookups, <void*>pool
    job.by_column, job.by_row, job.row_size = &by_column[0, 0], NULL, 0
    if by_row is not None:
        job.by_row, job.row_size = &by_row[0, 0], by_row.shape[1]
    with nogil:
        for column in range(edges.shape[0]):
            lookups[column] = make_lookup(&edges[column, 0], N_BINS, &first[column, 0])
        pool.run(bin_job, &job, count_blocks(job.X.n_rows, MAX_BINNED))
    pool.check()
    return result.T


def aligned_bytes(shape):
    """An empty matrix that starts on a line of the cache."""
    size = shape[0] * shape[1]
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].reshape(shape)
