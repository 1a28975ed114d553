"""The rows' side of binned growth: route the rows of one shard, and add up their histograms."""

import numpy as np

cimport cython
from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memset

from .histogram_builder cimport Queue, fills
from ..common cimport EPS, MISSING_BIN, N_BINS, Matrix, cell, count_blocks
from ..router cimport Part, Paths, Router, child_of
from .rows cimport BLOCK, WeightedRows, count_of

cdef extern from "platform.h" nogil:
    void cs_prefetch(const void* at)

ctypedef fused NodeIndex:
    uint8_t
    int32_t

cdef enum:
    PROBES = 512  # rows sampled to tell which child has most
    # What to do with a row at a node, other than adding it to a histogram.
    SKIP = -1
    SHARE = -2


cdef void block_job(void* shard, Py_ssize_t index, int worker) noexcept nogil:
    (<RoutedRows>shard).route_block(index * BLOCK, worker)


cdef void merge_job(void* shard, Py_ssize_t index, int worker) noexcept nogil:
    (<RoutedRows>shard).merge(index)


@cython.final
cdef class RoutedRows(WeightedRows):
    """Rows that follow a tree as it grows."""

    # How far each row has come: in a tree that is small enough to sweep, and in any other.
    cdef uint8_t[::1] small_nodes
    cdef int32_t[::1] nodes
    cdef Py_ssize_t size  # of one node's histogram
    cdef Py_ssize_t n_known  # the tree's nodes at the last call
    cdef object planted, last, last_nodes
    # The call in progress.
    cdef Router router
    cdef int32_t* slot_of
    cdef const uint8_t* leads_to_slot
    cdef const int64_t[:, ::1] families
    cdef const uint64_t* parents
    cdef Part* stacks

    def __cinit__(self, *_):
        self.small_nodes = np.empty(self.X.n_rows, np.uint8)
        self.size = self.n_classes * self.X.n_columns * N_BINS
        self.nodes = None

    def histograms(self, splits, const int32_t[::1] wanted, parents):
        """The histograms of some leaves of the growing tree, siblings side by side.

        A tree begins with each change of the weights.
        """
        if self.root is not self.planted:
            self.planted = self.last = self.root
            self.last_nodes, self.n_known, self.nodes = np.zeros(1, np.int32), 1, None
        cdef Router router = Router(*splits, self.n_known)
        cdef Py_ssize_t i, n_nodes = router.paths.n_nodes
        cdef int32_t[::1] slot_of = np.full(n_nodes, SKIP, np.int32)
        cdef uint8_t[::1] leads = np.zeros(n_nodes, np.uint8)
        cdef const uint64_t[:, :, :, ::1] last = self.last.view(np.uint64)
        cdef double[:, ::1] stacks = np.empty((self.pool.size, 2 * (n_nodes + 4)))
        self.router, self.slot_of, self.leads_to_slot = router, &slot_of[0], &leads[0]
        self.parents, self.stacks = &last[0, 0, 0, 0], <Part*>&stacks[0, 0]
        for i in range(wanted.shape[0]):
            slot_of[wanted[i]] = <int32_t>i
        self.plan_subtraction(wanted, parents)
        self.mark_paths(&leads[0])
        if self.nodes is None and not router.sweeps(&self.X):
            self.nodes = np.zeros(self.X.n_rows, np.int32)
        result = np.empty((wanted.shape[0], *self.root.shape[1:]), np.int64)
        cdef uint64_t[:, :, :, ::1] sums = result.view(np.uint64)
        self.builder.start(&sums[0, 0, 0, 0], wanted.shape[0] * self.n_classes, self.X.n_rows)
        with nogil:
            self.pool.run(block_job, <void*>self, count_blocks(self.X.n_rows, BLOCK))
            self.pool.run(merge_job, <void*>self, self.families.shape[0] * self.n_classes)
        self.pool.check()
        self.last, self.last_nodes, self.n_known = result, np.array(wanted), n_nodes
        return result

    cdef int plan_subtraction(self, const int32_t[::1] wanted, const int32_t[::1] parent) except -1:
        """List each family as (first slot, slots, slot to get by subtraction, parent's last slot).

        The child with most rows is not added up. Its slot gathers the siblings that have none of
        their own, and ends as the parent's histogram less all of theirs.
        """
        cdef const Paths* paths = &self.router.paths
        cdef int32_t[::1] n_probes = self.probe()
        earlier = np.full(paths.n_nodes, -1, np.int64)
        earlier[self.last_nodes] = np.arange(len(self.last_nodes))
        cdef const int64_t[::1] last_slot = earlier
        cdef int64_t[:, ::1] families = np.empty((wanted.shape[0], 4), np.int64)
        cdef Py_ssize_t n = 0, first = 0, stop, largest, k
        cdef int32_t node, child, unslotted
        cdef const uint64_t* missing
        while first < wanted.shape[0]:
            node, largest, stop = parent[first], first, first
            while stop < wanted.shape[0] and parent[stop] == node:
                if n_probes[wanted[stop]] + paths.share[wanted[stop]] > (
                    n_probes[wanted[largest]] + paths.share[wanted[largest]]
                ):
                    largest = stop
                stop += 1
            unslotted = 0
            for k in range(paths.n_children[node]):
                child = <int32_t>(paths.splits[node].first_child + k)
                unslotted += n_probes[child] if self.slot_of[child] == SKIP else 0
            if last_slot[node] < 0 or unslotted > n_probes[wanted[largest]]:
                largest = -1
            else:
                missing = self.parents + last_slot[node] * self.size + MISSING_BIN
                for k in range(self.n_classes):
                    # Shares are rounded, so the children of such a node do not add up exactly.
                    if missing[(k * self.X.n_columns + paths.splits[node].feature) * N_BINS]:
                        largest = -1
            if largest >= 0:
                for k in range(paths.n_children[node]):
                    if self.slot_of[paths.splits[node].first_child + k] == SKIP:
                        self.slot_of[paths.splits[node].first_child + k] = <int32_t>largest
                self.slot_of[wanted[largest]] = SKIP
            families[n, 0], families[n, 1] = first, stop - first
            families[n, 2], families[n, 3] = largest, last_slot[node]
            n, first = n + 1, stop
        self.families = families[:n]
        return 0

    cdef object probe(self):
        """How many of a few evenly spaced rows are at each node."""
        cdef Matrix spaced = self.X
        cdef Py_ssize_t spacing = count_blocks(self.X.n_rows, PROBES)
        spaced.data = <const char*>&self.by_row[0, 0]
        spaced.row_stride, spaced.column_stride = spacing * self.by_row.shape[1], 1
        nodes = np.zeros(count_blocks(self.X.n_rows, spacing), np.int32)
        cdef int32_t[::1] at = nodes, moving = np.empty_like(nodes)
        self.router.advance(&spaced, 0, at.shape[0], &at[0], &moving[0])
        return np.bincount(nodes, minlength=self.router.paths.n_nodes).astype(np.int32)

    cdef void mark_paths(self, uint8_t* leads) noexcept nogil:
        cdef const Paths* paths = &self.router.paths
        cdef Py_ssize_t node, k
        for node in range(paths.n_nodes - 1, -1, -1):
            leads[node] = self.slot_of[node] >= 0
            for k in range(paths.n_children[node]):
                leads[node] |= leads[paths.splits[node].first_child + k]
            if leads[node] and paths.n_children[node]:
                self.slot_of[node] = SHARE

    cdef void route_block(self, Py_ssize_t start, int worker) noexcept nogil:
        cdef Py_ssize_t n = min(<Py_ssize_t>BLOCK, self.X.n_rows - start)
        cdef int32_t[BLOCK] rows
        if self.pool.cancelled(worker, n * self.X.n_columns):
            return
        if self.nodes is None:
            if self.n_known == 1:
                memset(&self.small_nodes[start], 0, n)
            self.router.sweep(&self.X, start, n, &self.small_nodes[start])
            enqueue(self, start, n, &self.small_nodes[start], rows, worker)
        else:
            self.router.advance(&self.X, start, n, &self.nodes[start], rows)
            enqueue(self, start, n, &self.nodes[start], rows, worker)

    cdef void share_row(self, Py_ssize_t row, int32_t node, int worker) noexcept nogil:
        """Rule 8, for a row that lacks the value that `node` splits on."""
        cdef const Paths* paths = &self.router.paths
        cdef Py_ssize_t height = 1, n = 0
        cdef int32_t child, first
        cdef Part* stack = self.stacks + worker * (paths.n_nodes + 4)
        cdef Queue* queue
        cdef double value
        cdef Part part
        stack[0] = Part(node, self.weights[row])
        while height and self.weights[row]:
            height -= 1
            part = stack[height]
            if not self.leads_to_slot[part.node]:
                continue
            if self.slot_of[part.node] >= 0:
                queue = self.builder.queues_of(worker) + self.y[row]
                queue += self.slot_of[part.node] * self.n_classes
                if fills(queue, &self.by_row[row, 0], count_of(max(part.fraction, 1.0))):
                    self.builder.flush(queue, queue)
                n += 1
                continue
            value = cell(&self.X, row, paths.splits[part.node].feature)
            if isnan(value):
                first = paths.splits[part.node].first_child
                for child in range(first, first + paths.n_children[part.node]):
                    if paths.share[child] > EPS:
                        stack[height] = Part(child, part.fraction * paths.share[child])
                        height += 1
            else:
                child = child_of(paths, part.node, value)
                stack[height] = Part(child, part.fraction)
                height += child != part.node
        self.pool.cancelled(worker, n * self.X.n_columns)

    cdef void merge(self, Py_ssize_t index) noexcept nogil:
        """Finish one class of one family."""
        cdef const int64_t* family = &self.families[index // self.n_classes, 0]
        cdef Py_ssize_t slot, i, n = self.builder.size, k = index % self.n_classes
        cdef const uint64_t* other
        cdef uint64_t* rest = NULL
        if family[2] >= 0:
            rest = self.builder.finish(family[2] * self.n_classes + k)
            other = self.parents + family[3] * self.size + k * n
            for i in range(n):
                rest[i] = other[i] - rest[i]
        for slot in range(family[0], family[0] + family[1]):
            if slot != family[2]:
                other = self.builder.finish(slot * self.n_classes + k)
                for i in range(n if rest else 0):
                    rest[i] -= other[i]


cdef void enqueue(
    RoutedRows shard,
    Py_ssize_t start,
    Py_ssize_t n_rows,
    NodeIndex* nodes,
    int32_t* rows,
    int worker,
) noexcept nogil:
    """Hand a block's rows to the histograms of the nodes that they are at. `rows` is scratch."""
    cdef Queue* queues = shard.builder.queues_of(worker)
    cdef Queue* queue
    cdef const int32_t* slot_of = shard.slot_of
    cdef const uint8_t* counts = shard.leads_to_slot
    cdef const uint16_t* y = &shard.y[start]
    cdef const double* weights = &shard.weights[start]
    cdef const uint8_t* bins = &shard.by_row[start, 0]
    cdef Py_ssize_t i, k, slot, n = 0, width = shard.by_row.shape[1], n_classes = shard.n_classes
    for k in range(0, n_rows & ~7, 8):
        cs_prefetch(weights + k)
        for i in range(8):
            rows[n] = <int32_t>(k + i)
            n += counts[nodes[k + i]]
    for i in range(n_rows & ~7, n_rows):
        rows[n] = <int32_t>i
        n += counts[nodes[i]]
    for k in range(n):
        i = rows[k]
        slot = slot_of[nodes[i]]
        if slot == SHARE:
            shard.share_row(start + i, nodes[i], worker)
            continue
        queue = queues + slot * n_classes + y[i]
        if fills(queue, bins + i * width, count_of(weights[i])):
            shard.builder.flush(queue, queue)
