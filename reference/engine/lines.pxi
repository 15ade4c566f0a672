# Making lines from source rows, and filtering them across.

cdef inline Blend new_blend(const Unit* unit, Py_ssize_t values, Py_ssize_t ahead) noexcept nogil:
    cdef Blend blend
    memset(&blend, 0, sizeof(blend))
    blend.values, blend.ahead, blend.mask = values, ahead, -1
    blend.rows = <const char**>(unit.scratch + unit.p.scratch.rows)
    blend.weights = <real*>(unit.scratch + unit.p.scratch.weights)
    return blend


cdef inline bint in_place(const Unit* unit, const char* row) noexcept nogil:
    return row - unit.job.source <= unit.tile.last_in_place


cdef inline Py_ssize_t to_next_line(const Pipeline* p, Py_ssize_t line) noexcept nogil:
    """From the source rows of a plane's `line` to those worth fetching meanwhile."""
    if not p.fetching.skips_rows or line + 1 == p.plane_lines:
        return p.fetching.source
    if p.late.chosen != NULL:
        return (p.late.chosen[line + 1] - p.late.chosen[line]) * p.down.source_stride
    return (p.early.index[p.early.bounds[line + 1]] - p.early.index[p.early.bounds[line]]) * p.early_stride


cdef const char* pick_row(const Unit* unit, Py_ssize_t line, const char* row, Py_ssize_t slot) noexcept nogil:
    cdef char* picked = unit.scratch + unit.p.scratch.picked + slot * unit.p.scratch.picked_bytes
    pick_into_scratch(&unit.tile.picker, row, picked, to_next_line(unit.p, line))
    return picked


cdef void pick_taps(const Unit* unit, const Cursor* at, Blend* blend, int32_t* bounds) noexcept nogil:
    """Pick the rows of the blend's first sum, and make the blend read only those copies."""
    cdef const Pipeline* p = unit.p
    cdef Py_ssize_t first = blend.bounds[0], k
    bounds[0], bounds[1] = 0, blend.bounds[1] - first
    for k in range(bounds[1]):
        pick_row(unit, at.within, tap_row(blend, 0, first + k), k)
    blend.count, blend.bounds, blend.index, blend.weight = 1, bounds, p.counting, blend.weight + first
    blend.source, blend.stride, blend.ahead = unit.scratch + p.scratch.picked, p.scratch.picked_bytes, 0


cdef inline void mix_lines(const Unit* unit, Cursor* at, Py_ssize_t count, Blend* blend) noexcept nogil:
    """Mix the next `count` lines to the blend's target."""
    cdef const Pipeline* p = unit.p
    cdef const Tile* tile = unit.tile
    cdef int32_t[2] picked_bounds
    cdef Py_ssize_t output
    while count:
        output = at.early + at.within * p.down.early_step
        blend.count, blend.ahead = min(count, p.plane_lines - at.within), to_next_line(p, at.within)
        if p.late.chosen != NULL or p.fetching.skips_rows:
            blend.count = 1
        blend.bounds, blend.index, blend.weight = p.early.bounds + output, p.early.index, p.early.weight
        blend.source, blend.stride = line_source(p, unit.job.source, at), p.early_stride
        if in_place(unit, blend.source + (blend.count - 1) * blend.step + p.early.highest * blend.stride):
            blend.source += tile.picker.start
        else:
            pick_taps(unit, at, blend, picked_bounds)
        if REAL_BYTES == 8 and p.task.premultiply:
            mix_premultiplied(blend, p.mix, p.task.channels, <real*>(unit.scratch + p.scratch.converted))
        elif HAS_BYTE_PAIRS and p.pairs.weights != NULL and tile.inputs >= BLOCK:
            mix_byte_pairs(blend, &p.pairs, output)
        else:
            p.mix(blend, NULL)
        advance(at, p, blend.count, p.plane_lines)
        blend.target += blend.count * blend.target_stride
        count -= blend.count


