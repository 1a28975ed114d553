"""The rows' side of gradient boosting: their scores, their losses, and a sample of gradients.

Every result is either a sum of whole numbers or a set of rows, so it does not depend on the order
of the rows, or on how they are divided among threads or machines.
"""

import numpy as np

cimport cython
from libc.math cimport exp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uintptr_t
from libc.string cimport memset

from ..common cimport count_blocks
from ..leaves cimport MAX_LEAVES, MAX_NODES, Span, cs_number_leaves
from ..router cimport uses_avx2
from ..thread_pool cimport ThreadPool
from .types cimport Node, Sums, record_size

cdef extern from "platform.h" nogil:
    long cs_add(long* at, long value)

cdef extern from "gbdt/rows.h" nogil:
    enum:
        BLOCK "CS_BLOCK"
        N_COUNTS "CS_N_COUNTS"
    const float ONE "CS_ONE"

    ctypedef struct Split "CsSplit":
        const uint8_t* bins
        Span span
        uint8_t cut, missing_left, is_first

    ctypedef uint32_t[4][N_COUNTS] Counts "CsCounts"

    void cs_find_outcomes(
        bint, const Split*, Py_ssize_t, const uint8_t*, Py_ssize_t, Py_ssize_t, uint8_t*
    )
    void cs_look_up(
        const float*, const uint8_t*, Py_ssize_t, void*, const float*, const uint32_t*, float*
    )
    void cs_multiply_odds(bint, const float*, Py_ssize_t, float*)
    void cs_losses(bint, const float*, Py_ssize_t, int32_t*, int32_t*)

cdef extern from "gbdt/sampling.h" nogil:
    ctypedef struct Drawn "CsDrawn":
        Py_ssize_t n
        uint16_t* rows

    void cs_prepare_sampling()
    void cs_draw(bint, const float*, const uint32_t*, uint32_t, float, Py_ssize_t, uint8_t*)
    void cs_list_drawn(const uint8_t*, Py_ssize_t, Drawn*)
    void cs_fill_records(
        bint, const Drawn*, const uint8_t**, Py_ssize_t, const int32_t*, const int32_t*,
        const int32_t*, Py_ssize_t, Py_ssize_t, uint8_t*
    )

cs_prepare_sampling()

cdef enum:
    APART = 16  # between two models' counters, which then lie in different lines of the cache
    N_OUTCOMES = 2 * MAX_LEAVES  # as in rows.h
    CACHED_BLOCKS = 16  # beyond so many, the bins come from memory

# What a model does with a segment of the rows, as `Role` in _splits.py.
cdef enum:
    UNUSED, TRAIN, VALIDATE

# What `step` adds up for each node, over the rows that end there.
cdef enum:
    NEGATIVE, POSITIVE, HELD_OUT_GRADIENT, HELD_OUT_HESSIAN, HELD_OUT_LOSS, N_TOTALS


# The same, for the rows of one outcome.
cdef struct Totals:
    int64_t weight, gradient_size, hessian, loss

# A tree, as the rows take it.
cdef struct Tree:
    Py_ssize_t n_splits
    Split[MAX_LEAVES] splits
    uint8_t[MAX_LEAVES] leaves, codes  # each leaf's node and code
    float[N_OUTCOMES] factors  # of the odds


cdef void block_job(void* rows, Py_ssize_t index, int worker) noexcept nogil:
    (<Gradients>rows).do_piece(index, worker)


