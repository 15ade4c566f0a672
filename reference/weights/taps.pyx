"""Tap tables: the weights of one axis, and their folding at its edges."""

cimport cython
cimport numpy as cnp
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free, malloc

from ..errors import InputError, unknown

cnp.import_array()

cdef enum Outside:
    CLAMP, MIRROR, SYMMETRIC, SYMMETRIC_ONCE, WRAP, ZERO

cdef dict OUTSIDE = {
    "clamp": CLAMP,
    "mirror": MIRROR,
    "symmetric": SYMMETRIC,
    "symmetric_once": SYMMETRIC_ONCE,
    "wrap": WRAP,
    "zero": ZERO,
}
cdef int64_t INDEX_LIMIT = 2 ** 31 - 1


@cython.final
cdef class Taps:
    """Output i is the sum over k of `weights[i, k] * x[first[i] + k]`.

    `outside` says what an index beyond 0..source-1 reads. A tap of weight zero reads nothing.
    """

    def __init__(self, Py_ssize_t source, first, weights, str outside):
        cdef int own_copy = cnp.NPY_ARRAY_CARRAY | cnp.NPY_ARRAY_ENSURECOPY | cnp.NPY_ARRAY_ENSUREARRAY
        cdef cnp.ndarray starts = cnp.PyArray_FROM_OTF(first, cnp.NPY_INT64, own_copy)
        cdef cnp.ndarray values = cnp.PyArray_FROM_OTF(weights, cnp.NPY_FLOAT64, own_copy)
        if self.first is not None:
            raise TypeError("a Taps cannot be changed.")
        if outside not in OUTSIDE:
            raise unknown("outside", outside, OUTSIDE)
        if starts.ndim != 1 or values.ndim != 2 or starts.shape[0] != values.shape[0]:
            raise InputError("first must have shape (m,) and weights (m, width).")
        if not 0 < source < INDEX_LIMIT or max(values.shape[0], cnp.PyArray_SIZE(values)) >= INDEX_LIMIT:
            raise InputError(f"source and the number of weights must lie between 1 and {INDEX_LIMIT - 1:,}.")
        self.adopt(source, starts, values, outside)

    def __dealloc__(self):
        free(self.table.weight)

    def __reduce__(self):
        return Taps, (self.source, self.first, self.weights, self.outside)

    def __repr__(self):
        target, width = self.weights.shape[0], self.weights.shape[1]
        return f"<Taps {self.source} to {target}, width {width}, {self.outside}>"

    cdef int adopt(self, Py_ssize_t source, cnp.ndarray first, cnp.ndarray weights, str outside) except -1:
        cnp.PyArray_CLEARFLAGS(first, cnp.NPY_ARRAY_WRITEABLE)
        cnp.PyArray_CLEARFLAGS(weights, cnp.NPY_ARRAY_WRITEABLE)
        self.source, self.first, self.weights, self.outside = source, first, weights, outside
        return 0

    cdef Py_ssize_t kept_bytes(self) noexcept:
        """About how much memory this takes, once folded."""
        return 20 * cnp.PyArray_SIZE(self.weights) + 12 * self.weights.shape[0] + 1024

    cdef const Table* folded(self) except NULL:
        cdef Table* table = &self.table
        if table.weight != NULL:
            return table
        if self.first is None:
            raise TypeError("this Taps was never initialised.")
        cdef Py_ssize_t target = self.weights.shape[0], width = self.weights.shape[1]
        cdef Outside outside = OUTSIDE[self.outside]
        cdef Py_ssize_t room = target * width
        table.weight = <double*>malloc(room * sizeof(double) + (room + target + 1) * sizeof(int32_t))
        if table.weight == NULL:
            raise MemoryError()
        table.index = <int32_t*>(table.weight + room)
        table.bounds = table.index + room
        table.source, table.target = self.source, target
        fold(table, <int64_t*>self.first.data, <double*>self.weights.data, width, outside)
        return table


