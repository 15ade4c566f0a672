# Making a strip of the ring: gathering source rows, the pre-pass, and the horizontal pass.

cdef inline RowSums new_row_sums(const WorkUnit* unit, Py_ssize_t values, Py_ssize_t ahead) noexcept nogil:
    cdef RowSums work
    memset(&work, 0, sizeof(work))
    work.values = values
    work.ahead = ahead
    work.mask = work.open_line = -1
    work.rows = <const char**>(unit.scratch + unit.p.scratch.rows)
    work.weights = <real*>(unit.scratch + unit.p.scratch.weights)
    return work


cdef inline bint in_place(const WorkUnit* unit, const char* row) noexcept nogil:
    return row - unit.job.source <= unit.tile.last_in_place


cdef inline Py_ssize_t prefetch_distance(const Pipeline* p, Py_ssize_t line) noexcept nogil:
    """Return the bytes from the source rows of a plane's `line` to those worth fetching meanwhile."""
    if not p.prefetch.skips_rows or line + 1 == p.plane_lines:
        return p.prefetch.source
    if p.post.chosen != NULL:
        return (p.post.chosen[line + 1] - p.post.chosen[line]) * p.vertical.source_stride
    return (p.pre.index[p.pre.bounds[line + 1]] - p.pre.index[p.pre.bounds[line]]) * p.pre_stride


cdef const char* gather_row(
    const WorkUnit* unit, Py_ssize_t line, const char* row, Py_ssize_t slot
) noexcept nogil:
    cdef char* gathered = unit.scratch + unit.p.scratch.gathered + slot * unit.p.scratch.gathered_stride
    gather_into_scratch(&unit.tile.gather, row, gathered, prefetch_distance(unit.p, line))
    return gathered


cdef void gather_taps(const WorkUnit* unit, const Cursor* at, RowSums* work, int32_t* bounds) noexcept nogil:
    """Gather the rows of the first sum, and make `work` that one sum of the copies."""
    cdef const Pipeline* p = unit.p
    cdef Py_ssize_t first = work.bounds[0], k
    bounds[0], bounds[1] = 0, work.bounds[1] - first
    for k in range(bounds[1]):
        gather_row(unit, at.within, tap_row(work, 0, first + k), k)
    work.count = 1
    work.bounds, work.index, work.weight = bounds, p.gathered_index, work.weight + first
    work.source, work.stride = unit.scratch + p.scratch.gathered, p.scratch.gathered_stride
    work.ahead = 0


cdef inline void run_pre_pass(
    const WorkUnit* unit, Cursor* at, Py_ssize_t count, RowSums* work
) noexcept nogil:
    """Make the next `count` lines at `work.target`."""
    cdef const Pipeline* p = unit.p
    cdef const Tile* tile = unit.tile
    cdef int32_t[2] gathered_bounds
    cdef Py_ssize_t output
    while count:
        output = at.pre_output + at.within * p.vertical.pre_step
        work.ahead = prefetch_distance(p, at.within)
        work.count = min(count, p.plane_lines - at.within)
        if p.post.chosen != NULL or (p.prefetch.skips_rows and not uses_rolling(p, tile)):
            work.count = 1
        work.bounds, work.index, work.weight = p.pre.bounds + output, p.pre.index, p.pre.weight
        work.source, work.stride = line_source(p, unit.job.source, at), p.pre_stride
        if in_place(unit, work.source + (work.count - 1) * work.step + p.pre.highest * work.stride):
            work.source += tile.gather.start
        else:
            gather_taps(unit, at, work, gathered_bounds)
        if REAL_BYTES == 8 and p.task.premultiply:
            premultiply_rows(
                work, p.rows_to_lines, p.task.channels, <real*>(unit.scratch + p.scratch.alpha_lines)
            )
        elif uses_rolling(p, tile):
            roll_rows_to_lines(unit, work, output)
        elif uses_byte_pairs(p, tile):
            byte_rows_to_lines(work, &p.pairs, output)
        else:
            p.rows_to_lines(work, NULL)
        advance(at, p, work.count, p.plane_lines)
        work.target += work.count * work.target_stride
        count -= work.count


