"""From an array's shape, strides and dtype, and its tap tables, to a Plan that can be run many times."""

cimport cython
cimport numpy as cnp
from cpython.number cimport PyIndex_Check, PyNumber_AsSsize_t
from libc.stdint cimport INT32_MAX, int64_t
from libc.string cimport memcpy, memset

from ..weights.taps cimport Table, Taps, selecting
from .dispatch cimport level, level_below_avx512, planner, streaming_bytes
from .planning.arena cimport Arena, allocate, release
from .planning.choices cimport ANY, HALVED, PRE_PASS, SHUFFLED, Costs, Path, allows
from .planning.halving cimport is_halving
from .running.pool cimport run_job
from .task cimport FLOAT16, FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, MAX_RANK, UINT8, UINT16
from .task cimport Axis, Job, Sample, Task

import numpy as np

from ..checks import MAX_RESULT_VALUES
from ..errors import InputError
from ..shapes import native_dtype
from .planning.cost_constants import INSTRUCTION_SETS, costs_for

cnp.import_array()

cdef enum:
    # A float32 sum of n taps is off by at most n * 2^-24 of full scale: 0.008 of an 8-bit level at 512 taps,
    # and 0.25 of a 16-bit level at 64.
    MAX_FLOAT32_TAPS = 512
    MAX_FLOAT32_TAPS_16_BIT = 64
    MAX_FLOAT32_GAIN = 16
    LONG_PIXEL = 64      # values after a lone resized axis that make a row by themselves
    SHORT_ROW = 256      # bytes; starting a row this short is a large part of copying it
    SMALL_PLANE = 16384  # bytes; the patterns that copy a plane this small stay in the nearest cache
    SAFE_GAP = 2048      # a gap this short between two values cannot hold an unreadable page
    CYCLES_WITH_GIL = 10_000  # releasing the GIL for less than this costs more than it gives

cdef cnp.dtype FLOAT64_DTYPE = np.dtype(np.float64)
cdef Costs[3] FITTED_COSTS = [costs_for(name) for name in INSTRUCTION_SETS]
cdef Path ANY_PATH
memset(&ANY_PATH, ANY, sizeof(Path))  # every byte of ANY is the same


@cython.final
cdef class Plan:
    """A resize that is ready to run on any array of one shape, strides and dtype."""

    def __dealloc__(self):
        release(&self.arena)

    @property
    def own_bytes(self):
        """The memory that it holds, apart from its tables."""
        return sizeof(Task) + self.arena.total_bytes

    def __call__(self, cnp.ndarray x not None, cnp.ndarray result, Py_ssize_t threads):
        return self.run(x, threads) if result is None else self.run_into(x, result, threads)

    cdef Py_ssize_t kept_bytes(self) noexcept:
        cdef Py_ssize_t total = sizeof(Task) + self.arena.total_bytes
        for taps in self.tables:
            total += (<Taps>taps).kept_bytes()
        return total

    cdef bint limit_to(self, double ceiling) noexcept:
        """Have the results saturate at `ceiling`, and return whether this plan's loops can do that."""
        cdef Path path = self.path
        if self.task.result_type != UINT16 or path.double_precision or path.copies or path.fused:
            return False
        self.task.ceiling = ceiling
        return True

    cdef cnp.ndarray run(self, cnp.ndarray x, Py_ssize_t threads):
        """Resize `x`, which must have the shape, strides and dtype that were planned for."""
        cdef cnp.ndarray result = cnp.PyArray_EMPTY(self.rank, self.result_shape, self.result_type_number, 0)
        return self.run_into(x, result, threads)

    cdef cnp.ndarray run_into(self, cnp.ndarray x, cnp.ndarray result, Py_ssize_t threads):
        """The same, into an aligned, C-contiguous array of the result's shape and dtype."""
        cdef Job job = self.job
        cdef bint done = True
        job.source, job.result = x.data, result.data
        if job.cycles > CYCLES_WITH_GIL:
            with nogil:
                done = run_job(&job, threads)
        elif job.rows:
            done = run_job(&job, 1)
        if not done:
            raise MemoryError(f"no room for {job.scratch_bytes:,} bytes of working memory.")
        return result


