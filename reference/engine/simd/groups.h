/* Treating the two 16-byte groups of a register apart. Nothing here crosses from one to the other, which on
 * some processors takes four times as long as a shuffle within them. */
#pragma once
#include "vectors.h"

#if ISA_AVX2 && REAL_BYTES == 4
#define HAS_TWO_GROUPS 1

typedef uint16_t Shorts __attribute__((vector_size(VECTOR_BYTES)));

PRIMITIVE Vec load_apart(const void *low, const void *high) {
    return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(low)), _mm_loadu_ps(high), 1);
}

/* Where the two overlap, the high group is what stays. */
PRIMITIVE void store_apart(void *low, void *high, Vec v) {
    _mm_storeu_ps(low, _mm256_castps256_ps128(v));
    _mm_storeu_ps(high, _mm256_extractf128_ps(v, 1));
}

/* result[i] = v[pattern[i]] over each group's bytes, or 0 where the pattern's top bit is set. */
PRIMITIVE Vec shuffle_groups(Vec v, Vec pattern) { return (Vec)_mm256_shuffle_epi8((Register)v, (Register)pattern); }

/* a b  ->  a a a a | b b b b */
PRIMITIVE Vec splat_groups(const void *two) {
    const int32_t a = 0x03020100, b = 0x07060504;
    return shuffle_groups((Vec)_mm256_broadcastq_epi64(_mm_loadl_epi64(two)), (Vec)(Words){a, a, a, a, b, b, b, b});
}

/* These keep a NaN or an infinity out of the lanes whose weight is 0. */
PRIMITIVE Vec clear_unweighted(Vec v, Vec weights) { return (Vec)((Mask)v & (weights != 0)); }
PRIMITIVE Vec skip_unweighted(Vec pattern, Vec weights) { return (Vec)((Mask)pattern | (weights == 0)); }

/* Within each group, add_quarters(add_halves(a, b), add_halves(c, d)) is the sums of a, b, c and d. */
PRIMITIVE Vec add_halves(Vec a, Vec b) { return _mm256_blend_ps(a, b, 0xcc) + _mm256_shuffle_ps(a, b, 0x4e); }
PRIMITIVE Vec add_quarters(Vec a, Vec b) { return _mm256_shuffle_ps(a, b, 0x88) + _mm256_shuffle_ps(a, b, 0xdd); }

/* The means of two neighbours in `upper` and the two under them in `lower`, for unsigned values of `size`
 * bytes. Each lies in a lane twice as wide. Ties go to even. */
#define QUARTER(sum) (((sum) + 1 + ((sum) >> 2 & 1)) >> 2)
PRIMITIVE Vec means_of_four(Vec upper, Vec lower, intptr_t size) {
    if (size == 1) {
        Register ones = _mm256_set1_epi8(1);
        Shorts sum = (Shorts)_mm256_maddubs_epi16((Register)upper, ones) + (Shorts)_mm256_maddubs_epi16((Register)lower, ones);
        return (Vec)QUARTER(sum);
    }
    Register ones = _mm256_set1_epi16(1), sign = _mm256_set1_epi16(-0x8000);
    Words sum = (Words)_mm256_madd_epi16((Register)upper ^ sign, ones) + (Words)_mm256_madd_epi16((Register)lower ^ sign, ones);
    return (Vec)(QUARTER(sum) + 0x8000);
}

/* Within each group: the lanes of a and then those of b, as values of `size` bytes. */
PRIMITIVE Vec pack_groups(Vec a, Vec b, intptr_t size) {
    return (Vec)(size == 1 ? _mm256_packus_epi16((Register)a, (Register)b) : _mm256_packus_epi32((Register)a, (Register)b));
}
#else
#define HAS_TWO_GROUPS 0
#define NO_GROUPS(a, b) ((void)(a), (void)(b), __builtin_trap(), (Vec){0})
#define load_apart NO_GROUPS
#define store_apart(low, high, v) ((void)(v), (void)NO_GROUPS(low, high))
#define shuffle_groups NO_GROUPS
#define splat_groups(two) NO_GROUPS(two, 0)
#define clear_unweighted NO_GROUPS
#define skip_unweighted NO_GROUPS
#define add_halves NO_GROUPS
#define add_quarters NO_GROUPS
#define means_of_four(upper, lower, size) NO_GROUPS(upper, lower)
#define pack_groups(a, b, size) NO_GROUPS(a, b)
#endif
