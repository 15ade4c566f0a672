"""Resizing an array as a Spec says. A request is checked and planned once, and its plan is kept."""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.number cimport PyNumber_Index

from .weights.cache cimport BoundedCache
from .engine.dispatch cimport selected
from .engine.plan cimport Plan, as_array, make_plan, thread_count
from .engine.task cimport MAX_RANK

import numpy as np

from .shapes import resolve
from .spec import Spec
from .weights.tables import build_taps

cnp.import_array()

cdef BoundedCache requests = BoundedCache(max_bytes=8 << 20)
cdef object FLOAT64 = np.dtype(np.float64)


@cython.final
cdef class Request:
    cdef Plan plan
    cdef list margins   # for a crop, the parts of the result that lie outside the source
    cdef object fill

    def __init__(self, cnp.ndarray x, size, scale, spec, layout, out_dtype):
        _, dtype, parsed, maps = resolve((<object>x).shape, x.dtype, size, scale, spec, layout, out_dtype)
        alpha_order = parsed.canonical_order if spec.has_alpha else None
        tables = [build_taps(spec, m) for m in maps]
        self.plan = make_plan(x, parsed.spatial, tables, dtype, alpha_order, True)
        if spec.crops:
            self.fill = compute([float(spec.extrapolation_value)], 1, None, Spec(), "W", dtype, 1)[0]
            self.margins = [
                (slice(None),) * axis + (outside,)
                for axis, m in zip(parsed.spatial, maps)
                for outside in (slice(m.inside.start), slice(m.inside.stop, None))
            ]

    cdef object run(self, cnp.ndarray x, Py_ssize_t threads):
        result = self.plan.run(x, threads)
        for margin in self.margins or ():
            result[margin] = self.fill
        return result


cdef bytes memory_key(cnp.ndarray x):
    """Everything about an array, and the machine, that a plan depends on."""
    cdef Py_ssize_t[4 + 2 * MAX_RANK] key
    cdef int axis, rank = min(x.ndim, MAX_RANK)
    key[0], key[1], key[2], key[3] = selected, cnp.PyArray_TYPE(x), cnp.PyArray_ISNOTSWAPPED(x), x.ndim
    for axis in range(rank):
        key[4 + 2 * axis], key[5 + 2 * axis] = x.shape[axis], x.strides[axis]
    return PyBytes_FromStringAndSize(<char*>key, (4 + 2 * rank) * sizeof(Py_ssize_t))


cdef inline bint is_sequence(value):
    return isinstance(value, (tuple, list)) or (cnp.PyArray_Check(value) and (<cnp.ndarray>value).ndim > 0)


cdef object size_key(size):
    """Integers only, since 2.0 equals 2 and yet is not a size."""
    if size is None:
        return None
    return tuple([PyNumber_Index(length) for length in size]) if is_sequence(size) else PyNumber_Index(size)


cpdef compute(x, size, scale, spec, layout, out_dtype, threads):
    """`resize`, with its arguments in order."""
    cdef cnp.ndarray source = as_array(x)
    cdef Py_ssize_t count = thread_count(threads)
    cdef Request request = None
    try:
        scale_key = tuple(scale) if is_sequence(scale) else scale
        key = memory_key(source), size_key(size), scale_key, spec, layout, out_dtype
        request = requests.get(key)
    except TypeError:  # an unusual argument: checking the request will accept it or explain
        key = None
    if request is None:
        request = Request(source, size, scale, spec, layout, out_dtype)
        if key is not None:
            requests.keep(key, request, request.plan.kept_bytes())
    return request.run(source, count)


def resize(x, size=None, *, scale=None, spec, layout="HWC", out_dtype=None, threads=1):
    """Resize `x`, rounding to nearest and saturating if the result is of integers."""
    return compute(x, size, scale, spec, layout, out_dtype, threads)


def oracle(x, size=None, *, scale=None, spec, layout="HWC", threads=1):
    """Resize `x` in float64, neither rounding nor clamping."""
    return compute(x, size, scale, spec, layout, FLOAT64, threads)
