/* Moving values between lanes. A "group" is 16 bytes of a register, within which shuffles are cheap. */
#pragma once
#include "groups.h"

#define GROUP_LANES (16 / REAL_BYTES)

/* ---- Transposing ---- */

/* One group from each of several addresses, `stride` reals apart. The load ports do this shuffle. */
PRIMITIVE Vec load_groups(const real *from, intptr_t stride) {
#define GROUP(g) _mm_loadu_ps((const float *)(from + (g) * stride))
#if ISA_AVX512
    __m512 v = _mm512_mask_broadcast_f32x4(_mm512_broadcast_f32x4(GROUP(0)), 0x00f0, GROUP(1));
    return (Vec)_mm512_mask_broadcast_f32x4(_mm512_mask_broadcast_f32x4(v, 0x0f00, GROUP(2)), 0xf000, GROUP(3));
#elif ISA_AVX2
    return (Vec)_mm256_insertf128_ps(_mm256_castps128_ps256(GROUP(0)), GROUP(1), 1);
#else
    return vec_load(from);
#endif
}

/* Within each group:  a0 a1 a2 a3, b0 b1 b2 b3  ->  a0 b0 a1 b1 (low)  or  a2 b2 a3 b3 (high). */
#if defined(WIDE)
#define ZIP(half, a, b) WIDE_REAL(unpack##half)(a, b)
#elif REAL_BYTES == 4
#define ZIP_lo(a, b) (Vec){a[0], b[0], a[1], b[1]}
#define ZIP_hi(a, b) (Vec){a[2], b[2], a[3], b[3]}
#define ZIP(half, a, b) ZIP_##half(a, b)
#else
#define ZIP_lo(a, b) (Vec){a[0], b[0]}
#define ZIP_hi(a, b) (Vec){a[1], b[1]}
#define ZIP(half, a, b) ZIP_##half(a, b)
#endif

/* Transposes the square that each group makes across GROUP_LANES vectors. */
PRIMITIVE void transpose_groups(Vec *v) {
#if REAL_BYTES == 4
    Vec a = ZIP(lo, v[0], v[2]), b = ZIP(hi, v[0], v[2]), c = ZIP(lo, v[1], v[3]), d = ZIP(hi, v[1], v[3]);
    v[0] = ZIP(lo, a, c), v[1] = ZIP(hi, a, c), v[2] = ZIP(lo, b, d), v[3] = ZIP(hi, b, d);
#else
    Vec a = v[0], b = v[1];
    v[0] = ZIP(lo, a, b), v[1] = ZIP(hi, a, b);
#endif
}

/* ---- Permuting by a pattern in memory ---- */

/* WINDOW_VECTORS is how many one permute of 4-byte words can draw on; 0 where there is no such instruction. */
#if ISA_AVX512
#define WINDOW_VECTORS 2
PRIMITIVE Vec permute_words(Vec v, Vec pattern) { return (Vec)_mm512_permutexvar_ps((Register)pattern, (__m512)v); }
PRIMITIVE Vec permute_window(const Vec *v, int vectors, Vec pattern) {
    if (vectors == 1) return permute_words(v[0], pattern);
    return (Vec)_mm512_permutex2var_ps((__m512)v[0], (Register)pattern, (__m512)v[1]);
}
#else
#if ISA_AVX2
#define WINDOW_VECTORS 1
PRIMITIVE Vec permute_words(Vec v, Vec pattern) { return (Vec)_mm256_permutevar8x32_ps((__m256)v, (Register)pattern); }
#else
#define WINDOW_VECTORS 0
#define permute_words(v, pattern) ((void)(pattern), __builtin_trap(), v)
#endif
#define permute_window(v, vectors, pattern) permute_words((v)[0], pattern)
#endif

/* result[i] = v[pattern[i]], over a window's 2-byte halves or its bytes. Only halves can cross groups, so
 * fetch the half that holds each even byte, and the half that holds each odd one, then choose within halves. */
#if ISA_AVX512
#define HAS_BYTE_PERMUTE 1
PRIMITIVE Vec permute_halves(const Vec *v, int vectors, Vec pattern) {
    if (vectors == 1) return (Vec)_mm512_permutexvar_epi16((Register)pattern, (Register)v[0]);
    return (Vec)_mm512_permutex2var_epi16((Register)v[0], (Register)pattern, (Register)v[1]);
}
PRIMITIVE Vec permute_bytes(const Vec *v, int vectors, Vec pattern) {
    Register p = (Register)pattern, pairs = _mm512_set4_epi32(0x0e0e0c0c, 0x0a0a0808, 0x06060404, 0x02020000);
    Register even = (Register)permute_halves(v, vectors, (Vec)_mm512_srli_epi16(p, 1));
    Register odd = (Register)permute_halves(v, vectors, (Vec)_mm512_srli_epi16(p, 9));
    Register within = (p & _mm512_set1_epi8(1)) | pairs;
    return (Vec)_mm512_mask_shuffle_epi8(_mm512_shuffle_epi8(even, within), 0xaaaaaaaaaaaaaaaa, odd, within);
}
#else
#define HAS_BYTE_PERMUTE 0
#define permute_bytes(v, vectors, pattern) ((void)(pattern), __builtin_trap(), (v)[0])
#define permute_halves permute_bytes
#endif

