cdef enum Family:
    BOX, LINEAR, CUBIC, LANCZOS, HAMMING, GAUSSIAN, MKS2013, MKS2021, SPLINE, SINC


cdef struct Kernel:
    Family family
    double radius
    double b, c  # a cubic's place in the Mitchell-Netravali plane
    double cutoff  # a Gaussian's radius, in standard deviations
    const double* pieces  # a spline's polynomials, as splines.py lays them out


cdef Kernel kernel_of(spec) except *
cdef void evaluate(const Kernel* kernel, double* t, Py_ssize_t count) noexcept nogil
