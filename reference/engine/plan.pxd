cimport numpy as cnp

from .planning.arena cimport Arena
from .planning.choices cimport Costs, Path
from .task cimport MAX_RANK, Job, Task


cdef class Plan:
    cdef Task task
    cdef Job job
    cdef Path path  # the one that was taken
    cdef Arena arena
    cdef tuple tables  # the Taps that `task` points into
    cdef int rank, result_type_number
    cdef cnp.npy_intp[MAX_RANK] result_shape

    cdef Py_ssize_t kept_bytes(self) noexcept
    cdef bint limit_to(self, double ceiling) noexcept
    cdef cnp.ndarray run(self, cnp.ndarray x, Py_ssize_t threads)
    cdef cnp.ndarray run_into(self, cnp.ndarray x, cnp.ndarray result, Py_ssize_t threads)


cdef Plan make_plan(cnp.ndarray x, axes, taps, cnp.dtype result_dtype, tuple alpha_order, bint reused)
cdef Plan make_forced_plan(
    cnp.ndarray x, axes, taps, cnp.dtype result_dtype, tuple alpha_order, bint reused, const Path* forced,
    const Costs* costs
)
cdef Py_ssize_t thread_count(threads) except -1
cdef cnp.ndarray as_array(x)
