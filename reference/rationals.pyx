"""The fractions that floats mean. Compiled, because every new window pays for several."""

from libc.math cimport INFINITY, nextafter
from libc.stdint cimport int64_t

ctypedef fused integer:
    int64_t
    object

cdef object WORD_LIMIT = 2 ** 62


cpdef tuple simplest_fraction(double value):
    """Return the fraction with the smallest denominator that rounds to `value`: 0.1 gives (1, 10)."""
    if value < 0:
        numerator, denominator = simplest_fraction(-value)
        return -numerator, denominator
    p, q = (<object>value).as_integer_ratio()
    if q == 1:
        return p, q
    low, low_unit = midway(p, q, nextafter(value, 0))
    high, high_unit = midway(p, q, nextafter(value, INFINITY))
    if max(low_unit, high_unit) < WORD_LIMIT:
        return simplest_between[int64_t](low, low_unit, high, high_unit)
    return simplest_between[object](low, low_unit, high, high_unit)


cdef tuple midway(p, q, neighbour):
    """Return the fraction halfway from p/q to a float. Both denominators are powers of two."""
    r, s = neighbour.as_integer_ratio()
    unit = max(q, s)
    return p * (unit // q) + r * (unit // s), 2 * unit


cdef tuple simplest_between(integer low, integer low_unit, integer high, integer high_unit):
    """Expand both ends of an interval as continued fractions until they part."""
    cdef integer p = 1, q = 0, previous_p = 0, previous_q = 1, whole, term
    cdef bint parted = False
    while not parted:
        whole = low // low_unit
        low, high = low - whole * low_unit, high - whole * high_unit
        parted = high_unit < high
        term = whole + 1 if parted else whole
        previous_p, previous_q, p, q = p, q, term * p + previous_p, term * q + previous_q
        low, low_unit, high, high_unit = high_unit, high, low_unit, low
    return p, q
