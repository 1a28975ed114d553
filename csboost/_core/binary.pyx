"""Scoring rows with small two-way trees that never share a row; binary.h has the inner loops.

Each feature is binned at the trees' own thresholds, so a comparison of bytes decides as that of
the values would.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from .bins cimport BUCKETS_PER_EDGE, BinLookup, bin_column, make_lookup
from .common cimport MISSING_BIN, N_BINS, Matrix, as_matrix, count_blocks
from .leaves cimport MAX_LEAVES, MAX_NODES, TILE, RowSet, Span, cs_number_leaves
from .router cimport uses_avx2
from .thread_pool cimport ThreadPool

cdef extern from "binary.h" nogil:
    enum:
        GROUP "CS_GROUP"

    ctypedef struct Node:
        uint16_t input
        uint8_t bin, left

    ctypedef struct Cut:
        uint32_t above, allowed
        Span span

    ctypedef struct Tree:
        const Node* nodes
        const Cut* cuts
        Py_ssize_t n_cuts
        const double* values

    double cs_walk(const Tree*, Py_ssize_t, const uint8_t*)
    void cs_sort_rows(bint, const uint8_t*, Py_ssize_t, Py_ssize_t, RowSet*)
    void cs_sum_trees(bint, const Tree*, Py_ssize_t, const RowSet*, Py_ssize_t, double*)

cdef enum:
    MAX_FEATURES = 1 << 15  # each gives two inputs: 2j sends a missing value right, 2j + 1 left
    MAX_WALKED = 16  # more rows than this are faster together
    SLOTS = 8 * N_BINS  # of the hash table of one feature's thresholds

cdef struct Call:
    void* forest
    Matrix X
    double* scores
    char* scratch
    Py_ssize_t scratch_size
    void* pool


cdef void tile_job(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef const Call* call = <Call*>context
    cdef Py_ssize_t row, start = index * TILE, n = min(<Py_ssize_t>TILE, call.X.n_rows - start)
    cdef char* scratch = call.scratch + worker * call.scratch_size
    if (<ThreadPool>call.pool).cancelled(worker, n * (<BinaryForest>call.forest).n_trees):
        return
    if n > MAX_WALKED:
        (<BinaryForest>call.forest).score_tile(
            &call.X, start, n, <RowSet*>scratch, call.scores + start
        )
        return
    for row in range(start, start + n):
        call.scores[row] = (<BinaryForest>call.forest).score_row(&call.X, row, <uint8_t*>scratch)


@cython.final
cdef class BinaryForest:
    """Made by `compile_binary`. Any number of threads may use one at once."""

    cdef list kept
    cdef Py_ssize_t n_trees, n_features, n_columns
    cdef const int64_t* columns  # behind the features, which are those that the trees split on
    cdef BinLookup* lookups
    cdef uint32_t* first_sets  # of each feature in a tile's sets of rows, and last their number
    cdef Tree* trees

    def scores(self, X, ThreadPool pool not None):
        """The sum over the trees, as [row, 1], for a matrix of floats."""
        cdef Call call
        call.X = as_matrix(X)
        if call.X.n_columns < self.n_columns or call.X.item_size == 1:
            raise ValueError("X lacks the values that the trees split on.")
        result = np.zeros((call.X.n_rows, 1))
        cdef double[:, ::1] scores = result
        call.forest, call.scores, call.pool = <void*>self, &scores[0, 0], <void*>pool
        call.scratch_size = (2 * self.n_features + MAX_LEAVES) // 64 * 64 + 64
        if call.X.n_rows > MAX_WALKED:
            call.scratch_size += self.first_sets[self.n_features] * sizeof(RowSet)
        cdef char* memory = <char*>malloc(pool.size * call.scratch_size + 64)
        if not memory:
            raise MemoryError()
        call.scratch = memory + (-<size_t>memory & 63)
        with nogil:
            pool.run(tile_job, &call, count_blocks(call.X.n_rows, TILE))
        free(memory)
        pool.check()
        return result

    cdef double score_row(self, const Matrix* X, Py_ssize_t row, uint8_t* inputs) noexcept nogil:
        cdef Py_ssize_t j
        memset(inputs, 0, MAX_LEAVES)  # leaves read them
        for j in range(self.n_features):
            bin_column(self.lookups + j, X, self.columns[j], row, 1, inputs + 2 * j)
            inputs[2 * j + 1] = inputs[2 * j] + (inputs[2 * j] == MISSING_BIN)
        return cs_walk(self.trees, self.n_trees, inputs)

    cdef void score_tile(
        self, const Matrix* X, Py_ssize_t start, Py_ssize_t n, RowSet* sets, double* scores
    ) noexcept nogil:
        cdef uint8_t[TILE] bins
        cdef Py_ssize_t j, n_edges
        cdef bint avx2 = uses_avx2()
        memset(bins, 0, TILE)
        for j in range(self.n_features):
            bin_column(self.lookups + j, X, self.columns[j], start, n, bins)
            n_edges = self.first_sets[j + 1] - self.first_sets[j] - 2
            cs_sort_rows(avx2, bins, n, n_edges, sets + self.first_sets[j])
        cs_sum_trees(avx2, self.trees, self.n_trees, sets, n, scores)

    cdef void* allocate(self, Py_ssize_t n_bytes) except NULL:
        cdef uint64_t[::1] memory = np.empty(n_bytes // 8 + 1, np.uint64)
        self.kept.append(memory)
        return &memory[0]

    cdef bint place_edges(
        self, const double[::1] thresholds, const int64_t[::1] ends, uint8_t[::1] bins
    ) except -1:
        """Make each feature's lookup from its run of thresholds, and give each threshold its bin.

        False if a feature has more than a byte can tell apart. Infinity needs no bin above it.
        """
        cdef double[::1] found = np.empty(N_BINS)
        cdef const Py_ssize_t[::1] order
        cdef uint8_t[N_BINS] rank
        cdef Py_ssize_t i, j, k, n, n_finite, start = 0
        cdef int32_t size
        cdef double* edges
        distinct = found.base
        self.first_sets[0] = 0
        for j in range(self.n_features):
            n = number_distinct(&thresholds[start], ends[j] - start, &found[0], &bins[start])
            if n < 0:
                return False
            order = distinct[:n].argsort()
            n_finite = n - (found[order[n - 1]] == INFINITY)
            if n_finite == MISSING_BIN:
                return False
            size = <int32_t>power_of_two_above(n)
            edges = <double*>self.allocate(size * (sizeof(double) + BUCKETS_PER_EDGE))
            for k in range(n):
                rank[order[k]], edges[k] = <uint8_t>k, found[order[k]]
            for k in range(n, size):
                edges[k] = INFINITY
            for i in range(start, ends[j]):
                bins[i] = rank[bins[i]]
            self.lookups[j] = make_lookup(edges, size, <uint8_t*>(edges + size))
            self.first_sets[j + 1] = self.first_sets[j] + <uint32_t>n_finite + 2
            start = ends[j]
        return True

    cdef int lay_out_trees(
        self,
        const Py_ssize_t[::1] sizes,
        const uint8_t[::1] is_split,
        const Py_ssize_t[::1] features,
        const uint8_t[::1] bins,
        const uint8_t[::1] missing_left,
        const double[::1] values,
    ) except -1:
        """`features` and the two arrays after it are of each split, and `values` of each leaf."""
        cdef Node* nodes = <Node*>self.allocate(is_split.shape[0] * sizeof(Node))
        cdef Cut* cuts = <Cut*>self.allocate(bins.shape[0] * sizeof(Cut))
        cdef double* table = <double*>self.allocate(2 * values.shape[0] * sizeof(double))
        cdef Span[MAX_LEAVES] spans
        cdef uint8_t[MAX_LEAVES] codes
        cdef uint8_t[MAX_NODES] split_nodes, leaf_nodes
        cdef Py_ssize_t t, j, k, n_cuts, root = 0, split = 0, leaf = 0
        cdef uint32_t above, known
        self.trees = <Tree*>self.allocate((self.n_trees + GROUP) * sizeof(Tree))
        for t in range(self.n_trees):
            n_cuts = 0
            for k in range(sizes[t]):
                split_nodes[n_cuts] = leaf_nodes[k - n_cuts] = <uint8_t>k
                n_cuts += is_split[root + k]
            cs_number_leaves(&is_split[root], sizes[t], spans, codes)
            self.trees[t] = Tree(nodes + root, cuts + split, n_cuts, table)
            for k in range(n_cuts):
                j = features[split]
                above, known = self.first_sets[j] + bins[split], self.first_sets[j + 1] - 1
                cuts[split] = Cut(above, above + (known - above) * missing_left[split], spans[k])
                nodes[root + split_nodes[k]] = Node(
                    <uint16_t>(2 * j + missing_left[split]),
                    bins[split],
                    <uint8_t>(2 * k + 1 - split_nodes[k]),
                )
                split += 1
            for k in range(n_cuts + 1):
                nodes[root + leaf_nodes[k]] = Node(codes[k], MISSING_BIN, 0)
                table[codes[k]] = values[leaf]
                leaf += 1
            root += sizes[t]
            table += power_of_two_above(n_cuts)
        for t in range(self.n_trees, self.n_trees + GROUP):
            self.trees[t] = self.trees[0]
        return 0


cdef inline Py_ssize_t power_of_two_above(Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t power = 1
    while power <= n:
        power *= 2
    return power


cdef Py_ssize_t number_distinct(
    const double* values, Py_ssize_t n, double* found, uint8_t* numbers
) noexcept nogil:
    """List the distinct values, and give each value its place among them. -1 if too many."""
    cdef uint8_t[SLOTS] table
    cdef Py_ssize_t i, n_found = 0
    cdef uint64_t slot
    cdef double value
    for i in range(SLOTS):
        table[i] = MISSING_BIN
    for i in range(n):
        value = values[i] + 0.0  # -0 becomes 0
        memcpy(&slot, &value, sizeof(double))
        slot = ((slot ^ slot >> 32) * 0x9E3779B97F4A7C15ULL >> 53) % SLOTS
        while table[slot] != MISSING_BIN and found[table[slot]] != value:
            slot = (slot + 1) % SLOTS
        if table[slot] == MISSING_BIN:
            if n_found == MISSING_BIN:
                return -1
            table[slot], found[n_found] = <uint8_t>n_found, value
            n_found += 1
        numbers[i] = table[slot]
    return n_found


def compile_binary(sizes, feature, const double[::1] threshold, missing_left, value):
    """From the arrays of a `BinaryTrees`. None if the features or thresholds are too many."""
    is_split = feature >= 0
    split_columns = feature.compress(is_split)
    counts = np.bincount(split_columns).astype(np.int64)
    cdef const int64_t[::1] columns = np.flatnonzero(counts).astype(np.int64)
    if columns.shape[0] > MAX_FEATURES or np.max(sizes) > MAX_NODES:
        return None

    cdef BinaryForest forest = BinaryForest()
    forest.kept, forest.columns = [columns], &columns[0]
    forest.n_trees, forest.n_features, forest.n_columns = len(sizes), columns.shape[0], len(counts)
    forest.lookups = <BinLookup*>forest.allocate(columns.shape[0] * sizeof(BinLookup))
    forest.first_sets = <uint32_t*>forest.allocate((columns.shape[0] + 1) * sizeof(uint32_t))

    # The thresholds, feature by feature.
    cdef const Py_ssize_t[::1] features = (np.cumsum(counts > 0) - 1).take(split_columns)
    counts = counts[counts > 0]
    ends = np.cumsum(counts)
    cdef int64_t[::1] next_place = ends - counts
    cdef Py_ssize_t[::1] places = np.empty(features.shape[0], np.intp)
    cdef double[::1] grouped = np.empty(features.shape[0])
    cdef Py_ssize_t split
    for split in range(features.shape[0]):
        places[split] = next_place[features[split]]
        grouped[places[split]] = threshold[split]
        next_place[features[split]] += 1
    bins = np.empty(features.shape[0], np.uint8)
    if not forest.place_edges(grouped, ends, bins):
        return None
    forest.lay_out_trees(
        sizes, is_split.view(np.uint8), features, bins.take(places), missing_left.view(np.uint8),
        value
    )
    return forest
