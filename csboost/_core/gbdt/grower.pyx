"""The trees' side of gradient boosting: grow one tree for each model, from its drawn rows."""

import numpy as np

cimport cython
from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memmove

from ..common cimport count_blocks, scramble
from ..leaves cimport MAX_NODES
from ..thread_pool cimport Job, ThreadPool
from .splits cimport (
    DIRECTION,
    N_STREAMS,
    POSITION,
    Leaf,
    Offer,
    Rules,
    RunningSums,
    Totals,
    assess,
    left_of,
    minus,
    value_of,
)
from .types cimport N_CUTS, Node, Sums, count_cells, last_bin_of, record_size, uniform

cdef extern from "gbdt/histogram.h" nogil:
    enum:
        MOST_FEATURES "CS_MOST_FEATURES"
    void cs_running_sums(
        const char*, Py_ssize_t, const int32_t*, Py_ssize_t, Py_ssize_t, Py_ssize_t,
        const int32_t*, double*, double*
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

cdef struct GrowingTree:
    Node* nodes
    int32_t size
    uint64_t seed
    const int32_t* features
    const int32_t* offsets
    const char* records
    int32_t* starts  # of each feature's cells in a histogram
    int32_t* rows[2]  # for the leaves at even and at odd depths
    Leaf[MAX_NODES] leaves

# The leaves that one split has made, or a root.
cdef struct Task:
    GrowingTree* tree
    int32_t parent  # -1 for a root
    int32_t first, n_leaves
    Offer split

# One level of some trees.
cdef struct Level:
    void* grower
    Task* tasks
    Py_ssize_t n_tasks
    Py_ssize_t chunk_size, n_chunks  # the features are divided among pieces of work


cdef void tree_job(void* grower, Py_ssize_t model, int worker) noexcept nogil:
    (<GradientGrower>grower).grow_trees(model, 1, worker, False)


cdef void rows_job(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef const Level* level = <Level*>context
    if level.tasks[index].parent < 0:
        (<GradientGrower>level.grower).fill_root(level.tasks[index].tree)
    else:
        (<GradientGrower>level.grower).partition(level.tasks + index)


cdef void features_job(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef const Level* level = <Level*>context
    (<GradientGrower>level.grower).assess_features(
        level.tasks + index // level.n_chunks, index % level.n_chunks * level.chunk_size,
        level.chunk_size, worker
    )


@cython.final
cdef class GradientGrower:
    """Grows trees on the features `usable`, breadth first, to at most 128 leaves.

    For each feature, `n_bins` counts its bins, `monotonic` is 1, -1 or 0, and `first_known` is 1
    if its first bin stands for a missing category. The settings are a `Hyperparameters`.
    """

    cdef const int32_t[::1] n_bins, usable
    cdef const int8_t[::1] monotonic, first_known
    cdef Py_ssize_t n_models, width, max_depth
    cdef double max_step, min_z
    cdef Rules rules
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
        self.rules.l2 = settings.l2_regularization
        self.rules.margin = settings.best_split_margin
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
        """The trees end to end, as [node, byte of a `NODE`], and their sizes.

        `unit` is the weight of one in a sum.
        """
        cdef const uint8_t[:, ::1] records
        cdef Py_ssize_t model
        self.chosen, self.offsets, _, self.seeds = plan
        self.rules.unit = unit
        for model in range(self.n_models):
            records = drawn[model]
            if records.shape[1] != record_size(self.width):
                raise ValueError("The rows were drawn for another plan.")
            self.records[model] = <uintptr_t>&records[0, 0]
            self.n_records[model] = <int32_t>records.shape[0]
        node_bytes = np.empty((self.n_models * MAX_NODES, sizeof(Node)), np.uint8)
        cdef uint8_t[:, ::1] memory = node_bytes
        self.nodes = <Node*>&memory[0, 0]
        self.sizes = sizes = np.zeros(self.n_models, np.int32)
        # A whole tree to a thread spares the caches. All threads share those left over.
        cdef Py_ssize_t n_shared = self.n_models % self.pool.size
        with nogil:
            self.pool.run(tree_job, <void*>self, self.n_models - n_shared)
            if n_shared:
                self.grow_trees(self.n_models - n_shared, n_shared, 0, True)
        self.pool.check()
        cdef Py_ssize_t n_bytes, n_nodes = 0
        for model in range(self.n_models):
            n_bytes = self.sizes[model] * sizeof(Node)
            memmove(self.nodes + n_nodes, self.nodes + model * MAX_NODES, n_bytes)
            n_nodes += self.sizes[model]
        return node_bytes[:n_nodes].copy(), sizes

    cdef void grow_trees(
        self, Py_ssize_t first, Py_ssize_t n_trees, int worker, bint is_shared
    ) noexcept nogil:
        """Level by level, on this thread alone or on all."""
        cdef GrowingTree* trees = <GrowingTree*>malloc(n_trees * sizeof(GrowingTree))
        cdef Task* tasks = <Task*>malloc(n_trees * (MAX_NODES // 2 + 1) * sizeof(Task))
        cdef Level level = Level(<void*>self, tasks, 0, 0, 0)
        cdef Py_ssize_t t, k
        if not trees or not tasks:
            self.pool.out_of_memory()
            n_trees = 0
        for t in range(n_trees):
            if self.start_tree(trees + t, first + t):
                tasks[level.n_tasks] = Task(trees + t, -1, 0, 1, Offer(0, -1, 0, False))
                level.n_tasks += 1
        while level.n_tasks and not self.pool.cancelled(worker, 0):
            self.divide_features(&level, self.pool.size if is_shared else 1)
            self.run(rows_job, &level, level.n_tasks, worker, is_shared)
            self.run(features_job, &level, level.n_tasks * level.n_chunks, worker, is_shared)
            if not self.pool.cancelled(worker, 0):
                self.split_leaves(&level)
        for t in range(n_trees):
            for k in range(trees[t].size):
                free(trees[t].leaves[k].histogram)
            free(trees[t].starts)
            self.sizes[first + t] = trees[t].size
        free(trees)
        free(tasks)

    cdef void run(
        self, Job job, Level* level, Py_ssize_t n_pieces, int worker, bint is_shared
    ) noexcept nogil:
        cdef Py_ssize_t index
        if is_shared:
            self.pool.run(job, level, n_pieces)
        else:
            for index in range(n_pieces):
                job(level, index, worker)

    cdef void divide_features(self, Level* level, Py_ssize_t n_threads) noexcept nogil:
        """Each chunk takes a pass over the rows, so they are as few as keep the threads busy."""
        cdef Py_ssize_t n_chunks = min(n_threads, count_blocks(4 * n_threads, level.n_tasks))
        n_chunks = max(n_chunks, count_blocks(self.width, MOST_FEATURES))
        level.chunk_size = 2 * max(count_blocks(self.width, 2 * n_chunks), 2)
        level.n_chunks = count_blocks(self.width, level.chunk_size)

    cdef bint start_tree(self, GrowingTree* tree, Py_ssize_t model) noexcept nogil:
        cdef Py_ssize_t k, n = self.n_records[model]
        tree.nodes, tree.size, tree.seed = self.nodes + model * MAX_NODES, 0, self.seeds[model]
        tree.features, tree.offsets = &self.chosen[model, 0], &self.offsets[model, 0]
        tree.records = <const char*>self.records[model]
        tree.starts = <int32_t*>malloc((self.width + 1 + 2 * n) * sizeof(int32_t))
        if not tree.starts:
            self.pool.out_of_memory()
            return False
        tree.rows[0], tree.rows[1] = tree.starts + self.width + 1, tree.starts + self.width + 1 + n
        tree.starts[0] = 0
        for k in range(self.width):  # with the cell of missing values, in whole vectors
            tree.starts[k + 1] = (
                tree.starts[k] + count_cells(self.n_bins[tree.features[k]]) // 4 * 4 + 4
            )
        self.add_leaf(tree, Totals(0, 0), 0, -self.max_step, self.max_step)
        tree.leaves[0].stop = <int32_t>n
        return self.give_histogram(tree, &tree.leaves[0])

    cdef bint give_histogram(self, const GrowingTree* tree, Leaf* leaf) noexcept nogil:
        """Its running gradients, its running hessians, and then each feature's `Offer`."""
        leaf.histogram = <double*>malloc(
            2 * tree.starts[self.width] * sizeof(double) + (self.width + 1) * sizeof(Offer)
        )
        if not leaf.histogram:
            self.pool.out_of_memory()
        return leaf.histogram != NULL

    cdef inline Offer* offers_of(self, const GrowingTree* tree, const Leaf* leaf) noexcept nogil:
        return <Offer*>(leaf.histogram + 2 * tree.starts[self.width])

    cdef inline RunningSums sums_of(
        self, const GrowingTree* tree, const Leaf* leaf, Py_ssize_t place
    ) noexcept nogil:
        cdef const double* gradients = leaf.histogram + tree.starts[place]
        return RunningSums(
            gradients,
            gradients + tree.starts[self.width],
            count_cells(self.n_bins[tree.features[place]]),
        )

    cdef void add_leaf(
        self, GrowingTree* tree, Totals sums, int depth, double low, double high
    ) noexcept nogil:
        cdef double value = value_of(&self.rules, sums, low, high)
        tree.nodes[tree.size] = Node(-1, <float>value, 0, 0, 0, depth)
        tree.leaves[tree.size] = Leaf(sums, NULL, 0, 0, low, high)
        tree.size += 1

    cdef void fill_root(self, GrowingTree* tree) noexcept nogil:
        cdef Leaf* root = &tree.leaves[0]
        cdef Py_ssize_t k, size = record_size(self.width)
        cdef int32_t* rows = tree.rows[0]
        cdef Sums sums = Sums(0, 0)
        for k in range(root.stop):
            rows[k] = <int32_t>k
            sums.gradient += (<const Sums*>(tree.records + k * size)).gradient
            sums.hessian += (<const Sums*>(tree.records + k * size)).hessian
        root.sums = Totals(sums.gradient, sums.hessian)
        tree.nodes[0].value = <float>value_of(&self.rules, root.sums, root.low, root.high)

    cdef void partition(self, const Task* task) noexcept nogil:
        """Give the children their rows, and the larger its parent's histogram."""
        cdef GrowingTree* tree = task.tree
        cdef Leaf* parent = &tree.leaves[task.parent]
        cdef Leaf* children = &tree.leaves[task.first]
        cdef const int32_t* rows = tree.rows[tree.nodes[task.parent].depth % 2]
        cdef int32_t* divided = tree.rows[tree.nodes[task.first].depth % 2]
        cdef const uint8_t* cells = <const uint8_t*>tree.records + sizeof(Sums) + task.split.place
        cdef uint32_t least = 0 if task.split.missing_left else 2
        cdef uint32_t span = 2 * task.split.cell - least
        cdef Py_ssize_t k, size = record_size(self.width)
        cdef Py_ssize_t goes_left, middle = parent.start, right = parent.stop - 1
        cdef int32_t row
        for k in range(parent.start, parent.stop):
            row = rows[k]
            goes_left = cells[row * size] - least <= span
            divided[middle] = divided[right] = row
            middle, right = middle + goes_left, right + goes_left - 1
        children[0].start, children[0].stop = parent.start, <int32_t>middle
        children[1].start, children[1].stop = <int32_t>middle, parent.stop
        cdef int smaller = smaller_of(children)
        children[1 - smaller].histogram, parent.histogram = parent.histogram, NULL
        self.give_histogram(tree, children + smaller)

    cdef void assess_features(
        self, const Task* task, Py_ssize_t first, Py_ssize_t chunk_size, int worker
    ) noexcept nogil:
        """The smaller child's sums come from its rows, and the larger's are what they leave."""
        cdef const GrowingTree* tree = task.tree
        cdef const Leaf* leaves = &tree.leaves[task.first]
        cdef int smaller = smaller_of(leaves) if task.n_leaves == 2 else 0
        cdef const Leaf* leaf = leaves + smaller
        cdef Py_ssize_t k, stop = min(first + chunk_size, self.width), n = leaf.stop - leaf.start
        cdef Py_ssize_t n_cells = tree.starts[self.width]
        if self.pool.cancelled(worker, (n + 4 * N_CUTS) * chunk_size):
            return
        cs_running_sums(
            tree.records, record_size(self.width),
            tree.rows[tree.nodes[task.first].depth % 2] + leaf.start, n, first, stop - first,
            tree.starts + first, leaf.histogram, leaf.histogram + n_cells
        )
        cdef const double* less = leaf.histogram
        cdef double* sums
        if task.n_leaves == 2:
            sums = leaves[1 - smaller].histogram
            for k in range(tree.starts[first], tree.starts[stop]):
                sums[k] -= less[k]
            for k in range(n_cells + tree.starts[first], n_cells + tree.starts[stop]):
                sums[k] -= less[k]
        for k in range(task.first, task.first + task.n_leaves):
            self.make_offers(tree, k, first, stop)

    cdef void make_offers(
        self, const GrowingTree* tree, Py_ssize_t node, Py_ssize_t first, Py_ssize_t stop
    ) noexcept nogil:
        cdef const Leaf* leaf = &tree.leaves[node]
        cdef Offer* offers = self.offers_of(tree, leaf)
        cdef uint64_t seed = scramble(tree.seed + node + 1)
        cdef double least = self.least_z(tree.nodes[node].depth)
        cdef Py_ssize_t place
        for place in range(first, stop):
            offers[place] = assess(
                &self.rules, leaf, self.sums_of(tree, leaf, place), <int32_t>place,
                self.monotonic[tree.features[place]], seed, least
            )
            if offers[place].place >= 0:
                least = max(least, offers[place].z)

    cdef inline double least_z(self, int depth) noexcept nogil:
        """Where no feature gains alone, as in an exclusive or, any first split opens the way."""
        return -1 if depth == 0 else 0 if depth < FREE_LEVELS else self.min_z

    cdef Offer best_offer(self, const GrowingTree* tree, Py_ssize_t node) noexcept nogil:
        cdef const Offer* offers = self.offers_of(tree, &tree.leaves[node])
        cdef Offer best = Offer(0, -1, 0, False)
        cdef double least = self.least_z(tree.nodes[node].depth)
        cdef Py_ssize_t place
        for place in range(self.width):
            if offers[place].place >= 0 and offers[place].z > least:
                best, least = offers[place], offers[place].z * (1 + 1e-6)
        return best

    cdef void split_leaves(self, Level* level) noexcept nogil:
        """And move on to the next level, whose tasks follow this one's."""
        cdef Task* following = level.tasks + level.n_tasks
        cdef Py_ssize_t t, n_following = 0, n_kept = 0
        cdef GrowingTree* tree
        cdef Offer split
        cdef int32_t node
        for t in range(level.n_tasks):
            tree = level.tasks[t].tree
            for node in range(level.tasks[t].first, level.tasks[t].first + level.tasks[t].n_leaves):
                split = self.best_offer(tree, node)
                if split.place >= 0 and tree.size + 2 <= MAX_NODES:
                    self.apply_split(tree, node, split)
                    if tree.nodes[node].depth + 1 < self.max_depth:
                        following[n_following] = Task(tree, node, tree.size - 2, 2, split)
                        n_following += 1
                        continue
                free(tree.leaves[node].histogram)
                tree.leaves[node].histogram = NULL
        for t in range(n_following):
            following[n_kept] = following[t]
            n_kept += following[t].tree.size + 2 <= MAX_NODES
        level.tasks, level.n_tasks = following, n_kept

    cdef void apply_split(self, GrowingTree* tree, Py_ssize_t number, Offer split) noexcept nogil:
        cdef Node* node = tree.nodes + number
        cdef Leaf* leaf = &tree.leaves[number]
        cdef RunningSums sums = self.sums_of(tree, leaf, split.place)
        cdef const double* hessians = sums.hessians
        cdef int32_t last = split.cell, feature = tree.features[split.place]
        cdef uint64_t seed = scramble(tree.seed + number + 1), streams = split.place * N_STREAMS
        cdef Totals left = left_of(sums, split.cell, split.missing_left)
        cdef Totals right = minus(leaf.sums, left)
        # Any cut in the empty cells beyond is as good. If all are empty, only the missing go right.
        while last < sums.n_cells and hessians[last + 1] == hessians[last]:
            last += 1
        cdef bint cuts_values = last < sums.n_cells
        if cuts_values:
            last = split.cell + <int32_t>(
                uniform(seed, streams + POSITION) * (last + 1 - split.cell)
            )
        node.feature, node.left = feature, <uint8_t>tree.size
        node.cut = <uint8_t>last_bin_of(last, self.n_bins[feature], tree.offsets[split.place])
        node.missing_left = split.missing_left
        cdef double apart = hessians[1] * self.first_known[feature]
        if hessians[0] == 0:
            # With nothing to learn from, a draw by weight makes many trees average the two sides.
            node.missing_left = (
                uniform(seed, streams + DIRECTION) * (leaf.sums.hessian - apart)
                < left.hessian - apart
            )

        cdef int sign = self.monotonic[feature] * cuts_values
        cdef double low = leaf.low, high = leaf.high
        cdef double mean = (
            value_of(&self.rules, left, low, high) + value_of(&self.rules, right, low, high)
        ) / 2
        cdef int depth = node.depth + 1
        self.add_leaf(tree, left, depth, mean if sign < 0 else low, mean if sign > 0 else high)
        self.add_leaf(tree, right, depth, mean if sign > 0 else low, mean if sign < 0 else high)


cdef inline int smaller_of(const Leaf* pair) noexcept nogil:
    return pair[1].stop - pair[1].start < pair[0].stop - pair[0].start
