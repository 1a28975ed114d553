from libc.stdint cimport int32_t, uint8_t

from .common cimport N_BINS, Matrix

cdef extern from "bins.h" nogil:
    enum:
        MAX_BINNED "CS_MAX_BINNED"

    ctypedef struct BinLookup "CsBinLookup":
        double centre, scale
        float gain
        int32_t offset, last_bucket, levels, n_edges
        const uint8_t* first
        const double* edges

cdef enum:
    BUCKETS_PER_EDGE = 8

# A lookup with room for the most edges.
cdef struct PaddedLookup:
    BinLookup lookup
    double[N_BINS] edges
    uint8_t[BUCKETS_PER_EDGE * N_BINS] first


cdef BinLookup make_lookup(const double* edges, int32_t size, uint8_t* first) noexcept nogil
cdef int fill_lookup(PaddedLookup* padded, const double[::1] edges) except -1
cdef void bin_column(
    const BinLookup* lookup,
    const Matrix* X,
    Py_ssize_t column,
    Py_ssize_t start,
    Py_ssize_t n,
    uint8_t* out,
) noexcept nogil
