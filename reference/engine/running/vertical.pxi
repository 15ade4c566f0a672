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
    MAX_UNROLLED = 4

# What a sum is stored as. Lines shorter than a block are made a vector at a time, and rows in one step.
cdef enum Output:
    LINE, LINE_IN_VECTORS, ROW, ROW_IN_BLOCK, ROW_IN_HALF_BLOCK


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
    bint shares              # make two lines at once where they have rows in common; `step` must be 0
    const char** rows        # room for the taps of two sums, and one more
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


cdef inline void sum_lines(Vec* sums, int vectors, Terms terms, Py_ssize_t x) noexcept nogil:
    cdef int j
    if REAL_BYTES == 4:
        sum_vectors(sums, vectors, terms, <const float*>NULL, x, 0)
    else:
        sum_vectors(sums, vectors, terms, <const double*>NULL, x, 0)
    for j in range(vectors, 4):
        sums[j] = sums[0]


cdef inline void store_row(const RowSums* work, Terms terms, sample* row) noexcept nogil:
    cdef Py_ssize_t last = work.values - BLOCK, x = 0
    cdef Vec[4] sums
    while True:
        sum_lines(sums, 4, terms, x)
        if work.ahead:
            prefetch_vectors(row + x, 4, work.ahead, INTO_L1)
        narrow(row + x, sums)
        if x == last:
            return
        x = min(x + BLOCK, last)


cdef inline void store_short_row(const RowSums* work, Terms terms, sample* row, int vectors) noexcept nogil:
    cdef Py_ssize_t size = vectors * LANES * sizeof(sample)
    cdef sample[BLOCK] block, last_block  # two, so that the usual one can stay in registers
    cdef Vec[4] sums
    sum_lines(sums, vectors, terms, 0)
    if work.ahead:
        prefetch_vectors(row, vectors, work.ahead, INTO_L1)
    narrow(&block[0], sums)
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
    else:
        store_short_row(work, terms, <sample*>target, 4 if output == ROW_IN_BLOCK else 2)


cdef inline void add_terms(
    Vec* sums, Vec* also, Terms terms, const real* other_weights, const sample* _typed, Py_ssize_t x,
    Py_ssize_t ahead
) noexcept nogil:
    """Add a block of each term to `sums`, and unless `also` is NULL, to that under the other weights."""
    cdef const sample* row
    cdef Vec loaded
    cdef Py_ssize_t k
    cdef int j
    for k in range(terms.taps):
        row = <const sample*>pinned(<const sample*>terms.rows[k] + x)
        if ahead:
            prefetch_vectors(row, 4, ahead, INTO_L2)
        for j in range(4):
            loaded = widen(row + j * LANES)
            sums[j] = vec_fma(loaded, vec_splat(terms.weights[k]), sums[j])
            if also != NULL:
                also[j] = vec_fma(loaded, vec_splat(other_weights[k]), also[j])


cdef inline Py_ssize_t rows_in_common(const int32_t* bounds, const int32_t* index) noexcept nogil:
    """Return how many of the last taps of one output are the first of the next."""
    cdef Py_ssize_t start = max(bounds[0], 2 * bounds[1] - bounds[2]), k
    while start < bounds[1] and index[start] != index[bounds[1]]:
        start += 1
    for k in range(bounds[1] - start):
        if index[start + k] != index[bounds[1] + k]:
            return 0
    return bounds[1] - start


cdef inline bint store_two_lines(
    const RowSums* work, Py_ssize_t r, const int32_t* bounds, const sample* typed
) noexcept nogil:
    """Make lines r and r + 1, if they have rows in common. Each is summed in the order it would be alone."""
    cdef Py_ssize_t common = rows_in_common(bounds, work.index), taps = bounds[1] - bounds[0], k
    if common == 0:
        return False
    for k in range(bounds[2] - bounds[0]):
        work.rows[k], work.weights[k] = tap_row(work, r, bounds[0] + k), work.weight[bounds[0] + k]
    cdef Terms before = Terms(taps - common, work.rows, work.weights)
    cdef Terms both = Terms(common, work.rows + before.taps, work.weights + before.taps)
    cdef Py_ssize_t rest = taps + common, last = work.values - BLOCK, x = 0
    cdef Terms after = Terms(bounds[2] - bounds[0] - rest, work.rows + rest, work.weights + rest)
    cdef real* line = <real*>(work.target + r * work.target_stride)
    cdef Vec[4] upper, lower
    cdef int j
    while True:
        for j in range(4):
            upper[j] = lower[j] = vec_splat(0)
        add_terms(upper, NULL, before, NULL, typed, x, 0)
        add_terms(upper, lower, both, work.weights + taps, typed, x, 2 * work.ahead)
        add_terms(lower, NULL, after, NULL, typed, x, 2 * work.ahead)
        for j in range(4):
            vec_store(line + x + j * LANES, upper[j])
            vec_store(<char*>(line + x + j * LANES) + work.target_stride, lower[j])
        if x == last:
            return True
        x = min(x + BLOCK, last)


cdef inline void sum_rows(const RowSums* given, const sample* typed, Output output) noexcept nogil:
    """Add up rows of samples into lines of reals, or lines into rows.

    A whole vector must be readable in each row, and a whole block in each line.
    """
    # With a constant number of taps, these stay in registers. So does a copy, which no store can change.
    cdef const char* rows[MAX_UNROLLED]
    cdef real[MAX_UNROLLED] weights
    cdef RowSums work = given[0]
    cdef const int32_t* bounds = work.bounds
    cdef Py_ssize_t r = 0, first, taps, size = sizeof(sample) if output >= ROW else REAL_BYTES
    while r < work.count:
        if sample is uint8_t or sample is uint16_t:
            if HAS_TWO_GROUPS and output == LINE and work.shares and r + 1 < work.count:
                if store_two_lines(&work, r, bounds, typed):
                    r, bounds = r + 2, bounds + 2
                    continue
        first, taps = bounds[0], bounds[1] - bounds[0]
        bounds += work.bounds_step
        if taps == 2:
            sum_row(&work, r, first, Terms(2, &rows[0], &weights[0]), typed, output)
        elif taps == 4:
            sum_row(&work, r, first, Terms(4, &rows[0], &weights[0]), typed, output)
        elif taps == 1 and work.weight[first] == 1:
            sum_row(&work, r, first, Terms(0, &rows[0], &weights[0]), typed, output)
        elif taps > 0:
            sum_row(&work, r, first, Terms(taps, work.rows, work.weights), typed, output)
        else:
            memset(work.target + r * work.target_stride, 0, work.values * size)
        r += 1


cdef void rows_to_lines(const RowSums* work, const sample* typed) noexcept nogil:
    if work.values >= BLOCK:
        sum_rows(work, typed, LINE)
    else:
        sum_rows(work, typed, LINE_IN_VECTORS)


cdef void lines_to_rows(const RowSums* work, const sample* typed) noexcept nogil:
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
