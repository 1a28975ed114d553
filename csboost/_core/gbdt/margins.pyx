"""The rows' side of Newton boosting, for several models at once, each with one fold held out.

Every answer is a sum over rows, in whole numbers of a tiny unit. It is then exact, so it does not
depend on the order of the rows or on how they are dealt to threads or shards.

A tree arrives as `tested[node]`, a column, and `routes[node, bin]`, the node that comes next.
"""

import numpy as np

cimport cython
from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memchr, memset

from ..common cimport N_BINS, count_blocks, scramble
from ..thread_pool cimport Job, ThreadPool

cdef extern from "platform.h" nogil:
    void cs_prefetch(const void* at)

cdef extern from *:
    """
    #define CS_MAX_ODDS 1e100
    #define CS_LEAST_CHANCE 1e-13
    """
    const double MAX_ODDS "CS_MAX_ODDS"
    # Keeps a row's loss under 32, so that the sum of losses cannot overflow.
    const double LEAST_CHANCE "CS_LEAST_CHANCE"

cdef enum:
    BLOCK = 4096
    STRIP = 256  # rows whose bins stay in the first-level cache on their way down a tree
    AHEAD = 8
    MAX_NODES = 256


cdef void draw_job(void* rows, Py_ssize_t index, int worker) noexcept nogil:
    (<Margins>rows).draw(index)


cdef void deal_job(void* rows, Py_ssize_t index, int worker) noexcept nogil:
    (<Margins>rows).deal(index)


cdef void add_job(void* rows, Py_ssize_t index, int worker) noexcept nogil:
    (<Margins>rows).add_up(index, worker)


cdef void advance_job(void* rows, Py_ssize_t index, int worker) noexcept nogil:
    (<Margins>rows).advance_block(index, worker)


def row_keys(const uint8_t[:, ::1] bins):
    """A hash of each row's bins."""
    result = np.empty(bins.shape[0], np.uint64)
    cdef uint64_t[::1] keys = result
    cdef uint64_t key
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(bins.shape[0]):
            key = 1
            for j in range(bins.shape[1]):
                key += scramble(<uint64_t>j * N_BINS + bins[i, j])
            keys[i] = scramble(key)
    return result


