/* Bilinear resizing of uint8 images, with OpenCV's meaning.
 *
 *     resizecheck header > resizecheck.h
 *     cc -O2 -shared -fPIC bilinear.c -o libbilinear.so
 *     resizecheck run libbilinear.so:bilinear --like opencv.linear
 */
#include "resizecheck.h"

resizecheck_kernel bilinear;

typedef struct {
    int64_t before, after;
    float weight; /* of `after` */
} neighbours;

static neighbours neighbours_of(int64_t index, int64_t from, int64_t to) {
    double position = (index + 0.5) * from / to - 0.5;
    if (position < 0) position = 0;
    int64_t before = (int64_t)position;
    return (neighbours){before, before + 1 < from ? before + 1 : before, (float)(position - before)};
}

static float mix(float a, float b, float weight) { return a + (b - a) * weight; }

int bilinear(const resizecheck_image *source, const resizecheck_image *target) {
    if (source->dtype != RESIZECHECK_UINT8) return RESIZECHECK_UNSUPPORTED;
    const int64_t channels = source->channels;
    for (int64_t y = 0; y < target->height; y++) {
        neighbours rows = neighbours_of(y, source->height, target->height);
        const uint8_t *upper = (const uint8_t *)source->data + rows.before * source->row_stride;
        const uint8_t *lower = (const uint8_t *)source->data + rows.after * source->row_stride;
        uint8_t *out = (uint8_t *)target->data + y * target->row_stride;
        for (int64_t x = 0; x < target->width; x++) {
            neighbours columns = neighbours_of(x, source->width, target->width);
            for (int64_t c = 0; c < channels; c++) {
                int64_t left = columns.before * channels + c, right = columns.after * channels + c;
                float top = mix(upper[left], upper[right], columns.weight);
                float bottom = mix(lower[left], lower[right], columns.weight);
                out[x * channels + c] = (uint8_t)(mix(top, bottom, rows.weight) + 0.5f);
            }
        }
    }
    return RESIZECHECK_OK;
}
