# Turning a Task into a Pipeline: the order of the passes, the tiles, and the layout of scratch memory.

cdef enum:
    STREAMED_BYTES = 1 << 22  # up to here, the caches and the processor's own fetching keep up
    AHEAD_BYTES = 2048        # enough to hide the latency of memory
    COPIED_TILE_BYTES = 1 << 16
    MIXED_BYTES = 1 << 18  # the source rows of one line should fit well inside a second-level cache
    LINE_BYTES = 16384  # long enough to stream from memory, short enough that a strip stays in the cache
    SHORT_LINE = 256    # values; lines this short are taken in taller strips, to share the cost of each call
    TALL_STRIP = 16
    RING_CHUNK_ROWS = 256


cdef int plan_job(const Task* task, Arena* arena, Job* job) except -1:
    cdef Pipeline* p = <Pipeline*>take_zeros(arena, sizeof(Pipeline))
    cdef Arena spare = Arena(NULL, NULL, 0, 0)
    cdef int axis
    p.task, job.pipeline, job.rows = task, p, 1
    for axis in range(task.outer_rank):
        job.rows *= task.outer[axis].length
    p.mix, p.emit = blender(task.source_type, False), blender(task.result_type, True)
    plan_order(p, job, arena)
    job.run = finish_rows if p.finishes else filter_rows
    if REAL_BYTES == 4 and task.copies:  # copying has no precision, so one build has it
        job.run = copy_rows
    try:
        plan_tiles(p, job, arena, &spare)
    finally:
        release(&spare)
    plan_scratch(p, job)
    cdef Py_ssize_t row_bytes = task.across.length * task.across.result_stride
    cdef bint whole_rows = job.tiles == 1 and task.channel_offsets == NULL
    p.rows_adjoin = whole_rows and (p.down.length == 1 or p.down.result_stride == row_bytes)
    # Going along the rows suits memory best, but each chunk starts with an empty ring.
    job.chunk_rows = job.rows if job.tiles == 1 else TALL_STRIP if p.late_needs == NULL else RING_CHUNK_ROWS
    job.least_rows = TALL_STRIP
    if p.late_needs != NULL:
        job.least_rows = round_up(2 * p.ring_lines * p.down.length // p.plane_lines + 1, TALL_STRIP)
    plan_fetching(p, job)
    return 0


cdef void plan_fetching(Pipeline* p, const Job* job) noexcept:
    cdef const Task* task = p.task
    cdef Fetching* fetching = &p.fetching
    cdef double rows_per_line = rows_read(p.early) if p.down.early_step else mean_taps(p.early)
    cdef double lines_per_row = 1 if task.copies else <double>p.plane_lines / p.down.length
    cdef double source_row = pixels_spanned(&task.across) * task.channels * task.source_size
    cdef double result_row = <double>task.across.length * task.channels * task.result_size
    cdef double traffic = job.rows * (lines_per_row * rows_per_line * source_row + result_row)
    if traffic < STREAMED_BYTES:
        return
    # Copying fetches once for each run or move, which tiny rows and crowds of tiny runs do not repay.
    cdef double row_bytes = max(source_row, result_row)
    cdef bint crowded = p.tiles.picker.method == RUNS and row_bytes < 16 * job.tiles * p.tiles.picker.count
    if row_bytes >= 4 * CACHE_LINE and not crowded:
        fetching.copied_rows = <Py_ssize_t>ceil(AHEAD_BYTES * job.tiles / row_bytes)
    fetching.skips_rows, fetching.source = p.late.chosen != NULL, p.down.source_stride
    if p.down.early_step:
        fetching.skips_rows = p.early.narrowest > 0 and p.early.bounds[p.early.target] < span_of(p.early)
        fetching.source = <Py_ssize_t>ceil(span_of(p.early) / p.early.target) * p.early_stride
    if p.across.direct:
        fetching.bundled = bundle_ahead(p, source_row / job.tiles)
    fetching.result = 2 * NEAR_BYTES  # a whole row ahead would crowd the ring out of the nearest cache


cdef Ahead bundle_ahead(const Pipeline* p, double row_bytes) noexcept:
    """Fetch further along the same rows, or if they end too soon for that, along those of the next bundle."""
    # A volume's lines go on through each of its slices, which the processor follows by itself.
    cdef bint volume = p.padded.width and not p.down.early_step
    if p.across.window == IN_PIXEL or volume or row_bytes >= 3 * NEAR_BYTES:
        return Ahead(NEAR if row_bytes >= 2 * NEAR_BYTES else NO_FETCH, NEAR_BYTES, NEAR_BYTES)
    cdef double rows_per_line = 1
    cdef Py_ssize_t stride = p.down.source_stride
    if p.down.early_step:
        rows_per_line, stride = span_of(p.early) / p.early.target, p.early_stride
    elif p.late.chosen != NULL:
        rows_per_line = <double>(p.late.chosen[p.plane_lines - 1] - p.late.chosen[0] + 1) / p.plane_lines
    cdef Py_ssize_t rows = <Py_ssize_t>(PERMUTED_LINES * rows_per_line + 0.5)
    return Ahead(NEAR, rows * stride, PERMUTED_LINES * p.down.result_stride)


cdef inline const Table* table_of(const Axis* axis) noexcept:
    return axis.table if axis != NULL else NULL


cdef int plan_order(Pipeline* p, Job* job, Arena* arena) except -1:
    cdef const Task* task = p.task
    cdef const Axis* early = NULL
    cdef const Axis* late = NULL
    cdef const Axis* axis
    cdef Py_ssize_t i
    for i in range(task.outer_rank):
        if task.outer[i].table != NULL:
            early = late
            late = &task.outer[i]
    cdef Choice best = cost_of_order(task, table_of(early), table_of(late), job.rows)
    cdef Choice other
    cdef double pixel_cycles
    if late != NULL and early == NULL and not task.copies:
        other = cost_of_order(task, late.table, NULL, job.rows)
        if other.cycles < best.cycles or not late.table.ascending:
            early, late, best = late, NULL, other
    p.across, job.cycles = best, best.cycles
    if task.copies:
        p.across = Choice(UNCHANGED, ONE_VECTOR, False, 0)
        pixel_cycles = min(task.across.result_stride / 6.0, 1 + task.across.result_stride / 20.0)
        job.cycles = job.rows * (ROW_CYCLES + task.across.length * pixel_cycles)
    p.strip_lines, p.read_at_once = lines_together(p.across.method), LANES
    p.permute = permuter(FLOAT32 if REAL_BYTES == 4 else FLOAT64)
    if p.across.direct:
        p.permute, p.read_at_once = permuter(task.source_type), window_values(p.across.window)
    p.finishes = p.across.direct and direct_finishes(task, table_of(early), table_of(late))
    p.unit = unit_across(task) if p.across.window == RAW_BYTES else 0

    cdef double line_values = max(pixels_read(&task.across), task.across.length) * task.channels
    if p.across.method != BY_PIXEL and line_values <= SHORT_LINE:
        p.strip_lines = TALL_STRIP
    plan_early(p, early, arena)
    plan_loops(p, early, late)
    plan_late(p, late, arena)
    return 0


cdef int pad_early(Pipeline* p, Arena* arena) except -1:
    cdef const Table* table = p.early
    cdef Slice whole = Slice(table.target, table.widest, table.bounds, table.index, table.weight, 0, 0, NULL)
    cdef real factor = 1 / p.unit if p.unit else 1
    cdef Py_ssize_t k
    pad_slice(&p.padded, &whole, 1, 0, arena)
    for k in range(table.target * table.widest):
        p.padded.weights[k] *= factor
    return 0


cdef int plan_early(Pipeline* p, const Axis* early, Arena* arena) except -1:
    cdef Py_ssize_t k
    p.early = &NO_PASS
    if early != NULL:
        p.early, p.early_stride = early.table, early.source_stride
        if p.across.direct:
            pad_early(p, arena)
        elif may_pair(p.task, p.early):
            plan_byte_pairs(&p.pairs, p.task, p.early, arena)
    cdef int32_t* counting = <int32_t*>take(arena, p.early.widest * sizeof(int32_t))
    for k in range(p.early.widest):
        counting[k] = k
    p.counting = counting
    return 0


cdef void plan_loops(Pipeline* p, const Axis* early, const Axis* late) noexcept:
    cdef const Axis* down = late
    cdef const Axis* axis
    cdef Loop loop
    cdef int i
    p.down = Loop(1, 0, 0, 0)
    for i in range(p.task.outer_rank - 1, -1, -1):
        axis = &p.task.outer[i]
        loop = Loop(axis.length, axis.source_stride, axis.result_stride, 0)
        if axis == early:
            loop.source_stride, loop.early_step = 0, 1
        if axis == late or (down == NULL and axis.length > 1):
            down = axis
            p.down = loop
        elif axis.length > 1:
            p.loops[p.loop_count] = loop
            p.loop_count += 1


cdef double* divided(const double* weights, Py_ssize_t count, double unit, Arena* arena) except NULL:
    cdef double* result = <double*>take(arena, count * sizeof(double))
    cdef double factor = 1 / unit
    cdef Py_ssize_t k
    for k in range(count):
        result[k] = weights[k] * factor
    return result


cdef int plan_late(Pipeline* p, const Axis* late, Arena* arena) except -1:
    cdef Py_ssize_t i, reach = 1, wanted = 0
    cdef Span span
    slice_table(&p.late, &NO_PASS, 0, 1, 0, arena)
    p.plane_lines = p.down.length
    if late != NULL and p.task.copies:
        p.late.chosen, p.source_rows = late.table.index, late.table.source
    elif late != NULL:
        if late.table.ascending:
            slice_table(&p.late, late.table, 0, late.length, 0.9, arena)
        else:
            unroll_table(&p.late, late.table, arena)
        p.plane_lines, p.late_needs = p.late.inputs, <Need*>take(arena, late.length * sizeof(Need))
        for i in range(late.length):
            span = inputs_read(&p.late, i, i + 1)
            reach, wanted = max(reach, span.high - span.low + 1), max(wanted, span.high + 1)
            p.late_needs[i] = Need(span.low, span.high, wanted)
    if p.unit and not p.padded.width:
        p.late.weight = divided(p.late.weight, p.late.bounds[p.late.outputs], p.unit, arena)
    p.ring_lines = p.strip_lines
    while p.ring_lines < reach - 1 + p.strip_lines:
        p.ring_lines *= 2
    return 0


cdef double pixels_per_line(const Pipeline* p) noexcept:
    """The best length for the longer of a tile's lines, before or after the pass across."""
    cdef const Task* task = p.task
    cdef double pixels = <double>LINE_BYTES / REAL_BYTES / task.channels
    cdef double window = task.across.table.widest if task.across.table != NULL else 0
    if p.across.method == BY_PIXEL:  # its pixels are read again by the next outputs, from the nearest cache
        pixels /= 2
    # Neighbouring tiles both read the window at their seam, so wide windows want wide tiles. But each source
    # row is mixed several times, and must still be in the cache.
    cdef double cached = <double>MIXED_BYTES / p.early.widest / task.source_size / task.channels
    return max(min(max(pixels, 8 * window), cached), 3 * window)


cdef Py_ssize_t pixels_per_tile(const Pipeline* p) noexcept:
    cdef const Task* task = p.task
    cdef double pixels = pixels_per_line(p) / max(pixels_read(&task.across) / task.across.length, 1.0)
    if p.across.direct:  # no line is stored before the pass across, and none after it if it finishes
        pixels = pixels_per_line(p) * (2 if p.finishes else 1)
    if task.copies:
        pixels = <double>COPIED_TILE_BYTES / task.across.result_stride
    cdef Py_ssize_t even = <Py_ssize_t>ceil(task.across.length / ceil(task.across.length / pixels))
    return round_up(even, LANES if even > 2 * LANES else TOGETHER if even > 1 else 1)


cdef Py_ssize_t last_in_place(const Pipeline* p, const Picker* picker) noexcept:
    """A SHORT row needs the array to go on for as long as is read at once."""
    if picker.method == SHORT and p.task.dense_bytes:
        return p.task.dense_bytes - picker.start - p.read_at_once * p.task.source_size
    return PY_SSIZE_T_MAX if picker.method == IN_PLACE else PY_SSIZE_T_MIN


cdef int plan_tiles(Pipeline* p, Job* job, Arena* arena, Arena* spare) except -1:
    cdef const Task* task = p.task
    cdef const Table* table = task.across.table
    cdef Py_ssize_t pixels = pixels_per_tile(p), i, start, stop
    cdef Tile* tile
    cdef Slice part
    job.tiles = (task.across.length + pixels - 1) // pixels
    p.tiles = <Tile*>take_zeros(arena, job.tiles * sizeof(Tile))
    for i in range(job.tiles):
        tile, start, stop = &p.tiles[i], i * pixels, min((i + 1) * pixels, task.across.length)
        part = unchanged_slice(start, stop)
        if table != NULL and task.copies:
            part.chosen = table.index + start
        elif table != NULL:
            slice_table(&part, table, start, stop, 0 if p.across.window == IN_PIXEL else SPARSE, spare)
        tile.inputs, tile.outputs = part.inputs * task.channels, part.outputs * task.channels
        tile.result_offset = start * task.across.result_stride
        plan_picker(&tile.picker, task, &part, p.read_at_once, arena)
        tile.last_in_place = last_in_place(p, &tile.picker)
        if p.across.method == PERMUTED:
            plan_permutes(&tile.permutes, &part, task.channels, p.across.window, p.unit, arena, spare)
        elif p.across.method != UNCHANGED:
            plan_columns(&tile.columns, &part, task.channels, p.across.method == TRANSPOSED, arena)
    return 0


cdef Py_ssize_t odd_lines(Py_ssize_t size) noexcept:
    """An odd number of cache lines, so that rows this far apart fall in different cache sets."""
    return round_up(size, CACHE_LINE) | CACHE_LINE


cdef Py_ssize_t claim(Job* job, Py_ssize_t size) noexcept:
    cdef Py_ssize_t start = job.scratch_bytes
    job.scratch_bytes += round_up(size, CACHE_LINE)
    return start


cdef void plan_scratch(Pipeline* p, Job* job) noexcept:
    cdef const Task* task = p.task
    cdef Scratch* scratch = &p.scratch
    cdef Py_ssize_t inputs = 0, outputs = 0, picked = 0, room = 0, i
    cdef Py_ssize_t taps = max(p.early.widest, p.late.widest)
    cdef Py_ssize_t slack = max(VECTOR_BYTES, p.read_at_once * task.source_size)
    for i in range(job.tiles):
        inputs, outputs = max(inputs, p.tiles[i].inputs), max(outputs, p.tiles[i].outputs)
        if p.tiles[i].picker.method != IN_PLACE:
            picked = max(picked, p.tiles[i].picker.total_bytes + slack)
        if p.across.method == TRANSPOSED:
            room = max(room, transposed_reals(&p.tiles[i].columns, task.channels))
    scratch.picked_bytes = odd_lines(picked) if picked else 0
    cdef Py_ssize_t picked_rows = p.early.widest * (PERMUTED_LINES if p.across.direct else 1)
    scratch.picked = claim(job, picked_rows * scratch.picked_bytes)
    if task.copies or p.finishes:
        return
    scratch.rows, scratch.weights = claim(job, (taps + 1) * sizeof(char*)), claim(job, taps * REAL_BYTES)
    if task.premultiply:
        scratch.converted = claim(job, 2 * (max(inputs, outputs) + BLOCK) * REAL_BYTES)
    if p.across.method == BY_PIXEL:
        claim(job, task.channels * REAL_BYTES)  # the pixel of zeros that padding taps read
        outputs += (TOGETHER - 1) * task.channels
    if p.across.method != UNCHANGED and not p.across.direct:
        scratch.line_stride = odd_lines((inputs + 2 * LANES) * REAL_BYTES) // REAL_BYTES
        scratch.lines = claim(job, p.strip_lines * scratch.line_stride * REAL_BYTES)
    scratch.ring_stride = odd_lines(max(outputs + LANES, BLOCK) * REAL_BYTES) // REAL_BYTES
    scratch.ring = claim(job, p.ring_lines * scratch.ring_stride * REAL_BYTES)
    scratch.room = claim(job, room * REAL_BYTES)
