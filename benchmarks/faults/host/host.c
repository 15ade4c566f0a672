/* Offers Pillow-SIMD's bicubic through resizecheck's C interface. It works in the caller's own buffers. */
#include "Imaging.h"
#include "resizecheck.h"

static const resizecheck_image *final_target;
static int passes_left;

static Imaging image_over(char *pixels, int64_t stride, int mode, int xsize, int ysize) {
    Imaging image = calloc(1, sizeof *image);
    void **rows = malloc(ysize * sizeof *rows);
    if (!image || !rows) abort();
    for (int y = 0; y < ysize; y++) rows[y] = pixels + y * stride;
    image->mode = mode, image->xsize = xsize, image->ysize = ysize;
    if (mode == IMAGING_MODE_L) image->image8 = (UINT8 **)rows;
    else image->image32 = (INT32 **)rows;
    return image;
}

static void **rows_of(Imaging image) { return image->image8 ? (void **)image->image8 : (void **)image->image32; }

/* The last pass writes straight into the target, where its guards can see it. */
Imaging ImagingNewDirty(int mode, int xsize, int ysize) {
    if (!--passes_left && xsize == final_target->width && ysize == final_target->height)
        return image_over(final_target->data, final_target->row_stride, mode, xsize, ysize);
    char *pixels = malloc((size_t)xsize * ysize * mode);
    if (!pixels) return NULL;
    Imaging image = image_over(pixels, (int64_t)xsize * mode, mode, xsize, ysize);
    image->own_pixels = pixels;
    return image;
}

Imaging ImagingCopy(Imaging image) {
    Imaging copy = ImagingNewDirty(image->mode, image->xsize, image->ysize);
    for (int y = 0; copy && y < image->ysize; y++)
        memcpy(rows_of(copy)[y], rows_of(image)[y], (size_t)image->xsize * image->mode);
    return copy;
}

void ImagingDelete(Imaging image) {
    if (!image) return;
    free(image->own_pixels);
    free(rows_of(image));
    free(image);
}

int bicubic(const resizecheck_image *source, const resizecheck_image *target) {
    const int mode = source->channels, width = target->width, height = target->height;
    if (mode != IMAGING_MODE_L && mode != IMAGING_MODE_RGBX) return RESIZECHECK_UNSUPPORTED;
    final_target = target;
    passes_left = source->width != width && source->height != height ? 2 : 1;
    Imaging input = image_over(source->data, source->row_stride, mode, source->width, source->height);
    float box[4] = {0, 0, source->width, source->height};
    Imaging output = ImagingResample(input, width, height, IMAGING_TRANSFORM_BICUBIC, box);
    const int is_whole = output && output->xsize == width && output->ysize == height;
    for (int y = 0; is_whole && output->own_pixels && y < height; y++)
        memcpy((char *)target->data + y * target->row_stride, rows_of(output)[y], (size_t)width * mode);
    ImagingDelete(input);
    ImagingDelete(output);
    return is_whole ? RESIZECHECK_OK : 2;
}
