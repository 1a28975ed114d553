"""Binned rows with their weights, and the histogram of them all.

Histograms hold whole numbers of a tiny unit of weight, one unit for each class. Their sums are
then exact, so they do not depend on how rows are split among threads or shards, a sibling's can be
had by subtraction with its empty bins truly empty, and the root's is carried from round to round
without drift.
"""

import numpy as np

from libc.stdint cimport int32_t
from libc.stdlib cimport free

from ..bins import aligned_bytes, bin_values

from .histogram_builder cimport Queue, fills
from ..common cimport MISSING_BIN, N_BINS, as_matrix, count_blocks, outcome_of, scaled
from ..predict cimport Forest, classify_rows

cdef enum:
    LANES = 8  # most rows share a cell, and would wait for one another if they shared a sum too
    PROBES = 1024

cdef double LEAST_UNITS = 1e-280


cdef void reweigh_job(void* rows, Py_ssize_t index, int worker) noexcept nogil:
    (<WeightedRows>rows).reweigh_block(index, worker)


cdef void rescale_job(void* rows, Py_ssize_t index, int worker) noexcept nogil:
    (<WeightedRows>rows).rescale_block(index, worker)


cdef void finish_job(void* builder, Py_ssize_t index, int worker) noexcept nogil:
    (<HistogramBuilder>builder).finish(index)


cdef void tally_job(void* rows, Py_ssize_t index, int worker) noexcept nogil:
    (<WeightedRows>rows).tally_block(index, worker)


