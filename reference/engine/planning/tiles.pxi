# Dividing the rows into tiles of columns, and laying out the scratch memory that a tile needs.

cdef enum:
    COPIED_TILE_BYTES = 1 << 16
    SUMMED_BYTES = 1 << 18  # the source rows of one line should fit well inside a second-level cache
    LINE_BYTES = 16384  # long enough to stream from memory, short enough that a strip stays in the cache
    FORCED_TILES = 3    # a first, a middle and a last


cdef double pixels_per_line(const Pipeline* p) noexcept:
    """Return the best length for the longer of a tile's lines, before or after the horizontal pass."""
    cdef const Task* task = p.task
    cdef double pixels = <double>LINE_BYTES / REAL_BYTES / task.channels
    cdef double taps = task.horizontal.table.widest if task.horizontal.table != NULL else 0
    if p.horizontal.method == BY_PIXEL:  # the next outputs read its pixels again, from the nearest cache
        pixels /= 2
    # Neighbouring tiles both read the taps at their seam, so many taps want wide tiles. But each source
    # row is summed several times, and must still be in the cache.
    cdef double cached = <double>SUMMED_BYTES / p.pre.widest / task.source_size / task.channels
    if p.rolling.depth:
        cached = INFINITY
    return max(min(max(pixels, 8 * taps), cached), 3 * taps)


