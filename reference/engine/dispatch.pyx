"""Choosing, at run time, the build of the loops that suits this processor."""

from cpython.pycapsule cimport PyCapsule_GetPointer

from .task cimport Planner

import os
from importlib import import_module

from ..errors import InputError, unknown


cdef extern from *:
    """
    #if __x86_64__
    #define HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define HAS(feature) 0
    #endif
    #define HAS_AVX2 (HAS("avx2") && HAS("fma"))
    #define HAS_AVX512 (HAS_AVX2 && HAS("avx512f") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl"))
    """
    bint HAS_AVX2, HAS_AVX512

cdef tuple NAMES = ("baseline", "avx2", "avx512")
cdef tuple USABLE = NAMES[:1 + HAS_AVX2 + HAS_AVX512]
cdef Planner[3][2] planners

# Read from the environment on first use, so that a bad value is an error and not a failed import.
selected = -1


def instruction_sets():
    """The instruction sets that the engine can use on this machine, narrowest first."""
    return USABLE


def instruction_set():
    """The one in use: the widest, unless RESIZECHECK_ISA caps it."""
    global selected
    if selected < 0:
        cap = os.environ.get("RESIZECHECK_ISA") or NAMES[2]
        if cap not in NAMES:
            raise unknown("RESIZECHECK_ISA", cap, NAMES)
        selected = min(NAMES.index(cap), len(USABLE) - 1)
    return NAMES[selected]


def use_instruction_set(name):
    """Switch the whole process to one of `instruction_sets()`."""
    global selected
    if name not in USABLE:
        raise InputError(f"this machine has {', '.join(USABLE)}, and not {name}.")
    selected = USABLE.index(name)


cdef Planner planner(bint double_precision) except NULL:
    cdef int level = selected
    if level < 0 or planners[level][double_precision] == NULL:
        name = instruction_set()
        loops = import_module(f".loops_{name}_{'float64' if double_precision else 'float32'}", __package__)
        level = NAMES.index(name)
        planners[level][double_precision] = <Planner>PyCapsule_GetPointer(loops.planner, "Planner")
    return planners[level][double_precision]
