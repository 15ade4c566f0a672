# The rolling pre-pass. It goes down a strip in narrow columns, with the open sums of one column in registers.

ctypedef fused rollable:
    uint8_t
    uint16_t
    float

cdef enum:
    ROLL_AHEAD_BYTES = 256  # many rows are read at once, more than the processor follows by itself


cdef inline void roll_column(
    const RowSums* work, const RollingPlan* plan, const int32_t* starts, const rollable* row, real* line,
    real* kept, int depth, int vectors
) noexcept nogil:
    """Make one column of `work.count` lines. `kept` holds its open sums from one strip to the next."""
    cdef const real* weights = plan.weights + (starts[0] - plan.starts[0]) * depth
    cdef const real* end = weights
    cdef Vec[MAX_OPEN_SUMS][4] sums
    cdef Vec[4] loaded
    cdef Py_ssize_t r
    cdef int j, k
    for j in range(vectors):
        for k in range(depth - 1):
            sums[k][j] = vec_load(kept + (k * vectors + j) * LANES)
    for r in range(work.count):
        for j in range(vectors):
            sums[depth - 1][j] = vec_splat(0)
        end += (starts[r + 1] - starts[r]) * depth
        while weights < end:
            prefetch_vectors(row, vectors, ROLL_AHEAD_BYTES, INTO_L1)
            for j in range(vectors):
                loaded[j] = widen(row + j * LANES)
            for k in range(depth):
                for j in range(vectors):
                    sums[k][j] = vec_fma(loaded[j], vec_splat(weights[k]), sums[k][j])
            row = <const rollable*>(<const char*>row + work.stride)
            weights += depth
        for j in range(vectors):
            vec_store(line + j * LANES, sums[0][j])
            for k in range(depth - 1):
                sums[k][j] = sums[k + 1][j]
        line = <real*>(<char*>line + work.target_stride)
    for j in range(vectors):
        for k in range(depth - 1):
            vec_store(kept + (k * vectors + j) * LANES, sums[k][j])


cdef inline void roll_columns(
    RowSums work, RollingPlan plan, Py_ssize_t line, const rollable* _typed, real* kept, int depth
) noexcept nogil:
    cdef int vectors = 4 if depth == 2 or VECTOR_REGISTERS == 32 else 2
    cdef const int32_t* starts = plan.starts + line
    cdef const rollable* row = <const rollable*>(work.source + starts[0] * work.stride)
    cdef Py_ssize_t last = work.values - vectors * LANES, x = 0
    while True:
        roll_column(&work, &plan, starts, row + x, <real*>work.target + x, kept, depth, vectors)
        if x == last:
            return
        x = min(x + vectors * LANES, last)
        kept += (depth - 1) * vectors * LANES


cdef inline void unroll_depth(
    const RowSums* work, const RollingPlan* plan, Py_ssize_t line, const rollable* typed, real* kept
) noexcept nogil:
    if plan.depth == 2:
        roll_columns(work[0], plan[0], line, typed, kept, 2)
    elif plan.depth == 4:
        roll_columns(work[0], plan[0], line, typed, kept, 4)
    else:
        roll_columns(work[0], plan[0], line, typed, kept, 6)


cdef void roll_rows(const WorkUnit* unit, const RowSums* work, Py_ssize_t line) noexcept nogil:
    """Make `work.count` lines of a plane from `line` on. The sums must be open for that line."""
    cdef const Pipeline* p = unit.p
    cdef real* kept = <real*>(unit.scratch + p.scratch.open_sums)
    if p.task.source_type == UINT8:
        unroll_depth(work, &p.rolling, line, <const uint8_t*>NULL, kept)
    elif p.task.source_type == UINT16:
        unroll_depth(work, &p.rolling, line, <const uint16_t*>NULL, kept)
    else:
        unroll_depth(work, &p.rolling, line, <const float*>NULL, kept)


cdef inline bint uses_rolling(const Pipeline* p, const Tile* tile) noexcept nogil:
    return REAL_BYTES == 4 and p.rolling.depth and tile.inputs >= BLOCK and tile.gather.method == IN_PLACE


cdef void roll_rows_to_lines(const WorkUnit* unit, RowSums* work, Py_ssize_t line) noexcept nogil:
    """Do as `rows_to_lines` does, for rows of at least a block, starting with the table's output `line`."""
    cdef const Pipeline* p = unit.p
    cdef RowSums earlier
    cdef Py_ssize_t r
    if line != work.open_line:  # open the sums, by making the lines before and throwing them away
        memset(unit.scratch + p.scratch.open_sums, 0, open_sum_bytes(p, work.values))
        earlier = work[0]
        earlier.count, earlier.target_stride = min(line, p.rolling.depth - 1), 0
        if earlier.count:
            roll_rows(unit, &earlier, line - earlier.count)
    roll_rows(unit, work, line)
    work.open_line = line + work.count
    if p.task.source_type == FLOAT32:
        for r in range(work.count):
            if may_hold_nan(<real*>(work.target + r * work.target_stride), work.values):
                p.rows_to_lines(work, NULL)  # it may have come in under a weight of 0
                return
