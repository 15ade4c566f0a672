from ..task cimport Job


cdef bint run_job(Job* job, Py_ssize_t threads) noexcept nogil
