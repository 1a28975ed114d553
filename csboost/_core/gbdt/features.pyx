"""From an encoded table's columns to the features that CostBoost's trees split on."""

import numpy as np

cimport cython
from libc.math cimport NAN, fabs, floor, isnan
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport free, realloc

from ..common cimport Matrix, as_matrix, cell, count_blocks
from ..thread_pool cimport ThreadPool
from .types cimport relation

cdef enum:
    BLOCK = 512
    DAY = 86400

cdef enum StepKind:
    NUMBER, DATE_PART, RELATION, LOOKUP

# As `CalendarPart` in _costboost/features/dates.py.
cdef enum:
    MONTH = 1
    DAY_OF_MONTH, WEEKDAY, TIME_OF_DAY

cdef struct Factor:
    Py_ssize_t column
    int64_t n_levels
    bint is_numeric
    const double* edges

cdef struct Slot:
    int64_t key  # -1 if the slot is empty
    int64_t row

cdef struct Lookup:
    const Factor* factors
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
    const Lookup* lookup

cdef struct Call:
    void* transformer
    Matrix X
    double* out
    void* pool


cdef inline double calendar_part(double seconds, int32_t part) noexcept nogil:
    """In the proleptic Gregorian calendar, with years that start in March to put leap days last."""
    if not fabs(seconds) < 1e15:
        return NAN
    cdef int64_t days = <int64_t>floor(seconds / DAY)
    if part == TIME_OF_DAY:
        return seconds - <double>days * DAY
    if part == WEEKDAY:
        return ((days + 3) % 7 + 7) % 7
    cdef int64_t of_era = ((days + 719468) % 146097 + 146097) % 146097  # 400 years
    cdef int64_t year = (of_era - of_era // 1460 + of_era // 36524 - of_era // 146096) // 365
    cdef int64_t of_year = of_era - (365 * year + year // 4 - year // 100)
    cdef int64_t month = (5 * of_year + 2) // 153
    if part == MONTH:
        return (month + 2) % 12 + 1
    return of_year - (153 * month + 2) // 5 + 1


cdef inline uint64_t slot_of(int64_t key, int32_t shift) noexcept nogil:
    return <uint64_t>key * 0x9E3779B97F4A7C15ULL >> shift


cdef inline int64_t level_of(const Factor* factor, double value) noexcept nogil:
    """A binary search among a number's edges, with no branch to mispredict."""
    cdef int64_t half, low = 0, n = factor.n_levels - 2
    while n > 1:
        half = n // 2
        low += half * (value > factor.edges[low + half - 1])
        n -= half
    if n:
        low += value > factor.edges[low]
    return low + (value == value)


cdef void find_keys(
    const Lookup* lookup, const Matrix* X, Py_ssize_t start, Py_ssize_t n, int64_t* keys
) noexcept nogil:
    """Each row's levels as the digits of one number; -1 if a category is unseen."""
    cdef Py_ssize_t i, f
    cdef int64_t level
    cdef double value
    cdef Factor factor
    for i in range(n):
        keys[i] = 0
    for f in range(lookup.n_factors):
        factor = lookup.factors[f]
        for i in range(n):
            value = cell(X, start + i, factor.column)
            if factor.is_numeric:
                level = level_of(&factor, value)
            elif 0 <= value < factor.n_levels - 1:
                level = <int64_t>value + 1
            else:
                level = 0 if isnan(value) else -1
            keys[i] = -1 if (keys[i] | level) < 0 else keys[i] * factor.n_levels + level


cdef void find_rows(const Lookup* lookup, Py_ssize_t n, int64_t* keys) noexcept nogil:
    """Replace each key by its row of values."""
    cdef Py_ssize_t i
    if lookup.row_of_key:
        for i in range(n):
            keys[i] = lookup.row_of_key[keys[i] + 1]
        return
    cdef const Slot* slots = lookup.slots
    cdef uint64_t slot, mask = <uint64_t>-1 >> lookup.shift
    for i in range(n):
        slot = slot_of(keys[i], lookup.shift)
        while (slots[slot].key >= 0) & (slots[slot].key != keys[i]):
            slot = (slot + 1) & mask
        keys[i] = slots[slot].row if slots[slot].key >= 0 else lookup.last_row


cdef void look_up(
    const Lookup* lookup, const Matrix* X, Py_ssize_t start, Py_ssize_t n, double* out
) noexcept nogil:
    cdef int64_t[BLOCK] rows
    cdef Py_ssize_t i, feature
    cdef double value
    find_keys(lookup, X, start, n, rows)
    find_rows(lookup, n, rows)
    for feature in range(lookup.width):
        for i in range(n):
            out[i] = lookup.values[rows[i] * lookup.width + feature]
        if lookup.centred:
            for i in range(n):
                value = cell(X, start + i, lookup.centred.column)
                out[i] = NAN if isnan(value) else level_of(lookup.centred, value) - out[i]
        out += X.n_rows


cdef void block_job(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef const Call* call = <Call*>context
    cdef Py_ssize_t start = index * BLOCK, n = min(<Py_ssize_t>BLOCK, call.X.n_rows - start)
    if not (<ThreadPool>call.pool).cancelled(worker, n * (<Transformer>call.transformer).width):
        (<Transformer>call.transformer).transform_block(&call.X, start, n, call.out + start)


@cython.final
cdef class Transformer:
    """Makes features in the order in which they were added.

    Once they all are, any number of threads may use it at once.
    """

    cdef readonly Py_ssize_t width
    cdef Py_ssize_t n_columns, n_steps, room
    cdef Step* steps
    cdef list kept  # the arrays that the steps point into

    def __cinit__(self):
        self.kept = []

    def __dealloc__(self):
        free(self.steps)

    def add_number(self, Py_ssize_t column):
        self.append(Step(NUMBER, column, column, 0, NULL), 1)

    def add_date_part(self, Py_ssize_t column, int32_t part):
        self.append(Step(DATE_PART, column, column, part, NULL), 1)

    def add_relation(self, Py_ssize_t left, Py_ssize_t right, int32_t operation):
        self.append(Step(RELATION, left, right, operation, NULL), 1)

    def add_lookup(self, factors, const int64_t[::1] keys, values, centred=None):
        """The features are `values[place of the row's key]`, or the last row of `values`.

        With a `centred` factor they are its level less those.
        """
        cdef const float[:, ::1] table = np.ascontiguousarray(values)
        if table.shape[0] != keys.shape[0] + 1:
            raise ValueError("`values` has the wrong shape.")
        self.kept.append(table)
        cdef Lookup* lookup = <Lookup*>self.allocate(sizeof(Lookup))
        lookup.factors, lookup.n_factors = self.copy_factors(factors), len(factors)
        lookup.centred = NULL if centred is None else self.copy_factors([centred])
        lookup.values, lookup.width, lookup.last_row = &table[0, 0], table.shape[1], keys.shape[0]
        n_possible = 1
        for factor in factors:
            n_possible *= factor.n_levels
        if n_possible <= 8 * keys.shape[0] + 1024:
            self.list_keys(lookup, keys, n_possible)
        else:
            self.hash_keys(lookup, keys)
        self.append(Step(LOOKUP, 0, 0, 0, lookup), lookup.width)

    def transform(self, X, ThreadPool pool not None):
        """The features as [row, feature], laid out column by column."""
        if X.shape[1] < self.n_columns:
            raise ValueError("X lacks a column that the features are made from.")
        result = np.empty((self.width, X.shape[0]))
        cdef double[:, ::1] out = result
        cdef Call call = Call(<void*>self, as_matrix(X), &out[0, 0], <void*>pool)
        with nogil:
            pool.run(block_job, &call, count_blocks(call.X.n_rows, BLOCK))
        pool.check()
        return result.T

    cdef void transform_block(
        self, const Matrix* X, Py_ssize_t start, Py_ssize_t n, double* out
    ) noexcept nogil:
        cdef Py_ssize_t i, k
        cdef Step step
        for k in range(self.n_steps):
            step = self.steps[k]
            if step.kind == LOOKUP:
                look_up(step.lookup, X, start, n, out)
                out += step.lookup.width * X.n_rows
                continue
            for i in range(n):
                out[i] = cell(X, start + i, step.column)
            if step.kind == DATE_PART:
                for i in range(n):
                    out[i] = calendar_part(out[i], step.option)
            elif step.kind == RELATION:
                for i in range(n):
                    out[i] = relation(out[i], cell(X, start + i, step.other_column), step.option)
            out += X.n_rows

    cdef int append(self, Step step, Py_ssize_t width) except -1:
        cdef Step* steps
        if self.n_steps == self.room:
            steps = <Step*>realloc(self.steps, (2 * self.room + 8) * sizeof(Step))
            if not steps:
                raise MemoryError()
            self.steps, self.room = steps, 2 * self.room + 8
        self.steps[self.n_steps] = step
        self.n_steps += 1
        self.width += width
        self.n_columns = max(self.n_columns, step.column + 1, step.other_column + 1)
        return 0

    cdef void* allocate(self, Py_ssize_t n_bytes) except NULL:
        cdef uint64_t[::1] memory = np.zeros(n_bytes // 8 + 1, np.uint64)
        self.kept.append(memory)
        return &memory[0]

    cdef Factor* copy_factors(self, factors) except NULL:
        cdef Factor* copies = <Factor*>self.allocate(len(factors) * sizeof(Factor))
        cdef const double[::1] edges
        cdef Py_ssize_t f
        for f, factor in enumerate(factors):
            copies[f] = Factor(factor.column, factor.n_levels, factor.edges is not None, NULL)
            if factor.edges is not None:
                edges = np.ascontiguousarray(factor.edges, np.float64)
                self.kept.append(edges)
                copies[f].edges = &edges[0]
            self.n_columns = max(self.n_columns, copies[f].column + 1)
        return copies

    cdef int list_keys(
        self, Lookup* lookup, const int64_t[::1] keys, Py_ssize_t n_possible
    ) except -1:
        cdef int32_t* row_of_key = <int32_t*>self.allocate((n_possible + 1) * sizeof(int32_t))
        cdef Py_ssize_t i
        for i in range(n_possible + 1):
            row_of_key[i] = <int32_t>lookup.last_row
        for i in range(keys.shape[0]):
            row_of_key[keys[i] + 1] = <int32_t>i
        lookup.row_of_key = row_of_key
        return 0

    cdef int hash_keys(self, Lookup* lookup, const int64_t[::1] keys) except -1:
        cdef int32_t bits = (<object>(2 * keys.shape[0] + 1)).bit_length()
        cdef Py_ssize_t i, n_slots = <Py_ssize_t>1 << bits
        cdef Slot* slots = <Slot*>self.allocate(n_slots * sizeof(Slot))
        cdef uint64_t slot
        for i in range(n_slots):
            slots[i].key = -1
        for i in range(keys.shape[0]):
            slot = slot_of(keys[i], 64 - bits)
            while slots[slot].key >= 0:
                slot = (slot + 1) & (n_slots - 1)
            slots[slot] = Slot(keys[i], i)
        lookup.slots, lookup.shift = slots, 64 - bits
        return 0