cdef Sample sample_of(cnp.dtype dtype) except *:
    cdef Py_ssize_t size = dtype.itemsize
    if (dtype.kind == b"u" and size <= 2) or dtype.kind == b"b":
        return UINT8 if size == 1 else UINT16
    if dtype.kind == b"i":
        return INT8 if size == 1 else INT16 if size == 2 else INT32 if size == 4 else INT64
    if dtype.type_num not in (cnp.NPY_FLOAT16, cnp.NPY_FLOAT32, cnp.NPY_FLOAT64):
        native_dtype(dtype)  # raises, with the list of dtypes
    return FLOAT16 if size == 2 else FLOAT32 if size == 4 else FLOAT64


cdef Plan make_plan(cnp.ndarray x, axes, taps, cnp.dtype result_dtype, tuple alpha_order, bint reused):
    """Plan to apply one of `taps` to each of `axes`, by the path that is estimated to be fastest.

    `alpha_order`, unless None, asks for premultiplied alpha. It lists the axes with the channels last, and
    their last value is alpha. `reused` says that the plan will be run more than once.
    """
    cdef const Costs* costs = &FITTED_COSTS[level()]
    return make_forced_plan(x, axes, taps, result_dtype, alpha_order, reused, &ANY_PATH, costs)


cdef Plan make_forced_plan(
    cnp.ndarray x, axes, taps, cnp.dtype result_dtype, tuple alpha_order, bint reused, const Path* forced,
    const Costs* costs
):
    """Do as `make_plan` does, but take each decision in `forced` if it is valid, and the rest by `costs`."""
    cdef bint premultiply = alpha_order is not None
    cdef Plan plan = Plan.__new__(Plan)
    cdef Task* task = &plan.task
    cdef Axis[MAX_RANK] all_axes
    cdef int axis, rank = x.ndim
    task.source_type, task.result_type = sample_of(x.descr), sample_of(result_dtype)
    task.source_size, task.result_size = cnp.PyArray_ITEMSIZE(x), result_dtype.itemsize
    task.swapped = not cnp.PyArray_ISNOTSWAPPED(x)
    task.premultiply = premultiply
    task.reused = reused
    task.streaming_bytes = streaming_bytes
    task.forced = forced
    task.costs = costs
    plan.tables = tuple(taps)
    plan.rank = rank
    plan.result_type_number = result_dtype.type_num
    cdef int horizontal = attach_tables(all_axes, x, tuple(axes), plan.tables)

    cdef double values = 1
    for axis in range(rank):
        plan.result_shape[axis] = all_axes[axis].length
        values *= all_axes[axis].length
    if values > <double>MAX_RESULT_VALUES:
        raise InputError(f"a result of {values:,.0f} values is past the limit of {MAX_RESULT_VALUES:,}.")
    if values == 0:
        return plan

    cdef Py_ssize_t stride = task.result_size, widest = 0
    cdef const Table* table
    task.copies = task.source_type == task.result_type and not premultiply and allows(forced.copies, True)
    task.gain = 1
    for axis in range(rank - 1, -1, -1):
        all_axes[axis].result_stride = stride
        stride *= all_axes[axis].length
        table = all_axes[axis].table
        if table != NULL:
            task.copies = task.copies and table.selects
            task.gain *= table.gain
            widest = max(widest, table.widest)
            if table.identity:
                all_axes[axis].table = NULL

    if premultiply:
        horizontal = put_channels_last(all_axes, alpha_order, axes)
    elif len(plan.tables) == 1 and all_axes[horizontal].result_stride >= LONG_PIXEL * task.result_size:
        horizontal += 1
    if task.copies and allows(forced.joined_rows, True) and has_small_planes(all_axes, horizontal):
        join_rows(plan, all_axes + horizontal - 1)
        plan.path.joined_rows = True

    task.outer_rank = horizontal
    task.horizontal = all_axes[horizontal]
    for axis in range(horizontal):
        task.outer[axis] = all_axes[axis]
    describe_pixel(task, &plan.arena, all_axes + horizontal + 1, rank - horizontal - 1)
    find_readable(task, all_axes + horizontal, rank - horizontal)
    task.dense_bytes = cnp.PyArray_NBYTES(x) if cnp.PyArray_IS_C_CONTIGUOUS(x) else 0
    plan_job(plan, not uses_float32(task, widest))
    return plan


cdef int plan_job(Plan plan, bint double_precision) except -1:
    """Have a build of the loops plan the task. Only the AVX2 build has the loop for halving."""
    cdef int place = level()
    cdef Path forced = plan.task.forced[0]
    if not double_precision and may_halve(&plan.task) and level_below_avx512() != place:
        place = level_below_avx512()
        forced.vertical, forced.window = PRE_PASS, HALVED
    plan.task.forced = &forced
    return planner(place, double_precision)(&plan.task, &plan.arena, &plan.job, &plan.path)


