# Planning a horizontal pass by shuffles within registers. With few taps this beats transposing.
#
# The pass loads a *window* of the line, and computes as many consecutive outputs as have all their taps in
# it. Each *step* moves one tap of every lane into place, and weighs it:
#
#     window   x0 x1 x2 x3 x4 x5 x6 x7
#     step 0   x0 x1 x3 x4  *  weights
#     step 1   x1 x2 x4 x5  *  weights
#
# A window of RAW_BYTES stays in integers, and each step takes two taps. Bytes move only within a group of 16,
# so the four words that a group needs are moved into it first:
#
#     window   x0 x1 x2 x3 | x4 x5 x6 x7 | x8 ...
#     step 0   x0 0 x1 0 | x1 0 x2 0 | x3 0 x4 0 | x4 0 x5 0  *  int16 weights, added in pairs
#
# A pixel of a vector or more has its channels in place already. Each step then loads a vector IN_PIXEL.

cdef enum:
    MAX_SHUFFLED_TAPS = 16
    GROUP_LINES = 4     # lines that share each load of a step
    WORDS_PER_LANE = REAL_BYTES // 4
    WORDS_PER_VECTOR = VECTOR_BYTES // 4
    REPEAT_WINDOWS = 3  # at whole ratios the steps repeat this often at most, for up to four channels
    ZERO_BYTE = 0x80    # in a pattern


cdef struct Step:
    int32_t[WORDS_PER_VECTOR] pattern
    real[LANES] weights


cdef struct PairStep:
    int32_t[WORDS_PER_VECTOR] words
    uint8_t[LANES][4] pattern
    int16_t[LANES][2] weights


cdef struct PixelStep:
    int32_t offset  # from the window's source
    real weight


cdef struct Window:
    int32_t source, target  # in values
    uint32_t lanes          # a bit for each that holds an output
    const char* steps       # Steps, PairSteps or PixelSteps, by the WindowKind


cdef struct ShufflePlan:
    Py_ssize_t count, steps  # windows, and steps in each
    Window* windows


# Keeps one copy of steps that recur, so that they take less of the cache.
cdef struct SharedSteps:
    Py_ssize_t size, count  # the bytes of one window's steps, and the windows so far
    char* blank             # the steps that are being filled, or NULL if the last were kept
    const char* recent[REPEAT_WINDOWS]


# The taps of every output of a slice, padded to one width.
cdef struct PaddedTaps:
    Py_ssize_t width, channels
    int32_t* offsets  # in values
    real* weights
    int16_t* integers


# Where a value lies in a line.
cdef struct Position:
    Py_ssize_t pixel, channel


cdef inline Py_ssize_t window_values(WindowKind kind) noexcept nogil:
    return VECTOR_BYTES if kind == RAW_BYTES else 2 * LANES if kind == TWO_VECTORS else LANES


cdef inline void next_value(Position* position, Py_ssize_t channels) noexcept:
    cdef bint carry = position.channel + 1 == channels
    position.pixel += carry
    position.channel = 0 if carry else position.channel + 1


cdef inline void pad_taps(
    int32_t* padded_index, real* padded_weights, Py_ssize_t width,
    const int32_t* bounds, const int32_t* index, const double* weights
) noexcept nogil:
    """Pad one output by halving its first tap again and again.

    That is exact, and unlike a zero weight it keeps an infinity from turning into NaN.
    """
    cdef Py_ssize_t first = bounds[0], padding = width - (bounds[1] - first), k
    for k in range(width):
        padded_index[k] = index[first + max(k - padding, 0)]
        padded_weights[k] = weights[first + max(k - padding, 0)]
    for k in range(padding, 0, -1):
        padded_weights[k] /= 2
        padded_weights[k - 1] = padded_weights[k]


