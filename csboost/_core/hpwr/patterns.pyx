"""The search for conditions that are associated with a class (reference/HPWR.md, steps 3 to 5).

An item is one value of one column. Items are numbered column by column: those of column j are
starts[j] to starts[j + 1] - 1.
"""

import numpy as np

from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcpy, memset

from ..thread_pool cimport ThreadPool

cdef extern from "platform.h" nogil:
    long cs_load(long* at)
    long cs_add(long* at, long value)

cdef enum:
    MOST_ITEMS = 15

MAX_ORDER = MOST_ITEMS + 1
# A variance, or a share's distance from 1, that rounding alone could give.
cdef double NEGLIGIBLE = 1e-12

# Of some independent events: the chances that none, exactly one and several of them fail.
cdef struct Chances:
    double none, one, several

cdef struct Scratch:
    double* counts  # [item, class]
    int32_t* first  # [item]: the head of a list of rows, or -1
    int32_t* following  # [depth, row]: the lists' links
    int32_t[MOST_ITEMS] condition
    double* found  # [rule]: its items, then its counts, then its residuals
    Py_ssize_t n_found, capacity

cdef struct Search:
    const int32_t* items  # [row, column]
    const int32_t* y
    const double* weights
    const int32_t* starts
    const int32_t* ranked  # each column's items, heaviest first
    const double* shares  # [item]; 0 for one that is to be skipped
    const double* class_shares
    const double* singles  # [item, class]
    Py_ssize_t n_rows, n_columns, n_items, n_classes, width
    double total, least_share, min_expected, critical
    long n_tested, limit
    Scratch* scratch
    void* pool


cdef inline Chances joined(Chances so_far, double p) noexcept nogil:
    return Chances(
        so_far.none * p,
        so_far.one * p + so_far.none * (1 - p),
        so_far.several + so_far.one * (1 - p),
    )


cdef inline Py_ssize_t end_of_viable(const Search* s, Py_ssize_t column, double q) noexcept nogil:
    """Where in `ranked` a column's items become too rare to join a condition of share q."""
    cdef Py_ssize_t at = s.starts[column]
    while at < s.starts[column + 1] and q * s.shares[s.ranked[at]] >= s.least_share:
        at += 1
    return at


cdef bint test(
    const Search* s, Scratch* own, Py_ssize_t size, Chances chances, const double* counts
) noexcept nogil:
    """Keep the condition if it is significant for a class. Return whether any row matches it."""
    cdef Py_ssize_t k, record = s.width + 2 * s.n_classes
    cdef double expected, residual, matching = 0
    cdef bint significant = False
    cdef Chances pattern
    cdef double* rule
    for k in range(s.n_classes):
        matching += counts[k]
    if matching == 0:
        return False
    if own.n_found == own.capacity:
        rule = <double*>realloc(own.found, (2 * own.capacity + 64) * record * sizeof(double))
        if not rule:
            (<ThreadPool>s.pool).out_of_memory()
            return False
        own.found, own.capacity = rule, 2 * own.capacity + 64
    rule = own.found + own.n_found * record
    for k in range(s.n_classes):
        pattern = joined(chances, s.class_shares[k])
        expected, residual = s.total * pattern.none, 0
        if expected >= s.min_expected and pattern.several > NEGLIGIBLE:
            residual = (counts[k] - expected) / sqrt(expected * pattern.several)
        significant |= fabs(residual) > s.critical
        rule[s.width + s.n_classes + k] = residual if fabs(residual) > s.critical else 0
    if significant:
        for k in range(s.width):
            rule[k] = own.condition[k] if k < size else -1
        memcpy(rule + s.width, counts, s.n_classes * sizeof(double))
        own.n_found += 1
    return True


cdef void extend(
    Search* s, int worker, Py_ssize_t size, Py_ssize_t after, Chances chances, int32_t head
) noexcept nogil:
    """Try each item of a later column on a condition, whose rows are the list from `head`."""
    cdef Scratch* own = s.scratch + worker
    cdef const int32_t* following = own.following + (size - 1) * s.n_rows
    cdef Py_ssize_t j, at, last = after, n_classes = s.n_classes, work = 0
    cdef const int32_t* cells
    cdef double* counts
    cdef double weight
    cdef int32_t item, row = head
    cdef long n_tested = 0
    # The counts of the items that are too rare are never read, and so need no clearing.
    for j in range(after + 1, s.n_columns):
        for at in range(s.starts[j], end_of_viable(s, j, chances.none)):
            memset(own.counts + s.ranked[at] * n_classes, 0, n_classes * sizeof(double))
            last = j
    if last == after:
        return
    while row >= 0:
        cells, counts, weight = s.items + row * s.n_columns, own.counts + s.y[row], s.weights[row]
        for j in range(after + 1, last + 1):
            counts[cells[j] * n_classes] += weight
        work += last - after
        row = following[row]
    for j in range(after + 1, last + 1):
        for at in range(s.starts[j], end_of_viable(s, j, chances.none)):
            item = own.condition[size] = s.ranked[at]
            n_tested += test(
                s, own, size + 1, joined(chances, s.shares[item]), own.counts + item * n_classes
            )
    cs_add(&s.n_tested, n_tested)
    if size + 1 < s.width:
        for j in range(after + 1, last):
            branch(s, worker, size, j, chances, head)
    (<ThreadPool>s.pool).cancelled(worker, work + 16 * n_tested)