cdef Py_ssize_t pixels_per_tile(const Pipeline* p) noexcept:
    cdef const Task* task = p.task
    cdef Py_ssize_t length = task.horizontal.length
    cdef double pixels
    if task.forced.tiled != ANY:
        pixels = max(length // FORCED_TILES, 1) if task.forced.tiled else length
    elif task.copies:
        pixels = <double>COPIED_TILE_BYTES / task.horizontal.result_stride
    elif p.horizontal.direct:  # no line is stored before the horizontal pass, and none after it if fused
        pixels = pixels_per_line(p) * (2 if p.fused else 1)
    else:
        pixels = pixels_per_line(p) / max(pixels_read(&task.horizontal) / length, 1.0)
    cdef Py_ssize_t even = <Py_ssize_t>ceil(length / ceil(length / pixels))
    return round_up(even, LANES if even > 2 * LANES else INTERLEAVED if even > 1 else 1)


cdef Py_ssize_t last_in_place(const Pipeline* p, const GatherPlan* gather) noexcept:
    """Return the offset of the last source row that can be read without gathering it."""
    # A short row needs the array to go on for as long as is read at once.
    if gather.method == SHORT_IN_PLACE and p.task.dense_bytes:
        return p.task.dense_bytes - gather.start - p.read_at_once * p.task.source_size
    if gather.method != IN_PLACE:
        return PY_SSIZE_T_MIN
    cdef Py_ssize_t end = gather.start + gather.total_bytes + GROUP_BYTES
    if p.horizontal.direct and is_grouped(p.horizontal.window) and end > p.task.readable_high:
        return p.task.dense_bytes - end if p.task.dense_bytes else PY_SSIZE_T_MIN
    return PY_SSIZE_T_MAX


cdef int plan_tiles(Pipeline* p, Job* job, Arena* arena, Arena* temporary) except -1:
    cdef const Task* task = p.task
    cdef const Table* table = task.horizontal.table
    cdef HorizontalChoice choice = p.horizontal
    cdef Py_ssize_t pixels = pixels_per_tile(p), channels = task.channels, i, start, stop
    cdef double sparse = 0 if choice.direct and choice.window >= IN_PIXEL else SPARSE_COLUMNS
    cdef Tile* tile
    cdef Slice part
    job.tiles = (task.horizontal.length + pixels - 1) // pixels
    p.tiles = <Tile*>allocate_zeros(arena, job.tiles * sizeof(Tile))
    for i in range(job.tiles):
        tile = &p.tiles[i]
        start, stop = i * pixels, min((i + 1) * pixels, task.horizontal.length)
        part = unchanged_slice(start, stop)
        if table != NULL and task.copies:
            part.chosen = table.index + start
        elif table != NULL:
            slice_table(&part, table, start, stop, sparse, temporary)
        tile.inputs, tile.outputs = part.inputs * channels, part.outputs * channels
        tile.sparse = part.chosen != NULL
        tile.result_offset = start * task.horizontal.result_stride
        job.gather_cycles += plan_gather(&tile.gather, task, &part, p.read_at_once, arena)
        tile.last_in_place = last_in_place(p, &tile.gather)
        if HAS_TWO_GROUPS and choice.window == HALVED:
            plan_halving(&tile.halving, task, part.outputs)
        elif is_grouped(choice.window):
            plan_groups(&tile.groups, &part, channels, choice.window, p.weight_scale, arena, temporary)
        elif choice.method == SHUFFLED:
            plan_shuffles(&tile.shuffles, &part, channels, choice.window, p.weight_scale, arena, temporary)
        elif choice.method != UNCHANGED:
            plan_pixels(&tile.pixels, &part, channels, choice.method == TRANSPOSED, arena)
    return 0


cdef Py_ssize_t odd_cache_lines(Py_ssize_t size) noexcept:
    """Round up to an odd number of cache lines, so that rows this far apart fall in different cache sets."""
    return round_up(size, CACHE_LINE) | CACHE_LINE


cdef Py_ssize_t reserve_scratch(Job* job, Py_ssize_t size) noexcept:
    cdef Py_ssize_t start = job.scratch_bytes
    job.scratch_bytes += round_up(size, CACHE_LINE)
    return start


cdef inline Py_ssize_t open_sum_bytes(const Pipeline* p, Py_ssize_t values) noexcept nogil:
    return max(p.rolling.depth - 1, 0) * round_up(values, BLOCK) * REAL_BYTES


cdef void plan_scratch(Pipeline* p, Job* job) noexcept:
    cdef const Task* task = p.task
    cdef ScratchLayout* scratch = &p.scratch
    cdef Py_ssize_t inputs = 0, outputs = 0, gathered = 0, transposed = 0, i
    cdef Py_ssize_t taps = max(p.pre.widest, p.post.widest)
    cdef Py_ssize_t slack = max(VECTOR_BYTES, p.read_at_once * task.source_size)
    for i in range(job.tiles):
        inputs, outputs = max(inputs, p.tiles[i].inputs), max(outputs, p.tiles[i].outputs)
        if p.tiles[i].last_in_place != PY_SSIZE_T_MAX:
            gathered = max(gathered, p.tiles[i].gather.total_bytes + slack)
        if p.horizontal.method == TRANSPOSED:
            transposed = max(transposed, transposed_reals(&p.tiles[i].pixels, task.channels))
    cdef Py_ssize_t gathered_rows = p.pre.widest * (GROUP_LINES if p.horizontal.direct else 1)
    scratch.gathered_stride = odd_cache_lines(gathered) if gathered else 0
    scratch.gathered = reserve_scratch(job, gathered_rows * scratch.gathered_stride)
    if task.copies or p.fused:
        return
    scratch.rows = reserve_scratch(job, (taps + 1) * sizeof(char*))
    scratch.weights = reserve_scratch(job, taps * REAL_BYTES)
    scratch.open_sums = reserve_scratch(job, open_sum_bytes(p, inputs))
    if task.premultiply:
        scratch.alpha_lines = reserve_scratch(job, 2 * (max(inputs, outputs) + BLOCK) * REAL_BYTES)
    if p.horizontal.method == BY_PIXEL:
        reserve_scratch(job, task.channels * REAL_BYTES)  # the pixel of zeros that padding taps read...
        inputs += task.channels  # ...before every line
        outputs += (INTERLEAVED - 1) * task.channels
    if p.horizontal.method != UNCHANGED and not p.horizontal.direct:
        scratch.line_stride = odd_cache_lines((inputs + 2 * LANES) * REAL_BYTES) // REAL_BYTES
        scratch.lines = reserve_scratch(job, p.strip_lines * scratch.line_stride * REAL_BYTES)
    scratch.ring_stride = odd_cache_lines(max(outputs + LANES, BLOCK) * REAL_BYTES) // REAL_BYTES
    scratch.ring = reserve_scratch(job, p.ring_lines * scratch.ring_stride * REAL_BYTES)
    scratch.transposed = reserve_scratch(job, transposed * REAL_BYTES)
