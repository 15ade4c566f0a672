"""The kernels, as functions of the distance t from a tap to the sampled coordinate."""

cimport numpy as cnp
from libc.math cimport M_PI, exp, fabs

from math import factorial

import numpy as np

from ..coordinates import simplest_fraction

cnp.import_array()

# Family, and radius in half pixels. Seen as kernels, nearest and the two cell averages are boxes.
cdef dict FAMILIES = {
    "nearest": (BOX, 1),
    "box": (BOX, 1),
    "area": (BOX, 1),
    "pool": (BOX, 1),
    "linear": (LINEAR, 2),
    "hamming": (HAMMING, 2),
    "cubic": (CUBIC, 4),
    "mitchell": (CUBIC, 4),
    "mks2013": (MKS2013, 5),
    "mks2021": (MKS2021, 9),
    "lanczos": (LANCZOS, None),
    "gaussian": (GAUSSIAN, None),
}

cdef enum:
    SINE_TERMS = 11  # the next term of the series is under 2e-18 at pi/2

cdef double[SINE_TERMS] SINE_SERIES
for term in range(SINE_TERMS):
    SINE_SERIES[term] = (-1 if term % 2 else 1) / factorial(2 * term + 1)
cdef double ROUNDER = 1.5 * 2.0 ** 52  # adding this leaves no room for a fraction


cdef tuple exact_radius(spec):
    family, halves = FAMILIES[spec.kernel]
    if family == LANCZOS:
        return spec.lobes, 1
    if family == GAUSSIAN:
        numerator, denominator = simplest_fraction(spec.sigma)
        return 3 * numerator, denominator
    return halves, 2


cdef Kernel kernel_of(spec) except *:
    cdef Kernel kernel
    kernel.family = FAMILIES[spec.kernel][0]
    kernel.radius = kernel_radius(spec)
    kernel.b, kernel.c = (1.0 / 3, 1.0 / 3) if spec.kernel == "mitchell" else (0.0, -spec.cubic_a)
    return kernel


cpdef double kernel_radius(spec) except -1:
    """How far the unstretched kernel reaches on each side."""
    numerator, denominator = exact_radius(spec)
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


cdef inline double hamming(double t) noexcept nogil:
    t = max(t, 1e-9)
    return sin_pi(t) / (M_PI * t) * (0.54 + 0.46 * sin_pi(0.5 - t))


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


cdef void evaluate(const Kernel* kernel, double* t, Py_ssize_t count) noexcept nogil:
    """Replace each distance by the kernel's value there. Beyond the radius the value means nothing."""
    cdef double radius = kernel.radius, b = kernel.b, c = kernel.c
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
    elif kernel.family == HAMMING:
        for k in range(count):
            t[k] = hamming(fabs(t[k]))
    elif kernel.family == GAUSSIAN:
        for k in range(count):
            t[k] = exp(-4.5 * (t[k] / radius) * (t[k] / radius))  # the radius is three sigma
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
