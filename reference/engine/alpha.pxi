# Premultiplied alpha, the last value of each pixel. Its full scale cancels, so it is never needed.

cdef Blend conversion(const Blend* like, const void* source, void* target) noexcept nogil:
    """A Blend that only converts one row."""
    cdef Blend blend = like[0]
    blend.count, blend.bounds, blend.index, blend.weight = 1, NO_PASS.bounds, NO_PASS.index, NO_PASS.weight
    blend.source, blend.phase = <const char*>source, 0
    blend.target = blend.spill_limit = <char*>target
    return blend


cdef void mix_premultiplied(
    const Blend* blend, Blender mix_samples, Py_ssize_t channels, real* converted
) noexcept nogil:
    cdef Blend single
    cdef real* line
    cdef real alpha
    cdef Py_ssize_t r, tap, x, c
    for r in range(blend.count):
        line = <real*>memset(blend.target + r * blend.target_stride, 0, blend.values * sizeof(real))
        for tap in range(blend.bounds[r * blend.bounds_step], blend.bounds[r * blend.bounds_step + 1]):
            single, x = conversion(blend, tap_row(blend, r, tap), converted), 0
            mix_samples(&single, NULL)
            while x < blend.values:
                alpha = blend.weight[tap] * converted[x + channels - 1]
                for c in range(x, x + channels - 1):
                    line[c] += alpha * converted[c]
                line[x + channels - 1] += alpha
                x += channels


cdef void emit_straight(
    const Blend* blend, Blender emit_samples, const Task* task, real* summed
) noexcept nogil:
    """`summed` has room for two lines, each with a block to spare."""
    cdef Blend single
    cdef real alpha
    cdef char* packed = <char*>(summed + blend.values + BLOCK)
    cdef char* row
    cdef Py_ssize_t channels = task.channels, r, x, c
    for r in range(blend.count):
        single, x = blend[0], 0
        single.count, single.bounds = 1, blend.bounds + r * blend.bounds_step
        single.source, single.target = blend.source + r * blend.step, <char*>summed
        blender(FLOAT64, False)(&single, NULL)
        while x < blend.values:
            alpha = summed[x + channels - 1]
            for c in range(x, x + channels - 1):
                summed[c] = 0 if alpha <= 0 else summed[c] / alpha
            x += channels
        row = blend.target + r * blend.target_stride
        single = conversion(blend, summed, row if task.channel_offsets == NULL else packed)
        emit_samples(&single, NULL)
        if task.channel_offsets == NULL:
            continue
        if task.result_size == 1:
            scatter(row, packed, blend.values, task, 1)
        elif task.result_size == 2:
            scatter(row, packed, blend.values, task, 2)
        elif task.result_size == 4:
            scatter(row, packed, blend.values, task, 4)
        else:
            scatter(row, packed, blend.values, task, 8)


cdef inline void scatter(
    char* row, const char* packed, Py_ssize_t values, const Task* task, int size
) noexcept nogil:
    cdef Py_ssize_t channels = task.channels, stride = task.across.result_stride, x, c
    cdef char* plane
    for c in range(channels):
        plane = row + task.channel_offsets[c]
        for x in range(values // channels):
            memcpy(plane + x * stride, packed + (x * channels + c) * size, size)
