"""Growing the large nodes of an exact tree of two classes, without moving the sorted columns.

C4.5 often peels a few rows off a large node, level after level. So the largest child keeps its
parent's sums by bin, less the rows that left, and a search opens only the bins that may hold the
best cut. Small nodes, and those whose split shares rows, are left to be grown on lists.
"""

import numpy as np

cimport cython
from libc.math cimport frexp, ldexp
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from ..common cimport as_matrix, cell, count_blocks
from .nodes cimport (
    DISTRIBUTED,
    FINISHED,
    ON_BINS,
    ON_LISTS,
    add_child,
    add_items,
    next_top_down,
    share_missing,
)
from .splits cimport threshold_limit
from .value_bins cimport BUNDLE

cdef enum:
    # With less to do at a node, it is done before a second thread could help.
    SHARED_CELLS = 16384


cdef inline uint32_t code_of(const uint32_t* codes, Py_ssize_t row) noexcept nogil:
    return codes[BUNDLE * row]


cdef void assess_job(void* space, Py_ssize_t bundle, int worker) noexcept nogil:
    (<UpperGrower>(<Workspace*>space).grower).assess(<Workspace*>space, bundle, worker)


cdef void subtree_job(void* grower, Py_ssize_t index, int worker) noexcept nogil:
    (<UpperGrower>grower).grow_below(
        (<UpperGrower>grower).spaces + worker, (<UpperGrower>grower).subtrees[index], 0
    )


