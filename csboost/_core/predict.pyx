"""Scoring rows with a sequence of trees (rule 12)."""

import numpy as np

cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from .common cimport MISSING_BIN, Matrix, as_matrix, count_blocks, majority
from .router cimport Part, Paths, Router, lacks_value, missing_child, next_end
from .thread_pool cimport ThreadPool

ctypedef fused NodeIndex:
    uint8_t
    int32_t

cdef enum:
    # Few enough rows to stay in the cache from one tree to the next.
    BLOCK_OF_BINS = 2048
    BLOCK_OF_VALUES = 256
    LONGEST_BLOCK = 8192


cdef void blend(
    const Call* call,
    const Paths* paths,
    Py_ssize_t row,
    int32_t node,
    const double* values,
    Py_ssize_t width,
    double* out,
    Part* stack,
) noexcept nogil:
    """Add up `values` over the nodes where the fractions of a row end."""
    cdef Py_ssize_t k, height = 1
    cdef Part end
    stack[0] = Part(node, 1)
    memset(out, 0, width * sizeof(double))
    while height:
        end = next_end(paths, &call.X, row, stack, &height)
        for k in range(width):
            out[k] += end.fraction * values[end.node * width + k]


cdef void finish(
    const Call* call,
    const Member* member,
    Py_ssize_t start,
    Py_ssize_t n,
    const NodeIndex* nodes,
    int32_t* classes,
    bint complete,
    Part* stack,
) noexcept nogil:
    """Turn the nodes that rows reached into `classes` or, if that is NULL, into scores."""
    cdef const Paths* paths = &(<Router>member.router).paths
    cdef const int32_t* node_classes = member.classes
    cdef const double* values = member.values
    cdef const double* value_row
    cdef double* sums = <double*>(stack + call.max_nodes)
    cdef Py_ssize_t i, k, width = call.n_outputs
    if classes:
        for i in range(n):
            classes[i] = node_classes[nodes[i]]
        for i in range(0 if complete else n):
            if paths.splits[nodes[i]].feature >= 0:
                blend(call, paths, start + i, nodes[i], member.proba, call.n_classes, sums, stack)
                classes[i] = majority(sums, call.n_classes)
        return
    cdef double* scores = call.scores + start * width
    if complete and width == 1:
        for i in range(n):
            scores[i] += values[nodes[i]]
        return
    for i in range(n):
        value_row = values + nodes[i] * width
        if lacks_value(paths, &call.X, start + i, nodes[i]):
            if member.votes:
                blend(call, paths, start + i, nodes[i], member.proba, call.n_classes, sums, stack)
                value_row = member.votes + majority(sums, call.n_classes) * width
            else:
                blend(call, paths, start + i, nodes[i], values, width, sums, stack)
                value_row = sums
        for k in range(width):
            scores[i * width + k] += value_row[k]


cdef bint is_complete(const Paths* paths, const uint8_t* has_missing) noexcept nogil:
    """Whether no split can have a row to share."""
    cdef Py_ssize_t node, feature
    for node in range(paths.n_nodes):
        feature = paths.splits[node].feature
        if feature >= 0 and missing_child(paths, node) < 0:
            if not has_missing or has_missing[feature]:
                return False
    return True


cdef bint apply(
    const Call* call,
    const Member* member,
    Py_ssize_t start,
    Py_ssize_t n,
    int32_t* classes,
    int worker,
) noexcept nogil:
    """One tree on at most LONGEST_BLOCK rows. False if the call is cancelled."""
    cdef const Paths* paths = &(<Router>member.router).paths
    cdef Part* stack = <Part*>(call.scratch + worker * call.scratch_size)
    cdef int32_t* nodes = <int32_t*>(<char*>stack + call.scratch_size) - 2 * min(
        call.X.n_rows, <Py_ssize_t>LONGEST_BLOCK
    )
    cdef uint8_t* small_nodes = <uint8_t*>nodes + (-<size_t>nodes & 31) * (n >= 32)
    cdef bint complete
    if (<ThreadPool>call.pool).cancelled(worker, n * 16 + paths.n_nodes * 64):
        return False
    if (<Router>member.router).sweeps(&call.X):
        complete = is_complete(paths, call.X.has_missing)
        memset(small_nodes, 0, n)
        (<Router>member.router).sweep(&call.X, start, n, small_nodes)
        finish(call, member, start, n, small_nodes, classes, complete, stack)
    else:
        memset(nodes, 0, n * sizeof(int32_t))
        (<Router>member.router).advance(&call.X, start, n, nodes, nodes + n)
        finish(call, member, start, n, nodes, classes, False, stack)
    return True


