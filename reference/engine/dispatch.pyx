"""Choosing, at run time, the build of the loops that suits this processor."""

from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.pyport cimport PY_SSIZE_T_MAX

from .task cimport CurveLoops, Planner

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from ..errors import InputError, unknown
from .planning.cost_constants import INSTRUCTION_SETS


# These test for every extension that setup.py lets the compiler use.
cdef extern from *:
    """
    #if __x86_64__
    #include <cpuid.h>
    #define HAS(feature) __builtin_cpu_supports(feature)
    /* Before GCC 11 and Clang 19, that built-in does not know F16C. */
    static int has_f16c(void) {
        unsigned eax, ebx, ecx, edx;
        return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
    }
    /* The third-level cache that one core of an AMD processor can use, or 0 on any other. */
    static size_t amd_cache_bytes(void) {
        unsigned eax, ebx, sets, edx;
        if (!__builtin_cpu_is("amd") || !__get_cpuid_count(0x8000001d, 3, &eax, &ebx, &sets, &edx)) return 0;
        size_t ways = (ebx >> 22) + 1, partitions = (ebx >> 12 & 0x3ff) + 1, line = (ebx & 0xfff) + 1;
        return (eax >> 5 & 7) == 3 ? ways * partitions * line * (sets + 1) : 0;
    }
    #else
    #define amd_cache_bytes() 0
    #define HAS(feature) 0
    #define has_f16c() 0
    #endif
    #define has_avx2() (HAS("avx2") && HAS("fma") && has_f16c())
    #define has_avx512() (HAS("avx512f") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl"))
    """
    bint has_avx2()
    bint has_avx512()
    size_t amd_cache_bytes()

cdef tuple NAMES = INSTRUCTION_SETS
cdef Planner[3][2] planners
cdef const CurveLoops* curves[3]

# Storing past the caches is three times as fast as storing through them on an EPYC, and slower on a Xeon.
streaming_bytes = amd_cache_bytes() * 3 // 4 or PY_SSIZE_T_MAX

# An index into NAMES. It is read from the environment on first use, so that a bad value is an error and not a
# failed import.
selected = -1


cdef str loops_module(str name, bint double_precision):
    return f"{__package__}.loops_{name}_{'float64' if double_precision else 'float32'}"


cdef bint was_built(str name):
    return all([find_spec(loops_module(name, double_precision)) for double_precision in (False, True)])


@cache
def instruction_sets():
    """Return the instruction sets that the engine was built for and this processor has, narrowest first."""
    usable = ["baseline"]
    if has_avx2() and was_built("avx2"):
        usable.append("avx2")
    if has_avx2() and has_avx512() and was_built("avx512"):
        usable.append("avx512")
    return tuple(usable)


def instruction_set():
    """Return the instruction set in use: the widest, unless RESIZECHECK_ISA caps it."""
    global selected
    if selected < 0:
        cap = os.environ.get("RESIZECHECK_ISA") or NAMES[2]
        if cap not in NAMES:
            raise unknown("RESIZECHECK_ISA", cap, NAMES)
        usable = [NAMES.index(name) for name in instruction_sets()]
        selected = max([level for level in usable if level <= NAMES.index(cap)])
    return NAMES[selected]


def use_instruction_set(name):
    """Switch the whole process to one of `instruction_sets()`."""
    global selected
    if name not in instruction_sets():
        raise InputError(f"the engine can use {', '.join(instruction_sets())} here, and not {name}.")
    selected = NAMES.index(name)


cdef int level() except -1:
    """Return the place in NAMES of the instruction set in use."""
    return selected if selected >= 0 else NAMES.index(instruction_set())


cdef int level_below_avx512() except -1:
    """Return the place of the instruction set that runs the loops which the AVX-512 build lacks."""
    if NAMES[level()] != "avx512":
        return level()
    return NAMES.index("avx2" if "avx2" in instruction_sets() else "baseline")


cdef Planner planner(int place, bint double_precision) except NULL:
    if planners[place][double_precision] == NULL:
        loops = import_module(loops_module(NAMES[place], double_precision))
        planners[place][double_precision] = <Planner>PyCapsule_GetPointer(loops.planner, "Planner")
    return planners[place][double_precision]


cdef const CurveLoops* curve_loops() except NULL:
    cdef int place = level_below_avx512()
    if curves[place] == NULL:
        loops = import_module(loops_module(NAMES[place], False))
        curves[place] = <const CurveLoops*>PyCapsule_GetPointer(loops.curve_loops, "CurveLoops")
    return curves[place]