cdef Taps selecting(Py_ssize_t source, cnp.ndarray indices):
    """The table that copies these indices. It keeps the array, which must be contiguous int64."""
    cdef cnp.npy_intp[2] shape = [indices.shape[0], 1]
    cdef cnp.ndarray weights = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, 0)
    cdef Py_ssize_t i
    for i in range(shape[0]):
        (<double*>weights.data)[i] = 1
    cdef Taps taps = Taps.__new__(Taps)
    taps.adopt(source, indices, weights, "clamp")
    return taps


cdef inline int64_t index_read(int64_t index, int64_t length, Outside outside) noexcept nogil:
    """The source index that `index` reads, or -1 for none."""
    if 0 <= index < length:
        return index
    if outside == ZERO:
        return -1
    if outside == CLAMP or length == 1:
        return 0 if index < 0 else length - 1
    if outside == SYMMETRIC_ONCE:
        return min(-(index + 1), length - 1) if index < 0 else max(2 * length - 1 - index, 0)
    cdef int64_t period = length if outside == WRAP else 2 * length - 2 * (outside == MIRROR)
    index %= period
    if index < 0:
        index += period
    return index if index < length else period - index - (outside == SYMMETRIC)


def indices_read(indices, int64_t length, str outside):
    """The source index that each of `indices` reads on an axis of this length, or -1 for none."""
    cdef cnp.ndarray read = cnp.PyArray_FROM_OTF(
        indices, cnp.NPY_INT64, cnp.NPY_ARRAY_CARRAY | cnp.NPY_ARRAY_ENSURECOPY
    )
    cdef int64_t* index = <int64_t*>read.data
    cdef Outside rule = OUTSIDE[outside]
    cdef Py_ssize_t k
    for k in range(cnp.PyArray_SIZE(read)):
        index[k] = index_read(index[k], length, rule)
    return read


cdef Py_ssize_t fold_edge(
    int32_t* index, double* weight, int64_t first, const double* row, Py_ssize_t width, Py_ssize_t source,
    Outside outside
) noexcept nogil:
    """Fold the taps of one output that reaches past an end, and return how many are left."""
    cdef Py_ssize_t count = 0, k, at
    for k in range(width):
        at = index_read(min(first, INDEX_LIMIT << 30) + k, source, outside)
        if at < 0 or row[k] == 0:
            continue
        if count and index[count - 1] == at:
            weight[count - 1] += row[k]
        else:
            index[count], weight[count] = at, row[k]
            count += 1
    return count


cdef void fold(
    Table* result, const int64_t* first, const double* weights, Py_ssize_t width, Outside outside
) noexcept nogil:
    cdef Table table = result[0]  # a local copy stays in registers
    cdef int32_t* index = table.index
    cdef double* weight = table.weight
    cdef Py_ssize_t source = table.source, count, i, k, low, high, start
    cdef double gain, peak = 0
    table.lowest, table.highest, table.narrowest, table.widest, table.reach = source, -1, width, 0, 0
    table.gain, table.selects, table.identity, table.ascending = 0, True, source == table.target, True
    table.may_repeat = outside != CLAMP and outside != ZERO
    table.bounds[0] = 0
    for i in range(table.target):
        start, low, high, count, gain = first[i], source, -1, 0, 0
        if 0 <= start <= source - width:
            for k in range(width):
                index[count], weight[count] = start + k, weights[k]
                count += weights[k] != 0
                gain, peak = gain + fabs(weights[k]), max(peak, fabs(weights[k]))
            if count:
                low, high = index[0], index[count - 1]
        else:
            count = fold_edge(index, weight, start, weights, width, source, outside)
            for k in range(count):
                low, high, gain = min(low, index[k]), max(high, index[k]), gain + fabs(weight[k])
                peak = max(peak, fabs(weight[k]))
        table.lowest, table.highest = min(table.lowest, low), max(table.highest, high)
        table.narrowest, table.widest = min(table.narrowest, count), max(table.widest, count)
        table.reach, table.gain = max(table.reach, high - low + 1), max(table.gain, gain)
        table.ascending = table.ascending and (count == 0 or table.highest - low < 2 * width)
        table.selects = table.selects and count == 1 and weight[0] == 1
        table.identity = table.identity and table.selects and low == i
        table.bounds[i + 1] = table.bounds[i] + count
        index += count
        weight += count
        weights += width
    table.peak = peak
    result[0] = table
