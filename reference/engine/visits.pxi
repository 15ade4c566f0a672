# Planning the permutes that filter across a line (permuting.pxi).
#
# A visit loads a window of the line, and computes as many consecutive outputs as have all their taps in it.
# Each step moves one tap of every lane into place, and weighs it:
#
#     window   x0 x1 x2 x3 x4 x5 x6 x7
#     step 0   x0 x1 x3 x4  *  weights
#     step 1   x1 x2 x4 x5  *  weights
#
# A window of bytes stays in integers, and each step takes two taps. Bytes move only within a group of 16, so
# the four words that a group needs are moved into it first:
#
#     window   x0 x1 x2 x3 | x4 x5 x6 x7 | x8 ...
#     step 0   x0 0 x1 0 | x1 0 x2 0 | x3 0 x4 0 | x4 0 x5 0  *  int16 weights, added in pairs
#
# A pixel of a vector or more has its channels in place already. Each step then loads a vector of one pixel.

cdef enum:
    MAX_PERMUTED_TAPS = 16
    WORDS_PER_LANE = REAL_BYTES // 4
    WORDS_PER_VECTOR = VECTOR_BYTES // 4
    REPEAT_VISITS = 3  # at whole ratios the steps repeat this often at most, for up to four channels
    ZERO_BYTE = 0x80   # in a pattern

cdef enum Window:
    ONE_VECTOR, TWO_VECTORS, RAW_BYTES, IN_PIXEL


cdef struct Step:
    int32_t[WORDS_PER_VECTOR] pattern
    real[LANES] weights


cdef struct PairStep:
    int32_t[WORDS_PER_VECTOR] words
    uint8_t[LANES][4] pattern
    int16_t[LANES][2] weights


cdef struct PixelStep:
    int32_t offset  # from the visit's source
    real weight


cdef struct Visit:
    int32_t source, target  # in values
    uint32_t lanes          # a bit for each that holds an output
    const char* steps


cdef struct Permutes:
    Py_ssize_t count, steps  # visits, and steps in each
    Visit* visits


# The taps of every output of a tile, padded to one width.
cdef struct Padded:
    Py_ssize_t width, channels
    int32_t* offsets  # in values
    real* weights
    int16_t* integers


# A value of a line.
cdef struct Place:
    Py_ssize_t pixel, channel


cdef inline Py_ssize_t window_values(Window window) noexcept nogil:
    return VECTOR_BYTES if window == RAW_BYTES else 2 * LANES if window == TWO_VECTORS else LANES


cdef inline void step_on(Place* place, Py_ssize_t channels) noexcept:
    cdef bint carries = place.channel + 1 == channels
    place.pixel, place.channel = place.pixel + carries, 0 if carries else place.channel + 1


cdef inline void pad_taps(
    int32_t* padded_index, real* padded_weights, Py_ssize_t width,
    const int32_t* bounds, const int32_t* index, const double* weights
) noexcept nogil:
    """Pad one output by halving its first tap again and again. That is exact, and unlike a zero weight it
    keeps an infinity from turning into NaN."""
    cdef Py_ssize_t first = bounds[0], padding = width - (bounds[1] - first), k
    for k in range(width):
        padded_index[k] = index[first + max(k - padding, 0)]
        padded_weights[k] = weights[first + max(k - padding, 0)]
    for k in range(padding, 0, -1):
        padded_weights[k] /= 2
        padded_weights[k - 1] = padded_weights[k]


cdef int pad_slice(Padded* taps, const Slice* part, Py_ssize_t channels, double unit, Arena* spare) except -1:
    """With a `unit`, the weights become integers, in pairs."""
    cdef Py_ssize_t width = round_up(part.widest, 2) if unit else part.widest, i, k, count
    taps.width, taps.channels = width, channels
    taps.offsets = <int32_t*>take(spare, part.outputs * width * sizeof(int32_t))
    taps.weights = <real*>take(spare, part.outputs * width * sizeof(real))
    taps.integers = <int16_t*>take_zeros(spare, part.outputs * width * sizeof(int16_t)) if unit else NULL
    for i in range(part.outputs):
        k, count = i * width, part.bounds[i + 1] - part.bounds[i]
        pad_taps(taps.offsets + k, taps.weights + k, width, part.bounds + i, part.index, part.weight)
        if unit:
            quantise(taps.integers + k + width - count, part.weight + part.bounds[i], count, unit)
    for k in range(part.outputs * width):
        taps.offsets[k] *= channels
    return 0


