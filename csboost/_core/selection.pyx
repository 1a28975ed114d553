"""Fills each period's capacity with rows, in a given order."""

import numpy as np

from libc.stdint cimport uint8_t


def fill_capacity(
    const Py_ssize_t[::1] order,
    const double[:] efforts,
    const Py_ssize_t[:] periods,
    const double[:] capacities,
):
    """A mask of the rows of `order` that are taken. One that no longer fits is passed over."""
    cdef Py_ssize_t i, row, period, n_rows = efforts.shape[0], n_periods = capacities.shape[0]
    if periods.shape[0] != n_rows:
        raise ValueError("`efforts` and `periods` differ in length.")
    for values, size in ((np.asarray(order), n_rows), (np.asarray(periods), n_periods)):
        if len(values) and not 0 <= values.min() <= values.max() < size:
            raise ValueError("`order` or `periods` is out of range.")
    mask = np.zeros(n_rows, np.uint8)
    cdef uint8_t[::1] taken = mask
    cdef double[::1] used = np.zeros(n_periods), excess = np.zeros(n_periods)
    cdef double step, total
    with nogil:
        for i in range(order.shape[0]):
            row = order[i]
            period = periods[row]
            step = efforts[row] - excess[period]  # Kahan's summation
            total = used[period] + step
            if total <= capacities[period]:
                excess[period] = (total - used[period]) - step
                used[period], taken[row] = total, 1
    return mask.view(np.bool_)
