# cython: boundscheck=False, wraparound=False, cdivision=True
"""The judge's inner loops: over an output and its expected values, and over a table's weights."""

cimport numpy as cnp
from libc.math cimport INFINITY, fabs, isfinite, isnan
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint64_t

import numpy as np

cnp.import_array()

cdef extern from "pairs.h" nogil:
    ctypedef double Pair
    Pair pair_of(double value)
    Pair load_pair(const double *values)
    double lane(Pair pair, int index)
    Pair above(Pair a, Pair b)
    Pair at_most(Pair a, Pair b)
    Pair both(Pair a, Pair b)
    Pair larger(Pair a, Pair b)
    Pair magnitude(Pair a)
    Pair binade(Pair a)
    Pair with_sign_of(Pair a, Pair b)

ctypedef fused number:
    uint8_t
    int8_t
    uint16_t
    int16_t
    int32_t
    int64_t
    float
    double

# A smaller error, in levels or ulps, is the oracle's own.
cdef double NEGLIGIBLE = 1e-6

# Only for types with a larger eps, which are the half types, does a mean error in ulps matter.
cdef double WIDE_EPS = 1e-4

# So many values are first tried together.
cdef enum:
    BLOCK = 128

cdef union Bits:
    double value
    uint64_t word

cdef struct Rules:
    double floor, relative, low, high, eps, tiny
    bint stops_early


cdef class Range:
    """What a dtype can hold. `eps` is 0 for integers."""

    cdef readonly double low, high, eps, tiny

    def __init__(self, dtype, eps=None, limits=None):
        """`eps` is that of a coarser float type held in `dtype`, and `limits` those of narrower integers."""
        if dtype.kind == "f":
            info = np.finfo(dtype)
            self.low, self.high, self.eps, self.tiny = info.min, info.max, eps or info.eps, info.tiny
        else:
            self.low, self.high = limits or (np.iinfo(dtype).min, np.iinfo(dtype).max)


cdef class Tally:
    """The outcome of one comparison."""

    # How many values are out of bounds, and the largest error among them.
    cdef readonly Py_ssize_t wrong
    cdef readonly double wrong_error
    # The flat index of the value furthest beyond its bound, how far beyond it is, and that bound.
    cdef readonly Py_ssize_t worst
    cdef readonly double excess, allowed
    # The largest error of any value.
    cdef readonly double error
    # How many unclamped values differ from the expected ones, and the sum of their errors, in levels or ulps.
    # Both are 0 for float32 and float64.
    cdef readonly Py_ssize_t inexact
    cdef readonly double total


cdef inline double spacing(double magnitude, const Rules *rules) noexcept nogil:
    cdef Bits bits
    bits.value = max(magnitude, rules.tiny)
    bits.word &= 0x7FF0000000000000ULL
    return bits.value * rules.eps


cdef inline void scan(
    const number *got, const double *expected, const double *bound, Py_ssize_t count,
    Rules rules, Tally tally, cnp.npy_bool *fits,
) noexcept nogil:
    cdef double[BLOCK] values
    cdef Py_ssize_t start = 0, length, i
    cdef bint is_float = number is float or number is double
    while start < count and not (rules.stops_early and tally.wrong):
        length = min(count - start, BLOCK)
        for i in range(length):
            values[i] = <double>got[start + i]
        if add_if_right(values, expected, bound, start, length & ~1, is_float, &rules, tally):
            i = length & ~1
        else:
            i = 0
        add_each(&values[i], expected, bound, start + i, start + length, is_float, rules, tally, fits)
        start += length


cdef inline void add_each(
    const double *values, const double *expected, const double *bound, Py_ssize_t start, Py_ssize_t stop,
    bint is_float, Rules rules, Tally tally, cnp.npy_bool *fits,
) noexcept nogil:
    """Tally the values from `start` to `stop`, which `values` holds."""
    cdef Py_ssize_t i, inexact = 0
    cdef double y, e, difference, error, allowed, step, nearby
    cdef double largest = tally.error, total = 0, negligible = NEGLIGIBLE
    cdef bint inside
    for i in range(start, stop):
        y, e = values[i - start], expected[i]
        allowed = rules.floor + rules.relative * fabs(e) + (bound[i] if bound != NULL else 0)
        difference = y - e
        if is_float:
            if rules.eps:
                nearby = min(fabs(y), 2 * (fabs(e) + allowed), rules.high)
                allowed += 0.5 * spacing(max(fabs(e), nearby), &rules)
            if rules.eps > WIDE_EPS:
                step = spacing(fabs(e), &rules)
                total += difference / (step if e >= 0 else -step)
                inexact += fabs(difference) > negligible * step
            error = fabs(difference)
            if not isfinite(error):
                allowed = allowed if isfinite(e) else 0
                error = nonfinite_error(y, e, allowed, rules.high)
        else:
            # A value at the end of the range stands for everything beyond it.
            error = max(difference if y > rules.low else 0, -difference if y < rules.high else 0)
            inside = (e > rules.low) & (e < rules.high)
            total += difference if inside else 0
            inexact += inside & (fabs(difference) > negligible)
        largest = max(largest, error)
        if error > allowed:
            tally.wrong += 1
            tally.wrong_error = max(tally.wrong_error, error)
            if fits != NULL:
                fits[i] = False
            if error - allowed > tally.excess:
                tally.excess, tally.worst, tally.allowed = error - allowed, i, allowed
    tally.error = largest
    tally.total += total
    tally.inexact += inexact


