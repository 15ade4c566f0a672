/* Stands in for Pillow's header, with just what its resampling code uses, so that this builds alone. */
#ifndef HOST_IMAGING_H
#define HOST_IMAGING_H

#include <immintrin.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>

typedef uint8_t UINT8;
typedef uint16_t UINT16;
typedef int16_t INT16;
typedef int32_t INT32;
typedef uint32_t UINT32;
typedef float FLOAT32;

enum { IMAGING_MODE_L = 1, IMAGING_MODE_RGBX = 4, IMAGING_MODE_P, IMAGING_MODE_1, IMAGING_MODE_I_16N };
enum { IMAGING_TYPE_UINT8, IMAGING_TYPE_INT32, IMAGING_TYPE_FLOAT32, IMAGING_TYPE_SPECIAL };
enum {
    IMAGING_TRANSFORM_BOX,
    IMAGING_TRANSFORM_BILINEAR,
    IMAGING_TRANSFORM_HAMMING,
    IMAGING_TRANSFORM_BICUBIC,
    IMAGING_TRANSFORM_LANCZOS
};

/* `mode` is also the bytes in a pixel. Of the two tables of rows, only the one for that size is set. */
typedef struct {
    int mode, type, xsize, ysize;
    UINT8 **image8;
    INT32 **image32;
    void *own_pixels;
} *Imaging;

Imaging ImagingNewDirty(int mode, int xsize, int ysize);
Imaging ImagingCopy(Imaging);
void ImagingDelete(Imaging);
Imaging ImagingResample(Imaging, int xsize, int ysize, int filter, float box[4]);

/* These serve threads, errors and pixel types, which the benchmark does not use. */
typedef int ImagingSectionCookie;
#define ImagingSectionEnter(cookie)
#define ImagingSectionLeave(cookie)
#define ImagingError_MemoryError() NULL
#define ImagingError_ModeError() NULL
#define ImagingError_ValueError(text) NULL
#define isModeI16(mode) 0
#define CLIP8(value) (value)
#define IMAGING_PIXEL_I(image, x, y) (image)->image32[y][x]
#define IMAGING_PIXEL_F(image, x, y) ((FLOAT32 **)(image)->image32)[y][x]

#include "ImagingSIMD.h"

#endif
