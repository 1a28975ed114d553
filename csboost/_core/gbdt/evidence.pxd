# The z-score by which crossings and relations are judged: whether the Newton step of the rows that
# a row may see agrees with its own gradient.

from libc.math cimport sqrt

cdef struct Derivatives:
    double gradient, hessian

cdef struct Evidence:
    double agreement, variance


cdef inline void add_evidence(
    Evidence* found,
    Derivatives own,
    const Derivatives* by_slot,
    const double* is_seen,
    Py_ssize_t n_slots,
    double l2,
) noexcept nogil:
    cdef double step, G = 0, H = 0
    cdef Py_ssize_t slot
    for slot in range(n_slots):
        G += is_seen[slot] * by_slot[slot].gradient
        H += is_seen[slot] * by_slot[slot].hessian
    step = G / (H + l2)
    found.agreement += own.gradient * step
    found.variance += own.hessian * step * step


cdef inline double z_score(Evidence found) noexcept nogil:
    return found.agreement / sqrt(found.variance) if found.variance > 0 else 0
