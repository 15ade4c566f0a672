# Turning a Task into a Pipeline: the order of the passes, their tables, and the loops around them.

cdef enum:
    SHORT_LINE = 256  # values; lines this short are taken in taller strips, to share the cost of each call
    TALL_STRIP = 16
    RING_CHUNK_ROWS = 256

cdef double SPARSE_ROWS = 0.9  # if the post-pass reads less than this share of the rows, it skips the others


cdef int plan_job(const Task* task, Arena* arena, Job* job, Path* taken) except -1:
    cdef Pipeline* p = <Pipeline*>allocate_zeros(arena, sizeof(Pipeline))
    cdef Arena temporary = Arena(NULL, NULL, 0, 0)
    cdef int axis
    p.task = task
    p.rows_to_lines = vertical_filter(task.source_type, False)
    p.lines_to_rows = vertical_filter(task.result_type, True)
    job.pipeline = p
    job.rows = 1
    for axis in range(task.outer_rank):
        job.rows *= task.outer[axis].length
    plan_passes(p, job, arena)
    job.run = filter_rows_fused if p.fused else filter_rows
    if REAL_BYTES == 4 and task.copies:  # copying has no precision, so one build has it
        job.run = copy_rows
    try:
        plan_tiles(p, job, arena, &temporary)
    finally:
        release(&temporary)
    plan_scratch(p, job)
    plan_chunks(p, job)
    plan_prefetch(p, job)
    plan_streaming(p, job)
    describe_path(taken, p, job)
    return 0


cdef void describe_path(Path* path, const Pipeline* p, const Job* job) noexcept:
    """Read the path back from what the loops will read. Where tiles differ, it is that of the first."""
    cdef const Task* task = p.task
    cdef const Tile* tile = &p.tiles[0]
    path.copies = REAL_BYTES == 4 and job.run == copy_rows
    path.fused = job.run == filter_rows_fused
    path.double_precision = REAL_BYTES == 8
    path.vertical = NO_VERTICAL
    if p.pre != &IDENTITY:
        path.vertical |= PRE_PASS
    if p.post_ranges != NULL or p.post.chosen != NULL:
        path.vertical |= POST_PASS
    path.direct = p.horizontal.direct
    path.horizontal = p.horizontal.method
    path.window = p.horizontal.window
    path.byte_pairs = uses_byte_pairs(p, tile)
    path.rolling = uses_rolling(p, tile)
    path.streamed = p.streamed
    path.gather = tile.gather.method
    path.gather_vectors = tile.gather.vectors
    path.tiled = job.tiles > 1
    path.prefetch = (p.prefetch.copied_rows if task.copies else p.prefetch.result) != 0
    path.alpha = NO_ALPHA
    if task.premultiply:
        path.alpha = PACKED_ALPHA if task.channel_offsets == NULL else SCATTERED_ALPHA
    path.sparse_rows = p.post.chosen != NULL
    path.sparse_columns = tile.sparse


