from libc.stdint cimport int32_t, uint8_t

from .cuts cimport Coarse
from .nodes cimport Node

# What splitting a node on one column would give.
cdef struct Candidate:
    bint valid
    double gain
    double ratio
    Py_ssize_t after  # numeric columns: the last distinct value on the left


cdef class Splitter:
    cdef readonly int32_t n_classes
    cdef readonly int32_t n_features
    cdef int32_t max_depth, max_features
    cdef bint by_ratio
    cdef double min_weight
    cdef const int32_t[::1] n_categories
    cdef const uint8_t[::1] averaged

    cdef bint may_split(self, const Node* node) noexcept nogil
    cdef void draw_features(self, const Node* node, Candidate* candidates) noexcept nogil
    cdef Candidate assess(
        self,
        int32_t feature,
        const double* below,
        Py_ssize_t n_groups,
        double weight,
        double* useless,
        const Coarse* coarse,
    ) noexcept nogil
    cdef int32_t choose(self, const Candidate* candidates) noexcept nogil


cdef double threshold_limit(double a, double b) noexcept nogil