@cython.final
cdef class Gradients:
    """Binned rows in segments, with the odds that each of several models gives them so far.

    `features` has an array of bins for each feature. Segment s is the rows from `bounds[s]` to
    `bounds[s + 1]`, and `roles` is [model, segment]. `weights` is None for 1 each. In every sum
    a row of weight 1 counts `unit` times 2**24, and all rows together at most 2**52.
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
    cdef const int64_t[::1] bounds, first_segments  # the second has that of each block
    cdef double unit
    cdef bint has_weights
    cdef Py_ssize_t n_models
    cdef ThreadPool pool
    # The trees to add.
    cdef bint adds
    cdef Tree* trees
    cdef int64_t n_trees  # so far
    cdef int64_t[::1] last_trees  # the number of the last one that has split on each feature
    cdef Totals* totals  # [thread, model, outcome]
    cdef uint8_t[::1] tree_memory, totals_memory
    # The sample to draw.
    cdef bint draws
    cdef const int32_t[:, ::1] chosen, offsets
    cdef const uint32_t[::1] salts
    cdef float threshold
    cdef long[::1] n_drawn
    cdef object sample
    cdef uint8_t[:, :, ::1] records

    def __cinit__(
        self, features, n_bins, y, weights, keys, bounds, roles, double prior, double unit,
        ThreadPool pool not None
    ):
        self.arrays = [np.ascontiguousarray(bins, np.uint8) for bins in features]
        if any([len(one) != len(y) for one in [*self.arrays, keys]]) or max(bounds) != len(y):
            raise ValueError("The arrays differ in their rows.")
        self.features = np.array([bins.ctypes.data for bins in self.arrays], np.uintp)
        self.n_bins, self.y, self.keys, self.roles = n_bins, y, keys, roles
        self.has_weights = weights is not None
        self.weights = weights if self.has_weights else np.ones(BLOCK)
        self.bounds = bounds.astype(np.int64)
        starts = np.arange(0, len(y), BLOCK)
        self.first_segments = np.searchsorted(bounds, starts, "right").astype(np.int64) - 1
        self.unit, self.pool, self.n_models = unit, pool, len(roles)
        first = np.array([exp(prior), exp(-prior)]).clip(1e-30, 1e30).astype(np.float32)
        self.all_odds = self.odds = np.tile(first[y], (self.n_models, 1))
        self.last_trees = np.zeros(len(self.arrays), np.int64)
        self.tree_memory = np.empty(self.n_models * sizeof(Tree), np.uint8)
        self.totals_memory = np.empty(pool.size * self.n_models * N_OUTCOMES * sizeof(Totals), "B")
        self.trees, self.totals = <Tree*>&self.tree_memory[0], <Totals*>&self.totals_memory[0]
        self.n_drawn = np.zeros(self.n_models * APART, "l")
        self.records = self.sample = np.empty((self.n_models, 0, 1), np.uint8)

    def step(self, trees, double learning_rate, plan, float threshold):
        """Add one tree to each model, and then draw a sample for its next. Either may be None.

        Returns [node, total] for the trees, and each model's drawn rows, which the next
        call overwrites. The totals are the negative and the positive training weight, and the
        held-out rows' gradient, hessian and loss once the tree is added.
        """
        cdef const uint8_t[:, ::1] node_bytes
        cdef const int32_t[::1] sizes
        cdef const Node* nodes
        cdef Py_ssize_t model, most = 0, n_nodes = 0
        self.adds, self.draws = trees is not None, plan is not None
        if self.adds:
            node_bytes, sizes = trees
            for model in range(self.n_models):
                nodes = <const Node*>&node_bytes[n_nodes, 0]
                self.set_tree(model, nodes, sizes[model], learning_rate)
                n_nodes += sizes[model]
        if self.draws:
            self.chosen, self.offsets, self.salts, _ = plan
            self.threshold = threshold
        size = record_size(self.chosen.shape[1]) if self.draws else 0
        if self.draws and self.records.shape[2] != size:
            self.records = self.sample = np.empty((self.n_models, 0, size), np.uint8)
        self.run()
        totals = np.zeros((n_nodes, N_TOTALS), np.int64)
        if self.adds:
            self.collect_totals(totals)
        for model in range(self.n_models):
            most = max(most, self.n_drawn[model * APART])
        if most > self.records.shape[1]:  # they were only counted, so draw them again
            self.records = self.sample = np.empty((self.n_models, most * 5 // 4, size), np.uint8)
            self.adds = False
            self.run()
        drawn = [self.sample[m, : self.n_drawn[m * APART]] for m in range(self.n_models)]
        return totals, drawn

    cdef int run(self) except -1:
        cdef Py_ssize_t n_blocks = self.first_segments.shape[0], n_turns
        if n_blocks > CACHED_BLOCKS:
            n_turns = count_blocks(n_blocks, self.pool.size)
        else:
            n_turns = count_blocks(self.n_models, self.pool.size) * n_blocks
        with nogil:
            self.n_drawn[:] = 0
            self.pool.run(block_job, <void*>self, n_turns * self.pool.size)
        return self.pool.check()

    cdef void set_tree(
        self, Py_ssize_t model, const Node* nodes, Py_ssize_t n_nodes, double learning_rate
    ) noexcept:
        cdef Tree* tree = self.trees + model
        cdef uint8_t[MAX_NODES] is_split
        cdef Span[MAX_LEAVES] spans
        cdef Split* split
        cdef Py_ssize_t k, feature, worker, leaf = 0
        cdef double factor
        self.n_trees += 1
        for k in range(n_nodes):
            is_split[k] = nodes[k].feature >= 0
        cs_number_leaves(is_split, n_nodes, spans, tree.codes)
        tree.n_splits = n_nodes // 2
        for k in range(n_nodes):
            if is_split[k]:
                split, feature = &tree.splits[k - leaf], nodes[k].feature
                split.bins, split.span = <const uint8_t*>self.features[feature], spans[k - leaf]
                split.cut, split.missing_left = nodes[k].cut, nodes[k].missing_left
                split.is_first = self.last_trees[feature] != self.n_trees
                self.last_trees[feature] = self.n_trees
                continue
            factor = exp(learning_rate * nodes[k].value)
            tree.factors[2 * tree.codes[leaf]] = <float>factor
            tree.factors[2 * tree.codes[leaf] + 1] = <float>(1 / factor)
            for worker in range(self.pool.size):
                memset(self.totals_of(worker, model) + 2 * tree.codes[leaf], 0, 2 * sizeof(Totals))
            tree.leaves[leaf] = <uint8_t>k
            leaf += 1

    cdef inline Totals* totals_of(self, Py_ssize_t worker, Py_ssize_t model) noexcept nogil:
        return self.totals + (worker * self.n_models + model) * N_OUTCOMES

    cdef void collect_totals(self, int64_t[:, ::1] by_node) noexcept:
        cdef Py_ssize_t worker, model, leaf, root = 0
        cdef const Totals* own  # of the negative and the positive rows
        cdef int64_t* at
        for model in range(self.n_models):
            for worker in range(self.pool.size):
                for leaf in range(self.trees[model].n_splits + 1):
                    own = self.totals_of(worker, model) + 2 * self.trees[model].codes[leaf]
                    at = &by_node[root + self.trees[model].leaves[leaf], 0]
                    at[NEGATIVE] += own[0].weight
                    at[POSITIVE] += own[1].weight
                    at[HELD_OUT_GRADIENT] += own[1].gradient_size - own[0].gradient_size
                    at[HELD_OUT_HESSIAN] += own[0].hessian + own[1].hessian
                    at[HELD_OUT_LOSS] += own[0].loss + own[1].loss
            root += 2 * self.trees[model].n_splits + 1

    cdef inline const double* weights_from(self, Py_ssize_t start) noexcept nogil:
        """For up to a block of rows. NULL if each counts as 1, which spares the multiplying."""
        if not self.has_weights and self.unit == 1:
            return NULL
        return &self.weights[start if self.has_weights else 0]

    cdef void do_piece(self, Py_ssize_t index, int worker) noexcept nogil:
        """The pool deals the pieces out to the threads in turn."""
        cdef Py_ssize_t model, block, n_blocks = self.first_segments.shape[0]
        cdef Py_ssize_t thread = index % self.pool.size, turn = index // self.pool.size
        cdef Py_ssize_t first = 0, stop = self.n_models
        cdef Py_ssize_t n_own = count_blocks(self.n_models, self.pool.size)
        if n_blocks > CACHED_BLOCKS:  # each thread reads its own stretch of memory, for all models
            block = thread * count_blocks(n_blocks, self.pool.size) + turn
        else:  # a model stays with the thread that grows its tree
            block = turn // n_own
            first = turn % n_own * self.pool.size + thread
            stop = min(first + 1, stop)
        for model in range(first, stop):
            if block < n_blocks and not self.pool.cancelled(worker, 16 * BLOCK):
                self.do_block(model, block, worker)

    cdef void do_block(self, Py_ssize_t model, Py_ssize_t block, int worker) noexcept nogil:
        cdef uint8_t[BLOCK] outcomes, is_drawn
        cdef Py_ssize_t start = block * BLOCK, end = min(start + BLOCK, self.y.shape[0])
        cdef Py_ssize_t stop, first = start, segment = self.first_segments[block]
        cdef const Tree* tree = self.trees + model
        cdef uint8_t role
        if self.adds:
            cs_find_outcomes(
                uses_avx2(), tree.splits, tree.n_splits, &self.y[0], start, end - start, outcomes
            )
        memset(is_drawn, 0, BLOCK)
        while first < end:  # each run of rows that have one role
            role = self.roles[model, segment]
            while self.bounds[segment] < end and self.roles[model, segment] == role:
                segment += 1
            stop = min(<Py_ssize_t>self.bounds[segment], end)
            if self.adds and role != UNUSED:
                self.add_tree(model, first, stop - first, outcomes + (first - start), role, worker)
            if self.draws and role == TRAIN:
                cs_draw(
                    uses_avx2(), &self.all_odds[model, first], &self.keys[first], self.salts[model],
                    self.threshold, stop - first, is_drawn + (first - start)
                )
            first = stop
        if self.draws:
            self.write_records(model, start, end - start, is_drawn)

    cdef void add_tree(
        self, Py_ssize_t model, Py_ssize_t start, Py_ssize_t n, const uint8_t* outcomes,
        uint8_t role, int worker
    ) noexcept nogil:
        cdef float[BLOCK] factors
        cdef Counts counts
        cdef const Tree* tree = self.trees + model
        cdef const double* weights = self.weights_from(start)
        cdef float* odds = &self.all_odds[model, start]
        cdef Totals* totals = self.totals_of(worker, model)
        cdef bint is_counted = role == TRAIN and not weights
        cdef Py_ssize_t i, k, outcome
        cdef double one = self.unit * ONE
        if is_counted:
            memset(counts, 0, sizeof(counts))
        cs_look_up(
            tree.factors, outcomes, n, <void*>counts if is_counted else NULL, odds,
            &self.keys[start], factors
        )
        cs_multiply_odds(uses_avx2(), factors, n, odds)
        if role == VALIDATE:
            add_held_out(odds, weights, self.unit, outcomes, n, totals)
        elif weights:
            for i in range(n):
                totals[outcomes[i]].weight += <int64_t>(weights[i] * one)
        else:
            for i in range(2 * tree.n_splits + 2):
                outcome = 2 * tree.codes[i >> 1] + (i & 1)
                for k in range(4):
                    totals[outcome].weight += <int64_t>ONE * counts[k][outcome]

    cdef void write_records(
        self, Py_ssize_t model, Py_ssize_t start, Py_ssize_t n, const uint8_t* is_drawn
    ) noexcept nogil:
        """Gradient-based sampling. A drawn row's sums are divided by its chance of being drawn."""
        cdef Drawn drawn
        cs_list_drawn(is_drawn, n, &drawn)
        cdef Py_ssize_t place = cs_add(&self.n_drawn[model * APART], <long>drawn.n)
        if not drawn.n or place + drawn.n > self.records.shape[1]:
            return
        cdef const float* odds = &self.all_odds[model, start]
        cdef const uint32_t* keys = &self.keys[start]
        cdef const uint8_t* y = &self.y[start]
        cdef const double* weights = self.weights_from(start)
        cdef uint8_t* records = &self.records[model, place, 0]
        cdef Py_ssize_t i, k, size = self.records.shape[2]
        cdef double gradient, complement, least = self.threshold, unit = self.unit
        cdef Sums sums
        for k in range(drawn.n):
            i = drawn.rows[k]
            complement = 1 / (1 + <double>odds[i])
            gradient = odds[i] * complement
            if keys[i]:
                gradient = max(gradient, least)
            gradient *= ONE
            sums = Sums(<int64_t>gradient, <int64_t>(gradient * complement) + 1)
            if weights:  # after rounding, so that a weight of 2 equals two rows
                sums.gradient = <int64_t>(weights[i] * unit * sums.gradient)
                sums.hessian = <int64_t>(weights[i] * unit * sums.hessian)
            sums.gradient *= 2 * y[i] - 1
            (<Sums*>(records + k * size))[0] = sums
        cs_fill_records(
            uses_avx2(), &drawn, <const uint8_t**>&self.features[0], start, &self.n_bins[0],
            &self.chosen[model, 0], &self.offsets[model, 0], self.chosen.shape[1], size, records
        )


cdef void add_held_out(
    const float* odds, const double* weights, double unit, const uint8_t* outcomes, Py_ssize_t n,
    Totals* totals
) noexcept nogil:
    cdef int32_t[BLOCK] losses, sizes
    cdef int64_t size, hessian, loss
    cdef Py_ssize_t i
    cdef Totals* at
    cs_losses(uses_avx2(), odds, n, losses, sizes)
    for i in range(n):
        size, loss, at = sizes[i], losses[i], totals + outcomes[i]
        hessian = size * (<int64_t>ONE - size) // <int64_t>ONE
        if weights:
            size = <int64_t>(weights[i] * unit * size)
            hessian = <int64_t>(weights[i] * unit * hessian)
            loss = <int64_t>(weights[i] * unit * loss)
        at.gradient_size += size
        at.hessian += hessian
        at.loss += loss
