# Choosing the order of the passes and the way to filter across, from estimates in processor cycles.
# The constants are fitted to timings of every choice on random cases, on a Skylake Xeon.

cdef enum Method:
    UNCHANGED, BY_PIXEL, TRANSPOSED, PERMUTED

cdef enum:
    ROW_CYCLES = 25                 # setting up one row of a vertical pass
    PLANNING_LINES = 40             # planning permutes takes as long as running them on this many lines
    MAX_PERMUTED_OUTPUTS = 1 << 16  # beyond this the steps take more memory than the lines they serve

cdef double SPARSE = 0.4  # if taps read less than this share of a row, picking them out first is cheaper


cdef struct Choice:
    Method method
    Window window  # PERMUTED
    bint direct    # PERMUTED, from source rows and not from lines
    double cycles


cdef inline Py_ssize_t lines_together(Method method) noexcept nogil:
    return LANES if method == TRANSPOSED else PERMUTED_LINES if method == PERMUTED else 1


cdef inline double mean_taps(const Table* table) noexcept:
    return <double>table.bounds[table.target] / table.target


cdef inline double span_of(const Table* table) noexcept:
    return max(table.highest - table.lowest + 1, 1)


cdef inline double rows_read(const Table* table) noexcept:
    """For each output, on average, leaving out those that the output before has read."""
    return 1 if table == NULL else min(span_of(table), table.bounds[table.target]) / table.target


cdef inline bint is_sparse(const Table* table) noexcept:
    return table != NULL and table.bounds[table.target] < SPARSE * span_of(table)


cdef inline double pixels_spanned(const Axis* axis) noexcept:
    return axis.length if axis.table == NULL else span_of(axis.table)


cdef double pixels_read(const Axis* axis) noexcept:
    """The length of a whole line before it is filtered across."""
    return max(axis.table.bounds[axis.length], 1) if is_sparse(axis.table) else pixels_spanned(axis)


cdef inline void consider(Choice* best, Choice other) noexcept:
    if other.cycles < best.cycles:
        best[0] = other


