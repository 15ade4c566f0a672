/* Two doubles in one register, which every 64-bit processor has. A comparison gives a mask of all bits. */

#include <stdint.h>
#include <string.h>

typedef double Pair __attribute__((vector_size(16)));
typedef int64_t PairBits __attribute__((vector_size(16)));

static inline Pair pair_of(double value) { return (Pair){value, value}; }
static inline double lane(Pair pair, int index) { return pair[index]; }
static inline Pair both(Pair a, Pair b) { return (Pair)((PairBits)a & (PairBits)b); }
static inline Pair magnitude(Pair a) { return (Pair)((PairBits)a & INT64_MAX); }
static inline Pair binade(Pair a) { return (Pair)((PairBits)a & 0x7FF0000000000000); }
static inline Pair with_sign_of(Pair a, Pair b) { return (Pair)((PairBits)a | ((PairBits)b & INT64_MIN)); }

static inline Pair load_pair(const double *values) {
    Pair pair;
    memcpy(&pair, values, sizeof pair);
    return pair;
}

#ifdef __SSE2__ /* without these, GCC takes the masks apart */
#include <emmintrin.h>
#define above _mm_cmpgt_pd
#define at_most _mm_cmple_pd
#define larger _mm_max_pd
#else
static inline Pair above(Pair a, Pair b) { return (Pair)(a > b); }
static inline Pair at_most(Pair a, Pair b) { return (Pair)(a <= b); }
static inline Pair larger(Pair a, Pair b) {
    PairBits is_first = a > b;
    return (Pair)(((PairBits)a & is_first) | ((PairBits)b & ~is_first));
}
#endif
