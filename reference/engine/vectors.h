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

#define PRIMITIVE static inline __attribute__((always_inline))
#define LANES (VECTOR_BYTES / REAL_BYTES)
#define LANES_OF(type) type __attribute__((vector_size(LANES * sizeof(type))))

typedef LANES_OF(real) Vec;
typedef int32_t Words __attribute__((vector_size(VECTOR_BYTES)));
typedef __typeof__((Vec){0} < (Vec){0}) Mask;

PRIMITIVE Vec vec_load(const void *from) { Vec v; memcpy(&v, from, sizeof v); return v; }
PRIMITIVE void vec_store(void *to, Vec v) { memcpy(to, &v, sizeof v); }
PRIMITIVE Vec vec_splat(real value) { return value - (Vec){0}; }
PRIMITIVE Vec vec_mul(Vec a, Vec b) { return a * b; }
PRIMITIVE Vec vec_select(Mask where, Vec yes, Vec no) { return (Vec)((where & (Mask)yes) | (~where & (Mask)no)); }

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

/* A hint, which never faults. The address is an integer because it may lie outside every array. */
PRIMITIVE void prefetch(const void *base, intptr_t ahead) {
    __builtin_prefetch((const void *)((uintptr_t)base + ahead), 0, 2);
}