cdef double visit_cycles(const Task* task, Window window, double taps, bint direct) noexcept:
    """For one line, which is the sum of `taps` rows."""
    cdef Py_ssize_t widest = task.across.table.widest
    if window == RAW_BYTES:
        return 1.2 + max(taps, 1) * (1.0 + 2.4 * ((widest + 1) // 2))
    cdef double loading = (1.8 if direct and task.source_size < 4 else 1.1) * max(taps, 0.8)
    if window == IN_PIXEL:
        return 1.2 + widest * (loading + 0.3)
    return 1.2 + 1.3 * widest + (2 if window == TWO_VECTORS else 1) * loading


cdef inline bint is_packed(const Task* task) noexcept:
    """Whether the source's rows can be read as they are."""
    return not task.swapped and task.run_count == 1 and task.across.source_stride == task.run_bytes


cdef double lanes_filled(const Task* task, Window window) noexcept:
    """By a visit, on average. 0 if the window will not do."""
    cdef const Table* table = task.across.table
    cdef double channels = task.channels, ratio = pixels_read(&task.across) / table.target
    if window == IN_PIXEL:
        if channels < LANES or not is_packed(task) or max(span_of(table), table.target) * channels > 1 << 30:
            return 0
        return channels / ceil(channels / LANES)
    # What is left of a window for the outputs' first taps, once their later ones have room.
    cdef double room = window_values(window) - (max(table.reach, table.widest) - 1) * channels
    if room < channels:
        return 0
    cdef double lanes = min(channels + (room - channels) / ratio, <double>LANES)
    # Four lanes get four words, and more than 13 bytes may lie in five.
    cdef double group_bytes = ratio * channels * ceil(3 / channels) + channels + 1
    if window == RAW_BYTES and group_bytes > 13 and task.channels != 2 and task.channels % 4:
        return min(lanes, 4.0)
    return lanes


cdef double cost_permuted(const Task* task, double lines, Window window, double taps, bint direct) noexcept:
    cdef const Table* table = task.across.table
    cdef double lanes = lanes_filled(task, window)
    if lanes == 0 or table.narrowest == 0 or table.widest > MAX_PERMUTED_TAPS:
        return INFINITY
    if lines < PERMUTED_LINES or table.target > MAX_PERMUTED_OUTPUTS:
        return INFINITY
    cdef double visits = ceil(table.target * task.channels / lanes)
    lines = ceil(lines / PERMUTED_LINES) * PERMUTED_LINES + (0 if task.reused else PLANNING_LINES)
    return lines * (8 + visits * visit_cycles(task, window, taps, direct))


cdef Choice cost_across(const Task* task, double lines) noexcept:
    """The cheapest way to filter this many lines, once they have been mixed."""
    if task.across.table == NULL:
        return Choice(UNCHANGED, ONE_VECTOR, False, 0)
    cdef double channels = task.channels, taps = task.across.table.widest, outputs = task.across.length
    cdef double vectors = ceil(channels / LANES), per_shuffle = 4.2 if VECTOR_BYTES == 64 else 2.5
    cdef double cycles = lines * outputs * (taps * (1 + 0.6 * vectors) + vectors)
    cdef Choice best = Choice(BY_PIXEL, ONE_VECTOR, False, cycles)
    cdef double transposing = (pixels_read(&task.across) + outputs) * channels * per_shuffle
    cdef double filtering = outputs * (taps * (1 + 0.5 * channels) + channels)
    cdef int window
    if channels < LANES:
        cycles = ceil(lines / LANES) * (transposing + filtering)
        consider(&best, Choice(TRANSPOSED, ONE_VECTOR, False, cycles))
    for window in range(WINDOW_VECTORS):
        cycles = cost_permuted(task, lines, <Window>window, 0, False)
        consider(&best, Choice(PERMUTED, <Window>window, False, cycles))
    return best


cdef Choice cost_direct(const Task* task, const Table* early, double lines, double picking) noexcept:
    """The cheapest way to make this many lines without mixing them first."""
    cdef Py_ssize_t taps = 0 if early == NULL else early.widest
    cdef Choice best = Choice(PERMUTED, ONE_VECTOR, True, INFINITY)
    cdef double cycles
    cdef int window
    if task.across.table == NULL or task.premultiply or permuter(task.source_type) == NULL:
        return best
    if early != NULL and (early.narrowest == 0 or taps > MAX_PERMUTED_TAPS):
        return best
    for window in range(IN_PIXEL + 1):
        if window < WINDOW_VECTORS or window == IN_PIXEL or (window == RAW_BYTES and unit_across(task)):
            cycles = cost_permuted(task, lines, <Window>window, taps, True) + lines * (10 + 6 * taps)
            consider(&best, Choice(PERMUTED, <Window>window, True, cycles + picking * (window != IN_PIXEL)))
    return best


cdef inline bint direct_finishes(const Task* task, const Table* early, const Table* late) noexcept:
    """Whether permuting straight from the source could also write straight to the result."""
    return HAS_PARTIAL_STORE and task.source_type == task.result_type and early != NULL and late == NULL


cdef Choice cost_of_order(const Task* task, const Table* early, const Table* late, double rows) noexcept:
    """For `rows` result rows, with these tables (or NULL) before and after the pass across."""
    cdef double lines = rows * rows_read(late), picking = 0
    cdef double early_taps = 1 if early == NULL else mean_taps(early)
    cdef double late_taps = 1 if late == NULL else mean_taps(late)
    cdef double per_tap = 1.15 if early != NULL and may_pair(task, early) else 1.65
    cdef double read = pixels_read(&task.across) * task.channels / LANES
    cdef double written = <double>task.across.length * task.channels / LANES
    if task.premultiply or not is_packed(task):
        picking = lines * read * early_taps * LANES / 2
    elif is_sparse(task.across.table):
        picking = lines * read * early_taps * 3
    cdef double mixing = lines * (ROW_CYCLES + read * (2 + early_taps * per_tap))
    cdef double emitting = rows * (ROW_CYCLES + written * (1.5 + late_taps * 0.8))
    cdef double narrowing = rows * written * (task.source_size < 4)
    cdef Choice best = cost_across(task, lines), direct = cost_direct(task, early, lines, picking)
    best.cycles += picking + mixing + emitting
    direct.cycles += narrowing if direct_finishes(task, early, late) else emitting
    consider(&best, direct)
    return best