cdef inline void fill_row_group(
    const WorkUnit* unit, Cursor* at, Py_ssize_t count, RowGroup* group, Py_ssize_t taps
) noexcept nogil:
    """Point the group at the source rows of the next `count` lines. Any lines after them repeat the first."""
    cdef const Pipeline* p = unit.p
    cdef const int32_t* index
    cdef const real* weights
    cdef const char* line
    cdef const char* row
    cdef char* target
    cdef Loop vertical = p.vertical
    cdef Py_ssize_t start = unit.tile.gather.start, stride = p.pre_stride, done = 0, run, output, j, k
    while done < count:
        run = 1 if p.post.chosen != NULL else min(count - done, p.plane_lines - at.within)
        output = at.pre_output + at.within * vertical.pre_step
        line = line_source(p, unit.job.source, at)
        index, weights = p.padded_pre.offsets + output * taps, p.padded_pre.weights + output * taps
        target = unit.job.result + at.result + at.within * vertical.result_stride + unit.tile.result_offset
        for j in range(done, done + run):
            for k in range(max(taps, 1)):
                row = line + index[k] * stride if taps else line
                group.rows[j][k] = (
                    row + start if in_place(unit, row)
                    else gather_row(unit, at.within + j - done, row, k * GROUP_LINES + j)
                )
                if taps:
                    group.weights[j][k] = weights[k]
            if taps and group.fused:
                group.targets[j] = target
            index += taps * vertical.pre_step
            weights += taps * vertical.pre_step
            line += vertical.source_stride
            target += vertical.result_stride
        advance(at, p, run, p.plane_lines)
        done += run
    for j in range(count, GROUP_LINES):
        group.targets[j] = group.targets[0]
        for k in range(max(taps, 1)):
            group.rows[j][k], group.weights[j][k] = group.rows[0][k], group.weights[0][k]


cdef void shuffle_strip(const WorkUnit* unit, Cursor* at, Py_ssize_t count, real* targets) noexcept nogil:
    """Filter `count` lines: those that the pre-pass has just made, or if direct the source's next ones."""
    cdef const Pipeline* p = unit.p
    cdef const char* lines = unit.scratch + p.scratch.lines
    cdef WindowKind kind = p.horizontal.window
    cdef RowGroup group
    cdef Py_ssize_t j
    group.taps = p.padded_pre.width
    group.fused = p.fused
    group.ahead = p.prefetch.direct
    while count > 0:
        for j in range(GROUP_LINES):
            group.rows[j][0], group.targets[j] = lines, <char*>targets
            lines += p.scratch.line_stride * REAL_BYTES
            targets += p.scratch.ring_stride
        if group.taps == 2:
            fill_row_group(unit, at, min(count, GROUP_LINES), &group, 2)
        elif group.taps:
            fill_row_group(unit, at, min(count, GROUP_LINES), &group, group.taps)
        elif p.horizontal.direct:
            fill_row_group(unit, at, min(count, GROUP_LINES), &group, 0)
        if HAS_TWO_GROUPS and kind == HALVED and p.task.source_size == 1:
            halve_group(&unit.tile.halving, &group, <uint8_t*>NULL)
        elif HAS_TWO_GROUPS and kind == HALVED:
            halve_group(&unit.tile.halving, &group, <uint16_t*>NULL)
        elif is_grouped(kind):
            filter_by_groups(unit.tile, &group, kind, p.task.source_type)
        else:
            p.shuffle(&unit.tile.shuffles, &group, kind, NULL)
        count -= GROUP_LINES


cdef inline void make_strip(
    const WorkUnit* unit, Cursor* at, Py_ssize_t count, RowSums* pre, real* targets
) noexcept nogil:
    """Make the next `count` lines of the ring."""
    cdef const Pipeline* p = unit.p
    cdef const PixelPlan* pixels = &unit.tile.pixels
    cdef real* lines = <real*>(unit.scratch + p.scratch.lines)
    cdef Strip strip = Strip(lines, p.scratch.line_stride, targets, p.scratch.ring_stride)
    pre.target = <char*>(targets if p.horizontal.method == UNCHANGED else lines)
    if not p.horizontal.direct:
        run_pre_pass(unit, at, count, pre)
    if WINDOW_VECTORS and p.horizontal.method == SHUFFLED:
        shuffle_strip(unit, at, count, targets)
    elif p.horizontal.method == BY_PIXEL:
        for _ in range(count):
            filter_pixels(pixels, 0, pixels.outputs, strip.lines, strip.targets, p.task.channels)
            strip.lines += strip.line_stride
            strip.targets += strip.target_stride
    elif p.horizontal.method == TRANSPOSED:
        while count > 0:
            filter_transposed(pixels, &strip, p.task.channels, <real*>(unit.scratch + p.scratch.transposed))
            strip.lines += LANES * strip.line_stride
            strip.targets += LANES * strip.target_stride
            count -= LANES
