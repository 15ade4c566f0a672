"""The kernels, as functions of the distance t from a tap to the sampled coordinate."""

cimport numpy as cnp
from libc.math cimport M_PI, cos, exp, fabs, sin

import numpy as np

from .coordinates import simplest_fraction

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


cdef inline double sinc(double t) noexcept nogil:
    """For t >= 0. Reducing t before multiplying by pi makes the zeros exact."""
    cdef long long turns = <long long>(t + 0.5)
    return (1 - 2 * (turns & 1)) * sin(M_PI * (t - turns)) / (M_PI * t) if t > 1e-9 else 1.0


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
    """Replace each distance, which must lie within the radius, by the kernel's value there."""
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
            t[k] = sinc(fabs(t[k])) * sinc(fabs(t[k]) / radius)
    elif kernel.family == HAMMING:
        for k in range(count):
            t[k] = sinc(fabs(t[k])) * (0.54 + 0.46 * cos(M_PI * t[k]))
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
