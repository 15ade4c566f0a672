from .task cimport Planner

cdef int selected


cdef Planner planner(bint double_precision) except NULL
