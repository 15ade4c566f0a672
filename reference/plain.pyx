"""Applying tap tables, one axis at a time, in float64."""

cimport numpy as cnp

from .taps cimport Table, Taps

import numpy as np

from .errors import InputError
from .shapes import native_dtype

cnp.import_array()


def apply_taps(x, axes, taps, threads=1):
    """Apply one table to each of `axes`, in float64."""
    native_dtype(x.dtype)
    cdef cnp.ndarray source = np.array(x, dtype=np.float64, order="C"), result
    cdef Taps one
    cdef const Table* table
    cdef Py_ssize_t axis, outer, inner, o, i, k, j
    cdef double* out
    cdef double* row
    for axis, one in zip(axes, taps, strict=True):
        table = one.folded()
        shape = list((<object>source).shape)
        if shape[axis] != table.source:
            raise InputError(f"axis {axis} has length {shape[axis]}, but its table reads {table.source}.")
        shape[axis] = table.target
        result = np.zeros(shape)
        outer = inner = 1
        for j in range(axis):
            outer *= source.shape[j]
        for j in range(axis + 1, source.ndim):
            inner *= source.shape[j]
        for o in range(outer):
            for i in range(table.target):
                out = <double*>result.data + (o * table.target + i) * inner
                for k in range(table.bounds[i], table.bounds[i + 1]):
                    row = <double*>source.data + (o * table.source + table.index[k]) * inner
                    for j in range(inner):
                        out[j] += table.weight[k] * row[j]
        source = result
    return source


def instruction_sets():
    """The instruction sets that the engine can use here."""
    return ("baseline",)


def instruction_set():
    """The instruction set in use."""
    return "baseline"
