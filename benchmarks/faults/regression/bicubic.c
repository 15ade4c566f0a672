/* A right antialiased bicubic for bytes, like pillow.bicubic, built as fast kernels are: integer weights in a
 * cache, SSE4 for RGB and RGBA, strips of rows, and two threads for large images. faults.toml spoils it. */
#include "resizecheck.h"
#include <math.h>
#include <pthread.h>
#include <smmintrin.h>
#include <stdlib.h>

enum { STRIP_ROWS = 96, PIXELS_FOR_THREADS = 1 << 20 };

typedef struct {
    int32_t first;
    int32_t count;
} span;

typedef struct {
    int from, to, most, bits;
    span *spans;
    int16_t *weights;
} table;

typedef struct {
    const resizecheck_image *source, *target;
    const table *columns, *rows;
    int start, end;
} job;

static double cubic(double x) {
    x = fabs(x);
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

static void update(table *t, int from, int to) {
    if (t->from == from && t->to == to) return;
    const double ratio = (double)from / to, stretch = fmax(ratio, 1), reach = 2 * stretch;
    const int most = 2 * (int)ceil(reach) + 1;
    double *exact = calloc((size_t)to * most, sizeof *exact), largest = 0;
    t->spans = realloc(t->spans, to * sizeof *t->spans);
    t->weights = realloc(t->weights, (size_t)to * most * sizeof *t->weights);
    t->from = from, t->to = to, t->most = most;
    for (int i = 0; i < to; i++) {
        const double centre = (i + 0.5) * ratio;
        const int low = floor(centre - reach + 0.5), high = floor(centre + reach + 0.5);
        const int first = low < 0 ? 0 : low, end = high > from ? from : high;
        double *w = exact + (size_t)i * most, sum = 0;
        for (int j = first; j < end; j++) sum += cubic((j + 0.5 - centre) / stretch);
        for (int j = first; j < end; j++) w[j - first] = cubic((j + 0.5 - centre) / stretch) / sum;
        for (int j = 0; j < most; j++) largest = fmax(largest, w[j]);
        t->spans[i] = (span){first, end - first};
    }
    for (t->bits = 22; largest * (1 << t->bits) > 32767;) t->bits--;
    for (size_t i = 0; i < (size_t)to * most; i++) t->weights[i] = lrint(exact[i] * (1 << t->bits));
    free(exact);
}

static uint8_t clamped(int value) { return value < 0 ? 0 : value > 255 ? 255 : value; }
static __m128i two_weights(const int16_t *w) { return _mm_set1_epi32((uint16_t)w[0] | (uint32_t)w[1] << 16); }

static __m128i add_products(__m128i sum, __m128i pixels, __m128i order, __m128i weights) {
    return _mm_add_epi32(sum, _mm_madd_epi16(_mm_shuffle_epi8(pixels, order), weights));
}

static __m128i add_pixel(__m128i sum, const uint8_t *pixel, int channels, int16_t weight) {
    const __m128i values = _mm_setr_epi32(pixel[0], pixel[1], pixel[2], channels == 4 ? pixel[3] : 0);
    return _mm_add_epi32(sum, _mm_mullo_epi32(values, _mm_set1_epi32(weight)));
}

static int32_t packed(__m128i sum, int bits) {
    const __m128i words = _mm_packs_epi32(_mm_srai_epi32(sum, bits), sum);
    return _mm_cvtsi128_si32(_mm_packus_epi16(words, words));
}

static void across_rgb(const uint8_t *row, uint8_t *out, const table *t) {
    const __m128i pair = _mm_setr_epi8(0, -1, 3, -1, 1, -1, 4, -1, 2, -1, 5, -1, -1, -1, -1, -1);
    for (int x = 0; x < t->to; x++) {
        const span s = t->spans[x];
        const int16_t *w = t->weights + (size_t)x * t->most;
        __m128i sum = _mm_set1_epi32(1 << (t->bits - 1));
        int j = 0;
        for (; j + 2 <= s.count && s.first + j + 3 <= t->from; j += 2)
            sum = add_products(sum, _mm_loadl_epi64((void *)(row + 3 * (s.first + j))), pair, two_weights(w + j));
        for (; j < s.count; j++) sum = add_pixel(sum, row + 3 * (s.first + j), 3, w[j]);
        const int32_t pixel = packed(sum, t->bits);
        memcpy(out + 3 * x, &pixel, 3);
    }
}

static void across_rgba(const uint8_t *row, uint8_t *out, const table *t) {
    const __m128i low = _mm_setr_epi8(0, -1, 4, -1, 1, -1, 5, -1, 2, -1, 6, -1, 3, -1, 7, -1);
    const __m128i high = _mm_setr_epi8(8, -1, 12, -1, 9, -1, 13, -1, 10, -1, 14, -1, 11, -1, 15, -1);
    for (int x = 0; x < t->to; x++) {
        const span s = t->spans[x];
        const int16_t *w = t->weights + (size_t)x * t->most;
        __m128i sum = _mm_set1_epi32(1 << (t->bits - 1));
        int j = 0;
        for (; j + 4 <= s.count; j += 4) {
            const __m128i four = _mm_loadu_si128((void *)(row + 4 * (s.first + j)));
            sum = add_products(add_products(sum, four, low, two_weights(w + j)), four, high, two_weights(w + j + 2));
        }
        for (; j < s.count; j++) sum = add_pixel(sum, row + 4 * (s.first + j), 4, w[j]);
        const int32_t pixel = packed(sum, t->bits);
        memcpy(out + 4 * x, &pixel, 4);
    }
}

static void across_any(const uint8_t *row, uint8_t *out, const table *t, int channels) {
    for (int x = 0; x < t->to; x++)
        for (int c = 0; c < channels; c++) {
            const uint8_t *in = row + (int64_t)t->spans[x].first * channels + c;
            const int16_t *w = t->weights + (size_t)x * t->most;
            int sum = 1 << (t->bits - 1);
            for (int j = 0; j < t->spans[x].count; j++) sum += in[j * channels] * w[j];
            *out++ = clamped(sum >> t->bits);
        }
}

static void down(const uint8_t *rows, int64_t length, uint8_t *out, const int16_t *w, int count, int bits) {
    int64_t at = 0;
    for (; at + 8 <= length; at += 8) {
        __m128i left = _mm_set1_epi32(1 << (bits - 1)), right = left;
        for (int j = 0; j < count; j++) {
            const __m128i eight = _mm_loadl_epi64((void *)(rows + j * length + at));
            const __m128i weight = _mm_set1_epi32((uint16_t)w[j]);
            left = _mm_add_epi32(left, _mm_madd_epi16(_mm_cvtepu8_epi32(eight), weight));
            right = _mm_add_epi32(right, _mm_madd_epi16(_mm_cvtepu8_epi32(_mm_srli_si128(eight, 4)), weight));
        }
        const __m128i words = _mm_packs_epi32(_mm_srai_epi32(left, bits), _mm_srai_epi32(right, bits));
        _mm_storel_epi64((void *)(out + at), _mm_packus_epi16(words, words));
    }
    for (; at < length; at++) {
        int total = 1 << (bits - 1);
        for (int j = 0; j < count; j++) total += rows[j * length + at] * w[j];
        out[at] = clamped(total >> bits);
    }
}

static void strip(const job *work, int start, int end) {
    const resizecheck_image *source = work->source, *target = work->target;
    const span *spans = work->rows->spans;
    const int first = spans[start].first, past = spans[end - 1].first + spans[end - 1].count;
    const int64_t length = (int64_t)target->width * target->channels;
    uint8_t *between = calloc((past - first) * length + 8, 1);
    for (int y = first; y < past; y++) {
        const uint8_t *row = (const uint8_t *)source->data + y * source->row_stride;
        uint8_t *out = between + (y - first) * length;
        if (source->channels == 3) across_rgb(row, out, work->columns);
        else if (source->channels == 4) across_rgba(row, out, work->columns);
        else across_any(row, out, work->columns, source->channels);
    }
    for (int y = start; y < end; y++)
        down(between + (spans[y].first - first) * length, length, (uint8_t *)target->data + y * target->row_stride,
             work->rows->weights + (size_t)y * work->rows->most, spans[y].count, work->rows->bits);
    free(between);
}

static void *run(void *argument) {
    const job *work = argument;
    for (int y = work->start; y < work->end; y += STRIP_ROWS)
        strip(work, y, y + STRIP_ROWS < work->end ? y + STRIP_ROWS : work->end);
    return NULL;
}

static int is_opaque(const resizecheck_image *image) {
    for (int y = 0; y < image->height; y++)
        for (int x = 0; x < image->width; x++)
            if (((const uint8_t *)image->data)[y * image->row_stride + 4 * x + 3] != 255) return 0;
    return 1;
}

static void make_opaque(const resizecheck_image *image) {
    for (int y = 0; y < image->height; y++)
        for (int x = 0; x < image->width; x++) ((uint8_t *)image->data)[y * image->row_stride + 4 * x + 3] = 255;
}

int resize(const resizecheck_image *source, const resizecheck_image *target) {
    static table columns, rows;
    update(&columns, source->width, target->width);
    update(&rows, source->height, target->height);
    job upper = {source, target, &columns, &rows, 0, target->height}, lower = upper;
    if ((int64_t)source->width * source->height >= PIXELS_FOR_THREADS) {
        pthread_t thread;
        upper.end = lower.start = target->height / 2;
        if (pthread_create(&thread, NULL, run, &lower)) return 2;
        run(&upper);
        pthread_join(thread, NULL);
    } else {
        run(&upper);
    }
    if (source->channels == 4 && is_opaque(source)) make_opaque(target);
    return RESIZECHECK_OK;
}
