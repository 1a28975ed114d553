cimport cython
from libc.stdint cimport int32_t, int64_t

from ..bins cimport BinLookup
from ..common cimport Matrix

cdef enum:
    BLOCK = 512  # the most rows in one call of `transform_block`

cdef enum StepKind:
    NUMBER, DATE_PART, RELATION, LEVELS, LOOKUP

cdef struct Factor:
    Py_ssize_t column
    int64_t n_levels
    const BinLookup* intervals  # NULL for categories
    Py_ssize_t place  # of its levels among those that a block of rows finds once for all lookups

cdef struct Slot:
    int64_t key  # -1 if the slot is empty
    int64_t row

cdef struct Lookup:
    const Factor** factors
    Py_ssize_t n_factors
    const Factor* centred  # or NULL
    const int32_t* row_of_key  # for every possible key, and before them for an unseen category
    const Slot* slots  # a hash table, where `row_of_key` would be too long and is NULL
    int32_t shift
    int64_t last_row  # of the values: that of an unknown key
    const float* values  # [row, feature]
    Py_ssize_t width

cdef struct Step:
    StepKind kind
    Py_ssize_t column
    Py_ssize_t other_column  # of a relation
    int32_t option  # a date's part, or a relation's operation
    const void* details  # a Factor or a Lookup


@cython.final
cdef class Transformer:
    cdef readonly Py_ssize_t width
    cdef Py_ssize_t n_columns, n_steps, room
    cdef Step* steps
    cdef list kept  # the arrays that the steps point into
    cdef dict factors  # the address of each distinct one
    cdef Py_ssize_t n_factors

    cdef void transform_block(
        self, const Matrix* X, Py_ssize_t start, Py_ssize_t n, int32_t* levels, double* out
    ) noexcept nogil
    cdef Matrix checked(self, X) except *
    cdef int append(self, Step step, Py_ssize_t width) except -1
    cdef void* allocate(self, Py_ssize_t n_bytes) except NULL
    cdef const Factor* add_factor(self, given) except NULL
    cdef const BinLookup* make_intervals(self, const double[::1] given) except NULL
    cdef int list_keys(
        self, Lookup* lookup, const int64_t[::1] keys, Py_ssize_t n_possible
    ) except -1
    cdef int hash_keys(self, Lookup* lookup, const int64_t[::1] keys) except -1
