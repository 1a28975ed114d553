# Other kernels cimport this one; it offers nothing to Python.