cdef void branch(
    Search* s, int worker, Py_ssize_t size, Py_ssize_t column, Chances chances, int32_t head
) noexcept nogil:
    """Share out a condition's rows by their item in one column, and extend each part."""
    cdef Scratch* own = s.scratch + worker
    cdef int32_t* links = own.following + size * s.n_rows
    cdef Py_ssize_t at, stop = end_of_viable(s, column, chances.none)
    cdef int32_t item, row = head
    if stop == s.starts[column] or gives_up(s, worker):
        return
    for at in range(s.starts[column], stop):
        own.first[s.ranked[at]] = -1
    while row >= 0:
        item = s.items[row * s.n_columns + column]
        links[row], own.first[item] = own.first[item], row
        # The empty condition has every row, and no list.
        row = links[row - s.n_rows] if size else row - 1
    for at in range(s.starts[column], stop):
        item = own.condition[size] = s.ranked[at]
        if own.first[item] >= 0 and not gives_up(s, worker):
            extend(s, worker, size + 1, column, joined(chances, s.shares[item]), own.first[item])


cdef inline bint gives_up(Search* s, int worker) noexcept nogil:
    return cs_load(&s.n_tested) > s.limit or (<ThreadPool>s.pool).cancelled(worker, s.n_columns)


cdef void column_job(void* context, Py_ssize_t column, int worker) noexcept nogil:
    """All the conditions that begin in one column."""
    cdef Search* s = <Search*>context
    cdef Scratch* own = s.scratch + worker
    cdef Chances certain = Chances(1, 0, 0)
    cdef Py_ssize_t at
    cdef int32_t item
    for at in range(s.starts[column], end_of_viable(s, column, 1)):
        item = own.condition[0] = s.ranked[at]
        test(s, own, 1, joined(certain, s.shares[item]), s.singles + item * s.n_classes)
        cs_add(&s.n_tested, 1)
    if s.width > 1:
        branch(s, worker, 0, column, certain, <int32_t>(s.n_rows - 1))


cdef void count_singles(const Search* s, double* singles) noexcept nogil:
    cdef Py_ssize_t row, j
    for row in range(s.n_rows):
        for j in range(s.n_columns):
            singles[s.items[row * s.n_columns + j] * s.n_classes + s.y[row]] += s.weights[row]


def find_rules(
    const int32_t[:, ::1] items,
    const int32_t[::1] starts,
    const int32_t[::1] y,
    const double[::1] weights,
    const double[::1] class_weights,
    int max_order,
    double min_expected,
    double critical,
    long limit,
    ThreadPool pool not None,
):
    """The rules, in no order; None if more than `limit` conditions would have to be tested.

    They come as three tables: the items, padded with -1; the weight of each class among the
    matching rows; and each class's residual, or 0 if it is not significant.
    """
    cdef Search s
    cdef int worker
    s.n_rows, s.n_columns, s.n_classes = items.shape[0], items.shape[1], class_weights.shape[0]
    s.n_items, s.width = starts[s.n_columns], max_order - 1
    if not 1 <= s.width <= MOST_ITEMS:
        raise ValueError("max_order is out of range.")
    s.items, s.starts, s.y, s.weights = &items[0, 0], &starts[0], &y[0], &weights[0]

    counted = np.zeros((s.n_items, s.n_classes))
    cdef double[:, ::1] singles = counted
    with nogil:
        count_singles(&s, &singles[0, 0])
    s.total = np.sum(class_weights)
    of_items, of_classes = counted.sum(axis=1) / s.total, np.divide(class_weights, s.total)
    of_items[of_items > 1 - NEGLIGIBLE] = 0
    columns = np.repeat(np.arange(s.n_columns), np.diff(starts))
    cdef const int32_t[::1] ranked = np.lexsort((-of_items, columns)).astype(np.int32)
    cdef const double[::1] shares = of_items, class_shares = of_classes
    s.singles, s.ranked = &singles[0, 0], &ranked[0]
    s.shares, s.class_shares = &shares[0], &class_shares[0]
    # An expected weight that is exactly on the floor reaches it, however it was rounded.
    s.min_expected = min_expected * (1 - NEGLIGIBLE)
    s.least_share = max(s.min_expected / (s.total * of_classes.max()), 1e-300)
    s.critical, s.limit, s.n_tested, s.pool = critical, limit, 0, <void*>pool

    cdef double[:, ::1] counts = np.zeros((pool.size, s.n_items * s.n_classes + 8))
    cdef int32_t[:, ::1] first = np.zeros((pool.size, s.n_items + 16), np.int32)
    cdef int32_t[:, ::1] links = np.empty((pool.size, (s.width - 1) * s.n_rows + 1), np.int32)
    s.scratch = <Scratch*>calloc(pool.size, sizeof(Scratch))
    if not s.scratch:
        raise MemoryError()
    try:
        for worker in range(pool.size):
            s.scratch[worker].counts = &counts[worker, 0]
            s.scratch[worker].first = &first[worker, 0]
            s.scratch[worker].following = &links[worker, 0]
        with nogil:
            pool.run(column_job, &s, s.n_columns)
        pool.check()
        return None if s.n_tested > limit else gather(&s, pool.size)
    finally:
        for worker in range(pool.size):
            free(s.scratch[worker].found)
        free(s.scratch)


cdef tuple gather(const Search* s, int n_workers):
    cdef Py_ssize_t worker, n = 0, record = s.width + 2 * s.n_classes
    cdef const Scratch* own
    for worker in range(n_workers):
        n += s.scratch[worker].n_found
    table = np.empty((n, record))
    cdef double[:, ::1] rules = table
    for worker in range(n_workers):
        own = s.scratch + worker
        if own.n_found:
            n -= own.n_found
            memcpy(&rules[n, 0], own.found, own.n_found * record * sizeof(double))
    conditions, observed, residuals = np.split(table, [s.width, s.width + s.n_classes], axis=1)
    return conditions.astype(np.int32), observed, residuals