@cython.final
cdef class Margins:
    """Binned rows, with the odds that each model gives them so far.

    `weights` are in units, at most 2**57 in all. Model m does not learn from the rows of fold m.
    A row's key decides in which rounds it is drawn; one of 0 is in every round.
    Histograms are int64 arrays [node, cell, output, (gradient, curvature)].
    """

    cdef readonly object held_out  # [row, output]: the score from the model that holds it out
    cdef const uint8_t[:, ::1] bins
    cdef const int32_t[::1] y
    cdef const double[::1] weights
    cdef const uint64_t[::1] keys
    cdef const uint8_t[::1] folds
    cdef double[:, ::1] scores
    # [model, row, output]: the odds of the second of two classes, or the chances of more.
    cdef readonly double[:, :, ::1] odds
    cdef Py_ssize_t n_rows, n_blocks, n_models, n_classes, n_outputs, n_column_blocks
    cdef ThreadPool pool
    # The round's sample: [model, place] holds a row's number and then its derivatives.
    cdef int64_t[:, :, ::1] drawn
    cdef int32_t[:, ::1] n_drawn  # [model, block]
    cdef int32_t[:, :, ::1] places  # [parity of the depth, model]: sorted by node
    cdef int32_t[:, :, ::1] spans  # [model, node]: start and stop in `places`
    cdef int side
    cdef uint64_t seed
    cdef double rate, floor
    cdef const int32_t[:, ::1] columns, starts
    cdef const uint8_t[:, :, ::1] cells
    # The call in progress.
    cdef const int32_t[:, ::1] tested, splits, wanted
    cdef const uint8_t[:, :, ::1] routes
    cdef const int32_t[::1] depths
    cdef const double[:, :, ::1] steps, factors
    cdef int64_t[:, :, :, ::1] sums
    cdef int64_t[:, ::1] losses

    def __cinit__(
        self, bins, y, weights, keys, folds, n_models, n_classes, prior, ThreadPool pool not None
    ):
        self.bins, self.y, self.weights, self.keys, self.folds = bins, y, weights, keys, folds
        self.n_rows, self.n_models, self.n_classes = len(bins), n_models, n_classes
        self.n_blocks, self.n_outputs = count_blocks(self.n_rows, BLOCK), len(prior)
        self.scores = self.held_out = np.zeros((self.n_rows, self.n_outputs))
        self.odds = np.tile(np.exp(prior), (n_models, self.n_rows, 1))
        self.drawn = np.empty((n_models, self.n_rows, 1 + 2 * self.n_outputs), np.int64)
        self.n_drawn = np.zeros((n_models, self.n_blocks), np.int32)
        self.places = np.empty((2, n_models, self.n_rows), np.int32)
        self.spans = np.zeros((n_models, MAX_NODES, 2), np.int32)
        self.pool = pool

    def start(self, columns, starts, cells, uint64_t seed, double rate, double floor):
        """Draw each model's sample for a new tree, and return the roots' histograms.

        Column `columns[m, c]` has the cells from `starts[m, c]` on, and `cells[m, c, bin]` says
        which of them. A row is drawn with chance `rate`, times miss / `floor` if it is missed by
        less than `floor`; such a row then stands for those that were left out.
        """
        cdef Py_ssize_t model, block, k, n
        self.columns, self.starts, self.cells = columns, starts, cells
        self.seed, self.rate, self.floor, self.side = seed, rate, floor, 0
        roots = np.zeros((self.n_models, 2), np.int32)
        cdef int32_t[:, ::1] wanted = roots
        with nogil:
            self.run(draw_job, self.n_models * self.n_blocks)
            for model in range(self.n_models):
                n = 0
                for block in range(self.n_blocks):
                    for k in range(self.n_drawn[model, block]):
                        self.places[0, model, n + k] = <int32_t>(block * BLOCK + k)
                    n += self.n_drawn[model, block]
                self.spans[model, 0, 0], self.spans[model, 0, 1] = 0, <int32_t>n
                wanted[model, 0] = <int32_t>model
        self.wanted = wanted
        return self.histograms()

    def descend(self, tested, routes, splits, wanted):
        """Go one level down, and return the histograms of `wanted`, each (model, node).

        `splits` are the new splits, each (model, node, first child, number of children).
        """
        self.tested, self.routes, self.splits, self.wanted = tested, routes, splits, wanted
        with nogil:
            self.run(deal_job, self.splits.shape[0])
        self.side = 1 - self.side
        return self.histograms()

    def advance(self, tested, routes, depths, steps):
        """Add `steps[model, node, output]` to the scores of the rows that end at each node.

        Returns the training weight that ends there, as [model, node, class], and over the held-out
        rows the sums of weight, log loss and miss (one less the chance of the right class).
        """
        self.tested, self.routes, self.depths = tested, routes, depths
        self.steps, self.factors = steps, np.exp(steps)
        shape = (self.pool.size, self.n_models, self.steps.shape[1], self.n_classes)
        self.sums = sums = np.zeros(shape, np.int64)
        self.losses = losses = np.zeros((self.pool.size, 16), np.int64)
        with nogil:
            self.run(advance_job, self.n_models * self.n_blocks)
        self.pool.check()
        return np.add.reduce(sums), np.add.reduce(losses)[:3]

    cdef void run(self, Job job, Py_ssize_t n_pieces) noexcept nogil:
        cdef Py_ssize_t index
        if self.n_rows * self.n_models > 2 * BLOCK:
            self.pool.run(job, <void*>self, n_pieces)
        else:  # done before another thread has woken
            for index in range(n_pieces):
                job(<void*>self, index, 0)

    cdef object histograms(self):
        cdef Py_ssize_t model, n_cells = 0, n = self.wanted.shape[0], width = self.columns.shape[1]
        for model in range(self.n_models):
            n_cells = max(n_cells, self.starts[model, width])
        self.sums = result = np.zeros((n, n_cells, self.n_outputs, 2), np.int64)
        self.n_column_blocks = 1
        if self.n_blocks > 4:
            self.n_column_blocks = min(
                count_blocks(2 * self.pool.size - 1, n), count_blocks(width, 4)
            )
        with nogil:
            self.run(add_job, n * self.n_column_blocks)
        self.pool.check()
        return result

    cdef void draw(self, Py_ssize_t index) noexcept nogil:
        cdef Py_ssize_t model = index % self.n_models, block = index // self.n_models
        cdef Py_ssize_t start = block * BLOCK, stop = min(start + BLOCK, self.n_rows)
        cdef Py_ssize_t i, k, c, n = 0, width = self.n_outputs
        cdef const double* odds = &self.odds[model, 0, 0]
        cdef const int32_t* y = &self.y[0]
        cdef const uint64_t* keys = &self.keys[0]
        cdef const uint8_t* folds = &self.folds[0]
        cdef uint64_t salt = scramble(self.seed + model), mixed
        cdef double u, miss, weight, p, floor = self.floor, scale = 2.0 ** -53 / self.rate
        cdef int32_t[BLOCK] rows
        cdef int64_t* entry
        for i in range(start, stop):
            if folds[i] == model:
                continue
            mixed = (keys[i] ^ salt) * 0x9E3779B97F4A7C15ULL
            u = <int64_t>((mixed ^ (mixed >> 32)) * 0xBF58476D1CE4E5B9ULL >> 11) * scale
            rows[n] = <int32_t>i
            n += (u < 1) & (u * floor < miss_of(odds + i * width, width, y[i])) | (keys[i] == 0)
        self.n_drawn[model, block] = <int32_t>n
        for k in range(n):
            i = rows[k]
            miss, weight = miss_of(odds + i * width, width, y[i]), self.weights[i]
            if keys[i] == 0:
                weight *= self.rate
            elif miss < floor:
                weight *= floor / miss
            entry = &self.drawn[model, start + k, 0]
            entry[0] = i
            if width == 1:
                entry[1] = <int64_t>(weight * (miss if y[i] else -miss))
                entry[2] = <int64_t>(weight * miss * (1 - miss))
                continue
            for c in range(width):
                p = miss if c == y[i] else odds[i * width + c]
                entry[1 + 2 * c] = <int64_t>(weight * (p if c == y[i] else -p))
                entry[2 + 2 * c] = <int64_t>(weight * p * (1 - p))

    cdef void deal(self, Py_ssize_t index) noexcept nogil:
        """Sort one node's sample by child. Rows that stop at the node drop out."""
        cdef int32_t model = self.splits[index, 0], node = self.splits[index, 1]
        cdef int32_t first = self.splits[index, 2], n_children = self.splits[index, 3]
        cdef int32_t start = self.spans[model, node, 0], stop = self.spans[model, node, 1]
        cdef const int32_t* places = &self.places[self.side, model, 0]
        cdef int32_t* dealt = &self.places[1 - self.side, model, 0]
        cdef const int64_t* drawn = &self.drawn[model, 0, 0]
        cdef const uint8_t* route = &self.routes[model, node, 0]
        cdef const uint8_t* bins = &self.bins[0, self.tested[model, node]]
        cdef Py_ssize_t size = self.drawn.shape[2], stride = self.bins.shape[1]
        cdef int32_t[MAX_NODES] ends
        cdef int32_t k, child, low = start, high = stop - 1
        if n_children == 2 and memchr(route, node, N_BINS) == NULL:
            for k in range(start, stop):
                child = route[bins[drawn[places[k] * size] * stride]] - first
                dealt[low] = dealt[high] = places[k]
                low, high = low + 1 - child, high - child
            self.spans[model, first, 0], self.spans[model, first, 1] = start, low
            self.spans[model, first + 1, 0], self.spans[model, first + 1, 1] = low, stop
            return
        memset(ends, 0, sizeof(ends))
        for k in range(start, stop):
            ends[route[bins[drawn[places[k] * size] * stride]]] += 1
        for child in range(first, first + n_children):
            self.spans[model, child, 0], self.spans[model, child, 1] = low, low + ends[child]
            ends[child], low = low, low + ends[child]
        ends[node] = low
        for k in range(start, stop):
            child = route[bins[drawn[places[k] * size] * stride]]
            dealt[ends[child]] = places[k]
            ends[child] += 1

    cdef void add_up(self, Py_ssize_t index, int worker) noexcept nogil:
        """One block of the columns of one node's histogram."""
        cdef Py_ssize_t slot = index // self.n_column_blocks, block = index % self.n_column_blocks
        cdef int32_t model = self.wanted[slot, 0], node = self.wanted[slot, 1]
        cdef Py_ssize_t first = block * self.columns.shape[1] // self.n_column_blocks
        cdef Py_ssize_t last = (block + 1) * self.columns.shape[1] // self.n_column_blocks
        cdef Py_ssize_t k, c, j, size = self.drawn.shape[2], stride = self.bins.shape[1]
        cdef Py_ssize_t start = self.spans[model, node, 0], stop = self.spans[model, node, 1]
        cdef const int32_t* places = &self.places[self.side, model, 0]
        cdef const int32_t* columns = &self.columns[model, 0]
        cdef const int32_t* starts = &self.starts[model, 0]
        cdef const uint8_t* cells = &self.cells[model, 0, 0]
        cdef const int64_t* drawn = &self.drawn[model, 0, 0]
        cdef const uint8_t* table = &self.bins[0, 0]
        cdef int64_t* sums = &self.sums[slot, 0, 0, 0]
        cdef const int64_t* entry
        cdef const uint8_t* bins
        cdef int64_t* at
        cdef int64_t gradient, curvature
        for k in range(start, stop):
            if k % STRIP == 0 and self.pool.cancelled(worker, STRIP * (last - first) * size):
                return
            cs_prefetch(drawn + places[min(k + 2 * AHEAD, stop - 1)] * size)
            cs_prefetch(table + drawn[places[min(k + AHEAD, stop - 1)] * size] * stride)
            entry = drawn + places[k] * size
            bins = table + entry[0] * stride
            if size == 3:
                gradient, curvature = entry[1], entry[2]
                for c in range(first, last):
                    at = sums + 2 * <Py_ssize_t>(starts[c] + cells[c * N_BINS + bins[columns[c]]])
                    at[0] += gradient
                    at[1] += curvature
            else:
                for c in range(first, last):
                    at = sums + (size - 1) * (starts[c] + cells[c * N_BINS + bins[columns[c]]])
                    for j in range(size - 1):
                        at[j] += entry[1 + j]

    cdef void advance_block(self, Py_ssize_t index, int worker) noexcept nogil:
        cdef Py_ssize_t model = index % self.n_models, start = index // self.n_models * BLOCK
        cdef Py_ssize_t stop = min(start + BLOCK, self.n_rows)
        cdef uint8_t[STRIP] nodes
        if self.pool.cancelled(worker, BLOCK * 8 * self.n_outputs):
            return
        while start < stop:
            self.route(model, start, min(STRIP, stop - start), nodes)
            self.update(model, start, min(STRIP, stop - start), nodes, worker)
            start += STRIP

    cdef void route(
        self, Py_ssize_t model, Py_ssize_t start, Py_ssize_t n, uint8_t* nodes
    ) noexcept nogil:
        """All rows take one step before any takes the next, so that their loads overlap."""
        cdef const int32_t* tested = &self.tested[model, 0]
        cdef const uint8_t* routes = &self.routes[model, 0, 0]
        cdef const uint8_t* bins = &self.bins[start, 0]
        cdef Py_ssize_t i, node, stride = self.bins.shape[1]
        memset(nodes, 0, n)
        for _ in range(self.depths[model]):
            for i in range(n):
                node = nodes[i]
                nodes[i] = routes[node * N_BINS + bins[i * stride + tested[node]]]

    cdef void update(
        self, Py_ssize_t model, Py_ssize_t start, Py_ssize_t n, const uint8_t* nodes, int worker
    ) noexcept nogil:
        cdef Py_ssize_t i, c, width = self.n_outputs, n_classes = self.n_classes
        cdef const double* factors = &self.factors[model, 0, 0]
        cdef const double* steps = &self.steps[model, 0, 0]
        cdef const double* weights = &self.weights[start]
        cdef const int32_t* y = &self.y[start]
        cdef const uint8_t* folds = &self.folds[start]
        cdef double* odds = &self.odds[model, start, 0]
        cdef double* scores = &self.scores[start, 0]
        cdef int64_t* sums = &self.sums[worker, model, 0, 0]
        cdef int64_t* losses = &self.losses[worker, 0]
        cdef double total, miss
        if width == 1:
            for i in range(n):
                odds[i] = min(max(odds[i] * factors[nodes[i]], 1 / MAX_ODDS), MAX_ODDS)
        else:
            for i in range(n):
                total = 0
                for c in range(width):
                    odds[i * width + c] *= factors[nodes[i] * width + c]
                    total += odds[i * width + c]
                total = 1 / total
                for c in range(width):
                    odds[i * width + c] = max(odds[i * width + c] * total, 1 / MAX_ODDS)
        for i in range(n):
            if folds[i] != model:
                sums[nodes[i] * n_classes + y[i]] += <int64_t>weights[i]
                continue
            for c in range(width):
                scores[i * width + c] += steps[nodes[i] * width + c]
            miss = miss_of(odds + i * width, width, y[i])
            losses[0] += <int64_t>weights[i]
            losses[1] -= <int64_t>(weights[i] * log(max(1 - miss, LEAST_CHANCE)))
            losses[2] += <int64_t>(weights[i] * miss)


cdef inline double miss_of(const double* odds, Py_ssize_t width, int32_t y) noexcept nogil:
    if width == 1:
        return (1.0 if y else odds[0]) / (1 + odds[0])
    return 1 - odds[y]
