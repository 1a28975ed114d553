"""The trees' side of gradient boosting: grow one tree for each model, from its drawn rows."""

import numpy as np

cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from ..common cimport scramble
from ..thread_pool cimport ThreadPool
from .types cimport (
    MAX_NODES,
    N_CUTS,
    Node,
    Sums,
    count_cells,
    last_bin_of,
    record_size,
    uniform,
)

cdef extern from "gbdt/loops.h" nogil:
    void cs_add_records(
        const char*, Py_ssize_t, const int32_t*, Py_ssize_t, const int32_t*, Py_ssize_t, Sums*
    )

NODE = np.dtype(
    [
        ("feature", np.int32),
        ("value", np.float32),
        *((name, np.uint8) for name in ("cut", "left", "missing_left", "depth")),
    ]
)

cdef enum:
    FREE_LEVELS = 3  # these need no least z-score, since an interaction's first splits gain little

# The random numbers of one feature at one node.
cdef enum:
    CUT, POSITION, DIRECTION, N_STREAMS

cdef struct Leaf:
    Sums sums
    Sums* histogram  # NULL unless it may split
    int32_t start, stop  # of its rows
    double low, high  # the bounds that monotonic constraints put on its value

cdef struct Split:
    double z  # the square root of the gain
    int32_t place  # of its feature among the tree's, or -1 for no split
    int32_t cell  # the last one on the left
    bint missing_left

cdef struct GrowingTree:
    Node* nodes
    int32_t size
    Leaf[MAX_NODES] leaves
    uint64_t seed
    const int32_t* features
    const int32_t* offsets
    int32_t* starts  # of each feature's cells in a histogram
    const char* records
    int32_t* rows
    int32_t* spare_rows
    Sums** spare_histograms
    int32_t n_spare


cdef void tree_job(void* grower, Py_ssize_t model, int worker) noexcept nogil:
    (<GradientGrower>grower).grow_tree(model, worker)