cdef bint classify_rows(
    const Call* call, Py_ssize_t start, Py_ssize_t n, int32_t* classes, int worker
) noexcept nogil:
    """Write the class that the first tree gives to a block of rows. False if cancelled."""
    return apply(call, call.members, start, n, classes, worker)


cdef void block_job(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef const Call* call = <Call*>context
    cdef Py_ssize_t t, start = index * call.block
    cdef Py_ssize_t n = min(call.block, call.X.n_rows - start)
    cdef int32_t* classes = call.classes + start if call.classes else NULL
    for t in range(call.n_members):
        if not apply(call, call.members + t, start, n, classes, worker):
            return


def most_likely(const double[:, ::1] proba):
    """Each row's class: the first, unless a later one beats it."""
    result = np.empty(proba.shape[0], np.int32)
    cdef int32_t[::1] classes = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(proba.shape[0]):
            classes[i] = majority(&proba[i, 0], <int32_t>proba.shape[1])
    return result


@cython.final
cdef class Forest:
    """Trees ready to score rows. Any number of threads may use one at once.

    Each member is (router, proba, table, by_vote). A tree adds the table's row for the class that
    it predicts if `by_vote`, and else that for the row's leaf, blended where a value is missing.
    """

    def __cinit__(self, members):
        cdef const double[:, ::1] proba, values, votes
        cdef int32_t[::1] classes
        cdef Router router
        cdef bint by_vote
        self.kept = []
        self.members = <Member*>malloc(len(members) * sizeof(Member))
        if not self.members:
            raise MemoryError()
        for router, proba, table, by_vote in members:
            node_classes = most_likely(proba)
            classes = node_classes
            votes = table
            values = table[node_classes] if by_vote else table
            self.kept.append((router, proba, values, classes, votes))
            self.members[self.n_members] = Member(
                <PyObject*>router,
                &values[0, 0],
                &classes[0],
                &proba[0, 0],
                NULL,
            )
            if by_vote:
                self.members[self.n_members].votes = &votes[0, 0]
            self.n_members += 1
            self.n_outputs = values.shape[1]
            self.n_classes = <int32_t>proba.shape[1]
            self.max_nodes = max(self.max_nodes, router.paths.n_nodes)

    def __dealloc__(self):
        free(self.members)

    def add_scores(
        self, X, double[:, ::1] scores, Py_ssize_t first, Py_ssize_t stop, ThreadPool pool
    ):
        """Add the values of the trees first..stop-1 to `scores`."""
        if not 0 <= first <= stop <= self.n_members:
            raise IndexError("There is no such tree.")
        if scores.shape[0] != len(X) or scores.shape[1] != self.n_outputs:
            raise ValueError("`scores` has the wrong shape.")
        cdef Matrix matrix = as_matrix(X)
        cdef const uint8_t[::1] has_missing
        if matrix.item_size == 1:
            has_missing = (X.max(axis=0) == MISSING_BIN).view(np.uint8)
            matrix.has_missing = &has_missing[0]
        cdef Call call = self.prepare(matrix, first, stop, pool)
        call.scores = &scores[0, 0]
        self.run(call, pool)

    def classify(self, X, int32_t[::1] classes, ThreadPool pool):
        """Write the class that the first tree gives to each row."""
        if classes.shape[0] != len(X):
            raise ValueError("`classes` has the wrong length.")
        cdef Call call = self.prepare(as_matrix(X), 0, 1, pool)
        call.classes = &classes[0]
        self.run(call, pool)

    cdef Call prepare(self, Matrix X, Py_ssize_t first, Py_ssize_t stop, ThreadPool pool) except *:
        """A call of some trees on X, whose `scratch` the caller frees."""
        cdef Call call
        call.X = X
        call.members, call.n_members = self.members + first, stop - first
        call.n_outputs, call.n_classes = self.n_outputs, self.n_classes
        call.block = BLOCK_OF_BINS if X.item_size == 1 else BLOCK_OF_VALUES
        call.max_nodes = self.max_nodes
        call.scores, call.classes, call.pool = NULL, NULL, <void*>pool
        # For each thread: a stack, sums, and two numbers for each row of a block.
        call.scratch_size = self.max_nodes * sizeof(Part) + sizeof(double) * (
            self.n_outputs + self.n_classes + min(X.n_rows, <Py_ssize_t>LONGEST_BLOCK)
        )
        call.scratch = <char*>malloc(pool.size * call.scratch_size)
        if not call.scratch:
            raise MemoryError()
        return call

    cdef int run(self, Call call, ThreadPool pool) except -1:
        with nogil:
            pool.run(block_job, &call, count_blocks(call.X.n_rows, call.block))
        free(call.scratch)
        return pool.check()
