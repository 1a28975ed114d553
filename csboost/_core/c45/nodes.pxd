from libc.math cimport isnan
from libc.stdint cimport int32_t, uint64_t

# One row, or the fraction of it that reaches a node.
cdef struct Item:
    int32_t row
    int32_t label
    double weight

cdef enum Stage:
    FINISHED
    ON_BINS, ON_LISTS  # how exact growth is to go on from the node
    # What was done before pruning's own walk arrives: the children have their items; or all of it.
    DISTRIBUTED, PRUNED

cdef struct Node:
    Node* parent
    Node** children  # ordered by branch; a category that no row brought here has no child
    int32_t n_children
    int32_t position  # among its parent's children
    int32_t branch  # 0 for <=, 1 for >, or the category
    int32_t feature
    int32_t depth
    int32_t number  # in order of birth, in binned growth
    double threshold  # NaN in a nominal split
    uint64_t seed
    double weight
    double* class_weights
    double share  # of its parent's rows with a missing value (rule 8)
    double charge  # summed over the leaves below
    Stage stage
    int32_t n_items
    Item* items
    # The rest belongs to pruning.
    Item* own_items
    int32_t n_missing
    int32_t n_when_pruned
    bint meets_missing


cdef class GrowingTree:
    cdef Node* root
    cdef readonly int32_t n_classes


cdef Node* add_child(Node* node, int32_t branch, int32_t n_classes) noexcept nogil
cdef void share_missing(Node* node, const double* missing, int32_t n_classes) noexcept nogil
cdef void make_leaf(Node* node) noexcept nogil
cdef void replace_by_child(Node* node, Node* child) noexcept nogil
cdef void sort_children(Node* node) noexcept nogil


cdef inline Node* child_for(const Node* node, double value) noexcept nogil:
    """Where a known value leads; NULL for a category that has no child."""
    cdef int32_t half, low = 0, n = node.n_children
    if not isnan(node.threshold):
        return node.children[value > node.threshold]
    while n > 1:
        half = n // 2
        low += half & -<int32_t>(node.children[low + half].branch <= value)
        n -= half
    return node.children[low] if node.children[low].branch == value else NULL


cdef inline void add_items(const Node* node, int32_t n_classes, double* sums) noexcept nogil:
    """Add the weights of the node's items to their classes' sums."""
    cdef const Item* items = node.items
    cdef double second, first = 0, seconds = 0
    cdef int32_t i
    if n_classes > 2:
        for i in range(node.n_items):
            sums[items[i].label] += items[i].weight
        return
    for i in range(node.n_items):
        second = items[i].label * items[i].weight
        first += items[i].weight - second
        seconds += second
    sums[0] += first
    sums[1] += seconds


# Trees can be thousands of levels deep, so every walk follows pointers and none recurses.

cdef inline Node* next_after_subtree(Node* node, const Node* top) noexcept nogil:
    while node != top:
        if node.position + 1 < node.parent.n_children:
            return node.parent.children[node.position + 1]
        node = node.parent
    return NULL


cdef inline Node* next_top_down(Node* node, const Node* top) noexcept nogil:
    return node.children[0] if node.n_children else next_after_subtree(node, top)


cdef inline Node* first_leaf(Node* node) noexcept nogil:
    while node.n_children:
        node = node.children[0]
    return node


cdef inline Node* next_bottom_up(Node* node, const Node* top) noexcept nogil:
    if node == top:
        return NULL
    if node.position + 1 < node.parent.n_children:
        return first_leaf(node.parent.children[node.position + 1])
    return node.parent