@cython.final
cdef class GradientGrower:
    """Grows trees on the features `usable`, breadth first, to at most 128 leaves.

    For each feature, `n_bins` counts its bins, `monotonic` is 1, -1 or 0, and `first_known` is 1
    if its first bin stands for a missing category. The settings are a `Hyperparameters`.
    """

    cdef const int32_t[::1] n_bins, usable
    cdef const int8_t[::1] monotonic, first_known
    cdef Py_ssize_t n_models, width, max_depth
    cdef double unit, l2, max_step, margin, min_z
    cdef ThreadPool pool
    # The round in progress.
    cdef const int32_t[:, ::1] chosen, offsets
    cdef const uint64_t[::1] seeds
    cdef uintptr_t[::1] records
    cdef int32_t[::1] n_records, sizes
    cdef Node* nodes

    def __cinit__(
        self, n_bins, usable, monotonic, first_known, n_models, settings, ThreadPool pool not None
    ):
        self.n_bins, self.usable = n_bins, usable
        self.monotonic, self.first_known = monotonic, first_known
        self.n_models, self.pool = n_models, pool
        self.width = settings.count_features(len(usable))
        self.max_depth, self.max_step = min(settings.max_depth, MAX_NODES), settings.max_step
        self.l2 = settings.l2_regularization
        self.margin = settings.best_split_margin
        self.min_z = settings.min_split_z
        self.records, self.n_records = np.empty(n_models, np.uintp), np.empty(n_models, np.int32)

    def plan(self, uint64_t seed):
        """For each model's next tree: its features, their grids' offsets, a salt and a seed."""
        cdef Py_ssize_t model, k, place, n = self.usable.shape[0]
        shape = (self.n_models, self.width)
        plan = np.empty(shape, np.int32), np.empty(shape, np.int32)
        plan += np.empty(self.n_models, np.uint32), np.empty(self.n_models, np.uint64)
        cdef int32_t[:, ::1] chosen = plan[0], offsets = plan[1]
        cdef uint32_t[::1] salts = plan[2]
        cdef uint64_t[::1] seeds = plan[3]
        cdef uint64_t own
        for model in range(self.n_models):
            seeds[model] = own = scramble(scramble(seed) + model)
            salts[model], place = <uint32_t>own, 0
            for k in range(n):
                if uniform(own, 2 * k) * (n - k) < self.width - place:
                    chosen[model, place] = self.usable[k]
                    offsets[model, place] = <int32_t>(
                        uniform(own, 2 * k + 1) * self.n_bins[self.usable[k]]
                    )
                    place += 1
        return plan

    def grow(self, plan, drawn, double unit):
        """The trees as [model, node] and their sizes. `unit` is the weight of one in a sum."""
        cdef const uint8_t[:, ::1] records
        cdef Py_ssize_t model, n_records = 0
        self.chosen, self.offsets, _, self.seeds = plan
        self.unit = unit
        for model in range(self.n_models):
            records = drawn[model]
            if records.shape[1] != record_size(self.width):
                raise ValueError("The rows were drawn for another plan.")
            self.records[model] = <uintptr_t>&records[0, 0]
            self.n_records[model] = <int32_t>records.shape[0]
            n_records += records.shape[0]
        node_bytes = np.zeros((self.n_models, MAX_NODES * sizeof(Node)), np.uint8)
        cdef uint8_t[:, ::1] memory = node_bytes
        self.nodes = <Node*>&memory[0, 0]
        self.sizes = sizes = np.zeros(self.n_models, np.int32)
        with nogil:
            self.pool.run(tree_job, <void*>self, self.n_models)
        self.pool.check()
        cdef int32_t largest = 0
        for model in range(self.n_models):
            largest = max(largest, self.sizes[model])
        return node_bytes[:, : largest * sizeof(Node)].copy().view(NODE), sizes

    cdef void grow_tree(self, Py_ssize_t model, int worker) noexcept nogil:
        cdef GrowingTree tree
        cdef Sums* spare[MAX_NODES]
        cdef Py_ssize_t k, size = record_size(self.width), n = self.n_records[model]
        cdef Sums root = Sums(0, 0)
        cdef Split split
        tree.rows = <int32_t*>malloc((2 * n + self.width + 1) * sizeof(int32_t))
        if not tree.rows:
            self.pool.out_of_memory()
            return
        tree.nodes, tree.size, tree.seed = self.nodes + model * MAX_NODES, 0, self.seeds[model]
        tree.features, tree.offsets = &self.chosen[model, 0], &self.offsets[model, 0]
        tree.records, tree.spare_rows = <const char*>self.records[model], tree.rows + n
        tree.starts, tree.spare_histograms, tree.n_spare = tree.rows + 2 * n, spare, 0
        tree.starts[0] = 0
        for k in range(self.width):
            tree.starts[k + 1] = tree.starts[k] + count_cells(self.n_bins[tree.features[k]]) + 1
        for k in range(n):
            tree.rows[k] = <int32_t>k
            add(&root, (<const Sums*>(tree.records + k * size))[0])
        self.add_leaf(&tree, root, 0, -self.max_step, self.max_step)
        tree.leaves[0].stop = <int32_t>n
        if self.width:
            self.build_histogram(&tree, &tree.leaves[0])
        k = 0
        while k < tree.size:
            n = tree.leaves[k].stop - tree.leaves[k].start + 4 * N_CUTS
            if tree.leaves[k].histogram and not self.pool.cancelled(worker, n * self.width):
                if tree.size + 2 <= MAX_NODES:
                    split = self.find_split(&tree, k)
                    if split.place >= 0:
                        self.apply_split(&tree, k, split)
            if tree.leaves[k].histogram:
                spare[tree.n_spare] = tree.leaves[k].histogram
                tree.n_spare += 1
            k += 1
        for k in range(tree.n_spare):
            free(spare[k])
        free(tree.rows)
        self.sizes[model] = tree.size

    cdef void build_histogram(self, GrowingTree* tree, Leaf* leaf) noexcept nogil:
        cdef size_t size = tree.starts[self.width] * sizeof(Sums)
        if tree.n_spare:
            tree.n_spare -= 1
            leaf.histogram = tree.spare_histograms[tree.n_spare]
        else:
            leaf.histogram = <Sums*>malloc(size)
        if not leaf.histogram:
            self.pool.out_of_memory()
            return
        memset(leaf.histogram, 0, size)
        cs_add_records(
            tree.records, record_size(self.width), tree.rows + leaf.start, leaf.stop - leaf.start,
            tree.starts, self.width, leaf.histogram
        )

    cdef inline double value_of(self, Sums sums, double low, double high) noexcept nogil:
        """A shrunk Newton step."""
        return min(max(sums.gradient * self.unit / (sums.hessian * self.unit + self.l2), low), high)

    cdef void add_leaf(
        self, GrowingTree* tree, Sums sums, int depth, double low, double high
    ) noexcept nogil:
        tree.nodes[tree.size] = Node(-1, <float>self.value_of(sums, low, high), 0, 0, 0, depth)
        tree.leaves[tree.size] = Leaf(sums, NULL, 0, 0, low, high)
        tree.size += 1

    cdef Split find_split(self, const GrowingTree* tree, Py_ssize_t node) noexcept nogil:
        cdef Split split, best = Split(0, -1, 0, False)
        cdef int32_t place, depth = tree.nodes[node].depth
        cdef uint64_t seed = scramble(tree.seed + node + 1)
        # Where no feature gains alone, as in an exclusive or, any first split opens the way.
        cdef double least = -1 if depth == 0 else 0 if depth < FREE_LEVELS else self.min_z
        for place in range(self.width):
            split = self.assess(tree, &tree.leaves[node], place, seed)
            if split.place >= 0 and split.z > least:
                best, least = split, split.z * (1 + 1e-6)
        return best

    cdef inline Split assess(
        self, const GrowingTree* tree, const Leaf* leaf, int32_t place, uint64_t seed
    ) noexcept nogil:
        """A random cut, unless the best one beats it by a margin.

        Random cuts average to a smooth probability, and yet a sharp step is found.
        """
        cdef int32_t k, cell, n = 0, best = 0
        cdef int32_t n_cells = tree.starts[place + 1] - tree.starts[place] - 1
        cdef const Sums* cells = leaf.histogram + tree.starts[place]
        cdef int8_t sign = self.monotonic[tree.features[place]]
        cdef double[2 * N_CUTS + 3] gradients, hessians, gains
        cdef int32_t[2 * N_CUTS + 3] cuts  # twice the cell, and 1 if missing values go left
        cdef Sums left
        cdef int missing_left
        for missing_left in range(1 + (cells[n_cells].hessian > 0)):
            left = cells[n_cells] if missing_left else Sums(0, 0)
            for cell in range(n_cells):
                add(&left, cells[cell])
                gradients[n], hessians[n] = left.gradient, left.hessian
                cuts[n] = 2 * cell + missing_left
                n += (
                    (cells[cell].hessian > 0) & (left.hessian < leaf.sums.hessian)
                    & (not sign or self.keeps_order(leaf, left, cells[n_cells], missing_left, sign))
                )
        if not n:
            return Split(0, -1, 0, False)
        # Twice the loss that the two sides save by steps of their own, over `unit`.
        cdef double G = leaf.sums.gradient, H = leaf.sums.hessian, l2 = self.l2 / self.unit
        cdef double a, b, x, y, base = G * G / (H + l2), largest = 0
        for k in range(n):
            x, y = gradients[k], G - gradients[k]
            a, b = hessians[k] + l2, H - hessians[k] + l2
            gains[k] = (x * x * b + y * y * a) / (a * b)
        for k in range(n):
            largest = max(largest, gains[k])
        k = <int32_t>(uniform(seed, place * N_STREAMS + CUT) * n)
        a, b = z_of((largest - base) * self.unit) - self.margin, z_of((gains[k] - base) * self.unit)
        if b > a:
            return Split(b, place, cuts[k] // 2, cuts[k] % 2)
        while gains[best] < largest * (1 - 1e-6):  # the first of those that tie
            best += 1
        return Split(a, place, cuts[best] // 2, cuts[best] % 2)

    cdef bint keeps_order(
        self, const Leaf* leaf, Sums left, Sums missing, bint missing_left, int sign
    ) noexcept nogil:
        cdef Sums right = minus(leaf.sums, left)
        if not missing_left and right.hessian == missing.hessian:
            return True  # missing values have no place in the order
        return sign * (
            self.value_of(right, leaf.low, leaf.high) - self.value_of(left, leaf.low, leaf.high)
        ) > 0

    cdef void apply_split(self, GrowingTree* tree, Py_ssize_t number, Split split) noexcept nogil:
        cdef Node* node = tree.nodes + number
        cdef Leaf* leaf = &tree.leaves[number]
        cdef const Sums* cells = leaf.histogram + tree.starts[split.place]
        cdef int32_t cell, last = split.cell, feature = tree.features[split.place]
        cdef int32_t n_cells = count_cells(self.n_bins[feature])
        cdef uint64_t seed = scramble(tree.seed + number + 1), streams = split.place * N_STREAMS
        cdef Sums left = cells[n_cells] if split.missing_left else Sums(0, 0)
        for cell in range(split.cell + 1):
            add(&left, cells[cell])
        cdef Sums right = minus(leaf.sums, left)
        # Any cut in the empty cells beyond is as good. If all are empty, only the missing go right.
        while last + 1 < n_cells and cells[last + 1].hessian == 0:
            last += 1
        cdef bint cuts_values = last + 1 < n_cells
        if cuts_values:
            last = split.cell + <int32_t>(
                uniform(seed, streams + POSITION) * (last + 1 - split.cell)
            )
        node.feature, node.left = feature, <uint8_t>tree.size
        node.cut = <uint8_t>last_bin_of(last, self.n_bins[feature], tree.offsets[split.place])
        node.missing_left = split.missing_left
        cdef int64_t apart = cells[0].hessian * self.first_known[feature]
        if cells[n_cells].hessian == 0:
            # With nothing to learn from, a draw by weight makes many trees average the two sides.
            node.missing_left = (
                uniform(seed, streams + DIRECTION) * (leaf.sums.hessian - apart)
                < left.hessian - apart
            )

        cdef int sign = self.monotonic[feature] * cuts_values
        cdef double low = leaf.low, high = leaf.high
        cdef double mean = (self.value_of(left, low, high) + self.value_of(right, low, high)) / 2
        cdef int depth = node.depth + 1
        self.add_leaf(tree, left, depth, mean if sign < 0 else low, mean if sign > 0 else high)
        self.add_leaf(tree, right, depth, mean if sign > 0 else low, mean if sign < 0 else high)
        if depth < self.max_depth and tree.size + 2 <= MAX_NODES:
            self.partition(tree, leaf, &tree.leaves[node.left], split, n_cells)

    cdef void partition(
        self, GrowingTree* tree, Leaf* parent, Leaf* children, Split split, int32_t missing_cell
    ) noexcept nogil:
        """Give the children their rows, and the larger its parent's histogram less the other's."""
        cdef Py_ssize_t k, size = record_size(self.width), n_right = 0
        cdef const uint8_t* cells = <const uint8_t*>tree.records + sizeof(Sums) + split.place
        cdef int32_t row, middle = parent.start
        cdef int32_t left_too = missing_cell if split.missing_left else 0
        cdef int32_t* rows = tree.rows
        cdef int32_t* spare = tree.spare_rows
        cdef bint goes_left
        for k in range(parent.start, parent.stop):
            row = rows[k]
            goes_left = (cells[row * size] <= split.cell) | (cells[row * size] == left_too)
            rows[middle] = spare[n_right] = row
            middle, n_right = middle + goes_left, n_right + 1 - goes_left
        for k in range(n_right):
            rows[middle + k] = spare[k]
        children[0].start, children[0].stop = parent.start, middle
        children[1].start, children[1].stop = middle, parent.stop
        cdef int smaller = n_right < middle - parent.start
        self.build_histogram(tree, children + smaller)
        cdef Sums* sums = parent.histogram
        cdef const Sums* less = children[smaller].histogram
        for k in range(tree.starts[self.width] if less else 0):
            sums[k] = minus(sums[k], less[k])
        children[1 - smaller].histogram, parent.histogram = sums, NULL


cdef inline void add(Sums* sums, Sums more) noexcept nogil:
    sums.gradient += more.gradient
    sums.hessian += more.hessian


cdef inline Sums minus(Sums sums, Sums less) noexcept nogil:
    return Sums(sums.gradient - less.gradient, sums.hessian - less.hessian)


cdef inline double z_of(double gain) noexcept nogil:
    return sqrt(gain) if gain > 1e-9 else 0
