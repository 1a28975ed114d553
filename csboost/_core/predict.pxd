cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t

from .common cimport Matrix
from .thread_pool cimport ThreadPool

cdef struct Member:
    PyObject* router
    const double* values  # [node, output]: the score of a row that ends at the node
    const int32_t* classes  # [node]
    const double* proba  # [node, class]
    const double* votes  # [class, output]; NULL if a shared row blends values instead

cdef struct Call:
    const Member* members
    Py_ssize_t n_members, n_outputs, block, max_nodes
    int32_t n_classes
    Matrix X
    double* scores
    int32_t* classes
    char* scratch
    Py_ssize_t scratch_size
    void* pool


@cython.final
cdef class Forest:
    cdef Member* members
    cdef list kept
    cdef readonly Py_ssize_t n_members, n_outputs
    cdef Py_ssize_t max_nodes
    cdef int32_t n_classes

    cdef Call prepare(self, Matrix X, Py_ssize_t first, Py_ssize_t stop, ThreadPool pool) except *
    cdef int run(self, Call call, ThreadPool pool) except -1


cdef bint classify_rows(
    const Call* call, Py_ssize_t start, Py_ssize_t n, int32_t* classes, int worker
) noexcept nogil
