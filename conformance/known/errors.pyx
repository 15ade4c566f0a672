# cython: boundscheck=False, wraparound=False, cdivision=True
"""The inner loop of a fingerprint: how far each value of an output is from being right."""

from libc.math cimport asinh, fabs, isfinite, isnan

# Past so many levels an error counts by its logarithm, so that one huge value cannot drown the others.
cdef double LINEAR_UP_TO = 1024


cdef inline double finite(double value) noexcept nogil:
    """Put a huge number of its own in the place of each kind of value that is not finite."""
    if isfinite(value):
        return value
    return 1e200 if isnan(value) else 1e250 if value > 0 else -1e250


cdef inline double compressed(double levels) noexcept nogil:
    cdef double x = min(max(levels, -1e300), 1e300) / LINEAR_UP_TO, square = x * x
    if square > 0.0625:
        return LINEAR_UP_TO * asinh(x)
    # Any error of a byte is this small, and then the series is within 1e-3 of a level.
    return levels * (1 - square * (1 / 6.0 - square * (3 / 40.0 - square * 15 / 336.0)))


def errors_in_levels(
    const double[::1] got, const double[:] expected, double floor, double relative, double level,
    double[::1] out,
):
    """Write by how many levels each value lies beyond what could be right, and count those that do."""
    cdef Py_ssize_t i, count = 0
    cdef double exact, error, allowed, beyond
    if not got.shape[0] == expected.shape[0] == out.shape[0]:
        raise ValueError("the arrays differ in size")
    for i in range(got.shape[0]):
        exact = finite(expected[i])
        error, allowed = finite(got[i]) - exact, floor + relative * fabs(exact)
        beyond = (error - min(max(error, -allowed), allowed)) / level
        out[i] = compressed(beyond)
        count += beyond != 0
    return count
