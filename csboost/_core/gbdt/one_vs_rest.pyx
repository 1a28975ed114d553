"""Reconciles the models of each class against the rest, whose probabilities need not sum to 1."""

import numpy as np

from libc.math cimport exp, fabs, fmax, log


cdef double offset_of(const double* scores, Py_ssize_t n) noexcept nogil:
    """Newton's method on log(the others' probabilities / what the likeliest class leaves).

    That has a slope between 1 and 2, so it takes a few steps from anywhere.
    """
    cdef Py_ssize_t k, top = 0, second = 1
    cdef double offset, p, others, spread, left, step
    for k in range(1, n):
        if scores[k] > scores[top]:
            top, second = k, top
        elif scores[k] > scores[second]:
            second = k
    offset = -(scores[top] + scores[second]) / 2
    for _ in range(20):
        others = spread = 0
        for k in range(n):
            if k != top:
                p = 1 / (1 + exp(-(scores[k] + offset)))
                others, spread = others + p, spread + p * (1 - p)
        others, left = fmax(others, 1e-300), fmax(1 / (1 + exp(scores[top] + offset)), 1e-300)
        step = log(others / left) / (spread / others + 1 - left)
        offset -= step
        if fabs(step) < 1e-8:  # the error left is about the square of that
            break
    return offset


def reconcile(const double[:, ::1] log_odds):
    """[row, class]: the log odds, each row's shifted together so that their sigmoids sum to 1."""
    if log_odds.shape[1] < 2:
        raise ValueError("There must be at least two classes.")
    result = np.empty((log_odds.shape[0], log_odds.shape[1]))
    cdef double[:, ::1] shifted = result
    cdef Py_ssize_t i, k
    cdef double offset
    with nogil:
        for i in range(log_odds.shape[0]):
            offset = offset_of(&log_odds[i, 0], log_odds.shape[1])
            for k in range(log_odds.shape[1]):
                shifted[i, k] = log_odds[i, k] + offset
    return result
