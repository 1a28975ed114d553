"""The rows' side of binned growth: route the rows of one shard, and add up their histograms.

Weights are held as whole numbers of a tiny unit. Their sums are then exact, so they do not depend
on how rows are dealt to threads or shards, a sibling's histogram can be had by subtraction with
its empty bins truly empty, and the root's can be carried from round to round without drift.
"""

import numpy as np

cimport cython
from libc.math cimport fabs, isnan
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from .bins import bin_values

from .common cimport EPS, MISSING_BIN, N_BINS, Matrix, as_matrix, cell, count_blocks
from .router cimport Part, Paths, Router, child_of
from .team cimport Team

cdef extern from "platform.h" nogil:
    void cs_prefetch(const void* at)

cdef enum:
    BLOCK = 8192
    PANEL = 16  # columns whose histograms fit in the first-level cache together
    AHEAD = 24  # rows between asking for a row's bins and using them
    PROBES = 512  # rows sampled to tell which child has most
    # What to do with a row at a node, other than adding it to a histogram.
    SKIP = -1
    SHARE = -2

# One row's part in one histogram.
cdef struct Entry:
    const uint8_t* bins
    uint64_t* sums
    uint64_t weight

cdef struct Desk:
    int32_t[BLOCK] rows
    int32_t[BLOCK] slots
    uint8_t[BLOCK] small_nodes
    Entry[BLOCK + AHEAD] entries
    uint64_t* sums
    Py_ssize_t* starts
    Part* stack
    bint used


cdef inline void add_eight(uint64_t* sums, const uint8_t* bins, uint64_t weight) noexcept nogil:
    cdef int j
    for j in range(8):
        sums[j * N_BINS + bins[j]] += weight


cdef void add_entries(const Entry* entries, Py_ssize_t n, Py_ssize_t n_features) noexcept nogil:
    cdef Py_ssize_t k, j, panel, first, width
    cdef const uint8_t* bins
    cdef uint64_t* sums
    cdef uint64_t weight
    for panel in range(count_blocks(n_features, PANEL)):
        first = panel * PANEL
        width = min(PANEL, n_features - first)
        for k in range(n):
            cs_prefetch(entries[k + AHEAD].bins + first)
            bins, weight = entries[k].bins + first, entries[k].weight
            sums = entries[k].sums + first * N_BINS
            if width >= 8:
                add_eight(sums, bins, weight)
            if width == PANEL:
                add_eight(sums + 8 * N_BINS, bins + 8, weight)
            else:
                for j in range(width & 8, width):
                    sums[j * N_BINS + bins[j]] += weight


cdef void reweigh_job(void* shard, Py_ssize_t index, int worker) noexcept nogil:
    (<Shard>shard).reweigh_block(index * BLOCK, worker)


cdef void block_job(void* shard, Py_ssize_t index, int worker) noexcept nogil:
    (<Shard>shard).add_block(index * BLOCK, worker)


cdef void merge_job(void* shard, Py_ssize_t index, int worker) noexcept nogil:
    (<Shard>shard).merge(index)