cdef int plan_permutes(
    Permutes* plan, const Slice* part, Py_ssize_t channels, Window window, double unit,
    Arena* arena, Arena* spare
) except -1:
    """Every output must have a tap, and its taps must fit in one window."""
    cdef Py_ssize_t values = part.outputs * channels, reach = window_values(window), done = 0, count = 0
    cdef Py_ssize_t last_window = max(part.inputs * channels - reach, 0), lanes, i
    cdef Visit* visits = <Visit*>take(spare, values * sizeof(Visit))
    cdef Span* spans = <Span*>take(spare, part.outputs * sizeof(Span))
    cdef char* steps = NULL
    cdef int32_t low = 0
    cdef Place place
    cdef Padded taps
    pad_slice(&taps, part, channels, unit, spare)
    if window == IN_PIXEL:
        return plan_pixel_visits(plan, &taps, part.outputs, arena)
    for i in range(part.outputs):
        spans[i] = inputs_read(part, i, i + 1)
    plan.steps = taps.width // 2 if window == RAW_BYTES else taps.width
    cdef Py_ssize_t size = plan.steps * (sizeof(PairStep) if window == RAW_BYTES else sizeof(Step))
    while done < values:
        place = Place(<int32_t>done // <int32_t>channels, <int32_t>done % <int32_t>channels)
        lanes = lanes_within(&low, spans, place, channels, min(values - done, LANES), reach)
        low = min(low, last_window)
        if steps == NULL:
            steps = <char*>take(arena, size)
        memset(steps, 0, size)
        if window == RAW_BYTES:
            lanes = fill_pair_steps(<PairStep*>steps, &taps, place, lanes, low)
        else:
            fill_steps(<Step*>steps, &taps, place, lanes, low)
        visits[count] = Visit(low, done, (1 << lanes) - 1, known_steps(visits, count, steps, size))
        if visits[count].steps == steps:
            steps = NULL
        done, count = done + lanes, count + 1
    plan.count = count
    plan.visits = <Visit*>memcpy(take(arena, count * sizeof(Visit)), visits, count * sizeof(Visit))
    return 0


cdef int plan_pixel_visits(Permutes* plan, const Padded* taps, Py_ssize_t outputs, Arena* arena) except -1:
    cdef Py_ssize_t channels = taps.channels, vectors = round_up(channels, LANES) // LANES, channel, i, k
    cdef PixelStep* steps = <PixelStep*>take(arena, outputs * taps.width * sizeof(PixelStep))
    cdef const int32_t* offsets = taps.offsets
    plan.count, plan.steps = outputs * vectors, taps.width
    plan.visits = <Visit*>take(arena, plan.count * sizeof(Visit))
    for i in range(outputs):
        for k in range(taps.width):
            steps[k] = PixelStep(offsets[k] - offsets[0], taps.weights[i * taps.width + k])
        for k in range(vectors):
            channel = min(k * LANES, channels - LANES)
            plan.visits[i * vectors + k] = Visit(
                offsets[0] + channel, i * channels + channel, (1 << LANES) - 1, <char*>steps
            )
        steps, offsets = steps + taps.width, offsets + taps.width
    return 0


cdef inline Py_ssize_t lanes_within(
    int32_t* start, const Span* spans, Place place, Py_ssize_t channels, Py_ssize_t most, Py_ssize_t reach
) noexcept:
    """How many values from `place` on have their taps in one window, and where that starts."""
    cdef Py_ssize_t lanes, low = 1 << 40, high = 0
    for lanes in range(most):
        low = min(low, spans[place.pixel].low * channels + place.channel)
        high = max(high, spans[place.pixel].high * channels + place.channel)
        if high - low >= reach:
            return lanes
        start[0] = low
        step_on(&place, channels)
    return most


cdef inline const char* known_steps(
    const Visit* visits, Py_ssize_t count, const char* steps, Py_ssize_t size
) noexcept:
    """The same steps as a recent visit holds them, so that they take less of the cache, or else `steps`."""
    cdef Py_ssize_t i
    for i in range(max(count - REPEAT_VISITS, 0), count):
        if memcmp(visits[i].steps, steps, size) == 0:
            return visits[i].steps
    return steps


cdef void fill_steps(Step* steps, const Padded* taps, Place place, Py_ssize_t lanes, int32_t low) noexcept:
    cdef Py_ssize_t width = taps.width, channels = taps.channels, lane, k, word
    cdef const int32_t* offsets
    cdef const real* weights
    for lane in range(lanes):
        offsets, weights = taps.offsets + place.pixel * width, taps.weights + place.pixel * width
        for k in range(width):
            steps[k].weights[lane] = weights[k]
            for word in range(WORDS_PER_LANE):
                steps[k].pattern[lane * WORDS_PER_LANE + word] = (
                    (offsets[k] + place.channel - low) * WORDS_PER_LANE + word
                )
        step_on(&place, channels)


cdef Py_ssize_t fill_pair_steps(
    PairStep* steps, const Padded* taps, Place first, Py_ssize_t lanes, int32_t low
) noexcept:
    """Returns how many lanes were filled: fewer than `lanes` if a group would need a fifth word."""
    cdef Py_ssize_t width = taps.width, channels = taps.channels, lane, k, half, tap, at, used = 0
    cdef uint8_t[WORDS_PER_VECTOR] slots  # for each word of the window, its place in the group
    cdef uint32_t held = 0                # the words that have one, as bits
    cdef Place place
    for k in range(width // 2):
        place = first
        for lane in range(lanes):
            if lane & 3 == 0:
                held = used = 0
            tap = place.pixel * width + 2 * k
            for half in range(2):
                at = taps.offsets[tap + half] + place.channel - low
                if not held >> (at >> 2) & 1:
                    if used == 4:
                        return fill_pair_steps(steps, taps, first, lane, low)
                    steps[k].words[(lane & -4) + used], slots[at >> 2] = at >> 2, used
                    held, used = held | 1 << (at >> 2), used + 1
                steps[k].pattern[lane][2 * half] = 4 * slots[at >> 2] + (at & 3)
                steps[k].pattern[lane][2 * half + 1] = ZERO_BYTE
                steps[k].weights[lane][half] = taps.integers[tap + half]
            step_on(&place, channels)
    return lanes
