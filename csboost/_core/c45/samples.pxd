from libc.stdint cimport int32_t, uint32_t

from .nodes cimport Node

# The rows at one node, with every column's known values in ascending order.
cdef struct Sample:
    Node* node
    Sample* next  # in a stack of waiting samples
    Py_ssize_t n
    Py_ssize_t capacity
    int32_t* rows
    double* weights  # with two classes, negative for the second: one load then gives both
    int32_t* branches  # the position of each row's child; -1 where its value is missing
    int32_t* lengths  # of each column's list
    # [column, rank]: twice the row's index in this sample, plus 1 if its value is a new one
    uint32_t* lists
    bint borrowed  # the lists are the presorted ones, which later trees need unchanged
    int32_t children_done  # -1 until the node has its split

# A move of a parent's lists to two children, of which at most one is the parent itself.
cdef struct Halves:
    const Sample* parent
    Sample* sides[2]  # NULL to drop that side's rows
    uint32_t* places  # twice a row's index in its child, plus its side

# Where a row goes when lists are scattered: to which of the targets, and twice its index there.
cdef struct Destination:
    uint32_t target
    uint32_t place

# The end of one target's list, while a list is scattered.
cdef struct Cursor:
    uint32_t* at
    uint32_t last_value
    uint32_t step  # 0 for a target that drops its rows

# A move to any number of children, all of which get the rows with a missing value.
cdef struct Shares:
    const Sample* parent
    Sample** children  # NULL to drop that child's rows
    int32_t first  # the position of children[0]
    int32_t n_children
    # A row with a missing value has its index among such rows, doubled.
    Destination* destinations
    Py_ssize_t n_missing

cdef Sample* new_sample(
    Node* node, Py_ssize_t capacity, int32_t n_features, const uint32_t* lists
) noexcept nogil
cdef Py_ssize_t accumulate(
    const Sample* sample, int32_t feature, const int32_t* y, int32_t n_classes, double* below
) noexcept nogil
cdef void weigh_children(
    const Sample* sample, const int32_t* y, int32_t n_classes, double* missing
) noexcept nogil
cdef void halve_rows(Halves* move) noexcept nogil
cdef void halve_list(const Halves* move, int32_t feature) noexcept nogil
cdef void share_rows(Shares* move) noexcept nogil
cdef void share_list(const Shares* move, int32_t feature, Cursor* cursors) noexcept nogil
cdef void scatter_list(
    const uint32_t* entries,
    Py_ssize_t n,
    const Destination* destinations,
    Sample** targets,
    Py_ssize_t n_targets,
    int32_t feature,
    Cursor* cursors,
) noexcept nogil
