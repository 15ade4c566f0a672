/* Arithmetic on one register of `real`. The build defines REAL_BYTES (4 or 8) and sets the
 * instruction set with compiler flags. Every load and store may be unaligned. */
#pragma once
#include <stdint.h>
#include <string.h>

#if ISA_AVX512
#include <immintrin.h>
#define VECTOR_BYTES 64
#define WIDE(name) _mm512_##name
typedef __m512i Register;
#elif ISA_AVX2
#include <immintrin.h>
#define VECTOR_BYTES 32
#define WIDE(name) _mm256_##name
typedef __m256i Register;
#elif __SSE2__
#include <emmintrin.h>
#define VECTOR_BYTES 16
#define WIDE(name) _mm_##name
typedef __m128i Register;
#else
#define VECTOR_BYTES 16
#if __aarch64__
#include <arm_neon.h>
#endif
#endif

#if REAL_BYTES == 4
typedef float real;
#define WIDE_REAL(name) WIDE(name##_ps)
#else
typedef double real;
#define WIDE_REAL(name) WIDE(name##_pd)
#endif

#if ISA_AVX512 || __aarch64__
#define VECTOR_REGISTERS 32
#else
#define VECTOR_REGISTERS 16
#endif

#define PRIMITIVE static inline __attribute__((always_inline))
#define LANES (VECTOR_BYTES / REAL_BYTES)
#define LANES_OF(type) type __attribute__((vector_size(LANES * sizeof(type))))

typedef LANES_OF(real) Vec;
typedef int32_t Words __attribute__((vector_size(VECTOR_BYTES)));
typedef __typeof__((Vec){0} < (Vec){0}) Mask;

PRIMITIVE Vec vec_load(const void *from) { Vec v; memcpy(&v, from, sizeof v); return v; }
PRIMITIVE void vec_store(void *to, Vec v) { memcpy(to, &v, sizeof v); }
PRIMITIVE Vec vec_splat(real value) { return value - (Vec){0}; }
PRIMITIVE Vec vec_add(Vec a, Vec b) { return a + b; }
PRIMITIVE Vec vec_mul(Vec a, Vec b) { return a * b; }
PRIMITIVE Vec vec_select(Mask where, Vec yes, Vec no) { return (Vec)((where & (Mask)yes) | (~where & (Mask)no)); }

PRIMITIVE Vec vec_min(Vec a, Vec b) {
#ifdef WIDE
    return WIDE_REAL(min)(a, b);
#else
    return vec_select(a < b, a, b);
#endif
}

PRIMITIVE int any_nan(Vec v) {
    real total = 0;
    for (int lane = 0; lane < LANES; lane++) total += v[lane];
    return total != total;
}

/* An aligned store that passes the caches by. Other threads see it only after end_streaming. */
#if VECTOR_BYTES > 16 && REAL_BYTES == 4
#define HAS_STREAMING 1
PRIMITIVE void vec_stream(void *to, Vec v) { WIDE_REAL(stream)(to, v); }
#define end_streaming _mm_sfence
#else
#define HAS_STREAMING 0
#define vec_stream vec_store
#define end_streaming() ((void)0)
#endif

/* Stores those of LANES values, each of `size` bytes, whose bit is set in `mask`. */
#if ISA_AVX512
#define HAS_PARTIAL_STORE 1
PRIMITIVE void store_part(void *to, const void *values, intptr_t size, uint32_t mask) {
#define STORE_PART(prefix, bits) prefix##_mask_storeu_epi##bits(to, mask, prefix##_loadu_epi##bits(values))
    if (size == 8) STORE_PART(_mm512, 64);
    else if (size == 4 && LANES == 16) STORE_PART(_mm512, 32);
    else if (size == 2 && LANES == 16) STORE_PART(_mm256, 16);
    else if (size == 1 && LANES == 16) STORE_PART(_mm, 8);
    else __builtin_trap();
}
#else
#define HAS_PARTIAL_STORE 0
#define store_part(to, values, size, mask) ((void)(mask), __builtin_trap())
#endif

/* sum + value * weight */
PRIMITIVE Vec vec_fma(Vec value, Vec weight, Vec sum) {
#if VECTOR_BYTES > 16
    return WIDE_REAL(fmadd)(value, weight, sum);
#else
    return value * weight + sum;
#endif
}

/* The same pointer, but hidden from the optimiser. That keeps it from folding the sum into an indexed
 * address, which on Intel processors splits each multiply-add that uses it in two. */
PRIMITIVE const void *pinned(const void *pointer) { __asm__("" : "+r"(pointer)); return pointer; }

/* Hints, which never fault. The address is an integer because it may lie outside every array.
 * One fills the second-level cache. The other fills the first too, with what is needed soon. */
PRIMITIVE void prefetch_l2(const void *base, intptr_t ahead) {
    __builtin_prefetch((const void *)((uintptr_t)base + ahead), 0, 2);
}
PRIMITIVE void prefetch_l1(const void *base, intptr_t ahead) {
    __builtin_prefetch((const void *)((uintptr_t)base + ahead), 0, 3);
}
