"""The best cut of a numeric column (rule 4.5), without taking logarithms at most cuts.

The rule goes upwards and switches when a cut beats the best so far by EPS, so its result depends
on the path. Two facts give the same result faster.

- Gain is convex in the class weights on the left. With two classes a range of cuts lies in a
  rectangle, so two corners bound all of its gains.
- A pass may start from a floor instead of 0. Once it meets a cut that exceeds its best by 2 EPS,
  that cut beats everything before it, the pass from 0 takes it too, and both agree from there on.
"""

from libc.math cimport fabs

from ..common cimport EPS, total_of, x_log_x

cdef extern from *:
    """
    #define CS_LOG2_E 1.4426950408889634 /* M_LOG2E is not standard C */
    """
    const double LOG2_E "CS_LOG2_E"

# x_log_x is 0 below EPS, which can lift the information gained by a cut this far above the bound.
cdef double NOT_CONVEX = 2e-4

cdef struct Pass:
    const Groups* groups
    const double* totals
    double[2] shares  # of the two classes
    const double* below  # of the values from `offset` on
    Py_ssize_t offset
    Py_ssize_t first, last  # the cuts that are allowed
    Cut best
    bint agrees
    double needed  # bits of information that a cut must gain to have a chance
    double needed_chi  # the same for chi-square's numerator, per unit of its denominator


cdef inline double gain_from(const Groups* groups, double gained) noexcept nogil:
    """Rule 5."""
    cdef double u = groups.known / groups.weight * gained
    return 0.0 if fabs(u) < EPS else u / groups.known


cdef inline double gained_by(const Pass* search, const double* left) noexcept nogil:
    cdef double left_weight = 0, right_weight = 0, pure = 0
    cdef int32_t k
    for k in range(search.groups.n_classes):
        left_weight += left[k]
        right_weight += search.totals[k] - left[k]
        pure += x_log_x(left[k]) + x_log_x(search.totals[k] - left[k])
    return search.groups.information - (x_log_x(left_weight) + x_log_x(right_weight) - pure)


cdef inline void set_best(Pass* search, Py_ssize_t after, double gain) noexcept nogil:
    search.best.after = after
    search.best.gain = gain
    search.needed = (gain + 0.99 * EPS) * search.groups.weight - NOT_CONVEX
    search.needed_chi = (
        search.needed / LOG2_E * search.totals[0] * search.totals[1] / search.groups.known
    )


cdef inline void try_cut(Pass* search, Py_ssize_t after) noexcept nogil:
    cdef const double* left = search.below + after * search.groups.n_classes
    cdef double gain = gain_from(search.groups, gained_by(search, left))
    if gain - search.best.gain > EPS:
        search.agrees |= gain - search.best.gain > 2.01 * EPS
        set_best(search, search.offset + after, gain)
        search.best.left = total_of(left, search.groups.n_classes)


cdef inline double lean(const Pass* search, double left0, double left1) noexcept nogil:
    """Positive if the left side is richer in class 0 than the node is."""
    return left0 * search.totals[1] - left1 * search.totals[0]


cdef inline double spread(const Pass* search, double left0, double left1) noexcept nogil:
    return (left0 + left1) * ((search.totals[0] - left0) + (search.totals[1] - left1))


cdef inline bint passes_chi_square(const Pass* search, double left0, double left1) noexcept nogil:
    """The information gained, in nats, is at most the chi-square statistic."""
    cdef double d = lean(search, left0, left1)
    return d * d >= search.needed_chi * spread(search, left0, left1)


cdef inline double most_gained(
    const Pass* search, double left0, double left1, bint* is_close
) noexcept nogil:
    """A bound on the bits gained, which are the sum of o log(o / e) over observed and expected.

    It follows from log r <= (r - 1)(r + 5) / (4 r + 2), and is close unless some r is large.
    """
    cdef double[4] seen = [left0, left1, search.totals[0] - left0, search.totals[1] - left1]
    cdef double[4] expected, terms
    cdef double left = seen[0] + seen[1], right = seen[2] + seen[3], o, e
    cdef int k
    expected[0], expected[1] = left * search.shares[0], left * search.shares[1]
    expected[2], expected[3] = right * search.shares[0], right * search.shares[1]
    for k in range(4):
        o, e = fabs(seen[k]), fabs(expected[k])
        terms[k] = o * (o - e) * (o + 5 * e) / (e * (4 * o + 2 * e))
    is_close[0] = (
        (seen[0] < 4 * expected[0]) & (seen[1] < 4 * expected[1])
        & (seen[2] < 4 * expected[2]) & (seen[3] < 4 * expected[3])
    )
    return LOG2_E * ((terms[0] + terms[2]) + (terms[1] + terms[3]))


