# Planning what the loops fetch from memory before they need it.

cdef enum:
    PREFETCHED_BYTES = 1 << 22  # up to here, the caches and the processor's own prefetching keep up
    STREAMED_ROW_BYTES = 1024  # in shorter rows the two ends, which cannot be streamed, cost too much
    COPY_AHEAD_BYTES = 2048   # enough to hide the latency of memory
    NEAR_BYTES = 512          # fetching this far along each of several rows hides it too

cdef enum CacheLevel:
    NO_PREFETCH
    INTO_L2
    INTO_L1  # faster for what will be used before much else is touched


# How far it is, in bytes, from what a loop reads and writes now to what it should fetch meanwhile.
cdef struct Prefetch:
    CacheLevel level
    Py_ssize_t source, target


# For arrays that fit in the cache, this is all zeros.
cdef struct PrefetchPlan:
    Py_ssize_t source, result  # distances in bytes, for the pre-pass and the post-pass
    Py_ssize_t copied_rows     # the distance in rows, for copying
    bint skips_rows            # the source rows are unevenly spaced, so the tables must say which are next
    Prefetch direct            # for direct shuffles


cdef void plan_prefetch(Pipeline* p, const Job* job) noexcept:
    cdef const Task* task = p.task
    cdef PrefetchPlan* plan = &p.prefetch
    cdef double rows_per_line = rows_read(p.pre) if p.vertical.pre_step else mean_taps(p.pre)
    cdef double lines_per_row = 1 if task.copies else <double>p.plane_lines / p.vertical.length
    cdef double source_row = pixels_spanned(&task.horizontal) * task.channels * task.source_size
    cdef double result_row = <double>task.horizontal.length * task.channels * task.result_size
    cdef double traffic = job.rows * (lines_per_row * rows_per_line * source_row + result_row)
    if not decide(task.forced.prefetch, traffic >= PREFETCHED_BYTES):
        return
    # Copying fetches once for each run or move, which tiny rows and crowds of tiny runs do not repay.
    cdef double row_bytes = max(source_row, result_row)
    cdef const GatherPlan* gather = &p.tiles[0].gather
    cdef bint crowded = gather.method == COPY_RUNS and row_bytes < 16 * job.tiles * gather.count
    if decide(task.forced.prefetch, row_bytes >= 4 * CACHE_LINE and not crowded):
        plan.copied_rows = <Py_ssize_t>ceil(COPY_AHEAD_BYTES * job.tiles / row_bytes)
    if p.vertical.pre_step:
        plan.skips_rows = p.pre.narrowest > 0 and p.pre.bounds[p.pre.target] < span_of(p.pre)
        plan.source = <Py_ssize_t>ceil(span_of(p.pre) / p.pre.target) * p.pre_stride
    else:
        plan.skips_rows = p.post.chosen != NULL
        plan.source = p.vertical.source_stride
    if p.horizontal.direct:
        plan.direct = direct_prefetch(p, source_row / job.tiles)
    plan.result = 2 * NEAR_BYTES  # a whole row ahead would crowd the ring out of the nearest cache


cdef Prefetch direct_prefetch(const Pipeline* p, double row_bytes) noexcept:
    """Fetch further along the same rows, or if they end too soon for that, along those of the next group."""
    # A volume's lines go on through each of its slices, which the processor follows by itself.
    cdef bint volume = p.padded_pre.width and not p.vertical.pre_step
    if p.horizontal.window == IN_PIXEL or volume or row_bytes >= 3 * NEAR_BYTES:
        return Prefetch(INTO_L1 if row_bytes >= 2 * NEAR_BYTES else NO_PREFETCH, NEAR_BYTES, NEAR_BYTES)
    cdef double rows_per_line = 1
    cdef Py_ssize_t stride = p.vertical.source_stride
    if p.vertical.pre_step:
        rows_per_line = span_of(p.pre) / p.pre.target
        stride = p.pre_stride
    elif p.post.chosen != NULL:
        rows_per_line = <double>(p.post.chosen[p.plane_lines - 1] - p.post.chosen[0] + 1) / p.plane_lines
    cdef Py_ssize_t rows = <Py_ssize_t>(GROUP_LINES * rows_per_line + 0.5)
    return Prefetch(INTO_L1, rows * stride, GROUP_LINES * p.vertical.result_stride)


cdef void plan_streaming(Pipeline* p, const Job* job) noexcept:
    """Store past the caches a result that would not stay there anyway. That saves reading it first."""
    cdef const Task* task = p.task
    cdef double row_bytes = <double>task.horizontal.length * task.channels * task.result_size
    if not HAS_STREAMING or task.copies or p.fused or task.result_type not in (UINT8, UINT16, FLOAT32):
        return
    cdef bint is_large = job.rows * row_bytes >= task.streaming_bytes
    p.streamed = decide(task.forced.streamed, is_large and row_bytes >= job.tiles * STREAMED_ROW_BYTES)
