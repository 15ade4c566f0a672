# Planning a horizontal pass whose windows are two *groups* of 16 bytes, each loaded from a place of its own.
#
# Every output reads the same number of consecutive pixels, some under a weight of 0. So a window needs only
# its two starts and its weights, and each step loads a fixed distance further on. A group holds one of:
#
#     GROUPED_PIXEL    one tap of one pixel            r0 g0 b0 a0                  *  w w w w
#     GROUPED_TAPS     four taps of one value          x0 x1 x2 x3                  *  weights, then added up
#     GROUPED_VALUES   one tap of up to four values    x0 x0 x1 x1, shuffled        *  weights
#     GROUPED_BYTES    two taps of up to four values   x0 0 x1 0 | x1 0 x2 0 | ...  *  int16 weights

cdef enum:
    GROUP_BYTES = 16  # also the most that the pass reads past the end of a line
    MAX_GROUPED_REACH = 512


# In bytes, for the low group and the high one.
cdef struct Offsets:
    int32_t low, high


cdef struct GroupWindow:
    Offsets source, target
    const char* steps  # a pattern, if the kind has one, and then the weights of each step


cdef struct GroupPlan:
    Py_ssize_t count, steps  # windows, and steps in each
    Py_ssize_t stride        # from one step's loads to the next's, in bytes
    GroupWindow* windows     # of GROUPED_TAPS, each GROUP_LANES in a row make one vector of outputs


# What planning a slice works from.
cdef struct Grouping:
    const Slice* part
    Py_ssize_t channels
    int32_t* first     # for each output, the input at which its steps start
    int16_t* integers  # for GROUPED_BYTES, each tap's weight; indexed as the slice's are


cdef inline bint is_grouped(WindowKind kind) noexcept nogil:
    return HAS_TWO_GROUPS and GROUPED_PIXEL <= kind <= GROUPED_BYTES


cdef inline Py_ssize_t taps_per_step(WindowKind kind) noexcept nogil:
    return GROUP_LANES if kind == GROUPED_TAPS else 2 if kind == GROUPED_BYTES else 1


cdef inline Py_ssize_t pattern_bytes(WindowKind kind) noexcept nogil:
    return VECTOR_BYTES if kind == GROUPED_VALUES or kind == GROUPED_BYTES else 0


cdef inline Py_ssize_t step_bytes(WindowKind kind) noexcept nogil:
    return 2 * REAL_BYTES if kind == GROUPED_PIXEL else VECTOR_BYTES


cdef inline Py_ssize_t group_room(WindowKind kind, Py_ssize_t channels) noexcept:
    """Return how many values of a shuffled group can be some lane's first tap."""
    return GROUP_BYTES - channels if kind == GROUPED_BYTES else GROUP_LANES


cdef int plan_groups(
    GroupPlan* plan, const Slice* part, Py_ssize_t channels, WindowKind kind, double weight_scale,
    Arena* arena, Arena* temporary
) except -1:
    cdef Grouping grouping = Grouping(part, channels, NULL, NULL)
    cdef Py_ssize_t reach = find_starts(&grouping, temporary), start = part.bounds[0], i, k
    if kind == GROUPED_BYTES:
        grouping.integers = <int16_t*>allocate(temporary, (part.bounds[part.outputs] - start) * 2) - start
        for i in range(part.outputs):
            k = part.bounds[i]
            quantise(grouping.integers + k, part.weight + k, part.bounds[i + 1] - k, weight_scale)
    plan.steps = round_up(reach, taps_per_step(kind)) // taps_per_step(kind)
    plan.stride = taps_per_step(kind) * channels * (1 if kind == GROUPED_BYTES else REAL_BYTES)
    if kind == GROUPED_PIXEL:
        return plan_whole_groups(plan, &grouping, GROUPED_PIXEL, arena)
    if kind == GROUPED_TAPS:
        return plan_whole_groups(plan, &grouping, GROUPED_TAPS, arena)
    return plan_shuffled_groups(plan, &grouping, kind, arena, temporary)


cdef Py_ssize_t find_starts(Grouping* grouping, Arena* arena) except -1:
    """Set where each output's steps start, and return how many pixels they must cover."""
    cdef const Slice* part = grouping.part
    cdef int32_t* first = <int32_t*>allocate(arena, part.outputs * sizeof(int32_t))
    cdef Py_ssize_t reach = 1, i
    cdef Span span
    for i in range(part.outputs):
        span = inputs_read(part, i, i + 1)
        first[i], reach = span.low, max(reach, span.high - span.low + 1)
    for i in range(part.outputs):
        first[i] = min(first[i], part.inputs - reach)
    grouping.first = first
    return reach


