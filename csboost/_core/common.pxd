# Types and small formulas that every kernel shares. "Rule n" is a rule of reference/C45.md.

from libc.math cimport NAN, log2
from libc.stdint cimport int32_t, uint8_t, uint64_t

cdef extern from *:
    """
    #define CS_EPS 1e-6
    """
    # "a beats b" is a - b > EPS, and "a is at most b" is a - b < EPS.
    const double EPS "CS_EPS"

cdef enum:
    MISSING_BIN = 255
    N_BINS = 256

# A table in any memory order, of float64, float32 or bins. A nominal cell holds its category's
# number.
cdef struct Matrix:
    const char* data
    Py_ssize_t n_rows
    Py_ssize_t n_columns
    Py_ssize_t row_stride
    Py_ssize_t column_stride
    Py_ssize_t item_size
    const uint8_t* has_missing  # whether each column has a missing value; NULL if that is not known


cdef inline Matrix as_matrix(X) except *:
    """Point at the cells of X, which the caller keeps alive."""
    cdef const double[:, :] doubles
    cdef const float[:, :] floats
    cdef const uint8_t[:, :] bins
    cdef Matrix matrix
    matrix.item_size = X.itemsize
    matrix.has_missing = NULL
    if matrix.item_size == 8:
        doubles = X
        matrix.data = <const char*>&doubles[0, 0]
    elif matrix.item_size == 4:
        floats = X
        matrix.data = <const char*>&floats[0, 0]
    else:
        bins = X
        matrix.data = <const char*>&bins[0, 0]
    matrix.n_rows, matrix.n_columns = X.shape
    matrix.row_stride, matrix.column_stride = X.strides
    return matrix


cdef inline double cell(const Matrix* X, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    """One value; NaN where it is missing."""
    cdef const char* at = X.data + row * X.row_stride + column * X.column_stride
    if X.item_size == 4:
        return (<const float*>at)[0]
    if X.item_size == 8:
        return (<const double*>at)[0]
    if (<const uint8_t*>at)[0] == MISSING_BIN:
        return NAN
    return (<const uint8_t*>at)[0]


cdef inline const double* column_at(
    const Matrix* X, Py_ssize_t column, Py_ssize_t start, Py_ssize_t n, double* copy
) noexcept nogil:
    """n values of a table of floats: where they are, if they are doubles in a row, or in `copy`."""
    cdef Py_ssize_t i, stride = X.row_stride
    cdef const char* cells = X.data + start * stride + column * X.column_stride
    if X.item_size == 4:
        for i in range(n):
            copy[i] = (<const float*>(cells + i * stride))[0]
    elif stride == sizeof(double):
        return <const double*>cells
    else:
        for i in range(n):
            copy[i] = (<const double*>(cells + i * stride))[0]
    return copy


cdef inline double x_log_x(double x) noexcept nogil:
    return 0.0 if x < EPS else x * log2(x)


cdef inline double total_of(const double* weights, Py_ssize_t n) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(n):
        total += weights[i]
    return total


cdef inline int32_t majority(const double* weights, int32_t n_classes) noexcept nogil:
    """The first class, unless a later one beats it."""
    cdef int32_t k, leader = 0
    for k in range(1, n_classes):
        if weights[k] - weights[leader] > EPS:
            leader = k
    return leader


cdef inline double error_of(const double* weights, int32_t n_classes) noexcept nogil:
    """The weight outside the majority class."""
    cdef int32_t leader = majority(weights, n_classes)
    return total_of(weights, leader) + total_of(weights + leader + 1, n_classes - leader - 1)


cdef inline uint8_t outcome_of(int32_t y, int32_t predicted, int32_t positive) noexcept nogil:
    """0 if a row is classified rightly, 2 if it is wrongly called positive, and otherwise 1."""
    return (predicted != y) + ((predicted != y) & (predicted == positive))


cdef inline double scaled(double weight, double factor, double least) noexcept nogil:
    """A weight that underflowed could never grow again, and subnormal numbers are slow."""
    cdef double product = weight * factor
    if product >= least:
        return product
    return least if weight > 0 and factor > 0 else 0.0


cdef inline Py_ssize_t count_blocks(Py_ssize_t n, Py_ssize_t size) noexcept nogil:
    return (n + size - 1) // size


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    """SplitMix64 (Steele, Lea and Flood 2014)."""
    x += 0x9E3779B97F4A7C15ULL
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL
    return x ^ (x >> 31)
