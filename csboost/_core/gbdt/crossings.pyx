"""Tests whether the joint levels of some columns explain a model's residuals."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from ..thread_pool cimport ThreadPool
from .evidence cimport Derivatives, Evidence, add_evidence, z_score


cdef void factor_job(void* groups, Py_ssize_t place, int worker) noexcept nogil:
    (<_Groups>groups).score(place, worker)


def crossing_gains(
    first, levels, factors, n_levels, slots, sees, derivatives, double l2, ThreadPool pool not None
):
    """For each of the `factors`, the z-score of the step that each row would take from the rows
    that share both its level of that factor and its level in `first`.

    `levels` is [factor, row], below `n_levels`. `derivatives` is [(gradient, hessian), row], and
    `sees` is [slot, slot].
    """
    cdef _Groups groups = _Groups(first, slots, derivatives)
    groups.levels, groups.factors, groups.n_levels = levels, factors, n_levels
    groups.sees, groups.l2, groups.pool = np.array(sees, np.float64), l2, pool
    groups.gains = gains = np.zeros(len(factors))
    with nogil:
        pool.run(factor_job, <void*>groups, groups.factors.shape[0])
    pool.check()
    return gains


@cython.final
cdef class _Groups:
    """The rows in order of their first levels, less those that share theirs with no other."""

    cdef int32_t[::1] rows
    cdef const int32_t[::1] ends  # of each group among the rows
    cdef uint8_t[::1] slots
    cdef double[:, ::1] derivatives  # [row, (gradient, hessian)]
    cdef const int32_t[:, ::1] levels
    cdef const int32_t[::1] factors, n_levels
    cdef const double[:, ::1] sees
    cdef double l2
    cdef double[::1] gains
    cdef ThreadPool pool

    def __cinit__(
        self, const int32_t[::1] first, const uint8_t[::1] slots, const double[:, ::1] derivatives
    ):
        sizes = np.bincount(first)
        sizes[sizes == 1] = 0
        ends, n_rows = np.cumsum(sizes, dtype=np.int32), sizes.sum()
        self.ends = ends[sizes > 0]
        self.rows, self.slots = np.empty(n_rows, np.int32), np.empty(n_rows, np.uint8)
        self.derivatives = np.empty((n_rows, 2))
        cdef int32_t[::1] places = np.where(sizes > 0, ends - sizes, -1).astype(np.int32)
        cdef Py_ssize_t i, place
        for i in range(first.shape[0]):
            place = places[first[i]]
            if place >= 0:
                places[first[i]] += 1
                self.rows[place], self.slots[place] = <int32_t>i, slots[i]
                self.derivatives[place, 0] = derivatives[0, i]
                self.derivatives[place, 1] = derivatives[1, i]

    cdef void score(self, Py_ssize_t place, int worker) noexcept nogil:
        cdef Py_ssize_t factor = self.factors[place], n_slots = self.sees.shape[0]
        cdef Py_ssize_t i, group, stop, start = 0, n_cells = self.n_levels[factor] * n_slots
        cdef const int32_t* levels = &self.levels[factor, 0]
        cdef const Derivatives* own = <const Derivatives*>&self.derivatives[0, 0]
        cdef Evidence found = Evidence(0, 0)
        cdef Derivatives* sums
        if self.pool.cancelled(worker, self.rows.shape[0] * n_slots):
            return
        cdef Derivatives* table = <Derivatives*>calloc(n_cells, sizeof(Derivatives))
        if not table:
            self.pool.out_of_memory()
            return
        for group in range(self.ends.shape[0]):
            stop = self.ends[group]
            for i in range(start, stop):
                sums = table + levels[self.rows[i]] * n_slots + self.slots[i]
                sums.gradient += own[i].gradient
                sums.hessian += own[i].hessian
            # The rows of one cell take the same step, so the fewer of the two are visited.
            if n_cells < stop - start:
                for i in range(self.n_levels[factor]):
                    self.add_level(table + i * n_slots, &found)
                memset(table, 0, n_cells * sizeof(Derivatives))
            else:
                for i in range(start, stop):
                    self.add(table + levels[self.rows[i]] * n_slots, self.slots[i], own[i], &found)
                for i in range(start, stop):
                    table[levels[self.rows[i]] * n_slots + self.slots[i]] = Derivatives(0, 0)
            start = stop
        free(table)
        self.gains[place] = z_score(found)

    cdef inline void add_level(self, const Derivatives* by_slot, Evidence* found) noexcept nogil:
        cdef Py_ssize_t slot
        for slot in range(self.sees.shape[0]):
            if by_slot[slot].hessian > 0:
                self.add(by_slot, slot, by_slot[slot], found)

    cdef inline void add(
        self, const Derivatives* by_slot, Py_ssize_t slot, Derivatives own, Evidence* found
    ) noexcept nogil:
        add_evidence(found, own, by_slot, &self.sees[slot, 0], self.sees.shape[0], self.l2)
