# Weighted sums of whole rows. A row is flat here: its channels make no difference.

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

# Rows shorter than a block are mixed a vector at a time, and emitted in one step.
cdef enum Pass:
    MIX, MIX_SHORT, EMIT, EMIT_BLOCK, EMIT_HALF_BLOCK


# A run of `count` sums of rows, by consecutive outputs of a table or by one output again and again.
# Tap k of sum r is the row at  source + r * step + ((index[k] + phase) & mask) * stride.
cdef struct Blend:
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
    const char** rows        # room for the taps of one sum, and one more
    real* weights


cdef struct Sum:
    Py_ssize_t taps  # 0 stands for one tap of weight 1
    const char** rows
    real* weights


ctypedef void (*Blender)(const Blend* blend, const void* kind) noexcept nogil


cdef inline const char* tap_row(const Blend* blend, Py_ssize_t r, Py_ssize_t tap) noexcept nogil:
    return blend.source + r * blend.step + ((blend.index[tap] + blend.phase) & blend.mask) * blend.stride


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


cdef inline void fetch_vectors(const sample* row, int vectors, Py_ssize_t ahead, Fetch how) noexcept nogil:
    cdef int line
    for line in range(round_up(vectors * LANES * sizeof(sample), CACHE_LINE) // CACHE_LINE):
        fetch(<const char*>row, line * CACHE_LINE + ahead, how)


cdef inline void weigh(
    Vec* sums, int vectors, Sum terms, const sample* _kind, Py_ssize_t x, Py_ssize_t ahead
) noexcept nogil:
    """Sum `vectors` vectors at position x."""
    cdef const sample* row = <const sample*>pinned(<const sample*>terms.rows[0] + x)
    cdef Py_ssize_t k
    cdef int j
    if ahead:
        fetch_vectors(row, vectors, ahead, FAR)
    for j in range(vectors):
        sums[j] = widen(row + j * LANES)
        if terms.taps:
            sums[j] = vec_mul(sums[j], vec_splat(terms.weights[0]))
    for k in range(1, terms.taps):
        row = <const sample*>pinned(<const sample*>terms.rows[k] + x)
        if ahead:
            fetch_vectors(row, vectors, ahead, FAR)
        for j in range(vectors):
            sums[j] = vec_fma(widen(row + j * LANES), vec_splat(terms.weights[k]), sums[j])


cdef inline void mix_row(
    const Blend* blend, Sum terms, const sample* kind, real* line, int vectors
) noexcept nogil:
    cdef Py_ssize_t last = max(blend.values - vectors * LANES, 0), x = 0
    cdef Vec[4] sums
    cdef int j
    while True:
        weigh(sums, vectors, terms, kind, x, blend.ahead if vectors > 1 else 0)
        for j in range(vectors):
            vec_store(line + x + j * LANES, sums[j])
        if x == last:
            return
        x = min(x + vectors * LANES, last)  # the last step overlaps, so that nothing past the row is read


cdef inline void sum_lines(Vec* sums, int vectors, Sum terms, Py_ssize_t x) noexcept nogil:
    cdef int j
    if REAL_BYTES == 4:
        weigh(sums, vectors, terms, <const float*>NULL, x, 0)
    else:
        weigh(sums, vectors, terms, <const double*>NULL, x, 0)
    for j in range(vectors, 4):
        sums[j] = sums[0]


cdef inline void emit_row(const Blend* blend, Sum terms, sample* row) noexcept nogil:
    cdef Py_ssize_t last = blend.values - BLOCK, x = 0
    cdef Vec[4] sums
    while True:
        sum_lines(sums, 4, terms, x)
        if blend.ahead:
            fetch_vectors(row + x, 4, blend.ahead, NEAR)
        narrow(row + x, sums)
        if x == last:
            return
        x = min(x + BLOCK, last)


cdef inline void emit_short_row(const Blend* blend, Sum terms, sample* row, int vectors) noexcept nogil:
    cdef Py_ssize_t size = vectors * LANES * sizeof(sample)
    cdef sample[BLOCK] block, last_block  # two, so that the usual one can stay in registers
    cdef Vec[4] sums
    sum_lines(sums, vectors, terms, 0)
    if blend.ahead:
        fetch_vectors(row, vectors, blend.ahead, NEAR)
    narrow(&block[0], sums)
    if blend.spill_limit - <char*>row >= size:
        store_vectors(<char*>row, <char*>block, size)
    else:
        store_vectors(<char*>last_block, <char*>block, size)
        memcpy(row, last_block, blend.values * sizeof(sample))


cdef inline void store_vectors(char* target, const char* values, Py_ssize_t size) noexcept nogil:
    """As memcpy, for up to four vectors, which the compiler would otherwise move in smaller pieces."""
    cdef int j
    for j in range(size // VECTOR_BYTES):
        vec_store(target + j * VECTOR_BYTES, vec_load(values + j * VECTOR_BYTES))
    if size < VECTOR_BYTES:
        memcpy(target, values, size)


cdef inline void blend_row(
    const Blend* blend, Py_ssize_t r, Py_ssize_t first, Sum terms, const sample* kind, Pass what
) noexcept nogil:
    cdef char* target = blend.target + r * blend.target_stride
    cdef Py_ssize_t k
    for k in range(max(terms.taps, 1)):
        terms.rows[k], terms.weights[k] = tap_row(blend, r, first + k), blend.weight[first + k]
    if what == MIX or what == MIX_SHORT:
        mix_row(blend, terms, kind, <real*>target, 4 if what == MIX else 1)
    elif what == EMIT:
        emit_row(blend, terms, <sample*>target)
    else:
        emit_short_row(blend, terms, <sample*>target, 4 if what == EMIT_BLOCK else 2)


cdef inline void blend_rows(const Blend* given, const sample* kind, Pass what) noexcept nogil:
    """Mix rows of samples into lines of reals, or emit lines as rows.

    A whole vector must be readable in each row, and a whole block in each line.
    """
    # With a constant number of taps, these stay in registers. So does a copy, which no store can change.
    cdef const char* rows[MAX_UNROLLED]
    cdef real[MAX_UNROLLED] weights
    cdef Blend blend = given[0]
    cdef const int32_t* bounds = blend.bounds
    cdef Py_ssize_t r, first, taps, size = sizeof(sample) if what >= EMIT else REAL_BYTES
    for r in range(blend.count):
        first, taps = bounds[0], bounds[1] - bounds[0]
        bounds += blend.bounds_step
        if taps == 2:
            blend_row(&blend, r, first, Sum(2, &rows[0], &weights[0]), kind, what)
        elif taps == 4:
            blend_row(&blend, r, first, Sum(4, &rows[0], &weights[0]), kind, what)
        elif taps == 1 and blend.weight[first] == 1:
            blend_row(&blend, r, first, Sum(0, &rows[0], &weights[0]), kind, what)
        elif taps > 0:
            blend_row(&blend, r, first, Sum(taps, blend.rows, blend.weights), kind, what)
        else:
            memset(blend.target + r * blend.target_stride, 0, blend.values * size)


# `kind` only chooses the specialisation. Callers go through a Blender and pass NULL.
cdef void mix(const Blend* blend, const sample* kind) noexcept nogil:
    if blend.values >= BLOCK:
        blend_rows(blend, kind, MIX)
    else:
        blend_rows(blend, kind, MIX_SHORT)


cdef void emit(const Blend* blend, const sample* kind) noexcept nogil:
    if blend.values >= BLOCK:
        blend_rows(blend, kind, EMIT)
    elif blend.values > BLOCK // 2:
        blend_rows(blend, kind, EMIT_BLOCK)
    else:
        blend_rows(blend, kind, EMIT_HALF_BLOCK)


cdef Blender blender(Sample kind, bint emitting) noexcept nogil:
    if kind == UINT8:
        return <Blender>emit[uint8_t] if emitting else <Blender>mix[uint8_t]
    if kind == INT8:
        return <Blender>emit[int8_t] if emitting else <Blender>mix[int8_t]
    if kind == UINT16:
        return <Blender>emit[uint16_t] if emitting else <Blender>mix[uint16_t]
    if kind == INT16:
        return <Blender>emit[int16_t] if emitting else <Blender>mix[int16_t]
    if kind == FLOAT16:
        return <Blender>emit[Half] if emitting else <Blender>mix[Half]
    if REAL_BYTES == 4 or kind == FLOAT32:  # the float32 build never converts the types below
        return <Blender>emit[float] if emitting else <Blender>mix[float]
    if kind == INT32:
        return <Blender>emit[int32_t] if emitting else <Blender>mix[int32_t]
    if kind == INT64:
        return <Blender>emit[int64_t] if emitting else <Blender>mix[int64_t]
    return <Blender>emit[double] if emitting else <Blender>mix[double]
