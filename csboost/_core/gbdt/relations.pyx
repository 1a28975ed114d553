"""Tests whether a difference, ratio or product of two columns explains a model's residuals."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from ..router cimport uses_avx2
from ..thread_pool cimport ThreadPool
from .evidence cimport Derivatives, Evidence, add_evidence, z_score
from .types cimport relation

cdef extern from "gbdt/relations.h" nogil:
    enum:
        N_EDGES "CS_N_EDGES"
        N_PLACING "CS_N_PLACING"
    void cs_relation_edges(bint, const float*, int32_t, float*)
    void cs_relation_cells(bint, const double*, Py_ssize_t, const float*, uint8_t*)

cdef enum:
    N_CELLS = N_EDGES + 2  # the last is for missing values
    MAX_SLOTS = 16
    BLOCK = 512


cdef void find_edges(
    const double* left, const double* right, int32_t operation, Py_ssize_t n, float* edges
) noexcept nogil:
    cdef float[N_PLACING] known
    cdef Py_ssize_t i = 0
    cdef int32_t n_known = 0
    while i < n and n_known < N_PLACING:
        known[n_known] = <float>relation(left[i], right[i], operation)
        n_known += known[n_known] == known[n_known]
        i += 1
    cs_relation_edges(uses_avx2(), known, n_known, edges)


cdef void find_cells(
    const double* left, const double* right, int32_t operation, Py_ssize_t n, uint8_t* cells
) noexcept nogil:
    cdef float[N_EDGES] edges
    cdef double[BLOCK] values
    cdef Py_ssize_t i, size, start = 0
    find_edges(left, right, operation, n, edges)
    while start < n:
        size = min(n - start, <Py_ssize_t>BLOCK)
        for i in range(size):
            values[i] = relation(left[start + i], right[start + i], operation)
        cs_relation_cells(uses_avx2(), values, size, edges, cells + start)
        start += size


def relation_cells(const double[:, ::1] columns, int left, int right, int32_t operation):
    """Each row's interval of one relation. `columns` is [column, row], in a random order."""
    result = np.empty(columns.shape[1], np.uint8)
    cdef uint8_t[::1] cells = result
    find_cells(&columns[left, 0], &columns[right, 0], operation, columns.shape[1], &cells[0])
    return result


def relation_gains(columns, candidates, slots, sees, derivatives, l2, ThreadPool pool not None):
    """For each (left, right, operation), the z-score of `crossing_gains` for its intervals.

    `derivatives` is [row, (gradient, hessian)], and `sees` is [slot, slot].
    """
    if len(sees) > MAX_SLOTS or not len(slots) == len(derivatives) == columns.shape[1]:
        raise ValueError("The arrays do not agree.")
    cdef _Candidates work = _Candidates()
    work.columns, work.candidates, work.derivatives = columns, candidates, derivatives
    work.slots, work.sees, work.l2 = slots, np.array(sees, np.float64), l2
    work.cells = np.empty((pool.size, len(slots)), np.uint8)
    work.gains = gains = np.zeros(len(candidates))
    with nogil:
        pool.run(candidate_job, <void*>work, work.candidates.shape[0])
    pool.check()
    return gains


cdef void candidate_job(void* work, Py_ssize_t place, int worker) noexcept nogil:
    (<_Candidates>work).score(place, worker)


@cython.final
cdef class _Candidates:
    cdef const double[:, ::1] columns, derivatives, sees
    cdef const int32_t[:, ::1] candidates
    cdef const uint8_t[::1] slots
    cdef double l2
    cdef uint8_t[:, ::1] cells  # [thread, row]
    cdef double[::1] gains

    cdef void score(self, Py_ssize_t place, int worker) noexcept nogil:
        cdef Py_ssize_t i, cell, slot, n = self.slots.shape[0], n_slots = self.sees.shape[0]
        cdef const int32_t* candidate = &self.candidates[place, 0]
        cdef const uint8_t* slots = &self.slots[0]
        cdef const Derivatives* derivatives = <const Derivatives*>&self.derivatives[0, 0]
        cdef Derivatives own, total
        cdef uint8_t* cells = &self.cells[worker, 0]
        cdef Derivatives[N_CELLS][MAX_SLOTS] sums
        cdef Evidence found = Evidence(0, 0)
        find_cells(
            &self.columns[candidate[0], 0], &self.columns[candidate[1], 0], candidate[2], n, cells
        )
        memset(sums, 0, sizeof(sums))
        for i in range(n):
            own, total = derivatives[i], sums[cells[i]][slots[i]]
            sums[cells[i]][slots[i]] = Derivatives(
                total.gradient + own.gradient, total.hessian + own.hessian
            )
        for cell in range(N_CELLS):
            for slot in range(n_slots):
                add_evidence(
                    &found, sums[cell][slot], sums[cell], &self.sees[slot, 0], n_slots, self.l2
                )
        self.gains[place] = z_score(found)
