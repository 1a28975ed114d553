"""Sending rows down a tree that is held as flat arrays."""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport INT32_MAX
from libc.stdlib cimport free, malloc

from .common cimport MISSING_BIN

cdef extern from "sweep.h" nogil:
    ctypedef struct Step:
        int32_t feature
        uint8_t node, child, bin, kind

    enum:
        CS_CATEGORY, CS_MISSING_STAYS, CS_MISSING_LEFT, CS_MISSING_RIGHT

    void cs_sweep(
        bint, const Step*, Py_ssize_t, const uint8_t*, Py_ssize_t, const uint8_t*, Py_ssize_t,
        uint8_t*
    )
    bint cs_has_avx2()

cdef extern from "platform.h" nogil:
    double cs_min(double a, double b)

cdef bint use_avx2 = cs_has_avx2()


def simd_levels():
    """The instruction sets that this processor can run; the last is the one in use at import."""
    return ["baseline", "avx2"] if cs_has_avx2() else ["baseline"]


def set_simd_level(level):
    """For tests, which show that every level gives the same model."""
    global use_avx2
    use_avx2 = simd_levels().index(level)


cdef bint uses_avx2() noexcept nogil:
    return use_avx2


@cython.final
cdef class Router:
    """The splits of one tree. Each node's children lie together, and after it.

    `share` is the fraction of a row with a missing value that a node gets from its parent. A sweep
    takes rows to have come as far as they can among the first `known` nodes.
    """

    def __cinit__(
        self, feature, threshold, first_child, n_children, branch, share, known=1, missing_to=None
    ):
        cdef const int32_t[::1] features = feature, firsts = first_child
        cdef const int32_t[::1] counts = n_children, branches = branch, takers = missing_to
        cdef const double[::1] thresholds = threshold, shares = share
        cdef Py_ssize_t node, n = features.shape[0]
        self.arrays = (n_children, branch, share, missing_to)
        self.paths = Paths(
            <Split*>malloc(n * sizeof(Split)), &counts[0], &branches[0], &shares[0], n, NULL
        )
        if missing_to is not None:
            self.paths.missing_to = &takers[0]
        self.steps = malloc(2 * min(n, <Py_ssize_t>MAX_SWEPT) * sizeof(Step))
        if not self.paths.splits or not self.steps:
            raise MemoryError()
        for node in range(n):
            self.paths.splits[node] = Split(thresholds[node], features[node], firsts[node])
        self.n_steps = list_steps(&self.paths, <Step*>self.steps, known)
        self.list_switches()

    def __dealloc__(self):
        free(self.paths.splits)
        free(self.steps)
        free(self.switches)

    cdef int list_switches(self) except -1:
        cdef const Paths* paths = &self.paths
        cdef int32_t node, child, k, width
        cdef Py_ssize_t size = 0, n_nominal = 0
        cdef Split split
        for node in range(paths.n_nodes):
            if paths.splits[node].feature >= 0:
                size += width_of(paths, node) + 2
                n_nominal += isnan(paths.splits[node].threshold) != 0
        if not n_nominal or size > min(16 * paths.n_nodes, <Py_ssize_t>INT32_MAX):
            return 0
        self.switches = <Switch*>malloc(paths.n_nodes * sizeof(Switch) + size * sizeof(int32_t))
        if not self.switches:
            raise MemoryError()
        self.children, size = <int32_t*>(self.switches + paths.n_nodes), 0
        for node in range(paths.n_nodes):
            split = paths.splits[node]
            self.switches[node] = Switch(split.threshold, 0, split.feature, <int32_t>size + 1)
            if split.feature < 0:
                continue
            width = width_of(paths, node)
            if isnan(split.threshold):
                self.switches[node].n_categories = width
            self.children[size] = max(missing_child(paths, node), node)
            for k in range(width + 1):
                self.children[size + 1 + k] = node
            for child in range(split.first_child, split.first_child + paths.n_children[node]):
                self.children[size + 1 + paths.branch[child]] = child
            size += width + 2
        return 0

    cdef void advance_by_switches(
        self, const Matrix* X, Py_ssize_t start, Py_ssize_t n, int32_t* nodes, int32_t* moving
    ) noexcept nogil:
        """Takes the n rows in `moving` on, with no branch on the kind of split to mispredict."""
        cdef const Switch* switches = self.switches
        cdef const int32_t* children = self.children
        cdef Matrix table = X[0]
        cdef Switch at
        cdef Py_ssize_t k, n_moving = n
        cdef int32_t i, node, child, category, way
        cdef double value
        while n_moving:
            n = n_moving
            for k in range(n):
                i = moving[k]
                node = nodes[i]
                at = switches[node]
                value = cell(&table, start + i, at.feature)
                category = min(<int32_t>cs_min(fabs(value), INT32_MAX), at.n_categories)
                way = (category + (value > at.threshold)) | -<int32_t>(value != value)
                nodes[i] = child = children[at.first + way]
                moving[k] = i | -<int32_t>((child == node) | (switches[child].feature < 0))
            n_moving = keep_moving(moving, n)

    cdef bint sweeps(self, const Matrix* X) noexcept nogil:
        return self.n_steps >= 0 and X.item_size == 1 and X.row_stride == 1

    cdef void sweep(
        self, const Matrix* X, Py_ssize_t start, Py_ssize_t n, uint8_t* nodes
    ) noexcept nogil:
        """As `advance`, for a small tree and bins that lie column by column."""
        cdef const uint8_t* bins = <const uint8_t*>X.data + start
        cdef const Step* steps = <Step*>self.steps
        cs_sweep(use_avx2, steps, self.n_steps, bins, X.column_stride, X.has_missing, n, nodes)

    cdef void advance(
        self, const Matrix* X, Py_ssize_t start, Py_ssize_t n, int32_t* nodes, int32_t* moving
    ) noexcept nogil:
        """Move n rows on from `nodes`, until they end or must be shared. `moving` is scratch.

        All rows take one step before any takes the next, so that their loads overlap.
        """
        cdef const Split* splits = self.paths.splits
        cdef const int32_t* takers = self.paths.missing_to
        cdef Matrix table = X[0]
        cdef Split split
        cdef Py_ssize_t k, n_moving = 0
        cdef int32_t i, node, child
        cdef double value
        for i in range(n):
            moving[n_moving] = i
            n_moving += splits[nodes[i]].feature >= 0
        if self.switches:
            self.advance_by_switches(X, start, n_moving, nodes, moving)
            return
        while n_moving:
            n = n_moving
            for k in range(n):
                i = moving[k]
                node = nodes[i]
                split = splits[node]
                value = cell(&table, start + i, split.feature)
                if not isnan(split.threshold):
                    child = split.first_child + (value > split.threshold)
                elif takers:
                    child = child_of(&self.paths, node, value if value > 0 else 0)
                else:
                    child = node if isnan(value) else child_of(&self.paths, node, value)
                if takers:  # by arithmetic, as a branch would be mispredicted
                    child += (takers[node] - child) & -<int32_t>(value != value)
                elif isnan(value):
                    child = node
                nodes[i] = child = max(child, node)
                moving[k] = i | -<int32_t>((child == node) | (splits[child].feature < 0))
            n_moving = keep_moving(moving, n)


