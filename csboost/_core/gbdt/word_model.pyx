"""Logistic regression on terms. Text i has the terms from `starts[i]` to `starts[i + 1]`.

A text's features are its terms' inverse document frequencies, scaled to a length of 1.
"""

import numpy as np

from libc.math cimport exp, sqrt
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t

cdef enum:
    LANES = 8

N_LANES = LANES  # the models that one pass fits


def dual_pass(
    const int64_t[::1] starts,
    const int32_t[::1] terms,
    const float[::1] squared_idf,
    const double[::1] inverse_lengths,
    const uint8_t[::1] y,
    const double[::1] costs,
    const uint8_t[:, ::1] learns,
    double offset,
    float[:, ::1] weights,
    double[:, ::1] duals,
):
    """One pass of dual coordinate ascent (Shalev-Shwartz and Zhang 2013), for several models.

    Each minimises half its squared coefficients, plus the log loss, times `costs`, of the texts
    that it `learns` from. `weights` is [term, model]: the coefficients times the terms' idf. The
    other tables are [text, model].
    """
    cdef Py_ssize_t i, k, lane, n = y.shape[0]
    shapes = [learns.shape[1], weights.shape[1], duals.shape[1]]
    if shapes != [LANES] * 3 or weights.shape[0] != squared_idf.shape[0]:
        raise ValueError("A table has the wrong shape.")
    cdef float[LANES] sums, steps
    cdef float* own
    cdef float square
    cdef double residual, step
    with nogil:
        for i in range(n):
            for lane in range(LANES):
                sums[lane] = steps[lane] = 0
            for k in range(starts[i], starts[i + 1]):
                own = &weights[terms[k], 0]
                for lane in range(LANES):
                    sums[lane] += own[lane]
            for lane in range(LANES):
                if learns[i, lane]:
                    # At the optimum a dual is its text's cost times its residual. The loss's
                    # curvature is at most a quarter, so this step never overshoots.
                    residual = y[i] - 1 / (1 + exp(-offset - sums[lane] * inverse_lengths[i]))
                    step = (costs[i] * residual - duals[i, lane]) / (1 + costs[i] / 4)
                    duals[i, lane] += step
                    steps[lane] = <float>(step * inverse_lengths[i])
            for k in range(starts[i], starts[i + 1]):
                own, square = &weights[terms[k], 0], squared_idf[terms[k]]
                for lane in range(LANES):
                    own[lane] += steps[lane] * square


def term_scores(
    const int64_t[::1] starts,
    const int32_t[::1] terms,
    const int16_t[::1] idf,
    const int16_t[:, ::1] weights,
):
    """[text, output]; 0 for a text with no term. The sums are whole, so their order is free."""
    cdef Py_ssize_t i, k, output, n_outputs = weights.shape[1]
    result = np.zeros((starts.shape[0] - 1, n_outputs))
    cdef double[:, ::1] scores = result
    cdef int64_t squares
    cdef double length
    with nogil:
        for i in range(scores.shape[0]):
            squares = 0
            for k in range(starts[i], starts[i + 1]):
                squares += <int64_t>idf[terms[k]] * idf[terms[k]]
                for output in range(n_outputs):
                    scores[i, output] += weights[terms[k], output]
            length = sqrt(<double>max(squares, 1))
            for output in range(n_outputs):
                scores[i, output] /= length
    return result
