# Running one tile of columns over a range of result rows.

cdef struct Tile:
    Py_ssize_t inputs, outputs  # values in a line before and after the pass across
    Py_ssize_t result_offset
    Picker picker
    Columns columns
    Permutes permutes


# An axis that is looped over. Along the early table's axis, `early_step` is 1 and `source_stride` is 0.
cdef struct Loop:
    Py_ssize_t length, source_stride, result_stride, early_step


# Where each buffer starts in a thread's scratch memory, in bytes; strides are in reals.
cdef struct Scratch:
    Py_ssize_t rows, weights, picked, picked_bytes, converted, lines, line_stride, ring, ring_stride, room


# The lines that one row of a plane reads, and how many it and the rows before it read in all.
cdef struct Need:
    int32_t low, high, wanted


# A *plane* is one position of all the loops. It has `late.inputs` lines and gives `late.outputs` rows.
cdef struct Pipeline:
    const Task* task
    int loop_count
    Loop[MAX_RANK] loops
    const Table* early
    Py_ssize_t early_stride
    BytePairs pairs
    Slice late
    Need* late_needs
    Py_ssize_t late_source_stride, late_result_stride
    Py_ssize_t source_ahead, result_ahead
    Method method
    Py_ssize_t strip_lines, ring_lines  # powers of two
    Blender mix, emit
    Tile* tiles
    Scratch scratch


cdef struct Cursor:
    Py_ssize_t plane, source, result, early
    Py_ssize_t within  # the line or row of the plane
    Py_ssize_t[MAX_RANK] index


cdef void seek(Cursor* cursor, const Pipeline* p, Py_ssize_t position, Py_ssize_t per_plane) noexcept nogil:
    cdef Py_ssize_t rest = position // per_plane if position else 0, index
    cdef int axis
    cursor.plane, cursor.within = rest, position - rest * per_plane
    cursor.source = cursor.result = cursor.early = 0
    for axis in range(p.loop_count):
        index = 0
        if rest:
            index, rest = rest % p.loops[axis].length, rest // p.loops[axis].length
        cursor.index[axis] = 0
        step_along(cursor, p, axis, index)


cdef inline void step_along(Cursor* cursor, const Pipeline* p, int axis, Py_ssize_t steps) noexcept nogil:
    cursor.index[axis] += steps
    cursor.source += steps * p.loops[axis].source_stride
    cursor.result += steps * p.loops[axis].result_stride
    cursor.early += steps * p.loops[axis].early_step


cdef inline void advance(Cursor* cursor, const Pipeline* p, Py_ssize_t per_plane) noexcept nogil:
    cdef int axis
    cursor.within += 1
    if cursor.within < per_plane:
        return
    cursor.within = 0
    cursor.plane += 1
    for axis in range(p.loop_count):
        if cursor.index[axis] + 1 < p.loops[axis].length:
            step_along(cursor, p, axis, 1)
            return
        step_along(cursor, p, axis, -cursor.index[axis])


cdef inline void mix_line(
    const Pipeline* p, const Tile* tile, const char* source, const Cursor* at, char* scratch, real* line
) noexcept nogil:
    cdef const Table* early = p.early
    cdef Py_ssize_t first = early.bounds[at.early], taps = early.bounds[at.early + 1] - first, k
    cdef Blend blend = Blend(
        taps, <const char**>(scratch + p.scratch.rows), <real*>(scratch + p.scratch.weights), tile.inputs,
        p.source_ahead
    )
    if taps == 0:
        memset(line, 0, tile.inputs * sizeof(real))
        return
    source += at.source + source_index(&p.late, at.within) * p.late_source_stride
    for k in range(taps):
        blend.rows[k] = source + early.index[first + k] * p.early_stride + tile.picker.start
        blend.weights[k] = early.weight[first + k]
    if tile.picker.method != IN_PLACE:
        blend.ahead = 0
        for k in range(taps):
            blend.rows[k] = pick(
                &tile.picker, blend.rows[k] - tile.picker.start,
                scratch + p.scratch.picked + k * p.scratch.picked_bytes, p.source_ahead
            )
    if REAL_BYTES == 8 and p.task.premultiply:
        mix_premultiplied(&blend, p.mix, p.task.channels, <real*>(scratch + p.scratch.converted), line)
    elif HAS_BYTE_PAIRS and p.pairs.weights != NULL and tile.inputs >= BLOCK:
        mix_byte_pairs(&blend, &p.pairs, at.early, line)
    else:
        p.mix(&blend, line)


