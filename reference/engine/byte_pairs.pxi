# Mixing uint8 rows two at a time under int16 weights, at about half the cost of converting each to float.

cdef enum:
    MIN_PAIRED_TAPS = 3
    MAX_PAIRED_TAPS = 256  # 256 * 255 * 32767 < 2^31
    LARGEST_INTEGER_WEIGHT = 32766  # so that it may still be rounded up
    LARGEST_UNIT = 1 << 24

# In 8-bit levels. With 0.5 for the final rounding and 0.01 for float32 sums, a result is within 0.56.
cdef double MAX_PAIRED_ERROR = 0.05
cdef double ROUNDER = 1.5 * 2.0 ** 52  # adding this leaves no room for a fraction


cdef struct BytePairs:
    Py_ssize_t stride
    int16_t* weights  # `stride` for each output, padded with zeros; NULL if the table is not paired
    real* scales      # for each output, from its integer sum back to levels


cdef bint may_pair(const Task* task, const Table* table) noexcept:
    return (
        HAS_BYTE_PAIRS
        and task.source_type == task.result_type == UINT8
        and MIN_PAIRED_TAPS <= table.widest <= MAX_PAIRED_TAPS
    )


cdef inline double unit_for(double peak, double unit) noexcept:
    """The integer that stands for a weight of 1, found from a guess. A power of two keeps halves and quarters
    exact, so that ties stay ties."""
    while peak * unit > LARGEST_INTEGER_WEIGHT:
        unit /= 2
    while 0 < peak * unit <= LARGEST_INTEGER_WEIGHT / 2.0 and unit < LARGEST_UNIT:
        unit *= 2
    return unit


cdef inline double quantise(int16_t* row, const double* weights, Py_ssize_t taps, double unit) noexcept:
    """Round the weights so that their sum is rounded too. Returns the most that this can change a result,
    as a share of full scale, which is at most (taps + 2) / (4 * unit)."""
    cdef double scaled, whole, excess = 0, error = 0, sign, worst
    cdef Py_ssize_t k, chosen
    for k in range(taps):
        scaled = weights[k] * unit
        whole = (scaled + ROUNDER) - ROUNDER
        row[k], excess, error = <int16_t>whole, excess + (whole - scaled), error + fabs(whole - scaled)
    while fabs(excess) > 0.5:  # round the other way the weight that this harms least
        sign, worst, chosen = 1 if excess > 0 else -1, -1, 0
        for k in range(taps):
            scaled = sign * (row[k] - weights[k] * unit)
            chosen, worst = k if scaled > worst else chosen, max(worst, scaled)
        row[chosen] -= <int16_t>sign
        excess, error = excess - sign, error + 1 - 2 * worst
    # The worst image is at full scale under the errors of one sign, and 0 under the others.
    return (error + fabs(excess)) / (2 * unit)


cdef inline bint is_tolerable(double error, const Task* task, const Table* table) noexcept:
    return error * 255 * task.gain <= MAX_PAIRED_ERROR * table.gain


cdef double unit_across(const Task* task) noexcept:
    """The unit for filtering bytes across in integers, or 0 if that may not be done."""
    cdef const Table* table = task.across.table
    if not (HAS_BYTE_PAIRS and task.source_type == task.result_type == UINT8):
        return 0
    cdef double unit = unit_for(table.peak, 1 << 14)
    return unit if is_tolerable((table.widest + 2) / (4 * unit), task, table) else 0


cdef int plan_byte_pairs(BytePairs* pairs, const Task* task, const Table* table, Arena* arena) except -1:
    """Quantise the table, unless that could cost more than MAX_PAIRED_ERROR."""
    cdef Py_ssize_t stride = round_up(table.widest, 2)
    cdef int16_t* quantised = <int16_t*>take_zeros(arena, table.target * stride * sizeof(int16_t))
    cdef real* scales = <real*>take(arena, table.target * sizeof(real))
    cdef const double* weights
    cdef double peak, unit = 1 << 15
    cdef Py_ssize_t i, k, taps
    for i in range(table.target):
        weights, taps, peak = table.weight + table.bounds[i], table.bounds[i + 1] - table.bounds[i], 0
        for k in range(taps):
            peak = max(peak, fabs(weights[k]))
        unit = unit_for(peak, unit)
        scales[i] = 1 / unit
        if not is_tolerable(quantise(quantised + i * stride, weights, taps, unit), task, table):
            return 0
    pairs[0] = BytePairs(stride, quantised, scales)
    return 0


cdef void mix_byte_pairs(const Blend* blend, const BytePairs* pairs, Py_ssize_t output) noexcept nogil:
    """As `mix`, for rows of at least a block, starting with the table's `output`."""
    cdef const char** rows = blend.rows
    cdef const int16_t* weights
    cdef const char* upper
    cdef const char* lower
    cdef real* line
    cdef Py_ssize_t ahead = blend.ahead, last = blend.values - BLOCK, r, first, taps, x, k
    cdef Words[4] sums
    cdef Vec[4] ordered
    cdef Vec scale
    cdef int32_t both
    cdef int j
    for r in range(blend.count):
        first = blend.bounds[r * blend.bounds_step]
        taps = blend.bounds[r * blend.bounds_step + 1] - first
        for k in range(taps):
            rows[k] = rows[k + 1] = tap_row(blend, r, first + k)
        weights, scale = pairs.weights + output * pairs.stride, vec_splat(pairs.scales[output])
        line, x = <real*>(blend.target + r * blend.target_stride), 0
        output += blend.bounds_step
        while True:
            for j in range(4):
                sums[j] = words_zero()
            for k in range(0, taps, 2):
                upper, lower = rows[k] + x, rows[k + 1] + x
                prefetch(upper, ahead)
                prefetch(lower, ahead)
                memcpy(&both, weights + k, sizeof(both))
                add_byte_pairs(sums, upper, lower, both)
            order_byte_pairs(ordered, sums)
            for j in range(4):
                vec_store(line + x + j * LANES, vec_mul(ordered[j], scale))
            if x == last:
                break
            x = min(x + BLOCK, last)
