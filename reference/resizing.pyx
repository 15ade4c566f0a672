"""Resizing an array as a Spec says. A request is checked and planned once, and its plan is kept."""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.number cimport PyNumber_Index

from .weights.cache cimport BoundedCache
from .weights.taps cimport Taps
from .engine.dispatch cimport selected
from .engine.plan cimport Plan, as_array, make_plan, thread_count
from .engine.task cimport MAX_RANK

import numpy as np

from .checks import check_out, windowed
from .engine.plan import converted
from .shapes import resolve
from .weights.tables import build_taps

cnp.import_array()

cdef BoundedCache requests = BoundedCache(max_bytes=8 << 20)
cdef object FLOAT64 = np.dtype(np.float64)


@cython.final
cdef class Request:
    cdef Plan plan
    cdef object staged  # takes the plan's place, if there is a border or a transfer curve
    cdef list margins   # for a crop, the parts of the result that lie outside the source
    cdef object fill
    cdef tuple limits   # of the result's bit depth, unless its type or the plan keeps to them
    cdef bint makes_mask
    cdef tuple shape
    cdef object dtype
    cdef Py_ssize_t kept_bytes

    def __init__(self, cnp.ndarray x, size, scale, spec, layout, out_dtype, window):
        if window is not None:
            spec = windowed(spec, window, (<object>x).shape, size, scale, layout)
        geometry = resolve((<object>x).shape, x.dtype, size, scale, spec, layout, out_dtype)
        self.shape, self.dtype, parsed, maps = geometry
        tables = [build_taps(spec, m) for m in maps]
        cdef bint is_plain = spec.is_plain
        if not is_plain and (spec.has_border or spec.has_transfer):
            from .values.staged import Staged

            self.staged = Staged(x, geometry, tables, spec)
            self.kept_bytes = self.staged.own_bytes + sum([2 * (<Taps>taps).kept_bytes() for taps in tables])
        else:
            alpha_order = parsed.canonical_order if spec.has_alpha else None
            self.plan = make_plan(x, parsed.spatial, tables, self.dtype, alpha_order, True)
            self.kept_bytes = self.plan.kept_bytes()
        self.makes_mask = (<cnp.dtype>self.dtype).type_num == cnp.NPY_BOOL
        if is_plain:
            return
        if spec.bit_depth and self.dtype.kind in "iu":
            limits = spec.value_range(self.dtype)
            if self.plan is None or not self.plan.limit_to(limits[1]) or spec.crops:
                self.limits = tuple([self.dtype.type(limit) for limit in limits])
        if spec.crops:
            self.fill = converted([spec.extrapolation_value], self.dtype)[0]
            self.margins = [
                (slice(None),) * axis + (outside,)
                for axis, m in zip(parsed.spatial, maps)
                for outside in (slice(m.inside.start), slice(m.inside.stop, None))
            ]

    cdef object run(self, cnp.ndarray x, cnp.ndarray result, Py_ssize_t threads):
        if self.staged is not None:
            result = self.staged(x, result, threads)
        else:
            result = self.plan.run(x, threads) if result is None else self.plan.run_into(x, result, threads)
        for margin in self.margins or ():
            result[margin] = self.fill
        if self.limits is not None:
            result.clip(*self.limits, out=result)
        if self.makes_mask:  # the engine made bytes, which may be past 1
            np.not_equal(result.view(np.uint8), 0, out=result)
        return result

    cdef object run_into(self, cnp.ndarray x, cnp.ndarray out, Py_ssize_t threads):
        if cnp.PyArray_CheckExact(out) and cnp.PyArray_ISCARRAY(out) and cnp.PyArray_ISNOTSWAPPED(out):
            return self.run(x, out, threads)
        out[...] = self.run(x, None, threads)
        return out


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


cpdef compute(x, size, scale, spec, layout, out_dtype, threads, window=None, out=None):
    """`resize`, with its arguments in order."""
    cdef cnp.ndarray source = as_array(x)
    cdef Py_ssize_t count = thread_count(threads)
    cdef Request request = None
    cdef cnp.ndarray given = source
    if cnp.PyArray_TYPE(source) == cnp.NPY_BOOL:  # true may be any byte but 0, as it is from Pillow
        source = np.not_equal(source.view(np.uint8), 0)
    if out_dtype is None and out is not None and cnp.PyArray_Check(out):
        out_dtype = out.dtype
    try:
        scale_key = tuple(scale) if is_sequence(scale) else scale
        key = memory_key(source), size_key(size), scale_key, spec, layout, out_dtype
        if window is not None:
            key += (tuple(window),)
        request = requests.get(key)
    except TypeError:  # an unusual argument: checking the request will accept it or explain
        key = None
    if request is None:
        request = Request(source, size, scale, spec, layout, out_dtype, window)
        if key is not None:
            requests.keep(key, request, request.kept_bytes)
    if out is None:
        return request.run(source, None, count)
    check_out(out, given, request.shape, request.dtype)
    return request.run_into(source, out, count)


def resize(x, size=None, *, scale=None, spec, layout="HWC", out_dtype=None, threads=1, window=None, out=None):
    """Resize `x`, rounding to nearest and saturating if the result is of integers."""
    return compute(x, size, scale, spec, layout, out_dtype, threads, window, out)


def oracle(x, size=None, *, scale=None, spec, layout="HWC", threads=1, window=None):
    """Resize `x` in float64, neither rounding nor clamping."""
    return compute(x, size, scale, spec, layout, FLOAT64, threads, window)