cdef inline bint has_a_chance(
    const Pass* search, double left0, double left1, bint confirm
) noexcept nogil:
    """Ever dearer bounds; logarithms only to `confirm` a loose one."""
    cdef double[2] left = [left0, left1]
    cdef bint is_close
    if not passes_chi_square(search, left0, left1):
        return False
    if most_gained(search, left0, left1, &is_close) <= search.needed:
        return False
    return is_close or not confirm or gained_by(search, left) > search.needed


cdef inline bint may_lie_between(
    const Pass* search, const double* low, const double* high
) noexcept nogil:
    return (
        lean(search, high[0], low[1]) >= 0 and has_a_chance(search, high[0], low[1], True)
        or lean(search, low[0], high[1]) <= 0 and has_a_chance(search, low[0], high[1], True)
    )


cdef void try_range(Pass* search, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef const double* below = search.below
    cdef Py_ssize_t after
    if last - first < 4:
        for after in range(first, last + 1):
            if has_a_chance(search, below[2 * after], below[2 * after + 1], False):
                try_cut(search, after)
    elif may_lie_between(search, below + 2 * first, below + 2 * last):
        try_range(search, first, (first + last) // 2)
        try_range(search, (first + last) // 2 + 1, last)


cdef void try_groups(Pass* search, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    """As `try_range`, for the cuts within and after coarse groups."""
    cdef const Coarse* coarse = search.groups.coarse
    cdef const double* below = search.groups.below
    if not may_lie_between(search, below + 2 * first - 2, below + 2 * last):
        return
    if first < last:
        try_groups(search, first, (first + last) // 2)
        try_groups(search, (first + last) // 2 + 1, last)
        return
    search.below, search.offset = coarse.open(coarse, first), coarse.ends[first - 1] + 1
    try_range(
        search,
        max(search.first - search.offset, 0),
        min(search.last, <Py_ssize_t>coarse.ends[first]) - search.offset,
    )


cdef inline Py_ssize_t group_of(const Groups* groups, Py_ssize_t value) noexcept nogil:
    cdef Py_ssize_t middle, low = 0, high = groups.n - 1
    while low < high:
        middle = (low + high) // 2
        if groups.coarse.ends[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


cdef double good_gain(const Pass* search, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    """The gain of a cut with a high chi-square, found on ever finer grids; or 0, if it is poor."""
    cdef const double* left
    cdef double d, chi, highest = -1
    cdef Py_ssize_t after, step, best = first
    while True:
        step = (last - first) // 16 + 1
        after = first
        while after <= last:
            left = search.groups.below + 2 * after
            d = lean(search, left[0], left[1])
            chi = d * d / spread(search, left[0], left[1])
            best = after if chi > highest else best
            highest = chi if chi > highest else highest
            after += step
        if highest < search.needed_chi:
            return 0
        if step == 1:
            return gain_from(search.groups, gained_by(search, search.groups.below + 2 * best))
        first, last = max(first, best - step + 1), min(last, best + step - 1)


cdef Cut best_cut(
    const Groups* groups, Py_ssize_t first, Py_ssize_t last, double useless
) noexcept nogil:
    """The rule's cut among first..last. None need be reported if its gain is at most `useless`."""
    cdef Pass search
    cdef Py_ssize_t after
    cdef double reached, floor, margin = 8 * EPS
    search.groups = groups
    search.totals = groups.below + (groups.n - 1) * groups.n_classes
    search.below, search.offset, search.first, search.last = groups.below, 0, first, last
    search.agrees, search.best.left = False, 0
    if groups.n_classes != 2:
        set_best(&search, -1, 0)
        for after in range(first, last + 1):
            try_cut(&search, after)
        return search.best
    search.shares[0] = search.totals[0] / groups.known
    search.shares[1] = search.totals[1] / groups.known
    set_best(&search, -1, useless)
    if groups.coarse:
        first, last = group_of(groups, first), group_of(groups, last)
        reached = max(useless, good_gain(&search, first, last - 1)) if first < last else useless
    else:
        reached = max(useless, good_gain(&search, first, last))
    while True:
        floor = max(reached - margin, 0.0)
        set_best(&search, -1, floor)
        if groups.coarse:
            try_groups(&search, first, last)
        else:
            try_range(&search, first, last)
        if search.agrees or floor == 0 or search.best.after < 0:
            return search.best
        margin *= 16
