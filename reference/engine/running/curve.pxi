# The sRGB curve in float32, within 8 ulps. Each step is done to four vectors, which hides its latency.
#
# A power is a rough root and a correction. If r is nearly x^(-1/n), then u = x r^n - 1 is small, and
# x^(-p/n) is r^p (1 + u)^(-p/n), a short binomial series.

cdef enum:
    DECODING_TERMS = 7
    ENCODING_TERMS = 6
    BRIGHTEST = 2  # times white. The rounding errors of brighter light would swamp the dark values beside it.


cdef inline void fill_series(Vec* series, int terms, double power) noexcept nogil:
    """Set the coefficients of (1 + u)^-power - 1, from that of u on."""
    cdef double term = 1
    cdef int k
    for k in range(terms):
        term *= -(power + k) / (k + 1)
        series[k] = vec_splat(term)


cdef inline void add_terms_of_series(
    Vec* total, const Vec* u, const Vec* series, int start, int stop
) noexcept nogil:
    cdef int j, k
    for k in range(stop - 1, start - 1, -1):
        for j in range(4):
            total[j] = vec_fma(total[j], u[j], series[k])


cdef inline void correct(Vec* rough, const Vec* u, const Vec* series, int terms) noexcept nogil:
    """Multiply four vectors by 1 plus the series."""
    cdef Vec[4] total
    cdef int j
    for j in range(4):
        total[j] = series[terms - 1]
    add_terms_of_series(total, u, series, terms // 2, terms - 1)  # in two parts, each short enough to unroll
    add_terms_of_series(total, u, series, 0, terms // 2)
    for j in range(4):
        rough[j] = vec_fma(vec_mul(rough[j], u[j]), total[j], rough[j])


cdef inline const float* whole_block(const float* values, Py_ssize_t left, float* spare) noexcept nogil:
    if left >= BLOCK:
        return values
    memset(spare, 0, BLOCK * sizeof(float))
    return <const float*>memcpy(spare, values, left * sizeof(float))


cdef inline void store_block(sample* target, const Vec* block, Py_ssize_t left) noexcept nogil:
    cdef sample[BLOCK] spare
    narrow(target if left >= BLOCK else &spare[0], block)
    if left < BLOCK:
        memcpy(target, spare, left * sizeof(sample))


cdef bint decode_curve(
    const Curve* curve, const float* values, float* light, Py_ssize_t count
) noexcept nogil:
    cdef Vec gain = vec_splat(1 / (curve.full_scale * (1 + curve.offset)))
    cdef Vec shift = vec_splat(curve.offset / (1 + curve.offset))
    cdef Vec knee = vec_splat(curve.knee * curve.full_scale)
    cdef Vec line = vec_splat(1 / (curve.full_scale * curve.slope))
    cdef Vec brightest = vec_splat(BRIGHTEST * curve.full_scale), value, square
    cdef Vec[DECODING_TERMS] series
    cdef Vec[4] base, root, u
    cdef Words marks = words_zero()
    cdef float[BLOCK] spare
    cdef const float* block
    cdef Py_ssize_t x = 0
    cdef int j
    fill_series(series, DECODING_TERMS, 3.0 / 5)
    while x < count:
        block = whole_block(values + x, count - x, spare)
        for j in range(4):
            value = vec_abs(vec_load(block + j * LANES))
            marks = mark_past(marks, value, brightest)
            base[j] = vec_fma(value, gain, shift)
            root[j] = near_inverse_root(base[j], 5)
        for j in range(4):
            square, base[j] = vec_mul(root[j], root[j]), vec_mul(base[j], root[j])
            u[j] = vec_fma(base[j], vec_mul(square, square), vec_splat(-1))
            base[j] = vec_mul(base[j], vec_mul(base[j], base[j]))  # 3 * (1 - 1/5) is 2.4
        correct(base, u, series, DECODING_TERMS)
        for j in range(4):
            value = vec_load(block + j * LANES)
            base[j] = vec_choose(value, knee, vec_mul(value, line), base[j])
        store_block(light + x, base, count - x)
        x += BLOCK
    return not any_marked(marks)


cdef void encode_curve(
    const Curve* curve, const float* light, void* values, Sample kind, Py_ssize_t count
) noexcept nogil:
    """Encode finite light as uint8, uint16 or float32."""
    cdef Vec gain = vec_splat(curve.full_scale * (1 + curve.offset))
    cdef Vec shift = vec_splat(-curve.full_scale * curve.offset), knee = vec_splat(curve.knee / curve.slope)
    cdef Vec line = vec_splat(curve.full_scale * curve.slope), value
    cdef Vec[ENCODING_TERMS] series
    cdef Vec[4] power, root, u
    cdef float[BLOCK] spare
    cdef const float* block
    cdef Py_ssize_t x = 0
    cdef int j
    fill_series(series, ENCODING_TERMS, 1.0 / 3)
    while x < count:
        block = whole_block(light + x, count - x, spare)
        for j in range(4):
            value = vec_abs(vec_load(block + j * LANES))
            power[j], root[j] = vec_sqrt(value), near_inverse_root(value, 3)
            u[j] = vec_fma(vec_mul(value, root[j]), vec_mul(root[j], root[j]), vec_splat(-1))
        for j in range(4):
            power[j] = vec_mul(power[j], vec_sqrt(power[j]))
        correct(root, u, series, ENCODING_TERMS)
        for j in range(4):
            value = vec_load(block + j * LANES)
            power[j] = vec_fma(vec_mul(power[j], root[j]), gain, shift)  # 3/4 - 1/3 is 1/2.4
            power[j] = vec_choose(value, knee, vec_mul(value, line), power[j])
        if kind == UINT8:
            store_block(<uint8_t*>values + x, power, count - x)
        elif kind == UINT16:
            store_block(<uint16_t*>values + x, power, count - x)
        else:
            store_block(<float*>values + x, power, count - x)
        x += BLOCK
