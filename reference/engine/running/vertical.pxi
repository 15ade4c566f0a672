# The vertical passes: weighted sums of whole rows or lines. These are flat here, whatever their channels.

ctypedef fused sample:
    uint8_t
    int8_t
    uint16_t
    int16_t
    int32_t
    int64_t
    Half
    float
    double

cdef enum:
    BLOCK = 4 * LANES  # values summed at once: four independent chains hide the latency of each
    MAX_UNROLLED = 6

# What a sum is stored as. Lines shorter than a block are made a vector at a time, and rows in one step.
cdef enum Output:
    LINE, LINE_IN_VECTORS, ROW, STREAMED_ROW, ROW_IN_BLOCK, ROW_IN_HALF_BLOCK


# A run of `count` sums of rows, by consecutive outputs of a table or by one output again and again.
# Tap k of sum r is the row at  source + r * step + ((index[k] + phase) & mask) * stride.
cdef struct RowSums:
    Py_ssize_t count, values
    const int32_t* bounds
    const int32_t* index
    const double* weight
    Py_ssize_t bounds_step  # 1 or 0
    const char* source
    Py_ssize_t step, phase, mask, stride
    char* target
    Py_ssize_t target_stride
    char* spill_limit        # a short row may be overrun up to here, by bytes that are written again later
    Py_ssize_t ahead         # from a place in the array to the one worth fetching now, or 0
    Py_ssize_t open_line     # the line for which a rolling pre-pass has its sums open, or -1
    bint streamed            # whole cache lines of result rows are stored past the caches
    real ceiling             # as in the Task
    const char** rows        # room for the taps of one sum, and one more
    real* weights


# The rows and weights of one sum.
cdef struct Terms:
    Py_ssize_t taps  # 0 stands for one tap of weight 1
    const char** rows
    real* weights


cdef inline const char* tap_row(const RowSums* work, Py_ssize_t r, Py_ssize_t tap) noexcept nogil:
    return work.source + r * work.step + ((work.index[tap] + work.phase) & work.mask) * work.stride


cdef inline Vec widen(const sample* source) noexcept nogil:
    if sample is uint8_t:
        return widen_uint8(source)
    elif sample is int8_t:
        return widen_int8(source)
    elif sample is uint16_t:
        return widen_uint16(source)
    elif sample is int16_t:
        return widen_int16(source)
    elif sample is int32_t:
        return widen_int32(source)
    elif sample is int64_t:
        return widen_int64(source)
    elif sample is Half:
        return widen_float16(source)
    elif sample is float:
        return widen_float32(source)
    else:
        return widen_float64(source)


cdef inline void narrow(sample* target, const Vec* block) noexcept nogil:
    if sample is uint8_t:
        narrow_uint8(target, block)
    elif sample is int8_t:
        narrow_int8(target, block)
    elif sample is uint16_t:
        narrow_uint16(target, block)
    elif sample is int16_t:
        narrow_int16(target, block)
    elif sample is int32_t:
        narrow_int32(target, block)
    elif sample is int64_t:
        narrow_int64(target, block)
    elif sample is Half:
        narrow_float16(target, block)
    elif sample is float:
        narrow_float32(target, block)
    else:
        narrow_float64(target, block)


