"""From an encoded table to the bins of its numbers, a block of rows at a time, within the cache."""

import numpy as np

cimport cython
from libc.math cimport NAN
from libc.stdint cimport uint8_t, uint64_t, uintptr_t

from ..bins cimport PaddedLookup, bin_column, fill_lookup
from ..common cimport MISSING_BIN, N_BINS, Matrix, count_blocks
from ..thread_pool cimport ThreadPool
from .features cimport BLOCK, Transformer
from .types cimport hash_cell

cdef struct Call:
    void* binner
    Matrix X
    const uintptr_t* columns
    uint64_t* keys
    double* scratch  # [thread, feature, row]
    void* pool


cdef void block_job(void* context, Py_ssize_t index, int worker) noexcept nogil:
    (<FeatureBinner>(<Call*>context).binner).bin_block(<Call*>context, index * BLOCK, worker)


@cython.final
cdef class FeatureBinner:
    """`edges` are those of each feature. In the hashes, features are numbered from `first`."""

    cdef Transformer transformer
    cdef uint64_t[::1] memory
    cdef PaddedLookup* lookups
    cdef uint64_t[:, ::1] hashes  # [feature, bin]

    def __cinit__(self, Transformer transformer not None, edges, Py_ssize_t first):
        if len(edges) != transformer.width or transformer.n_factors:
            raise ValueError("Each feature must be a number, and have its edges.")
        self.transformer, self.hashes = transformer, np.empty((len(edges), N_BINS), np.uint64)
        self.memory = np.empty(len(edges) * sizeof(PaddedLookup) // 8 + 1, np.uint64)
        self.lookups = <PaddedLookup*>&self.memory[0]
        cdef Py_ssize_t f, k
        for f in range(transformer.width):
            fill_lookup(self.lookups + f, edges[f])
            for k in range(N_BINS):
                self.hashes[f, k] = hash_cell(first + f, NAN if k == MISSING_BIN else <double>k)

    def bin(self, X, columns, uint64_t[::1] keys, ThreadPool pool not None):
        """Fill each feature's column of bins, and add a hash of each bin to its row's key."""
        cdef Py_ssize_t f, width = self.transformer.width
        if [len(one) for one in (keys, *columns)] != [len(X)] * (width + 1):
            raise ValueError("The arrays do not agree.")
        cdef uint8_t[::1] column
        cdef uintptr_t[::1] addresses = np.empty(width, np.uintp)
        for f in range(width):
            column = columns[f]
            addresses[f] = <uintptr_t>&column[0]
        cdef double[::1] scratch = np.empty(pool.size * width * BLOCK)
        cdef Call call
        call.binner, call.X, call.columns = <void*>self, self.transformer.checked(X), &addresses[0]
        call.keys, call.scratch, call.pool = &keys[0], &scratch[0], <void*>pool
        with nogil:
            pool.run(block_job, &call, count_blocks(call.X.n_rows, BLOCK))
        pool.check()

    cdef void bin_block(self, const Call* call, Py_ssize_t start, int worker) noexcept nogil:
        cdef Py_ssize_t f, i, width = self.transformer.width
        cdef Py_ssize_t n = min(<Py_ssize_t>BLOCK, call.X.n_rows - start)
        cdef double* values = call.scratch + worker * width * BLOCK
        cdef Matrix rows = call.X
        cdef Matrix features = Matrix(<char*>values, n, width, 8, 8 * n, 8, NULL)
        cdef uint64_t* keys = call.keys + start
        cdef const uint64_t* hashes
        cdef uint8_t* bins
        if (<ThreadPool>call.pool).cancelled(worker, n * width):
            return
        rows.data, rows.n_rows = rows.data + start * rows.row_stride, n
        self.transformer.transform_block(&rows, 0, n, NULL, values)
        for f in range(width):
            bins, hashes = <uint8_t*>call.columns[f] + start, &self.hashes[f, 0]
            bin_column(&self.lookups[f].lookup, &features, f, 0, n, bins)
            for i in range(n):
                keys[i] += hashes[bins[i]]
