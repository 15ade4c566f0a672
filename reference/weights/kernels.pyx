"""The kernels, as functions of the distance t from a tap to the sampled coordinate."""

cimport numpy as cnp
from libc.math cimport M_PI, exp, fabs

from math import factorial

import numpy as np

cnp.import_array()

# Seen as kernels, nearest and the cell averages are boxes.
cdef dict FAMILIES = {
    **dict.fromkeys(("nearest", "box", "area", "pool", "area_linear"), BOX),
    **dict.fromkeys(("cubic", "mitchell", "bc"), CUBIC),
    **dict.fromkeys(("spline16", "spline36", "spline64", "bspline"), SPLINE),
    "linear": LINEAR,
    "hamming": HAMMING,
    "mks2013": MKS2013,
    "mks2021": MKS2021,
    "lanczos": LANCZOS,
    "sinc": SINC,
    "gaussian": GAUSSIAN,
}

cdef enum:
    SINE_TERMS = 11  # the next term of the series is under 2e-18 at pi/2
    PIECE_TERMS = 6  # as in splines.py

cdef double[SINE_TERMS] SINE_SERIES
for term in range(SINE_TERMS):
    SINE_SERIES[term] = (-1 if term % 2 else 1) / factorial(2 * term + 1)
cdef double ROUNDER = 1.5 * 2.0 ** 52  # adding this leaves no room for a fraction


cdef Kernel kernel_of(spec) except *:
    cdef Kernel kernel
    kernel.family = FAMILIES[spec.kernel]
    kernel.radius = kernel_radius(spec)
    kernel.cutoff, kernel.pieces = spec.cutoff, NULL
    kernel.b, kernel.c = 0.0, -spec.cubic_a
    if spec.kernel == "mitchell":
        kernel.b = kernel.c = 1.0 / 3
    elif spec.kernel == "bc":
        kernel.b, kernel.c = spec.cubic_b, spec.cubic_c
    elif kernel.family == SPLINE:
        from .splines import pieces  # which keeps the array alive

        degree = spec.degree if spec.kernel == "bspline" else None
        kernel.pieces = <double*>cnp.PyArray_DATA(pieces(int(kernel.radius), degree))
    return kernel


cpdef double kernel_radius(spec) except -1:
    """How far the unstretched kernel reaches on each side."""
    numerator, denominator = spec.radius
    return numerator / denominator


def kernel_values(spec, t):
    """The unstretched, unnormalised kernel at each distance in `t`."""
    cdef Kernel kernel = kernel_of(spec)
    distances = np.asarray(t, dtype=np.float64)
    inside = (np.abs(distances) < kernel.radius) | ((distances == kernel.radius) & (kernel.family == BOX))
    cdef cnp.ndarray values = np.where(inside, distances, 0.0).copy(order="C")
    evaluate(&kernel, <double*>values.data, cnp.PyArray_SIZE(values))
    return np.where(inside, values, 0.0)


cdef inline double sin_pi(double t) noexcept nogil:
    """sin(pi t), exactly 0 at whole numbers. Unlike the C library's sine, this vectorises."""
    cdef double half_turns = (t + ROUNDER) - ROUNDER, turns = (t / 2 + ROUNDER) - ROUNDER
    cdef double x = M_PI * (t - half_turns), square = x * x, fourth = square * square
    cdef double odd = SINE_SERIES[SINE_TERMS - 2], even = SINE_SERIES[SINE_TERMS - 1]
    cdef int k
    for k in range(SINE_TERMS - 4, 0, -2):  # two chains, which the processor runs side by side
        odd, even = odd * fourth + SINE_SERIES[k], even * fourth + SINE_SERIES[k + 1]
    return x * (1 + square * (odd + square * even)) * (1 if half_turns == 2 * turns else -1)


cdef inline double lanczos(double t, double lobes) noexcept nogil:
    t = max(t, 1e-9)  # the value there is already 1 in float64
    return lobes * sin_pi(t) * sin_pi(t / lobes) / ((M_PI * t) * (M_PI * t))


cdef inline double sinc(double t) noexcept nogil:
    t = max(t, 1e-9)
    return sin_pi(t) / (M_PI * t)


cdef inline double hamming(double t) noexcept nogil:
    return sinc(t) * (0.54 + 0.46 * sin_pi(0.5 - max(t, 1e-9)))


cdef inline double cubic(double t, double b, double c) noexcept nogil:
    # Factored around the zeros at 1 and 2, so that they are exact when b is 0.
    cdef double near = (1 - t) * ((1 - b / 2) * (1 + t) - (2 - 1.5 * b - c) * t * t) + b / 6
    cdef double far = (2 - t) * (2 - t) * (b / 6 * (2 - t) + c * (1 - t))
    return near if t < 1 else far


cdef inline double quadratic_spline(double t) noexcept nogil:
    t = fabs(t)
    return 0.75 - t * t if t < 0.5 else 0.5 * (1.5 - t) * (1.5 - t) if t < 1.5 else 0.0


cdef inline double spline_pair(double t, double apart) noexcept nogil:
    return quadratic_spline(t - apart) + quadratic_spline(t + apart)


cdef inline double spline(double t, const double* pieces, double radius) noexcept nogil:
    if not t < radius:
        return 0
    cdef int piece = <int>(2 * t), k
    cdef double along = t - 0.5 * piece, value = 0
    for k in range(PIECE_TERMS - 1, -1, -1):
        value = value * along + pieces[piece * PIECE_TERMS + k]
    return value


cdef void evaluate(const Kernel* kernel, double* t, Py_ssize_t count) noexcept nogil:
    """Replace each distance by the kernel's value there. Beyond the radius the value means nothing."""
    cdef double radius = kernel.radius, b = kernel.b, c = kernel.c, decay = kernel.cutoff * kernel.cutoff / 2
    cdef Py_ssize_t k
    if kernel.family == BOX:
        for k in range(count):
            t[k] = 1
    elif kernel.family == LINEAR:
        for k in range(count):
            t[k] = 1 - fabs(t[k])
    elif kernel.family == CUBIC:
        for k in range(count):
            t[k] = cubic(fabs(t[k]), b, c)
    elif kernel.family == LANCZOS:
        for k in range(count):
            t[k] = lanczos(fabs(t[k]), radius)
    elif kernel.family == SINC:
        for k in range(count):
            t[k] = sinc(fabs(t[k]))
    elif kernel.family == HAMMING:
        for k in range(count):
            t[k] = hamming(fabs(t[k]))
    elif kernel.family == GAUSSIAN:
        for k in range(count):
            t[k] = exp(-decay * (t[k] / radius) * (t[k] / radius))
    elif kernel.family == SPLINE:
        for k in range(count):
            t[k] = spline(fabs(t[k]), kernel.pieces, radius)
    elif kernel.family == MKS2013:
        for k in range(count):
            t[k] = (6 * quadratic_spline(t[k]) - spline_pair(t[k], 1)) / 4
    else:
        for k in range(count):
            t[k] = (
                204 * quadratic_spline(t[k])
                - 35 * spline_pair(t[k], 1)
                + 6 * spline_pair(t[k], 2)
                - spline_pair(t[k], 3)
            ) / 144