cdef inline void put_weights(
    char* steps, const Grouping* grouping, WindowKind kind, Py_ssize_t output, Py_ssize_t place
) noexcept:
    """Add an output's weights to cleared steps. `place` is its lane, or its group if it has a whole one."""
    cdef const Slice* part = grouping.part
    cdef size_t tap, per_step = taps_per_step(kind), at
    cdef Py_ssize_t first = grouping.first[output], k
    cdef real weight
    cdef char* step
    for k in range(part.bounds[output], part.bounds[output + 1]):
        tap = part.index[k] - first
        step, at = steps + tap // per_step * step_bytes(kind), place * per_step + tap % per_step
        if kind == GROUPED_BYTES:
            (<int16_t*>step)[at] += grouping.integers[k]
        else:
            weight = part.weight[k]
            (<real*>step)[at] += weight if weight != 0 else FLT_MIN  # however small, it lets a NaN through


cdef inline int plan_whole_groups(
    GroupPlan* plan, const Grouping* grouping, WindowKind kind, Arena* arena
) except -1:
    """Give each output a group. Those past the last have no weight, and are stored after the line."""
    cdef Py_ssize_t outputs = grouping.part.outputs, pixel = grouping.channels * REAL_BYTES
    cdef Py_ssize_t apart = GROUP_LANES if kind == GROUPED_TAPS else 1, size = plan.steps * step_bytes(kind)
    cdef Py_ssize_t i, output, group
    cdef int32_t[2] source
    plan.count = round_up(outputs, 2 * apart) // 2
    plan.windows = <GroupWindow*>allocate(arena, plan.count * sizeof(GroupWindow))
    cdef char* steps = <char*>allocate_zeros(arena, plan.count * size)
    for i in range(plan.count):
        output = 2 * i - i % apart
        for group in range(2):
            source[group] = grouping.first[min(output + group * apart, outputs - 1)] * pixel
            if output + group * apart < outputs:
                put_weights(steps, grouping, kind, output + group * apart, group)
        plan.windows[i] = GroupWindow(
            Offsets(source[0], source[1]), Offsets(output * pixel, (output + apart) * pixel), steps
        )
        steps += size
    return 0


cdef int plan_shuffled_groups(
    GroupPlan* plan, const Grouping* grouping, WindowKind kind, Arena* arena, Arena* temporary
) except -1:
    """Give each group as many consecutive values as have their taps within it."""
    cdef Py_ssize_t values = grouping.part.outputs * grouping.channels, count = 0, group
    cdef Py_ssize_t size = pattern_bytes(kind) + plan.steps * step_bytes(kind)
    cdef GroupWindow* windows = <GroupWindow*>allocate(temporary, (values // 2 + 1) * sizeof(GroupWindow))
    cdef SharedSteps shared = new_shared_steps(size)
    cdef Position position = Position(0, 0)
    cdef int32_t[2] source, target
    cdef char* steps
    while position.pixel < grouping.part.outputs:
        steps = blank_steps(&shared, arena)
        for group in range(2):
            target[group] = (position.pixel * grouping.channels + position.channel) * REAL_BYTES
            if kind == GROUPED_BYTES:
                source[group] = fill_group(steps, grouping, GROUPED_BYTES, &position, group)
            else:
                source[group] = fill_group(steps, grouping, GROUPED_VALUES, &position, group) * REAL_BYTES
        windows[count] = GroupWindow(
            Offsets(source[0], source[1]), Offsets(target[0], target[1]), share_steps(&shared)
        )
        count += 1
    plan.count = count
    plan.windows = <GroupWindow*>copy_into(arena, windows, count * sizeof(GroupWindow))
    return 0


cdef inline Py_ssize_t fill_group(
    char* steps, const Grouping* grouping, WindowKind kind, Position* position, Py_ssize_t group
) noexcept:
    """Fill one group's lanes from `position` on, and move that past them. Return the value it starts at."""
    cdef Py_ssize_t channels = grouping.channels, lanes = 0, low = 0, high = 0, at, lane
    cdef Py_ssize_t[GROUP_LANES] starts
    while lanes < GROUP_LANES and position.pixel < grouping.part.outputs:
        at = grouping.first[position.pixel] * channels + position.channel
        if lanes and max(high, at) - min(low, at) >= group_room(kind, channels):
            break
        low, high, starts[lanes] = min(low, at) if lanes else at, max(high, at), at
        put_weights(steps + pattern_bytes(kind), grouping, kind, position.pixel, group * GROUP_LANES + lanes)
        next_value(position, channels)
        lanes += 1
    cdef uint32_t* pattern = <uint32_t*>steps + group * GROUP_LANES
    for lane in range(lanes):
        at = starts[lane] - low
        if kind == GROUPED_BYTES:
            pattern[lane] = at | (at + channels) << 16 | <uint32_t>ZERO_BYTE * 0x01000100
        else:
            pattern[lane] = 0x03020100 + at * 0x04040404
    return low
