/* Runs the kernel of bilinear.c on exported uint8 HWC cases, as a board without Python would.
 *
 *     resizecheck export vectors --like opencv.linear
 *     cc -O2 harness.c bilinear.c -o harness && (cd vectors && ../harness)
 *     resizecheck verify vectors
 */
#include <stdio.h>
#include <stdlib.h>

#include "resizecheck.h"

resizecheck_kernel bilinear;

static size_t allocate(resizecheck_image *image, int32_t channels) {
    image->channels = channels;
    image->dtype = RESIZECHECK_UINT8;
    image->row_stride = (int64_t)image->width * channels;
    image->data = malloc(image->row_stride * image->height);
    return image->row_stride * image->height;
}

int main(void) {
    FILE *cases = fopen("cases.csv", "r"), *inputs = fopen("inputs.bin", "rb");
    FILE *outputs = fopen("outputs.bin", "wb");
    char line[512];
    if (!cases || !inputs || !outputs || !fgets(line, sizeof line, cases)) return 1;
    while (fgets(line, sizeof line, cases)) {
        resizecheck_image in, out;
        int32_t channels;
        sscanf(line, "%d,%d,%*d,%d,%d,%*d,%d", &in.width, &in.height, &out.width, &out.height, &channels);
        size_t read = allocate(&in, channels), written = allocate(&out, channels);
        if (fread(in.data, 1, read, inputs) != read || bilinear(&in, &out) != RESIZECHECK_OK) return 1;
        fwrite(out.data, 1, written, outputs);
        free(in.data);
        free(out.data);
    }
    return fclose(outputs);
}