cdef bint may_halve(const Task* task) noexcept:
    cdef const Path* forced = task.forced
    cdef const Table* vertical = NULL
    cdef int axis, resized = 0
    for axis in range(task.outer_rank):
        if task.outer[axis].table != NULL:
            vertical = task.outer[axis].table
            resized += 1
    return (
        resized == 1
        and is_halving(task, vertical)
        and allows(forced.vertical, PRE_PASS)
        and allows(forced.direct, True)
        and allows(forced.horizontal, SHUFFLED)
        and allows(forced.window, HALVED)
        and allows(forced.fused, True)
    )


cdef int attach_tables(Axis* all_axes, cnp.ndarray x, tuple axes, tuple tables) except -1:
    """Describe each axis of `x`, and return the last that has a table."""
    cdef int axis, last = 0, rank = x.ndim
    cdef Taps taps
    if rank > MAX_RANK:
        raise InputError(f"an array may have up to {MAX_RANK} axes, not {rank}.")
    if len(axes) != len(tables) or not 1 <= len(axes) <= 3:
        raise InputError(f"give 1 to 3 axes and a Taps for each, not {len(axes)} and {len(tables)}.")
    for axis in range(rank):
        all_axes[axis] = Axis(x.shape[axis], x.shape[axis], x.strides[axis], 0, NULL)
    for position in range(len(axes)):
        axis = axes[position]
        taps = <Taps?>tables[position]
        if axis < 0:
            axis += rank
        if not 0 <= axis < rank or all_axes[axis].table != NULL:
            raise InputError(f"axes {axes} are not distinct axes of an array with {rank}.")
        if taps.source != x.shape[axis]:
            raise InputError(f"axis {axis} has length {x.shape[axis]}, but its table reads {taps.source}.")
        all_axes[axis].table = taps.folded()
        all_axes[axis].length = all_axes[axis].table.target
        last = max(last, axis)
    return last


cdef int put_channels_last(Axis* all_axes, tuple order, axes) except -1:
    """Reorder the axes, and return the new place of the last of `axes`."""
    cdef Axis[MAX_RANK] stored
    cdef int axis
    memcpy(stored, all_axes, len(order) * sizeof(Axis))
    for axis in range(len(order)):
        all_axes[axis] = stored[<int>order[axis]]
    return order.index(axes[len(axes) - 1])


cdef bint has_small_planes(const Axis* all_axes, int horizontal) noexcept:
    """Return whether there are many small planes of short rows, each following on from the one before."""
    cdef Py_ssize_t planes = 1
    cdef int axis
    for axis in range(horizontal - 1):
        planes *= all_axes[axis].length
    # Joining plans every pixel of a plane, which only a like number of rows repays.
    if planes == 1 or 2 * planes < all_axes[horizontal].length:
        return False
    cdef Axis vertical = all_axes[horizontal - 1], row = all_axes[horizontal]
    return (
        vertical.result_stride <= SHORT_ROW
        and vertical.length * vertical.result_stride <= SMALL_PLANE
        and vertical.source_stride == row.source_length * row.source_stride
        and vertical.source_length * row.source_length < INT32_MAX
    )


cdef inline Py_ssize_t source_index(const Axis* axis, Py_ssize_t i) noexcept:
    return i if axis.table == NULL else axis.table.index[i]


cdef int join_rows(Plan plan, Axis* axes) except -1:
    """Make each plane of these two axes one long row, so that a shuffle can take from several of its rows."""
    cdef Axis vertical = axes[0], row = axes[1]
    cdef cnp.npy_intp length = vertical.length * row.length, i, j
    cdef cnp.ndarray first = cnp.PyArray_EMPTY(1, &length, cnp.NPY_INT64, 0)
    for i in range(vertical.length):
        for j in range(row.length):
            (<int64_t*>first.data)[i * row.length + j] = (
                source_index(&vertical, i) * row.source_length + source_index(&row, j)
            )
    cdef Taps taps = selecting(vertical.source_length * row.source_length, first)
    plan.tables += (taps,)
    axes[0] = Axis(1, 1, 0, length * row.result_stride, NULL)
    axes[1] = Axis(taps.source, length, row.source_stride, row.result_stride, taps.folded())
    return 0


