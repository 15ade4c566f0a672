/* The interface through which resizecheck calls a kernel in a shared library:
 *
 *     resizecheck run libmine.so:my_resize --like pillow.bicubic
 *
 * MIT licence; copy this file freely. Later versions add fields only at the end of resizecheck_image and
 * resizecheck_call. */
#ifndef RESIZECHECK_H
#define RESIZECHECK_H

#include <stdint.h>
#include <string.h>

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
    int64_t row_stride; /* in bytes; write after a row's pixels only if you declare `writes_padding` */
    int32_t width, height, channels;
    int32_t dtype; /* an enum resizecheck_dtype */
} resizecheck_image;

/* Fills every pixel of `target` from `source`, which has the same channels and dtype.
 * Declare a kernel with `resizecheck_kernel my_resize;` to have its signature checked. */
typedef int resizecheck_kernel(const resizecheck_image *source, const resizecheck_image *target);

/* One of the declared `args`. `number` is 0 or 1 for a boolean, and NaN for a string. */
typedef struct resizecheck_argument {
    const char *name, *text;
    double number;
} resizecheck_argument;

/* All else about a call. */
typedef struct resizecheck_call {
    void *state; /* yours: NULL, unless the kernel's prepare function has set it */
    const resizecheck_argument *arguments;
    int64_t argument_count;
    /* The part of the source to resize, in pixels. It is the whole, unless you declare `window`. */
    double left, top, right, bottom;
    /* The factors that the size came from, or 0. They are given only if you declare `scale`. */
    double scale_x, scale_y;
} resizecheck_call;

/* Every kernel is passed the call, and one that has no use for it may leave the parameter out. */
typedef int resizecheck_kernel_with_call(const resizecheck_image *source, const resizecheck_image *target,
                                         const resizecheck_call *call);

/* For a kernel NAME, a library may also export resizecheck_prepare_NAME and resizecheck_release_NAME.
 * Neither is timed. The first is lent the images without their data, and returns a status. If that is
 * RESIZECHECK_OK, the kernel is called any number of times, and then the second once. */
typedef int resizecheck_prepare(const resizecheck_image *source, const resizecheck_image *target,
                                resizecheck_call *call);
typedef void resizecheck_release(resizecheck_call *call);

/* Return the argument of that name, or `otherwise` if there is none. */
static inline const char *resizecheck_text(const resizecheck_call *call, const char *name,
                                           const char *otherwise) {
    for (int64_t i = 0; i < call->argument_count; i++)
        if (!strcmp(call->arguments[i].name, name)) return call->arguments[i].text;
    return otherwise;
}

static inline double resizecheck_number(const resizecheck_call *call, const char *name, double otherwise) {
    for (int64_t i = 0; i < call->argument_count; i++)
        if (!strcmp(call->arguments[i].name, name)) return call->arguments[i].number;
    return otherwise;
}

#ifdef __cplusplus
}
#endif

#endif
