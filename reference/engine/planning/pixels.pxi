# Planning a horizontal pass by whole pixels: each tap is one weight times a run of vectors.
#
# That suits pixels of many channels as they are (BY_PIXEL). Pixels of few are first TRANSPOSED, LANES lines
# at a time, so that each channel becomes one vector:
#
#     line 0:  r0 g0 b0 r1 ...          r0 r0 ... | g0 g0 ... | b0 b0 ... | r1 r1 ...
#     line 1:  r0 g0 b0 r1 ...    ->    0  1        0  1        0  1        0  1

cdef enum:
    INTERLEAVED = 4  # outputs whose taps are interleaved, so that their sums can overlap in time
    BATCH = LANES + (LANES & (INTERLEAVED - 1))  # outputs transposed back at once: a multiple of both


cdef struct PixelTap:
    int32_t offset  # in reals; a padding tap points at the pixel of zeros before the input
    real weight


cdef struct PixelPlan:
    Py_ssize_t outputs, width
    PixelTap* taps           # [group of outputs][width][INTERLEAVED]
    Py_ssize_t ring_columns  # transposed columns go in a ring, which stays in the nearest cache
    int32_t* needed          # columns to transpose before each batch


cdef int plan_pixels(
    PixelPlan* plan, const Slice* part, Py_ssize_t channels, bint transposed, Arena* arena
) except -1:
    cdef Py_ssize_t pixel = channels * LANES if transposed else channels, width = max(part.widest, 1)
    cdef Py_ssize_t ring_pixels = part.inputs, outputs = round_up(part.outputs, INTERLEAVED)
    cdef Py_ssize_t done = 0, base = 0, i, k, count, at
    cdef Span span
    cdef PixelTap* taps
    plan.outputs = part.outputs
    plan.width = width
    if transposed:
        plan.needed = <int32_t*>allocate(arena, (part.outputs // BATCH + 1) * sizeof(int32_t))
        ring_pixels = 1
        for i in range(round_up(part.outputs, BATCH) // BATCH):
            span = inputs_read(part, i * BATCH, min((i + 1) * BATCH, part.outputs))
            plan.needed[i] = done = max(done, round_up((span.high + 1) * channels, LANES))
            ring_pixels = max(ring_pixels, done // channels + 1 - span.low)
        ring_pixels = round_up(ring_pixels, LANES)
        plan.ring_columns = ring_pixels * channels
    if (ring_pixels + 1) * pixel >= 1 << 31:
        raise MemoryError("one output reads more values than the engine can hold at once.")
    plan.taps = <PixelTap*>allocate(arena, outputs * width * sizeof(PixelTap))
    for i in range(outputs):
        taps = plan.taps + (i - i % INTERLEAVED) * width + i % INTERLEAVED
        count = part.bounds[i + 1] - part.bounds[i] if i < part.outputs else 0
        for k in range(count):
            at = part.index[part.bounds[i] + k]
            if not 0 <= at - base < ring_pixels:
                base = at - at % ring_pixels
            taps[k * INTERLEAVED] = PixelTap((at - base) * pixel, part.weight[part.bounds[i] + k])
        for k in range(count, width):
            taps[k * INTERLEAVED] = PixelTap(-pixel, 0)
    return 0


cdef Py_ssize_t transposed_reals(const PixelPlan* plan, Py_ssize_t channels) noexcept:
    """Return the room that `filter_transposed` needs: a batch of results, a pixel of zeros, and the ring."""
    return (BATCH * channels + channels + plan.ring_columns) * LANES
