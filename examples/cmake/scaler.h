/* A small library with an interface of its own, which knows nothing of resizecheck. */
#include <stddef.h>
#include <stdint.h>

typedef struct scaler scaler;

/* Returns NULL if memory runs out. */
scaler *scaler_create(int is_linear, int source_width, int source_height, int width, int height);
void scaler_run(const scaler *, int channels, const uint8_t *source, ptrdiff_t source_stride, uint8_t *target,
                ptrdiff_t target_stride);
void scaler_destroy(scaler *);
