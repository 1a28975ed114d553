"""Encodes the usual cells of a few rows of Python objects."""

cimport cython
from cpython.dict cimport PyDict_GetItemWithError
from cpython.float cimport PyFloat_AsDouble, PyFloat_Check
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_CheckExact
from cpython.ref cimport PyObject
from libc.math cimport NAN, isinf, isnan
from libc.stdint cimport int8_t

import numpy as np

cdef object zeros = np.zeros
cdef long long EXACT_INTEGERS = 1LL << 53

cpdef enum CellKind:
    NUMBER = 0
    CATEGORY = 1
    OTHER = 2


cdef inline bint is_digits(str text):
    """Which read the same in every format, and are few enough for a float."""
    return len(text) < 16 and text.isascii() and text.isdecimal()


@cython.final
cdef class CellEncoder:
    """Each column that it reads has a position in a row, one in the matrix, and a `CellKind`.

    `codes` has a dict for each column of categories, and anything for the others.
    """

    cdef const Py_ssize_t[::1] sources, targets
    cdef const int8_t[::1] kinds
    cdef list codes
    cdef Py_ssize_t width

    def __init__(
        self,
        const Py_ssize_t[::1] sources,
        const Py_ssize_t[::1] targets,
        const int8_t[::1] kinds,
        list codes,
        Py_ssize_t width,
    ):
        self.sources, self.targets, self.kinds = sources, targets, kinds
        self.codes, self.width = codes, width

    def encode(self, rows):
        """The matrix, and the (row, column of the matrix) of each cell that is left to do."""
        cdef Py_ssize_t i = 0, at
        cdef double value
        cdef list left = []
        matrix = zeros((len(rows), self.width))
        cdef double[:, ::1] cells = matrix
        for row in rows:
            for at in range(self.sources.shape[0]):
                if self.encode_cell(row[self.sources[at]], at, &value):
                    cells[i, self.targets[at]] = value
                else:
                    left.append((i, self.targets[at]))
            i += 1
        return matrix, left

    cdef int encode_cell(self, object cell, Py_ssize_t at, double* value) except -1:
        cdef int8_t kind = self.kinds[at]
        cdef long long integer
        cdef int overflow
        cdef PyObject* code
        if cell is None:
            value[0] = NAN
            return True
        if PyFloat_Check(cell):
            value[0] = PyFloat_AsDouble(cell)
            if isnan(value[0]):  # which may give -1, so it must not be returned
                return True
            return kind == NUMBER and not isinf(value[0])
        if kind == NUMBER and PyLong_CheckExact(cell):
            integer = PyLong_AsLongLongAndOverflow(cell, &overflow)
            value[0] = <double>integer
            return not overflow and -EXACT_INTEGERS < integer < EXACT_INTEGERS
        if kind == NUMBER and type(cell) is str and is_digits(cell):
            value[0] = float(cell)
            return True
        if kind == CATEGORY and (type(cell) is str or type(cell) is bool or type(cell) is int):
            code = PyDict_GetItemWithError(self.codes[at], cell)
            if code != NULL:
                value[0] = PyFloat_AsDouble(<object>code)
                return True
        return False
