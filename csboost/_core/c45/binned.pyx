"""The tree's side of binned growth: choose splits from histograms, many nodes at a time.

It never sees a row, so the histograms may come from one shard or be the sum over many.
Thresholds are bin numbers until the tree is finished.
"""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free, malloc, realloc

from ..common cimport MISSING_BIN, N_BINS, count_blocks, total_of
from .nodes cimport Node, GrowingTree, add_child, share_missing
from .splits cimport Candidate, Splitter, threshold_limit
from ..thread_pool cimport ThreadPool

cdef enum:
    # One pass over the rows asks for at most this many bytes of histograms.
    PASS_BYTES = 1 << 23
    MIN_PASS_NODES = 32


cdef void assess_job(void* grower, Py_ssize_t index, int worker) noexcept nogil:
    (<BinnedGrower>grower).assess(index, worker)


@cython.final
cdef class BinnedGrower:
    """Grows any number of trees. `bin_upper_bounds` holds each bin's largest training value."""

    cdef Splitter splitter
    cdef ThreadPool pool
    cdef const double[:, ::1] bin_upper_bounds
    cdef double[:, ::1] below
    cdef Py_ssize_t pass_nodes, n_parts
    cdef Candidate* candidates
    # The tree in progress: its nodes in order of birth, and the leaves that may yet split.
    cdef Node** nodes
    cdef int32_t* waiting
    cdef Py_ssize_t n_nodes, n_waiting, capacity
    cdef const double[::1] units
    cdef const int32_t[::1] batch
    cdef const int64_t[:, :, :, ::1] sums

    def __cinit__(self, bin_upper_bounds, Splitter splitter not None, ThreadPool pool not None):
        self.bin_upper_bounds = bin_upper_bounds
        self.splitter = splitter
        self.pool = pool
        self.below = np.empty((pool.size, (N_BINS + 1) * splitter.n_classes))
        cdef Py_ssize_t size = 8 * N_BINS * <Py_ssize_t>splitter.n_classes * splitter.n_features
        self.pass_nodes = max(PASS_BYTES // size, min(MIN_PASS_NODES, 32 * PASS_BYTES // size), 1)
        self.candidates = <Candidate*>malloc(
            self.pass_nodes * splitter.n_features * sizeof(Candidate)
        )
        if not self.candidates:
            raise MemoryError()

    def __dealloc__(self):
        free(self.candidates)
        free(self.nodes)
        free(self.waiting)

    def grow(self, root_histogram, histograms, units, seed):
        """A tree for counts of `units`, one for each class.

        `histograms(splits, wanted, parents)` gives those of some leaves of the tree so far;
        `splits` are the arguments of a Router.
        """
        cdef GrowingTree tree = GrowingTree(self.splitter.n_classes, seed)
        cdef int32_t k
        self.units = units
        weights = root_histogram[0, :, 0].sum(axis=1) * units
        for k in range(self.splitter.n_classes):
            tree.root.class_weights[k] = weights[k]
        tree.root.weight = total_of(tree.root.class_weights, self.splitter.n_classes)
        self.n_nodes = self.n_waiting = 0
        self.enlist(tree.root)
        while self.n_waiting:
            # The youngest first: the shards still hold their parents' histograms.
            first = max(self.n_waiting - self.pass_nodes, 0)
            self.batch = batch = np.array(<int32_t[:self.n_waiting]>self.waiting)[first:]
            self.n_waiting = first
            if self.n_nodes == 1:
                self.sums = root_histogram
            else:
                self.sums = histograms(self.splits(), batch, self.parents())
            self.split_batch()
        return tree

    cdef int enlist(self, Node* node) except -1:
        cdef void* memory
        if self.n_nodes == self.capacity:
            memory = realloc(self.nodes, (2 * self.capacity + 64) * sizeof(Node*))
            if memory:
                self.nodes = <Node**>memory
                memory = realloc(self.waiting, (2 * self.capacity + 64) * sizeof(int32_t))
            if not memory:
                raise MemoryError()
            self.waiting = <int32_t*>memory
            self.capacity = 2 * self.capacity + 64
        node.number = <int32_t>self.n_nodes
        self.nodes[self.n_nodes] = node
        self.n_nodes += 1
        if self.splitter.may_split(node):
            self.waiting[self.n_waiting] = node.number
            self.n_waiting += 1
        return 0

    cdef tuple splits(self):
        whole, real = np.empty((4, self.n_nodes), np.int32), np.empty((2, self.n_nodes))
        cdef int32_t[:, ::1] wholes = whole
        cdef double[:, ::1] reals = real
        cdef Py_ssize_t i
        cdef const Node* node
        for i in range(self.n_nodes):
            node = self.nodes[i]
            wholes[0, i] = node.feature
            wholes[1, i] = node.children[0].number if node.n_children else 0
            wholes[2, i], wholes[3, i] = node.n_children, node.branch
            reals[0, i], reals[1, i] = node.threshold, node.share
        return whole[0], real[0], whole[1], whole[2], whole[3], real[1]

    cdef object parents(self):
        result = np.empty(self.batch.shape[0], np.int32)
        cdef int32_t[::1] parents = result
        cdef Py_ssize_t slot
        for slot in range(parents.shape[0]):
            parents[slot] = self.nodes[self.batch[slot]].parent.number
        return result

    cdef int split_batch(self) except -1:
        cdef Py_ssize_t slot, n_features = self.splitter.n_features
        cdef Candidate* candidates
        cdef Node* node
        cdef int32_t k
        # A node's columns are best assessed together, but every thread must have work.
        self.n_parts = min(count_blocks(4 * self.pool.size - 3, self.batch.shape[0]), n_features)
        with nogil:
            for slot in range(self.batch.shape[0]):
                candidates = self.candidates + slot * n_features
                self.splitter.draw_features(self.nodes[self.batch[slot]], candidates)
            self.pool.run(assess_job, <void*>self, self.batch.shape[0] * self.n_parts)
        for slot in range(self.batch.shape[0]):
            node = self.nodes[self.batch[slot]]
            candidates = self.candidates + slot * n_features
            node.feature = self.splitter.choose(candidates)
            if node.feature >= 0:
                self.split(node, slot, candidates[node.feature].after)
                for k in range(node.n_children):
                    self.enlist(node.children[k])
        return 0

    cdef Py_ssize_t accumulate(
        self, Py_ssize_t slot, int32_t feature, double* below, uint8_t* bins
    ) noexcept nogil:
        """Write the running class weights after each bin that holds any; return their number."""
        cdef Py_ssize_t k, group, n = 0, n_classes = self.splitter.n_classes
        cdef const int64_t* sums = &self.sums[slot, 0, feature, 0]
        cdef const int64_t* other = sums + self.splitter.n_features * N_BINS
        cdef int64_t running = 0, second = 0, occupied
        cdef double unit = self.units[0], second_unit = self.units[1]
        cdef int bin
        if n_classes == 2:
            for bin in range(MISSING_BIN):
                running += sums[bin]
                second += other[bin]
                below[2 * n], below[2 * n + 1] = running * unit, second * second_unit
                bins[n] = bin
                n += (sums[bin] | other[bin]) != 0
            return n
        for bin in range(MISSING_BIN):
            occupied = 0
            for k in range(n_classes):
                occupied |= self.sums[slot, k, feature, bin]
            bins[n] = bin
            n += occupied != 0
        for k in range(n_classes):
            running = 0
            for group in range(n):
                running += self.sums[slot, k, feature, bins[group]]
                below[group * n_classes + k] = running * self.units[k]
        return n

    cdef void assess(self, Py_ssize_t index, int worker) noexcept nogil:
        cdef Py_ssize_t n_groups, slot = index // self.n_parts, part = index % self.n_parts
        cdef Py_ssize_t feature, n = self.splitter.n_features
        cdef Candidate* candidates = self.candidates + slot * n
        cdef double* below = &self.below[worker, 0]
        cdef double useless = 0, weight = self.nodes[self.batch[slot]].weight
        cdef uint8_t[N_BINS] bins
        for feature in range(part * n // self.n_parts, (part + 1) * n // self.n_parts):
            if candidates[feature].valid:
                n_groups = self.accumulate(slot, <int32_t>feature, below, bins)
                candidates[feature] = self.splitter.assess(
                    <int32_t>feature, below, n_groups, weight, &useless, NULL
                )

    cdef int split(self, Node* node, Py_ssize_t slot, Py_ssize_t after) except -1:
        cdef int32_t k, top, n_classes = self.splitter.n_classes
        cdef bint nominal = self.splitter.n_categories[node.feature] > 0
        cdef double* scratch = &self.below[0, 0]
        cdef uint8_t[N_BINS] bins
        cdef Py_ssize_t group, n = self.accumulate(slot, node.feature, scratch, bins)
        cdef Node* child = NULL
        cdef double limit
        for group in range(n):
            if nominal or group == 0 or group == after + 1:
                child = add_child(node, bins[group] if nominal else node.n_children, n_classes)
                if not child:
                    raise MemoryError()
            for k in range(n_classes):
                child.class_weights[k] += (
                    self.sums[slot, k, node.feature, bins[group]] * self.units[k]
                )
        for k in range(n_classes):
            scratch[k] = self.sums[slot, k, node.feature, MISSING_BIN] * self.units[k]
        share_missing(node, scratch, n_classes)
        if not nominal:
            top = bins[after]
            limit = threshold_limit(
                self.bin_upper_bounds[node.feature, top],
                self.bin_upper_bounds[node.feature, bins[after + 1]],
            )
            while self.bin_upper_bounds[node.feature, top + 1] <= limit:  # rule 7
                top += 1
            node.threshold = top
        return 0
