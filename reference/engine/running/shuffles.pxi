# The horizontal pass by shuffles, on GROUP_LINES lines at once. If it is direct, what it loads comes
# straight from the source, summed from several rows on the way.

# The types that are read straight from the source. Others go through the pre-pass first.
ctypedef fused loadable:
    uint8_t
    uint16_t
    float
    double


# Line j is the sum over k of weights[j][k] * rows[j][k].
cdef struct RowGroup:
    Py_ssize_t taps  # 0 stands for one tap of weight 1
    const char* rows[GROUP_LINES][MAX_SHUFFLED_TAPS]
    real[GROUP_LINES][MAX_SHUFFLED_TAPS] weights
    char* targets[GROUP_LINES]
    bint fused       # the targets are result rows, of the same type as the source, and not lines
    Prefetch ahead


cdef inline void load_vectors(
    Vec loaded[GROUP_LINES][2], int vectors, const RowGroup* group, Py_ssize_t taps, const loadable* _typed,
    Py_ssize_t x
) noexcept nogil:
    cdef const loadable* row
    cdef Vec weight
    cdef Py_ssize_t k
    cdef int j, v
    for j in range(GROUP_LINES):
        row = <const loadable*>group.rows[j][0] + x
        for v in range(vectors):
            loaded[j][v] = widen(row + v * LANES)
            if taps:
                loaded[j][v] = vec_mul(loaded[j][v], vec_splat(group.weights[j][0]))
    for k in range(1, taps):
        for j in range(GROUP_LINES):
            row, weight = <const loadable*>group.rows[j][k] + x, vec_splat(group.weights[j][k])
            for v in range(vectors):
                loaded[j][v] = vec_fma(widen(row + v * LANES), weight, loaded[j][v])


cdef inline void weigh_vectors(
    Vec* sums, Vec loaded[GROUP_LINES][2], int vectors, const Step* steps, Py_ssize_t count
) noexcept nogil:
    cdef Vec pattern = vec_load(steps.pattern), weights = vec_load(steps.weights)
    cdef Py_ssize_t k
    cdef int j
    for j in range(GROUP_LINES):
        sums[j] = vec_mul(permute_window(loaded[j], vectors, pattern), weights)
    for k in range(1, count):
        pattern, weights = vec_load(steps[k].pattern), vec_load(steps[k].weights)
        for j in range(GROUP_LINES):
            sums[j] = vec_fma(permute_window(loaded[j], vectors, pattern), weights, sums[j])


cdef inline void weigh_bytes(
    Vec* sums, const RowGroup* group, Py_ssize_t taps, Py_ssize_t x, const PairStep* steps, Py_ssize_t count
) noexcept nogil:
    """Filter each row in integers, and then sum the rows."""
    cdef Vec[GROUP_LINES] loaded
    cdef Words[GROUP_LINES] totals
    cdef Vec words, pattern, weights, row
    cdef Py_ssize_t tap, k
    cdef int j
    for j in range(GROUP_LINES):
        sums[j] = vec_splat(0)
    for tap in range(max(taps, 1)):
        for j in range(GROUP_LINES):
            loaded[j] = vec_load(group.rows[j][tap] + x)
            totals[j] = words_zero()
        for k in range(count):
            words, pattern = vec_load(steps[k].words), vec_load(steps[k].pattern)
            weights = vec_load(steps[k].weights)
            for j in range(GROUP_LINES):
                totals[j] = add_chosen_pairs(totals[j], permute_words(loaded[j], words), pattern, weights)
        for j in range(GROUP_LINES):
            row = words_to_reals(totals[j])
            sums[j] = vec_fma(row, vec_splat(group.weights[j][tap]), sums[j]) if taps else row


cdef inline void weigh_pixels(
    Vec* sums, const RowGroup* group, Py_ssize_t taps, const loadable* typed, const Window* window,
    Py_ssize_t count
) noexcept nogil:
    cdef const PixelStep* steps = <const PixelStep*>window.steps
    cdef Vec[GROUP_LINES][2] loaded
    cdef Py_ssize_t k
    cdef int j
    for j in range(GROUP_LINES):
        sums[j] = vec_splat(0)
    for k in range(count):
        load_vectors(loaded, 1, group, taps, typed, window.source + steps[k].offset)
        for j in range(GROUP_LINES):
            sums[j] = vec_fma(loaded[j][0], vec_splat(steps[k].weight), sums[j])


cdef inline void store_window(
    const RowGroup* group, const Window* window, const Vec* sums, const loadable* _typed
) noexcept nogil:
    """Store the window's outputs. In a line, the lanes past them are stored too, and later overwritten."""
    cdef Py_ssize_t target = window.target
    cdef uint32_t lanes = window.lanes
    cdef loadable[GROUP_LINES * LANES] values
    cdef int j
    if HAS_PARTIAL_STORE and group.fused:
        narrow(&values[0], sums)
        for j in range(GROUP_LINES):
            store_part(<loadable*>group.targets[j] + target, &values[j * LANES], sizeof(loadable), lanes)
    else:
        for j in range(GROUP_LINES):
            vec_store(<real*>group.targets[j] + target, sums[j])


