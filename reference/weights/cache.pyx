"""A cache bounded by bytes. It takes no lock, so a fork cannot leave one held."""

cimport cython

from collections import deque


@cython.final
cdef class BoundedCache:
    """Forgets the oldest entries first."""

    def __init__(self, Py_ssize_t max_bytes):
        self.entries, self.order, self.max_bytes = {}, deque(), max_bytes

    cdef object get(self, key):
        return self.entries.get(key)

    cdef int keep(self, key, value, Py_ssize_t size) except -1:
        if size > self.max_bytes:
            return 0
        self.entries[key] = value
        self.order.append((key, size))
        self.kept_bytes += size
        while self.kept_bytes > self.max_bytes and self.order:
            key, size = self.order.popleft()
            self.kept_bytes -= size
            self.entries.pop(key, None)
        return 0
