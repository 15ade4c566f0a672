# Estimating, in processor cycles, each way to do the horizontal pass and the passes around it.
#
# The estimate for a given path must stay linear in the constants (cost_constants.py), since that is how they
# are fitted. A way that is not valid, or that the forced Path rules out, costs INFINITY.

cdef enum:
    PLANNING_LINES = 40             # planning shuffles takes as long as running them on this many lines
    MAX_SHUFFLED_OUTPUTS = 1 << 16  # beyond this the steps take more memory than the lines they serve

cdef double SPARSE_COLUMNS = 0.4   # if taps read less than this share of a row, gathering them is cheaper
cdef double UNWEIGHTED_LOAD = 0.8  # a load with no weight to multiply by costs this share of one with


cdef struct HorizontalChoice:
    HorizontalMethod method
    WindowKind window
    bint direct  # shuffles read source rows, and not lines
    double cycles
    Py_ssize_t rolling_depth  # of the pre-pass that goes with it, or 0


cdef inline HorizontalChoice way(
    HorizontalMethod method, WindowKind window, bint direct, double cycles
) noexcept:
    return HorizontalChoice(method, window, direct, cycles, 0)


cdef inline double mean_taps(const Table* table) noexcept:
    return <double>table.bounds[table.target] / table.target


cdef inline double span_of(const Table* table) noexcept:
    return max(table.highest - table.lowest + 1, 1)


cdef inline double rows_read(const Table* table) noexcept:
    """Return how many rows an output reads on average, leaving out those that the output before has read."""
    return 1 if table == NULL else min(span_of(table), table.bounds[table.target]) / table.target


cdef inline bint is_sparse(const Table* table) noexcept:
    return table != NULL and table.bounds[table.target] < SPARSE_COLUMNS * span_of(table)


cdef inline double pixels_spanned(const Axis* axis) noexcept:
    return axis.length if axis.table == NULL else span_of(axis.table)


cdef double pixels_read(const Axis* axis) noexcept:
    """Return the length of a whole line before the horizontal pass."""
    return max(axis.table.bounds[axis.length], 1) if is_sparse(axis.table) else pixels_spanned(axis)


cdef inline bint is_packed(const Task* task) noexcept:
    """Return whether the source's rows can be read as they are."""
    return not task.swapped and task.run_count == 1 and task.horizontal.source_stride == task.run_bytes


cdef inline bint can_fuse(const Task* task, const Table* pre, const Table* post) noexcept:
    """Return whether direct shuffles could also write straight to the result."""
    return (
        HAS_PARTIAL_STORE
        and task.source_type == task.result_type
        and pre != NULL
        and post == NULL
        and allows(task.forced.fused, True)
    )


cdef inline void consider(HorizontalChoice* best, const Task* task, HorizontalChoice other) noexcept:
    """Replace `best` with `other`, if that is allowed and cheaper."""
    cdef const Path* forced = task.forced
    cdef bint allowed = allows(forced.horizontal, other.method) and allows(forced.window, other.window)
    if allowed and allows(forced.direct, other.direct) and other.cycles < best.cycles:
        best[0] = other