cdef inline Py_ssize_t keep_moving(int32_t* moving, Py_ssize_t n) noexcept nogil:
    """Drop the rows marked -1. In the loop that moves them, this would keep its loads waiting."""
    cdef Py_ssize_t k, n_kept = 0
    cdef int32_t row
    for k in range(n):
        moving[n_kept] = row = moving[k]
        n_kept += row >= 0
    return n_kept


cdef inline int32_t width_of(const Paths* paths, int32_t node) noexcept nogil:
    """One more than the highest branch of a split."""
    return paths.branch[paths.splits[node].first_child + paths.n_children[node] - 1] + 1


cdef Py_ssize_t list_steps(const Paths* paths, Step* steps, int32_t known) noexcept nogil:
    """The steps of a sweep, or -1 if the tree's nodes or splits do not fit in a byte."""
    cdef Py_ssize_t node, child, n = 0
    cdef int32_t taker
    cdef Split split
    if paths.n_nodes > MAX_SWEPT:
        return -1
    for node in range(paths.n_nodes):
        split = paths.splits[node]
        if split.feature < 0 or split.first_child < known:
            continue
        taker = missing_child(paths, node)
        if isnan(split.threshold):
            if taker >= 0:
                steps[n] = Step(split.feature, node, taker, MISSING_BIN, CS_CATEGORY)
                n += 1
            for child in range(split.first_child, split.first_child + paths.n_children[node]):
                if paths.branch[child] >= MISSING_BIN:
                    return -1
                steps[n] = Step(split.feature, node, child, paths.branch[child], CS_CATEGORY)
                n += 1
        elif 0 <= split.threshold < MISSING_BIN:
            steps[n] = Step(split.feature, node, split.first_child, <uint8_t>split.threshold, 0)
            steps[n].kind = (
                CS_MISSING_STAYS if taker < 0
                else CS_MISSING_LEFT if taker == split.first_child
                else CS_MISSING_RIGHT
            )
            n += 1
        else:
            return -1
    return n