cdef class WeightedRows:
    """Histograms are int64 arrays [node, class, column, bin]; no class may pass 2**62 units."""

    def __cinit__(self, X, y, Py_ssize_t n_classes, edges, ThreadPool pool not None):
        n_rows, n_features = X.shape
        if n_classes > 1 << 16:
            raise ValueError(f"Binned trees take at most 65,536 classes; y holds {n_classes:,}.")
        # Rows that are a power of two wide, up to a cache line, never straddle two lines.
        width = 1 << (n_features - 1).bit_length() if n_features < 64 else n_features
        self.by_row = aligned_bytes((n_rows, width))
        if edges is None:  # X is bins already, laid out as `bin_values` does it
            self.bins = self.by_row.base[:, :n_features] = X
        else:
            self.bins = bin_values(X, edges, pool, self.by_row)
        self.has_missing = (self.bins.max(axis=0) == MISSING_BIN).view(np.uint8)
        self.X = as_matrix(self.bins)
        self.X.has_missing = &self.has_missing[0]
        self.y = y.astype(np.uint16)
        self.weights = np.zeros(n_rows)
        self.outcomes = np.zeros(n_rows, np.uint8)
        self.n_classes = n_classes
        self.root = np.zeros((1, n_classes, n_features, N_BINS), np.int64)
        self.pool = pool
        self.builder = HistogramBuilder(n_features, pool.size)

    def reweigh(self, const double[::1] weights, units):
        """Give every row a new weight, and return the root's histogram."""
        cdef const double[::1] per_unit = 1 / units
        self.given, self.factors = &weights[0], &per_unit[0]
        self.root = self.add_to_root(reweigh_job)
        return self.root

    def tally(self, Forest tree not None, Py_ssize_t positive):
        """Note each row's outcome under a tree on bins.

        Returns the units in each [class, outcome], and about how many rows are there.
        """
        result = np.zeros((count_blocks(self.X.n_rows, BLOCK), self.n_classes, 3, LANES))
        cdef double[:, :, :, ::1] sums = result
        self.sums, self.positive = &sums[0, 0, 0, 0], positive
        self.call = tree.prepare(self.X, 0, 1, self.pool)
        with nogil:
            self.pool.run(tally_job, <void*>self, sums.shape[0])
        free(self.call.scratch)
        self.pool.check()
        cdef double[:, ::1] n_rows = np.zeros((self.n_classes, 3))
        cdef Py_ssize_t i, spacing = count_blocks(self.X.n_rows, PROBES)
        for i in range(count_blocks(self.X.n_rows, spacing)):
            n_rows[self.y[i * spacing], self.outcomes[i * spacing]] += spacing
        return result.sum(axis=(0, 3)), n_rows.base

    def rescale(self, factors):
        """Multiply the units in each [class, outcome] of the last tally; return the new root.

        Rows whose factor is 1 cost nothing, so the caller lets a class's unit follow most of them.
        """
        cdef const double[:, ::1] by_cell = factors
        cdef const uint8_t[:, ::1] changes = (factors != 1).view(np.uint8)
        self.changes, self.factors = &changes[0, 0], &by_cell[0, 0]
        self.root = self.root + self.add_to_root(rescale_job)
        return self.root

    cdef object add_to_root(self, void (*job)(void*, Py_ssize_t, int) noexcept nogil):
        result = np.empty_like(self.root)
        cdef int64_t[:, :, :, ::1] sums = result
        self.builder.start(<uint64_t*>&sums[0, 0, 0, 0], self.n_classes, self.X.n_rows)
        with nogil:
            self.pool.run(job, <void*>self, count_blocks(self.X.n_rows, BLOCK))
            self.pool.run(finish_job, <void*>self.builder, self.n_classes)
        self.pool.check()
        return result

    cdef void reweigh_block(self, Py_ssize_t index, int worker) noexcept nogil:
        cdef Py_ssize_t row, start = index * BLOCK
        cdef Queue* queues = self.builder.queues_of(worker)
        cdef const double* given = self.given
        cdef const double* per_unit = self.factors
        cdef const uint16_t* y = &self.y[0]
        cdef const uint8_t* bins = &self.by_row[0, 0]
        cdef Py_ssize_t width = self.by_row.shape[1]
        cdef double* weights = &self.weights[0]
        if self.pool.cancelled(worker, BLOCK * width):
            return
        for row in range(start, min(start + BLOCK, self.X.n_rows)):
            weights[row] = scaled(given[row], per_unit[y[row]], LEAST_UNITS)
            if weights[row] and fills(queues + y[row], bins + row * width, count_of(weights[row])):
                self.builder.flush(queues + y[row], queues + y[row])

    cdef void rescale_block(self, Py_ssize_t index, int worker) noexcept nogil:
        cdef Py_ssize_t i, k, n = 0, start = index * BLOCK
        cdef Py_ssize_t width = self.by_row.shape[1]
        cdef Queue* queues = self.builder.queues_of(worker)
        cdef const double* factors = self.factors
        cdef const uint8_t* changes = self.changes
        cdef const uint16_t* y = &self.y[start]
        cdef const uint8_t* outcomes = &self.outcomes[start]
        cdef const uint8_t* bins = &self.by_row[start, 0]
        cdef double* weights = &self.weights[start]
        cdef uint16_t[BLOCK] changed
        cdef uint64_t before
        if self.pool.cancelled(worker, BLOCK * width):
            return
        for i in range(min(<Py_ssize_t>BLOCK, self.X.n_rows - start)):
            changed[n] = <uint16_t>i
            n += changes[3 * y[i] + outcomes[i]]
        for k in range(n):
            i = changed[k]
            before = count_of(weights[i])
            weights[i] = scaled(weights[i], factors[3 * y[i] + outcomes[i]], LEAST_UNITS)
            if fills(queues + y[i], bins + i * width, count_of(weights[i]) - before):
                self.builder.flush(queues + y[i], queues + y[i])

    cdef void tally_block(self, Py_ssize_t index, int worker) noexcept nogil:
        cdef Py_ssize_t i, start = index * BLOCK
        cdef Py_ssize_t n = min(<Py_ssize_t>BLOCK, self.X.n_rows - start)
        cdef const uint16_t* y = &self.y[start]
        cdef const double* weights = &self.weights[start]
        cdef uint8_t* outcomes = &self.outcomes[start]
        cdef double* sums = self.sums
        cdef uint16_t positive = <uint16_t>self.positive
        cdef int32_t[BLOCK] cells
        sums += index * 3 * LANES * self.n_classes
        if not classify_rows(&self.call, start, n, cells, worker):
            return
        for i in range(n):
            outcomes[i] = outcome_of(y[i], cells[i], positive)
        for i in range(n):
            cells[i] = (3 * y[i] + outcomes[i]) * LANES + (<int32_t>i & (LANES - 1))
        for i in range(n):
            sums[cells[i]] += weights[i]
