# Running one tile of columns over a range of result rows.

cdef inline Blend new_blend(
    const Pipeline* p, char* scratch, Py_ssize_t values, Py_ssize_t ahead
) noexcept nogil:
    cdef Blend blend
    memset(&blend, 0, sizeof(blend))
    blend.values, blend.ahead, blend.mask = values, ahead, -1
    blend.rows, blend.weights = <const char**>(scratch + p.scratch.rows), <real*>(scratch + p.scratch.weights)
    return blend


cdef void pick_taps(
    const Pipeline* p, const Tile* tile, Blend* blend, int32_t* bounds, char* picked
) noexcept nogil:
    """Pick the rows of the blend's first sum, and make the blend read only those copies."""
    cdef Py_ssize_t first = blend.bounds[0], k
    bounds[0], bounds[1] = 0, blend.bounds[1] - first
    for k in range(bounds[1]):
        pick(&tile.picker, tap_row(blend, 0, first + k), picked + k * p.scratch.picked_bytes, p.pick_ahead)
    blend.count, blend.bounds, blend.index, blend.weight = 1, bounds, p.counting, blend.weight + first
    blend.source, blend.stride = picked, p.scratch.picked_bytes


cdef inline bint has_slack(
    const Pipeline* p, const Tile* tile, const Blend* blend, const char* source
) noexcept nogil:
    """Whether these are SHORT rows, and the array goes on for a whole vector after the start of the last."""
    if tile.picker.method != SHORT or p.task.dense_bytes == 0:
        return False
    cdef Py_ssize_t last = (blend.count - 1) * blend.step + p.early.highest * blend.stride
    last += blend.source - source + tile.picker.start
    return last + LANES * p.task.source_size <= p.task.dense_bytes


cdef inline void mix_lines(
    const Pipeline* p, const Tile* tile, const char* source, Cursor* at, Py_ssize_t count, Blend* blend,
    char* scratch
) noexcept nogil:
    """Mix the next `count` lines to the blend's target."""
    cdef int32_t[2] picked_bounds
    cdef Py_ssize_t output
    while count:
        output = at.early + at.within * p.down.early_step
        blend.count = 1 if p.late.chosen != NULL else min(count, p.plane_lines - at.within)
        blend.bounds, blend.index, blend.weight = p.early.bounds + output, p.early.index, p.early.weight
        blend.source = source + at.source + source_index(&p.late, at.within) * p.down.source_stride
        blend.stride = p.early_stride
        if tile.picker.method == IN_PLACE or has_slack(p, tile, blend, source):
            blend.source += tile.picker.start
        else:
            pick_taps(p, tile, blend, picked_bounds, scratch + p.scratch.picked)
        if REAL_BYTES == 8 and p.task.premultiply:
            mix_premultiplied(blend, p.mix, p.task.channels, <real*>(scratch + p.scratch.converted))
        elif HAS_BYTE_PAIRS and p.pairs.weights != NULL and tile.inputs >= BLOCK:
            mix_byte_pairs(blend, &p.pairs, output)
        else:
            p.mix(blend, NULL)
        advance(at, p, blend.count, p.plane_lines)
        blend.target += blend.count * blend.target_stride
        count -= blend.count


cdef inline void filter_across(
    const Pipeline* p, const Tile* tile, real* targets, Py_ssize_t count, char* scratch
) noexcept nogil:
    cdef real* lines = <real*>(scratch + p.scratch.lines)
    cdef Strip strip = Strip(lines, p.scratch.line_stride, targets, p.scratch.ring_stride)
    cdef Py_ssize_t together = lines_together(p.method), done = 0
    while done < count:
        if p.method == BY_PIXEL:
            filter_pixels(&tile.columns, 0, tile.columns.outputs, strip.lines, strip.targets, p.task.channels)
        elif p.method == TRANSPOSED:
            filter_transposed(&tile.columns, &strip, p.task.channels, <real*>(scratch + p.scratch.room))
        elif WINDOW_BYTES:
            filter_permuted(&tile.permutes, &strip)
        strip.lines += together * strip.line_stride
        strip.targets += together * strip.target_stride
        done += together


cdef inline Need need_of(const Pipeline* p, Py_ssize_t row) noexcept nogil:
    return Need(row, row, row + 1) if p.late_needs == NULL else p.late_needs[row]


cdef inline Py_ssize_t rows_ready(
    const Pipeline* p, Py_ssize_t row, Py_ssize_t low, Py_ssize_t made
) noexcept nogil:
    """How many of a plane's rows, from `row` on, read only its lines low..made-1."""
    cdef Py_ssize_t end = row + 1
    if p.late_needs == NULL:
        return min(made, p.down.length) - row
    while end < p.down.length and low <= p.late_needs[end].low and p.late_needs[end].high < made:
        end += 1
    return end - row


