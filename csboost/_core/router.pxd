from libc.math cimport isnan
from libc.stdint cimport int32_t, uint8_t

from .common cimport Matrix, cell

cdef extern from *:
    """
    #define CS_MAX_SWEPT 256
    """
    enum:
        MAX_SWEPT "CS_MAX_SWEPT"

cdef struct Split:
    double threshold  # NaN in a nominal split
    int32_t feature  # -1 at a leaf
    int32_t first_child

# A split as a look-up in a list of children: for a missing value, then for each category or side.
cdef struct Switch:
    double threshold
    int32_t n_categories  # past the last that has a child; 0 in a numeric split
    int32_t feature
    int32_t first  # the place in the list of category 0, or of the left side

# A node that a fraction of a row has yet to visit.
cdef struct Part:
    int32_t node
    double fraction

cdef struct Paths:
    Split* splits
    const int32_t* n_children
    const int32_t* branch
    const double* share
    Py_ssize_t n_nodes
    const int32_t* missing_to  # as in `Tree`; NULL if every split shares


cdef bint uses_avx2() noexcept nogil


cdef class Router:
    cdef Paths paths
    cdef object arrays
    cdef void* steps
    cdef Py_ssize_t n_steps
    cdef Switch* switches  # NULL if the splits are all numeric, or the categories too many
    cdef int32_t* children

    cdef int list_switches(self) except -1
    cdef void advance_by_switches(
        self, const Matrix* X, Py_ssize_t start, Py_ssize_t n, int32_t* nodes, int32_t* moving
    ) noexcept nogil
    cdef bint sweeps(self, const Matrix* X) noexcept nogil
    cdef void sweep(
        self, const Matrix* X, Py_ssize_t start, Py_ssize_t n, uint8_t* nodes
    ) noexcept nogil
    cdef void advance(
        self, const Matrix* X, Py_ssize_t start, Py_ssize_t n, int32_t* nodes, int32_t* moving
    ) noexcept nogil


cdef inline int32_t child_of(const Paths* paths, int32_t node, double value) noexcept nogil:
    """Where a known value leads: the node itself, for a category whose leaf is empty."""
    cdef int32_t half, low = paths.splits[node].first_child, n = paths.n_children[node]
    if not isnan(paths.splits[node].threshold):
        return low + (value > paths.splits[node].threshold)
    # With a child for every category, the category's number is the child's.
    if paths.branch[low + n - 1] == n - 1 and 0 <= value < n:
        return low + <int32_t>value
    while n > 1:
        half = n // 2
        low += half & -<int32_t>(paths.branch[low + half] <= value)
        n -= half
    return low if paths.branch[low] == value else node


cdef inline int32_t missing_child(const Paths* paths, int32_t node) noexcept nogil:
    """The child that takes a missing value whole, or -1."""
    return paths.missing_to[node] if paths.missing_to else -1


cdef inline bint lacks_value(
    const Paths* paths, const Matrix* X, Py_ssize_t row, int32_t node
) noexcept nogil:
    return paths.splits[node].feature >= 0 and isnan(cell(X, row, paths.splits[node].feature))


cdef inline Part next_end(
    const Paths* paths, const Matrix* X, Py_ssize_t row, Part* stack, Py_ssize_t* height
) noexcept nogil:
    """The next node where a fraction of a row ends (rule 12). The stack holds up to n_nodes."""
    cdef int32_t child, first
    cdef double value
    height[0] -= 1
    cdef Part part = stack[height[0]]
    while paths.splits[part.node].feature >= 0:
        value = cell(X, row, paths.splits[part.node].feature)
        if isnan(value) and missing_child(paths, part.node) >= 0:
            part.node = paths.missing_to[part.node]
        elif isnan(value):
            first = paths.splits[part.node].first_child
            for child in range(first + paths.n_children[part.node] - 1, first, -1):
                stack[height[0]] = Part(child, part.fraction * paths.share[child])
                height[0] += paths.share[child] > 0
            part = Part(first, part.fraction * paths.share[first])
            if part.fraction == 0:
                break
        else:
            child = child_of(paths, part.node, value)
            if child == part.node:
                break
            part.node = child
    return part
