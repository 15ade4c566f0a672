# Premultiplied alpha, the last value of each pixel. Its full scale cancels, so it is never needed.

cdef void mix_premultiplied(
    const Blend* blend, Blender convert, Py_ssize_t channels, real* converted, real* line
) noexcept nogil:
    cdef real one = 1, alpha
    cdef Blend single = Blend(1, NULL, &one, blend.values, blend.ahead)
    cdef Py_ssize_t k, x, c
    memset(line, 0, blend.values * sizeof(real))
    for k in range(blend.taps):
        single.rows = blend.rows + k
        convert(&single, converted)
        x = 0
        while x < blend.values:
            alpha = blend.weights[k] * converted[x + channels - 1]
            for c in range(x, x + channels - 1):
                line[c] += alpha * converted[c]
            line[x + channels - 1] += alpha
            x += channels


cdef void emit_straight(
    const Blend* blend, Blender convert, Py_ssize_t channels, real* summed, char* row
) noexcept nogil:
    cdef real one = 1, alpha
    cdef Blend single = Blend(1, <const char**>&summed, &one, blend.values, blend.ahead)
    cdef Py_ssize_t x = 0, c
    blender(FLOAT64, True)(blend, summed)
    while x < blend.values:
        alpha = summed[x + channels - 1]
        for c in range(x, x + channels - 1):
            summed[c] = 0 if alpha <= 0 else summed[c] / alpha
        x += channels
    convert(&single, row)
