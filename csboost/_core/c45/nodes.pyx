"""A tree while it is grown and pruned: linked nodes, flattened to arrays at the end."""

import numpy as np

from libc.math cimport NAN
from libc.stdlib cimport calloc, free, qsort, realloc
from libc.string cimport memcpy

from ..common cimport EPS, total_of, scramble


cdef Node* new_node(int32_t n_classes) noexcept nogil:
    cdef Node* node = <Node*>calloc(1, sizeof(Node) + n_classes * sizeof(double))
    if node:
        node.class_weights = <double*>(node + 1)
        node.feature = -1
        node.threshold = NAN
        node.n_when_pruned = -1
    return node


cdef Node* add_child(Node* node, int32_t branch, int32_t n_classes) noexcept nogil:
    """Append an empty leaf; NULL if memory ran out."""
    cdef size_t n = node.n_children
    cdef Node** children
    if n & (n - 1) == 0:
        children = <Node**>realloc(node.children, max(2 * n, <size_t>2) * sizeof(Node*))
        if not children:
            return NULL
        node.children = children
    cdef Node* child = new_node(n_classes)
    if child:
        child.parent = node
        child.position = node.n_children
        child.branch = branch
        child.depth = node.depth + 1
        # A seed that depends on the path alone is the same whichever thread gets here.
        child.seed = scramble(node.seed + branch + 1)
        node.children[n] = child
        node.n_children += 1
    return child


cdef void share_missing(Node* node, const double* missing, int32_t n_classes) noexcept nogil:
    """Rule 8: add the class weights with a missing value to children that hold the known ones."""
    cdef Node* child
    cdef int32_t i, k
    cdef double known = 0
    for i in range(node.n_children):
        known += total_of(node.children[i].class_weights, n_classes)
    for i in range(node.n_children):
        child = node.children[i]
        child.share = total_of(child.class_weights, n_classes) / known
        if child.share > EPS:
            for k in range(n_classes):
                child.class_weights[k] += child.share * missing[k]
        child.weight = total_of(child.class_weights, n_classes)


cdef void make_leaf(Node* node) noexcept nogil:
    cdef Node* following
    cdef Node* below = first_leaf(node)
    while below != node:
        following = next_bottom_up(below, node)
        free(below.children)
        free(below.own_items)
        free(below)
        below = following
    free(node.children)
    node.children = NULL
    node.n_children = 0
    node.feature = -1
    node.threshold = NAN


cdef void replace_by_child(Node* node, Node* child) noexcept nogil:
    """Give a node the split and the children of one of its children."""
    cdef Node raised = child[0]
    cdef int32_t i
    child.children = NULL
    child.n_children = 0
    make_leaf(node)
    node.children = raised.children
    node.n_children = raised.n_children
    node.feature = raised.feature
    node.threshold = raised.threshold
    for i in range(node.n_children):
        node.children[i].parent = node


cdef int by_branch(const void* a, const void* b) noexcept nogil:
    return (<Node**>a)[0].branch - (<Node**>b)[0].branch


cdef void sort_children(Node* node) noexcept nogil:
    cdef int32_t i
    qsort(node.children, node.n_children, sizeof(Node*), by_branch)
    for i in range(node.n_children):
        node.children[i].position = i


cdef class GrowingTree:
    """Owns the nodes of one tree."""

    def __cinit__(self, int32_t n_classes, uint64_t seed):
        self.n_classes = n_classes
        self.root = new_node(n_classes)
        if not self.root:
            raise MemoryError()
        self.root.seed = scramble(seed)

    def __dealloc__(self):
        if self.root:
            make_leaf(self.root)
            free(self.root)

    def flatten(self):
        """(feature, threshold, n_children, branch, class_weights), breadth first.

        Empty leaves are left out: a table with many categories would consist of little else.
        """
        cdef Py_ssize_t i, k, n = 0
        cdef Node* node = self.root
        cdef Node* child
        while node:
            n += 1
            node = next_top_down(node, self.root)
        arrays = (
            np.empty(n, np.int32),
            np.empty(n),
            np.zeros(n, np.int32),
            np.empty(n, np.int32),
            np.empty((n, self.n_classes)),
        )
        cdef int32_t[::1] feature = arrays[0], n_children = arrays[2], branch = arrays[3]
        cdef double[::1] threshold = arrays[1]
        cdef double[:, ::1] class_weights = arrays[4]
        cdef Node** queue = <Node**>calloc(n, sizeof(Node*))
        if not queue:
            raise MemoryError()
        queue[0] = self.root
        i, n = 0, 1
        while i < n:
            node = queue[i]
            for k in range(node.n_children):
                child = node.children[k]
                if child.weight >= EPS or not isnan(node.threshold):
                    queue[n] = child
                    n += 1
                    n_children[i] += 1
            feature[i] = node.feature if n_children[i] else -1
            threshold[i] = node.threshold
            branch[i] = node.branch
            memcpy(&class_weights[i, 0], node.class_weights, self.n_classes * sizeof(double))
            i += 1
        free(queue)
        return tuple([array[:n] for array in arrays])
