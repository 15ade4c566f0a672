# Filtering across lines by permuting within registers, as visits.pxi plans. With few taps this beats
# transposing. The windows may come straight from the source, each summed from several rows on the way.

# The types that are read straight from the source. Others are mixed into lines first.
ctypedef fused common:
    uint8_t
    uint16_t
    float
    double

cdef enum:
    PERMUTED_LINES = 4  # lines that share each load of a step
    NEAR_BYTES = 512    # fetching this far along each row hides the latency of memory


# Line j is the sum over k of weights[j][k] * rows[j][k].
cdef struct Bundle:
    Py_ssize_t taps  # 0 stands for one tap of weight 1
    const char* rows[PERMUTED_LINES][MAX_PERMUTED_TAPS]
    real[PERMUTED_LINES][MAX_PERMUTED_TAPS] weights
    char* targets[PERMUTED_LINES]
    bint finishes    # the targets are result rows, of the same type as the source, and not lines
    Ahead ahead      # from what a visit reads and writes to what is worth fetching meanwhile


ctypedef void (*Permuter)(
    const Permutes* plan, const Bundle* bundle, Window window, const void* kind
) noexcept nogil


cdef inline void load_windows(
    Vec windows[PERMUTED_LINES][2], int vectors, const Bundle* bundle, Py_ssize_t taps, const common* _kind,
    Py_ssize_t x
) noexcept nogil:
    cdef const common* row
    cdef Vec weight
    cdef Py_ssize_t k
    cdef int j, v
    for j in range(PERMUTED_LINES):
        row = <const common*>bundle.rows[j][0] + x
        for v in range(vectors):
            windows[j][v] = widen(row + v * LANES)
            if taps:
                windows[j][v] = vec_mul(windows[j][v], vec_splat(bundle.weights[j][0]))
    for k in range(1, taps):
        for j in range(PERMUTED_LINES):
            row, weight = <const common*>bundle.rows[j][k] + x, vec_splat(bundle.weights[j][k])
            for v in range(vectors):
                windows[j][v] = vec_fma(widen(row + v * LANES), weight, windows[j][v])


cdef inline void weigh_windows(
    Vec* sums, Vec windows[PERMUTED_LINES][2], int vectors, const Step* steps, Py_ssize_t count
) noexcept nogil:
    cdef Vec pattern = vec_load(steps.pattern), weights = vec_load(steps.weights)
    cdef Py_ssize_t k
    cdef int j
    for j in range(PERMUTED_LINES):
        sums[j] = vec_mul(permute_window(windows[j], vectors, pattern), weights)
    for k in range(1, count):
        pattern, weights = vec_load(steps[k].pattern), vec_load(steps[k].weights)
        for j in range(PERMUTED_LINES):
            sums[j] = vec_fma(permute_window(windows[j], vectors, pattern), weights, sums[j])


cdef inline void weigh_bytes(
    Vec* sums, const Bundle* bundle, Py_ssize_t taps, Py_ssize_t x, const PairStep* steps, Py_ssize_t count
) noexcept nogil:
    """Each row is filtered first, and the rows are summed afterwards."""
    cdef Vec[PERMUTED_LINES] windows
    cdef Words[PERMUTED_LINES] totals
    cdef Vec words, pattern, weights, row
    cdef Py_ssize_t tap, k
    cdef int j
    for j in range(PERMUTED_LINES):
        sums[j] = vec_splat(0)
    for tap in range(max(taps, 1)):
        for j in range(PERMUTED_LINES):
            windows[j], totals[j] = vec_load(bundle.rows[j][tap] + x), words_zero()
        for k in range(count):
            words, pattern = vec_load(steps[k].words), vec_load(steps[k].pattern)
            weights = vec_load(steps[k].weights)
            for j in range(PERMUTED_LINES):
                totals[j] = add_chosen_pairs(totals[j], permute_words(windows[j], words), pattern, weights)
        for j in range(PERMUTED_LINES):
            row = words_to_reals(totals[j])
            sums[j] = vec_fma(row, vec_splat(bundle.weights[j][tap]), sums[j]) if taps else row


cdef inline void weigh_pixels(
    Vec* sums, const Bundle* bundle, Py_ssize_t taps, const common* kind, const Visit* visit, Py_ssize_t count
) noexcept nogil:
    cdef const PixelStep* steps = <const PixelStep*>visit.steps
    cdef Vec[PERMUTED_LINES][2] windows
    cdef Py_ssize_t k
    cdef int j
    for j in range(PERMUTED_LINES):
        sums[j] = vec_splat(0)
    for k in range(count):
        load_windows(windows, 1, bundle, taps, kind, visit.source + steps[k].offset)
        for j in range(PERMUTED_LINES):
            sums[j] = vec_fma(windows[j][0], vec_splat(steps[k].weight), sums[j])


cdef inline void store_visit(
    const Bundle* bundle, const Visit* visit, const Vec* sums, const common* _kind
) noexcept nogil:
    """In a line, lanes past the visit's outputs hold nothing of use. The next visit overwrites them."""
    cdef Py_ssize_t target = visit.target
    cdef uint32_t lanes = visit.lanes
    cdef common[PERMUTED_LINES * LANES] values
    cdef int j
    if HAS_PARTIAL_STORE and bundle.finishes:
        narrow(&values[0], sums)
        for j in range(PERMUTED_LINES):
            store_part(<common*>bundle.targets[j] + target, &values[j * LANES], sizeof(common), lanes)
    else:
        for j in range(PERMUTED_LINES):
            vec_store(<real*>bundle.targets[j] + target, sums[j])


