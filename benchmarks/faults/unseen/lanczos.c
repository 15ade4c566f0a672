/* A right antialiased Lanczos for float32, like pillow.lanczos: the height first, an unrolled dot product for one
 * channel, and vectors of four channels for more. faults.toml spoils it. */
#include "resizecheck.h"
#include <math.h>
#include <smmintrin.h>
#include <stdlib.h>

typedef struct {
    int most, *first, *count;
    float *weights;
} table;

static double sinc(double x) { return x == 0 ? 1 : sin(M_PI * x) / (M_PI * x); }
static double lanczos(double x) { return fabs(x) < 3 ? sinc(x) * sinc(x / 3) : 0; }

static table table_for(int from, int to) {
    const double ratio = (double)from / to, stretch = fmax(ratio, 1), reach = from == to ? 0.5 : 3 * stretch;
    const int most = 2 * (int)ceil(reach) + 1;
    const table t = {most, malloc(to * sizeof(int)), malloc(to * sizeof(int)), malloc((size_t)to * most * sizeof(float))};
    double *exact = malloc(most * sizeof *exact);
    for (int i = 0; i < to; i++) {
        const double centre = (i + 0.5) * ratio;
        const int first = fmax(centre - reach + 0.5, 0), end = fmin(centre + reach + 0.5, from);
        const int count = end - first;
        double sum = 0;
        for (int j = 0; j < count; j++) sum += exact[j] = from == to ? 1 : lanczos((first + j + 0.5 - centre) / stretch);
        for (int j = 0; j < count; j++) t.weights[(size_t)i * most + j] = exact[j] / sum;
        t.first[i] = first, t.count[i] = count;
    }
    free(exact);
    return t;
}

static void release(table t) { free(t.first), free(t.count), free(t.weights); }
static __m128 plus_product(__m128 sum, const float *a, __m128 b) { return _mm_add_ps(sum, _mm_mul_ps(_mm_loadu_ps(a), b)); }

static float dot(const float *in, const float *w, int count) {
    __m128 even = _mm_setzero_ps(), odd = even;
    int j = 0;
    for (; j + 8 <= count; j += 8) {
        even = plus_product(even, in + j, _mm_loadu_ps(w + j));
        odd = plus_product(odd, in + j + 4, _mm_loadu_ps(w + j + 4));
    }
    const __m128 pairs = _mm_hadd_ps(_mm_add_ps(even, odd), even);
    float sum = _mm_cvtss_f32(_mm_hadd_ps(pairs, pairs));
    for (; j < count; j++) sum += in[j] * w[j];
    return sum;
}

static void pixel(const float *in, const float *w, int count, float *out, int64_t n) {
    const int64_t blocked = n / 4 * 4;
    for (int64_t c = 0; c < blocked; c += 4) {
        __m128 sum = _mm_setzero_ps();
        for (int j = 0; j < count; j++) sum = plus_product(sum, in + j * n + c, _mm_set1_ps(w[j]));
        _mm_storeu_ps(out + c, sum);
    }
    for (int64_t c = 0; c < n - blocked; c++) {
        float sum = 0;
        for (int j = 0; j < count; j++) sum += in[j * n + blocked + c] * w[j];
        out[blocked + c] = sum;
    }
}

/* Masks and heat maps are mostly empty. */
static int is_empty(const float *row, int64_t length) {
    for (int64_t i = 0; i < length; i++)
        if (row[i] != 0) return 0;
    return 1;
}

static void add_row(float *sums, const float *row, float weight, int64_t length) {
    if (weight == 0 || is_empty(row, length)) return;
    int64_t i = 0;
    for (; i + 4 <= length; i += 4) _mm_storeu_ps(sums + i, plus_product(_mm_loadu_ps(sums + i), row + i, _mm_set1_ps(weight)));
    for (; i < length; i++) sums[i] += row[i] * weight;
}

int resize(const resizecheck_image *source, const resizecheck_image *target) {
    const int64_t n = source->channels, length = source->width * n;
    const table columns = table_for(source->width, target->width);
    const int shares = target->height == target->width && source->height == source->width;
    const table rows = shares ? columns : table_for(source->height, target->height);
    float *between = malloc(length * sizeof *between);
    for (int y = 0; y < target->height; y++) {
        memset(between, 0, length * sizeof *between);
        for (int j = 0; j < rows.count[y]; j++) {
            const void *row = (const char *)source->data + (rows.first[y] + j) * source->row_stride;
            add_row(between, row, rows.weights[(size_t)y * rows.most + j], length);
        }
        float *out = (float *)((char *)target->data + y * target->row_stride);
        for (int x = 0; x < target->width; x++) {
            const float *in = between + columns.first[x] * n, *w = columns.weights + (size_t)x * columns.most;
            if (n == 1) out[x] = dot(in, w, columns.count[x]);
            else pixel(in, w, columns.count[x], out + x * n, n);
        }
    }
    free(between);
    release(columns);
    if (!shares) release(rows);
    return RESIZECHECK_OK;
}
