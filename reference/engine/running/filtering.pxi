# The row drivers that filter. Each runs one tile of columns over the result rows start..stop-1.

cdef void filter_rows_fused(
    const Job* job, char* scratch, Py_ssize_t tile_number, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    """Run a pipeline whose horizontal pass reads the source and writes the result."""
    cdef const Pipeline* p = <const Pipeline*>job.pipeline
    cdef WorkUnit unit = WorkUnit(job, p, &p.tiles[tile_number], scratch)
    cdef Cursor line
    seek(&line, p, start, p.plane_lines)
    shuffle_strip(&unit, &line, stop - start, <real*>scratch)


cdef inline LineRange lines_read(const Pipeline* p, Py_ssize_t row) noexcept nogil:
    return LineRange(row, row, row + 1) if p.post_ranges == NULL else p.post_ranges[row]


cdef inline Py_ssize_t rows_ready(
    const Pipeline* p, Py_ssize_t row, Py_ssize_t low, Py_ssize_t made
) noexcept nogil:
    """Count the rows of a plane, from `row` on, that read only its lines low..made-1."""
    cdef Py_ssize_t end = row + 1
    if p.post_ranges == NULL:
        return min(made, p.vertical.length) - row
    while end < p.vertical.length and low <= p.post_ranges[end].low and p.post_ranges[end].high < made:
        end += 1
    return end - row


cdef void filter_rows(
    const Job* job, char* scratch, Py_ssize_t tile_number, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    """Run the whole pipeline: make strips of lines in the ring, and store each row once it has its lines."""
    cdef const Pipeline* p = <const Pipeline*>job.pipeline
    cdef const Tile* tile = &p.tiles[tile_number]
    cdef char* ring = scratch + p.scratch.ring
    cdef WorkUnit unit = WorkUnit(job, p, tile, scratch)
    cdef Py_ssize_t stride = p.scratch.ring_stride * REAL_BYTES, mask = p.ring_lines - 1, base, count

    cdef RowSums pre = new_row_sums(&unit, tile.inputs, p.prefetch.source)
    pre.bounds_step = p.vertical.pre_step
    pre.step = p.vertical.source_stride
    pre.target_stride = stride if p.horizontal.method == UNCHANGED else p.scratch.line_stride * REAL_BYTES

    cdef RowSums post = new_row_sums(&unit, tile.outputs, p.prefetch.result)
    post.index, post.weight = p.post.index, p.post.weight
    post.source = ring
    post.mask = mask
    post.stride = stride
    post.bounds_step = p.post_ranges != NULL
    post.step = stride if p.post_ranges == NULL else 0
    post.target_stride = p.vertical.result_stride
    post.streamed = p.streamed
    post.ceiling = p.task.ceiling
    post.spill_limit = spill_limit(job, stop)

    # Lines are numbered through all planes. The ring holds the latest of origin..made-1, origin in slot 0.
    cdef Py_ssize_t origin = 0, made = 0
    cdef Cursor row, line
    cdef LineRange needed
    seek(&row, p, stop - 1, p.vertical.length)
    cdef Py_ssize_t total_lines = row.plane * p.plane_lines + lines_read(p, row.within).total
    seek(&row, p, start, p.vertical.length)
    seek(&line, p, 0, p.plane_lines)
    while start < stop:
        needed = lines_read(p, row.within)
        base = row.plane * p.plane_lines
        if needed.low <= needed.high and not max(origin, made - p.ring_lines) <= base + needed.low <= made:
            # The row's first line is neither in the ring nor the next to be made, so start the ring there.
            origin = made = base + needed.low
            seek(&line, p, made, p.plane_lines)
        while needed.low <= needed.high and made <= base + needed.high:
            count = min(p.strip_lines, total_lines - made)
            make_strip(&unit, &line, count, &pre, <real*>(ring + ((made - origin) & mask) * stride))
            made += p.strip_lines
        count = rows_ready(p, row.within, max(origin, made - p.ring_lines) - base, made - base)
        post.count = min(count, stop - start)
        post.bounds = p.post.bounds + row.within * post.bounds_step
        post.phase = base - origin + (row.within if p.post_ranges == NULL else 0)
        post.target = job.result + row.result + row.within * p.vertical.result_stride + tile.result_offset
        if REAL_BYTES == 8 and p.task.premultiply:
            unpremultiply_lines(&post, p.lines_to_rows, p.task, <real*>(scratch + p.scratch.alpha_lines))
        else:
            p.lines_to_rows(&post, NULL)
        advance(&row, p, post.count, p.vertical.length)
        start += post.count
    if p.streamed:
        end_streaming()
