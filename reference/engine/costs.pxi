# Choosing the order of the passes and the way to filter across, from estimates in processor cycles.

cdef enum Method:
    UNCHANGED, BY_PIXEL, TRANSPOSED, PERMUTED

cdef enum:
    ROW_CYCLES = 25                 # setting up one row of a vertical pass
    PLANNING_LINES = 40             # planning permutes takes as long as running them on this many lines
    MAX_PERMUTED_OUTPUTS = 1 << 16  # beyond this the steps take more memory than the lines they serve

cdef double SPARSE = 0.4  # if taps read less than this share of a row, picking them out first is cheaper


cdef struct Estimate:
    Method method
    double cycles


cdef inline Py_ssize_t lines_together(Method method) noexcept nogil:
    return LANES if method == TRANSPOSED else PERMUTED_LINES if method == PERMUTED else 1


cdef inline double mean_taps(const Table* table) noexcept:
    return <double>table.bounds[table.target] / table.target


cdef inline double span_of(const Table* table) noexcept:
    return max(table.highest - table.lowest + 1, 1)


cdef inline bint is_sparse(const Table* table) noexcept:
    return table != NULL and table.bounds[table.target] < SPARSE * span_of(table)


cdef inline double pixels_spanned(const Axis* axis) noexcept:
    return axis.length if axis.table == NULL else span_of(axis.table)


cdef double pixels_read(const Axis* axis) noexcept:
    """The length of a whole line before it is filtered across."""
    return max(axis.table.bounds[axis.length], 1) if is_sparse(axis.table) else pixels_spanned(axis)


cdef double cost_permuted(const Task* task, double lines) noexcept:
    cdef const Table* table = task.across.table
    cdef double channels = task.channels, outputs = table.target
    # What is left of a window for the outputs' first taps, once their later ones have room.
    cdef double room = WINDOW_LANES - (max(table.reach, table.widest) - 1) * channels
    if room < channels or table.narrowest == 0 or table.widest > MAX_PERMUTED_TAPS:
        return INFINITY
    if lines < PERMUTED_LINES or outputs > MAX_PERMUTED_OUTPUTS:
        return INFINITY
    cdef double lanes = min(channels + (room - channels) * outputs / pixels_read(&task.across), <double>LANES)
    lines = ceil(lines / PERMUTED_LINES) * PERMUTED_LINES + (0 if task.reused else PLANNING_LINES)
    return lines * outputs * channels / lanes * (1.4 * table.widest + 1.5)


cdef Estimate cost_across(const Task* task, double lines) noexcept:
    """The cheapest way to filter this many lines."""
    if task.across.table == NULL:
        return Estimate(UNCHANGED, 0)
    cdef double channels = task.channels, taps = task.across.table.widest, outputs = task.across.length
    cdef double vectors = ceil(channels / LANES), per_shuffle = 4.0 if VECTOR_BYTES == 64 else 2.5
    cdef Estimate best = Estimate(BY_PIXEL, lines * outputs * (taps * (1 + 0.6 * vectors) + vectors))
    cdef double transposing = (pixels_read(&task.across) + outputs) * channels * per_shuffle
    cdef double filtering = outputs * (taps * (1 + 0.5 * channels) + channels)
    cdef double cycles = ceil(lines / LANES) * (transposing + filtering)
    if cycles < best.cycles and channels < LANES:
        best = Estimate(TRANSPOSED, cycles)
    cycles = cost_permuted(task, lines)
    return Estimate(PERMUTED, cycles) if cycles < best.cycles else best


cdef Estimate cost_of_order(const Task* task, const Table* early, const Table* late, double rows) noexcept:
    """For `rows` result rows, with these tables (or NULL) before and after the pass across."""
    cdef double lines = rows, early_taps = 1, late_taps = 1
    cdef double per_tap = 1.0 if task.source_type >= FLOAT32 else 1.5
    if early != NULL:
        early_taps = mean_taps(early)
        per_tap = 0.9 if may_pair(task, early) else per_tap
    if late != NULL:
        late_taps = mean_taps(late)
        lines *= min(span_of(late), late.bounds[late.target]) / late.target
    if task.premultiply or task.swapped or task.run_count > 1 or task.across.source_stride != task.run_bytes:
        per_tap += LANES / 2.0
    elif is_sparse(task.across.table):
        per_tap += 3
    cdef double read = pixels_read(&task.across) * task.channels / LANES
    cdef double written = <double>task.across.length * task.channels / LANES
    cdef Estimate estimate = cost_across(task, lines)
    estimate.cycles += lines * (ROW_CYCLES + read * (1 + early_taps * per_tap))
    estimate.cycles += rows * (ROW_CYCLES + written * (1 + late_taps * 0.7))
    return estimate
