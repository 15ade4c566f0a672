# The horizontal pass by groups, on GROUP_LINES lines at once.

cdef inline void weigh_groups(
    Vec* sums, const RowGroup* group, const GroupPlan* plan, const GroupWindow* window, WindowKind kind,
    bint masks
) noexcept nogil:
    """Sum a window's steps. With `masks`, a NaN or an infinity stays out of a lane whose weight is 0."""
    cdef Py_ssize_t low = window.source.low, high = window.source.high, _k
    cdef const char* step = window.steps + pattern_bytes(kind)
    cdef Vec pattern = vec_load(window.steps) if pattern_bytes(kind) else vec_splat(0), weights, loaded
    cdef Words[GROUP_LINES] totals
    cdef int j
    if group.ahead.level:
        prefetch_sources(group, 0, low + group.ahead.source)
    for j in range(GROUP_LINES):
        sums[j], totals[j] = vec_splat(0), words_zero()
    for _k in range(plan.steps):
        weights = splat_groups(step) if kind == GROUPED_PIXEL else vec_load(step)
        for j in range(GROUP_LINES):
            loaded = load_apart(group.rows[j][0] + low, group.rows[j][0] + high)
            if kind == GROUPED_BYTES:
                totals[j] = add_chosen_pairs(totals[j], loaded, pattern, weights)
                continue
            if kind == GROUPED_VALUES:
                loaded = shuffle_groups(loaded, skip_unweighted(pattern, weights) if masks else pattern)
            elif masks:
                loaded = clear_unweighted(loaded, weights)
            sums[j] = vec_fma(loaded, weights, sums[j])
        step += step_bytes(kind)
        low += plan.stride
        high += plan.stride
    if kind == GROUPED_BYTES:
        for j in range(GROUP_LINES):
            sums[j] = words_to_reals(totals[j])


cdef inline void weigh_two_windows(
    Vec* sums, const RowGroup* group, const GroupPlan* plan, const GroupWindow* windows, bint masks
) noexcept nogil:
    cdef Vec[GROUP_LINES] second
    cdef int j
    weigh_groups(sums, group, plan, windows, GROUPED_TAPS, masks)
    weigh_groups(second, group, plan, windows + 1, GROUPED_TAPS, masks)
    for j in range(GROUP_LINES):
        sums[j] = add_halves(sums[j], second[j])


cdef inline void filter_group_lines(
    GroupPlan plan, const RowGroup* given, WindowKind kind, Py_ssize_t steps, bint masks
) noexcept nogil:
    plan.steps = steps
    cdef const GroupWindow* window = plan.windows
    cdef const GroupWindow* end = window + plan.count
    cdef Vec[GROUP_LINES] sums, later
    cdef Offsets target
    cdef RowGroup group  # no store can change a copy, so it may stay in registers
    cdef int j
    group.ahead = given.ahead
    for j in range(GROUP_LINES):
        group.targets[j], group.rows[j][0] = given.targets[j], given.rows[j][0]
    while window < end:
        target = window.target
        if kind == GROUPED_TAPS:
            weigh_two_windows(sums, &group, &plan, window, masks)
            weigh_two_windows(later, &group, &plan, window + 2, masks)
            for j in range(GROUP_LINES):
                vec_store(group.targets[j] + target.low, add_quarters(sums[j], later[j]))
            window += GROUP_LANES
        else:
            weigh_groups(sums, &group, &plan, window, kind, masks)
            for j in range(GROUP_LINES):
                store_apart(group.targets[j] + target.low, group.targets[j] + target.high, sums[j])
            window += 1


cdef inline void unroll_group_steps(
    GroupPlan plan, const RowGroup* group, WindowKind kind, bint masks
) noexcept nogil:
    """Call the loop with a constant number of steps if it is a usual one, so that they are unrolled."""
    cdef Py_ssize_t least = 2 if taps_per_step(kind) == 1 else 1
    if masks:
        filter_group_lines(plan, group, kind, plan.steps, masks)
    elif plan.steps == least:
        filter_group_lines(plan, group, kind, least, masks)
    elif plan.steps == 2 * least:
        filter_group_lines(plan, group, kind, 2 * least, masks)
    elif plan.steps == 3 * least:
        filter_group_lines(plan, group, kind, 3 * least, masks)
    elif plan.steps == 3:
        filter_group_lines(plan, group, kind, 3, masks)
    else:
        filter_group_lines(plan, group, kind, plan.steps, masks)


cdef inline void filter_reals_by_groups(
    const GroupPlan* plan, const RowGroup* group, WindowKind kind, bint masks
) noexcept nogil:
    if kind == GROUPED_PIXEL:
        unroll_group_steps(plan[0], group, GROUPED_PIXEL, masks)
    elif kind == GROUPED_TAPS:
        unroll_group_steps(plan[0], group, GROUPED_TAPS, masks)
    else:
        unroll_group_steps(plan[0], group, GROUPED_VALUES, masks)


cdef void filter_by_groups(
    const Tile* tile, const RowGroup* group, WindowKind kind, Sample source_type
) noexcept nogil:
    """Filter GROUP_LINES lines. GROUP_BYTES must be readable after each."""
    cdef int j
    if kind == GROUPED_BYTES:
        unroll_group_steps(tile.groups, group, GROUPED_BYTES, False)
        return
    filter_reals_by_groups(&tile.groups, group, kind, False)
    # A NaN may have come in under a weight of 0. That is rare, and masks are slow.
    for j in range(GROUP_LINES if source_type >= FLOAT16 else 0):
        if may_hold_nan(<real*>group.targets[j], tile.outputs):
            filter_reals_by_groups(&tile.groups, group, kind, True)
            return
