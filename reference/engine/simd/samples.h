/* Conversions between stored samples and vectors of `real`.
 * widen_T loads one vector. narrow_T rounds, saturates and stores four, which is what one pack fills. */
#pragma once
#include "vectors.h"

typedef struct { uint16_t bits; } Half;
typedef LANES_OF(int32_t) Int32s;
typedef LANES_OF(uint32_t) Uint32s;
typedef LANES_OF(float) Floats;

#define CONVERT __builtin_convertvector
#define LOAD(type, from) ({ LANES_OF(type) loaded_; memcpy(&loaded_, from, sizeof loaded_); loaded_; })
#define STORE(type, to, j, v) ({ LANES_OF(type) v_ = CONVERT(v, LANES_OF(type)); \
                                 memcpy((char *)(to) + (j) * sizeof v_, &v_, sizeof v_); })
#define EACH_OF_FOUR(step) step(0); step(1); step(2); step(3)
#define FAST_FLOAT (REAL_BYTES == 4 && VECTOR_BYTES > 16)

/* ---- Widening ---- */

#if VECTOR_BYTES > 16
/* Compilers split a generic widening in halves; these are single instructions. */
#define PART(type, from) ({ union { __m128i narrow; __m256i wide; } p_ = {{0}}; \
    if (LANES * sizeof(type) == 32) p_.wide = _mm256_loadu_si256((const void *)(from)); \
    else if (LANES * sizeof(type) == 16) p_.narrow = _mm_loadu_si128((const void *)(from)); \
    else if (LANES * sizeof(type) == 8) p_.narrow = _mm_loadl_epi64((const void *)(from)); \
    else { int32_t w_; memcpy(&w_, from, 4); p_.narrow = _mm_cvtsi32_si128(w_); } \
    p_; })
#if LANES == 16
#define EXTEND(how, type, from, part) (Int32s)_mm512_cvt##how##_epi32(PART(type, from).part)
#elif LANES == 8
#define EXTEND(how, type, from, part) (Int32s)_mm256_cvt##how##_epi32(PART(type, from).narrow)
#else
#define EXTEND(how, type, from, part) (Int32s)_mm_cvt##how##_epi32(PART(type, from).narrow)
#endif
#elif __SSE2__
/* Doubling each byte and each word leaves the sample at the top of its lane. */
#define EXTEND(how, type, from, part) ({ int64_t w_ = 0; memcpy(&w_, from, LANES * sizeof(type)); \
    __m128i v_ = _mm_set_epi64x(0, w_); \
    if (sizeof(type) == 1) v_ = _mm_unpacklo_epi8(v_, v_); \
    v_ = _mm_unpacklo_epi16(v_, v_); \
    v_ = (type)-1 < 0 ? _mm_srai_epi32(v_, 32 - 8 * sizeof(type)) : _mm_srli_epi32(v_, 32 - 8 * sizeof(type)); \
    LOAD(int32_t, &v_); })
#else
#define EXTEND(how, type, from, part) CONVERT(LOAD(type, from), Int32s)
#endif

#if REAL_BYTES == 8 && VECTOR_BYTES > 16
#define FROM_INT32S(v) WIDE(cvtepi32_pd)((__typeof__(WIDE(cvtpd_epi32)((Vec){0})))(v))
#define FROM_FLOATS(v) WIDE(cvtps_pd)(v)
#else
#define FROM_INT32S(v) CONVERT(v, Vec)
#define FROM_FLOATS(v) CONVERT(v, Vec)
#endif

PRIMITIVE Vec widen_uint8(const void *from) { return FROM_INT32S(EXTEND(epu8, uint8_t, from, narrow)); }
PRIMITIVE Vec widen_int8(const void *from) { return FROM_INT32S(EXTEND(epi8, int8_t, from, narrow)); }
PRIMITIVE Vec widen_uint16(const void *from) { return FROM_INT32S(EXTEND(epu16, uint16_t, from, wide)); }
PRIMITIVE Vec widen_int16(const void *from) { return FROM_INT32S(EXTEND(epi16, int16_t, from, wide)); }
PRIMITIVE Vec widen_int32(const void *from) { return FROM_INT32S(LOAD(int32_t, from)); }
PRIMITIVE Vec widen_int64(const void *from) { return CONVERT(LOAD(int64_t, from), Vec); }
PRIMITIVE Vec widen_float32(const void *from) { return FROM_FLOATS(LOAD(float, from)); }
PRIMITIVE Vec widen_float64(const void *from) { return CONVERT(LOAD(double, from), Vec); }

