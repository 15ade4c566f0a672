"""The engine's planner and loops. The build compiles this module once for each instruction set and precision.

A *row* lies in the source or the result. A *line* is a row of `real`s (float or double) in scratch memory,
and a *strip* is a few lines that are made together. Every resize is the same pipeline, run on one *tile* of
columns at a time:

    source rows --gather--> --pre-pass--> lines --horizontal pass--> ring --post-pass--> result rows

* Gathering (gather.pxi) collects pixels that are strided, byte-swapped or far apart. Most rows skip it.
* The pre-pass (vertical.pxi or rolling.pxi) sums source rows by a table, converting them to `real`.
* The horizontal pass filters a strip of lines along their length (pixels.pxi, shuffles.pxi or
  groups.pxi).
* The post-pass (vertical.pxi) sums the latest lines, kept in a ring, then rounds and stores them.

An image's height is resized in the pre-pass or the post-pass, whichever is cheaper (costs.pxi), and the
other only converts. A volume's depth is resized in the pre-pass and its height in the post-pass.

There are three shortcuts. With few taps, shuffles read the source and do the pre-pass in registers: they are
*direct*. If the post-pass has no table, they may also round and store: they are *fused*, as halving.pxi is.
Nearest is gathering alone (copying.pxi). paths.pyx lists every decision, and lets a test force it.

The files are included, not imported, so that the compiler can inline across them. Where planning/ and
running/ have a file of one name, the first defines and fills the structs that the second reads.
"""

from cpython.pycapsule cimport PyCapsule_New
from cpython.pyport cimport PY_SSIZE_T_MAX, PY_SSIZE_T_MIN
from libc.float cimport FLT_MIN
from libc.math cimport INFINITY, ceil, fabs
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcmp, memcpy, memset

from ..weights.taps cimport Table
from .planning.arena cimport CACHE_LINE, Arena, align_to_cache_line, allocate, allocate_zeros, copy_into
from .planning.arena cimport release, round_up
from .planning.choices cimport *
from .planning.halving cimport is_halving
from .simd cimport *
from .task cimport FLOAT16, FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, MAX_RANK, UINT8, UINT16
from .task cimport Axis, Curve, CurveLoops, Job, Sample, Task

include "planning/slices.pxi"
include "planning/gather.pxi"
include "planning/byte_pairs.pxi"
include "planning/pixels.pxi"
include "planning/shuffles.pxi"
include "planning/groups.pxi"
include "planning/halving.pxi"
include "planning/rolling.pxi"
include "planning/costs.pxi"
include "planning/prefetch.pxi"
include "planning/pipeline.pxi"
include "planning/tiles.pxi"
include "planning/planner.pxi"

include "running/cursor.pxi"
include "running/gather.pxi"
include "running/vertical.pxi"
include "running/byte_pairs.pxi"
include "running/rolling.pxi"
include "running/alpha.pxi"
include "running/pixels.pxi"
include "running/shuffles.pxi"
include "running/groups.pxi"
include "running/halving.pxi"
include "running/lines.pxi"
include "running/filtering.pxi"
include "running/copying.pxi"
include "running/curve.pxi"

planner = PyCapsule_New(<void*>plan_job, "Planner", NULL)

cdef CurveLoops curves
if REAL_BYTES == 4 and VECTOR_BYTES <= 32:
    curves.decode, curves.encode = decode_curve, encode_curve
    curve_loops = PyCapsule_New(&curves, "CurveLoops", NULL)
