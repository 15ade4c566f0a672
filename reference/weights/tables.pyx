"""Building the tap table of one axis from a Spec and exact coordinates."""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, fabs, floor
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc

from .cache cimport BoundedCache
from .kernels cimport Kernel, evaluate, kernel_of
from .products cimport check_size
from .taps cimport Taps, selecting

from math import gcd, lcm

from ..errors import InputError
from ..traits import KERNELS

cnp.import_array()

cdef BoundedCache cache = BoundedCache(max_bytes=16 << 20)
cdef double BELOW_ONE = 1 - 2.0 ** -53

cdef enum:
    WORD_BITS = 62

cdef object WORD_LIMIT = 2 ** 62, TWO_WORD_LIMIT = 2 ** 124


# A coordinate split exactly: its fraction is 0 only if the coordinate is a whole number.
cdef struct Point:
    int64_t whole
    double fraction


@cython.final
cdef class Windows:
    """For each output, its coordinate and the two ends of a window around it."""

    cdef Py_ssize_t source, count
    cdef Point* centre
    cdef Point* low
    cdef Point* high

    def __dealloc__(self):
        free(self.centre)


# The whole number high * WORD_LIMIT + low. A window's fractions seldom fit in one word.
cdef struct TwoWords:
    int64_t high, low


cdef inline TwoWords two_words(number) except *:
    return TwoWords(0, number) if number < WORD_LIMIT else TwoWords(number >> WORD_BITS, number % WORD_LIMIT)


cdef inline TwoWords add_words(TwoWords a, int64_t high, int64_t low) noexcept:
    low += a.low
    return TwoWords(a.high + high + (low >> WORD_BITS), low & ((<int64_t>1 << WORD_BITS) - 1))


cdef inline double as_double(TwoWords number) noexcept:
    return number.high * <double>(<int64_t>1 << WORD_BITS) + number.low


cdef int walk(Point* points, Py_ssize_t count, slope, offset, denominator) except -1:
    """Split (slope * i + offset) / denominator for each i, in integers."""
    cdef Py_ssize_t i
    if denominator >= TWO_WORD_LIMIT:
        common = gcd(slope, offset, denominator)
        slope, offset, denominator = slope // common, offset // common, denominator // common
    if denominator >= TWO_WORD_LIMIT:
        for i in range(count):
            points[i].whole, rest = divmod(slope * i + offset, denominator)
            points[i].fraction = min(max(rest / denominator, 1e-300), BELOW_ONE) if rest else 0
        return 0
    cdef int64_t whole = offset // denominator, whole_step = slope // denominator, carry
    cdef TwoWords unit = two_words(denominator), part = two_words(offset % denominator)
    cdef TwoWords step = two_words(slope % denominator)
    if unit.high == 0:  # as it is without a window
        for i in range(count):
            points[i].whole, points[i].fraction = whole, min(<double>part.low / unit.low, BELOW_ONE)
            part.low += step.low
            carry = part.low >= unit.low
            part.low -= unit.low & -carry
            whole += whole_step + carry
        return 0
    for i in range(count):
        points[i].whole, points[i].fraction = whole, min(as_double(part) / as_double(unit), BELOW_ONE)
        part = add_words(part, step.high, step.low)
        carry = add_words(part, -unit.high, -unit.low).high >= 0
        part = add_words(part, -(unit.high & -carry), -(unit.low & -carry))
        whole += whole_step + carry
    return 0


cdef inline void move(Point* point, double distance) noexcept nogil:
    cdef double moved = point.fraction + distance, whole = floor(moved)
    point.whole += <int64_t>whole
    point.fraction = min(moved - whole, BELOW_ONE)


