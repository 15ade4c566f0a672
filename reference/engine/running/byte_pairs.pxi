# The pre-pass on uint8 rows, two at a time under int16 weights.

cdef inline bint uses_byte_pairs(const Pipeline* p, const Tile* tile) noexcept nogil:
    return HAS_BYTE_PAIRS and p.pairs.weights != NULL and tile.inputs >= BLOCK


cdef void byte_rows_to_lines(const RowSums* work, const BytePairs* pairs, Py_ssize_t output) noexcept nogil:
    """Do as `rows_to_lines` does, for rows of at least a block, starting with the table's `output`."""
    cdef const char** rows = work.rows
    cdef const int16_t* weights
    cdef const char* upper
    cdef const char* lower
    cdef real* line
    cdef Py_ssize_t ahead = work.ahead, last = work.values - BLOCK, r, first, taps, x, k
    cdef Words[4] sums
    cdef Vec scale
    cdef int32_t both
    cdef int j
    for r in range(work.count):
        first = work.bounds[r * work.bounds_step]
        taps = work.bounds[r * work.bounds_step + 1] - first
        for k in range(taps):
            rows[k] = rows[k + 1] = tap_row(work, r, first + k)
        weights = pairs.weights + output * pairs.stride
        scale = vec_splat(pairs.scales[output])
        line = <real*>(work.target + r * work.target_stride)
        output += work.bounds_step
        x = 0
        while True:
            for j in range(4):
                sums[j] = words_zero()
            for k in range(0, taps, 2):
                upper, lower = rows[k] + x, rows[k + 1] + x
                prefetch_l2(upper, ahead)
                prefetch_l2(lower, ahead)
                memcpy(&both, weights + k, sizeof(both))
                add_byte_pairs(sums, upper, lower, both)
            store_byte_pairs(line + x, sums, scale)
            if x == last:
                break
            x = min(x + BLOCK, last)