cdef inline void fetch_sources(const Bundle* bundle, Py_ssize_t taps, Py_ssize_t offset) noexcept nogil:
    cdef Py_ssize_t k
    cdef int j
    for k in range(max(taps, 1)):
        for j in range(PERMUTED_LINES):
            prefetch_near(bundle.rows[j][k], offset)


cdef inline void fetch_along(
    const Bundle* bundle, const Visit* visit, const Visit* end, Window window, Py_ssize_t taps,
    Py_ssize_t steps, Py_ssize_t size
) noexcept nogil:
    """Fetch what a later visit will read and write."""
    cdef const Visit* later = visit + min(NEAR_BYTES // (LANES * size), end - 1 - visit)
    cdef Py_ssize_t k
    cdef int j
    if window != IN_PIXEL:
        for k in range(round_up(window_values(window) * size, CACHE_LINE) // CACHE_LINE):
            fetch_sources(bundle, taps, visit.source * size + bundle.ahead.source + k * CACHE_LINE)
    elif visit.target * size & (CACHE_LINE - 1) < LANES * size:  # the pixels between may not be read at all
        for k in range(steps):
            fetch_sources(bundle, taps, (later.source + (<const PixelStep*>later.steps)[k].offset) * size)
    else:
        return
    if bundle.finishes:
        for j in range(PERMUTED_LINES):
            prefetch_near(bundle.targets[j], visit.target * size + bundle.ahead.target)


cdef inline void permute_lines(
    const Permutes* plan, const Bundle* given, const common* kind, Window window, Py_ssize_t taps,
    Py_ssize_t steps
) noexcept nogil:
    cdef const Visit* visit = plan.visits
    cdef const Visit* end = visit + plan.count
    cdef Py_ssize_t k
    cdef int vectors = 2 if window == TWO_VECTORS else 1, j
    cdef Vec[PERMUTED_LINES][2] windows
    cdef Vec[PERMUTED_LINES] sums
    cdef Bundle bundle  # no store can change a copy, so it may stay in registers
    bundle.finishes, bundle.ahead = given.finishes, given.ahead
    for j in range(PERMUTED_LINES):
        bundle.targets[j], bundle.rows[j][0] = given.targets[j], given.rows[j][0]
        for k in range(taps):
            bundle.rows[j][k], bundle.weights[j][k] = given.rows[j][k], given.weights[j][k]
    while visit < end:
        if window == RAW_BYTES:
            weigh_bytes(sums, &bundle, taps, visit.source, <const PairStep*>visit.steps, steps)
        elif window == IN_PIXEL:
            weigh_pixels(sums, &bundle, taps, kind, visit, steps)
        else:
            load_windows(windows, vectors, &bundle, taps, kind, visit.source)
            weigh_windows(sums, windows, vectors, <const Step*>visit.steps, steps)
        if bundle.ahead.wanted:
            fetch_along(&bundle, visit, end, window, taps, steps, sizeof(common))
        store_visit(&bundle, visit, sums, kind)
        visit += 1


cdef inline void unroll_steps(
    const Permutes* plan, const Bundle* bundle, const common* kind, Window window, Py_ssize_t taps
) noexcept nogil:
    cdef int two_taps = 1 if window == RAW_BYTES else 2
    if plan.steps == two_taps:
        permute_lines(plan, bundle, kind, window, taps, two_taps)
    elif plan.steps == 2 * two_taps and window != IN_PIXEL:
        permute_lines(plan, bundle, kind, window, taps, 2 * two_taps)
    else:
        permute_lines(plan, bundle, kind, window, taps, plan.steps)


cdef inline void unroll_taps(
    const Permutes* plan, const Bundle* bundle, const common* kind, Window window
) noexcept nogil:
    if bundle.taps == 0:
        unroll_steps(plan, bundle, kind, window, 0)
    elif bundle.taps == 2:
        unroll_steps(plan, bundle, kind, window, 2)
    else:
        unroll_steps(plan, bundle, kind, window, bundle.taps)


cdef void permute(
    const Permutes* plan, const Bundle* bundle, Window window, const common* kind
) noexcept nogil:
    """Filter PERMUTED_LINES lines. A whole window must be readable in each row."""
    if common is uint8_t and HAS_BYTE_PAIRS and window == RAW_BYTES:
        unroll_taps(plan, bundle, kind, RAW_BYTES)
    elif window == IN_PIXEL:
        unroll_taps(plan, bundle, kind, IN_PIXEL)
    elif WINDOW_VECTORS == 2 and window == TWO_VECTORS:
        unroll_taps(plan, bundle, kind, TWO_VECTORS)
    else:
        unroll_taps(plan, bundle, kind, ONE_VECTOR)


cdef Permuter permuter(Sample kind) noexcept nogil:
    """NULL if this build does not read that type straight from the source."""
    if WINDOW_VECTORS == 0:
        return NULL
    if REAL_BYTES == 8:
        return <Permuter>permute[double] if kind == FLOAT64 else NULL
    if kind == UINT8:
        return <Permuter>permute[uint8_t]
    if kind == UINT16:
        return <Permuter>permute[uint16_t]
    return <Permuter>permute[float] if kind == FLOAT32 else NULL