PRIMITIVE Vec widen_float16(const void *from) {
#if FAST_FLOAT
    return WIDE(cvtph_ps)((__typeof__(WIDE(cvtps_ph)((Vec){0}, 0)))LOAD(uint16_t, from));
#else
    /* s eeeee mmmmmmmmmm -> s 000eeeee mmmmmmmmmm0000000000000, then the exponent's bias goes from 15 to 127. */
    Int32s bits = EXTEND(epu16, uint16_t, from, wide), size = bits & 0x7fff, tiny = size < 0x400;
    Int32s normal = (size << 13) + (112 << 23) + ((size >= 0x7c00) & (112 << 23));
    Int32s subnormal = (Int32s)(CONVERT(size, Floats) * 0x1p-24f);
    return FROM_FLOATS((Floats)((Uint32s)((tiny & subnormal) | (~tiny & normal)) | (Uint32s)(bits & 0x8000) << 16));
#endif
}

/* ---- Narrowing ---- */

/* Ties go to even, and NaN becomes 0. From 2^52 up (2^23 for float) every value is already whole. */
PRIMITIVE Vec round_into(Vec v, real low, real high) {
    const real whole = REAL_BYTES == 4 ? 0x1p23 : 0x1p52;
    v = vec_select(v < low, vec_splat(low), vec_select(v > high, vec_splat(high), (Vec)((Mask)v & (v == v))));
    Vec magic = vec_select(v < 0, vec_splat(-whole), vec_splat(whole));
    return high < whole ? v + magic - magic : vec_select((v < whole) & (v > -whole), v + magic - magic, v);
}

#define NARROW_PLAINLY(name, type, low, high) \
    PRIMITIVE void name(void *to, const Vec *v) { \
        STORE(type, to, 0, CONVERT(round_into(v[0], low, high), Int32s)); \
        STORE(type, to, 1, CONVERT(round_into(v[1], low, high), Int32s)); \
        STORE(type, to, 2, CONVERT(round_into(v[2], low, high), Int32s)); \
        STORE(type, to, 3, CONVERT(round_into(v[3], low, high), Int32s)); \
    }

#if REAL_BYTES == 4 && defined(WIDE)
/* Float sums reach an integer type only when they are finite and well inside int32, so packs saturate them.
 * A pack works within each 16 bytes:  a0 b0 c0 d0 | a1 b1 c1 d1 | ...  ->  a0 a1 ... b0 b1 ... */
#if ISA_AVX512
#define ORDER_BYTES(v) \
    _mm512_permutexvar_epi32((Register)(Words){0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}, v)
#define ORDER_SHORTS(v) _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), v)
#elif ISA_AVX2
#define ORDER_BYTES(v) _mm256_shuffle_epi32(ORDER_SHORTS(v), 0xd8)
#define ORDER_SHORTS(v) _mm256_permute4x64_epi64(v, 0xd8)
#else
#define ORDER_BYTES(v) (v)
#define ORDER_SHORTS(v) (v)
#endif