cdef inline void prefetch_sources(const RowGroup* group, Py_ssize_t taps, Py_ssize_t offset) noexcept nogil:
    cdef Py_ssize_t k
    cdef int j
    for k in range(max(taps, 1)):
        for j in range(GROUP_LINES):
            prefetch_l1(group.rows[j][k], offset)


cdef inline void prefetch_along(
    const RowGroup* group, const Window* window, const Window* end, WindowKind kind, Py_ssize_t taps,
    Py_ssize_t steps, Py_ssize_t size
) noexcept nogil:
    """Fetch what a later window will read and write."""
    cdef const Window* later = window + min(NEAR_BYTES // (LANES * size), end - 1 - window)
    cdef Py_ssize_t k
    cdef int j
    if kind != IN_PIXEL:
        for k in range(round_up(window_values(kind) * size, CACHE_LINE) // CACHE_LINE):
            prefetch_sources(group, taps, window.source * size + group.ahead.source + k * CACHE_LINE)
    elif window.target * size & (CACHE_LINE - 1) < LANES * size:  # the pixels between may not be read at all
        for k in range(steps):
            prefetch_sources(group, taps, (later.source + (<const PixelStep*>later.steps)[k].offset) * size)
    else:
        return
    if group.fused:
        for j in range(GROUP_LINES):
            prefetch_l1(group.targets[j], window.target * size + group.ahead.target)


cdef inline void shuffle_lines(
    const ShufflePlan* plan, const RowGroup* given, const loadable* typed, WindowKind kind, Py_ssize_t taps,
    Py_ssize_t steps
) noexcept nogil:
    cdef const Window* window = plan.windows
    cdef const Window* end = window + plan.count
    cdef Py_ssize_t k
    cdef int vectors = 2 if kind == TWO_VECTORS else 1, j
    cdef Vec[GROUP_LINES][2] loaded
    cdef Vec[GROUP_LINES] sums
    cdef RowGroup group  # no store can change a copy, so it may stay in registers
    group.fused = given.fused
    group.ahead = given.ahead
    for j in range(GROUP_LINES):
        group.targets[j], group.rows[j][0] = given.targets[j], given.rows[j][0]
        for k in range(taps):
            group.rows[j][k], group.weights[j][k] = given.rows[j][k], given.weights[j][k]
    while window < end:
        if kind == RAW_BYTES:
            weigh_bytes(sums, &group, taps, window.source, <const PairStep*>window.steps, steps)
        elif kind == IN_PIXEL:
            weigh_pixels(sums, &group, taps, typed, window, steps)
        else:
            load_vectors(loaded, vectors, &group, taps, typed, window.source)
            weigh_vectors(sums, loaded, vectors, <const Step*>window.steps, steps)
        if group.ahead.level:
            prefetch_along(&group, window, end, kind, taps, steps, sizeof(loadable))
        store_window(&group, window, sums, typed)
        window += 1


cdef inline void unroll_steps(
    const ShufflePlan* plan, const RowGroup* group, const loadable* typed, WindowKind kind, Py_ssize_t taps
) noexcept nogil:
    """Call the loop with a constant number of steps if it is a usual one, so that they are unrolled."""
    cdef int two_taps = 1 if kind == RAW_BYTES else 2
    if plan.steps == two_taps:
        shuffle_lines(plan, group, typed, kind, taps, two_taps)
    elif plan.steps == 2 * two_taps and kind != IN_PIXEL:
        shuffle_lines(plan, group, typed, kind, taps, 2 * two_taps)
    else:
        shuffle_lines(plan, group, typed, kind, taps, plan.steps)


cdef inline void unroll_taps(
    const ShufflePlan* plan, const RowGroup* group, const loadable* typed, WindowKind kind
) noexcept nogil:
    """Do the same for the number of rows that are summed."""
    if group.taps == 0:
        unroll_steps(plan, group, typed, kind, 0)
    elif group.taps == 2:
        unroll_steps(plan, group, typed, kind, 2)
    else:
        unroll_steps(plan, group, typed, kind, group.taps)


cdef void shuffle_group(
    const ShufflePlan* plan, const RowGroup* group, WindowKind kind, const loadable* typed
) noexcept nogil:
    """Filter GROUP_LINES lines. A whole window must be readable in each row."""
    if loadable is uint8_t and HAS_BYTE_PAIRS and kind == RAW_BYTES:
        unroll_taps(plan, group, typed, RAW_BYTES)
    elif kind == IN_PIXEL:
        unroll_taps(plan, group, typed, IN_PIXEL)
    elif WINDOW_VECTORS == 2 and kind == TWO_VECTORS:
        unroll_taps(plan, group, typed, TWO_VECTORS)
    else:
        unroll_taps(plan, group, typed, ONE_VECTOR)


cdef ShuffleFilter shuffle_filter(Sample source_type) noexcept nogil:
    """Return the pass that reads this type, or NULL if this build has none."""
    if WINDOW_VECTORS == 0:
        return NULL
    if REAL_BYTES == 8:
        return <ShuffleFilter>shuffle_group[double] if source_type == FLOAT64 else NULL
    if source_type == UINT8:
        return <ShuffleFilter>shuffle_group[uint8_t]
    if source_type == UINT16:
        return <ShuffleFilter>shuffle_group[uint16_t]
    return <ShuffleFilter>shuffle_group[float] if source_type == FLOAT32 else NULL
