/* A right bilinear for bytes, like opencv.linear, built as fast kernels are: tiles of columns, two cached rows,
 * and paths of their own for common jobs. faults.toml spoils it. */
#include "resizecheck.h"
#include <emmintrin.h>
#include <stdlib.h>

enum { TILE_COLUMNS = 512 };

typedef struct {
    int first, second;
    float weight; /* of the second */
} taps;

static taps taps_at(double position, int length) {
    if (position < 0) position = 0;
    if (position > length - 1) position = length - 1;
    const int first = (int)position;
    return (taps){first, first + 1 < length ? first + 1 : first, position - first};
}

static double position_of(int index, int from, int to) { return (index + 0.5) * from / to - 0.5; }
static uint8_t *row_of(const resizecheck_image *image, int y) { return (uint8_t *)image->data + y * image->row_stride; }
static uint8_t rounded(float value) { return value < 0 ? 0 : value > 255 ? 255 : (int)(value + 0.5f); }

static void across(const uint8_t *row, float *out, const taps *columns, int count, int channels) {
    for (int x = 0; x < count; x++) {
        const uint8_t *left = row + (int64_t)columns[x].first * channels;
        const uint8_t *right = row + (int64_t)columns[x].second * channels;
        for (int c = 0; c < channels; c++) out[x * channels + c] = left[c] + (right[c] - left[c]) * columns[x].weight;
    }
}

static void tile(const resizecheck_image *source, const resizecheck_image *target, int start, int count) {
    const int channels = source->channels, length = count * channels;
    taps columns[TILE_COLUMNS];
    for (int x = 0; x < count; x++)
        columns[x] = taps_at(position_of(start + x, source->width, target->width), source->width);
    float *memory = calloc(2 * length, sizeof *memory), *upper = memory, *lower = memory + length;
    taps cached = {-1, -1, 0};
    for (int y = 0; y < target->height; y++) {
        const taps rows = taps_at(position_of(y, source->height, target->height), source->height);
        if (rows.first != cached.first) {
            if (rows.first == cached.second) memcpy(upper, lower, length * sizeof *upper);
            else across(row_of(source, rows.first), upper, columns, count, channels);
            across(row_of(source, rows.second), lower, columns, count, channels);
            cached = rows;
        }
        const float weight = memcmp(upper, lower, length * sizeof *upper) ? rows.weight : 0;
        uint8_t *out = row_of(target, y) + (int64_t)start * channels;
        for (int i = 0; i < length; i++) out[i] = rounded(upper[i] + (lower[i] - upper[i]) * weight);
    }
    free(memory);
}

static void copy(const resizecheck_image *source, const resizecheck_image *target) {
    const int64_t length = (int64_t)source->width * source->channels;
    for (int y = 0; y < target->height; y++) {
        const uint8_t *in = row_of(source, y);
        uint8_t *out = row_of(target, y);
        int64_t i = 0;
        for (; i + 16 <= length; i += 16) _mm_storeu_si128((void *)(out + i), _mm_loadu_si128((void *)(in + i)));
        for (; i < length; i++) out[i] = in[i];
    }
}

static void halve(const resizecheck_image *source, const resizecheck_image *target) {
    const int64_t n = source->channels;
    for (int y = 0; y < target->height; y++) {
        const uint8_t *a = row_of(source, 2 * y), *b = row_of(source, 2 * y + 1);
        uint8_t *out = row_of(target, y);
        for (int x = 0; x < target->width; x++, a += 2 * n, b += 2 * n)
            for (int c = 0; c < n; c++) *out++ = (a[c] + a[n + c] + b[c] + b[n + c] + 2) >> 2;
    }
}

/* Of each three pixels, the first output takes 3:1 of the first two, and the second 1:3 of the last two. */
static void full_hd_to_hd(const resizecheck_image *source, const resizecheck_image *target) {
    const int n = source->channels;
    for (int y = 0; y < 720; y++) {
        const uint8_t *a = row_of(source, y * 3 / 2), *b = row_of(source, y * 3 / 2 + 1);
        const int above = y & 1 ? 1 : 3;
        for (int x = 0; x < 1280; x++) {
            const int left = x & 1 ? 1 : 3;
            for (int c = 0, i = x * 3 / 2 * n; c < n; c++, i++) {
                const int top = a[i] * left + a[i + n] * (4 - left), bottom = b[i] * left + b[i + n] * (4 - left);
                row_of(target, y)[x * n + c] = (top * above + bottom * (4 - above) + 8) >> 4;
            }
        }
    }
}

int resize(const resizecheck_image *source, const resizecheck_image *target) {
    const int width = target->width, height = target->height;
    if (source->width == width && source->height == height) copy(source, target);
    else if (source->width == 2 * width && source->height == 2 * height) halve(source, target);
    else if (source->width == 1920 && source->height == 1080 && width == 1280 && height == 720)
        full_hd_to_hd(source, target);
    else
        for (int x = 0; x < width; x += TILE_COLUMNS)
            tile(source, target, x, width - x < TILE_COLUMNS ? width - x : TILE_COLUMNS);
    return RESIZECHECK_OK;
}
