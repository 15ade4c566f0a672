# What passes between the front of the engine (plan.pyx), the loops and the thread pool.

from ..weights.taps cimport Table
from .planning.arena cimport Arena
from .planning.choices cimport Costs, Path

cdef enum:
    MAX_RANK = 12

cdef enum Sample:
    UINT8, INT8, UINT16, INT16, INT32, INT64, FLOAT16, FLOAT32, FLOAT64


cdef struct Axis:
    Py_ssize_t source_length, length  # the second is in the result
    Py_ssize_t source_stride, result_stride
    const Table* table  # NULL if the axis is not resized


# A resize, seen as rows of pixels. A row runs along the `horizontal` axis; a pixel is everything after it.
cdef struct Task:
    Sample source_type, result_type
    Py_ssize_t source_size, result_size  # of one value, in bytes
    bint swapped                         # the source is not in this machine's byte order
    bint premultiply
    bint copies                          # every result value is one source value, bit for bit
    bint reused                          # the plan will be kept, so building it may take longer
    double gain                          # the most that the tables together can amplify a value
    double ceiling                       # the highest uint16 result, or 0 for that of the type
    int outer_rank
    Axis[MAX_RANK] outer
    Axis horizontal
    Py_ssize_t channels                  # values in a pixel
    Py_ssize_t run_bytes, run_count      # a source pixel is `run_count` contiguous runs of `run_bytes`...
    Py_ssize_t* run_offsets              # ...at these offsets
    Py_ssize_t* channel_offsets          # in a result pixel, if it is scattered; only with `premultiply`
    Py_ssize_t dense_bytes               # the size of the source if it is C-contiguous, and otherwise 0
    Py_ssize_t readable_low, readable_high  # bytes around a source row's start that are safe to read
    Py_ssize_t streaming_bytes           # a result this large is stored past the caches
    # These two last only as long as planning does.
    const Path* forced                   # decisions that the planner must take if they are valid
    const Costs* costs


# A planned Task, as units of work: one for each tile of columns in each chunk of rows.
cdef struct Job:
    void (*run)(
        const Job* job, char* scratch, Py_ssize_t tile, Py_ssize_t start, Py_ssize_t stop
    ) noexcept nogil
    const void* pipeline
    Py_ssize_t tiles, rows, chunk_rows, scratch_bytes
    Py_ssize_t least_rows  # a shorter chunk spends too much of its time on getting started
    double cycles          # an estimate for the whole job
    const char* source
    char* result
    double gather_cycles   # an estimate for gathering one source row, in all tiles


ctypedef int (*Planner)(const Task* task, Arena* arena, Job* job, Path* taken) except -1


# The constants of the sRGB curve, but for its power of 2.4, and the value that stands for white.
cdef struct Curve:
    double slope, knee, offset, full_scale


# The curve in float32. `decode` returns False if it meets a value that float32 will not do for.
cdef struct CurveLoops:
    bint (*decode)(const Curve* curve, const float* values, float* light, Py_ssize_t count) noexcept nogil
    void (*encode)(
        const Curve* curve, const float* light, void* values, Sample kind, Py_ssize_t count
    ) noexcept nogil
