cdef enum Family:
    BOX, LINEAR, CUBIC, LANCZOS, HAMMING, GAUSSIAN, MKS2013, MKS2021


cdef struct Kernel:
    Family family
    double radius
    double b, c  # a cubic's place in the Mitchell-Netravali plane


cdef Kernel kernel_of(spec) except *
cdef tuple exact_radius(spec)
cdef void evaluate(const Kernel* kernel, double* t, Py_ssize_t count) noexcept nogil