cdef double window_cycles(const Task* task, WindowKind kind, double taps, bint direct) noexcept:
    """Return the cost of one window in one line, which is the sum of `taps` rows."""
    cdef const Costs* costs = task.costs
    cdef Py_ssize_t widest = task.horizontal.table.widest
    if kind == RAW_BYTES:
        return costs.window + max(taps, 1) * (costs.bytes_load + costs.bytes_step * ((widest + 1) // 2))
    cdef double per_load = costs.widening_load if direct and task.source_size < 4 else costs.load
    cdef double loading = per_load * max(taps, UNWEIGHTED_LOAD)
    if kind == IN_PIXEL:
        return costs.window + widest * (loading + costs.in_pixel_step)
    return costs.window + costs.shuffle_step * widest + (2 if kind == TWO_VECTORS else 1) * loading


cdef double lanes_filled(const Task* task, WindowKind kind) noexcept:
    """Return how many outputs a window gives on average, or 0 if this kind of window cannot be used."""
    cdef const Table* table = task.horizontal.table
    cdef double channels = task.channels, ratio = pixels_read(&task.horizontal) / table.target
    if kind == IN_PIXEL:
        if channels < LANES or not is_packed(task) or max(span_of(table), table.target) * channels > 1 << 30:
            return 0
        return channels / ceil(channels / LANES)
    # What is left of a window for the outputs' first taps, once their later ones have room.
    cdef double room = window_values(kind) - (max(table.reach, table.widest) - 1) * channels
    if room < channels:
        return 0
    cdef double lanes = min(channels + (room - channels) / ratio, <double>LANES)
    # Four lanes get four words, and more than 13 bytes may lie in five.
    cdef double group_bytes = ratio * channels * ceil(3 / channels) + channels + 1
    if kind == RAW_BYTES and group_bytes > 13 and task.channels != 2 and task.channels % 4:
        return min(lanes, 4.0)
    return lanes


cdef inline double lines_charged(const Task* task, double lines) noexcept:
    """Return the lines that a pass in windows makes, and as many more as its planning is worth."""
    return ceil(lines / GROUP_LINES) * GROUP_LINES + (0 if task.reused else PLANNING_LINES)


cdef double shuffle_cycles(
    const Task* task, double lines, WindowKind kind, double taps, bint direct
) noexcept:
    cdef const Table* table = task.horizontal.table
    cdef double lanes = lanes_filled(task, kind)
    if lanes == 0 or table.narrowest == 0 or table.widest > MAX_SHUFFLED_TAPS:
        return INFINITY
    if lines < GROUP_LINES or table.target > MAX_SHUFFLED_OUTPUTS:
        return INFINITY
    cdef double windows = ceil(table.target * task.channels / lanes)
    cdef double per_line = task.costs.shuffled_line + windows * window_cycles(task, kind, taps, direct)
    return lines_charged(task, lines) * per_line


cdef double values_per_group(const Task* task, WindowKind kind, double ratio) noexcept:
    """Return how many outputs a group gives on average, or 0 if this kind of group cannot be used."""
    cdef double channels = task.channels
    if channels > (1 if kind == GROUPED_TAPS else GROUP_LANES) or (kind == GROUPED_PIXEL and channels < 3):
        return 0
    if not pattern_bytes(kind):
        return channels
    cdef double further_pixels = (group_room(kind, task.channels) - channels) // channels
    return GROUP_LANES if ratio <= 1 else min(channels * (1 + further_pixels // ratio), <double>GROUP_LANES)


cdef double group_cycles(const Task* task, double lines, WindowKind kind, bint direct) noexcept:
    cdef const Costs* costs = task.costs
    cdef const Table* table = task.horizontal.table
    cdef double pixels = span_of(table) if direct else pixels_read(&task.horizontal)
    cdef double values = values_per_group(task, kind, pixels / table.target)
    if not HAS_TWO_GROUPS or values == 0 or table.reach > MAX_GROUPED_REACH:
        return INFINITY
    if lines < GROUP_LINES or table.target > MAX_SHUFFLED_OUTPUTS:
        return INFINITY
    cdef double per_window = costs.group_total / GROUP_LANES if kind == GROUPED_TAPS else costs.group_window
    cdef double per_step = (
        costs.group_pixel_step if kind == GROUPED_PIXEL
        else costs.group_taps_step if kind == GROUPED_TAPS
        else costs.group_values_step if kind == GROUPED_VALUES
        else costs.group_bytes_step
    )
    if task.source_type >= FLOAT16:
        per_window += costs.nan_check / (GROUP_LANES if kind == GROUPED_TAPS else 1)
    per_window += per_step * ceil(<double>table.reach / taps_per_step(kind))
    cdef double windows = ceil(table.target * task.channels / (2 * values))
    return lines_charged(task, lines) * (costs.shuffled_line + windows * per_window)


cdef double by_pixel_cycles(const Task* task, double lines) noexcept:
    cdef const Costs* costs = task.costs
    cdef double taps = task.horizontal.table.widest, vectors = ceil(<double>task.channels / LANES)
    cdef double per_tap = costs.by_pixel_tap + costs.by_pixel_tap_vector * vectors
    return lines * task.horizontal.length * (taps * per_tap + costs.by_pixel_vector * vectors)


cdef double transposed_cycles(const Task* task, double lines) noexcept:
    cdef const Costs* costs = task.costs
    cdef double channels = task.channels, outputs = task.horizontal.length
    if channels >= LANES:
        return INFINITY
    cdef double per_tap = costs.transposed_tap + costs.transposed_tap_channel * channels
    cdef double per_output = task.horizontal.table.widest * per_tap + costs.transposed_channel * channels
    cdef double transposing = (pixels_read(&task.horizontal) + outputs) * channels * costs.transpose
    return ceil(lines / LANES) * (transposing + outputs * per_output)


cdef HorizontalChoice choose_for_lines(const Task* task, double lines) noexcept:
    """Return the cheapest way to filter this many lines, once the pre-pass has made them."""
    if task.horizontal.table == NULL:
        return way(UNCHANGED, NO_WINDOW, False, 0)
    cdef HorizontalChoice best = way(BY_PIXEL, NO_WINDOW, False, INFINITY)
    cdef double cycles
    cdef int kind
    consider(&best, task, way(BY_PIXEL, NO_WINDOW, False, by_pixel_cycles(task, lines)))
    consider(&best, task, way(TRANSPOSED, NO_WINDOW, False, transposed_cycles(task, lines)))
    for kind in range(WINDOW_VECTORS):
        cycles = shuffle_cycles(task, lines, <WindowKind>kind, 0, False)
        consider(&best, task, way(SHUFFLED, <WindowKind>kind, False, cycles))
    for kind in range(<int>GROUPED_PIXEL, <int>GROUPED_BYTES):
        cycles = group_cycles(task, lines, <WindowKind>kind, False)
        consider(&best, task, way(SHUFFLED, <WindowKind>kind, False, cycles))
    return best


cdef HorizontalChoice choose_direct(
    const Task* task, const Table* pre, double lines, double gathering
) noexcept:
    """Return the cheapest way to make and filter this many lines straight from the source."""
    cdef Py_ssize_t taps = 0 if pre == NULL else pre.widest
    cdef HorizontalChoice best = way(SHUFFLED, ONE_VECTOR, True, INFINITY)
    cdef double finding_rows = lines * (task.costs.direct_line + task.costs.direct_tap * taps), cycles
    cdef int kind
    if task.horizontal.table == NULL or task.premultiply or shuffle_filter(task.source_type) == NULL:
        return best
    if pre != NULL and (pre.narrowest == 0 or taps > MAX_SHUFFLED_TAPS):
        return best
    for kind in range(GROUPED_BYTES + 1):
        if not reads_source(task, <WindowKind>kind, taps):
            continue
        if kind <= IN_PIXEL:
            cycles = shuffle_cycles(task, lines, <WindowKind>kind, taps, True)
        else:
            cycles = group_cycles(task, lines, <WindowKind>kind, True)
        cycles += finding_rows + (gathering if kind < IN_PIXEL or not is_packed(task) else 0)
        consider(&best, task, way(SHUFFLED, <WindowKind>kind, True, cycles))
    return best


cdef bint reads_source(const Task* task, WindowKind kind, Py_ssize_t taps) noexcept:
    """Return whether this kind of window can be loaded from the source, summing so many rows."""
    if kind > IN_PIXEL and taps:
        return False
    if kind in (RAW_BYTES, GROUPED_BYTES):
        return horizontal_weight_scale(task, kind) != 0
    return task.source_type == FLOAT32 if kind > IN_PIXEL else kind == IN_PIXEL or kind < WINDOW_VECTORS


cdef double pre_sum_cycles(const Task* task, const Table* pre) noexcept:
    """Return the cost of summing one vector of a line by itself."""
    cdef const Costs* costs = task.costs
    if pre != NULL and may_pair(task, pre):
        return mean_taps(pre) * costs.pre_paired_tap
    cdef double per_tap = costs.pre_tap + (costs.pre_widening if task.source_size < 4 else 0)
    return per_tap if pre == NULL else mean_taps(pre) * per_tap


cdef double rolled_sum_cycles(const Task* task, const Table* pre, Py_ssize_t depth) noexcept:
    cdef const Costs* costs = task.costs
    cdef double per_row = costs.rolled_row + depth * costs.rolled_tap
    cdef double per_line = costs.rolled_vector * depth
    if task.source_size < 4:
        per_row += costs.rolled_widening
    else:
        per_line += costs.nan_check
    return per_line + per_row * span_of(pre) / pre.target


cdef bint steps_first(const Task* task, const Table* pre) noexcept:
    """Return whether consecutive lines are consecutive outputs of this table."""
    cdef int axis = task.outer_rank - 1
    while axis >= 0 and task.outer[axis].length == 1:
        axis -= 1
    return axis >= 0 and pre != NULL and task.outer[axis].table == pre


cdef HorizontalChoice choose_horizontal(
    const Task* task, const Table* pre, const Table* post, double rows
) noexcept:
    """Return the cheapest horizontal pass, with the cost of the whole job of `rows` result rows.

    `pre` and `post` are the tables of the vertical passes, or NULL.
    """
    cdef const Costs* costs = task.costs
    cdef double lines = rows * rows_read(post), gathering = 0
    cdef double pre_taps = 1 if pre == NULL else mean_taps(pre)
    cdef double post_taps = 1 if post == NULL else mean_taps(post)
    cdef double pre_sum = pre_sum_cycles(task, pre)
    cdef Py_ssize_t depth = rolling_depth(task, pre) if post == NULL and steps_first(task, pre) else 0
    if depth and decide(task.forced.rolling, rolled_sum_cycles(task, pre, depth) < pre_sum):
        pre_sum = rolled_sum_cycles(task, pre, depth)
    else:
        depth = 0
    cdef double read = pixels_read(&task.horizontal) * task.channels / LANES  # vectors in a line
    cdef double written = <double>task.horizontal.length * task.channels / LANES
    if task.premultiply or not is_packed(task):
        gathering = lines * read * pre_taps * LANES * costs.strided_value
    elif is_sparse(task.horizontal.table):
        gathering = lines * read * pre_taps * costs.sparse_vector
    cdef double pre_pass = lines * (costs.row + read * (costs.pre_vector + pre_sum))
    cdef double post_pass = rows * (costs.row + written * (costs.post_vector + post_taps * costs.post_tap))

    cdef HorizontalChoice best = choose_for_lines(task, lines)
    best.cycles += gathering + pre_pass + post_pass
    best.rolling_depth = depth
    cdef HorizontalChoice direct = choose_direct(task, pre, lines, gathering)
    if not can_fuse(task, pre, post):
        direct.cycles += post_pass
    elif task.source_size < 4:
        direct.cycles += rows * written * costs.fused_narrowing
    consider(&best, task, direct)
    if HAS_TWO_GROUPS and post == NULL and is_halving(task, pre) and allows(task.forced.fused, True):
        direct = way(SHUFFLED, HALVED, True, gathering)
        direct.cycles += rows * (costs.row + written * task.source_size * costs.halved_vector)
        consider(&best, task, direct)
    return best


cdef double copy_cycles(const Task* task, double rows) noexcept:
    """Return a rough cost of copying, which decides only how many threads are worth waking."""
    cdef double pixel_bytes = task.horizontal.result_stride
    # Small pixels move at 6 bytes a cycle. Large ones take a cycle each, and then move at 20.
    return rows * (task.costs.row + task.horizontal.length * min(pixel_bytes / 6, 1 + pixel_bytes / 20))