cdef inline void bundle_rows(
    const Unit* unit, Cursor* at, Py_ssize_t count, Bundle* bundle, Py_ssize_t taps
) noexcept nogil:
    """Name the source rows of the next `count` lines. Any lines after them repeat the first."""
    cdef const Pipeline* p = unit.p
    cdef const int32_t* index
    cdef const real* weights
    cdef const char* line
    cdef const char* row
    cdef char* target
    cdef Loop down = p.down
    cdef Py_ssize_t start = unit.tile.picker.start, stride = p.early_stride, done = 0, run, output, j, k
    while done < count:
        run = 1 if p.late.chosen != NULL else min(count - done, p.plane_lines - at.within)
        output, line = at.early + at.within * down.early_step, line_source(p, unit.job.source, at)
        index, weights = p.padded.offsets + output * taps, p.padded.weights + output * taps
        target = unit.job.result + at.result + at.within * down.result_stride + unit.tile.result_offset
        for j in range(done, done + run):
            for k in range(max(taps, 1)):
                row = line + index[k] * stride if taps else line
                bundle.rows[j][k] = (
                    row + start if in_place(unit, row)
                    else pick_row(unit, at.within + j - done, row, k * PERMUTED_LINES + j)
                )
                if taps:
                    bundle.weights[j][k] = weights[k]
            if taps and bundle.finishes:
                bundle.targets[j] = target
            index, weights = index + taps * down.early_step, weights + taps * down.early_step
            line, target = line + down.source_stride, target + down.result_stride
        advance(at, p, run, p.plane_lines)
        done += run
    for j in range(count, PERMUTED_LINES):
        bundle.targets[j] = bundle.targets[0]
        for k in range(max(taps, 1)):
            bundle.rows[j][k], bundle.weights[j][k] = bundle.rows[0][k], bundle.weights[0][k]


cdef void permute_strip(const Unit* unit, Cursor* at, Py_ssize_t count, real* targets) noexcept nogil:
    """Filter `count` lines: those just mixed, or else the next ones of the source."""
    cdef const Pipeline* p = unit.p
    cdef const char* lines = unit.scratch + p.scratch.lines
    cdef Bundle bundle
    cdef Py_ssize_t j
    bundle.taps, bundle.finishes, bundle.ahead = p.padded.width, p.finishes, p.fetching.bundled
    while count > 0:
        for j in range(PERMUTED_LINES):
            bundle.rows[j][0], bundle.targets[j] = lines, <char*>targets
            lines += p.scratch.line_stride * REAL_BYTES
            targets += p.scratch.ring_stride
        if bundle.taps == 2:
            bundle_rows(unit, at, min(count, PERMUTED_LINES), &bundle, 2)
        elif bundle.taps:
            bundle_rows(unit, at, min(count, PERMUTED_LINES), &bundle, bundle.taps)
        elif p.across.direct:
            bundle_rows(unit, at, min(count, PERMUTED_LINES), &bundle, 0)
        p.permute(&unit.tile.permutes, &bundle, p.across.window, NULL)
        count -= PERMUTED_LINES


cdef inline void make_strip(
    const Unit* unit, Cursor* at, Py_ssize_t count, Blend* early, real* targets
) noexcept nogil:
    """Make the next `count` lines of the ring."""
    cdef const Pipeline* p = unit.p
    cdef const Columns* columns = &unit.tile.columns
    cdef real* lines = <real*>(unit.scratch + p.scratch.lines)
    cdef Strip strip = Strip(lines, p.scratch.line_stride, targets, p.scratch.ring_stride)
    early.target = <char*>(targets if p.across.method == UNCHANGED else lines)
    if not p.across.direct:
        mix_lines(unit, at, count, early)
    if WINDOW_VECTORS and p.across.method == PERMUTED:
        permute_strip(unit, at, count, targets)
    elif p.across.method == BY_PIXEL:
        filter_pixels(columns, 0, columns.outputs, lines, targets, p.task.channels)
    elif p.across.method == TRANSPOSED:
        while count > 0:
            filter_transposed(columns, &strip, p.task.channels, <real*>(unit.scratch + p.scratch.room))
            strip.lines += LANES * strip.line_stride
            strip.targets += LANES * strip.target_stride
            count -= LANES