@cython.final
cdef class UpperGrower:
    """Grows the top of any number of trees on one table.

    Until the next tree, each node that it made has its rows in `items`, for further growth and for
    pruning. A threshold is the limit of rule 7, which the caller lowers to a training value.
    """

    def __cinit__(self, X, ValueBins bins not None, Splitter splitter not None, ThreadPool pool):
        self.bins, self.splitter, self.pool, self.kept = bins, splitter, pool, [X]
        self.X = as_matrix(X)
        cdef Py_ssize_t n = self.X.n_rows, n_bins = bins.starts.shape[0]
        cdef Py_ssize_t n_groups = bins.max_bins + 1
        cdef Workspace* space
        cdef int worker
        self.items = <Item*>self.allocate(n * sizeof(Item))
        self.spare = <Item*>self.allocate(n * sizeof(Item))
        self.units = <int64_t*>self.allocate(n * sizeof(int64_t))
        self.by_row = <int64_t*>self.allocate(n * sizeof(int64_t))
        self.subtrees = <Node**>self.allocate(n // bins.min_rows * sizeof(Node*))
        self.spaces = <Workspace*>self.allocate(pool.size * sizeof(Workspace))
        for worker in range(pool.size):
            space = self.spaces + worker
            space.grower, space.worker = <void*>self, worker
            space.candidates = <Candidate*>self.allocate(splitter.n_features * sizeof(Candidate))
            space.sums.weights = <int64_t*>self.allocate(2 * n_bins * sizeof(int64_t))
            space.sums.counts = <int32_t*>self.allocate(n_bins * sizeof(int32_t))
            if bins.any_coarse:
                space.sums.members = <uint64_t*>self.allocate(n // 8 + 8)
            space.sums.by_row = self.by_row
            space.occupied.bins = <int32_t*>self.allocate(n_groups * sizeof(int32_t))
            # `ends` and `below` have an item before the first.
            space.occupied.ends = <int32_t*>self.allocate(n_groups * sizeof(int32_t))
            space.occupied.ends[0] = -1
            space.occupied.ends += 1
            space.occupied.below = <double*>self.allocate(2 * n_groups * sizeof(double)) + 2
            space.occupied.within = <double*>self.allocate(4 * sizeof(double) << bins.shift)

    cdef void* allocate(self, Py_ssize_t n_bytes) except NULL:
        """Zeros that last as long as the grower, and share no line of the cache with others."""
        cdef uint64_t[::1] memory = np.zeros(n_bytes // 8 + 9, np.uint64)
        self.kept.append(memory)
        return &memory[0]

    cdef void grow(
        self, Node* root, const int32_t* y, const double* weights, double scale
    ) noexcept nogil:
        cdef Py_ssize_t i, n = 0, shared = max(
            self.X.n_rows // (8 * self.pool.size), SHARED_CELLS // self.splitter.n_features
        )
        cdef Item item
        cdef int64_t units
        cdef double per_unit, second, firsts = 0, seconds = 0
        cdef int exponent
        for i in range(self.X.n_rows):
            self.items[n] = Item(<int32_t>i, y[i], weights[i] * scale)
            second = y[i] * self.items[n].weight
            firsts, seconds = firsts + (self.items[n].weight - second), seconds + second
            n += self.items[n].weight != 0
        root.class_weights[0], root.class_weights[1] = firsts, seconds
        root.items, root.n_items, root.weight = self.items, <int32_t>n, firsts + seconds
        # A power of two, so that whole weights are exact. To a much lighter node it is coarse.
        frexp(root.weight, &exponent)
        self.unit, self.min_weight = ldexp(1, exponent - 62), ldexp(1, exponent - 18)
        self.classify(root)
        per_unit = ldexp(1, 62 - exponent)
        for i in range(n if root.stage == ON_BINS else 0):
            item = self.items[i]
            units = max(<int64_t>(item.weight * per_unit + 0.5), <int64_t>1)
            self.by_row[item.row] = (1 - 2 * item.label) * units

        self.spaces.leads = True
        self.grow_below(self.spaces, root, shared if self.pool.size > 1 else 0)
        self.spaces.leads = False
        cdef Node* node = root
        n = 0
        while node:
            if node.stage == ON_BINS:
                # The largest first.
                i, n = n, n + 1
                while i and self.subtrees[i - 1].n_items < node.n_items:
                    self.subtrees[i], i = self.subtrees[i - 1], i - 1
                self.subtrees[i] = node
            node = next_top_down(node, root)
        self.pool.run(subtree_job, <void*>self, n)

    cdef void classify(self, Node* node) noexcept nogil:
        if not self.splitter.may_split(node):
            node.stage = FINISHED
        elif node.n_items < self.bins.min_rows or not self.min_weight < node.weight < 1e300:
            node.stage = ON_LISTS
        else:
            node.stage = ON_BINS

    cdef void grow_below(self, Workspace* space, Node* top, Py_ssize_t min_rows) noexcept nogil:
        cdef Node* node = top
        while node:
            if node.stage == ON_BINS and node.n_items >= min_rows:
                self.grow_path(space, node, min_rows)
            node = next_top_down(node, top)

    cdef void grow_path(self, Workspace* space, Node* node, Py_ssize_t min_rows) noexcept nogil:
        """Split a node, then its largest child, and so on while that is the cheaper way."""
        cdef Node* largest
        cdef Py_ssize_t i, n_bundles = count_blocks(self.splitter.n_features, BUNDLE)
        cdef int worker
        space.summed, space.sums.unit = NULL, self.unit
        self.convert(space, node.items, node.items + node.n_items, 1)
        while not self.pool.cancelled(space.worker, 64 * <Py_ssize_t>node.n_items):
            space.node, node.stage = node, FINISHED
            for worker in range(space.worker, self.pool.size if space.leads else space.worker + 1):
                self.spaces[worker].useless = 0
            self.splitter.draw_features(node, space.candidates)
            if space.leads:
                self.pool.run(assess_job, space, n_bundles)
            else:
                for i in range(n_bundles):
                    self.assess(space, i, space.worker)
            if not self.split(space):
                break
            largest = node.children[0]
            for i in range(node.n_children):
                self.classify(node.children[i])
                if node.children[i].n_items > largest.n_items:
                    largest = node.children[i]
            if largest.stage != ON_BINS or largest.n_items < max(min_rows, node.n_items // 2):
                break
            self.convert(space, node.items, largest.items, -1)
            self.convert(space, largest.items + largest.n_items, node.items + node.n_items, -1)
            space.summed, node = node, largest
        for i in range(node.n_items if space.sums.members else 0):
            space.sums.members[node.items[i].row >> 6] = 0

    cdef void convert(
        self, Workspace* space, const Item* start, const Item* stop, int32_t sign
    ) noexcept nogil:
        """Give `units` to rows that are about to join the sums, or to leave them."""
        cdef int64_t* units = self.units + (start - self.items)
        cdef uint64_t* members = space.sums.members
        cdef Py_ssize_t i
        for i in range(stop - start):
            units[i] = sign * (1 - 2 * start[i].label) * self.by_row[start[i].row]
        for i in range(stop - start if members else 0):
            members[start[i].row >> 6] ^= <uint64_t>1 << (start[i].row & 63)

    cdef void assess(self, Workspace* space, Py_ssize_t bundle, int worker) noexcept nogil:
        cdef const Node* node = space.node
        cdef const Node* parent = space.summed
        cdef const int64_t* units = self.units + (node.items - self.items)
        cdef Occupied* found = &self.spaces[worker].occupied
        cdef Py_ssize_t before, n = node.n_items
        cdef int32_t feature, first = <int32_t>(BUNDLE * bundle)
        # With many rows, one node is too long to wait for Ctrl-C.
        if n > 1 << 16 and self.pool.cancelled(worker, 4 * BUNDLE * n):
            for feature in range(first, min(first + BUNDLE, self.splitter.n_features)):
                space.candidates[feature].valid = False
            return
        if parent:
            before = node.items - parent.items
            self.bins.add(&space.sums, bundle, parent.items, units - before, before, -1)
            self.bins.add(
                &space.sums, bundle, node.items + n, units + n, parent.n_items - before - n, -1
            )
        else:
            self.bins.clear(&space.sums, bundle)
            self.bins.add(&space.sums, bundle, node.items, units, n, 1)
        for feature in range(first, min(first + BUNDLE, self.splitter.n_features)):
            if space.candidates[feature].valid:
                n = self.bins.gather(&space.sums, feature, found)
                space.candidates[feature] = self.splitter.assess(
                    feature,
                    found.below,
                    n,
                    node.weight,
                    &self.spaces[worker].useless,
                    &found.coarse if found.coarse.ends else NULL,
                )

    cdef bint split(self, Workspace* space) noexcept nogil:
        """Give the node its split and its children, if it has one that shares no row."""
        cdef Node* node = space.node
        cdef int32_t row, feature = self.splitter.choose(space.candidates)
        if feature < 0:
            return False
        cdef const int64_t* missing = space.sums.weights + 2 * self.bins.first_bin[feature + 1] - 2
        if missing[0] or missing[1]:
            node.stage = ON_LISTS
            return False
        cdef Occupied* found = &space.occupied
        cdef Py_ssize_t k, n = self.bins.gather(&space.sums, feature, found)
        cdef bint nominal = self.splitter.n_categories[feature] > 0
        cdef double[2] none = [0, 0]
        node.feature = feature
        for k in range(n if nominal else 2):
            row = self.bins.row_with(found, k) if nominal else 0
            if not add_child(node, <int32_t>(cell(&self.X, row, feature) if nominal else k), 2):
                self.pool.out_of_memory()
                return False
        if nominal and n > 2:
            for k in range(n):
                found.ends[found.bins[k]] = <int32_t>k
            self.partition(node, found.ends)
        else:
            k = space.candidates[feature].after
            row = self.bins.row_with(found, k)
            self.halve(node, row)
            if not nominal:
                node.threshold = threshold_limit(
                    cell(&self.X, row, feature),
                    cell(&self.X, self.bins.row_with(found, k + 1), feature),
                )
        share_missing(node, none, 2)
        node.stage = DISTRIBUTED
        return True

    cdef void halve(self, Node* node, int32_t row_below) noexcept nogil:
        """Order the node's items by child, and weigh the children."""
        cdef const uint32_t* codes = self.bins.codes_of(node.feature)
        cdef uint32_t cut = code_of(codes, row_below)
        cdef Item* items = node.items
        cdef Item* spare = self.spare + (items - self.items)
        cdef Item item
        cdef Py_ssize_t i, n_high = 0, n = node.n_items
        for i in range(n):
            item = items[i]
            items[i - n_high] = spare[n_high] = item
            n_high += code_of(codes, item.row) > cut
        memcpy(items + n - n_high, spare, n_high * sizeof(Item))
        node.children[0].items, node.children[0].n_items = items, <int32_t>(n - n_high)
        node.children[1].items, node.children[1].n_items = items + n - n_high, <int32_t>n_high
        for i in range(2):
            add_items(node.children[i], 2, node.children[i].class_weights)

    cdef void partition(self, Node* node, const int32_t* child_of_bin) noexcept nogil:
        """As `halve`, for any number of children."""
        cdef const uint32_t* codes = self.bins.codes_of(node.feature)
        cdef Item* items = node.items
        cdef Item* spare = self.spare + (items - self.items)
        cdef Node* child
        cdef Py_ssize_t i
        cdef int32_t shift = self.bins.shift
        memcpy(spare, items, node.n_items * sizeof(Item))
        for i in range(node.n_items):
            node.children[child_of_bin[code_of(codes, items[i].row) >> shift]].n_items += 1
        for i in range(node.n_children):
            child = node.children[i]
            child.items, items, child.n_items = items, items + child.n_items, 0
        for i in range(node.n_items):
            child = node.children[child_of_bin[code_of(codes, spare[i].row) >> shift]]
            child.items[child.n_items] = spare[i]
            child.n_items += 1
        for i in range(node.n_children):
            add_items(node.children[i], 2, node.children[i].class_weights)
