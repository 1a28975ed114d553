# The cut that one feature offers at one leaf.

from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint64_t

from ..router cimport uses_avx2
from .types cimport MAX_CELLS, uniform

cdef extern from "gbdt/histogram.h" nogil:
    ctypedef struct Cuts "CsCuts":
        double gradient, hessian, right_gradient, right_hessian, l2

    void cs_gains(bint, const double*, const double*, Py_ssize_t, const Cuts*, double*, double*)

# The random numbers of one feature at one node.
cdef enum:
    CUT, POSITION, DIRECTION, N_STREAMS

cdef struct Rules:
    double unit  # the weight of one in a sum
    double l2, margin

# Whole numbers, which doubles hold exactly.
cdef struct Totals:
    double gradient, hessian

# Over one feature's cells, from cell 0, which has the missing values, to cell `n_cells`.
cdef struct RunningSums:
    const double* gradients
    const double* hessians
    int32_t n_cells

cdef struct Leaf:
    Totals sums
    double* histogram  # NULL unless it may split
    int32_t start, stop  # of its rows
    double low, high  # the bounds that monotonic constraints put on its value

cdef struct Offer:
    double z  # the square root of the gain
    int32_t place  # of its feature among the tree's, or -1 for no split
    int32_t cell  # the last one on the left
    bint missing_left


cdef inline Totals minus(Totals sums, Totals less) noexcept nogil:
    return Totals(sums.gradient - less.gradient, sums.hessian - less.hessian)


cdef inline Totals left_of(RunningSums sums, int32_t cell, bint missing_left) noexcept nogil:
    cdef Totals left = Totals(sums.gradients[cell], sums.hessians[cell])
    return left if missing_left else minus(left, Totals(sums.gradients[0], sums.hessians[0]))


cdef inline double value_of(
    const Rules* rules, Totals sums, double low, double high
) noexcept nogil:
    """A shrunk Newton step."""
    return min(max(sums.gradient * rules.unit / (sums.hessian * rules.unit + rules.l2), low), high)


cdef inline double z_of(double gain) noexcept nogil:
    return sqrt(gain) if gain > 1e-9 else 0


cdef inline bint keeps_order(
    const Rules* rules, const Leaf* leaf, RunningSums sums, int32_t cell, bint missing_left,
    int sign
) noexcept nogil:
    cdef Totals left = left_of(sums, cell, missing_left), right = minus(leaf.sums, left)
    if not missing_left and right.hessian == sums.hessians[0]:
        return True  # missing values have no place in the order
    return sign * (
        value_of(rules, right, leaf.low, leaf.high) - value_of(rules, left, leaf.low, leaf.high)
    ) > 0


cdef inline Offer assess(
    const Rules* rules, const Leaf* leaf, RunningSums sums, int32_t place, int sign, uint64_t seed,
    double least
) noexcept nogil:
    """A random cut, unless the best one beats it by a margin. None if no cut's z is above `least`.

    Random cuts average to a smooth probability, and yet a sharp step is found.
    """
    cdef double[2 * MAX_CELLS] gains  # with the missing values on the right, and then on the left
    cdef double G = leaf.sums.gradient, H = leaf.sums.hessian, l2 = rules.l2 / rules.unit
    cdef double base = G * G / (H + l2), largest, other
    cdef const double* hessians = sums.hessians
    cdef Cuts cuts = Cuts(G, H, sums.gradients[0], hessians[0], l2)
    cdef int32_t n_padded = sums.n_cells // 4 * 4 + 4
    cdef bint has_missing = hessians[0] > 0
    cs_gains(uses_avx2(), sums.gradients, hessians, n_padded, &cuts, gains, &largest)
    if has_missing:
        cuts.right_gradient = cuts.right_hessian = 0
        cs_gains(uses_avx2(), sums.gradients, hessians, n_padded, &cuts, gains + MAX_CELLS, &other)
        largest = max(largest, other)
    if z_of((largest - base) * rules.unit) <= least:
        return Offer(0, -1, 0, False)

    # The cuts that follow a cell with rows, and leave some on the right.
    cdef int32_t[2 * MAX_CELLS] found
    cdef int32_t k, cell, missing_left, n = 0
    cdef double whole
    for missing_left in range(1 + has_missing):
        whole = H if missing_left else H + hessians[0]
        for cell in range(1, sums.n_cells + 1):
            found[n] = missing_left * MAX_CELLS + cell
            n += (
                (hessians[cell] > hessians[cell - 1]) & (hessians[cell] < whole)
                & (not sign or keeps_order(rules, leaf, sums, cell, missing_left, sign))
            )
    if not n:
        return Offer(0, -1, 0, False)
    if sign or (largest - base) * rules.unit < 1:  # then it may be that of a cut that is left out
        largest = 0
        for k in range(n):
            largest = max(largest, gains[found[k]])

    k = <int32_t>(uniform(seed, place * N_STREAMS + CUT) * n)
    cdef double z = z_of((gains[found[k]] - base) * rules.unit)
    cdef double best_z = z_of((largest - base) * rules.unit) - rules.margin
    if z <= best_z:
        z, k = best_z, 0
        while k + 1 < n and gains[found[k]] < largest * (1 - 1e-6):  # the first of those that tie
            k += 1
    return Offer(z, place, found[k] % MAX_CELLS, found[k] >= MAX_CELLS)