PRIMITIVE Register pack_signed(const Vec *v) {
    return WIDE(packs_epi32)(WIDE(cvtps_epi32)(v[0]), WIDE(cvtps_epi32)(v[1]));
}
PRIMITIVE Register pack_unsigned(const Vec *v) {
#if VECTOR_BYTES > 16
    return WIDE(packus_epi32)(WIDE(cvtps_epi32)(v[0]), WIDE(cvtps_epi32)(v[1]));
#else
    Words a = (Words)_mm_cvtps_epi32(v[0]) - 0x8000, b = (Words)_mm_cvtps_epi32(v[1]) - 0x8000;
    return _mm_packs_epi32((Register)a, (Register)b) ^ _mm_set1_epi16(-0x8000);
#endif
}
PRIMITIVE void narrow_uint8(void *to, const Vec *v) {
    vec_store(to, (Vec)ORDER_BYTES(WIDE(packus_epi16)(pack_signed(v), pack_signed(v + 2))));
}
PRIMITIVE void narrow_int8(void *to, const Vec *v) {
    vec_store(to, (Vec)ORDER_BYTES(WIDE(packs_epi16)(pack_signed(v), pack_signed(v + 2))));
}
PRIMITIVE void narrow_uint16(void *to, const Vec *v) {
    vec_store(to, (Vec)ORDER_SHORTS(pack_unsigned(v)));
    vec_store((char *)to + VECTOR_BYTES, (Vec)ORDER_SHORTS(pack_unsigned(v + 2)));
}
PRIMITIVE void narrow_int16(void *to, const Vec *v) {
    vec_store(to, (Vec)ORDER_SHORTS(pack_signed(v)));
    vec_store((char *)to + VECTOR_BYTES, (Vec)ORDER_SHORTS(pack_signed(v + 2)));
}
#else
NARROW_PLAINLY(narrow_uint8, uint8_t, 0, UINT8_MAX)
NARROW_PLAINLY(narrow_int8, int8_t, INT8_MIN, INT8_MAX)
NARROW_PLAINLY(narrow_uint16, uint16_t, 0, UINT16_MAX)
NARROW_PLAINLY(narrow_int16, int16_t, INT16_MIN, INT16_MAX)
#endif
NARROW_PLAINLY(narrow_int32, int32_t, INT32_MIN, (real)INT32_MAX)

/* No double equals INT64_MAX: the largest below it is 1023 short. */
#define INT64S(v) CONVERT(v, LANES_OF(int64_t))
#define INT64_STEP(j) STORE(int64_t, to, j, \
    INT64S(round_into(v[j], -0x1p63, (real)(0x1p63 - 1024))) + INT64S((v[j] >= (real)0x1p63) & 1023))
#define FLOAT32_STEP(j) STORE(float, to, j, v[j])
#define FLOAT64_STEP(j) STORE(double, to, j, v[j])
#define FLOAT16_STEP(j) STORE(uint16_t, to, j, half_bits(v[j]))

PRIMITIVE LANES_OF(uint16_t) half_bits(Vec v) {
#if FAST_FLOAT
    return (LANES_OF(uint16_t))WIDE(cvtps_ph)(v, _MM_FROUND_TO_NEAREST_INT);
#else
    /* Adding 0.5 leaves a subnormal half's bits at the bottom of the float. A normal one loses 13 bits,
     * with ties to even. */
    Uint32s bits = (Uint32s)CONVERT(v, Floats), size = bits & 0x7fffffff;
    Uint32s tiny = (Uint32s)(size < (113u << 23)), huge = (Uint32s)(size >= (143u << 23));
    Uint32s subnormal = (Uint32s)((Floats)size + 0.5f) - (126u << 23);
    Uint32s normal = (size - (112u << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    Uint32s special = 0x7c00 | ((Uint32s)(size > (255u << 23)) & 0x200);
    Uint32s chosen = (tiny & subnormal) | (huge & special) | (~(tiny | huge) & normal);
    return CONVERT(chosen | (bits >> 16 & 0x8000), LANES_OF(uint16_t));
#endif
}

PRIMITIVE void narrow_int64(void *to, const Vec *v) { EACH_OF_FOUR(INT64_STEP); }
PRIMITIVE void narrow_float16(void *to, const Vec *v) { EACH_OF_FOUR(FLOAT16_STEP); }
PRIMITIVE void narrow_float32(void *to, const Vec *v) { EACH_OF_FOUR(FLOAT32_STEP); }
PRIMITIVE void narrow_float64(void *to, const Vec *v) { EACH_OF_FOUR(FLOAT64_STEP); }