/* to[i] = from[pattern[i]], for 16 bytes. */
#if VECTOR_BYTES > 16 || __aarch64__
#define HAS_BYTE_SHUFFLE 1
#else
#define HAS_BYTE_SHUFFLE 0
#endif
PRIMITIVE void shuffle_bytes(void *to, const void *from, const void *pattern) {
#if VECTOR_BYTES > 16
    _mm_storeu_si128(to, _mm_shuffle_epi8(_mm_loadu_si128(from), _mm_loadu_si128(pattern)));
#elif __aarch64__
    vst1q_u8(to, vqtbl1q_u8(vld1q_u8(from), vld1q_u8(pattern)));
#else
    __builtin_trap();
#endif
}

/* ---- Two rows of bytes at once, under a pair of int16 weights ---- */

#if defined(WIDE) && REAL_BYTES == 4
#define HAS_BYTE_PAIRS 1

/* a0 a1 a2 ..., b0 b1 b2 ...  ->  a0 b0 a1 b1 ...  ->  a0 0 b0 0 | a1 0 b1 0 | ...  ->  a0*wa + b0*wb | ...
 * Unpacking stays within groups, so group g of sums[j] holds bytes 16g + 4j to 16g + 4j + 3. */
PRIMITIVE void add_byte_pairs(Words *sums, const void *a, const void *b, int32_t weights) {
    Register first = (Register)vec_load(a), second = (Register)vec_load(b), zero = {0}, w = WIDE(set1_epi32)(weights);
    Register low = WIDE(unpacklo_epi8)(first, second), high = WIDE(unpackhi_epi8)(first, second);
    sums[0] += (Words)WIDE(madd_epi16)(WIDE(unpacklo_epi8)(low, zero), w);
    sums[1] += (Words)WIDE(madd_epi16)(WIDE(unpackhi_epi8)(low, zero), w);
    sums[2] += (Words)WIDE(madd_epi16)(WIDE(unpacklo_epi8)(high, zero), w);
    sums[3] += (Words)WIDE(madd_epi16)(WIDE(unpackhi_epi8)(high, zero), w);
}

/* Stores those sums in the order of their bytes, as floats times `scale`. */
PRIMITIVE void store_byte_pairs(real *to, const Words *sums, Vec scale) {
    Vec v[4];
    for (int j = 0; j < 4; j++) v[j] = WIDE(cvtepi32_ps)((Register)sums[j]) * scale;
#if ISA_AVX512
    Vec a = v[0], b = v[1], c = v[2], d = v[3];
    Vec ab01 = _mm512_shuffle_f32x4(a, b, 0x44), ab23 = _mm512_shuffle_f32x4(a, b, 0xee);
    Vec cd01 = _mm512_shuffle_f32x4(c, d, 0x44), cd23 = _mm512_shuffle_f32x4(c, d, 0xee);
    v[0] = _mm512_shuffle_f32x4(ab01, cd01, 0x88), v[1] = _mm512_shuffle_f32x4(ab01, cd01, 0xdd);
    v[2] = _mm512_shuffle_f32x4(ab23, cd23, 0x88), v[3] = _mm512_shuffle_f32x4(ab23, cd23, 0xdd);
#endif
#if ISA_AVX2
    for (int j = 0; j < 4; j++) store_apart(to + 4 * j, to + 4 * j + 16, v[j]);
#else
    for (int j = 0; j < 4; j++) vec_store(to + j * LANES, v[j]);
#endif
}
#else
#define HAS_BYTE_PAIRS 0
#define add_byte_pairs(sums, a, b, weights) ((void)(sums), __builtin_trap())
#define store_byte_pairs(to, sums, scale) ((void)(to), (void)(scale), __builtin_trap())
#endif

/* sums + a0*wa0 + b0*wb0 | ..., where `pattern` chooses  a0 0 b0 0 | a1 0 b1 0 | ...  from each group's bytes. */
#if HAS_BYTE_PAIRS && WINDOW_VECTORS
PRIMITIVE Words add_chosen_pairs(Words sums, Vec bytes, Vec pattern, Vec weights) {
    return sums + (Words)WIDE(madd_epi16)(WIDE(shuffle_epi8)((Register)bytes, (Register)pattern), (Register)weights);
}
PRIMITIVE Vec words_to_reals(Words v) { return __builtin_convertvector(v, Vec); }
#else
#define add_chosen_pairs(sums, bytes, pattern, weights) ((void)(bytes), (void)(pattern), (void)(weights), sums)
#define words_to_reals(v) (__builtin_trap(), (Vec)(v))
#endif

PRIMITIVE Words words_zero(void) { return (Words){0}; }
