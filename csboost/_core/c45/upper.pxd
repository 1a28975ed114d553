cimport cython
from libc.stdint cimport int32_t, int64_t

from ..common cimport Matrix
from ..thread_pool cimport ThreadPool
from .nodes cimport Item, Node
from .splits cimport Candidate, Splitter
from .value_bins cimport Occupied, Sums, ValueBins

# One thread's scratch memory, and the node that it is working on.
cdef struct Workspace:
    void* grower
    int worker
    bint leads  # the pool's other threads help with this workspace's columns
    Node* node
    const Node* summed  # whose rows `sums` still holds: the node's parent, or NULL for none
    Sums sums
    Occupied occupied
    Candidate* candidates
    double useless
    char[64] apart  # from the next thread's, in the cache


@cython.final
cdef class UpperGrower:
    cdef ValueBins bins
    cdef Splitter splitter
    cdef ThreadPool pool
    cdef list kept
    cdef Matrix X
    cdef Workspace* spaces
    cdef Node** subtrees
    # A node owns the same stretch of each of these three.
    cdef Item* items
    cdef Item* spare
    cdef int64_t* units
    cdef int64_t* by_row  # as in Sums
    cdef double unit, min_weight

    cdef void* allocate(self, Py_ssize_t n_bytes) except NULL
    cdef void grow(
        self, Node* root, const int32_t* y, const double* weights, double scale
    ) noexcept nogil
    cdef void classify(self, Node* node) noexcept nogil
    cdef void grow_below(self, Workspace* space, Node* top, Py_ssize_t min_rows) noexcept nogil
    cdef void grow_path(self, Workspace* space, Node* node, Py_ssize_t min_rows) noexcept nogil
    cdef void convert(
        self, Workspace* space, const Item* start, const Item* stop, int32_t sign
    ) noexcept nogil
    cdef void assess(self, Workspace* space, Py_ssize_t bundle, int worker) noexcept nogil
    cdef bint split(self, Workspace* space) noexcept nogil
    cdef void halve(self, Node* node, int32_t row_below) noexcept nogil
    cdef void partition(self, Node* node, const int32_t* child_of_bin) noexcept nogil
