# Running one tile of columns over a range of result rows.

cdef void finish_rows(
    const Job* job, char* scratch, Py_ssize_t tile_number, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    """Run a pipeline whose pass across reads the source and writes the result."""
    cdef const Pipeline* p = <const Pipeline*>job.pipeline
    cdef Unit unit = Unit(job, p, &p.tiles[tile_number], scratch)
    cdef Cursor line
    seek(&line, p, start, p.plane_lines)
    permute_strip(&unit, &line, stop - start, <real*>scratch)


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
    cdef Unit unit = Unit(job, p, tile, scratch)
    cdef Py_ssize_t stride = p.scratch.ring_stride * REAL_BYTES, mask = p.ring_lines - 1, base, count
    cdef Blend early = new_blend(&unit, tile.inputs, p.fetching.source)
    cdef Blend late = new_blend(&unit, tile.outputs, p.fetching.result)
    early.bounds_step, early.step = p.down.early_step, p.down.source_stride
    early.target_stride = stride if p.across.method == UNCHANGED else p.scratch.line_stride * REAL_BYTES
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
            count = min(p.strip_lines, wanted - made)
            make_strip(&unit, &line, count, &early, <real*>(ring + ((made - origin) & mask) * stride))
            made += p.strip_lines
        count = rows_ready(p, row.within, max(origin, made - p.ring_lines) - base, made - base)
        late.count = min(count, stop - start)
        late.bounds = p.late.bounds + row.within * late.bounds_step
        late.phase = base - origin + (row.within if p.late_needs == NULL else 0)
        late.target = job.result + row.result + row.within * p.down.result_stride + tile.result_offset
        if REAL_BYTES == 8 and p.task.premultiply:
            emit_straight(&late, p.emit, p.task, <real*>(scratch + p.scratch.converted))
        else:
            p.emit(&late, NULL)
        advance(&row, p, late.count, p.down.length)
        start += late.count


cdef inline char* spill_limit(const Job* job, Py_ssize_t stop) noexcept nogil:
    """Where a unit's rows end, if it writes them in order and with no gaps. Otherwise no row may spill."""
    cdef const Pipeline* p = <const Pipeline*>job.pipeline
    return job.result + (stop * p.task.across.length * p.task.across.result_stride if p.rows_adjoin else 0)
