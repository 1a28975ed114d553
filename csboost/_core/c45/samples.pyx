"""A node's rows in each column's order, and passing them down (rule 8) without sorting again."""

from libc.math cimport fabs
from libc.stdlib cimport malloc
from libc.string cimport memcpy, memset

from ..common cimport EPS
from .nodes cimport share_missing


cdef Sample* new_sample(
    Node* node, Py_ssize_t capacity, int32_t n_features, const uint32_t* lists
) noexcept nogil:
    """An empty sample in one block of memory, with lists of its own unless some are lent."""
    cdef size_t words = 2 * capacity + n_features + (0 if lists else n_features * capacity)
    cdef Sample* sample = <Sample*>malloc(sizeof(Sample) + capacity * sizeof(double) + words * 4)
    if sample:
        sample.node = node
        sample.next = NULL
        sample.n = 0
        sample.capacity = capacity
        sample.weights = <double*>(sample + 1)
        sample.rows = <int32_t*>(sample.weights + capacity)
        sample.branches = sample.rows + capacity
        sample.lengths = sample.branches + capacity
        sample.lists = <uint32_t*>lists if lists else <uint32_t*>(sample.lengths + n_features)
        sample.borrowed = lists != NULL
        sample.children_done = -1
    return sample


cdef Py_ssize_t accumulate(
    const Sample* sample, int32_t feature, const int32_t* y, int32_t n_classes, double* below
) noexcept nogil:
    """Write the running class weights after each distinct value; return how many there are."""
    cdef const uint32_t* entries = sample.lists + feature * sample.capacity
    cdef const double* weights = sample.weights
    cdef Py_ssize_t rank, group = -1
    cdef uint32_t entry
    cdef double half, first = 0, second = 0
    if n_classes == 2:
        for rank in range(sample.lengths[feature]):
            entry = entries[rank]
            group += entry & 1
            half = 0.5 * weights[entry >> 1]
            first += fabs(half) + half
            second += fabs(half) - half
            below[2 * group] = first
            below[2 * group + 1] = second
        return group + 1
    cdef size_t size = n_classes * sizeof(double)
    memset(below, 0, size)
    for rank in range(sample.lengths[feature]):
        entry = entries[rank]
        if entry & 1:
            group += 1
            if group:
                memcpy(below + group * n_classes, below + (group - 1) * n_classes, size)
        below[group * n_classes + y[sample.rows[entry >> 1]]] += weights[entry >> 1]
    return group + 1


cdef void weigh_children(
    const Sample* sample, const int32_t* y, int32_t n_classes, double* missing
) noexcept nogil:
    """Give the node's children their class weights. `missing` is scratch."""
    cdef Node* node = sample.node
    cdef int32_t branch
    cdef Py_ssize_t i
    cdef double* sums
    memset(missing, 0, n_classes * sizeof(double))
    if n_classes == 2 and node.n_children == 2 and sample.lengths[node.feature] == sample.n:
        weigh_halves(sample, node.children[0].class_weights, node.children[1].class_weights)
    else:
        for i in range(sample.n):
            branch = sample.branches[i]
            sums = node.children[branch].class_weights if branch >= 0 else missing
            sums[y[sample.rows[i]]] += fabs(sample.weights[i])
    share_missing(node, missing, n_classes)


cdef void weigh_halves(const Sample* sample, double* left, double* right) noexcept nogil:
    """Most rows share a sum, and would wait for one another if it were kept in memory."""
    cdef double half, first, second, left0 = 0, left1 = 0, right0 = 0, right1 = 0
    cdef double side
    cdef Py_ssize_t i
    for i in range(sample.n):
        half, side = 0.5 * sample.weights[i], sample.branches[i]
        first, second = fabs(half) + half, fabs(half) - half
        left0 += first - side * first
        left1 += second - side * second
        right0 += side * first
        right1 += side * second
    left[0], left[1], right[0], right[1] = left0, left1, right0, right1


cdef void halve_rows(Halves* move) noexcept nogil:
    """Move rows and weights. Each side needs room for one row more than it gets."""
    cdef const Sample* parent = move.parent
    cdef int32_t spare_row
    cdef double spare_weight
    cdef int32_t* rows[2]
    cdef double* weights[2]
    cdef Py_ssize_t[2] mask
    cdef Py_ssize_t i, side, place, n_right = 0, n = parent.n
    for side in range(2):
        rows[side] = move.sides[side].rows if move.sides[side] else &spare_row
        weights[side] = move.sides[side].weights if move.sides[side] else &spare_weight
        mask[side] = -1 if move.sides[side] else 0
    for i in range(n):
        side = parent.branches[i]
        place = i - n_right + (-side & (2 * n_right - i))
        n_right += side
        move.places[i] = <uint32_t>(2 * place + side)
        rows[side][place & mask[side]] = parent.rows[i]
        weights[side][place & mask[side]] = parent.weights[i]
    if move.sides[0]:
        move.sides[0].n = n - n_right
    if move.sides[1]:
        move.sides[1].n = n_right


