"""From an encoded table's columns to the features that CostBoost's trees split on."""

import numpy as np

cimport cython
from libc.math cimport NAN, fabs, floor
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcpy

from ..bins cimport BinLookup, PaddedLookup, bin_column, fill_lookup
from ..common cimport Matrix, as_matrix, column_at, count_blocks
from ..router cimport uses_avx2
from ..thread_pool cimport ThreadPool
from .types cimport relation

cdef extern from "gbdt/features.h" nogil:
    void cs_category_levels(bint, const double*, Py_ssize_t, double, int32_t*)

cdef enum:
    DAY = 86400

# As `CalendarPart` in _costboost/features/dates.py.
cdef enum:
    MONTH = 1
    DAY_OF_MONTH, WEEKDAY, TIME_OF_DAY

cdef struct Call:
    void* transformer
    Matrix X
    double* out
    int32_t* levels  # [thread, factor, row]
    Py_ssize_t n_levels  # of one thread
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


cdef void find_levels(
    const Factor* factor, const Matrix* X, Py_ssize_t start, Py_ssize_t n, int32_t* levels
) noexcept nogil:
    """0 for a missing value, and -1 for an unseen category."""
    cdef uint8_t[BLOCK] bins
    cdef double[BLOCK] copy
    cdef Py_ssize_t i
    if factor.intervals:
        bin_column(factor.intervals, X, factor.column, start, n, bins)
        for i in range(n):
            levels[i] = <uint8_t>(bins[i] + 1)
        return
    cs_category_levels(
        uses_avx2(), column_at(X, factor.column, start, n, copy), n, factor.n_levels - 1, levels
    )


cdef void find_keys(
    const Lookup* lookup, const int32_t* levels, Py_ssize_t n, int64_t* keys
) noexcept nogil:
    """Each row's levels as the digits of one number; -1 if a category is unseen."""
    cdef const int32_t* own = levels + lookup.factors[0].place * n
    cdef Py_ssize_t i, f
    cdef int64_t n_levels
    for i in range(n):
        keys[i] = own[i]
    for f in range(1, lookup.n_factors):
        own, n_levels = levels + lookup.factors[f].place * n, lookup.factors[f].n_levels
        for i in range(n):
            keys[i] = (keys[i] * n_levels + own[i]) | (keys[i] | own[i]) >> 63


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
    const Lookup* lookup, const int32_t* levels, Py_ssize_t n, double* out, Py_ssize_t stride
) noexcept nogil:
    """`levels` is [factor, row], and each feature is `stride` after the last in `out`."""
    cdef int64_t[BLOCK] rows
    cdef Py_ssize_t i, feature, width = lookup.width
    cdef const float* values = lookup.values
    cdef const int32_t* centred
    find_keys(lookup, levels, n, rows)
    find_rows(lookup, n, rows)
    for feature in range(width):
        for i in range(n):
            out[i] = values[rows[i] * width + feature]
        if lookup.centred:
            centred = levels + lookup.centred.place * n
            for i in range(n):
                out[i] = centred[i] - out[i] if centred[i] else NAN
        out += stride


cdef void block_job(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef const Call* call = <Call*>context
    cdef Py_ssize_t start = index * BLOCK, n = min(<Py_ssize_t>BLOCK, call.X.n_rows - start)
    if not (<ThreadPool>call.pool).cancelled(worker, n * (<Transformer>call.transformer).width):
        (<Transformer>call.transformer).transform_block(
            &call.X, start, n, call.levels + worker * call.n_levels, call.out + start
        )


@cython.final
cdef class Transformer:
    """Makes features in the order in which they were added.

    Once they all are, any number of threads may use it at once.
    """

    def __cinit__(self):
        self.kept, self.factors = [], {}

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
        lookup.factors = <const Factor**>self.allocate(len(factors) * sizeof(void*))
        for factor in factors:
            lookup.factors[lookup.n_factors] = self.add_factor(factor)
            lookup.n_factors += 1
        if centred is not None:
            lookup.centred = self.add_factor(centred)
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
        result = np.empty((self.width, X.shape[0]))
        cdef double[:, ::1] out = result
        cdef Call call
        call.transformer, call.X, call.out = <void*>self, self.checked(X), &out[0, 0]
        call.pool, call.n_levels = <void*>pool, self.n_factors * min(call.X.n_rows, BLOCK)
        call.levels = <int32_t*>malloc((pool.size * call.n_levels + 1) * sizeof(int32_t))
        if not call.levels:
            raise MemoryError()
        with nogil:
            pool.run(block_job, &call, count_blocks(call.X.n_rows, BLOCK))
        free(call.levels)
        pool.check()
        return result.T

    cdef Matrix checked(self, X) except *:
        if X.shape[1] < self.n_columns or X.itemsize == 1:
            raise ValueError("X lacks a column that the features are made from.")
        return as_matrix(X)

    cdef void transform_block(
        self, const Matrix* X, Py_ssize_t start, Py_ssize_t n, int32_t* levels, double* out
    ) noexcept nogil:
        cdef double[BLOCK] copy
        cdef const double* values
        cdef const double* others
        cdef const Factor* factor
        cdef Py_ssize_t i, k
        cdef Step step
        for k in range(self.n_steps):
            step = self.steps[k]
            if step.kind == LEVELS:
                factor = <const Factor*>step.details
                find_levels(factor, X, start, n, levels + factor.place * n)
                continue
            if step.kind == LOOKUP:
                look_up(<const Lookup*>step.details, levels, n, out, X.n_rows)
                out += (<const Lookup*>step.details).width * X.n_rows
                continue
            values = column_at(X, step.column, start, n, out)
            if step.kind == DATE_PART:
                for i in range(n):
                    out[i] = calendar_part(values[i], step.option)
            elif step.kind == RELATION:
                others = column_at(X, step.other_column, start, n, copy)
                for i in range(n):
                    out[i] = relation(values[i], others[i], step.option)
            elif values != out:
                memcpy(out, values, n * sizeof(double))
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

    cdef const Factor* add_factor(self, given) except NULL:
        """Several lookups may share one."""
        key = given.column, given.n_levels, None if given.edges is None else given.edges.tobytes()
        if key in self.factors:
            return <const Factor*><size_t>self.factors[key]
        cdef Factor* factor = <Factor*>self.allocate(sizeof(Factor))
        factor[0] = Factor(given.column, given.n_levels, NULL, self.n_factors)
        if given.edges is not None:
            factor.intervals = self.make_intervals(np.ascontiguousarray(given.edges, np.float64))
        self.append(Step(LEVELS, factor.column, 0, 0, factor), 0)
        self.factors[key] = <size_t>factor
        self.n_factors += 1
        return factor

    cdef const BinLookup* make_intervals(self, const double[::1] given) except NULL:
        cdef PaddedLookup* padded = <PaddedLookup*>self.allocate(sizeof(PaddedLookup))
        fill_lookup(padded, given)
        return &padded.lookup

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
