from libc.stdint cimport int32_t, uint8_t

from .common cimport Matrix

cdef enum:
    BUCKETS_PER_EDGE = 8
    MAX_BINNED = 1024  # rows in one call of `bin_column`

cdef struct BinLookup:
    double centre, scale
    float gain
    int32_t offset, last_bucket
    int32_t levels  # of the binary search within a bucket
    const uint8_t* first  # for each bucket, an edge before which all are below it
    const double* edges


cdef BinLookup make_lookup(const double* edges, int32_t size, uint8_t* first) noexcept nogil
cdef void bin_column(
    const BinLookup* lookup,
    const Matrix* X,
    Py_ssize_t column,
    Py_ssize_t start,
    Py_ssize_t n,
    uint8_t* out,
) noexcept nogil
