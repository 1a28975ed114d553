"""Alpha and the weight update of each booster in Sun et al. 2007.

A "row" here is any set of rows with one cost and one outcome: D is its weight, C its cost and yh
its margin, +1 if right and -1 if wrong. With class costs the cells of the confusion matrix will
do (Table 2). What depends on all rows is a sum, so that shards can add theirs together.
"""

import numpy as np

from libc.math cimport INFINITY, exp, log

cpdef enum Update:
    ADABOOST
    ADAC1
    ADAC2
    ADAC3
    ADACOST
    CSB1
    CSB2

# Exponents stay finite whatever the learning rate.
cdef double MAX_EXPONENT = 1e300


def moments(const double[::1] D, const double[::1] C, const double[::1] yh):
    """[wrong or right, p]: the sum of C**p D over those rows, for p = 0, 1 and 2."""
    result = np.zeros((2, 3))
    cdef double[:, ::1] sums = result
    cdef Py_ssize_t i, right
    with nogil:
        for i in range(D.shape[0]):
            right = yh[i] > 0
            sums[right, 0] += D[i]
            sums[right, 1] += C[i] * D[i]
            sums[right, 2] += C[i] * C[i] * D[i]
    return result


cdef inline double half_log_ratio(double a, double b) noexcept nogil:
    # Two logarithms, as the ratio itself can overflow.
    if a <= 0:
        return -INFINITY
    return 0.5 * (log(a) - log(b)) if b > 0 else INFINITY


cdef inline double bound_alpha(const double[:, ::1] sums, int p) noexcept nogil:
    """Minimises the right side of inequality 4.9, for rows that weigh C**p D."""
    # In this order nothing small is lost when the costs are 1 and the error is tiny.
    return half_log_ratio(
        (sums[1, p] + sums[1, p + 1]) + (sums[0, p] - sums[0, p + 1]),
        (sums[1, p] - sums[1, p + 1]) + (sums[0, p] + sums[0, p + 1]),
    )


def adaboost_alpha(const double[:, ::1] sums):
    """Eq. 3.6."""
    return half_log_ratio(sums[1, 0], sums[0, 0])


def adac1_alpha(const double[:, ::1] sums):
    """Eq. 4.10."""
    return bound_alpha(sums, 0)


def adac2_alpha(const double[:, ::1] sums):
    """Eq. 4.16."""
    return half_log_ratio(sums[1, 1], sums[0, 1])


def adac3_alpha(const double[:, ::1] sums):
    """Eq. 4.20."""
    return bound_alpha(sums, 1)


def adacost_alpha(const double[:, ::1] sums):
    """Eq. 4.32, with r the sum of D y h beta."""
    cdef double total = sums[0, 0] + sums[1, 0]
    cdef double r = 0.5 * (sums[1, 0] - sums[1, 1]) - 0.5 * (sums[0, 0] + sums[0, 1])
    return half_log_ratio(total + r, total - r)


def rareboost_alphas(double tp, double fp, double tn, double fn, double eps):
    """Eqs. 4.36 and 4.37, with eps added to each sum."""
    return half_log_ratio(tp + eps, fp + eps), half_log_ratio(tn + eps, fn + eps)


def exact_alpha(slopes):
    """The alpha that minimises Z. `slopes(alpha)` is `log_slopes`, joined over all rows."""
    from scipy.optimize import brentq

    def imbalance(alpha):
        wrong, right = slopes(alpha)
        return right - wrong

    # No cost exceeds 1, so the imbalance falls by at most 2 for each unit of alpha.
    near = imbalance(0.0) / 2
    if not 0 < abs(near) < INFINITY:
        return near if near == near else 0.0
    low, high = 0.0, near
    while imbalance(high) * near > 0:
        if abs(high) > MAX_EXPONENT:
            return near * INFINITY
        low, high = high, 2 * high
    return brentq(imbalance, low, high, xtol=1e-14, maxiter=500)


# Each update, as the logarithm of the factor that multiplies D.

cdef inline double adaboost_update(double yh, double alpha) noexcept nogil:
    return -alpha * yh  # Eq. 3.1


cdef inline double adac1_update(double C, double yh, double alpha) noexcept nogil:
    return -alpha * C * yh  # Eq. 4.1


cdef inline double adac2_update(double C, double yh, double alpha) noexcept nogil:
    return log(C) - alpha * yh  # Eq. 4.2


cdef inline double adac3_update(double C, double yh, double alpha) noexcept nogil:
    return log(C) - alpha * C * yh  # Eq. 4.3


cdef inline double adacost_update(double C, double yh, double alpha) noexcept nogil:
    return -alpha * yh * (0.5 - 0.5 * C * yh)  # Eq. 4.31


cdef inline double csb1_update(double C, double yh) noexcept nogil:
    return (0.0 if yh > 0 else log(C)) - yh  # Eq. 4.34


cdef inline double csb2_update(double C, double yh, double alpha) noexcept nogil:
    return (0.0 if yh > 0 else log(C)) - alpha * yh  # Eq. 4.35


cdef inline double log_factor(Update update, double C, double yh, double alpha) noexcept nogil:
    if update == ADABOOST:
        return adaboost_update(yh, alpha)
    if update == ADAC1:
        return adac1_update(C, yh, alpha)
    if update == ADAC2:
        return adac2_update(C, yh, alpha)
    if update == ADAC3:
        return adac3_update(C, yh, alpha)
    if update == ADACOST:
        return adacost_update(C, yh, alpha)
    if update == CSB1:
        return csb1_update(C, yh)
    return csb2_update(C, yh, alpha)


def update_factors(
    Update update, const double[::1] D, const double[::1] C, const double[::1] yh, double alpha
):
    """(factors, log Z): D * factors is the next distribution, which sums to 1.

    If no weight is left at all, the factors are 0 and log Z is minus infinity.
    """
    result = np.zeros(D.shape[0])
    cdef double[::1] factors = result
    cdef double largest = -INFINITY, total = 0
    cdef Py_ssize_t i
    with nogil:
        for i in range(D.shape[0]):
            factors[i] = log_factor(update, C[i], yh[i], alpha) if D[i] > 0 else -INFINITY
            largest = max(largest, factors[i])
        # With the largest exponent moved to 0, nothing overflows and something is left.
        for i in range(D.shape[0]):
            factors[i] = exp(factors[i] - largest) if largest > -INFINITY else 0.0
            total += D[i] * factors[i]
        if total > 0:
            for i in range(D.shape[0]):
                factors[i] /= total
    return result, largest + log(total)


def log_slopes(
    Update update, const double[::1] D, const double[::1] C, const double[::1] yh, double alpha
):
    """How fast the wrong rows raise AdaC1's or AdaC3's Z with alpha, and the right ones lower it.

    Both are logarithms; shards join theirs with logaddexp.
    """
    cdef double[2] largest = [-INFINITY, -INFINITY]
    cdef double[2] totals = [0, 0]
    cdef double exponent
    cdef Py_ssize_t i, right
    with nogil:
        for i in range(D.shape[0]):
            if D[i] > 0 and C[i] > 0:
                right = yh[i] > 0
                exponent = log_factor(update, C[i], yh[i], alpha)
                if exponent > largest[right]:
                    totals[right] *= exp(largest[right] - exponent)
                    largest[right] = exponent
                totals[right] += C[i] * D[i] * exp(exponent - largest[right])
    return np.array([largest[0] + log(totals[0]), largest[1] + log(totals[1])])