@cython.final
cdef class Shard:
    """Binned rows with their weights. Histograms are int64 arrays [node, class, column, bin]."""

    cdef readonly object bins
    cdef Matrix X
    cdef uint8_t[:, ::1] by_row
    cdef const int32_t[::1] y
    cdef int64_t[::1] weights
    cdef int32_t[::1] nodes  # how far each row has come, in a tree too large to sweep
    cdef int32_t n_classes
    cdef Py_ssize_t size  # of one node's histogram
    cdef Team team
    cdef Desk* desks
    cdef int n_desks
    cdef object root, last, last_nodes, scratch
    # The call in progress.
    cdef const double* real_weights
    cdef const double* per_unit
    cdef Router router
    cdef int32_t* slot_of
    cdef const uint8_t* leads_to_slot
    cdef const int64_t[:, ::1] families
    cdef const uint64_t* parents
    cdef Py_ssize_t n_slots

    def __cinit__(self, X, y, int32_t n_classes, edges, Team team not None):
        n_rows, n_features = X.shape
        # Rows that are a power of two wide, up to a cache line, never straddle two lines.
        width = 1 << (n_features - 1).bit_length() if n_features < 64 else n_features
        memory = np.empty(n_rows * width + 64, np.uint8)
        start = -memory.ctypes.data % 64
        self.by_row = memory[start : start + n_rows * width].reshape(n_rows, width)
        self.bins = bin_values(X, edges, team, self.by_row)
        self.X = as_matrix(self.bins)
        self.y = y
        self.weights = np.zeros(n_rows, np.int64)
        self.n_classes = n_classes
        self.size = n_classes * n_features * N_BINS
        self.root = np.zeros((1, n_classes, n_features, N_BINS), np.int64)
        self.scratch = np.empty((0, 0), np.uint64)
        self.nodes = None
        self.team = team
        self.desks = <Desk*>calloc(team.size, sizeof(Desk))
        if not self.desks:
            raise MemoryError()
        self.n_desks = team.size

    def __dealloc__(self):
        free(self.desks)

    def reweigh(self, const double[::1] weights, units):
        """Start a tree, and return its root's histogram. `units` has one for each class.

        Only rows whose count of units changes cost a histogram update, so the caller scales each
        class's unit along with most of its rows. No class may total more than 2**62 units.
        """
        cdef const double[::1] per_unit = 1 / units
        self.real_weights, self.per_unit = &weights[0], &per_unit[0]
        self.root = self.root.copy()
        self.families = np.array([[0, 1, -1, -1]], np.int64)
        self.add_up(reweigh_job, self.root)
        self.last, self.last_nodes, self.nodes = self.root, np.zeros(1, np.int32), None
        return self.root

    def histograms(self, tests, const int32_t[::1] wanted, parents):
        """The histograms of some leaves of the growing tree, siblings side by side."""
        cdef Router router = Router(*tests)
        cdef Py_ssize_t i, n_nodes = router.paths.n_nodes
        cdef int32_t[::1] slot_of = np.full(n_nodes, SKIP, np.int32)
        cdef uint8_t[::1] leads = np.zeros(n_nodes, np.uint8)
        cdef const uint64_t[:, :, :, ::1] last = self.last.view(np.uint64)
        self.router, self.slot_of, self.leads_to_slot = router, &slot_of[0], &leads[0]
        self.parents = &last[0, 0, 0, 0]
        for i in range(wanted.shape[0]):
            slot_of[wanted[i]] = <int32_t>i
        self.plan_subtraction(wanted, parents)
        self.mark_paths(&leads[0])
        if self.nodes is None and not router.sweeps(&self.X):
            self.nodes = np.zeros(self.X.n_rows, np.int32)
        result = np.empty((wanted.shape[0], *self.root.shape[1:]), np.int64)
        result.fill(0)
        self.add_up(block_job, result, n_nodes)
        self.last, self.last_nodes = result, np.array(wanted)
        return result

    cdef int plan_subtraction(self, const int32_t[::1] wanted, const int32_t[::1] parent) except -1:
        """List each family as (first slot, slots, slot to get by subtraction, parent's last slot).

        The child with most rows is not added up. Its slot gathers the siblings that have none of
        their own, and ends as the parent's histogram less all of theirs.
        """
        cdef const Paths* paths = &self.router.paths
        cdef int32_t[::1] crowd = self.probe()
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
                if crowd[wanted[stop]] + paths.share[wanted[stop]] > (
                    crowd[wanted[largest]] + paths.share[wanted[largest]]
                ):
                    largest = stop
                stop += 1
            unslotted = 0
            for k in range(paths.n_children[node]):
                child = <int32_t>(paths.tests[node].first_child + k)
                unslotted += crowd[child] if self.slot_of[child] == SKIP else 0
            if last_slot[node] < 0 or unslotted > crowd[wanted[largest]]:
                largest = -1
            else:
                missing = self.parents + last_slot[node] * self.size + MISSING_BIN
                for k in range(self.n_classes):
                    # Shares are rounded, so the children of such a node do not add up exactly.
                    if missing[(k * self.X.n_columns + paths.tests[node].feature) * N_BINS]:
                        largest = -1
            if largest >= 0:
                for k in range(paths.n_children[node]):
                    if self.slot_of[paths.tests[node].first_child + k] == SKIP:
                        self.slot_of[paths.tests[node].first_child + k] = <int32_t>largest
                self.slot_of[wanted[largest]] = SKIP
            families[n, 0], families[n, 1] = first, stop - first
            families[n, 2], families[n, 3] = largest, last_slot[node]
            n, first = n + 1, stop
        self.families = families[:n]
        return 0

    cdef object probe(self):
        """How many of a few evenly spaced rows are at each node."""
        cdef Matrix spaced = self.X
        cdef Py_ssize_t gap = count_blocks(self.X.n_rows, PROBES)
        spaced.data = <const char*>&self.by_row[0, 0]
        spaced.row_stride, spaced.column_stride = gap * self.by_row.shape[1], 1
        nodes = np.zeros(count_blocks(self.X.n_rows, gap), np.int32)
        cdef int32_t[::1] at = nodes
        self.router.advance(&spaced, 0, at.shape[0], &at[0], self.desks.rows)
        return np.bincount(nodes, minlength=self.router.paths.n_nodes).astype(np.int32)

    cdef void mark_paths(self, uint8_t* leads) noexcept nogil:
        cdef const Paths* paths = &self.router.paths
        cdef Py_ssize_t node, k
        for node in range(paths.n_nodes - 1, -1, -1):
            leads[node] = self.slot_of[node] >= 0
            for k in range(paths.n_children[node]):
                leads[node] |= leads[paths.tests[node].first_child + k]
            if leads[node] and paths.n_children[node]:
                self.slot_of[node] = SHARE

    cdef int add_up(
        self, void (*job)(void*, Py_ssize_t, int) noexcept nogil, result, Py_ssize_t n_nodes=1
    ) except -1:
        cdef uint64_t[::1] sums = result.view(np.uint64).reshape(-1)
        self.n_slots = len(result)
        if self.scratch.shape[1] < sums.shape[0]:
            self.scratch = np.empty((self.n_desks - 1, sums.shape[0]), np.uint64)
        cdef uint64_t[:, ::1] others = self.scratch
        cdef Py_ssize_t[:, ::1] starts = np.empty((self.n_desks, self.n_slots + 16), np.intp)
        cdef double[:, ::1] stacks = np.empty((self.n_desks, 2 * n_nodes + 8))
        cdef int worker
        for worker in range(self.n_desks):
            self.desks[worker].sums = &others[worker - 1, 0] if worker else &sums[0]
            self.desks[worker].used = worker == 0
            self.desks[worker].starts = &starts[worker, 0]
            self.desks[worker].stack = <Part*>&stacks[worker, 0]
        with nogil:
            self.team.run(job, <void*>self, count_blocks(self.X.n_rows, BLOCK))
            self.team.run(merge_job, <void*>self, self.families.shape[0] * self.n_classes)
        return self.team.check()

    cdef Desk* desk_of(self, int worker) noexcept nogil:
        cdef Desk* desk = self.desks + worker
        if not desk.used:
            memset(desk.sums, 0, self.n_slots * self.size * sizeof(uint64_t))
            desk.used = True
        return desk

    cdef inline Entry entry(
        self, const Desk* desk, Py_ssize_t row, Py_ssize_t slot, int64_t weight
    ) noexcept nogil:
        cdef Py_ssize_t offset = (slot * self.n_classes + self.y[row]) * self.X.n_columns * N_BINS
        return Entry(&self.by_row[row, 0], desk.sums + offset, <uint64_t>weight)

    cdef void reweigh_block(self, Py_ssize_t start, int worker) noexcept nogil:
        cdef Desk* desk = self.desk_of(worker)
        cdef const double* real = self.real_weights
        cdef const double* per_unit = self.per_unit
        cdef const int32_t* y = &self.y[0]
        cdef int64_t* weights = &self.weights[0]
        cdef Py_ssize_t row, k, n = 0
        cdef double units
        cdef int64_t weight
        for row in range(start, min(start + BLOCK, self.X.n_rows)):
            units = real[row] * per_unit[y[row]]
            desk.rows[n] = <int32_t>row
            # Within rounding a row is unchanged; but only a weight of 0 may count as nothing.
            n += (fabs(units - weights[row]) > 1 + units * 1e-14) | (
                (real[row] == 0) != (weights[row] == 0)
            )
        for k in range(n):
            row = desk.rows[k]
            weight = max(<int64_t>(real[row] * per_unit[y[row]] + 0.5), <int64_t>(real[row] > 0))
            desk.entries[k] = self.entry(desk, row, 0, weight - weights[row])
            weights[row] = weight
        add_entries(desk.entries, n, self.X.n_columns)

    cdef void add_block(self, Py_ssize_t start, int worker) noexcept nogil:
        cdef Py_ssize_t n_rows = min(BLOCK, self.X.n_rows - start)
        if self.team.cancelled(worker, n_rows * self.X.n_columns):
            return
        cdef Desk* desk = self.desk_of(worker)
        cdef const int32_t* slot_of = self.slot_of
        cdef Py_ssize_t* starts = desk.starts
        cdef int32_t* nodes = NULL
        cdef Py_ssize_t i, k, row, slot, n = 0, n_whole = 0
        if self.router.sweeps(&self.X):
            self.router.sweep(&self.X, start, n_rows, desk.small_nodes)
            for i in range(n_rows):
                desk.rows[n] = <int32_t>i
                n += slot_of[desk.small_nodes[i]] != SKIP
        else:
            nodes = &self.nodes[start]
            self.router.advance(&self.X, start, n_rows, nodes, desk.rows)
            for i in range(n_rows):
                desk.rows[n] = <int32_t>i
                n += slot_of[nodes[i]] != SKIP
        # Sorted by slot, the rows keep one histogram in the cache at a time.
        memset(starts, 0, self.n_slots * sizeof(Py_ssize_t))
        for k in range(n):
            i = desk.rows[k]
            desk.slots[k] = slot = slot_of[nodes[i] if nodes else desk.small_nodes[i]]
            cs_prefetch(&self.weights[start + i])
            if slot >= 0:
                starts[slot] += 1
            else:
                self.share_row(desk, start + i, nodes[i] if nodes else desk.small_nodes[i], worker)
        for slot in range(self.n_slots):
            starts[slot], n_whole = n_whole, n_whole + starts[slot]
        for k in range(n):
            row, slot = start + desk.rows[k], desk.slots[k]
            if slot >= 0:
                cs_prefetch(&self.by_row[row, 0])
                desk.entries[starts[slot]] = self.entry(desk, row, slot, self.weights[row])
                starts[slot] += 1
        add_entries(desk.entries, n_whole, self.X.n_columns)

    cdef void share_row(self, Desk* desk, Py_ssize_t row, int32_t node, int worker) noexcept nogil:
        """Rule 8, for a row that lacks the value that `node` tests."""
        cdef const Paths* paths = &self.router.paths
        cdef Py_ssize_t height = 1, n = 0
        cdef int32_t child, first
        cdef int64_t weight
        cdef double value
        cdef Part part
        desk.stack[0] = Part(node, <double>self.weights[row])
        while height and self.weights[row]:
            height -= 1
            part = desk.stack[height]
            if not self.leads_to_slot[part.node]:
                continue
            if self.slot_of[part.node] >= 0:
                weight = max(<int64_t>(part.fraction + 0.5), <int64_t>1)
                desk.entries[0] = self.entry(desk, row, self.slot_of[part.node], weight)
                add_entries(desk.entries, 1, self.X.n_columns)
                n += 1
                continue
            value = cell(&self.X, row, paths.tests[part.node].feature)
            if isnan(value):
                first = paths.tests[part.node].first_child
                for child in range(first, first + paths.n_children[part.node]):
                    if paths.share[child] > EPS:
                        desk.stack[height] = Part(child, part.fraction * paths.share[child])
                        height += 1
            else:
                child = child_of(paths, part.node, value)
                desk.stack[height] = Part(child, part.fraction)
                height += child != part.node
        self.team.cancelled(worker, n * self.X.n_columns)

    cdef void merge(self, Py_ssize_t index) noexcept nogil:
        """Finish one class of one family: join the threads' sums, and subtract."""
        cdef const int64_t* family = &self.families[index // self.n_classes, 0]
        cdef Py_ssize_t n = self.X.n_columns * N_BINS, offset = index % self.n_classes * n
        cdef Py_ssize_t slot, i
        cdef const uint64_t* other
        cdef uint64_t* sums
        cdef int worker
        for slot in range(family[0], family[0] + family[1]):
            sums = self.desks.sums + slot * self.size + offset
            for worker in range(1, self.n_desks):
                if self.desks[worker].used:
                    other = self.desks[worker].sums + slot * self.size + offset
                    for i in range(n):
                        sums[i] += other[i]
        if family[2] < 0:
            return
        sums = self.desks.sums + family[2] * self.size + offset
        other = self.parents + family[3] * self.size + offset
        for i in range(n):
            sums[i] = other[i] - sums[i]
        for slot in range(family[0], family[0] + family[1]):
            other = self.desks.sums + slot * self.size + offset
            if slot != family[2]:
                for i in range(n):
                    sums[i] -= other[i]
