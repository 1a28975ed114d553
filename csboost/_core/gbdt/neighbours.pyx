"""How near a row's nearest neighbours are in a column that was left out of the search for them."""

import numpy as np

cimport cython
from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memset

from ..router cimport uses_avx2
from ..thread_pool cimport ThreadPool

cdef extern from "gbdt/neighbours.h" nogil:
    void cs_add_gaps(bint, const double*, Py_ssize_t, double, double, int32_t, int32_t*, int32_t*)
    void cs_gap_of_nearest(bint, const int32_t*, const int32_t*, Py_ssize_t, int32_t, int32_t*)


def gaps_of_nearest(columns, weights, Py_ssize_t n_queries, widest, ThreadPool pool not None):
    """[query, column, half]: the gap to the nearest other point in each half of the points.

    `columns` is [column, point], in whole numbers, and the queries are the first points. A distance
    is the weighted sum of the gaps, none of which counts as more than `widest`.
    """
    if len(weights) != len(columns) or not 0 < n_queries <= columns.shape[1] // 2:
        raise ValueError("The arrays do not agree.")
    cdef _Search search = _Search()
    search.columns, search.weights, search.widest = columns, weights, widest
    search.scratch = np.empty((pool.size, len(columns) + 1, columns.shape[1]), np.int32)
    search.found = found = np.empty((n_queries, len(columns), 2), np.int32)
    with nogil:
        pool.run(query_job, <void*>search, n_queries)
    return found


cdef void query_job(void* search, Py_ssize_t query, int worker) noexcept nogil:
    (<_Search>search).answer(query, worker)


@cython.final
cdef class _Search:
    cdef const double[:, ::1] columns
    cdef const int32_t[::1] weights
    cdef double widest
    cdef int32_t[:, :, ::1] scratch  # for each thread, the gaps by column and then the distances
    cdef int32_t[:, :, ::1] found

    cdef void answer(self, Py_ssize_t query, int worker) noexcept nogil:
        cdef Py_ssize_t j, half, start
        cdef Py_ssize_t n_columns = self.columns.shape[0], n = self.columns.shape[1]
        cdef int32_t* distances = &self.scratch[worker, n_columns, 0]
        memset(distances, 0, n * sizeof(int32_t))
        for j in range(n_columns):
            cs_add_gaps(
                uses_avx2(), &self.columns[j, 0], n, self.columns[j, query], self.widest,
                self.weights[j], &self.scratch[worker, j, 0], distances
            )
        distances[query] = INT32_MAX
        for j in range(n_columns):
            for half in range(2):
                start = half * (n // 2)
                cs_gap_of_nearest(
                    uses_avx2(), distances + start, &self.scratch[worker, j, start], n // 2,
                    self.weights[j], &self.found[query, j, half]
                )
