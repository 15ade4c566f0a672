# Filtering across a line by permuting within registers. With few taps this beats transposing.
#
# Each output vector draws on one or more windows of the line. A step moves one tap of every lane into
# place, and weighs it:
#
#     window   x0 x1 x2 x3 x4 x5 x6 x7
#     step 0   x0 x1 x3 x4  *  weights
#     step 1   x1 x2 x4 x5  *  weights

cdef enum:
    PERMUTED_LINES = 4  # lines that share each load of a step
    WINDOW_LANES = WINDOW_BYTES // REAL_BYTES
    WORDS_PER_LANE = REAL_BYTES // 4
    WORDS_PER_VECTOR = VECTOR_BYTES // 4


cdef struct Step:
    int32_t[WORDS_PER_VECTOR] pattern
    real[LANES] weights


cdef struct Visit:
    Step* steps
    int32_t offset
    int16_t step_count
    int16_t ends_vector


cdef struct Permutes:
    Py_ssize_t count
    Visit* visits


cdef int plan_permutes(
    Permutes* plan, const Slice* part, Py_ssize_t channels, Arena* arena, Arena* spare
) except -1:
    cdef Py_ssize_t all_taps = (part.bounds[part.outputs] - part.bounds[0] + part.outputs) * channels
    cdef Visit* visits = <Visit*>reserve(spare, all_taps * sizeof(Visit))
    cdef int32_t[LANES] tap, end, channel
    cdef Py_ssize_t pixel = 0, within = 0, count = 0, lanes, lane, offset, following, at, used, steps, word, k
    cdef Py_ssize_t none = 1 << 40
    cdef Step* step
    while pixel < part.outputs:
        lanes, following = 0, none
        while lanes < LANES and pixel < part.outputs:
            tap[lanes], end[lanes], channel[lanes] = part.bounds[pixel], part.bounds[pixel + 1], within
            if tap[lanes] < end[lanes]:
                following = min(following, part.index[tap[lanes]] * channels + within)
            lanes += 1
            within += 1
            if within == channels:
                pixel, within = pixel + 1, 0
        while True:
            offset, following, steps = following if following != none else 0, none, 0
            step = <Step*>memset(reserve(arena, part.widest * sizeof(Step)), 0, part.widest * sizeof(Step))
            for lane in range(lanes):
                k, used = tap[lane], 0
                while k < end[lane]:
                    at = part.index[k] * channels + channel[lane] - offset
                    if not 0 <= at < WINDOW_LANES:
                        following = min(following, at + offset)
                        break
                    step[used].weights[lane] = part.weight[k]
                    for word in range(WORDS_PER_LANE):
                        step[used].pattern[lane * WORDS_PER_LANE + word] = at * WORDS_PER_LANE + word
                    k, used = k + 1, used + 1
                tap[lane], steps = k, max(steps, used)
            visits[count] = Visit(<Step*>take(arena, steps * sizeof(Step)), offset, steps, following == none)
            count += 1
            if following == none:
                break
    plan.count = count
    plan.visits = <Visit*>memcpy(take(arena, count * sizeof(Visit)), visits, count * sizeof(Visit))
    return 0


cdef inline void permute_lines(
    const Permutes* plan, const real* lines, Py_ssize_t line_stride, real* targets, Py_ssize_t target_stride,
    bint finite
) noexcept nogil:
    cdef const Visit* visit = plan.visits
    cdef const Visit* end = visit + plan.count
    cdef const Step* step
    cdef Window[PERMUTED_LINES] windows
    cdef Vec[PERMUTED_LINES] sums
    cdef Vec pattern, weights, values
    cdef int j, _k
    for j in range(PERMUTED_LINES):
        sums[j] = vec_splat(0)
    while visit < end:
        for j in range(PERMUTED_LINES):
            windows[j] = window_load(lines + j * line_stride + visit.offset)
        step = visit.steps
        for _k in range(visit.step_count):
            pattern, weights = vec_load(step.pattern), vec_load(step.weights)
            for j in range(PERMUTED_LINES):
                values = window_permute(windows[j], pattern)
                sums[j] = vec_fma(values, weights, sums[j]) if finite else vec_fma_nonzero(values, weights, sums[j])
            step += 1
        if visit.ends_vector:
            for j in range(PERMUTED_LINES):
                vec_store(targets + j * target_stride, sums[j])
                sums[j] = vec_splat(0)
            targets += LANES
        visit += 1


cdef void filter_permuted(
    const Permutes* plan, const real* lines, Py_ssize_t line_stride, real* targets, Py_ssize_t target_stride,
    bint finite
) noexcept nogil:
    """Filter PERMUTED_LINES lines. If they are known to be `finite`, idle lanes need no masking."""
    if finite and WORDS_PER_LANE == 1:  # an idle lane of two words holds one word twice, which may spell a NaN
        permute_lines(plan, lines, line_stride, targets, target_stride, True)
    else:
        permute_lines(plan, lines, line_stride, targets, target_stride, False)
