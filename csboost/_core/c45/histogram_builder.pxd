cimport cython
from libc.stdint cimport uint8_t, uint64_t

cdef extern from "c45/histogram.h" nogil:
    ctypedef struct Entry:
        const uint8_t* bins
        uint64_t weight

    void cs_prefetch_far(const void* at)

# One thread's rows that wait to be added to one histogram.
cdef struct Queue:
    Entry* next
    Entry* end
    uint64_t* sums
    bint started  # `sums` holds something


@cython.final
cdef class HistogramBuilder:
    cdef Py_ssize_t n_features, size, n_workers, n_histograms, capacity, stride
    cdef Queue* queues
    cdef object memory

    cdef int start(self, uint64_t* result, Py_ssize_t n_histograms, Py_ssize_t n_rows) except -1
    cdef Queue* queues_of(self, int worker) noexcept nogil
    cdef void flush(self, Queue* queue, Queue* into) noexcept nogil
    cdef uint64_t* finish(self, Py_ssize_t histogram) noexcept nogil


cdef inline bint fills(Queue* queue, const uint8_t* bins, uint64_t weight) noexcept nogil:
    """Put a row in a queue, which must be flushed if that fills it."""
    cdef Entry* entry = queue.next
    cs_prefetch_far(bins)
    entry.bins = bins
    entry.weight = weight
    queue.next = entry + 1
    return entry + 1 == queue.end
