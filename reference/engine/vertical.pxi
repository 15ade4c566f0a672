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


cdef struct Blend:
    Py_ssize_t taps    # at least 1
    const char** rows
    real* weights
    Py_ssize_t values
    Py_ssize_t ahead   # from the array's row to the one worth fetching now, in bytes


ctypedef void (*Blender)(const Blend* blend, void* target) noexcept nogil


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


cdef inline void weigh(
    Vec* sums, int vectors, const Blend* blend, const sample* _kind, Py_ssize_t x, bint fetch
) noexcept nogil:
    """Sum `vectors` vectors at position x. No taps stands for one tap of weight 1."""
    cdef const sample* row
    cdef Vec weight
    cdef Py_ssize_t k
    cdef int j
    row = <const sample*>blend.rows[0] + x
    for j in range(vectors):
        if fetch and j * LANES * sizeof(sample) % CACHE_LINE == 0:
            prefetch_read(row + j * LANES, blend.ahead)
        sums[j] = widen(row + j * LANES)
        if blend.taps:
            sums[j] = vec_mul(sums[j], vec_splat(blend.weights[0]))
    for k in range(1, blend.taps):
        row, weight = <const sample*>blend.rows[k] + x, vec_splat(blend.weights[k])
        for j in range(vectors):
            if fetch and j * LANES * sizeof(sample) % CACHE_LINE == 0:
                prefetch_read(row + j * LANES, blend.ahead)
            sums[j] = vec_fma(widen(row + j * LANES), weight, sums[j])


cdef inline void mix_vectors(const Blend* blend, const sample* kind, real* line, int vectors) noexcept nogil:
    cdef Py_ssize_t last = max(blend.values - vectors * LANES, 0), x = 0
    cdef Vec[4] sums
    cdef int j
    while True:
        weigh(sums, vectors, blend, kind, x, True)
        for j in range(vectors):
            vec_store(line + x + j * LANES, sums[j])
        if x == last:
            return
        x = min(x + vectors * LANES, last)  # the last step overlaps, so that nothing past the row is read


cdef inline void emit_blocks(const Blend* blend, sample* row) noexcept nogil:
    cdef Py_ssize_t last = max(blend.values - BLOCK, 0), x = 0
    cdef Vec[4] sums
    cdef int j
    while True:
        if REAL_BYTES == 4:
            weigh(sums, 4, blend, <const float*>NULL, x, False)
        else:
            weigh(sums, 4, blend, <const double*>NULL, x, False)
        for j in range(round_up(BLOCK * sizeof(sample), CACHE_LINE) // CACHE_LINE):
            prefetch_write(row + x, j * CACHE_LINE + blend.ahead)
        narrow(row + x, sums)
        if x == last:
            return
        x = min(x + BLOCK, last)


cdef inline void blend_with(
    const Blend* given, const sample* kind, void* target, bint emitting, int taps
) noexcept nogil:
    """With a constant number of `taps`, rows and weights stay in registers. -1 is any number."""
    cdef const char* rows[MAX_UNROLLED]
    cdef real[MAX_UNROLLED] weights
    cdef Blend blend = given[0]
    cdef int k
    if taps >= 0:
        for k in range(max(taps, 1)):
            rows[k], weights[k] = given.rows[k], given.weights[k]
        blend.taps, blend.rows, blend.weights = taps, rows, weights
    if emitting:
        emit_blocks(&blend, <sample*>target)
    elif blend.values >= BLOCK:
        mix_vectors(&blend, kind, <real*>target, 4)
    else:
        mix_vectors(&blend, kind, <real*>target, 1)


cdef inline void blend_rows(const Blend* blend, const sample* kind, void* target, bint emitting) noexcept nogil:
    if blend.taps == 1 and blend.weights[0] == 1:
        blend_with(blend, kind, target, emitting, 0)
    elif blend.taps == 2:
        blend_with(blend, kind, target, emitting, 2)
    elif blend.taps == 4:
        blend_with(blend, kind, target, emitting, 4)
    else:
        blend_with(blend, kind, target, emitting, -1)


cdef void mix(const Blend* blend, sample* line) noexcept nogil:
    """Rows of samples to a line of reals (`line` has its type only to choose the specialisation).

    A row shorter than a vector must be followed by readable bytes.
    """
    blend_rows(blend, line, line, False)


cdef void emit(const Blend* blend, sample* row) noexcept nogil:
    """Lines of reals, each readable for a whole block, to a row of samples."""
    cdef sample[BLOCK] short_row
    blend_rows(blend, row, row if blend.values >= BLOCK else &short_row[0], True)
    if blend.values < BLOCK:
        memcpy(row, short_row, blend.values * sizeof(sample))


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
    if kind == FLOAT32 or REAL_BYTES == 4:  # the float32 build is never given the types below
        return <Blender>emit[float] if emitting else <Blender>mix[float]
    if kind == INT32:
        return <Blender>emit[int32_t] if emitting else <Blender>mix[int32_t]
    if kind == INT64:
        return <Blender>emit[int64_t] if emitting else <Blender>mix[int64_t]
    return <Blender>emit[double] if emitting else <Blender>mix[double]
