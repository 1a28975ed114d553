"""Bins of the sorted columns that lose nothing: a bin can be opened to see each of its values.

A bin holds either one value, however often it occurs, or a short run of values that occur once.
So the count of its rows at a node also gives the count of distinct values, which rule 4 needs.
"""

import numpy as np

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memset

from ..common cimport count_blocks

cdef extern from "platform.h" nogil:
    void cs_prefetch(const void* at)

cdef enum:
    AHEAD = 24  # items between asking for their codes and using them
    MAX_SHIFT = 9
    MAX_RUN = 1 << MAX_SHIFT
    FEW_VALUES = 256  # a column with no more has a bin for each


cdef inline bint is_member(const uint64_t* members, uint32_t row) noexcept nogil:
    return members[row >> 6] >> (row & 63) & 1


cdef const double* open_bin(const Coarse* coarse, Py_ssize_t group) noexcept nogil:
    cdef const Occupied* found = <const Occupied*>coarse
    cdef const int64_t* by_row = found.sums.by_row
    cdef double* within = found.within
    cdef double unit = found.sums.unit
    cdef double first = found.below[2 * group - 2], second = found.below[2 * group - 1]
    cdef const uint64_t* members = found.sums.members
    cdef const uint32_t* entries = found.entries
    cdef uint32_t[MAX_RUN] rows
    cdef uint32_t row
    cdef Py_ssize_t i, n = 0
    cdef int64_t weight, negative, firsts = 0, seconds = 0
    if found.ends[group] - found.ends[group - 1] == 1:
        return found.below + 2 * group
    for i in range(found.starts[found.bins[group]], found.starts[found.bins[group] + 1]):
        rows[n] = row = entries[i] >> 1
        n += is_member(members, row)
    for i in range(n - 1):
        weight = by_row[rows[i]]
        negative = weight & -<int64_t>(weight < 0)
        firsts += weight - negative
        seconds -= negative
        within[2 * i], within[2 * i + 1] = first + firsts * unit, second + seconds * unit
    within[2 * n - 2], within[2 * n - 1] = found.below[2 * group], found.below[2 * group + 1]
    return within


