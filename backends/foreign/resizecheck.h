/* The interface through which resizecheck calls a kernel in a shared library:
 *
 *     resizecheck run libmine.so:my_resize --like pillow.bicubic
 *
 * MIT licence; copy this file freely. Later versions add fields only at the end of the struct. */
#ifndef RESIZECHECK_H
#define RESIZECHECK_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum resizecheck_dtype {
    RESIZECHECK_UINT8 = 0,
    RESIZECHECK_INT8 = 1,
    RESIZECHECK_UINT16 = 2,
    RESIZECHECK_INT16 = 3,
    RESIZECHECK_INT32 = 4,
    RESIZECHECK_INT64 = 5,
    RESIZECHECK_FLOAT16 = 6,
    RESIZECHECK_FLOAT32 = 7,
    RESIZECHECK_FLOAT64 = 8
};

/* Any other return value is an error. */
enum resizecheck_status { RESIZECHECK_OK = 0, RESIZECHECK_UNSUPPORTED = 1 };

/* Channel c of pixel (x, y) is value number x * channels + c of the row at (char *)data + y * row_stride.
 * Planes of a planar layout, and images of a batch, arrive one call each. */
typedef struct resizecheck_image {
    void *data;
    int64_t row_stride; /* in bytes; the padding after a row's pixels must not be written */
    int32_t width, height, channels;
    int32_t dtype; /* an enum resizecheck_dtype */
} resizecheck_image;

/* Fills every pixel of `target` from `source`, which has the same channels and dtype.
 * Declare a kernel with `resizecheck_kernel my_resize;` to have its signature checked. */
typedef int resizecheck_kernel(const resizecheck_image *source, const resizecheck_image *target);

#ifdef __cplusplus
}
#endif

#endif