cdef void filter_rows(
    const Job* job, char* scratch, Py_ssize_t tile_number, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef const Pipeline* p = <const Pipeline*>job.pipeline
    cdef const Tile* tile = &p.tiles[tile_number]
    cdef char* ring = scratch + p.scratch.ring
    cdef char* slot
    cdef Py_ssize_t stride = p.scratch.ring_stride * REAL_BYTES, mask = p.ring_lines - 1, base, count
    cdef Py_ssize_t ahead = p.source_ahead if tile.picker.method == IN_PLACE else 0
    cdef Blend early = new_blend(p, scratch, tile.inputs, ahead)
    cdef Blend late = new_blend(p, scratch, tile.outputs, p.result_ahead)
    early.bounds_step, early.step = p.down.early_step, p.down.source_stride
    early.target_stride = stride if p.method == UNCHANGED else p.scratch.line_stride * REAL_BYTES
    late.index, late.weight = p.late.index, p.late.weight
    late.source, late.mask, late.stride = ring, mask, stride
    late.bounds_step, late.step = p.late_needs != NULL, stride if p.late_needs == NULL else 0
    late.target_stride, late.spill_limit = p.down.result_stride, spill_limit(job, stop)

    # Lines are numbered through all planes. The ring holds the latest of origin..made-1, origin in slot 0.
    cdef Py_ssize_t origin = 0, made = 0
    cdef Cursor row, line
    cdef Need need
    seek(&row, p, stop - 1, p.down.length)
    cdef Py_ssize_t wanted = row.plane * p.plane_lines + need_of(p, row.within).wanted
    seek(&row, p, start, p.down.length)
    seek(&line, p, 0, p.plane_lines)
    while start < stop:
        need, base = need_of(p, row.within), row.plane * p.plane_lines
        if need.low <= need.high and not max(origin, made - p.ring_lines) <= base + need.low <= made:
            origin = made = base + need.low
            seek(&line, p, made, p.plane_lines)
        while need.low <= need.high and made <= base + need.high:
            slot = ring + ((made - origin) & mask) * stride
            early.target = slot if p.method == UNCHANGED else scratch + p.scratch.lines
            count = min(p.strip_lines, wanted - made)
            mix_lines(p, tile, job.source, &line, count, &early, scratch)
            if p.method != UNCHANGED:
                filter_across(p, tile, <real*>slot, count, scratch)
            made += p.strip_lines
        count = rows_ready(p, row.within, max(origin, made - p.ring_lines) - base, made - base)
        late.count = min(count, stop - start)
        late.bounds = p.late.bounds + row.within * late.bounds_step
        late.phase = base - origin + (row.within if p.late_needs == NULL else 0)
        late.target = job.result + row.result + row.within * p.down.result_stride + tile.result_offset
        if REAL_BYTES == 8 and p.task.premultiply:
            emit_straight(&late, p.emit, p.task.channels, <real*>(scratch + p.scratch.converted))
        else:
            p.emit(&late, NULL)
        advance(&row, p, late.count, p.down.length)
        start += late.count


cdef inline char* spill_limit(const Job* job, Py_ssize_t stop) noexcept nogil:
    """Where a unit's rows end, if it writes them in order and with no gaps. Otherwise no row may spill."""
    cdef const Pipeline* p = <const Pipeline*>job.pipeline
    return job.result + (stop * p.task.across.length * p.task.across.result_stride if p.rows_adjoin else 0)


cdef void copy_rows(
    const Job* job, char* scratch, Py_ssize_t tile_number, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef const Pipeline* p = <const Pipeline*>job.pipeline
    cdef Picker picker = p.tiles[tile_number].picker
    cdef const char* limit = spill_limit(job, stop)
    cdef const int32_t* chosen = p.late.chosen
    cdef const char* previous
    cdef const char* plane
    cdef const char* source
    cdef char* target
    cdef Py_ssize_t size = picker.total_bytes, ahead = p.pick_ahead, end, j
    cdef Py_ssize_t source_stride = p.down.source_stride, stride = p.down.result_stride
    cdef Cursor row
    seek(&row, p, start, p.down.length)
    while start < stop:
        end, previous = min(p.down.length, row.within + stop - start), NULL
        plane = job.source + row.source + p.early.index[row.early] * p.early_stride
        target = job.result + row.result + row.within * stride + p.tiles[tile_number].result_offset
        for j in range(row.within, end):
            source = plane + (j if chosen == NULL else chosen[j]) * source_stride
            if source == previous and size > 2 * CACHE_LINE:
                memcpy(target, target - stride, size)
            elif picker.method <= RUNS or limit - target >= size + VECTOR_BYTES:
                pick(&picker, source, target, ahead)
            else:
                pick(&picker, source, scratch, ahead)
                memcpy(target, scratch, size)
            previous = source
            target += stride
        start += end - row.within
        advance(&row, p, end - row.within, p.down.length)
