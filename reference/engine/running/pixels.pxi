# The horizontal pass by whole pixels, as they are or transposed.

# The lines that a horizontal pass reads, and where it writes them. Strides are in reals.
cdef struct Strip:
    const real* lines
    Py_ssize_t line_stride
    real* targets
    Py_ssize_t target_stride


cdef inline void filter_block(
    const PixelTap* taps, Py_ssize_t width, const real* source, real* target, Py_ssize_t pixel,
    int outputs, int vectors
) noexcept nogil:
    cdef Vec[INTERLEAVED][4] sums
    cdef const real* values
    cdef Vec weight
    cdef Py_ssize_t _k
    cdef int i, j
    for i in range(outputs):
        for j in range(vectors):
            sums[i][j] = vec_splat(0)
    for _k in range(width):
        for i in range(outputs):
            values, weight = source + taps[i].offset, vec_splat(taps[i].weight)
            if vectors > 2:
                values = <const real*>pinned(values)
            for j in range(vectors):
                sums[i][j] = vec_fma(vec_load(values + j * LANES), weight, sums[i][j])
        taps += INTERLEAVED
    for i in range(outputs):
        for j in range(vectors):
            vec_store(target + i * pixel + j * LANES, sums[i][j])


cdef inline void filter_in_blocks(
    const PixelPlan* plan, Py_ssize_t start, Py_ssize_t stop, const real* source, real* target,
    Py_ssize_t pixel, int vectors
) noexcept nogil:
    """Filter `vectors` vectors of several outputs at a time.

    A pixel shorter than that spills into the next, which is stored after it.
    """
    # All the sums must fit in registers, of which only AVX-512 has more than 16.
    cdef int outputs = INTERLEAVED if vectors <= 2 or VECTOR_BYTES == 64 else INTERLEAVED // 2
    cdef Py_ssize_t last = max(pixel - vectors * LANES, 0), width = plan.width, i = start, x
    cdef const PixelTap* taps
    while i < stop:
        taps = plan.taps + (i & -INTERLEAVED) * width + (i & (INTERLEAVED - 1))
        x = 0
        while True:
            filter_block(taps, width, source + x, target + x, pixel, outputs, vectors)
            if x == last:
                break
            x = min(x + vectors * LANES, last)
        target += outputs * pixel
        i += outputs


cdef void filter_pixels(
    const PixelPlan* plan, Py_ssize_t start, Py_ssize_t stop, const real* source, real* target,
    Py_ssize_t pixel
) noexcept nogil:
    """Compute outputs start..stop-1, rounded up to INTERLEAVED, for pixels of `pixel` reals."""
    cdef Py_ssize_t vectors = round_up(pixel, LANES) // LANES
    if vectors == 1:
        filter_in_blocks(plan, start, stop, source, target, pixel, 1)
    elif vectors == 2:
        filter_in_blocks(plan, start, stop, source, target, pixel, 2)
    elif vectors in (3, 5, 6, 9):
        filter_in_blocks(plan, start, stop, source, target, pixel, 3)
    else:
        filter_in_blocks(plan, start, stop, source, target, pixel, 4)


cdef inline void transpose_square(
    const real* source, Py_ssize_t source_stride, real* target, Py_ssize_t target_stride
) noexcept nogil:
    cdef Vec[GROUP_LANES] vectors
    cdef int group, j
    for group in range(LANES // GROUP_LANES):
        for j in range(GROUP_LANES):
            vectors[j] = load_groups(source + j * source_stride, GROUP_LANES * source_stride)
        source += GROUP_LANES
        transpose_groups(vectors)
        for j in range(GROUP_LANES):
            vec_store(target + (group * GROUP_LANES + j) * target_stride, vectors[j])


cdef void filter_transposed(
    const PixelPlan* plan, const Strip* strip, Py_ssize_t channels, real* room
) noexcept nogil:
    """Filter LANES lines."""
    cdef real* ring = room + (BATCH + 1) * channels * LANES
    cdef real* targets = strip.targets
    cdef Py_ssize_t column = 0, slot = 0, start = 0, stop, x
    while start < plan.outputs:
        while column < plan.needed[start // BATCH]:
            transpose_square(strip.lines + column, strip.line_stride, ring + slot * LANES, LANES)
            column += LANES
            slot = slot + LANES if slot + LANES < plan.ring_columns else 0
        stop = min(start + BATCH, plan.outputs)
        filter_pixels(plan, start, stop, ring, room, channels * LANES)
        x = 0
        while x < (stop - start) * channels:
            transpose_square(room + x * LANES, LANES, targets + start * channels + x, strip.target_stride)
            x += LANES
        start = stop
