"""Forcing the engine down a path, and seeing which it took. Tests and the fitting of costs use this.

A path gives a value to each of these decisions. `DECISIONS` lists the values. What is valid for one
depends on those above it, so force those too.

copies            The row driver only gathers, since every result value is one source value.
joined_rows       Each small plane is copied as one long row.
double_precision  Lines are of float64, not float32.
vertical          The vertical passes that have a table.
direct            Shuffles read the source, and do the pre-pass in registers.
horizontal        The method of the horizontal pass.
window            What shuffles load at once.
fused             Direct shuffles also round and store the result, under a row driver of their own.
tiled             Rows are divided into several tiles of columns.
byte_pairs        The pre-pass takes uint8 rows in pairs, under int16 weights.
rolling           The pre-pass loads each source row once, and adds it to all the lines that read it.
gather            How the wanted pixels of a source row are made contiguous, in the first tile.
gather_vectors    The vectors that each move of that method loads, or 0 if it has no moves.
prefetch          The loops fetch memory before they need it.
streamed          The post-pass stores the result past the caches.

The rest follow from the request, so they can be seen but not changed.

alpha             Alpha is premultiplied, and the channels of a result pixel are together or apart.
sparse_rows       The post-pass lists the source rows that it reads.
sparse_columns    The first tile lists the source pixels that it reads.
"""

cimport numpy as cnp

from .plan cimport Plan, make_forced_plan, thread_count
from .planning.choices cimport *

import numpy as np

from ..errors import unknown
from .dispatch import instruction_set
from .planning.cost_constants import costs_for

cnp.import_array()

cdef dict FLAG = {False: 0, True: 1}

# The choices for each decision, with their values in choices.pxd.
DECISIONS = {
    "copies": FLAG,
    "joined_rows": FLAG,
    "double_precision": FLAG,
    "vertical": {"none": NO_VERTICAL, "pre": PRE_PASS, "post": POST_PASS, "both": BOTH_PASSES},
    "direct": FLAG,
    "horizontal": {"none": UNCHANGED, "by_pixel": BY_PIXEL, "transposed": TRANSPOSED, "shuffled": SHUFFLED},
    "window": {
        "none": NO_WINDOW,
        "one_vector": ONE_VECTOR,
        "two_vectors": TWO_VECTORS,
        "raw_bytes": RAW_BYTES,
        "in_pixel": IN_PIXEL,
        "grouped_pixel": GROUPED_PIXEL,
        "grouped_taps": GROUPED_TAPS,
        "grouped_values": GROUPED_VALUES,
        "grouped_bytes": GROUPED_BYTES,
        "halved": HALVED,
    },
    "fused": FLAG,
    "tiled": FLAG,
    "rolling": FLAG,
    "byte_pairs": FLAG,
    "gather": {
        "in_place": IN_PLACE,
        "short_in_place": SHORT_IN_PLACE,
        "copy_runs": COPY_RUNS,
        "shuffle_bytes": SHUFFLE_BYTES,
        "permute_bytes": PERMUTE_BYTES,
        "permute_halves": PERMUTE_HALVES,
        "permute_words": PERMUTE_WORDS,
    },
    "gather_vectors": {0: 0, 1: 1, 2: 2},
    "prefetch": FLAG,
    "streamed": FLAG,
    "alpha": {"none": NO_ALPHA, "packed": PACKED_ALPHA, "scattered": SCATTERED_ALPHA},
    "sparse_rows": FLAG,
    "sparse_columns": FLAG,
}


cdef Path encode(dict forced) except *:
    codes = dict.fromkeys(DECISIONS, ANY)
    for decision, choice in forced.items():
        if decision not in DECISIONS:
            raise unknown("decision", decision, DECISIONS)
        if choice not in DECISIONS[decision]:
            raise unknown(decision, choice, map(str, DECISIONS[decision]))
        codes[decision] = DECISIONS[decision][choice]
    return codes


cdef dict decode(Path path):
    cdef dict codes = path
    return {
        decision: choice
        for decision, choices in DECISIONS.items()
        for choice, code in choices.items()
        if code == codes[decision]
    }


cdef class ForcedPlan:
    """A plan to apply `taps` to `axes` of `x`, with the choices in `forced` wherever they are valid.

    `path` says what was in fact chosen. With nothing forced, that is what `resize` would choose.
    """

    cdef Plan plan
    cdef cnp.ndarray source
    cdef readonly dict path
    cdef readonly double cycles         # the estimate for the whole job
    cdef readonly double gather_cycles  # the estimate for gathering one source row

    def __init__(self, cnp.ndarray x, axes, taps, out_dtype, alpha_order=None, forced=None, costs=None):
        cdef Path path = encode(dict(forced or {}))
        cdef Costs constants = costs or costs_for(instruction_set())
        self.source = x
        self.plan = make_forced_plan(x, axes, taps, np.dtype(out_dtype), alpha_order, True, &path, &constants)
        self.path = decode(self.plan.path)
        self.cycles = self.plan.job.cycles
        self.gather_cycles = self.plan.job.gather_cycles

    def run(self, threads=1):
        return self.plan.run(self.source, thread_count(threads))


def every_plan(make_plan, decisions=tuple(DECISIONS)):
    """Return a plan for each possible way to take `decisions`. `make_plan(forced=...)` gives a ForcedPlan."""
    found = [({}, make_plan(forced={}))]
    for decision in DECISIONS:
        if decision in decisions:
            tried = [{**forced, decision: choice} for forced, _ in found for choice in DECISIONS[decision]]
            plans = [(forced, make_plan(forced=forced)) for forced in tried]
            found = [(forced, plan) for forced, plan in plans if forced.items() <= plan.path.items()]
    return [plan for _, plan in found]
