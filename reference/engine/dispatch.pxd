from .task cimport CurveLoops, Planner

cdef int selected


cdef int level() except -1
cdef const CurveLoops* curve_loops() except NULL
cdef Planner planner(bint double_precision) except NULL
