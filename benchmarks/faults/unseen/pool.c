/* A right adaptive average for uint16, like torch.area: integer sums of columns, and paths for halving and for the
 * 7x7 pooling that ends a classifier. faults.toml spoils it. */
#include "resizecheck.h"
#include <smmintrin.h>
#include <stdlib.h>

static uint16_t *row_of(const resizecheck_image *image, int64_t y) { return (void *)((char *)image->data + y * image->row_stride); }

static uint16_t mean(uint64_t sum, uint64_t count) { return _mm_cvtsd_si32(_mm_set_sd((double)sum / count)); }

static void add_row(uint64_t *sums, const uint16_t *row, size_t length) {
    size_t i = 0;
    for (; i + 4 <= length; i += 4) {
        const __m128i four = _mm_cvtepu16_epi32(_mm_loadl_epi64((void *)(row + i)));
        __m128i *at = (void *)(sums + i);
        _mm_storeu_si128(at, _mm_add_epi64(_mm_loadu_si128(at), _mm_cvtepi32_epi64(four)));
        _mm_storeu_si128(at + 1, _mm_add_epi64(_mm_loadu_si128(at + 1), _mm_cvtepi32_epi64(_mm_srli_si128(four, 8))));
    }
    for (; i < length; i++) sums[i] += row[i];
}

static void halve(const resizecheck_image *source, const resizecheck_image *target) {
    const int64_t n = source->channels;
    for (int y = 0; y < target->height; y++) {
        const uint16_t *a = row_of(source, 2 * y), *b = row_of(source, 2 * y + 1);
        uint16_t *out = row_of(target, y);
        for (int x = 0; x < target->width; x++, a += 2 * n, b += 2 * n)
            for (int c = 0; c < n; c++) *out++ = mean(a[c] + a[n + c] + b[c] + b[n + c], 4);
    }
}

static void seven_by_seven(const resizecheck_image *source, uint16_t *out) {
    const int64_t n = source->channels;
    for (int c = 0; c < n; c++) {
        uint64_t total = 0;
        for (int i = 0; i < 49; i++) total += row_of(source, i / 7)[i % 7 * n + c];
        out[c] = (total + 24) / 49;
    }
}

static void pool(const resizecheck_image *source, const resizecheck_image *target) {
    const int64_t n = source->channels, length = source->width * n, width = target->width, height = target->height;
    uint64_t *sums = malloc(length * sizeof *sums);
    for (int64_t y = 0; y < height; y++) {
        const int64_t top = y * source->height / height, bottom = ((y + 1) * source->height + height - 1) / height;
        memset(sums, 0, length * sizeof *sums);
        for (int64_t j = top; j < bottom; j++) add_row(sums, row_of(source, j), length);
        for (int64_t x = 0; x < width; x++) {
            const int64_t left = x * source->width / width, right = ((x + 1) * source->width + width - 1) / width;
            for (int c = 0; c < n; c++) {
                uint64_t cell = 0;
                for (int64_t j = left; j < right; j++) cell += sums[j * n + c];
                row_of(target, y)[x * n + c] = mean(cell, (bottom - top) * (right - left));
            }
        }
    }
    free(sums);
}

int resize(const resizecheck_image *source, const resizecheck_image *target) {
    if (source->width == 2 * target->width && source->height == 2 * target->height) halve(source, target);
    else if (source->width == 7 && source->height == 7 && target->width == 1 && target->height == 1)
        seven_by_seven(source, target->data);
    else pool(source, target);
    return RESIZECHECK_OK;
}
