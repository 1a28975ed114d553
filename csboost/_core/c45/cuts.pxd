from libc.stdint cimport int32_t

# For groups that may hold several values each, of two classes. Cuts are still numbered by value,
# and `ends` and `below` have an item before the first.
cdef struct Coarse:
    const int32_t* ends  # the number of each group's last value
    # As `below`, for each value of a group. It lasts until the next call.
    const double* (*open)(const Coarse* coarse, Py_ssize_t group) noexcept nogil

# The rows of a node that have a known value in one column, grouped by value in ascending order.
cdef struct Groups:
    const double* below  # [group, class]: the weight in this group and all lower ones
    Py_ssize_t n
    int32_t n_classes
    double known  # K
    double weight  # W
    double information  # I(class weights of the known rows)
    const Coarse* coarse  # NULL if each group is one value

cdef struct Cut:
    Py_ssize_t after  # the last value on the left, or -1 if there is no cut
    double gain
    double left  # the weight there

cdef Cut best_cut(
    const Groups* groups, Py_ssize_t first, Py_ssize_t last, double useless
) noexcept nogil
