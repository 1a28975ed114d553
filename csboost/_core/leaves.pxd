from libc.stdint cimport uint8_t

cdef extern from "leaves.h" nogil:
    enum:
        MAX_NODES "CS_MAX_NODES"
        MAX_LEAVES "CS_MAX_LEAVES"
        TILE "CS_TILE"

    ctypedef struct RowSet "CsRowSet":
        pass

    ctypedef struct Span "CsSpan":
        uint8_t first, middle, end

    void cs_number_leaves(const uint8_t*, Py_ssize_t, Span*, uint8_t*)