cdef inline bint add_if_right(
    const double *values, const double *expected, const double *bound, Py_ssize_t start, Py_ssize_t count,
    bint is_float, const Rules *rules, Tally tally,
) noexcept nogil:
    """Do as `add_each` does, in vectors, if all of an even count of values are finite and within bounds."""
    cdef Pair zero = pair_of(0), one = pair_of(1), negligible = pair_of(NEGLIGIBLE)
    cdef Pair floor = pair_of(rules.floor), relative = pair_of(rules.relative)
    cdef Pair low = pair_of(rules.low), high = pair_of(rules.high)
    cdef Pair eps = pair_of(rules.eps), half = pair_of(0.5), tiny = pair_of(rules.tiny)
    cdef Pair largest = zero, total = zero, inexact = zero, is_right = one
    cdef Pair y, e, difference, error, allowed, step
    cdef Py_ssize_t pair
    cdef bint is_half = rules.eps > WIDE_EPS
    for pair in range(count // 2):
        y, e = load_pair(values + 2 * pair), load_pair(expected + start + 2 * pair)
        allowed = floor + relative * magnitude(e)
        if bound != NULL:
            allowed = allowed + load_pair(bound + start + 2 * pair)
        difference = y - e
        if is_float:
            step = binade(larger(magnitude(e), tiny)) * eps
            allowed = allowed + half * step
            error = magnitude(difference)
            if is_half:
                total = total + difference / with_sign_of(step, e + zero)
                inexact = inexact + both(one, above(error, negligible * step))
        else:
            error = larger(both(difference, above(y, low)), both(e - y, above(high, y)))
            difference = both(difference, both(above(e, low), above(high, e)))
            total = total + difference
            inexact = inexact + both(one, above(magnitude(difference), negligible))
        largest = larger(largest, error)
        is_right = both(is_right, at_most(error - allowed, zero))
    if not (lane(is_right, 0) and lane(is_right, 1) and isfinite(lane(largest, 0) + lane(largest, 1))):
        return False
    tally.error = max(tally.error, lane(largest, 0), lane(largest, 1))
    tally.total += lane(total, 0) + lane(total, 1)
    tally.inexact += <Py_ssize_t>(lane(inexact, 0) + lane(inexact, 1))
    return True


cdef double nonfinite_error(double y, double e, double allowed, double high) noexcept nogil:
    """A NaN or an infinity is right only where the same is expected, or where the result overflows."""
    if y == e or (isnan(y) and isnan(e)):
        return 0
    if isfinite(e) and not isnan(y) and (e if y > 0 else -e) + allowed > high:
        return 0  # it overflowed
    return INFINITY


def compare(
    got, expected, bound, double floor, double relative, Range dtype_range, cnp.ndarray fits=None,
    bint stops_early=False,
):
    """Tally |got − expected| against floor + relative·|expected| + bound, and half an ulp for floats.

    `fits`, if given, starts all true and is cleared where a value is out of bounds. If it `stops_early`, the
    tally of a wrong output is only of its first part.
    """
    cdef cnp.ndarray y = cnp.PyArray_FROM_OF(got, cnp.NPY_ARRAY_CARRAY_RO | cnp.NPY_ARRAY_NOTSWAPPED)
    cdef cnp.ndarray e = cnp.PyArray_FROM_OTF(expected, cnp.NPY_DOUBLE, cnp.NPY_ARRAY_CARRAY_RO)
    cdef cnp.ndarray b
    cdef Py_ssize_t count = cnp.PyArray_SIZE(y)
    cdef const double *bounds = NULL
    cdef cnp.npy_bool *mask = NULL
    if bound is not None:
        b = cnp.PyArray_FROM_OTF(bound, cnp.NPY_DOUBLE, cnp.NPY_ARRAY_CARRAY_RO)
        bounds = <double *>cnp.PyArray_DATA(b)
        _check_size(b, count)
    if fits is not None:
        mask = <cnp.npy_bool *>cnp.PyArray_DATA(fits)
        _check_size(fits, count)
    _check_size(e, count)
    if cnp.PyArray_TYPE(y) == cnp.NPY_FLOAT16:
        y = y.astype(np.float32)

    cdef Rules rules = Rules(
        floor, relative, dtype_range.low, dtype_range.high, dtype_range.eps, dtype_range.tiny, stops_early
    )
    cdef Tally tally = Tally.__new__(Tally)
    cdef void *data = cnp.PyArray_DATA(y)
    cdef const double *exact = <double *>cnp.PyArray_DATA(e)
    cdef int width = cnp.PyArray_ITEMSIZE(y)
    cdef bint is_float = cnp.PyArray_ISFLOAT(y), is_signed = cnp.PyArray_ISSIGNED(y)
    if is_float and width == 4:
        scan(<float *>data, exact, bounds, count, rules, tally, mask)
    elif is_float and width == 8:
        scan(<double *>data, exact, bounds, count, rules, tally, mask)
    elif width == 1 and is_signed:
        scan(<int8_t *>data, exact, bounds, count, rules, tally, mask)
    elif width == 1:
        scan(<uint8_t *>data, exact, bounds, count, rules, tally, mask)
    elif width == 2 and is_signed:
        scan(<int16_t *>data, exact, bounds, count, rules, tally, mask)
    elif width == 2:
        scan(<uint16_t *>data, exact, bounds, count, rules, tally, mask)
    elif width == 4 and is_signed:
        scan(<int32_t *>data, exact, bounds, count, rules, tally, mask)
    elif width == 8 and is_signed:
        scan(<int64_t *>data, exact, bounds, count, rules, tally, mask)
    else:
        raise TypeError(f"cannot compare {y.dtype} values")
    return tally


def distance(cnp.ndarray changed, cnp.ndarray expected):
    """Compute |changed − expected| in place. Both are float64."""
    cdef Py_ssize_t i, count = cnp.PyArray_SIZE(changed)
    cdef double *values = <double *>cnp.PyArray_DATA(changed)
    cdef const double *exact = <double *>cnp.PyArray_DATA(expected)
    _check_size(changed, count)
    _check_size(expected, count)
    for i in range(count):
        values[i] = fabs(values[i] - exact[i])
    return changed


def clamp(cnp.ndarray image, double low, double high):
    """Clamp a float64 image in place."""
    cdef Py_ssize_t i, count = cnp.PyArray_SIZE(image)
    cdef double *values = <double *>cnp.PyArray_DATA(image)
    _check_size(image, count)
    for i in range(count):
        values[i] = min(max(values[i], low), high)
    return image


def weight_errors(
    cnp.ndarray weights, Py_ssize_t margin, cnp.ndarray centres, cnp.ndarray radii,
    double relative, double of_largest, double step, cnp.ndarray at_ends=None,
):
    """Return a table's |W| and its uncertainty, each with `margin` more columns on either side.

    A weight may be off by `relative` of itself, by `of_largest` of its row's largest, and unless it is zero
    by `step`. `at_ends` adds each row's error where its weights start and stop. `centres` count from a row's
    first column, and beyond `radii` from them a weight of zero is certain. All arrays are float64.
    """
    cdef Py_ssize_t count = weights.shape[0], width = weights.shape[1], i, k
    cdef cnp.npy_intp[2] shape = [count, width + 2 * margin]
    cdef cnp.ndarray magnitudes = cnp.PyArray_ZEROS(2, shape, cnp.NPY_DOUBLE, 0)
    cdef cnp.ndarray errors = cnp.PyArray_ZEROS(2, shape, cnp.NPY_DOUBLE, 0)
    cdef double *weight
    cdef double *error
    cdef double largest, centre, radius
    cdef bint is_read
    _check_size(weights, count * width)
    _check_size(centres, count)
    _check_size(radii, count)
    if at_ends is not None:
        _check_size(at_ends, count)
    for i in range(count):
        weight = <double *>magnitudes.data + i * shape[1]
        error = <double *>errors.data + i * shape[1]
        centre, radius = (<double *>centres.data)[i], (<double *>radii.data)[i]
        largest = 0
        for k in range(width):
            weight[margin + k] = fabs((<double *>weights.data)[i * width + k])
            largest = max(largest, weight[margin + k])
        for k in range(shape[1]):
            is_read = weight[k] > 0
            if not is_read and fabs(k - centre) > radius:
                continue
            error[k] = weight[k] * relative + largest * of_largest + (step if is_read else 0)
            if at_ends is not None and is_end(weight, k, shape[1]):
                error[k] += (<double *>at_ends.data)[i]
    return magnitudes, errors


cdef inline bint is_end(const double *row, Py_ssize_t k, Py_ssize_t width) noexcept nogil:
    """Whether a row's weights start or stop on either side of column k."""
    cdef bint before = k > 0 and row[k - 1] > 0, after = k + 1 < width and row[k + 1] > 0
    return (row[k] > 0) != before or (row[k] > 0) != after


cdef _check_size(cnp.ndarray array, Py_ssize_t count):
    if cnp.PyArray_SIZE(array) != count or not cnp.PyArray_IS_C_CONTIGUOUS(array):
        raise ValueError("the arrays differ in size")