cdef inline void prefetch_vectors(
    const sample* row, int vectors, Py_ssize_t ahead, CacheLevel level
) noexcept nogil:
    cdef int line
    for line in range(round_up(vectors * LANES * sizeof(sample), CACHE_LINE) // CACHE_LINE):
        prefetch(<const char*>row, line * CACHE_LINE + ahead, level)


cdef inline void sum_vectors(
    Vec* sums, int vectors, Terms terms, const sample* _typed, Py_ssize_t x, Py_ssize_t ahead
) noexcept nogil:
    """Add up `vectors` vectors of each term, at position x."""
    cdef const sample* row = <const sample*>pinned(<const sample*>terms.rows[0] + x)
    cdef Py_ssize_t k
    cdef int j
    if ahead:
        prefetch_vectors(row, vectors, ahead, INTO_L2)
    for j in range(vectors):
        sums[j] = widen(row + j * LANES)
        if terms.taps:
            sums[j] = vec_mul(sums[j], vec_splat(terms.weights[0]))
    for k in range(1, terms.taps):
        row = <const sample*>pinned(<const sample*>terms.rows[k] + x)
        if ahead:
            prefetch_vectors(row, vectors, ahead, INTO_L2)
        for j in range(vectors):
            sums[j] = vec_fma(widen(row + j * LANES), vec_splat(terms.weights[k]), sums[j])


cdef bint may_hold_nan(const real* line, Py_ssize_t values) noexcept nogil:
    """Return whether a line's total is NaN. A whole block must be readable."""
    cdef Py_ssize_t last = max(values - BLOCK, 0), x = 0
    cdef Vec[4] totals
    cdef int j
    for j in range(4):
        totals[j] = vec_load(line + last + j * LANES)
    while x < last:
        for j in range(4):
            totals[j] = vec_add(totals[j], vec_load(line + x + j * LANES))
        x += BLOCK
    return any_nan(vec_add(vec_add(totals[0], totals[1]), vec_add(totals[2], totals[3])))


cdef inline void store_line(
    const RowSums* work, Terms terms, const sample* typed, real* line, int vectors
) noexcept nogil:
    cdef Py_ssize_t last = max(work.values - vectors * LANES, 0), x = 0
    cdef Vec[4] sums
    cdef int j
    while True:
        sum_vectors(sums, vectors, terms, typed, x, work.ahead if vectors > 1 else 0)
        for j in range(vectors):
            vec_store(line + x + j * LANES, sums[j])
        if x == last:
            return
        x = min(x + vectors * LANES, last)  # the last step overlaps, so that nothing past the row is read


cdef inline void sum_lines(
    sample* target, const RowSums* work, Terms terms, Py_ssize_t x, int vectors
) noexcept nogil:
    """Sum `vectors` vectors of each line at position x, and store them as a block of samples."""
    cdef Vec[4] sums
    cdef int j
    if REAL_BYTES == 4:
        sum_vectors(sums, vectors, terms, <const float*>NULL, x, 0)
    else:
        sum_vectors(sums, vectors, terms, <const double*>NULL, x, 0)
    if sample is uint16_t:
        if REAL_BYTES == 4 and work.ceiling:
            for j in range(vectors):
                sums[j] = vec_min(sums[j], vec_splat(work.ceiling))
    for j in range(vectors, 4):
        sums[j] = sums[0]
    narrow(target, sums)


cdef inline void store_row(const RowSums* work, Terms terms, sample* row) noexcept nogil:
    cdef Py_ssize_t last = work.values - BLOCK, x = 0
    while True:
        if work.ahead:
            prefetch_vectors(row + x, 4, work.ahead, INTO_L1)
        sum_lines(row + x, work, terms, x, 4)
        if x == last:
            return
        x = min(x + BLOCK, last)


cdef inline void stream_row(const RowSums* work, Terms terms, sample* row) noexcept nogil:
    """Store a row's whole cache lines past the caches, and its two ends as usual."""
    cdef Py_ssize_t step = max(BLOCK, <int>(CACHE_LINE // sizeof(sample)))
    cdef Py_ssize_t start = min(<sample*>align_to_cache_line(<char*>row) - row, work.values)
    cdef Py_ssize_t stop = start + (work.values - start) // step * step, x = start
    cdef sample[BLOCK] block
    cdef int j
    store_between(work, terms, row, 0, start)
    while x < stop:
        sum_lines(&block[0], work, terms, x, 4)
        for j in range(<int>(sizeof(block) // VECTOR_BYTES)):
            vec_stream(<char*>(row + x) + j * VECTOR_BYTES, vec_load(<char*>block + j * VECTOR_BYTES))
        x += BLOCK
    store_between(work, terms, row, stop, work.values)


cdef inline void store_between(
    const RowSums* work, Terms terms, sample* row, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    """Store exactly the values start..stop-1 of a row."""
    cdef sample[BLOCK] block
    cdef Py_ssize_t x
    while start < stop:
        x = min(start, work.values - BLOCK)
        sum_lines(&block[0], work, terms, x, 4)
        memcpy(row + start, &block[start - x], (min(x + BLOCK, stop) - start) * sizeof(sample))
        start = x + BLOCK


cdef inline void store_short_row(const RowSums* work, Terms terms, sample* row, int vectors) noexcept nogil:
    cdef Py_ssize_t size = vectors * LANES * sizeof(sample)
    cdef sample[BLOCK] block, last_block  # two, so that the usual one can stay in registers
    if work.ahead:
        prefetch_vectors(row, vectors, work.ahead, INTO_L1)
    sum_lines(&block[0], work, terms, 0, vectors)
    if work.spill_limit - <char*>row >= size:
        store_vectors(<char*>row, <char*>block, size)
    else:
        store_vectors(<char*>last_block, <char*>block, size)
        memcpy(row, last_block, work.values * sizeof(sample))


cdef inline void store_vectors(char* target, const char* values, Py_ssize_t size) noexcept nogil:
    """Do as memcpy does, for up to four vectors, which it would move in smaller pieces."""
    cdef int j
    for j in range(size // VECTOR_BYTES):
        vec_store(target + j * VECTOR_BYTES, vec_load(values + j * VECTOR_BYTES))
    if size < VECTOR_BYTES:
        memcpy(target, values, size)


cdef inline void sum_row(
    const RowSums* work, Py_ssize_t r, Py_ssize_t first, Terms terms, const sample* typed, Output output
) noexcept nogil:
    cdef char* target = work.target + r * work.target_stride
    cdef Py_ssize_t k
    for k in range(max(terms.taps, 1)):
        terms.rows[k], terms.weights[k] = tap_row(work, r, first + k), work.weight[first + k]
    if output == LINE or output == LINE_IN_VECTORS:
        store_line(work, terms, typed, <real*>target, 4 if output == LINE else 1)
    elif output == ROW:
        store_row(work, terms, <sample*>target)
    elif output == STREAMED_ROW:
        stream_row(work, terms, <sample*>target)
    else:
        store_short_row(work, terms, <sample*>target, 4 if output == ROW_IN_BLOCK else 2)


cdef inline void sum_rows(const RowSums* given, const sample* typed, Output output) noexcept nogil:
    """Add up rows of samples into lines of reals, or lines into rows.

    A whole vector must be readable in each row, and a whole block in each line.
    """
    # With a constant number of taps, these stay in registers. So does a copy, which no store can change.
    cdef const char* rows[MAX_UNROLLED]
    cdef real[MAX_UNROLLED] weights
    cdef RowSums work = given[0]
    cdef const int32_t* bounds = work.bounds
    cdef Py_ssize_t r, first, taps, size = sizeof(sample) if output >= ROW else REAL_BYTES
    for r in range(work.count):
        first, taps = bounds[0], bounds[1] - bounds[0]
        bounds += work.bounds_step
        if taps == 2:
            sum_row(&work, r, first, Terms(2, &rows[0], &weights[0]), typed, output)
        elif taps == 4:
            sum_row(&work, r, first, Terms(4, &rows[0], &weights[0]), typed, output)
        elif taps == 6 and REAL_BYTES == 4 and (output == ROW or output == STREAMED_ROW):
            sum_row(&work, r, first, Terms(6, &rows[0], &weights[0]), typed, output)
        elif taps == 1 and work.weight[first] == 1:
            sum_row(&work, r, first, Terms(0, &rows[0], &weights[0]), typed, output)
        elif taps > 0:
            sum_row(&work, r, first, Terms(taps, work.rows, work.weights), typed, output)
        else:
            memset(work.target + r * work.target_stride, 0, work.values * size)


cdef void rows_to_lines(const RowSums* work, const sample* typed) noexcept nogil:
    if work.values >= BLOCK:
        sum_rows(work, typed, LINE)
    else:
        sum_rows(work, typed, LINE_IN_VECTORS)


cdef void lines_to_rows(const RowSums* work, const sample* typed) noexcept nogil:
    if sample is uint8_t or sample is uint16_t or sample is float:
        if HAS_STREAMING and work.streamed and work.values >= BLOCK:
            sum_rows(work, typed, STREAMED_ROW)
            return
    if work.values >= BLOCK:
        sum_rows(work, typed, ROW)
    elif work.values > BLOCK // 2:
        sum_rows(work, typed, ROW_IN_BLOCK)
    else:
        sum_rows(work, typed, ROW_IN_HALF_BLOCK)


cdef VerticalFilter vertical_filter(Sample kind, bint post) noexcept nogil:
    """Return the pre-pass from this type, or the post-pass to it."""
    if kind == UINT8:
        return <VerticalFilter>lines_to_rows[uint8_t] if post else <VerticalFilter>rows_to_lines[uint8_t]
    if kind == INT8:
        return <VerticalFilter>lines_to_rows[int8_t] if post else <VerticalFilter>rows_to_lines[int8_t]
    if kind == UINT16:
        return <VerticalFilter>lines_to_rows[uint16_t] if post else <VerticalFilter>rows_to_lines[uint16_t]
    if kind == INT16:
        return <VerticalFilter>lines_to_rows[int16_t] if post else <VerticalFilter>rows_to_lines[int16_t]
    if kind == FLOAT16:
        return <VerticalFilter>lines_to_rows[Half] if post else <VerticalFilter>rows_to_lines[Half]
    if REAL_BYTES == 4 or kind == FLOAT32:  # the float32 build never converts the types below
        return <VerticalFilter>lines_to_rows[float] if post else <VerticalFilter>rows_to_lines[float]
    if kind == INT32:
        return <VerticalFilter>lines_to_rows[int32_t] if post else <VerticalFilter>rows_to_lines[int32_t]
    if kind == INT64:
        return <VerticalFilter>lines_to_rows[int64_t] if post else <VerticalFilter>rows_to_lines[int64_t]
    return <VerticalFilter>lines_to_rows[double] if post else <VerticalFilter>rows_to_lines[double]
