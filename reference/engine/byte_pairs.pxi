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
    cdef Py_ssize_t stride = round_up(table.widest, 2), size = table.target * stride * sizeof(int16_t)
    cdef int16_t* quantised = <int16_t*>memset(take(arena, size), 0, size)
    cdef real* scales = <real*>take(arena, table.target * sizeof(real))
    cdef const double* weights
    cdef int16_t* row
    cdef double largest, total, unit, scale, error
    cdef Py_ssize_t i, k, taps, integer_total
    cdef int exponent
    for i in range(table.target):
        weights, taps = table.weight + table.bounds[i], table.bounds[i + 1] - table.bounds[i]
        row, largest, total, integer_total, error = quantised + i * stride, 0, 0, 0, 0
        for k in range(taps):
            largest, total = max(largest, fabs(weights[k])), total + weights[k]
        # A power of two keeps halves and quarters exact, so that ties stay ties.
        frexp(largest * (32768.0 / 32767), &exponent)
        unit = ldexp(1, 15 - exponent)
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


cdef void mix_byte_pairs(const Blend* blend, const BytePairs* pairs, Py_ssize_t output, real* line) noexcept nogil:
    """As `mix`, for a row of at least a block. `blend.rows` has room for one more row."""
    cdef const int16_t* weights = pairs.weights + output * pairs.stride
    cdef const char** rows = blend.rows
    cdef Vec scale = vec_splat(pairs.scales[output])
    cdef Py_ssize_t taps = blend.taps, ahead = blend.ahead, last = blend.values - BLOCK, x = 0, k
    cdef Words[4] sums
    cdef Vec[4] ordered
    cdef int32_t both
    cdef int j
    rows[taps] = rows[taps - 1]
    while True:
        for j in range(4):
            sums[j] = words_zero()
        for k in range(0, taps, 2):
            prefetch_read(rows[k] + x, ahead)
            prefetch_read(rows[k + 1] + x, ahead)
            memcpy(&both, weights + k, sizeof(both))
            add_byte_pairs(sums, rows[k] + x, rows[k + 1] + x, both)
        order_byte_pairs(ordered, sums)
        for j in range(4):
            vec_store(line + x + j * LANES, vec_mul(ordered[j], scale))
        if x == last:
            return
        x = min(x + BLOCK, last)
