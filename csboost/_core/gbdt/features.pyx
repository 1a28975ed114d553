"""From an encoded table's columns to the features that CostBoost's trees split on."""

import numpy as np

cimport cython
from libc.math cimport NAN, fabs, floor, isnan
from libc.stdint cimport int32_t, int64_t, uint64_t

from ..common cimport Matrix, as_matrix, cell, count_blocks
from ..thread_pool cimport ThreadPool

cdef enum:
    BLOCK = 512
    DAY = 86400

# As `Part` in _tree/features.py.
cdef enum:
    VALUE, MONTH, DAY_OF_MONTH, WEEKDAY, TIME_OF_DAY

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


cdef void block_job(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef const Call* call = <Call*>context
    cdef Py_ssize_t start = index * BLOCK, n = min(<Py_ssize_t>BLOCK, call.X.n_rows - start)
    if not (<ThreadPool>call.pool).cancelled(worker, n * (<Transformer>call.transformer).width):
        (<Transformer>call.transformer).transform_block(&call.X, start, n, call.out + start)


@cython.final
cdef class Transformer:
    """A `FeatureMap`, ready for rows. Any number of threads may use one at once."""

    cdef readonly Py_ssize_t width
    cdef Py_ssize_t n_columns
    cdef const int32_t[:, ::1] numbers  # (column, part)
    cdef const int64_t[:, ::1] factors  # (column, levels, first edge or -1 for categories)
    cdef const double[::1] edges
    # (first factor, factors, first slot, shift, first value, width, keys, is centred)
    cdef const int64_t[:, ::1] encodings
    cdef int64_t[:, ::1] slots  # hash tables of (key, row of values), with -1 for no key
    cdef const float[::1] values

    def __cinit__(self, numbers, encodings):
        factors, edges, layout, values = [], [], [], [np.empty(0, np.float32)]
        n_slots = n_values = 0
        for encoding in encodings:
            n_keys, width = len(encoding.keys), encoding.values.shape[1]
            bits = (2 * n_keys + 1).bit_length()
            layout.append(
                (len(factors), len(encoding.factors), n_slots, 64 - bits, n_values, width, n_keys)
                + (encoding.centred is not None,)
            )
            for factor in filter(None, [*encoding.factors, encoding.centred]):
                is_binned = factor.edges is not None
                factors.append((factor.column, factor.n_levels, len(edges) if is_binned else -1))
                edges.extend(factor.edges if is_binned else ())
            values.append(encoding.values.ravel())
            n_slots, n_values = n_slots + (1 << bits), n_values + encoding.values.size
        self.numbers = np.array(numbers, np.int32).reshape(-1, 2)
        self.factors = np.array(factors, np.int64).reshape(-1, 3)
        self.encodings = np.array(layout, np.int64).reshape(-1, 8)
        self.edges, self.values = np.array(edges, np.float64), np.concatenate(values)
        self.slots = np.full((n_slots, 2), -1, np.int64)
        self.width = len(numbers) + sum([one[5] for one in layout])
        self.n_columns = 1 + max([one[0] for one in [*numbers, *factors]], default=-1)
        for number, encoding in enumerate(encodings):
            self.insert(number, encoding.keys)

    cdef void insert(self, Py_ssize_t number, const int64_t[::1] keys) noexcept:
        cdef int32_t shift = <int32_t>self.encodings[number, 3]
        cdef uint64_t slot, mask = <uint64_t>-1 >> shift
        cdef int64_t* slots = &self.slots[self.encodings[number, 2], 0]
        cdef Py_ssize_t i
        for i in range(keys.shape[0]):
            slot = slot_of(keys[i], shift)
            while slots[2 * slot] >= 0:
                slot = (slot + 1) & mask
            slots[2 * slot], slots[2 * slot + 1] = keys[i], i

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
        cdef Py_ssize_t i, j, k, f, width
        cdef double value
        cdef int64_t[BLOCK] rows
        cdef const float* values
        for j in range(self.numbers.shape[0]):
            for i in range(n):
                out[i] = cell(X, start + i, self.numbers[j, 0])
            for i in range(0 if self.numbers[j, 1] == VALUE else n):
                out[i] = calendar_part(out[i], self.numbers[j, 1])
            out += X.n_rows
        for j in range(self.encodings.shape[0]):
            self.find_keys(j, X, start, n, rows)
            self.look_up(j, n, rows)
            values, width = &self.values[self.encodings[j, 4]], self.encodings[j, 5]
            for k in range(width):
                for i in range(n):
                    out[i] = values[rows[i] * width + k]
                f = self.encodings[j, 0] + self.encodings[j, 1]
                for i in range(n * self.encodings[j, 7]):
                    value = cell(X, start + i, self.factors[f, 0])
                    out[i] = NAN if isnan(value) else self.level_of(f, value) - out[i]
                out += X.n_rows

    cdef inline int64_t level_of(self, Py_ssize_t factor, double value) noexcept nogil:
        """A binary search among a number's edges, with no branch to mispredict."""
        cdef const double* edges = &self.edges[self.factors[factor, 2]]
        cdef int64_t half, low = 0, n = self.factors[factor, 1] - 2
        while n > 1:
            half = n // 2
            low, n = low + half * (value > edges[low + half - 1]), n - half
        if n:
            low += value > edges[low]
        return low + (value == value)

    cdef void find_keys(
        self, Py_ssize_t number, const Matrix* X, Py_ssize_t start, Py_ssize_t n, int64_t* keys
    ) noexcept nogil:
        """Each row's levels as the digits of one number; negative if a category is unseen."""
        cdef Py_ssize_t i, f, first = self.encodings[number, 0]
        cdef int64_t level, column, n_levels, first_edge
        cdef double value
        for i in range(n):
            keys[i] = 0
        for f in range(first, first + self.encodings[number, 1]):
            column, n_levels = self.factors[f, 0], self.factors[f, 1]
            first_edge = self.factors[f, 2]
            for i in range(n):
                value = cell(X, start + i, column)
                if first_edge >= 0:
                    level = self.level_of(f, value)
                elif 0 <= value < n_levels - 1:
                    level = <int64_t>value + 1
                else:
                    level = 0 if isnan(value) else -1
                keys[i] = -1 if (keys[i] | level) < 0 else keys[i] * n_levels + level

    cdef void look_up(self, Py_ssize_t number, Py_ssize_t n, int64_t* keys) noexcept nogil:
        """Replace each key by its row of values, which is the last if it is unknown."""
        cdef int32_t shift = <int32_t>self.encodings[number, 3]
        cdef uint64_t slot, mask = <uint64_t>-1 >> shift
        cdef const int64_t* slots = &self.slots[self.encodings[number, 2], 0]
        cdef int64_t unknown = self.encodings[number, 6]
        cdef Py_ssize_t i
        for i in range(n):
            slot = slot_of(keys[i], shift)
            while (slots[2 * slot] >= 0) & (slots[2 * slot] != keys[i]):
                slot = (slot + 1) & mask
            keys[i] = slots[2 * slot + 1] if slots[2 * slot] >= 0 else unknown