cdef void halve_list(const Halves* move, int32_t feature) noexcept nogil:
    """Every entry is written to both sides and kept by one: a branch would be mispredicted."""
    cdef const uint32_t* entries = move.parent.lists + feature * move.parent.capacity
    cdef const uint32_t* places = move.places
    cdef Py_ssize_t rank, n = move.parent.lengths[feature], n_left = 0, n_right = 0
    cdef uint32_t entry, place, side, new_left = 0, new_right = 0
    cdef uint32_t only = move.sides[0] == NULL
    cdef uint32_t* left = move.sides[only].lists + feature * move.sides[only].capacity
    cdef uint32_t* right
    if move.sides[0] and move.sides[1]:
        right = move.sides[1].lists + feature * move.sides[1].capacity
        for rank in range(n):
            entry = entries[rank]
            place = places[entry >> 1]
            side = place & 1
            # A value is new to a side if any entry since that side's last one began a new value.
            new_left |= entry & 1
            new_right |= entry & 1
            left[n_left] = place - side + new_left
            right[n_right] = place - side + new_right
            n_left += side ^ 1
            n_right += side
            new_left &= side
            new_right &= side ^ 1
        move.sides[1].lengths[feature] = <int32_t>n_right
    else:
        for rank in range(n):
            entry = entries[rank]
            place = places[entry >> 1] ^ only
            side = place & 1
            new_left |= entry & 1
            left[n_left] = place | new_left
            n_left += side ^ 1
            new_left &= side
    move.sides[only].lengths[feature] = <int32_t>n_left


cdef inline bint takes_missing(const Sample* child) noexcept nogil:
    return child != NULL and child.node.share > EPS


cdef inline void append_row(Sample* child, int32_t row, double weight) noexcept nogil:
    child.rows[child.n] = row
    child.weights[child.n] = weight
    child.n += 1


cdef void share_rows(Shares* move) noexcept nogil:
    """Give each child its own rows and, after them, its share of those with a missing value."""
    cdef const Sample* parent = move.parent
    cdef Sample* child
    cdef Py_ssize_t i, k
    for i in range(parent.n):
        k = parent.branches[i] - move.first
        if 0 <= k < move.n_children and move.children[k]:
            move.destinations[i] = Destination(<uint32_t>k, <uint32_t>(2 * move.children[k].n))
            append_row(move.children[k], parent.rows[i], parent.weights[i])
        else:
            move.destinations[i] = Destination(move.n_children, 0)
    move.n_missing = 0
    for i in range(parent.n):
        if parent.branches[i] < 0:
            move.destinations[i].place = <uint32_t>(2 * move.n_missing)
            move.n_missing += 1
            for k in range(move.n_children):
                child = move.children[k]
                if takes_missing(child):
                    append_row(child, parent.rows[i], parent.weights[i] * child.node.share)


cdef inline void append_entry(Cursor* cursor, uint32_t place, uint32_t value) noexcept nogil:
    cdef uint32_t* at = cursor.at
    cdef uint32_t entry = place + (value != cursor.last_value)
    cursor.at, cursor.last_value = at + cursor.step, value
    at[0] = entry


cdef inline void start_lists(
    Sample** targets, Py_ssize_t n, int32_t feature, Cursor* cursors, uint32_t* nowhere
) noexcept nogil:
    """There is one cursor more than targets, for rows that go to none."""
    cdef Py_ssize_t k
    for k in range(n + 1):
        if k < n and targets[k]:
            cursors[k] = Cursor(targets[k].lists + feature * targets[k].capacity, 0, 1)
        else:
            cursors[k] = Cursor(nowhere, 0, 0)


cdef inline void end_lists(
    Sample** targets, Py_ssize_t n, int32_t feature, const Cursor* cursors
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n):
        if targets[k]:
            targets[k].lengths[feature] = <int32_t>(
                cursors[k].at - targets[k].lists - feature * targets[k].capacity
            )


cdef void scatter_list(
    const uint32_t* entries,
    Py_ssize_t n,
    const Destination* destinations,
    Sample** targets,
    Py_ssize_t n_targets,
    int32_t feature,
    Cursor* cursors,
) noexcept nogil:
    """Pass a list down to samples that share no row. Target `n_targets` drops its rows."""
    cdef Py_ssize_t rank
    cdef uint32_t nowhere, value = 0
    cdef Destination to
    start_lists(targets, n_targets, feature, cursors, &nowhere)
    for rank in range(n):
        value += entries[rank] & 1
        to = destinations[entries[rank] >> 1]
        append_entry(cursors + to.target, to.place, value)
    end_lists(targets, n_targets, feature, cursors)


cdef void share_list(const Shares* move, int32_t feature, Cursor* cursors) noexcept nogil:
    cdef const uint32_t* entries = move.parent.lists + feature * move.parent.capacity
    cdef Py_ssize_t rank, i, k, n = move.parent.lengths[feature]
    cdef Sample* child
    cdef uint32_t nowhere, value = 0
    cdef Destination to
    if not move.n_missing:
        scatter_list(
            entries, n, move.destinations, move.children, move.n_children, feature, cursors
        )
        return
    start_lists(move.children, move.n_children, feature, cursors, &nowhere)
    for rank in range(n):
        value += entries[rank] & 1
        i = entries[rank] >> 1
        to = move.destinations[i]
        if move.parent.branches[i] >= 0:
            append_entry(cursors + to.target, to.place, value)
            continue
        for k in range(move.n_children):
            child = move.children[k]
            if takes_missing(child):
                i = child.n - move.n_missing
                append_entry(cursors + k, <uint32_t>(2 * i + to.place), value)
    end_lists(move.children, move.n_children, feature, cursors)