cdef Py_ssize_t* offsets_of(const Axis* axes, int rank, bint in_result, Arena* arena) except NULL:
    """Return the offset of each position along these axes, in C order."""
    cdef Py_ssize_t known = 1, count = 1, stride, i, j
    cdef int axis
    for axis in range(rank):
        count *= axes[axis].length
    cdef Py_ssize_t* offsets = <Py_ssize_t*>allocate(arena, count * sizeof(Py_ssize_t))
    offsets[0] = 0
    for axis in range(rank - 1, -1, -1):
        stride = axes[axis].result_stride if in_result else axes[axis].source_stride
        for i in range(1, axes[axis].length):
            for j in range(known):
                offsets[i * known + j] = offsets[j] + i * stride
        known *= axes[axis].length
    return offsets


cdef int describe_pixel(Task* task, Arena* arena, const Axis* axes, int rank) except -1:
    """Set how a pixel lies in the source and the result. `axes` are those after the horizontal one."""
    cdef int axis, scattered = rank
    cdef bint packed = True
    task.channels = 1
    task.run_bytes = task.source_size
    for axis in range(rank - 1, -1, -1):
        packed = packed and axes[axis].result_stride == task.channels * task.result_size
        task.channels *= axes[axis].length
        if scattered == axis + 1 and (axes[axis].length == 1 or axes[axis].source_stride == task.run_bytes):
            scattered = axis
            task.run_bytes *= axes[axis].length
    task.run_count = task.channels * task.source_size // task.run_bytes
    task.run_offsets = offsets_of(axes, scattered, False, arena)
    if not packed or task.horizontal.result_stride != task.channels * task.result_size:
        task.channel_offsets = offsets_of(axes, rank, True, arena)
    return 0


cdef void find_readable(Task* task, const Axis* axes, int rank) noexcept:
    """Set which bytes around a row are safe to read. `axes` are the horizontal one and those after it."""
    cdef Py_ssize_t reach
    cdef int axis
    task.readable_low, task.readable_high = 0, task.source_size
    for axis in range(rank):
        reach = (axes[axis].source_length - 1) * axes[axis].source_stride
        if reach != 0 and abs(axes[axis].source_stride) > SAFE_GAP:
            task.readable_low = task.readable_high = 0
            return
        task.readable_low += min(reach, 0)
        task.readable_high += max(reach, 0)


cdef bint uses_float32(const Task* task, Py_ssize_t widest) noexcept:
    cdef bint to_integers = task.result_type < FLOAT16
    if task.copies:
        return True
    if not allows(task.forced.double_precision, False):
        return False
    if task.source_type in (INT32, INT64, FLOAT64) or task.result_type in (INT32, INT64, FLOAT64):
        return False
    # Dividing by a small alpha magnifies any error, and float32 packs into integers only finite values.
    if task.premultiply or not task.gain <= MAX_FLOAT32_GAIN:
        return False
    if to_integers and (task.source_type >= FLOAT16 or task.source_size > task.result_size):
        return False
    return widest <= (MAX_FLOAT32_TAPS_16_BIT if to_integers and task.source_size == 2 else MAX_FLOAT32_TAPS)


cdef Py_ssize_t thread_count(threads) except -1:
    if not PyIndex_Check(threads):
        raise TypeError(f"threads must be a whole number, not {threads!r}.")
    cdef Py_ssize_t count = PyNumber_AsSsize_t(threads, OverflowError)
    if count < 1:
        raise InputError(f"threads must be at least 1, not {threads}.")
    return count


cdef cnp.ndarray as_array(x):
    return x if cnp.PyArray_Check(x) else np.asarray(x)


def plan_for(cnp.ndarray x not None, axes, taps, cnp.dtype dtype not None, tuple alpha_order):
    """Return a Plan to keep. It checks nothing when called, so give it only arrays laid out like `x`."""
    return make_plan(x, axes, taps, dtype, alpha_order, True)


def converted(values, cnp.dtype dtype not None):
    """Round and saturate `values` to a type, as the engine does its results."""
    cdef cnp.ndarray row = np.reshape(values, (1, -1))
    cdef Plan plan = make_plan(row, (0,), (selecting(1, np.zeros(1, np.int64)),), dtype, None, False)
    return plan.run(row, 1).reshape(np.shape(values))


def apply_taps(x, axes, taps, threads=1):
    """Apply one table to each of `axes`, in float64, reading only the source rows that the tables name."""
    cdef cnp.ndarray source = as_array(x)
    return make_plan(source, axes, taps, FLOAT64_DTYPE, None, False).run(source, thread_count(threads))
