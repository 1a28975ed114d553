"""Adding up the evidence of the rules that each row takes (reference/HPWR.md, step 7).

The list of rules is walked once for 64 rows, which are the bits of a word.
"""

import numpy as np

from libc.stdint cimport int32_t, uint64_t

from ..common cimport count_blocks
from ..thread_pool cimport ThreadPool

cdef extern from *:
    """
    #ifndef _WIN32
    #define cs_lowest_bit(word) __builtin_ctzll(word)
    #else
    #include <intrin.h>
    static int cs_lowest_bit(unsigned long long word) {
        unsigned long at;
        if (_BitScanForward(&at, (unsigned long)word)) return (int)at;
        _BitScanForward(&at, (unsigned long)(word >> 32));
        return (int)at + 32;
    }
    #endif
    """
    int cs_lowest_bit(uint64_t word) noexcept nogil

cdef enum:
    WORD = 64
    # Sums over rows are made block by block, so that they do not depend on the number of threads.
    BLOCK = 16 * WORD

cdef struct Call:
    const int32_t* items  # [row, column]
    const int32_t* conditions  # [rule, width]
    const int32_t* columns  # [item]
    const double* evidence  # [rule, class]
    const double* weights  # [row], or NULL
    Py_ssize_t n_rows, n_columns, n_items, n_rules, width, n_classes, scratch_size
    double* scores  # [row, class]
    double* credit  # [block, column]
    uint64_t* scratch
    void* pool


cdef void match_word(
    const Call* call, Py_ssize_t start, Py_ssize_t n, uint64_t* having, double* credit
) noexcept nogil:
    """`having`, 0 before and after, holds the rows with each item and then each column taken."""
    cdef uint64_t* taken = having + call.n_items
    cdef const int32_t* cells = call.items + start * call.n_columns
    cdef const int32_t* condition
    cdef const double* evidence
    cdef Py_ssize_t i, j, k, rule, size
    cdef double weight, strength
    cdef uint64_t rows
    for i in range(n):
        for j in range(call.n_columns):
            having[cells[i * call.n_columns + j]] |= (<uint64_t>1) << i
    for rule in range(call.n_rules):
        condition, size, rows = call.conditions + rule * call.width, 0, ~(<uint64_t>0)
        while rows and size < call.width and condition[size] >= 0:
            rows &= having[condition[size]] & ~taken[call.columns[condition[size]]]
            size += 1
        if not rows:
            continue
        for j in range(size):
            taken[call.columns[condition[j]]] |= rows
        evidence, weight, strength = call.evidence + rule * call.n_classes, 0, 0
        while rows:
            i = start + cs_lowest_bit(rows)
            rows &= rows - 1
            for k in range(call.n_classes):
                call.scores[i * call.n_classes + k] += evidence[k]
            if call.weights:
                weight += call.weights[i]
        if call.weights:
            for k in range(call.n_classes):
                strength = max(strength, evidence[k])
            for j in range(size):
                credit[call.columns[condition[j]]] += weight * strength / size
    for i in range(n * call.n_columns):
        having[cells[i]] = 0
    for j in range(call.n_columns):
        taken[j] = 0


cdef void block_job(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef const Call* call = <Call*>context
    cdef Py_ssize_t start = index * BLOCK, stop = min(start + BLOCK, call.n_rows)
    cdef uint64_t* having = call.scratch + worker * call.scratch_size
    cdef double* credit = call.credit + index * call.n_columns
    while start < stop:
        if (<ThreadPool>call.pool).cancelled(worker, call.n_rules + WORD * call.n_columns):
            return
        match_word(call, start, min(WORD, stop - start), having, credit)
        start += WORD


def add_evidence(
    const int32_t[:, ::1] items,
    const int32_t[::1] columns,
    const int32_t[:, ::1] conditions,
    const double[:, ::1] evidence,
    double[:, ::1] scores,
    const double[::1] weights,
    ThreadPool pool not None,
):
    """Add to each row's scores the evidence of the rules that it takes.

    Returns how much evidence each column gave to rows with these weights; 0 if they are None.
    """
    cdef Call call
    call.n_rows, call.n_columns, call.n_items = items.shape[0], items.shape[1], columns.shape[0]
    call.n_rules, call.width = conditions.shape[0], conditions.shape[1]
    call.n_classes = scores.shape[1]
    if scores.shape[0] != call.n_rows or evidence.shape[1] != call.n_classes:
        raise ValueError("`scores` has the wrong shape.")
    if call.n_rules == 0:
        return np.zeros(call.n_columns)
    if (
        evidence.shape[0] != call.n_rules
        or np.max(conditions) >= call.n_items
        or np.min(conditions[:, 0]) < 0
        or np.max(columns) >= call.n_columns
    ):
        raise ValueError("The rules do not fit the items.")
    # The spare cache line keeps one thread's words apart from the next one's.
    call.scratch_size = call.n_items + call.n_columns + 8
    by_block = np.zeros((count_blocks(call.n_rows, BLOCK), call.n_columns))
    cdef double[:, ::1] credit = by_block
    cdef uint64_t[::1] scratch = np.zeros(pool.size * call.scratch_size, np.uint64)
    call.items, call.columns, call.conditions = &items[0, 0], &columns[0], &conditions[0, 0]
    call.evidence, call.scores, call.credit = &evidence[0, 0], &scores[0, 0], &credit[0, 0]
    call.scratch, call.pool, call.weights = &scratch[0], <void*>pool, NULL
    if weights is not None:
        call.weights = &weights[0]
    with nogil:
        pool.run(block_job, &call, credit.shape[0])
    pool.check()
    return by_block.sum(axis=0)
