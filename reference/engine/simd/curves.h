/* What a transfer curve needs besides products and sums. Only the float32 builds use these. */
#pragma once
#include "vectors.h"

PRIMITIVE Vec vec_abs(Vec v) { return (Vec)((Words)v & 0x7fffffff); }

/* v <= limit ? yes : no */
PRIMITIVE Vec vec_choose(Vec v, Vec limit, Vec yes, Vec no) {
#if ISA_AVX2
    return WIDE_REAL(blendv)(no, yes, (Vec)(v <= limit));
#else
    return vec_select(v <= limit, yes, no);
#endif
}

PRIMITIVE Vec vec_sqrt(Vec v) {
#if defined(WIDE)
    return WIDE_REAL(sqrt)(v);
#else
    for (int lane = 0; lane < LANES; lane++) v[lane] = __builtin_sqrtf(v[lane]);
    return v;
#endif
}

/* v^(-1/n) to within 4%, for positive v. A float's bits are nearly its logarithm, and the constant is those
 * of 1.0, less the mean error of that. */
PRIMITIVE Vec near_inverse_root(Vec v, int n) {
#if REAL_BYTES == 4
    Vec bits = __builtin_convertvector((Words)v, Vec);
    return (Vec)__builtin_convertvector(vec_fma(bits, vec_splat(-1.0 / n), vec_splat((1 + 1.0 / n) * 0x3f7a3bea)), Words);
#else
    __builtin_trap();
#endif
}

/* Sets bits in each lane of `marks` where v is past the limit or is NaN. */
PRIMITIVE Words mark_past(Words marks, Vec v, Vec limit) { return marks | ~(Words)(v <= limit); }

PRIMITIVE int any_marked(Words marks) {
    int any = 0;
    for (int lane = 0; lane < VECTOR_BYTES / 4; lane++) any |= marks[lane];
    return any != 0;
}
