"""Adding rows to many histograms at once, from any number of threads.

Rows arrive in the table's order and wait in a queue for each histogram, so that a histogram is
brought into the cache once for a great many of them.
"""

import numpy as np

cimport cython
from libc.string cimport memset

from ..common cimport N_BINS, count_blocks

cdef extern from "c45/histogram.h" nogil:
    enum:
        COLUMN_BLOCK "CS_COLUMN_BLOCK"
        AHEAD "CS_AHEAD"

    void cs_add_columns(const Entry*, Py_ssize_t n, Py_ssize_t first, int width, uint64_t* sums)

cdef enum:
    # The bins of a queue's rows stay in the second-level cache from one block to the next.
    QUEUE_CELLS = 1 << 16
    THREAD_ENTRIES = 1 << 18


@cython.final
cdef class HistogramBuilder:
    """A histogram is [column, bin]. Sums wrap around, so a weight may stand for a negative one."""

    def __cinit__(self, Py_ssize_t n_features, Py_ssize_t n_workers):
        self.n_features, self.size, self.n_workers = n_features, n_features * N_BINS, n_workers
        self.memory = np.empty(0, np.uint8)

    cdef int start(self, uint64_t* result, Py_ssize_t n_histograms, Py_ssize_t n_rows) except -1:
        """Begin histograms that lie side by side in `result`, whatever it holds now."""
        self.n_histograms = n_histograms
        self.capacity = min(max(QUEUE_CELLS // self.n_features, 512), 2048, n_rows + 1)
        self.capacity = max(min(self.capacity, THREAD_ENTRIES // n_histograms), 16)
        # Each thread has its queues, their entries and its sums; the first sums into the result.
        cdef Py_ssize_t heads = count_blocks(n_histograms * sizeof(Queue), 64) * 64
        cdef Py_ssize_t waiting = (n_histograms * (self.capacity + 4) + AHEAD) * sizeof(Entry)
        cdef Py_ssize_t sums = n_histograms * self.size * sizeof(uint64_t)
        self.stride = heads + waiting + sums
        if len(self.memory) < self.n_workers * self.stride - sums:
            self.memory = np.empty(self.n_workers * self.stride - sums, np.uint8)
        cdef uint8_t[::1] memory = self.memory
        self.queues = <Queue*>&memory[0]
        cdef Queue* queues
        cdef Entry* entries
        cdef Py_ssize_t i
        cdef int worker
        for worker in range(self.n_workers):
            queues = self.queues_of(worker)
            entries = <Entry*>(<char*>queues + heads)
            if worker:
                result = <uint64_t*>(<char*>queues - sums)
            for i in range(n_histograms):
                queues[i] = Queue(entries, entries + self.capacity, result + i * self.size, False)
                entries += self.capacity + 4  # or the queues' ends would share lines of the cache
        return 0

    cdef Queue* queues_of(self, int worker) noexcept nogil:
        return <Queue*>(<char*>self.queues + worker * self.stride)

    cdef void flush(self, Queue* queue, Queue* into) noexcept nogil:
        """Add the rows that wait in one queue to the sums of another, or of the same."""
        cdef Entry* entries = queue.end - self.capacity
        cdef Py_ssize_t first, stop, block
        cdef Py_ssize_t n_column_blocks = count_blocks(self.n_features, COLUMN_BLOCK)
        cdef uint64_t* sums
        for block in range(n_column_blocks):
            first = block * self.n_features // n_column_blocks
            stop = (block + 1) * self.n_features // n_column_blocks
            sums = into.sums + first * N_BINS
            if not into.started:
                memset(sums, 0, (stop - first) * N_BINS * sizeof(uint64_t))
            cs_add_columns(entries, queue.next - entries, first, <int>(stop - first), sums)
        queue.next = entries
        into.started = True

    cdef uint64_t* finish(self, Py_ssize_t histogram) noexcept nogil:
        """Join what the threads have for one histogram, once all of them are done."""
        cdef Queue* into = self.queues + histogram
        cdef uint64_t* sums = into.sums
        cdef const uint64_t* other
        cdef Queue* queue
        cdef Py_ssize_t i, size = self.size
        cdef int worker
        self.flush(into, into)
        for worker in range(1, self.n_workers):
            queue = self.queues_of(worker) + histogram
            self.flush(queue, into)
            if queue.started:
                other = queue.sums
                for i in range(size):
                    sums[i] += other[i]
        return sums
