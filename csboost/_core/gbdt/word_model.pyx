"""Logistic regression on terms. Text i has the terms from `starts[i]` to `starts[i + 1]`.

A text's features are its terms' inverse document frequencies, scaled to a length of 1.
"""

import numpy as np

from libc.math cimport exp, sqrt
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t

from ..router cimport uses_avx2

cdef extern from "gbdt/word_model.h" nogil:
    enum:
        LANES "CS_N_LANES"
    void cs_sum_lanes(bint, const float*, const int32_t*, Py_ssize_t, float*)
    void cs_step_lanes(bint, float*, const int32_t*, Py_ssize_t, const float*, const float*)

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
    cdef Py_ssize_t i, lane, first, n_terms, n = y.shape[0]
    shapes = [learns.shape[1], weights.shape[1], duals.shape[1]]
    if shapes != [LANES] * 3 or weights.shape[0] != squared_idf.shape[0]:
        raise ValueError("A table has the wrong shape.")
    cdef float[LANES] sums, steps
    cdef double residual, step
    with nogil:
        for i in range(n):
            for lane in range(LANES):
                steps[lane] = 0
            first, n_terms = starts[i], starts[i + 1] - starts[i]
            cs_sum_lanes(uses_avx2(), &weights[0, 0], &terms[first], n_terms, sums)
            for lane in range(LANES):
                if learns[i, lane]:
                    # At the optimum a dual is its text's cost times its residual. The loss's
                    # curvature is at most a quarter, so this step never overshoots.
                    residual = y[i] - 1 / (1 + exp(-offset - sums[lane] * inverse_lengths[i]))
                    step = (costs[i] * residual - duals[i, lane]) / (1 + costs[i] / 4)
                    duals[i, lane] += step
                    steps[lane] = <float>(step * inverse_lengths[i])
            cs_step_lanes(
                uses_avx2(), &weights[0, 0], &terms[first], n_terms, &squared_idf[0], steps
            )


def sums_by_model(
    const int64_t[::1] starts,
    const int32_t[::1] terms,
    const int16_t[:, ::1] weights,
    const uint8_t[::1] models,
):
    """Each text's sum of its own model's weights, which are [model, term]."""
    result = np.empty(models.shape[0])
    cdef double[::1] sums = result
    cdef const int16_t* own
    cdef Py_ssize_t i, k
    cdef int64_t total
    with nogil:
        for i in range(models.shape[0]):
            own, total = &weights[models[i], 0], 0
            for k in range(starts[i], starts[i + 1]):
                total += own[terms[k]]
            sums[i] = total
    return result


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
    cdef int64_t squares, total
    cdef double length
    with nogil:
        for i in range(scores.shape[0]):
            squares = 0
            for k in range(starts[i], starts[i + 1]):
                squares += <int64_t>idf[terms[k]] * idf[terms[k]]
            length = sqrt(<double>max(squares, 1))
            for output in range(n_outputs):
                total = 0
                for k in range(starts[i], starts[i + 1]):
                    total += weights[terms[k], output]
                scores[i, output] = total / length
    return result
