from .task cimport CurveLoops, Planner

cdef int selected


cdef Py_ssize_t streaming_bytes
cdef int level() except -1
cdef int level_below_avx512() except -1
cdef const CurveLoops* curve_loops() except NULL
cdef Planner planner(int place, bint double_precision) except NULL
