from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t

from .histogram_builder cimport HistogramBuilder
from ..common cimport Matrix
from ..predict cimport Call
from ..thread_pool cimport ThreadPool

cdef extern from *:
    """
    #define CS_ROW_BLOCK 8192
    """
    enum:
        BLOCK "CS_ROW_BLOCK"


cdef class WeightedRows:
    cdef readonly object bins
    cdef Matrix X
    cdef uint8_t[:, ::1] by_row
    cdef uint8_t[::1] has_missing
    cdef uint16_t[::1] y
    cdef readonly double[::1] weights
    cdef uint8_t[::1] outcomes
    cdef Py_ssize_t n_classes
    cdef ThreadPool pool
    cdef HistogramBuilder builder
    cdef object root
    # The call in progress.
    cdef const double* given
    cdef const double* factors
    cdef const uint8_t* changes
    cdef Call call
    cdef Py_ssize_t positive
    cdef double* sums

    cdef object add_to_root(self, void (*job)(void*, Py_ssize_t, int) noexcept nogil)
    cdef void reweigh_block(self, Py_ssize_t index, int worker) noexcept nogil
    cdef void rescale_block(self, Py_ssize_t index, int worker) noexcept nogil
    cdef void tally_block(self, Py_ssize_t index, int worker) noexcept nogil


cdef inline uint64_t count_of(double weight) noexcept nogil:
    """The nearest whole number; but only a weight of 0 counts as nothing."""
    return <uint64_t>max(<int64_t>(weight + 0.5), <int64_t>(weight > 0))
