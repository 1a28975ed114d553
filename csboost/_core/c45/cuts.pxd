from libc.stdint cimport int32_t

# The rows of a node that have a known value in one column, grouped by value in ascending order.
cdef struct Groups:
    const double* below  # [group, class]: the weight in this group and all lower ones
    Py_ssize_t n
    int32_t n_classes
    double known  # K
    double weight  # W
    double information  # I(class weights of the known rows)

cdef struct Cut:
    Py_ssize_t after  # the last group on the left, or -1 if there is no cut
    double gain

cdef Cut best_cut(
    const Groups* groups, Py_ssize_t first, Py_ssize_t last, double useless
) noexcept nogil
