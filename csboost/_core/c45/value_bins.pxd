cimport cython
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t

from .cuts cimport Coarse
from .nodes cimport Item

cdef enum:
    BUNDLE = 4  # columns whose codes lie together, so that a row's take one miss of the cache

# The rows of one node, summed by bin. Weights are whole numbers of `unit`, so that taking rows
# away leaves exactly the sums of the others.
cdef struct Sums:
    double unit
    int64_t* weights  # [bin, class]
    int32_t* counts  # [bin], in the columns that have bins of several values
    uint64_t* members  # a bit for each row of the table, if any column has such bins
    const int64_t* by_row  # the weights, negative for the second class

# One column's occupied bins as a splitter's groups, in one thread's scratch memory.
cdef struct Occupied:
    Coarse coarse  # first, so that its address is that of the whole
    const Sums* sums
    const uint32_t* entries
    const int32_t* starts
    int32_t* bins
    int32_t* ends
    double* below
    double* within


@cython.final
cdef class ValueBins:
    cdef const uint32_t[:, ::1] lists
    # [bundle, row, column]: the bin, shifted left, plus the row's place in a bin of several values.
    # Codes are in the order of the values, and a missing value has the bin after the last.
    cdef uint32_t[:, :, ::1] codes
    cdef int32_t shift
    cdef int64_t[::1] first_bin  # of each column, and the end
    cdef int32_t[::1] starts  # each bin's first rank in its column's list
    cdef uint16_t[::1] n_values  # in each bin
    cdef int32_t[::1] is_coarse  # whether any of a column's bins has several values
    cdef bint any_coarse
    cdef Py_ssize_t max_bins  # of any column
    cdef readonly Py_ssize_t min_rows

    cdef Py_ssize_t cut_column(
        self, Py_ssize_t column, Py_ssize_t length, bint merges, bint writes
    ) noexcept nogil
    cdef uint32_t* codes_of(self, Py_ssize_t column) noexcept nogil
    cdef void clear(self, const Sums* sums, Py_ssize_t bundle) noexcept nogil
    cdef void add(
        self,
        const Sums* sums,
        Py_ssize_t bundle,
        const Item* items,
        const int64_t* units,
        Py_ssize_t n,
        int32_t sign,
    ) noexcept nogil
    cdef Py_ssize_t gather(self, const Sums* sums, Py_ssize_t column, Occupied* out) noexcept nogil
    cdef int32_t row_with(self, const Occupied* found, Py_ssize_t value) noexcept nogil
