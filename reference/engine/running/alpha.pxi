# The vertical passes with premultiplied alpha, which is the last value of each pixel. Its full scale cancels,
# so it is never needed.

cdef RowSums conversion(const RowSums* like, const void* source, void* target) noexcept nogil:
    """Return a RowSums that only converts one row."""
    cdef RowSums work = like[0]
    work.count = 1
    work.bounds, work.index, work.weight = IDENTITY.bounds, IDENTITY.index, IDENTITY.weight
    work.source = <const char*>source
    work.phase = 0
    work.target = work.spill_limit = <char*>target
    return work


cdef void premultiply_rows(
    const RowSums* work, VerticalFilter convert, Py_ssize_t channels, real* converted
) noexcept nogil:
    """Do the pre-pass, multiplying each colour by its alpha. `converted` has room for a line."""
    cdef RowSums single
    cdef real* line
    cdef real alpha
    cdef Py_ssize_t r, tap, x, c
    for r in range(work.count):
        line = <real*>memset(work.target + r * work.target_stride, 0, work.values * sizeof(real))
        for tap in range(work.bounds[r * work.bounds_step], work.bounds[r * work.bounds_step + 1]):
            single = conversion(work, tap_row(work, r, tap), converted)
            convert(&single, NULL)
            x = 0
            while x < work.values:
                alpha = work.weight[tap] * converted[x + channels - 1]
                for c in range(x, x + channels - 1):
                    line[c] += alpha * converted[c]
                line[x + channels - 1] += alpha
                x += channels


cdef void unpremultiply_lines(
    const RowSums* work, VerticalFilter convert, const Task* task, real* summed
) noexcept nogil:
    """Do the post-pass, dividing each colour by its alpha.

    `summed` has room for two lines, each with a block to spare.
    """
    cdef RowSums single
    cdef real alpha
    cdef char* packed = <char*>(summed + work.values + BLOCK)
    cdef char* row
    cdef Py_ssize_t channels = task.channels, r, x, c
    for r in range(work.count):
        single = work[0]
        single.count = 1
        single.bounds = work.bounds + r * work.bounds_step
        single.source = work.source + r * work.step
        single.target = <char*>summed
        vertical_filter(FLOAT64, False)(&single, NULL)
        x = 0
        while x < work.values:
            alpha = summed[x + channels - 1]
            for c in range(x, x + channels - 1):
                summed[c] = 0 if alpha <= 0 else summed[c] / alpha
            x += channels
        row = work.target + r * work.target_stride
        single = conversion(work, summed, row if task.channel_offsets == NULL else packed)
        convert(&single, NULL)
        if task.channel_offsets == NULL:
            continue
        if task.result_size == 1:
            scatter(row, packed, work.values, task, 1)
        elif task.result_size == 2:
            scatter(row, packed, work.values, task, 2)
        elif task.result_size == 4:
            scatter(row, packed, work.values, task, 4)
        else:
            scatter(row, packed, work.values, task, 8)


cdef inline void scatter(
    char* row, const char* packed, Py_ssize_t values, const Task* task, int size
) noexcept nogil:
    """Copy packed pixels to a result whose channels lie apart."""
    cdef Py_ssize_t channels = task.channels, stride = task.horizontal.result_stride, x, c
    cdef char* plane
    for c in range(channels):
        plane = row + task.channel_offsets[c]
        for x in range(values // channels):
            memcpy(plane + x * stride, packed + (x * channels + c) * size, size)
