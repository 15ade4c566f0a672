#include "scaler.h"

#include <stdlib.h>

typedef struct {
    int64_t first, second;
    float weight; /* of the second */
} taps;

struct scaler {
    int width, height;
    taps *columns, *rows;
};

static taps *taps_for(int is_linear, int64_t from, int64_t to) {
    taps *table = malloc(to * sizeof *table);
    for (int64_t i = 0; table && i < to; i++) {
        double position = is_linear ? (i + 0.5) * from / to - 0.5 : (2 * i + 1) * from / (2 * to);
        if (position < 0) position = 0;
        int64_t first = (int64_t)position;
        table[i] = (taps){first, first + 1 < from ? first + 1 : first, (float)(position - first)};
    }
    return table;
}

scaler *scaler_create(int is_linear, int source_width, int source_height, int width, int height) {
    scaler *self = malloc(sizeof *self);
    if (!self) return NULL;
    *self = (scaler){width, height, taps_for(is_linear, source_width, width),
                     taps_for(is_linear, source_height, height)};
    if (self->columns && self->rows) return self;
    scaler_destroy(self);
    return NULL;
}

static float along_row(const uint8_t *row, taps column, int channels) {
    float first = row[column.first * channels];
    return first + (row[column.second * channels] - first) * column.weight;
}

void scaler_run(const scaler *self, int channels, const uint8_t *source, ptrdiff_t source_stride, uint8_t *target,
                ptrdiff_t target_stride) {
    for (int y = 0; y < self->height; y++) {
        taps row = self->rows[y];
        uint8_t *out = target + y * target_stride;
        for (int x = 0; x < self->width; x++)
            for (int c = 0; c < channels; c++) {
                float upper = along_row(source + row.first * source_stride + c, self->columns[x], channels);
                float lower = along_row(source + row.second * source_stride + c, self->columns[x], channels);
                *out++ = (uint8_t)(upper + (lower - upper) * row.weight + 0.5f);
            }
    }
}

void scaler_destroy(scaler *self) {
    free(self->columns);
    free(self->rows);
    free(self);
}
