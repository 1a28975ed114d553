# What the rows' side and the trees' side of gradient boosting agree on.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from ..common cimport scramble

cdef extern from "gbdt/record.h" nogil:
    enum:
        N_CUTS "CS_N_CUTS"
        MAX_CELLS "CS_MAX_CELLS"

    # Sums in whole numbers, so that the order of the rows cannot change them.
    ctypedef struct Sums "CsSums":
        int64_t gradient  # of minus the loss
        int64_t hessian

# Nodes are in breadth-first order, and a split's right child follows its left.
cdef struct Node:
    int32_t feature  # -1 at a leaf
    float value  # the step in log odds, before the learning rate
    uint8_t cut  # the last bin on the left
    uint8_t left
    uint8_t missing_left
    uint8_t depth

# As `Operation` in _costboost/features/relation_search.py.
cdef enum:
    DIFFERENCE, RATIO, PRODUCT


cdef inline Py_ssize_t record_size(Py_ssize_t n_features) noexcept nogil:
    return sizeof(Sums) + (n_features + 7) // 8 * 8


# A tree sees a feature's bins merged into cells, on a grid with a random offset.
cdef inline int32_t count_cells(int32_t n_bins) noexcept nogil:
    """Those of known values, which are numbered from 1."""
    return min(n_bins, <int32_t>N_CUTS + 1)


cdef inline int32_t last_bin_of(int32_t cell, int32_t n_bins, int32_t offset) noexcept nogil:
    if n_bins <= N_CUTS + 1:
        return cell - 1
    return min((cell * n_bins - offset - 1) // N_CUTS, n_bins - 1)


cdef inline double uniform(uint64_t seed, uint64_t stream) noexcept nogil:
    """A number in [0, 1) that depends on its arguments alone, and not on the order of calls."""
    return <int64_t>(scramble(seed + stream * 0xD1B54A32D192ED03ULL) >> 11) * 2.0 ** -53


cdef inline uint64_t hash_cell(Py_ssize_t column, double value) noexcept nogil:
    """0 for a zero, so that a sparse table can leave those out."""
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    bits = 1 if value != value else bits
    return 0 if value == 0 else scramble(bits + (column + 1) * 0xD1B54A32D192ED03ULL)


cdef inline double relation(double left, double right, int32_t operation) noexcept nogil:
    """A result that is not finite, as of a division by zero, is missing."""
    cdef double value
    if operation == DIFFERENCE:
        value = left - right
    elif operation == RATIO:
        value = left / right
    else:
        value = left * right
    return value + 0 * value
