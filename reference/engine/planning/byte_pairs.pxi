# Planning int16 weights for uint8 data. Taking two taps at a time under them costs about half as much as
# converting each byte to float.

cdef enum:
    MIN_PAIRED_TAPS = 3
    MAX_PAIRED_TAPS = 256  # 256 * 255 * 32767 < 2^31
    LARGEST_INTEGER_WEIGHT = 32766  # so that it may still be rounded up
    LARGEST_WEIGHT_SCALE = 1 << 24

# In 8-bit levels. With 0.5 for the final rounding and 0.01 for float32 sums, a result is within 0.56.
cdef double MAX_PAIRED_ERROR = 0.05
cdef double ROUNDER = 1.5 * 2.0 ** 52  # adding this leaves no room for a fraction


# The pre-pass's table, in integers.
cdef struct BytePairs:
    Py_ssize_t stride
    int16_t* weights  # `stride` for each output, padded with zeros; NULL if the table is not paired
    real* scales      # for each output, from its integer sum back to levels


cdef bint may_pair(const Task* task, const Table* table) noexcept:
    return (
        HAS_BYTE_PAIRS
        and task.source_type == task.result_type == UINT8
        and MIN_PAIRED_TAPS <= table.widest <= MAX_PAIRED_TAPS
        and allows(task.forced.byte_pairs, True)
    )


cdef inline double weight_scale_for(double peak, double scale) noexcept:
    """Return the integer that stands for a weight of 1, searching from the guess `scale`.

    It is a power of two, which keeps halves and quarters exact, so that ties stay ties.
    """
    while peak * scale > LARGEST_INTEGER_WEIGHT:
        scale /= 2
    while 0 < peak * scale <= LARGEST_INTEGER_WEIGHT / 2.0 and scale < LARGEST_WEIGHT_SCALE:
        scale *= 2
    return scale


cdef inline double quantise(int16_t* row, const double* weights, Py_ssize_t taps, double scale) noexcept:
    """Round the scaled weights so that their sum is rounded too.

    Return the most that this can change a result, as a share of full scale: at most (taps + 2) / (4 * scale).
    """
    cdef double scaled, whole, excess = 0, error = 0, sign, worst
    cdef Py_ssize_t k, chosen
    for k in range(taps):
        scaled = weights[k] * scale
        whole = (scaled + ROUNDER) - ROUNDER
        row[k] = <int16_t>whole
        excess += whole - scaled
        error += fabs(whole - scaled)
    while fabs(excess) > 0.5:  # round the other way the weight that this harms least
        sign = 1 if excess > 0 else -1
        worst, chosen = -1, 0
        for k in range(taps):
            scaled = sign * (row[k] - weights[k] * scale)
            if scaled > worst:
                worst, chosen = scaled, k
        row[chosen] -= <int16_t>sign
        excess -= sign
        error = error + 1 - 2 * worst
    # The worst image is at full scale under the errors of one sign, and 0 under the others.
    return (error + fabs(excess)) / (2 * scale)


cdef inline bint is_tolerable(double error, const Task* task, const Table* table) noexcept:
    return error * 255 * task.gain <= MAX_PAIRED_ERROR * table.gain


cdef double horizontal_weight_scale(const Task* task, WindowKind kind) noexcept:
    """Return the weight scale for a horizontal pass on raw bytes, or 0 if there may be no such pass."""
    cdef const Table* table = task.horizontal.table
    if not HAS_BYTE_PAIRS or not task.source_type == task.result_type == UINT8:
        return 0
    if table.widest > MAX_PAIRED_TAPS:
        return 0
    # A group adds up the weights of taps that read one pixel.
    cdef double peak = table.gain if kind == GROUPED_BYTES and table.may_repeat else table.peak
    cdef double scale = weight_scale_for(peak, 1 << 14)
    return scale if is_tolerable((table.widest + 2) / (4 * scale), task, table) else 0


cdef int plan_byte_pairs(BytePairs* pairs, const Task* task, const Table* table, Arena* arena) except -1:
    """Quantise the table, unless that could cost more than MAX_PAIRED_ERROR."""
    cdef Py_ssize_t stride = round_up(table.widest, 2)
    cdef int16_t* quantised = <int16_t*>allocate_zeros(arena, table.target * stride * sizeof(int16_t))
    cdef real* scales = <real*>allocate(arena, table.target * sizeof(real))
    cdef const double* weights
    cdef double peak, scale = 1 << 15
    cdef Py_ssize_t i, k, taps
    for i in range(table.target):
        weights = table.weight + table.bounds[i]
        taps = table.bounds[i + 1] - table.bounds[i]
        peak = 0
        for k in range(taps):
            peak = max(peak, fabs(weights[k]))
        scale = weight_scale_for(peak, scale)
        scales[i] = 1 / scale
        if not is_tolerable(quantise(quantised + i * stride, weights, taps, scale), task, table):
            return 0
    pairs[0] = BytePairs(stride, quantised, scales)
    return 0
