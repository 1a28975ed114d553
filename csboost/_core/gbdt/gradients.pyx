"""The rows' side of gradient boosting: their scores, their losses, and a sample of gradients.

Every result is either a sum of whole numbers or a set of rows, so it does not depend on the order
of the rows, or on how they are divided among threads or machines.
"""

import numpy as np

cimport cython
from libc.math cimport exp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uintptr_t
from libc.string cimport memset

from ..common cimport MISSING_BIN, N_BINS
from ..thread_pool cimport ThreadPool
from .types cimport MAX_NODES, Node, Sums, count_cells, last_bin_of, record_size

cdef extern from "platform.h" nogil:
    long cs_add(long* at, long value)

cdef extern from "gbdt/loops.h" nogil:
    enum:
        BLOCK "CS_BLOCK"
    const float ONE "CS_ONE"
    void cs_route(bint, const Node*, Py_ssize_t, const uint8_t**, Py_ssize_t, Py_ssize_t, uint8_t*)
    void cs_update(bint, const float*, const uint16_t*, Py_ssize_t, float*)
    void cs_losses(bint, const float*, Py_ssize_t, int32_t*, int32_t*)
    void cs_draw(bint, const float*, const uint32_t*, uint32_t, float, Py_ssize_t, uint8_t*)

cdef enum:
    APART = 16  # between two models' counters, which then lie in different lines of the cache

# What a model does with a segment of the rows, as `Role` in _costboost/validation.py.
cdef enum:
    UNUSED, TRAIN, VALIDATE

# What `step` adds up for each node, over the rows that end there.
cdef enum:
    NEGATIVE, POSITIVE, HELD_OUT_GRADIENT, HELD_OUT_HESSIAN, HELD_OUT_LOSS, N_TOTALS


cdef void block_job(void* rows, Py_ssize_t index, int worker) noexcept nogil:
    (<Gradients>rows).do_block(index, worker)


