/* A right nearest for bytes, like opencv.nearest: it copies repeated rows, and has paths for an unchanged size, a
 * doubled width and a whole step. faults.toml spoils it. */
#include "resizecheck.h"
#include <emmintrin.h>

static uint8_t *row_of(const resizecheck_image *image, int64_t y) { return (uint8_t *)image->data + y * image->row_stride; }

static void copy(const resizecheck_image *source, const resizecheck_image *target) {
    const int64_t n = source->channels, from = source->width, to = target->width;
    for (int64_t i = 0; i < to * target->height; i++)
        memcpy(row_of(target, i / to) + i % to * n, row_of(source, i / from) + i % from * n, n);
}

static void doubled_pairs(const uint8_t *in, uint8_t *out, int64_t from) {
    int64_t x = 0;
    for (; x + 8 <= from; x += 8) {
        const __m128i eight = _mm_loadu_si128((void *)(in + 2 * x));
        _mm_storeu_si128((void *)(out + 4 * x), _mm_unpacklo_epi16(eight, eight));
        _mm_storeu_si128((void *)(out + 4 * x + 16), _mm_unpackhi_epi16(eight, eight));
    }
    for (; x < from; x++) memcpy(out + 4 * x, in + 2 * x, 2), memcpy(out + 4 * x + 2, in + 2 * x, 2);
}

static void across(const uint8_t *in, uint8_t *out, int64_t from, int64_t to, int64_t n) {
    const int64_t step = from / to;
    if (n == 2 && to == 2 * from) doubled_pairs(in, out, from);
    else if (from % to == 0)
        for (int64_t x = 0; x < to; x++) memcpy(out + x * n, in + x * step * n, n);
    else
        for (int64_t x = 0; x < to; x++) memcpy(out + x * n, in + x * from / to * n, n);
}

int resize(const resizecheck_image *source, const resizecheck_image *target) {
    if (source->width == target->width && source->height == target->height) {
        copy(source, target);
        return RESIZECHECK_OK;
    }
    const int64_t length = (int64_t)target->width * target->channels;
    for (int64_t y = 0, previous = -1; y < target->height; y++) {
        const int64_t wanted = y * source->height / target->height;
        uint8_t *out = row_of(target, y);
        if (wanted == previous) memcpy(out, out - target->row_stride, length);
        else across(row_of(source, wanted), out, source->width, target->width, source->channels);
        previous = wanted;
    }
    return RESIZECHECK_OK;
}
