# Filtering across a line by permuting within registers. With few taps this beats transposing.
#
# A visit loads a window of the line, and computes as many consecutive outputs as have all their taps in it.
# Each step moves one tap of every lane into place, and weighs it:
#
#     window   x0 x1 x2 x3 x4 x5 x6 x7
#     step 0   x0 x1 x3 x4  *  weights
#     step 1   x1 x2 x4 x5  *  weights

cdef enum:
    PERMUTED_LINES = 4  # lines that share each load of a step
    MAX_PERMUTED_TAPS = 16
    WINDOW_LANES = WINDOW_BYTES // REAL_BYTES
    WORDS_PER_LANE = REAL_BYTES // 4
    WORDS_PER_VECTOR = VECTOR_BYTES // 4


cdef struct Step:
    int32_t[WORDS_PER_VECTOR] pattern
    real[LANES] weights


cdef struct Permutes:
    Py_ssize_t count, taps
    bint narrow   # every window is a single vector, which is cheaper to load and to permute
    Move* visits  # in reals
    Step* steps   # `taps` for each visit


cdef int plan_permutes(
    Permutes* plan, const Slice* part, Py_ssize_t channels, Arena* arena, Arena* spare
) except -1:
    """Every output must have a tap, and its taps must fit in one window."""
    cdef Py_ssize_t values = part.outputs * channels, taps = part.widest, i, c, v
    cdef Span* reaches = <Span*>take(spare, values * sizeof(Span))
    cdef Move* visits = <Move*>take(spare, (values + 1) * sizeof(Move))
    cdef Span span
    for i in range(part.outputs):
        span = inputs_read(part, i, i + 1)
        for c in range(channels):
            reaches[i * channels + c] = Span(span.low * channels + c, span.high * channels + c)
    plan.taps, plan.count = taps, group_lanes(visits, reaches, values, WINDOW_LANES)
    plan.narrow = WINDOW_LANES == LANES or 4 * group_lanes(NULL, reaches, values, LANES) <= 5 * plan.count
    if plan.narrow:
        plan.count = group_lanes(visits, reaches, values, LANES)
    plan.visits = <Move*>memcpy(take(arena, plan.count * sizeof(Move)), visits, plan.count * sizeof(Move))
    plan.steps = <Step*>take_zeros(arena, plan.count * taps * sizeof(Step))

    cdef int32_t[MAX_PERMUTED_TAPS] offsets
    cdef real[MAX_PERMUTED_TAPS] weights
    cdef Py_ssize_t value = 0, lane, k, word
    cdef Step* steps
    v = 0
    for i in range(part.outputs):
        pad_taps(offsets, weights, part, i, channels)
        for c in range(channels):
            v += value == visits[v + 1].target
            lane, steps = value - visits[v].target, plan.steps + v * taps
            for k in range(taps):
                steps[k].weights[lane] = weights[k]
                for word in range(WORDS_PER_LANE):
                    steps[k].pattern[lane * WORDS_PER_LANE + word] = (
                        (offsets[k] + c - visits[v].source) * WORDS_PER_LANE + word
                    )
            value += 1
    return 0


cdef Py_ssize_t group_lanes(Move* visits, const Span* reaches, Py_ssize_t values, int window) noexcept:
    """Count the visits, and list them if asked to, followed by an end mark."""
    cdef Py_ssize_t first = 0, count = 0, end, stop
    cdef int32_t low, high
    while first < values:
        low, high, end, stop = reaches[first].low, reaches[first].high, first + 1, min(first + LANES, values)
        if high - low >= window:
            return 2 * values
        while end < stop and max(high, reaches[end].high) - min(low, reaches[end].low) < window:
            low, high, end = min(low, reaches[end].low), max(high, reaches[end].high), end + 1
        if visits != NULL:
            visits[count], visits[count + 1] = Move(low, first), Move(0, end)
        first, count = end, count + 1
    return count


cdef inline void pad_taps(
    int32_t* offsets, real* weights, const Slice* part, Py_ssize_t output, Py_ssize_t channels
) noexcept:
    """Pad by halving the first tap again and again. That is exact, and unlike a zero weight it keeps an
    infinity from turning into NaN."""
    cdef Py_ssize_t first = part.bounds[output], k
    cdef Py_ssize_t padding = part.widest - (part.bounds[output + 1] - first)
    for k in range(padding, part.widest):
        offsets[k], weights[k] = part.index[first + k - padding] * channels, part.weight[first + k - padding]
    for k in range(padding, 0, -1):
        weights[k] /= 2
        offsets[k - 1], weights[k - 1] = offsets[k], weights[k]


cdef inline void permute_lines(
    const Permutes* plan, const Strip* strip, bint narrow, Py_ssize_t taps
) noexcept nogil:
    """Lanes past a visit's outputs hold nothing of use. The next visit overwrites them."""
    cdef const Move* visit = plan.visits
    cdef const Move* end = visit + plan.count
    cdef const Step* step = plan.steps
    cdef Strip at = strip[0]
    cdef Window[PERMUTED_LINES] windows
    cdef Vec[PERMUTED_LINES] sums
    cdef Vec pattern, weights
    cdef Py_ssize_t _k, target
    cdef int j
    while visit < end:
        pattern, weights, target = vec_load(step.pattern), vec_load(step.weights), visit.target
        for j in range(PERMUTED_LINES):
            windows[j] = window_load(at.lines + j * at.line_stride + visit.source)
            sums[j] = vec_mul(window_permute(windows[j], pattern, narrow), weights)
        for _k in range(1, taps):
            step += 1
            pattern, weights = vec_load(step.pattern), vec_load(step.weights)
            for j in range(PERMUTED_LINES):
                sums[j] = vec_fma(window_permute(windows[j], pattern, narrow), weights, sums[j])
        for j in range(PERMUTED_LINES):
            vec_store(at.targets + j * at.target_stride + target, sums[j])
        step += 1
        visit += 1


cdef inline void permute_unrolled(const Permutes* plan, const Strip* strip, bint narrow) noexcept nogil:
    if plan.taps == 2:
        permute_lines(plan, strip, narrow, 2)
    elif plan.taps == 4:
        permute_lines(plan, strip, narrow, 4)
    else:
        permute_lines(plan, strip, narrow, plan.taps)


cdef void filter_permuted(const Permutes* plan, const Strip* strip) noexcept nogil:
    """Filter PERMUTED_LINES lines."""
    if WINDOW_LANES == LANES or plan.narrow:
        permute_unrolled(plan, strip, True)
    else:
        permute_unrolled(plan, strip, False)
