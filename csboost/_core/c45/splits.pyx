"""Which split a node gets (rules 2 to 7), from sums that either way of growing provides."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs, log2, nextafter
from libc.stdint cimport INT32_MAX, uint64_t

from ..common cimport EPS, error_of, total_of, x_log_x, scramble
from .cuts cimport Cut, Groups, best_cut


cdef inline Py_ssize_t first_where(
    const Groups* groups, const double* below, Py_ssize_t n, double side, bint on_right
) noexcept nogil:
    """The first of n cuts whose left weighs `side`, or whose right does not; else the last."""
    cdef Py_ssize_t half, low = 0
    cdef double left
    while n > 1:
        half = n // 2
        left = total_of(below + (low + half - 1) * groups.n_classes, groups.n_classes)
        # By arithmetic, as a branch would be mispredicted.
        low += half & -<Py_ssize_t>(
            side - (groups.known - left) < EPS if on_right else not side - left < EPS
        )
        n -= half
    return low


cdef inline Py_ssize_t first_cut(const Groups* groups, double side, bint on_right) noexcept nogil:
    """As `first_where`, among all the values."""
    cdef const Coarse* coarse = groups.coarse
    cdef Py_ssize_t start, group = first_where(groups, groups.below, groups.n, side, on_right)
    if not coarse:
        return group
    start = coarse.ends[group - 1] + 1
    return start + first_where(
        groups, coarse.open(coarse, group), coarse.ends[group] + 1 - start, side, on_right
    )


cdef inline double ratio_of(const Groups* groups, double gain, double branches) noexcept nogil:
    """Rule 5. `branches` is x log x summed over the known weight of each branch."""
    cdef double s = x_log_x(groups.weight) - branches - x_log_x(groups.weight - groups.known)
    return 0.0 if fabs(s) < EPS else gain / (s / groups.weight)


cdef Candidate assess_nominal(const Groups* groups, double min_weight) noexcept nogil:
    """Rule 3."""
    cdef Py_ssize_t group, at, heavy = 0
    cdef double part, weight, u, branches = 0, pure = 0
    for group in range(groups.n):
        weight = 0
        for at in range(group * groups.n_classes, (group + 1) * groups.n_classes):
            part = groups.below[at] - (groups.below[at - groups.n_classes] if group else 0.0)
            weight += part
            pure += x_log_x(part)
        branches += x_log_x(weight)
        heavy += min_weight - weight < EPS
    if heavy < 2:
        return Candidate(False, 0, 0, 0)
    u = groups.known / groups.weight * (groups.information - (branches - pure))
    u = 0.0 if fabs(u) < EPS else u / groups.known
    return Candidate(True, u, ratio_of(groups, u, branches), 0)


cdef Candidate assess_numeric(
    const Groups* groups, double min_weight, bint charged, double useless
) noexcept nogil:
    """Rule 4."""
    cdef double side = 0.1 * groups.known / groups.n_classes
    if side - min_weight < EPS:
        side = min_weight
    elif side - 25 > EPS:
        side = 25
    if 2 * side - groups.known > EPS:
        return Candidate(False, 0, 0, 0)

    cdef Py_ssize_t first = first_cut(groups, side, False), last = first_cut(groups, side, True) - 1
    if last < first:
        return Candidate(False, 0, 0, 0)

    cdef double charge = log2(last - first + 1) / groups.weight if charged else 0.0
    cdef Cut cut = best_cut(groups, first, last, charge + useless)
    cdef double gain = cut.gain - charge
    if cut.after < 0 or gain < EPS:
        return Candidate(False, 0, 0, 0)
    cdef double branches = x_log_x(cut.left) + x_log_x(groups.known - cut.left)
    return Candidate(True, gain, ratio_of(groups, gain, branches), cut.after)


cdef double threshold_limit(double a, double b) noexcept nogil:
    """Rule 7: the threshold between a and b is the largest training value up to this one."""
    # The slack keeps a value that is the midpoint in decimals from being lost to rounding.
    cdef double slack = min(1e-12 * max(fabs(a), fabs(b)), 1e-3 * (b / 2 - a / 2))
    cdef double limit = a / 2 + b / 2 + slack
    if (limit - a) - (b - limit) > 4 * slack:  # among neighbouring floats, it was rounded up
        limit = nextafter(limit, -INFINITY)
    return max(a, min(limit, nextafter(b, -INFINITY)))


@cython.final
cdef class Splitter:
    """The settings of growth. `n_categories` is 0 for a numeric column."""

    def __init__(
        self,
        n_categories,
        int32_t n_classes,
        double total_weight,
        *,
        bint by_ratio=True,
        double min_weight=2,
        max_depth=None,
        max_features=None,
    ):
        counts = np.array(n_categories, dtype=np.int32)
        self.n_categories = counts
        self.n_features = len(counts)
        self.n_classes = n_classes
        self.by_ratio = by_ratio
        # Under the tolerance, a side with no weight at all would pass for heavy enough.
        self.min_weight = max(min_weight, 10 * EPS)
        self.max_depth = INT32_MAX if max_depth is None else min(max_depth, INT32_MAX)
        self.max_features = self.n_features if max_features is None else max_features
        many_valued = (counts > 0) & (0.3 * total_weight - counts <= EPS)  # rule 6.1
        self.averaged = (~many_valued | many_valued.all()).view(np.uint8)

    cdef bint may_split(self, const Node* node) noexcept nogil:
        """Rule 2."""
        return (
            node.depth < self.max_depth
            and 2 * self.min_weight - node.weight <= EPS
            and error_of(node.class_weights, self.n_classes) >= EPS
        )

    cdef void draw_features(self, const Node* node, Candidate* candidates) noexcept nogil:
        """Mark as valid the columns that this node may look at."""
        cdef int32_t feature, left, wanted = self.max_features
        cdef uint64_t draw = ~node.seed
        for feature in range(self.n_features):
            left = self.n_features - feature
            draw = scramble(draw)
            candidates[feature].valid = wanted >= left or <int32_t>(draw % left) < wanted
            wanted -= candidates[feature].valid

    cdef Candidate assess(
        self,
        int32_t feature,
        const double* below,
        Py_ssize_t n_groups,
        double weight,
        double* useless,
        const Coarse* coarse,
    ) noexcept nogil:
        """`useless` is a gain that cannot win, given the node's columns so far; at first 0."""
        if (coarse.ends[n_groups - 1] + 1 if coarse else n_groups) < 2:
            return Candidate(False, 0, 0, 0)
        cdef const double* totals = below + (n_groups - 1) * self.n_classes
        cdef Groups groups
        cdef int32_t k
        groups.below = below
        groups.n = n_groups
        groups.coarse = coarse
        groups.n_classes = self.n_classes
        groups.weight = weight
        groups.known = total_of(totals, self.n_classes)
        groups.information = x_log_x(groups.known)
        for k in range(self.n_classes):
            groups.information -= x_log_x(totals[k])
        cdef Candidate found
        if self.n_categories[feature]:
            found = assess_nominal(&groups, self.min_weight)
        else:
            found = assess_numeric(&groups, self.min_weight, self.by_ratio, useless[0])
        if not self.by_ratio:
            # Rule 6 switches only for a lead of EPS. Within this distance of the best gain some
            # interval is wider than that, and no column below it affects the choice.
            useless[0] = max(useless[0], found.gain - (self.n_features + 2.0) * EPS)
        return found

    cdef int32_t choose(self, const Candidate* candidates) noexcept nogil:
        """Rule 6: the column to split on, or -1."""
        cdef int32_t feature, chosen = -1, count = 0
        cdef double merit, best = 0, least_gain = 0
        if self.by_ratio:
            for feature in range(self.n_features):
                if candidates[feature].valid and self.averaged[feature]:
                    least_gain += candidates[feature].gain
                    count += 1
            if count == 0:
                return -1
            least_gain = least_gain / count - 1e-3
        for feature in range(self.n_features):
            if candidates[feature].valid and candidates[feature].gain >= least_gain:
                merit = candidates[feature].ratio if self.by_ratio else candidates[feature].gain
                if merit - best > EPS:
                    chosen, best = feature, merit
        return chosen
