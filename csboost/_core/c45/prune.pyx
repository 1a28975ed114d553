"""Cutting a grown tree back: collapse (rule 9) and pessimistic pruning (rules 10 and 11)."""

from statistics import NormalDist

cimport cython
from cpython.ref cimport PyObject
from libc.math cimport INFINITY, fabs, isnan, pow, sqrt
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport free, malloc, qsort
from libc.string cimport memcpy, memset

from ..common cimport EPS, Matrix, as_matrix, cell, error_of, total_of
from .nodes cimport (
    DISTRIBUTED,
    FINISHED,
    PRUNED,
    GrowingTree,
    Item,
    Node,
    add_child,
    add_items,
    child_for,
    first_leaf,
    make_leaf,
    next_after_subtree,
    next_bottom_up,
    next_top_down,
    replace_by_child,
    sort_children,
)
from ..thread_pool cimport ThreadPool

cdef extern from "platform.h" nogil:
    void cs_prefetch(const void* at)

cdef enum:
    AHEAD = 24  # items between asking for a value and using it
    FEW_CATEGORIES = 64
    SHARED_ROWS = 2048  # fewer are pruned before a second thread could help
    MAX_SUBTREES = 1024  # that are handed to the threads at a time


cdef inline double charge_below(const Node* node) noexcept nogil:
    cdef double charge = 0
    cdef int32_t i
    for i in range(node.n_children):
        charge += node.children[i].charge
    return charge


cdef int by_row(const void* a, const void* b) noexcept nogil:
    return (<const Item*>a).row - (<const Item*>b).row


def collapse(GrowingTree tree not None):
    """Rule 9: undo the splits that put no more training rows right."""
    cdef Node* node = first_leaf(tree.root)
    with nogil:
        while node:
            if node.n_children:
                node.charge = charge_below(node)
            else:
                node.charge = error_of(node.class_weights, tree.n_classes)
            node = next_bottom_up(node, tree.root)
        node = tree.root
        while node:
            if node.charge >= error_of(node.class_weights, tree.n_classes) - 1e-3:
                make_leaf(node)
                if node.stage == DISTRIBUTED:  # back to the order in which its items were summed
                    qsort(node.items, node.n_items, sizeof(Item), by_row)
                    node.stage = FINISHED
            node = next_top_down(node, tree.root)


cdef inline void weights_to_shares(Node* node) noexcept nogil:
    """Each child's `share` holds its weight of known values, and is to be its part of them all."""
    cdef double known = 0
    cdef Node* child
    cdef int32_t i
    for i in range(node.n_children):
        known += node.children[i].share
    for i in range(node.n_children):
        child = node.children[i]
        child.share = child.share / known if known >= EPS else 1.0 / node.n_children


cdef int ascending(const void* a, const void* b) noexcept nogil:
    return (<const int32_t*>a)[0] - (<const int32_t*>b)[0]


cdef int largest_first(const void* a, const void* b) noexcept nogil:
    return (<Node**>b)[0].n_items - (<Node**>a)[0].n_items


cdef void subtree_job(void* pruner, Py_ssize_t index, int worker) noexcept nogil:
    cdef Node* top = (<Pruner>pruner).subtrees[index]
    (<Pruner>(<Pruner>pruner).by_worker[worker]).prune_with_raising(top)
    top.stage = PRUNED