cdef void fill_strip(
    const Pipeline* p, const Tile* tile, const char* source, Cursor* at, Py_ssize_t count, char* scratch,
    real* targets
) noexcept nogil:
    """Mix the next `count` lines, and filter them across into the ring."""
    cdef real* lines = targets if p.method == UNCHANGED else <real*>(scratch + p.scratch.lines)
    cdef Py_ssize_t line_stride = p.scratch.line_stride, ring_stride = p.scratch.ring_stride, j
    for j in range(count):
        mix_line(p, tile, source, at, scratch, lines + j * line_stride)
        advance(at, p, p.late.inputs)
    if p.method == BY_PIXEL:
        filter_pixels(&tile.columns, 0, tile.columns.outputs, lines, targets, p.task.channels)
    elif p.method == TRANSPOSED:
        filter_transposed(
            &tile.columns, p.task.channels, lines, line_stride, targets, ring_stride,
            <real*>(scratch + p.scratch.room)
        )
    elif WINDOW_BYTES and p.method == PERMUTED:
        filter_permuted(&tile.permutes, lines, line_stride, targets, ring_stride, p.task.source_type < FLOAT16)


cdef void filter_rows(
    const Job* job, char* scratch, Py_ssize_t tile_number, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef const Pipeline* p = <const Pipeline*>job.pipeline
    cdef const Tile* tile = &p.tiles[tile_number]
    cdef const Slice* late = &p.late
    cdef real* ring = <real*>(scratch + p.scratch.ring)
    cdef Py_ssize_t stride = p.scratch.ring_stride, mask = p.ring_lines - 1
    cdef Blend blend = Blend(
        0, <const char**>(scratch + p.scratch.rows), <real*>(scratch + p.scratch.weights), tile.outputs,
        p.result_ahead
    )
    cdef Cursor row, line
    cdef char* target
    cdef Need need
    cdef Py_ssize_t _row, k, first, base, count
    # Lines are numbered through all planes. The ring holds the latest of origin..made-1, origin in slot 0.
    cdef Py_ssize_t origin = 0, made = -1
    seek(&row, p, stop - 1, late.outputs)
    cdef Py_ssize_t wanted = row.plane * late.inputs + p.late_needs[row.within].wanted
    seek(&row, p, start, late.outputs)
    seek(&line, p, 0, late.inputs)
    for _row in range(start, stop):
        need, base, first = p.late_needs[row.within], row.plane * late.inputs, late.bounds[row.within]
        target = job.result + row.result + row.within * p.late_result_stride + tile.result_offset
        blend.taps = late.bounds[row.within + 1] - first
        advance(&row, p, late.outputs)
        if blend.taps == 0:
            memset(target, 0, tile.outputs * p.task.result_size)
            continue
        if not max(origin, made - p.ring_lines) <= base + need.low <= made:
            origin = made = base + need.low
            seek(&line, p, made, late.inputs)
        while made <= base + need.high:
            count = min(p.strip_lines, wanted - made)
            fill_strip(p, tile, job.source, &line, count, scratch, ring + ((made - origin) & mask) * stride)
            made += p.strip_lines
        for k in range(blend.taps):
            blend.rows[k] = <char*>(ring + ((base + late.index[first + k] - origin) & mask) * stride)
            blend.weights[k] = late.weight[first + k]
        if REAL_BYTES == 8 and p.task.premultiply:
            emit_straight(&blend, p.emit, p.task.channels, <real*>(scratch + p.scratch.converted), target)
        else:
            p.emit(&blend, target)


cdef void copy_rows(
    const Job* job, char* scratch, Py_ssize_t tile_number, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef const Pipeline* p = <const Pipeline*>job.pipeline
    cdef const Tile* tile = &p.tiles[tile_number]
    cdef const char* previous = NULL
    cdef const char* picked = NULL
    cdef const char* source
    cdef char* target
    cdef Cursor row
    cdef Py_ssize_t _row
    seek(&row, p, start, p.late.outputs)
    for _row in range(start, stop):
        source = job.source + row.source + p.early.index[row.early] * p.early_stride
        source += source_index(&p.late, p.late.index[row.within]) * p.late_source_stride
        target = job.result + row.result + row.within * p.late_result_stride + tile.result_offset
        if source != previous:
            previous = source
            picked = pick(
                &tile.picker, source, target if tile.picker.method == RUNS else scratch + p.scratch.picked,
                p.source_ahead
            )
        if picked != target:
            memcpy(target, picked, tile.picker.total_bytes)
        advance(&row, p, p.late.outputs)
