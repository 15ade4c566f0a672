# Mixing uint8 rows two at a time under int16 weights, at about half the cost of converting each to float.

cdef enum:
    MIN_PAIRED_TAPS = 3
    MAX_PAIRED_TAPS = 256  # 256 * 255 * 32767 < 2^31

# In 8-bit levels. With 0.5 for the final rounding and 0.01 for float32 sums, a result is within 0.56.
cdef double MAX_PAIRED_ERROR = 0.05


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


cdef int plan_byte_pairs(BytePairs* pairs, const Task* task, const Table* table, Arena* arena) except -1:
    """Quantise the table, unless that could cost more than MAX_PAIRED_ERROR."""
    cdef Py_ssize_t stride = round_up(table.widest, 2)
    cdef int16_t* quantised = <int16_t*>take_zeros(arena, table.target * stride * sizeof(int16_t))
    cdef real* scales = <real*>take(arena, table.target * sizeof(real))
    cdef const double* weights
    cdef int16_t* row
    cdef double largest, total, scale, error, unit = 1 << 15
    cdef Py_ssize_t i, k, taps, integer_total
    for i in range(table.target):
        weights, taps = table.weight + table.bounds[i], table.bounds[i + 1] - table.bounds[i]
        row, largest, total, integer_total, error = quantised + i * stride, 0, 0, 0, 0
        for k in range(taps):
            largest, total = max(largest, fabs(weights[k])), total + weights[k]
        # A power of two keeps halves and quarters exact, so that ties stay ties.
        while largest * unit > 32767:
            unit /= 2
        while 0 < largest * unit <= 32767 / 2.0:
            unit *= 2
        for k in range(taps):
            row[k] = <int16_t>rint(weights[k] * unit)
            integer_total += row[k]
        scales[i] = scale = total / integer_total if integer_total else 0
        for k in range(taps):
            error += fabs(row[k] * scale - weights[k])
        # The errors sum to zero, so the worst image is 255 under the positive half of them.
        if not error * 127.5 * task.gain <= MAX_PAIRED_ERROR * table.gain:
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
