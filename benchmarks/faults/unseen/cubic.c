/* A right bicubic for bytes, like opencv.cubic: a ring of four filtered rows, an interior without clamps, tables
 * for common jobs, and bands of rows in threads. faults.toml spoils it. */
#include "resizecheck.h"
#include <math.h>
#include <pthread.h>
#include <smmintrin.h>
#include <stdlib.h>

enum { BANDS = 3, PIXELS_FOR_THREADS = 640 * 480, COLUMNS_ON_STACK = 256 };

typedef struct {
    int first;
    float weights[4];
} taps;

typedef struct {
    float *rows;
    int64_t room;
    int held[4]; /* the source row in each slot */
} ring;

typedef struct {
    const resizecheck_image *source, *target;
    const taps *columns;
    ring *ring;
    int start, end;
} band;

static int within(int index, int length) { return index < 0 ? 0 : index >= length ? length - 1 : index; }

static taps taps_at(double position) {
    const int whole = (int)floor(position);
    const double t = position - whole, u = 1 - t, a = -0.75;
    return (taps){whole - 1, {a * t * u * u, ((a + 2) * t - a - 3) * t * t + 1, ((a + 2) * u - a - 3) * u * u + 1, a * u * t * t}};
}

static taps column_taps(int x, int from, int to) {
    static const float quarter[4] = {-27 / 256.f, 225 / 256.f, 67 / 256.f, -9 / 256.f};
    if (to != 2 * from) return taps_at((x + 0.5) * from / to - 0.5);
    taps doubled = {(x + 1) / 2 - 2};
    for (int j = 0; j < 4; j++) doubled.weights[j] = quarter[x & 1 ? j : 3 - j];
    return doubled;
}

static taps row_taps(int y, const resizecheck_image *source, const resizecheck_image *target) {
    static const double phases[3] = {-1 / 6., 3 / 6., 7 / 6.};
    if (source->width == 1280 && source->height == 720 && target->width == 1920 && target->height == 1080)
        return taps_at(y / 3 * 2 + phases[y % 3]);
    const double position = (y + 0.5) * source->height / target->height - 0.5;
    return taps_at(position);
}

/* As in the bars of a letterboxed frame. */
static int is_one_colour(const uint8_t *row, int64_t width, int n) { return !memcmp(row, row + n, (width - 1) * n); }

static void across(const band *work, int y, float *out) {
    const uint8_t *row = (const uint8_t *)work->source->data + y * work->source->row_stride;
    const int width = work->source->width, is_bar = is_one_colour(row, width, work->source->channels);
    const int64_t n = work->source->channels;
    for (const taps *t = work->columns; t < work->columns + work->target->width; t++, out += n) {
        const float *w = t->weights;
        if (is_bar) {
            for (int c = 0; c < n; c++) out[c] = row[c];
        } else if (t->first >= 0 && t->first + 3 < width) {
            const uint8_t *in = row + t->first * n;
            for (int c = 0; c < n; c++) out[c] = in[c] * w[0] + in[n + c] * w[1] + in[2 * n + c] * w[2] + in[3 * n + c] * w[3];
        } else {
            for (int c = 0; c < n; c++) {
                out[c] = 0;
                for (int j = 0; j < 4; j++) out[c] += row[within(t->first + j, width) * n + c] * w[j];
            }
        }
    }
}

static __m128i four_sums(float *const *rows, const float *w, int64_t at) {
    __m128 sum = _mm_setzero_ps();
    for (int j = 0; j < 4; j++) sum = _mm_add_ps(sum, _mm_mul_ps(_mm_loadu_ps(rows[j] + at), _mm_set1_ps(w[j])));
    return _mm_cvtps_epi32(sum);
}

static void down(float *const *rows, const float *w, uint8_t *out, int64_t length) {
    int64_t at = 0;
    for (; at + 16 <= length; at += 16) {
        const __m128i a = four_sums(rows, w, at), b = four_sums(rows, w, at + 4);
        const __m128i c = four_sums(rows, w, at + 8), d = four_sums(rows, w, at + 12);
        _mm_storeu_si128((void *)(out + at), _mm_packus_epi16(_mm_packs_epi32(a, b), _mm_packs_epi32(c, d)));
    }
    for (; at < length; at++)
        out[at] = within(lrintf(rows[0][at] * w[0] + rows[1][at] * w[1] + rows[2][at] * w[2] + rows[3][at] * w[3]), 256);
}

static void *run(void *argument) {
    const band *work = argument;
    const int64_t length = (int64_t)work->target->width * work->target->channels;
    for (int y = work->start; y < work->end; y++) {
        const taps t = row_taps(y, work->source, work->target);
        float *rows[4];
        for (int j = 0; j < 4; j++) {
            const int wanted = within(t.first + j, work->source->height), slot = wanted & 3;
            rows[j] = work->ring->rows + slot * length;
            if (work->ring->held[slot] != wanted) across(work, wanted, rows[j]);
            work->ring->held[slot] = wanted;
        }
        down(rows, t.weights, (uint8_t *)work->target->data + y * work->target->row_stride, length);
    }
    return NULL;
}

static ring *emptied(ring *r, int64_t length) {
    const int grows = length > r->room;
    if (grows) r->rows = realloc(r->rows, 4 * length * sizeof *r->rows), r->room = length;
    memset(r->held, -1, sizeof r->held);
    return r;
}

int resize(const resizecheck_image *source, const resizecheck_image *target) {
    static ring rings[BANDS];
    const int64_t width = target->width, height = target->height;
    taps on_stack[COLUMNS_ON_STACK], *columns = width <= COLUMNS_ON_STACK ? on_stack : malloc(width * sizeof *columns);
    for (int x = 0; x < width; x++) columns[x] = column_taps(x, source->width, width);
    const int count = width * height >= PIXELS_FOR_THREADS ? BANDS : 1;
    band bands[BANDS];
    pthread_t threads[BANDS];
    for (int i = 0; i < count; i++) {
        ring *own = emptied(&rings[i], width * target->channels);
        bands[i] = (band){source, target, columns, own, height * i / count, height * (i + 1) / count};
    }
    for (int i = 1; i < count; i++)
        if (pthread_create(&threads[i], NULL, run, &bands[i])) abort();
    run(&bands[0]);
    for (int i = 1; i < count; i++) pthread_join(threads[i], NULL);
    if (columns != on_stack) free(columns);
    return RESIZECHECK_OK;
}