@cython.final
cdef class Pruner:
    """Prunes any number of trees. Subtree raising needs the rows: see `use_rows`."""

    cdef double confidence, z
    cdef int32_t n_classes
    cdef ThreadPool pool
    cdef object table
    cdef Matrix X
    cdef const int32_t[::1] y
    cdef const uint8_t[::1] has_missing
    cdef int worker
    cdef list helpers  # a pruner, with scratch memory of its own, for each further thread
    cdef PyObject** by_worker
    cdef Node* subtrees[MAX_SUBTREES]
    cdef Item* rows  # the root's items
    cdef Item* trial  # the items sent through a subtree that may be raised
    cdef Item* spare
    cdef int32_t* positions
    cdef double* sums

    def __cinit__(self, double confidence, int32_t n_classes, ThreadPool pool not None):
        self.confidence = confidence
        self.z = -NormalDist().inv_cdf(confidence)
        self.n_classes = n_classes
        self.pool = pool

    def __dealloc__(self):
        free(self.rows)
        free(self.by_worker)

    def use_rows(self, X, y, has_missing):
        """Turn subtree raising on. `has_missing` says which columns have missing values."""
        cdef Pruner pruner
        cdef int worker
        free(self.by_worker)
        self.by_worker = <PyObject**>malloc(self.pool.size * sizeof(PyObject*))
        if not self.by_worker:
            raise MemoryError()
        self.helpers = [
            Pruner(self.confidence, self.n_classes, self.pool) for _ in range(1, self.pool.size)
        ]
        for worker, pruner in enumerate([self, *self.helpers]):
            pruner.prepare(worker, X, y, has_missing)
            self.by_worker[worker] = <PyObject*>pruner

    cdef int prepare(self, int worker, X, y, has_missing) except -1:
        self.worker = worker
        self.table = X
        self.X = as_matrix(X)
        self.y = y
        self.has_missing = has_missing
        cdef size_t n = self.X.n_rows
        free(self.rows)
        self.rows = <Item*>malloc(3 * n * sizeof(Item) + self.n_classes * sizeof(double) + 4 * n)
        if not self.rows:
            raise MemoryError()
        self.trial = self.rows + n
        self.spare = self.trial + n
        self.sums = <double*>(self.spare + n)
        self.positions = <int32_t*>(self.sums + self.n_classes)
        return 0

    cpdef double added_error(self, double n, double e) noexcept nogil:
        """Rule 10: how far the upper confidence limit of a leaf's error lies above e."""
        cdef double none, p, z = self.z
        if e < 1:
            none = n * (1 - pow(self.confidence, 1 / n))
            return none + e * (self.added_error(n, 1) - none) if e else none
        if e + 0.5 >= n:
            return max(n - e, 0.0)
        p = (e + 0.5) / n
        p = p + z * z / (2 * n) + z * sqrt(p * (1 - p) / n + z * z / (4 * n * n))
        return n * p / (1 + z * z / n) - e

    def prune(self, GrowingTree tree not None, const double[::1] weights=None, double scale=1):
        """Rule 11. The rows, if in use, weigh `weights * scale`."""
        cdef Node* node = first_leaf(tree.root)
        cdef int32_t i, n = 0
        with nogil:
            if self.rows:
                if tree.root.stage != DISTRIBUTED:
                    for i in range(self.X.n_rows):
                        self.rows[n] = Item(i, self.y[i], weights[i] * scale)
                        n += weights[i] > 0
                    tree.root.items, tree.root.n_items = self.rows, n
                if self.pool.size > 1 and tree.root.n_items >= SHARED_ROWS:
                    self.prune_small_subtrees(tree.root)
                self.prune_with_raising(tree.root)
            else:
                while node:
                    self.judge(node, INFINITY)
                    node = next_bottom_up(node, tree.root)
        self.pool.check()

    cdef double leaf_charge(self, const double* class_weights) noexcept nogil:
        cdef double n = total_of(class_weights, self.n_classes)
        cdef double e = error_of(class_weights, self.n_classes)
        return 0.0 if n < EPS else e + self.added_error(n, e)

    cdef bint judge(self, Node* node, double branch) noexcept nogil:
        """Keep the node or make it a leaf; or return True, if its heaviest child should rise."""
        cdef double leaf = self.leaf_charge(node.class_weights)
        cdef double tree = charge_below(node) if node.n_children else leaf
        if leaf - (tree + 0.1) < EPS and leaf - (branch + 0.1) < EPS:
            make_leaf(node)
            node.charge = leaf
            return False
        node.charge = tree
        return branch - (tree + 0.1) < EPS

    cdef void prune_small_subtrees(self, Node* root) noexcept nogil:
        """Take the rows down through the large nodes, and let the threads prune what lies below.

        A subtree touches only its own stretch of the items, so the result is that of one thread.
        """
        cdef Node* node = root
        cdef Py_ssize_t n = 0, large = root.n_items // (4 * self.pool.size)
        while node and not self.pool.cancelled(0, 16 * <Py_ssize_t>node.n_items):
            if node == root or node.n_items > large and not node.parent.n_missing:
                if node.n_children and node.stage != DISTRIBUTED:
                    self.reweigh(node)
                    if not self.distribute(node):
                        return
                    node.stage = DISTRIBUTED
                node = next_top_down(node, root)
            else:
                self.subtrees[n] = node
                n += node.n_children > 0
                node = next_after_subtree(node, root)
            if n == MAX_SUBTREES or not node:
                qsort(self.subtrees, n, sizeof(Node*), largest_first)
                self.pool.run(subtree_job, <void*>self, n)
                n = 0

    cdef void prune_with_raising(self, Node* root) noexcept nogil:
        cdef Node* node = root
        cdef Node* heaviest
        cdef bint arriving = True
        cdef int32_t i
        while not self.pool.cancelled(self.worker, 16 * <Py_ssize_t>node.n_items):
            if node.stage == DISTRIBUTED:
                node.stage = FINISHED
                node = node.children[0]
                continue
            if node.stage == PRUNED:
                node.stage = FINISHED
            elif arriving:
                if not self.receive(node):
                    return
                if self.reweigh(node):
                    if not self.distribute(node):
                        return
                    if node.n_children:
                        node = node.children[0]
                        continue
                    self.judge(node, INFINITY)
            else:
                heaviest = node.children[0]
                node.meets_missing = self.has_missing[node.feature]
                for i in range(node.n_children):
                    if node.children[i].n_children:
                        node.meets_missing |= node.children[i].meets_missing
                    if heaviest.weight - node.children[i].weight < EPS:
                        heaviest = node.children[i]
                if self.judge(node, self.charge_if_raised(node, heaviest)):
                    replace_by_child(node, heaviest)
                    if not self.distribute(node):
                        return
                    if node.n_children:
                        node, arriving = node.children[0], True
                        continue
                    self.judge(node, INFINITY)
            node.n_when_pruned = node.n_items
            self.release(node)
            if node == root:
                return
            arriving = node.position + 1 < node.parent.n_children
            node = node.parent.children[node.position + 1] if arriving else node.parent

    cdef bint reweigh(self, Node* node) noexcept nogil:
        """Take the class weights from the items. False if pruning has seen these items before."""
        memset(self.sums, 0, self.n_classes * sizeof(double))
        add_items(node, self.n_classes, self.sums)
        cdef double weight = total_of(self.sums, self.n_classes)
        if node.n_items == node.n_when_pruned and fabs(weight - node.weight) <= 1e-13 * weight:
            return False
        memcpy(node.class_weights, self.sums, self.n_classes * sizeof(double))
        node.weight = weight
        return True

    cdef double charge_if_raised(self, Node* node, Node* top) noexcept nogil:
        """The charge of the subtree `top` if it got all the rows of its parent, `node`."""
        cdef Py_ssize_t start, stop
        cdef double charge = 0
        # Without missing values no share can change, so the subtree's own rows stay where they are.
        cdef bint only_others = not node.meets_missing
        if not top.n_children:
            return self.leaf_charge(node.class_weights)
        if only_others:
            start = self.start_of(top)
            stop = start + top.n_when_pruned
            memcpy(self.trial, node.items, start * sizeof(Item))
            memcpy(self.trial + start, node.items + stop, (node.n_items - stop) * sizeof(Item))
            top.n_items = node.n_items - top.n_when_pruned
        else:
            memcpy(self.trial, node.items, node.n_items * sizeof(Item))
            top.n_items = node.n_items
        top.items = self.trial
        node = top
        while node:
            if self.pool.cancelled(self.worker, 16 * <Py_ssize_t>node.n_items):
                return INFINITY
            if node != top and not self.receive(node):
                return INFINITY
            if node.n_items and node.n_children:
                if not self.distribute(node):
                    return INFINITY
                node = node.children[0]
                continue
            if node.n_items:
                if only_others:
                    memcpy(self.sums, node.class_weights, self.n_classes * sizeof(double))
                else:
                    memset(self.sums, 0, self.n_classes * sizeof(double))
                add_items(node, self.n_classes, self.sums)
                charge += self.leaf_charge(self.sums)
            elif only_others:
                charge += node.charge
            self.release(node)
            while node != top and node.position + 1 == node.parent.n_children:
                node = node.parent
                self.release(node)
            node = next_after_subtree(node, top)
        return charge

    cdef Py_ssize_t start_of(self, const Node* child) noexcept nogil:
        cdef Py_ssize_t start = 0
        cdef int32_t i
        for i in range(child.position):
            start += child.parent.children[i].n_when_pruned
        return start

    cdef bint distribute(self, Node* node) noexcept nogil:
        """Order the node's items by child, missing values last, and point each child at its own."""
        cdef Item* items = node.items
        cdef Node* child
        cdef int32_t i, n_new = 0, start = 0
        cdef double value
        if not node.n_children:
            return True
        if not isnan(node.threshold) and not self.has_missing[node.feature]:
            self.halve(node)
            return True
        if isnan(node.threshold) and self.partition(node):
            return True
        for i in range(node.n_children):
            node.children[i].n_items = 0
            node.children[i].share = 0
        node.n_missing = 0
        for i in range(node.n_items):
            value = cell(&self.X, items[i].row, node.feature)
            if isnan(value):
                self.positions[i] = -1
                node.n_missing += 1
                continue
            child = child_for(node, value)
            if child:
                self.positions[i] = child.position
                child.n_items += 1
                child.share += items[i].weight
            else:
                (<int32_t*>self.spare)[n_new] = <int32_t>value
                n_new += 1
        if n_new:
            return self.add_categories(node, <int32_t*>self.spare, n_new) and self.distribute(node)
        weights_to_shares(node)
        for i in range(node.n_children):
            child = node.children[i]
            child.items = items + start
            start += child.n_items
            child.n_items = 0
        memcpy(self.spare, items, node.n_items * sizeof(Item))
        for i in range(node.n_items):
            if self.positions[i] < 0:
                items[start] = self.spare[i]
                start += 1
            else:
                child = node.children[self.positions[i]]
                child.items[child.n_items] = self.spare[i]
                child.n_items += 1
        return True

    cdef void halve(self, Node* node) noexcept nogil:
        """`distribute` in one pass, for a numeric split that no row lacks the value of."""
        cdef Matrix X = self.X
        cdef Item* items = node.items
        cdef Item* spare = self.spare
        cdef Item item
        cdef Py_ssize_t i, high, n_high = 0, n = node.n_items, feature = node.feature
        cdef const char* column = X.data + feature * X.column_stride
        cdef double threshold = node.threshold
        for i in range(n):
            cs_prefetch(column + items[min(i + AHEAD, n - 1)].row * X.row_stride)
            item = items[i]
            high = cell(&X, item.row, feature) > threshold
            items[i - n_high] = spare[n_high] = item
            n_high += high
        memcpy(items + n - n_high, spare, n_high * sizeof(Item))
        cdef Node* left = node.children[0]
        cdef Node* right = node.children[1]
        left.items, left.n_items = items, <int32_t>(n - n_high)
        right.items, right.n_items = items + n - n_high, <int32_t>n_high
        node.n_missing = 0

    cdef bint partition(self, Node* node) noexcept nogil:
        """`distribute` for the first few categories. False if some row has no child to go to."""
        cdef int32_t[FEW_CATEGORIES + 1] counts
        cdef Item* ends[FEW_CATEGORIES]
        cdef Matrix X = self.X
        cdef Item* items = node.items
        cdef Item* spare = self.spare
        cdef int32_t* categories = self.positions
        cdef Py_ssize_t i, n_placed = 0, n = node.n_items, feature = node.feature
        cdef double value
        cdef Node* child
        if node.children[node.n_children - 1].branch >= FEW_CATEGORIES:
            return False
        memset(counts, 0, sizeof(counts))
        for i in range(n):
            value = cell(&X, items[i].row, feature)
            categories[i] = <int32_t>(value if value < FEW_CATEGORIES else FEW_CATEGORIES)
            counts[categories[i]] += 1
            spare[i] = items[i]
        for i in range(node.n_children):
            child = node.children[i]
            ends[child.branch] = child.items = items + n_placed
            child.n_items = counts[child.branch]
            n_placed += child.n_items
        if n_placed < n:
            return False
        for i in range(n):
            ends[categories[i]][0] = spare[i]
            ends[categories[i]] += 1
        node.n_missing = 0
        return True

    cdef bint add_categories(self, Node* node, int32_t* categories, int32_t n) noexcept nogil:
        cdef int32_t i
        qsort(categories, n, sizeof(int32_t), ascending)
        for i in range(n):
            if i == 0 or categories[i] != categories[i - 1]:
                if not add_child(node, categories[i], self.n_classes):
                    self.pool.out_of_memory()
                    return False
                node.children[node.n_children - 1].n_when_pruned = 0
        sort_children(node)
        return True

    cdef bint receive(self, Node* node) noexcept nogil:
        """Rule 8: add the node's share of its parent's items with a missing value."""
        cdef const Node* parent = node.parent
        if not parent or not parent.n_missing or node.share <= EPS:
            return True
        cdef const Item* missing = parent.items + parent.n_items - parent.n_missing
        cdef int32_t i
        node.own_items = <Item*>malloc((<size_t>node.n_items + parent.n_missing) * sizeof(Item))
        if not node.own_items:
            self.pool.out_of_memory()
            return False
        memcpy(node.own_items, node.items, node.n_items * sizeof(Item))
        node.items = node.own_items
        for i in range(parent.n_missing):
            node.items[node.n_items] = missing[i]
            node.items[node.n_items].weight *= node.share
            node.n_items += 1
        return True

    cdef inline void release(self, Node* node) noexcept nogil:
        free(node.own_items)
        node.own_items = NULL
