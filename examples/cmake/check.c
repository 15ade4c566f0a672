/* Offers the library to resizecheck. One symbol serves every mode, and only `scaler_run` is timed. */
#include "resizecheck.h"
#include "scaler.h"

enum { OUT_OF_MEMORY = 2 };

resizecheck_prepare resizecheck_prepare_check_scaler;
resizecheck_kernel_with_call check_scaler;
resizecheck_release resizecheck_release_check_scaler;

int resizecheck_prepare_check_scaler(const resizecheck_image *source, const resizecheck_image *target,
                                     resizecheck_call *call) {
    if (source->dtype != RESIZECHECK_UINT8) return RESIZECHECK_UNSUPPORTED;
    int is_linear = !strcmp(resizecheck_text(call, "mode", "linear"), "linear");
    call->state = scaler_create(is_linear, source->width, source->height, target->width, target->height);
    return call->state ? RESIZECHECK_OK : OUT_OF_MEMORY;
}

int check_scaler(const resizecheck_image *source, const resizecheck_image *target, const resizecheck_call *call) {
    scaler_run(call->state, source->channels, source->data, source->row_stride, target->data, target->row_stride);
    return RESIZECHECK_OK;
}

void resizecheck_release_check_scaler(resizecheck_call *call) { scaler_destroy(call->state); }
