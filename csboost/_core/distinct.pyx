"""Adds up amounts by a column's values. Where those are few, hashing is far faster than sorting."""

import numpy as np

from libc.stdint cimport int16_t, uint64_t
from libc.string cimport memcpy, memset

cdef enum:
    BITS = 13
    MOST_VALUES = 1 << (BITS - 2)


def sum_by_few_values(const double[:] column, const double[:, ::1] amounts):
    """The known values as they first appear, and the sums of `amounts`, which is [kind, row].

    The sums are [value, kind]. None if the values are many.
    """
    if amounts.shape[1] != column.shape[0]:
        raise ValueError("The arrays differ in their rows.")
    found, totals = np.empty(MOST_VALUES), np.zeros((MOST_VALUES, amounts.shape[0]))
    cdef double[::1] values = found
    cdef double[:, ::1] sums = totals
    cdef int16_t[1 << BITS] places
    cdef Py_ssize_t i, kind, n = 0
    cdef uint64_t slot
    cdef double value
    with nogil:
        memset(places, -1, sizeof(places))
        for i in range(column.shape[0]):
            value = column[i] + 0.0  # -0 becomes 0
            if value != value:
                continue
            memcpy(&slot, &value, sizeof(double))
            slot = (slot ^ slot >> 32) * 0x9E3779B97F4A7C15ULL >> (64 - BITS)
            while places[slot] >= 0 and values[places[slot]] != value:
                slot = (slot + 1) % (1 << BITS)
            if places[slot] < 0:
                if n == MOST_VALUES:
                    n = -1
                    break
                places[slot], values[n] = <int16_t>n, value
                n += 1
            for kind in range(amounts.shape[0]):
                sums[places[slot], kind] += amounts[kind, i]
    return None if n < 0 else (found[:n], totals[:n])