cdef inline void count_rows(
    const uint16_t* cells, Py_ssize_t n, Py_ssize_t n_nodes, int64_t one, int64_t* totals
) noexcept nogil:
    """Most rows share a leaf, and with four counts an addition need not wait for the last."""
    cdef uint32_t[512][4] counts
    cdef Py_ssize_t i, k
    memset(counts, 0, 2 * n_nodes * 4 * sizeof(uint32_t))
    for i in range(n // 4):
        for k in range(4):
            counts[cells[4 * i + k]][k] += 1
    for i in range(n // 4 * 4, n):
        counts[cells[i]][0] += 1
    for i in range(2 * n_nodes):
        totals[i // 2 * N_TOTALS + i % 2] += one * (
            counts[i][0] + counts[i][1] + counts[i][2] + counts[i][3]
        )


@cython.final
cdef class Gradients:
    """Binned rows in segments, with the odds that each of several models gives them so far.

    `features` has an array of bins for each feature. Segment s is the rows from `bounds[s]` to
    `bounds[s + 1]`, and `roles` is [model, segment]. `weights` is None for 1 each. In every sum
    a row of weight 1 counts `unit` times 2**24, and all rows together at most 2**55.
    """

    cdef readonly object odds  # [model, row]: against the row's own class
    cdef float[:, ::1] all_odds
    cdef object arrays
    cdef const uintptr_t[::1] features
    cdef const int32_t[::1] n_bins
    cdef const uint8_t[::1] y
    cdef const double[::1] weights
    cdef const uint32_t[::1] keys
    cdef const uint8_t[:, ::1] roles
    cdef const int64_t[:, ::1] blocks  # (segment, start, stop)
    cdef double unit
    cdef bint has_weights, avx2
    cdef Py_ssize_t n_models
    cdef ThreadPool pool
    # The trees to add.
    cdef const Node* nodes
    cdef const int32_t[::1] sizes
    cdef float[:, :, ::1] factors
    cdef int64_t[:, :, :, ::1] totals
    # The sample to draw.
    cdef bint draws
    cdef const int32_t[:, ::1] chosen
    cdef const uint32_t[::1] salts
    cdef uint8_t[:, :, ::1] cells
    cdef float threshold
    cdef long[::1] n_drawn
    cdef object sample
    cdef uint8_t[:, :, ::1] records

    def __cinit__(
        self, features, n_bins, y, weights, keys, bounds, roles, double prior, double unit,
        bint avx2, ThreadPool pool not None
    ):
        self.arrays = [np.ascontiguousarray(bins, np.uint8) for bins in features]
        if any([len(one) != len(y) for one in [*self.arrays, keys]]) or max(bounds) != len(y):
            raise ValueError("The arrays differ in their rows.")
        self.features = np.array([bins.ctypes.data for bins in self.arrays], np.uintp)
        self.n_bins, self.y, self.keys, self.roles = n_bins, y, keys, roles
        self.has_weights = weights is not None
        self.weights = weights if self.has_weights else np.empty(0)
        self.blocks = np.array(
            [
                (segment, start, min(start + BLOCK, bounds[segment + 1]))
                for segment in range(len(bounds) - 1)
                for start in range(bounds[segment], bounds[segment + 1], BLOCK)
            ],
            np.int64,
        ).reshape(-1, 3)
        self.unit, self.avx2, self.pool, self.n_models = unit, avx2, pool, len(roles)
        first = np.array([exp(prior), exp(-prior)]).clip(1e-30, 1e30).astype(np.float32)
        self.all_odds = self.odds = np.tile(first[y], (self.n_models, 1))
        self.factors = np.empty((self.n_models, MAX_NODES, 2), np.float32)
        self.n_drawn = np.zeros(self.n_models * APART, "l")
        self.records = self.sample = np.empty((self.n_models, 0, 1), np.uint8)

    def step(self, trees, double learning_rate, plan, float threshold):
        """Add one tree to each model, and then draw a sample for its next. Either may be None.

        Returns [model, node, total] for the trees, and each model's drawn rows, which the next
        call overwrites. The totals are the negative and the positive training weight, and the
        held-out rows' gradient, hessian and loss once the tree is added.
        """
        cdef const uint8_t[:, ::1] node_bytes
        cdef Py_ssize_t model, most = 0, n_nodes = 0
        self.nodes, self.draws = NULL, plan is not None
        if trees is not None:
            node_bytes, self.sizes = trees[0].view(np.uint8), trees[1]
            self.nodes, n_nodes = <const Node*>&node_bytes[0, 0], trees[0].shape[1]
        self.totals = totals = np.zeros((self.pool.size, self.n_models, n_nodes, N_TOTALS), "q")
        self.set_factors(learning_rate)
        if self.draws:
            self.chosen, self.salts, self.threshold = plan[0], plan[2], threshold
            self.set_cells(plan[1])
        size = record_size(self.chosen.shape[1]) if self.draws else 0
        if self.draws and self.records.shape[2] != size:
            self.records = self.sample = np.empty((self.n_models, 0, size), np.uint8)
        self.run()
        for model in range(self.n_models):
            most = max(most, self.n_drawn[model * APART])
        if most > self.records.shape[1]:  # they were only counted, so draw them again
            self.records = self.sample = np.empty((self.n_models, most * 5 // 4, size), np.uint8)
            self.nodes = NULL
            self.run()
        drawn = [self.sample[m, : self.n_drawn[m * APART]] for m in range(self.n_models)]
        return np.add.reduce(totals), drawn

    cdef int run(self) except -1:
        cdef Py_ssize_t index
        with nogil:
            self.n_drawn[:] = 0
            if self.y.shape[0] * self.n_models > 4 * BLOCK:
                self.pool.run(block_job, <void*>self, self.blocks.shape[0])
            else:  # done before another thread has woken
                for index in range(self.blocks.shape[0]):
                    self.do_block(index, 0)
        return self.pool.check()

    cdef void set_factors(self, double learning_rate) noexcept:
        cdef Py_ssize_t model, k
        cdef const Node* node
        cdef double factor
        for model in range(self.n_models if self.nodes else 0):
            for k in range(self.sizes[model]):
                node = self.nodes + model * self.totals.shape[2] + k
                if node.feature < 0:
                    factor = exp(learning_rate * node.value)
                    self.factors[model, k, 0] = <float>factor
                    self.factors[model, k, 1] = <float>(1 / factor)

    cdef int set_cells(self, const int32_t[:, ::1] offsets) except -1:
        cdef Py_ssize_t model, f
        cdef int32_t cell, n_bins, low, high
        self.cells = np.empty((self.n_models, offsets.shape[1], N_BINS), np.uint8)
        for model in range(self.n_models):
            for f in range(offsets.shape[1]):
                n_bins, low = self.n_bins[self.chosen[model, f]], 0
                for cell in range(count_cells(n_bins)):
                    high = last_bin_of(cell, n_bins, offsets[model, f]) + 1
                    memset(&self.cells[model, f, low], cell, high - low)
                    low = high
                self.cells[model, f, MISSING_BIN] = <uint8_t>count_cells(n_bins)
        return 0

    cdef void do_block(self, Py_ssize_t index, int worker) noexcept nogil:
        """All the models take their turn while the block's bins are in the cache."""
        cdef Py_ssize_t model, start = self.blocks[index, 1], n = self.blocks[index, 2] - start
        cdef uint8_t role
        if self.pool.cancelled(worker, 16 * n * self.n_models):
            return
        for model in range(self.n_models):
            role = self.roles[model, self.blocks[index, 0]]
            if self.nodes and role != UNUSED:
                self.add_tree(model, start, n, role, worker)
            if self.draws and role == TRAIN:
                self.draw(model, start, n)

    cdef void add_tree(
        self, Py_ssize_t model, Py_ssize_t start, Py_ssize_t n, uint8_t role, int worker
    ) noexcept nogil:
        cdef uint8_t[BLOCK] leaves
        cdef uint16_t[BLOCK] cells  # [node, class]
        cdef int32_t[BLOCK] losses, sizes
        cdef const uint8_t* y = &self.y[start]
        cdef const double* weights = &self.weights[start] if self.has_weights else NULL
        cdef float* odds = &self.all_odds[model, start]
        cdef int64_t* totals = &self.totals[worker, model, 0, 0]
        cdef int64_t* at
        cdef Py_ssize_t i
        cdef double weight, unit = self.unit
        cdef int64_t hessian, one = <int64_t>(unit * ONE)
        cs_route(
            self.avx2, self.nodes + model * self.totals.shape[2], self.sizes[model],
            <const uint8_t**>&self.features[0], start, n, leaves
        )
        for i in range(n):
            cells[i] = 2 * leaves[i] + y[i]
        cs_update(self.avx2, &self.factors[model, 0, 0], cells, n, odds)
        if role == VALIDATE:
            cs_losses(self.avx2, odds, n, losses, sizes)
            for i in range(n):
                at, weight = totals + leaves[i] * N_TOTALS, weights[i] * unit if weights else unit
                hessian = sizes[i] * (<int64_t>ONE - sizes[i]) // <int64_t>ONE
                at[HELD_OUT_GRADIENT] += <int64_t>(weight * sizes[i]) * (2 * y[i] - 1)
                at[HELD_OUT_HESSIAN] += <int64_t>(weight * hessian)
                at[HELD_OUT_LOSS] += <int64_t>(weight * losses[i])
        elif weights:
            for i in range(n):
                totals[leaves[i] * N_TOTALS + y[i]] += <int64_t>(weights[i] * (unit * ONE))
        else:
            count_rows(cells, n, self.sizes[model], one, totals)

    cdef void draw(self, Py_ssize_t model, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
        """Gradient-based sampling. A drawn row's sums are divided by its chance of being drawn."""
        cdef uint8_t[BLOCK] is_drawn
        cdef uint16_t[BLOCK] rows
        cdef const float* odds = &self.all_odds[model, start]
        cdef const uint32_t* keys = &self.keys[start]
        cdef Py_ssize_t i, k, place, n_drawn = 0, size = self.records.shape[2]
        cdef double gradient, complement, weight, least = self.threshold
        cdef Sums* sums
        cs_draw(self.avx2, odds, keys, self.salts[model], self.threshold, n, is_drawn)
        for i in range(n):
            rows[n_drawn] = <uint16_t>i
            n_drawn += is_drawn[i]
        place = cs_add(&self.n_drawn[model * APART], <long>n_drawn)
        if not n_drawn or place + n_drawn > self.records.shape[1]:
            return
        cdef uint8_t* records = &self.records[model, place, 0]
        for k in range(n_drawn):
            i = rows[k]
            complement = 1 / (1 + <double>odds[i])
            gradient = odds[i] * complement
            if keys[i]:
                gradient = max(gradient, least)
            # Rounded before it is weighted, so that a weight of 2 equals two rows.
            weight = self.weights[start + i] * self.unit if self.has_weights else self.unit
            gradient *= ONE
            sums = <Sums*>(records + k * size)
            sums.gradient = <int64_t>(weight * <int64_t>gradient) * (2 * self.y[start + i] - 1)
            sums.hessian = <int64_t>(weight * (<int64_t>(gradient * complement) + 1))
        for k in range(0, n_drawn, 256):  # few enough records to stay in the first-level cache
            self.copy_cells(model, start, rows + k, min(n_drawn - k, 256), records + k * size)

    cdef void copy_cells(
        self, Py_ssize_t model, Py_ssize_t start, const uint16_t* rows, Py_ssize_t n, uint8_t* out
    ) noexcept nogil:
        cdef Py_ssize_t f, k, size = self.records.shape[2], width = self.chosen.shape[1]
        cdef const uint8_t* cells
        cdef const uint8_t* a
        cdef const uint8_t* b
        cdef uint8_t* to
        cdef uint8_t first, second
        for f in range(0, width, 2):
            a = <const uint8_t*>self.features[self.chosen[model, f]] + start
            cells, to = &self.cells[model, f, 0], out + sizeof(Sums) + f
            if f + 1 == width:
                for k in range(n):
                    to[k * size] = cells[a[rows[k]]]
                break
            b = <const uint8_t*>self.features[self.chosen[model, f + 1]] + start
            for k in range(n):
                first, second = cells[a[rows[k]]], cells[N_BINS + b[rows[k]]]
                to[k * size], to[k * size + 1] = first, second
