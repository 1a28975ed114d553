"""Scoring rows with a sequence of trees (rule 12)."""

import numpy as np

cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from .common cimport Matrix, as_matrix, count_blocks, majority
from .router cimport Part, Paths, Router, lacks_value, next_end
from .team cimport Team

ctypedef fused NodeIndex:
    uint8_t
    int32_t

cdef enum:
    # Few enough rows to stay in the cache from one tree to the next.
    BLOCK_OF_BINS = 2048
    BLOCK_OF_VALUES = 256

cdef struct Member:
    PyObject* router
    const double* answers  # [node, output]: the score of a row that ends at the node
    const int32_t* classes  # [node]
    const double* proba  # [node, class]
    const double* votes  # [class, output]; NULL if a shared row blends answers instead

cdef struct Call:
    const Member* members
    Py_ssize_t n_members, n_outputs, block, max_nodes
    int32_t n_classes
    Matrix X
    double* scores
    int32_t* classes
    char* scratch
    Py_ssize_t scratch_size
    void* team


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
    double* sums,
    Part* stack,
) noexcept nogil:
    """Turn the nodes that rows reached into classes or scores."""
    cdef const Paths* paths = &(<Router>member.router).paths
    cdef const double* answers = member.answers
    cdef const double* answer
    cdef Py_ssize_t i, k, width = call.n_outputs
    cdef int32_t leader
    cdef double* scores
    cdef int32_t* classes
    if call.classes:
        classes = call.classes + start
        for i in range(n):
            leader = member.classes[nodes[i]]
            if leader < 0:
                blend(call, paths, start + i, nodes[i], member.proba, call.n_classes, sums, stack)
                leader = majority(sums, call.n_classes)
            classes[i] = leader
        return
    scores = call.scores + start * width
    for i in range(n):
        answer = answers + nodes[i] * width
        if member.classes[nodes[i]] < 0 and lacks_value(paths, &call.X, start + i, nodes[i]):
            if member.votes:
                blend(call, paths, start + i, nodes[i], member.proba, call.n_classes, sums, stack)
                answer = member.votes + majority(sums, call.n_classes) * width
            else:
                blend(call, paths, start + i, nodes[i], answers, width, sums, stack)
                answer = sums
        if width == 1:
            scores[i] += answer[0]
        else:
            for k in range(width):
                scores[i * width + k] += answer[k]


cdef void block_job(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef const Call* call = <Call*>context
    cdef Py_ssize_t t, start = index * call.block
    cdef Py_ssize_t n = min(call.block, call.X.n_rows - start)
    cdef Part* stack = <Part*>(call.scratch + worker * call.scratch_size)
    cdef double* sums = <double*>(stack + call.max_nodes)
    cdef int32_t[BLOCK_OF_BINS] nodes, moving
    cdef uint8_t[BLOCK_OF_BINS] small_nodes
    cdef const Member* member
    for t in range(call.n_members):
        member = call.members + t
        if (<Team>call.team).cancelled(worker, n * 16 + (<Router>member.router).paths.n_nodes * 64):
            return
        if (<Router>member.router).sweeps(&call.X):
            (<Router>member.router).sweep(&call.X, start, n, small_nodes)
            finish(call, member, start, n, <uint8_t*>small_nodes, sums, stack)
        else:
            memset(nodes, 0, n * sizeof(int32_t))
            (<Router>member.router).advance(&call.X, start, n, nodes, moving)
            finish(call, member, start, n, <int32_t*>nodes, sums, stack)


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

    cdef Member* members
    cdef list kept
    cdef readonly Py_ssize_t n_members, n_outputs
    cdef Py_ssize_t max_nodes
    cdef int32_t n_classes

    def __cinit__(self, members):
        cdef const double[:, ::1] proba, answers, votes
        cdef int32_t[::1] classes
        cdef Router router
        cdef Py_ssize_t node
        cdef bint by_vote
        self.kept = []
        self.members = <Member*>malloc(len(members) * sizeof(Member))
        if not self.members:
            raise MemoryError()
        for router, proba, table, by_vote in members:
            node_classes = most_likely(proba)
            classes = node_classes
            votes = table
            answers = table[node_classes] if by_vote else table
            for node in range(router.paths.n_nodes):
                if router.paths.tests[node].feature >= 0:
                    classes[node] = -1  # a row that stops here needs a closer look
            self.kept.append((router, proba, answers, classes, votes))
            self.members[self.n_members] = Member(
                <PyObject*>router,
                &answers[0, 0],
                &classes[0],
                &proba[0, 0],
                NULL,
            )
            if by_vote:
                self.members[self.n_members].votes = &votes[0, 0]
            self.n_members += 1
            self.n_outputs = answers.shape[1]
            self.n_classes = <int32_t>proba.shape[1]
            self.max_nodes = max(self.max_nodes, router.paths.n_nodes)

    def __dealloc__(self):
        free(self.members)

    def add_scores(self, X, double[:, ::1] scores, Py_ssize_t first, Py_ssize_t stop, Team team):
        """Add the answers of the trees first..stop-1 to `scores`."""
        if not 0 <= first <= stop <= self.n_members:
            raise IndexError("There is no such tree.")
        if scores.shape[0] != len(X) or scores.shape[1] != self.n_outputs:
            raise ValueError("`scores` has the wrong shape.")
        self.run(X, first, stop, &scores[0, 0], NULL, team)

    def classify(self, X, int32_t[::1] classes, Team team):
        """Write the class that the first tree gives to each row."""
        if classes.shape[0] != len(X):
            raise ValueError("`classes` has the wrong length.")
        self.run(X, 0, 1, NULL, &classes[0], team)

    cdef int run(
        self, X, Py_ssize_t first, Py_ssize_t stop, double* scores, int32_t* classes, Team team
    ) except -1:
        cdef Call call
        call.X = as_matrix(X)
        call.members, call.n_members = self.members + first, stop - first
        call.n_outputs, call.n_classes = self.n_outputs, self.n_classes
        call.block = BLOCK_OF_BINS if call.X.item_size == 1 else BLOCK_OF_VALUES
        call.max_nodes = self.max_nodes
        call.scores, call.classes, call.team = scores, classes, <void*>team
        # The spare cache line keeps one thread's sums apart from the next one's stack.
        call.scratch_size = (
            self.max_nodes * sizeof(Part) + (self.n_outputs + self.n_classes) * sizeof(double) + 64
        )
        call.scratch = <char*>malloc(team.size * call.scratch_size)
        if not call.scratch:
            raise MemoryError()
        with nogil:
            team.run(block_job, &call, count_blocks(call.X.n_rows, call.block))
        free(call.scratch)
        return team.check()