def bin_sorted(lists, const int32_t[::1] lengths, const int32_t[::1] n_categories):
    """The bins of a Sample's `lists`, or None if they would be too many to save time."""
    cdef ValueBins bins = ValueBins()
    cdef Py_ssize_t j, n_columns = lists.shape[0], n_rows = lists.shape[1]
    bins.lists = lists
    # Runs of about a third of the root of the rows balance summing the bins against opening some.
    bins.shift = min(max((int(n_rows).bit_length() - 2) // 2, 2), MAX_SHIFT)
    cdef Py_ssize_t n_bundles = count_blocks(n_columns, BUNDLE)
    bins.first_bin = np.zeros(n_bundles * BUNDLE + 1, np.int64)
    bins.is_coarse = np.zeros(n_bundles * BUNDLE, np.int32)
    cdef Py_ssize_t n_bins, n_merged, n_coarse = 0
    with nogil:
        for j in range(n_columns):
            n_bins = bins.cut_column(j, lengths[j], False, False)
            if n_bins > min(<Py_ssize_t>FEW_VALUES, n_rows // 8) and not n_categories[j]:
                n_merged = bins.cut_column(j, lengths[j], True, False)
                bins.is_coarse[j], n_bins = n_merged < n_bins, n_merged
            n_coarse += bins.is_coarse[j]
            bins.max_bins = max(bins.max_bins, n_bins + 1)
            bins.first_bin[j + 1] = bins.first_bin[j] + n_bins + 1
        for j in range(n_columns, n_bundles * BUNDLE):  # one bin for a column that pads a bundle
            bins.first_bin[j + 1] = bins.first_bin[j] + 1
    n_bins, bins.any_coarse = bins.first_bin[n_bundles * BUNDLE], n_coarse > 0
    # A node with fewer rows is faster on lists of its own.
    bins.min_rows = (n_bins + (4 * n_coarse << bins.shift)) // n_columns + 16
    if 4 * bins.min_rows > n_rows or bins.max_bins >> (31 - bins.shift):
        return None
    bins.codes = np.zeros((n_bundles, n_rows, BUNDLE), np.uint32)
    bins.starts, bins.n_values = np.empty(n_bins, np.int32), np.empty(n_bins, np.uint16)
    for j in range(n_columns):
        PyErr_CheckSignals()
        with nogil:
            bins.cut_column(j, lengths[j], bins.is_coarse[j], True)
    return bins


@cython.final
cdef class ValueBins:
    """Made by `bin_sorted`. It sums the weights of two classes."""

    cdef Py_ssize_t cut_column(
        self, Py_ssize_t column, Py_ssize_t length, bint merges, bint writes
    ) noexcept nogil:
        """Count a column's bins and, if `writes`, record them."""
        cdef const uint32_t* entries = &self.lists[column, 0]
        cdef Py_ssize_t rank, at, n = 0, first = self.first_bin[column]
        cdef int32_t place = 0, last_place = (1 << self.shift) - 1
        cdef bint alone, is_run = False
        if not merges and not writes:
            for rank in range(length):
                n += entries[rank] & 1
            return n
        cdef uint32_t* codes = self.codes_of(column) if writes else NULL
        if writes and length < self.codes.shape[1]:
            for rank in range(self.codes.shape[1]):
                codes[BUNDLE * rank] = (self.first_bin[column + 1] - first - 1) << self.shift
        for rank in range(length):
            if entries[rank] & 1:
                alone = merges and (rank + 1 == length or entries[rank + 1] & 1)
                place = place + 1 if alone and is_run and place < last_place else 0
                n, is_run = n + (place == 0), alone
                if writes:
                    at = first + n - 1
                    self.starts[at], self.n_values[at] = <int32_t>(rank - place), place + 1
            if writes:
                codes[BUNDLE * <Py_ssize_t>(entries[rank] >> 1)] = ((n - 1) << self.shift) + place
        if writes:
            self.starts[first + n] = <int32_t>length
        return n

    cdef uint32_t* codes_of(self, Py_ssize_t column) noexcept nogil:
        """Those of the rows are BUNDLE apart."""
        return &self.codes[column // BUNDLE, 0, column % BUNDLE]

    cdef void clear(self, const Sums* sums, Py_ssize_t bundle) noexcept nogil:
        cdef Py_ssize_t first = self.first_bin[BUNDLE * bundle]
        cdef Py_ssize_t n = self.first_bin[BUNDLE * (bundle + 1)] - first
        memset(sums.weights + 2 * first, 0, 2 * n * sizeof(int64_t))
        memset(sums.counts + first, 0, n * sizeof(int32_t))

    cdef void add(
        self,
        const Sums* sums,
        Py_ssize_t bundle,
        const Item* items,
        const int64_t* units,
        Py_ssize_t n,
        int32_t sign,
    ) noexcept nogil:
        """Add rows, or take them away if `sign` is -1. `units` are their weights times `sign`."""
        cdef const uint32_t* codes = &self.codes[bundle, 0, 0]
        cdef const uint32_t* row
        cdef int64_t* weights
        cdef int64_t* all_weights = sums.weights
        cdef int32_t* counts = sums.counts
        cdef Py_ssize_t[BUNDLE] first, at
        cdef Py_ssize_t i, k
        cdef int64_t unit
        cdef int32_t shift = self.shift
        cdef bint counted = False
        for k in range(BUNDLE):
            first[k] = self.first_bin[BUNDLE * bundle + k]
            counted |= self.is_coarse[BUNDLE * bundle + k]
        for i in range(n):
            cs_prefetch(codes + BUNDLE * <Py_ssize_t>items[min(i + AHEAD, n - 1)].row)
            row = codes + BUNDLE * <Py_ssize_t>items[i].row
            weights, unit = all_weights + items[i].label, units[i]
            for k in range(BUNDLE):
                at[k] = first[k] + (row[k] >> shift)
            for k in range(BUNDLE):
                weights[2 * at[k]] += unit
            if counted:
                for k in range(BUNDLE):
                    counts[at[k]] += sign

    cdef Py_ssize_t gather(self, const Sums* sums, Py_ssize_t column, Occupied* out) noexcept nogil:
        """Write the running class weights after each occupied bin; return how many there are."""
        cdef Py_ssize_t at, n = 0, first = self.first_bin[column]
        cdef Py_ssize_t n_bins = self.first_bin[column + 1] - first - 1
        cdef const int64_t* weights = sums.weights + 2 * first
        cdef const int32_t* counts = sums.counts + first
        cdef const uint16_t* n_values = &self.n_values[first]
        cdef double* below = out.below
        cdef int32_t* bins = out.bins
        cdef int32_t* ends = out.ends
        cdef double unit = sums.unit
        cdef int64_t firsts = 0, seconds = 0
        cdef int32_t end = -1
        out.sums, out.entries, out.starts = sums, &self.lists[column, 0], &self.starts[first]
        out.coarse.ends = ends if self.is_coarse[column] else NULL
        out.coarse.open = open_bin
        for at in range(n_bins):
            bins[n] = <int32_t>at
            n += (weights[2 * at] | weights[2 * at + 1]) != 0
        for at in range(n):
            firsts += weights[2 * <Py_ssize_t>bins[at]]
            seconds += weights[2 * <Py_ssize_t>bins[at] + 1]
            below[2 * at], below[2 * at + 1] = firsts * unit, seconds * unit
        for at in range(n if self.is_coarse[column] else 0):
            end += min(counts[bins[at]], <int32_t>n_values[bins[at]])
            ends[at] = end
        return n

    cdef int32_t row_with(self, const Occupied* found, Py_ssize_t value) noexcept nogil:
        """Some row of the table that has the node's distinct value of this number."""
        cdef Py_ssize_t group = value, rank
        if found.coarse.ends:
            group = 0
            while found.ends[group] < value:
                group += 1
        rank = found.starts[found.bins[group]]
        if not found.coarse.ends:
            return found.entries[rank] >> 1
        value -= found.ends[group - 1]
        while True:
            value -= is_member(found.sums.members, found.entries[rank] >> 1)
            if not value:
                return found.entries[rank] >> 1
            rank += 1