cdef Windows windows_of(axis_map, radius_numerator, radius_denominator, double shift, bint cells):
    """With `cells`, the ends count from the edge of pixel 0, so that pixel j covers j to j + 1."""
    cdef Windows windows = Windows.__new__(Windows)
    cdef Py_ssize_t count = axis_map.target, i
    cdef double distance
    if not (0 < count < 2 ** 31 and 0 < axis_map.source < 2 ** 31 and axis_map.denominator > 0):
        raise InputError(f"cannot build a table for {axis_map}.")
    if not fabs(shift) <= 1:
        raise InputError(f"shift must lie between -1 and 1, not {shift}.")
    check_size(axis_map.source, count, 2 * radius_numerator // radius_denominator)
    windows.source, windows.count = axis_map.source, count
    windows.centre = <Point*>malloc(3 * count * sizeof(Point))
    if windows.centre == NULL:
        raise MemoryError()
    windows.low, windows.high = windows.centre + count, windows.centre + 2 * count
    slope, offset, denominator = axis_map.slope, axis_map.offset, axis_map.denominator
    walk(windows.centre, count, slope, offset, denominator)
    unit = lcm(denominator, radius_denominator)
    radius, finer = radius_numerator * (unit // radius_denominator), unit // denominator
    slope, offset = slope * finer, offset * finer
    if cells:
        offset += unit // 2  # exact: a cell's radius is in half pixels
    walk(windows.low, count, slope, offset - radius, unit)
    walk(windows.high, count, slope, offset + radius, unit)
    if shift != 0:
        for i in range(count):
            distance = shift * (fabs(windows.centre[i].whole + windows.centre[i].fraction) + 1)
            move(&windows.centre[i], distance)
            move(&windows.low[i], distance)
            move(&windows.high[i], distance)
    return windows


cdef inline int64_t ceiling(Point point) noexcept nogil:
    return point.whole + (point.fraction > 0)


cdef inline int64_t clamped(int64_t index, int64_t length) noexcept nogil:
    return min(max(index, 0), length - 1)


cdef cnp.ndarray new_indices(cnp.npy_intp count):
    return cnp.PyArray_EMPTY(1, &count, cnp.NPY_INT64, 0)


cdef cnp.ndarray new_weights(cnp.npy_intp count, cnp.npy_intp width):
    cdef cnp.npy_intp[2] shape = [count, width]
    return cnp.PyArray_ZEROS(2, shape, cnp.NPY_FLOAT64, 0)


cdef cnp.ndarray nearest(str rounding, axis_map, double shift, bint clamps):
    # Rounding to nearest is flooring the end of a window that reaches half a pixel.
    cdef Windows windows = windows_of(axis_map, 1, 2, shift, False)
    cdef cnp.ndarray indices = new_indices(windows.count)
    cdef int64_t* index = <int64_t*>indices.data
    cdef bint up = rounding == "ceil" or rounding == "round_prefer_floor", even = rounding == "round_even"
    cdef Point* points = windows.centre
    cdef Py_ssize_t i
    if rounding.startswith("round"):
        points = windows.low if up else windows.high
    for i in range(windows.count):
        index[i] = ceiling(points[i]) if up else points[i].whole
        if even and points[i].fraction == 0:
            index[i] &= ~1
        if clamps:
            index[i] = clamped(index[i], windows.source)
    return indices


def nearest_indices(spec, axis_map):
    """The source index that each output copies, by the Spec's nearest rounding."""
    return nearest(spec.on(axis_map).nearest_rounding, axis_map, 0, True)


cdef Taps selection(str rounding, axis_map, double shift, bint has_border):
    cdef Taps taps = selecting(axis_map.source, nearest(rounding, axis_map, shift, not has_border))
    if has_border:
        taps.outside = "zero"
    return taps


cdef Taps filter_taps(spec, axis_map, double shift, bint may_mirror):
    cdef Kernel kernel = kernel_of(spec)
    traits = KERNELS[spec.kernel]
    cdef bint cells = traits.averages_cells, area = cells and not traits.equal_weights
    cdef bint closed = traits.has_ties, renormalize = spec.edge == "renormalize"
    cdef bint two_taps = spec.kernel == "area_linear"
    p, q = axis_map.ratio_numerator, axis_map.ratio_denominator
    if not (cells or (spec.antialias and p > q)):
        p = q = 1
    numerator, denominator = spec.radius
    cdef Windows windows = windows_of(axis_map, numerator * p, denominator * q, shift, cells)
    cdef Py_ssize_t count = windows.count, width = 1, i, k, taps_here, closest
    cdef Point* low = windows.low
    cdef Point* high = windows.high

    # From here on, low[i].whole and high[i].whole are the first and last tap.
    cdef cnp.ndarray first = new_indices(count)
    for i in range(count):
        if not cells:
            low[i].whole += 1
        if high[i].fraction == 0 and not closed:
            high[i].whole -= 1
        if two_taps:
            high[i].whole = min(high[i].whole, low[i].whole + 1)
        width = max(width, high[i].whole - low[i].whole + 1)
    cdef cnp.ndarray weights = new_weights(count, width)
    cdef double* values = <double*>weights.data
    cdef double* row

    # A centred mapping's second half mirrors its first.
    cdef Py_ssize_t computed = count
    twice_middle = axis_map.slope * (axis_map.target - 1) + 2 * axis_map.offset
    may_mirror = may_mirror and not (closed or two_taps)
    if may_mirror and twice_middle == (axis_map.source - 1) * axis_map.denominator:
        computed = (count + 1) // 2
    cdef double stretch = p / q
    measure_distances(values, width, windows, computed, stretch)
    evaluate(&kernel, values, computed * width)
    for i in range(count):
        row, taps_here = values + i * width, high[i].whole - low[i].whole + 1
        (<int64_t*>first.data)[i] = low[i].whole
        if i >= computed:
            for k in range(taps_here):
                row[k] = values[(count - 1 - i) * width + taps_here - 1 - k]
            continue
        for k in range(taps_here, width):
            row[k] = 0
        if area and taps_here > 1:
            row[0], row[taps_here - 1] = 1 - low[i].fraction, high[i].fraction or 1
            if two_taps:
                row[1] = max(stretch - row[0], 0)
        if renormalize and (low[i].whole < 0 or high[i].whole >= windows.source):
            for k in range(taps_here):
                if not 0 <= low[i].whole + k < windows.source:
                    row[k] = 0
        if not normalise(row, taps_here):
            # No tap counts, so the nearest pixel stands in. Its tie rule has no mirror image.
            row[0] = 1
            closest = windows.centre[i].whole + (windows.centre[i].fraction >= 0.5)
            (<int64_t*>first.data)[i] = clamped(closest, windows.source)
            if computed < count:
                return filter_taps(spec, axis_map, shift, False)
    cdef Taps taps = Taps.__new__(Taps)
    outside = "zero" if renormalize or spec.edge == "constant" else spec.edge
    taps.adopt(windows.source, first, weights, outside)
    return taps


cdef void measure_distances(
    double* distances, Py_ssize_t width, Windows windows, Py_ssize_t count, double stretch
) noexcept:
    cdef double start, fraction
    cdef Py_ssize_t i
    cdef int k
    for i in range(count):
        start, fraction = windows.low[i].whole - windows.centre[i].whole, windows.centre[i].fraction
        for k in range(<int>width):
            distances[i * width + k] = ((start + k) - fraction) / stretch


cdef bint normalise(double* row, Py_ssize_t count) noexcept nogil:
    """Scale the weights to sum to 1. If they sum to nothing, clear them and return False."""
    cdef double total = 0, lost = 0, before
    cdef Py_ssize_t k
    for k in range(count):
        before = total
        total += row[k]
        lost += row[k] - (total - before)  # keeps a sum of a million weights within an ulp
    total += lost
    cdef double divisor = total if total != 0 else INFINITY
    for k in range(count):
        row[k] /= divisor
    return total != 0


cdef Taps kernel_taps(spec, axis_map, double shift):
    """The table of the kernel alone, for a Spec without rules."""
    if axis_map.copied:
        return selection("floor", axis_map, 0, False)
    if KERNELS[spec.kernel].copies:
        return selection(spec.nearest_rounding, axis_map, shift, spec.edge == "constant")
    return filter_taps(spec, axis_map, shift, shift == 0)


def build_taps(spec, axis_map, double shift=0.0):
    """The table for one axis. With `shift`, each coordinate c first moves by shift * (|c| + 1)."""
    key = (spec, axis_map, shift)
    cdef Taps taps = cache.get(key)
    if taps is None:
        if spec.by_ratio:
            spec = spec.on(axis_map)
        if spec.blur or axis_map.reduction:
            from .prefilters import folded, last_step

            taps = folded(spec, axis_map, build_taps(*last_step(spec, axis_map), shift))
        else:
            taps = kernel_taps(spec, axis_map, shift)
        cache.keep(key, taps, taps.kept_bytes())
    return taps


def step_taps(spec, axis_map, double shift=0.0):
    """The tables that `build_taps` folds into one."""
    from .prefilters import Steps, blur_taps, last_step, reduction_taps

    reduction = reduction_taps(axis_map.source, axis_map.reduction) if axis_map.reduction else None
    blur = blur_taps(spec.on(axis_map), axis_map)
    return Steps(reduction, blur, build_taps(*last_step(spec, axis_map), shift))
