cimport numpy as cnp
from libc.stdint cimport int32_t


# A table with its edges folded in and its zero weights dropped. Output i is the sum of
# weight[k] * x[index[k]] for k in bounds[i] .. bounds[i + 1] - 1.
cdef struct Table:
    Py_ssize_t source, target
    Py_ssize_t lowest, highest  # the source indices read; highest < lowest if there are none
    Py_ssize_t narrowest, widest  # the fewest and most taps of an output
    Py_ssize_t reach            # the longest span of source indices that one output reads
    double gain                 # the largest sum of absolute weights
    double peak                 # the largest absolute weight
    bint selects                # each output is one source value with weight 1
    bint identity
    bint ascending              # windows are compact, and move on through the source
    bint may_repeat             # an output may read one index by several taps
    int32_t* bounds
    int32_t* index
    double* weight


cdef class Taps:
    cdef readonly Py_ssize_t source
    cdef readonly cnp.ndarray first
    cdef readonly cnp.ndarray weights
    cdef readonly str outside
    cdef Table table

    cdef int adopt(self, Py_ssize_t source, cnp.ndarray first, cnp.ndarray weights, str outside) except -1
    cdef Py_ssize_t kept_bytes(self) noexcept
    cdef const Table* folded(self) except NULL


cdef Taps selecting(Py_ssize_t source, cnp.ndarray indices)
