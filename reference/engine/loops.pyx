"""The engine's loops. The build compiles this module once for each instruction set and precision.

Every resize is the same pipeline, run on one tile of columns at a time:

    source rows --pick--> --mix--> lines --across--> ring --emit--> result rows

* pick (picking.pxi) gathers pixels that are strided, byte-swapped or far apart. Most rows skip it.
* mix (vertical.pxi) sums source rows by the *early* table, converting them to `real`.
* across filters a strip of lines along their length (columns.pxi, or visits.pxi and permuting.pxi).
* emit (vertical.pxi) sums ring lines by the *late* table, then rounds and stores them.

With few taps, permuting does the mixing too, in registers (it is *direct*), and if there is no late table
it may also round and store (it *finishes*). Nearest is pick alone (copying.pxi).

An image's height goes in the early table or the late one, whichever is cheaper (costs.pxi). A volume's
depth goes in the early one and its height in the late one.
"""

from cpython.pycapsule cimport PyCapsule_New
from cpython.pyport cimport PY_SSIZE_T_MAX, PY_SSIZE_T_MIN
from libc.math cimport INFINITY, ceil, fabs
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcmp, memcpy, memset

from ..taps cimport Table
from .arena cimport CACHE_LINE, Arena, release, round_up, take, take_zeros
from .task cimport FLOAT16, FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, MAX_RANK, UINT8, UINT16
from .task cimport Axis, Job, Sample, Task
from .vectors cimport *

include "slices.pxi"
include "picking.pxi"
include "vertical.pxi"
include "byte_pairs.pxi"
include "alpha.pxi"
include "columns.pxi"
include "visits.pxi"
include "permuting.pxi"
include "costs.pxi"
include "pipeline.pxi"
include "lines.pxi"
include "running.pxi"
include "copying.pxi"
include "planning.pxi"

planner = PyCapsule_New(<void*>plan_job, "Planner", NULL)
