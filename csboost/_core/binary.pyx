"""Scoring rows with small two-way trees that never share a row; binary.h has the inner loops.

Each feature is binned at the trees' own thresholds, so a comparison of bytes decides as that of
the values would.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from .bins cimport BUCKETS_PER_EDGE, BinLookup, bin_column, make_lookup
from .common cimport MISSING_BIN, N_BINS, Matrix, as_matrix, count_blocks, scramble
from .router cimport uses_avx2
from .thread_pool cimport ThreadPool

cdef extern from "binary.h" nogil:
    enum:
        TILE "CS_TILE"
        GROUP "CS_GROUP"

    ctypedef struct Node:
        uint16_t input
        uint8_t bin, left

    ctypedef struct Cut:
        uint32_t input, bin, skip, advance

    double cs_walk(const Node*, const double*, const int64_t*, Py_ssize_t, const uint8_t*, double)
    void cs_add_trees_baseline(
        const Cut*, const double*, const int64_t*, Py_ssize_t, const int8_t**, Py_ssize_t, double*
    )
    void cs_add_trees_avx2(
        const Cut*, const double*, const int64_t*, Py_ssize_t, const int8_t**, Py_ssize_t, double*
    )

cdef enum:
    MAX_NODES = 255
    MAX_FEATURES = 1 << 15  # each gives two inputs: 2j sends a missing value right, 2j + 1 left
    MAX_WALKED = 4  # more rows than this are faster together
    SLOTS = 2 * N_BINS  # of the hash table of one feature's thresholds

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
        (<BinaryForest>call.forest).score_tile(&call.X, start, n, scratch, call.scores + start)
        return
    for row in range(start, start + n):
        call.scores[row] = (<BinaryForest>call.forest).score_row(&call.X, row, <uint8_t*>scratch)


cdef inline uint32_t four_of(int32_t byte) noexcept nogil:
    return <uint32_t><uint8_t>byte * 0x01010101U


@cython.final
cdef class BinaryForest:
    """Made by `compile_binary`. Any number of threads may use one at once."""

    cdef list kept
    cdef Py_ssize_t n_trees, n_features, n_columns
    cdef const int64_t* columns  # behind the features, which are those that the trees split on
    cdef BinLookup* lookups
    cdef Node* nodes
    cdef const double* node_values
    cdef int64_t* roots
    cdef Cut* cuts
    cdef double* leaf_values
    cdef int64_t* first_cuts

    def scores(self, X, ThreadPool pool not None):
        """The sum over the trees, as [row, 1], for a matrix of floats."""
        cdef Call call
        call.X = as_matrix(X)
        if call.X.n_columns < self.n_columns or call.X.item_size == 1:
            raise ValueError("X lacks the values that the trees split on.")
        result = np.zeros((call.X.n_rows, 1))
        cdef double[:, ::1] scores = result
        call.forest, call.scores, call.pool = <void*>self, &scores[0, 0], <void*>pool
        # For each thread and input: a tile of bins, and a pointer to it.
        call.scratch_size = 2 * self.n_features * (TILE + sizeof(void*)) // 64 * 64 + 64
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
        inputs[0] = 0  # leaves read it
        for j in range(self.n_features):
            bin_column(self.lookups + j, X, self.columns[j], row, 1, inputs + 2 * j)
            inputs[2 * j + 1] = inputs[2 * j] + (inputs[2 * j] == MISSING_BIN)
        return cs_walk(self.nodes, self.node_values, self.roots, self.n_trees, inputs, 0)

    cdef void score_tile(
        self, const Matrix* X, Py_ssize_t start, Py_ssize_t n, char* scratch, double* scores
    ) noexcept nogil:
        cdef uint8_t* bins = <uint8_t*>scratch
        cdef const int8_t** inputs = <const int8_t**>(scratch + 2 * self.n_features * TILE)
        cdef Py_ssize_t i, j
        cdef uint8_t highest
        for j in range(self.n_features):
            bin_column(self.lookups + j, X, self.columns[j], start, n, bins)
            highest = 0
            for i in range(n):
                highest = max(highest, bins[i])
                bins[i] ^= 0x7F
            inputs[2 * j] = <int8_t*>bins
            # With no missing value the two inputs are one, which spares the cache.
            if highest == MISSING_BIN:
                for i in range(n):
                    bins[TILE + i] = bins[i] - (bins[i] == MISSING_BIN ^ 0x7F)
                bins += TILE
            inputs[2 * j + 1] = <int8_t*>bins
            bins += TILE
        if uses_avx2():
            cs_add_trees_avx2(
                self.cuts, self.leaf_values, self.first_cuts, self.n_trees, inputs, n, scores
            )
        else:
            cs_add_trees_baseline(
                self.cuts, self.leaf_values, self.first_cuts, self.n_trees, inputs, n, scores
            )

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
        cdef double[N_BINS] found
        cdef uint8_t[N_BINS] rank
        cdef Py_ssize_t i, j, k, n, start = 0
        cdef int32_t size
        cdef double* edges
        for j in range(self.n_features):
            n = number_distinct(&thresholds[start], ends[j] - start, found, &bins[start])
            if n < 0 or count_below(found, n, INFINITY) == MISSING_BIN:
                return False
            size = 2
            while size <= n:
                size *= 2
            edges = <double*>self.allocate(size * (sizeof(double) + BUCKETS_PER_EDGE))
            for k in range(size):
                edges[k] = INFINITY
            for k in range(n):
                rank[k] = count_below(found, n, found[k])
                edges[rank[k]] = found[k]
            for i in range(start, ends[j]):
                bins[i] = rank[bins[i]]
            self.lookups[j] = make_lookup(edges, size, <uint8_t*>(edges + size))
            start = ends[j]
        return True

    cdef void list_cuts(self, Py_ssize_t tree, Py_ssize_t n) noexcept nogil:
        """A tree of n nodes, depth first, from its breadth-first `nodes`."""
        cdef const Node* nodes = self.nodes + self.roots[tree]
        cdef const double* values = self.node_values + self.roots[tree]
        cdef Cut* cuts = self.cuts + self.first_cuts[tree]
        cdef double* leaf_values = self.leaf_values + self.first_cuts[tree] + tree
        cdef int32_t[MAX_NODES] n_leaves, first_leaf, place, first_of_cut
        cdef Py_ssize_t node, left
        for node in range(n - 1, -1, -1):
            left = node + nodes[node].left
            n_leaves[node] = 1 if left == node else n_leaves[left] + n_leaves[left + 1]
        first_leaf[0] = place[0] = first_of_cut[n // 2] = 0
        for node in range(n):
            left = node + nodes[node].left
            if left == node:
                leaf_values[first_leaf[node]] = values[node]
                continue
            cuts[place[node]] = Cut(
                nodes[node].input, four_of(nodes[node].bin ^ 0x7F), four_of(n_leaves[left]), 0
            )
            first_of_cut[place[node]] = first_leaf[left] = first_leaf[node]
            first_leaf[left + 1] = first_leaf[node] + n_leaves[left]
            place[left], place[left + 1] = place[node] + 1, place[node] + n_leaves[left]
        for node in range(n // 2):
            cuts[node].advance = four_of(first_of_cut[node + 1] - first_of_cut[node])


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
        slot = scramble(slot) % SLOTS
        while table[slot] != MISSING_BIN and found[table[slot]] != value:
            slot = (slot + 1) % SLOTS
        if table[slot] == MISSING_BIN:
            if n_found == MISSING_BIN:
                return -1
            table[slot], found[n_found] = <uint8_t>n_found, value
            n_found += 1
        numbers[i] = table[slot]
    return n_found


cdef inline uint8_t count_below(const double* values, Py_ssize_t n, double value) noexcept nogil:
    cdef Py_ssize_t i, count = 0
    for i in range(n):
        count += values[i] < value
    return <uint8_t>count


def compile_binary(
    const Py_ssize_t[::1] sizes,
    feature,
    const double[::1] threshold,
    missing_left,
    value,
):
    """From the arrays of a `BinaryTrees`. None if the features or thresholds are too many."""
    cdef const int32_t[::1] features = feature
    cdef const uint8_t[::1] goes_left = missing_left.view(np.uint8)
    cdef const double[::1] values = np.ascontiguousarray(value)
    cdef Py_ssize_t t, j, node, child, n_trees = sizes.shape[0], n_nodes = features.shape[0]
    counts = np.bincount(feature + 1)[1:].astype(np.int64)
    cdef const int64_t[::1] columns = np.flatnonzero(counts).astype(np.int64)
    if columns.shape[0] > MAX_FEATURES or np.max(sizes) > MAX_NODES:
        return None

    cdef BinaryForest forest = BinaryForest()
    forest.kept, forest.columns, forest.node_values = [columns, values], &columns[0], &values[0]
    forest.n_trees, forest.n_features, forest.n_columns = n_trees, columns.shape[0], len(counts)
    forest.lookups = <BinLookup*>forest.allocate(columns.shape[0] * sizeof(BinLookup))
    forest.nodes = <Node*>forest.allocate(n_nodes * sizeof(Node))
    forest.roots = <int64_t*>forest.allocate((n_trees + GROUP) * sizeof(int64_t))
    forest.cuts = <Cut*>forest.allocate(n_nodes // 2 * sizeof(Cut))
    forest.leaf_values = <double*>forest.allocate((n_nodes + n_trees) // 2 * sizeof(double))
    forest.first_cuts = <int64_t*>forest.allocate((n_trees + 1) * sizeof(int64_t))

    # The thresholds, column by column.
    ends = np.cumsum(counts)
    cdef int64_t[::1] place = ends - counts
    cdef double[::1] grouped = np.empty(n_nodes // 2)
    cdef uint8_t[::1] bins = np.empty(n_nodes // 2, np.uint8)
    for node in range(n_nodes):
        if features[node] >= 0:
            grouped[place[features[node]]] = threshold[node]
            place[features[node]] += 1
    if not forest.place_edges(grouped, ends[counts > 0], bins):
        return None

    cdef const uint16_t[::1] inputs = (2 * np.cumsum(counts > 0) - 2).astype(np.uint16)
    cdef uint8_t step
    place = ends - counts
    forest.roots[0] = forest.first_cuts[0] = 0
    for t in range(n_trees):
        forest.roots[t + 1] = forest.roots[t] + sizes[t]
        forest.first_cuts[t + 1] = forest.first_cuts[t] + sizes[t] // 2
        child = forest.roots[t] + 1
        for node in range(forest.roots[t], forest.roots[t + 1]):
            j = features[node]
            if j < 0:
                forest.nodes[node] = Node(0, MISSING_BIN, 0)
                continue
            step = <uint8_t>(child - node)
            forest.nodes[node] = Node(inputs[j] + goes_left[node], bins[place[j]], step)
            place[j] += 1
            child += 2
        forest.list_cuts(t, sizes[t])
    for t in range(n_trees, n_trees + GROUP):
        forest.roots[t] = n_nodes - 1
    return forest