cdef int pad_slice(
    PaddedTaps* taps, const Slice* part, Py_ssize_t channels, double weight_scale, Arena* arena
) except -1:
    """Pad every output. With a `weight_scale`, the weights also become integers, in pairs."""
    cdef Py_ssize_t width = round_up(part.widest, 2) if weight_scale else part.widest, i, k, count
    cdef Py_ssize_t total = part.outputs * width
    taps.width = width
    taps.channels = channels
    taps.offsets = <int32_t*>allocate(arena, total * sizeof(int32_t))
    taps.weights = <real*>allocate(arena, total * sizeof(real))
    taps.integers = <int16_t*>allocate_zeros(arena, total * sizeof(int16_t)) if weight_scale else NULL
    for i in range(part.outputs):
        k = i * width
        count = part.bounds[i + 1] - part.bounds[i]
        pad_taps(taps.offsets + k, taps.weights + k, width, part.bounds + i, part.index, part.weight)
        if weight_scale:
            quantise(taps.integers + k + width - count, part.weight + part.bounds[i], count, weight_scale)
    for k in range(total):
        taps.offsets[k] *= channels
    return 0


cdef int plan_shuffles(
    ShufflePlan* plan, const Slice* part, Py_ssize_t channels, WindowKind kind, double weight_scale,
    Arena* arena, Arena* temporary
) except -1:
    """Cover the slice's outputs with windows. Every output must have a tap, and its taps must fit in one."""
    cdef Py_ssize_t values = part.outputs * channels, reach = window_values(kind), done = 0, count = 0
    cdef Py_ssize_t last_window = max(part.inputs * channels - reach, 0), lanes, i
    cdef Window* windows = <Window*>allocate(temporary, values * sizeof(Window))
    cdef Span* spans = <Span*>allocate(temporary, part.outputs * sizeof(Span))
    cdef char* steps
    cdef int32_t low = 0
    cdef Position position
    cdef PaddedTaps taps
    pad_slice(&taps, part, channels, weight_scale, temporary)
    if kind == IN_PIXEL:
        return plan_pixel_windows(plan, &taps, part.outputs, arena)
    for i in range(part.outputs):
        spans[i] = inputs_read(part, i, i + 1)
    plan.steps = taps.width // 2 if kind == RAW_BYTES else taps.width
    cdef Py_ssize_t size = plan.steps * (sizeof(PairStep) if kind == RAW_BYTES else sizeof(Step))
    cdef SharedSteps shared = new_shared_steps(size)
    while done < values:
        position = Position(<int32_t>done // <int32_t>channels, <int32_t>done % <int32_t>channels)
        lanes = lanes_within(&low, spans, position, channels, min(values - done, LANES), reach)
        low = min(low, last_window)
        steps = blank_steps(&shared, arena)
        if kind == RAW_BYTES:
            lanes = fill_pair_steps(<PairStep*>steps, &taps, position, lanes, low)
        else:
            fill_steps(<Step*>steps, &taps, position, lanes, low)
        windows[count] = Window(low, done, (1 << lanes) - 1, share_steps(&shared))
        done += lanes
        count += 1
    plan.count = count
    plan.windows = <Window*>copy_into(arena, windows, count * sizeof(Window))
    return 0


cdef int plan_pixel_windows(
    ShufflePlan* plan, const PaddedTaps* taps, Py_ssize_t outputs, Arena* arena
) except -1:
    cdef Py_ssize_t channels = taps.channels, vectors = round_up(channels, LANES) // LANES, channel, i, k
    cdef PixelStep* steps = <PixelStep*>allocate(arena, outputs * taps.width * sizeof(PixelStep))
    cdef const int32_t* offsets = taps.offsets
    plan.count = outputs * vectors
    plan.steps = taps.width
    plan.windows = <Window*>allocate(arena, plan.count * sizeof(Window))
    for i in range(outputs):
        for k in range(taps.width):
            steps[k] = PixelStep(offsets[k] - offsets[0], taps.weights[i * taps.width + k])
        for k in range(vectors):
            channel = min(k * LANES, channels - LANES)
            plan.windows[i * vectors + k] = Window(
                offsets[0] + channel, i * channels + channel, (1 << LANES) - 1, <char*>steps
            )
        steps += taps.width
        offsets += taps.width
    return 0


cdef inline Py_ssize_t lanes_within(
    int32_t* start, const Span* spans, Position position, Py_ssize_t channels, Py_ssize_t most,
    Py_ssize_t reach
) noexcept:
    """Count the values from `position` on whose taps lie in one window, and set where that starts."""
    cdef Py_ssize_t lanes, low = 1 << 40, high = 0
    for lanes in range(most):
        low = min(low, spans[position.pixel].low * channels + position.channel)
        high = max(high, spans[position.pixel].high * channels + position.channel)
        if high - low >= reach:
            return lanes
        start[0] = low
        next_value(&position, channels)
    return most


cdef inline SharedSteps new_shared_steps(Py_ssize_t size) noexcept:
    cdef SharedSteps shared
    memset(&shared, 0, sizeof(shared))
    shared.size = size
    return shared


cdef inline char* blank_steps(SharedSteps* shared, Arena* arena) except NULL:
    if shared.blank == NULL:
        shared.blank = <char*>allocate(arena, shared.size)
    return <char*>memset(shared.blank, 0, shared.size)


cdef inline const char* share_steps(SharedSteps* shared) noexcept:
    """Return a recent window's copy of the steps that were just filled, or else keep those."""
    cdef const char* steps = shared.blank
    cdef Py_ssize_t i
    for i in range(min(shared.count, REPEAT_WINDOWS)):
        if memcmp(shared.recent[i], steps, shared.size) == 0:
            steps = shared.recent[i]
            break
    else:
        shared.blank = NULL
    shared.recent[shared.count % REPEAT_WINDOWS] = steps
    shared.count += 1
    return steps


cdef void fill_steps(
    Step* steps, const PaddedTaps* taps, Position position, Py_ssize_t lanes, int32_t low
) noexcept:
    cdef Py_ssize_t width = taps.width, channels = taps.channels, lane, k, word
    cdef const int32_t* offsets
    cdef const real* weights
    for lane in range(lanes):
        offsets = taps.offsets + position.pixel * width
        weights = taps.weights + position.pixel * width
        for k in range(width):
            steps[k].weights[lane] = weights[k]
            for word in range(WORDS_PER_LANE):
                steps[k].pattern[lane * WORDS_PER_LANE + word] = (
                    (offsets[k] + position.channel - low) * WORDS_PER_LANE + word
                )
        next_value(&position, channels)


cdef Py_ssize_t fill_pair_steps(
    PairStep* steps, const PaddedTaps* taps, Position first, Py_ssize_t lanes, int32_t low
) noexcept:
    """Fill the steps, and return for how many lanes: under `lanes` if a group would need a fifth word."""
    cdef Py_ssize_t width = taps.width, channels = taps.channels, lane, k, half, tap, at, word, used = 0
    cdef uint8_t[WORDS_PER_VECTOR] slots  # for each word of the window, its place in the group
    cdef uint32_t placed = 0              # the words that have one, as bits
    cdef Position position
    for k in range(width // 2):
        position = first
        for lane in range(lanes):
            if lane & 3 == 0:
                placed = used = 0
            tap = position.pixel * width + 2 * k
            for half in range(2):
                at = taps.offsets[tap + half] + position.channel - low
                word = at >> 2
                if not placed >> word & 1:
                    if used == 4:
                        return fill_pair_steps(steps, taps, first, lane, low)
                    steps[k].words[(lane & -4) + used] = word
                    slots[word] = used
                    placed |= 1 << word
                    used += 1
                steps[k].pattern[lane][2 * half] = 4 * slots[word] + (at & 3)
                steps[k].pattern[lane][2 * half + 1] = ZERO_BYTE
                steps[k].weights[lane][half] = taps.integers[tap + half]
            next_value(&position, channels)
    return lanes