cdef void plan_chunks(Pipeline* p, Job* job) noexcept:
    cdef const Task* task = p.task
    cdef Py_ssize_t row_bytes = task.horizontal.length * task.horizontal.result_stride
    cdef bint whole_rows = job.tiles == 1 and task.channel_offsets == NULL
    p.rows_adjoin = whole_rows and (p.vertical.length == 1 or p.vertical.result_stride == row_bytes)
    # Going along the rows suits memory best, but each chunk starts with an empty ring.
    if job.tiles == 1:
        job.chunk_rows = job.rows
    else:
        job.chunk_rows = TALL_STRIP if p.post_ranges == NULL else RING_CHUNK_ROWS
    job.least_rows = TALL_STRIP
    if p.post_ranges != NULL:
        job.least_rows = round_up(2 * p.ring_lines * p.vertical.length // p.plane_lines + 1, TALL_STRIP)


cdef inline const Table* table_of(const Axis* axis) noexcept:
    return axis.table if axis != NULL else NULL


cdef int plan_passes(Pipeline* p, Job* job, Arena* arena) except -1:
    """Give each resized outer axis to a vertical pass, and choose the horizontal pass between them."""
    cdef const Task* task = p.task
    cdef const Axis* pre = NULL
    cdef const Axis* post = NULL
    cdef HorizontalChoice best, other
    cdef bint prefers_pre
    cdef Py_ssize_t i
    for i in range(task.outer_rank):
        if task.outer[i].table != NULL:
            pre = post
            post = &task.outer[i]
    if task.copies:
        best = way(UNCHANGED, NO_WINDOW, False, copy_cycles(task, job.rows))
    else:
        best = choose_horizontal(task, table_of(pre), table_of(post), job.rows)
    if post != NULL and pre == NULL and not task.copies:
        other = choose_horizontal(task, post.table, NULL, job.rows)
        prefers_pre = other.cycles < best.cycles or not post.table.ascending
        if task.forced.vertical == PRE_PASS or (task.forced.vertical == ANY and prefers_pre):
            pre = post
            post = NULL
            best = other
    job.cycles = best.cycles
    p.horizontal = best
    p.fused = best.window == HALVED or (best.direct and can_fuse(task, table_of(pre), table_of(post)))
    plan_horizontal(p)
    plan_pre_pass(p, pre, arena)
    plan_loops(p, pre, post)
    plan_post_pass(p, post, arena)
    return 0


cdef void plan_horizontal(Pipeline* p) noexcept:
    """Set what follows from the choice of horizontal pass, for all tiles."""
    cdef const Task* task = p.task
    cdef HorizontalMethod method = p.horizontal.method
    cdef WindowKind kind = p.horizontal.window
    if p.horizontal.direct:
        p.shuffle = shuffle_filter(task.source_type)
        p.read_at_once = window_values(kind) if kind <= IN_PIXEL else 1
    else:
        p.shuffle = shuffle_filter(FLOAT32 if REAL_BYTES == 4 else FLOAT64)
        p.read_at_once = LANES
    p.weight_scale = horizontal_weight_scale(task, kind) if kind in (RAW_BYTES, GROUPED_BYTES) else 0

    cdef double line_values = max(pixels_read(&task.horizontal), task.horizontal.length) * task.channels
    if method != BY_PIXEL and line_values <= SHORT_LINE:
        p.strip_lines = TALL_STRIP
    else:
        p.strip_lines = LANES if method == TRANSPOSED else GROUP_LINES if method == SHUFFLED else 1
    if p.horizontal.rolling_depth:
        p.strip_lines = max(p.strip_lines, GROUP_LINES)


cdef int pad_pre_taps(Pipeline* p, Arena* arena) except -1:
    cdef const Table* table = p.pre
    cdef Slice whole = whole_slice(table)
    cdef real factor = 1 / p.weight_scale if p.weight_scale else 1
    cdef Py_ssize_t k
    pad_slice(&p.padded_pre, &whole, 1, 0, arena)
    for k in range(table.target * table.widest):
        p.padded_pre.weights[k] *= factor
    return 0


cdef int plan_pre_pass(Pipeline* p, const Axis* pre, Arena* arena) except -1:
    cdef Py_ssize_t k
    p.pre = &IDENTITY
    if pre != NULL:
        p.pre = pre.table
        p.pre_stride = pre.source_stride
        if p.horizontal.direct:
            pad_pre_taps(p, arena)
        elif p.horizontal.rolling_depth:
            plan_rolling(&p.rolling, p.pre, p.horizontal.rolling_depth, arena)
        elif may_pair(p.task, p.pre):
            plan_byte_pairs(&p.pairs, p.task, p.pre, arena)
    cdef int32_t* index = <int32_t*>allocate(arena, p.pre.widest * sizeof(int32_t))
    for k in range(p.pre.widest):
        index[k] = k
    p.gathered_index = index
    return 0


cdef void plan_loops(Pipeline* p, const Axis* pre, const Axis* post) noexcept:
    cdef const Axis* vertical = post
    cdef const Axis* axis
    cdef Loop loop
    cdef int i
    p.vertical = Loop(1, 0, 0, 0)
    for i in range(p.task.outer_rank - 1, -1, -1):
        axis = &p.task.outer[i]
        if axis == pre:
            loop = Loop(axis.length, 0, axis.result_stride, 1)
        else:
            loop = Loop(axis.length, axis.source_stride, axis.result_stride, 0)
        if axis == post or (vertical == NULL and axis.length > 1):
            vertical = axis
            p.vertical = loop
        elif axis.length > 1:
            p.loops[p.loop_count] = loop
            p.loop_count += 1


cdef double* divided(const double* weights, Py_ssize_t count, double divisor, Arena* arena) except NULL:
    cdef double* result = <double*>allocate(arena, count * sizeof(double))
    cdef double factor = 1 / divisor
    cdef Py_ssize_t k
    for k in range(count):
        result[k] = weights[k] * factor
    return result


cdef int plan_post_pass(Pipeline* p, const Axis* post, Arena* arena) except -1:
    cdef Py_ssize_t i, reach = 1, total = 0
    cdef Span span
    slice_table(&p.post, &IDENTITY, 0, 1, 0, arena)
    p.plane_lines = p.vertical.length
    if post != NULL and p.task.copies:
        p.post.chosen = post.table.index
        p.source_rows = post.table.source
    elif post != NULL:
        if post.table.ascending:
            slice_table(&p.post, post.table, 0, post.length, SPARSE_ROWS, arena)
        else:
            unroll_table(&p.post, post.table, arena)
        p.plane_lines = p.post.inputs
        p.post_ranges = <LineRange*>allocate(arena, post.length * sizeof(LineRange))
        for i in range(post.length):
            span = inputs_read(&p.post, i, i + 1)
            reach = max(reach, span.high - span.low + 1)
            total = max(total, span.high + 1)
            p.post_ranges[i] = LineRange(span.low, span.high, total)
    # One of the vertical passes must undo the weight scale. The pre-pass does, if it has a table.
    if p.weight_scale and not p.padded_pre.width:
        p.post.weight = divided(p.post.weight, p.post.bounds[p.post.outputs], p.weight_scale, arena)
    p.ring_lines = p.strip_lines
    while p.ring_lines < reach - 1 + p.strip_lines:
        p.ring_lines *= 2
    return 0
