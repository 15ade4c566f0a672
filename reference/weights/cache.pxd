cdef class BoundedCache:
    cdef dict entries
    cdef object order
    cdef readonly Py_ssize_t kept_bytes, max_bytes

    cdef object get(self, key)
    cdef int keep(self, key, value, Py_ssize_t size) except -1
