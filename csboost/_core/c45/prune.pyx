"""Cutting a grown tree back: collapse (rule 9) and pessimistic pruning (rules 10 and 11)."""

from statistics import NormalDist

cimport cython
from libc.math cimport INFINITY, fabs, isnan, pow, sqrt
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport free, malloc, qsort
from libc.string cimport memcpy, memset

from ..common cimport EPS, Matrix, as_matrix, cell, error_of, total_of
from .nodes cimport (
    Item,
    Node,
    GrowingTree,
    add_child,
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


cdef inline double charge_below(const Node* node) noexcept nogil:
    cdef double charge = 0
    cdef int32_t i
    for i in range(node.n_children):
        charge += node.children[i].charge
    return charge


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

    def use_rows(self, X, y, has_missing):
        """Turn subtree raising on. `has_missing` says which columns have missing values."""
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
                for i in range(self.X.n_rows):
                    self.rows[n] = Item(i, self.y[i], weights[i] * scale)
                    n += weights[i] > 0
                tree.root.items, tree.root.n_items = self.rows, n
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

    cdef void prune_with_raising(self, Node* root) noexcept nogil:
        cdef Node* node = root
        cdef Node* heaviest
        cdef bint arriving = True
        cdef int32_t i
        while not self.pool.cancelled(0, 16 * <Py_ssize_t>node.n_items):
            if arriving:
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
        self.add_items(node)
        cdef double weight = total_of(self.sums, self.n_classes)
        if node.n_items == node.n_when_pruned and fabs(weight - node.weight) <= 1e-13 * weight:
            return False
        memcpy(node.class_weights, self.sums, self.n_classes * sizeof(double))
        node.weight = weight
        return True

    cdef inline void add_items(self, const Node* node) noexcept nogil:
        cdef const Item* items = node.items
        cdef double second, first = 0, seconds = 0
        cdef int32_t i
        if self.n_classes > 2:
            for i in range(node.n_items):
                self.sums[items[i].label] += items[i].weight
            return
        for i in range(node.n_items):
            second = items[i].label * items[i].weight
            first += items[i].weight - second
            seconds += second
        self.sums[0] += first
        self.sums[1] += seconds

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
            if self.pool.cancelled(0, 16 * <Py_ssize_t>node.n_items):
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
                self.add_items(node)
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
        cdef double part, low_weight = 0, high_weight = 0, threshold = node.threshold
        for i in range(n):
            cs_prefetch(column + items[min(i + AHEAD, n - 1)].row * X.row_stride)
            item = items[i]
            high = cell(&X, item.row, feature) > threshold
            items[i - n_high] = spare[n_high] = item
            n_high += high
            part = high * item.weight
            low_weight += item.weight - part
            high_weight += part
        memcpy(items + n - n_high, spare, n_high * sizeof(Item))
        cdef Node* left = node.children[0]
        cdef Node* right = node.children[1]
        left.items, left.n_items, left.share = items, <int32_t>(n - n_high), low_weight
        right.items, right.n_items, right.share = items + n - n_high, <int32_t>n_high, high_weight
        node.n_missing = 0
        weights_to_shares(node)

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
