# Filtering across a line by whole pixels: each tap is one weight times a run of vectors.
#
# That suits pixels of many channels as they are. Pixels of few are first transposed, LANES lines at a
# time, so that each channel becomes one vector:
#
#     line 0:  r0 g0 b0 r1 ...          r0 r0 ... | g0 g0 ... | b0 b0 ... | r1 r1 ...
#     line 1:  r0 g0 b0 r1 ...    ->    0  1        0  1        0  1        0  1

cdef enum:
    TOGETHER = 4  # outputs whose taps are interleaved, so that their sums can overlap in time
    BATCH = LANES + (LANES & (TOGETHER - 1))  # outputs transposed back at once: a multiple of both


# The lines that a pass across reads, and where it writes them. Strides are in reals.
cdef struct Strip:
    const real* lines
    Py_ssize_t line_stride
    real* targets
    Py_ssize_t target_stride


cdef struct Tap:
    int32_t offset  # in reals; a padding tap points at the pixel of zeros before the input
    real weight


cdef struct Columns:
    Py_ssize_t outputs, width
    Tap* taps                # [group of outputs][width][TOGETHER]
    Py_ssize_t ring_columns  # transposed columns go in a ring, which stays in the nearest cache
    int32_t* needed          # columns to transpose before each batch


cdef int plan_columns(
    Columns* plan, const Slice* part, Py_ssize_t channels, bint transposed, Arena* arena
) except -1:
    cdef Py_ssize_t pixel = channels * LANES if transposed else channels, width = max(part.widest, 1)
    cdef Py_ssize_t ring_pixels = part.inputs, outputs = round_up(part.outputs, TOGETHER)
    cdef Py_ssize_t done = 0, base = 0, i, k, count, at
    cdef Span span
    cdef Tap* taps
    plan.outputs, plan.width = part.outputs, width
    if transposed:
        plan.needed = <int32_t*>take(arena, (part.outputs // BATCH + 1) * sizeof(int32_t))
        ring_pixels = 1
        for i in range(round_up(part.outputs, BATCH) // BATCH):
            span = inputs_read(part, i * BATCH, min((i + 1) * BATCH, part.outputs))
            plan.needed[i] = done = max(done, round_up((span.high + 1) * channels, LANES))
            ring_pixels = max(ring_pixels, done // channels + 1 - span.low)
        ring_pixels = round_up(ring_pixels, LANES)
        plan.ring_columns = ring_pixels * channels
    if (ring_pixels + 1) * pixel >= 1 << 31:
        raise MemoryError("one output reads more values than the engine can hold at once.")
    plan.taps = <Tap*>take(arena, outputs * width * sizeof(Tap))
    for i in range(outputs):
        taps = plan.taps + (i - i % TOGETHER) * width + i % TOGETHER
        count = part.bounds[i + 1] - part.bounds[i] if i < part.outputs else 0
        for k in range(count):
            at = part.index[part.bounds[i] + k]
            if not 0 <= at - base < ring_pixels:
                base = at - at % ring_pixels
            taps[k * TOGETHER] = Tap((at - base) * pixel, part.weight[part.bounds[i] + k])
        for k in range(count, width):
            taps[k * TOGETHER] = Tap(-pixel, 0)
    return 0


cdef inline void filter_some(
    const Tap* taps, Py_ssize_t width, const real* source, real* target, Py_ssize_t pixel,
    int outputs, int vectors
) noexcept nogil:
    cdef Vec[TOGETHER][4] sums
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
        taps += TOGETHER
    for i in range(outputs):
        for j in range(vectors):
            vec_store(target + i * pixel + j * LANES, sums[i][j])


cdef inline void filter_in_steps(
    const Columns* plan, Py_ssize_t start, Py_ssize_t stop, const real* source, real* target,
    Py_ssize_t pixel, int vectors
) noexcept nogil:
    """A pixel shorter than `vectors` spills into the next, which is stored after it."""
    # All the sums must fit in registers, of which only AVX-512 has more than 16.
    cdef int outputs = TOGETHER if vectors <= 2 or VECTOR_BYTES == 64 else TOGETHER // 2
    cdef Py_ssize_t last = max(pixel - vectors * LANES, 0), width = plan.width, i = start, x
    cdef const Tap* taps
    while i < stop:
        taps, x = plan.taps + (i & -TOGETHER) * width + (i & (TOGETHER - 1)), 0
        while True:
            filter_some(taps, width, source + x, target + x, pixel, outputs, vectors)
            if x == last:
                break
            x = min(x + vectors * LANES, last)
        target += outputs * pixel
        i += outputs


cdef void filter_pixels(
    const Columns* plan, Py_ssize_t start, Py_ssize_t stop, const real* source, real* target, Py_ssize_t pixel
) noexcept nogil:
    """Outputs start..stop-1, rounded up to TOGETHER, for pixels of `pixel` reals."""
    cdef Py_ssize_t vectors = round_up(pixel, LANES) // LANES
    if vectors == 1:
        filter_in_steps(plan, start, stop, source, target, pixel, 1)
    elif vectors == 2:
        filter_in_steps(plan, start, stop, source, target, pixel, 2)
    elif vectors in (3, 5, 6, 9):
        filter_in_steps(plan, start, stop, source, target, pixel, 3)
    else:
        filter_in_steps(plan, start, stop, source, target, pixel, 4)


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


cdef Py_ssize_t transposed_reals(const Columns* plan, Py_ssize_t channels) noexcept:
    """The room that `filter_transposed` needs: a batch of results, a pixel of zeros, and the ring."""
    return (BATCH * channels + channels + plan.ring_columns) * LANES


cdef void filter_transposed(
    const Columns* plan, const Strip* strip, Py_ssize_t channels, real* room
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
