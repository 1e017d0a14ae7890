/* The N-body and orbit loops of programs.py, vectorised by hand, with the same bits on its inputs.
   They test for no fault, and take a multiple of 32 bodies. A number fills a 64-bit lane. */
#include <stdint.h>

#ifdef __AVX2__
#include <immintrin.h>

#ifdef __AVX512DQ__
#define OP(name) _mm512_##name
typedef __m512i ints;
typedef __m512d reals;
#define BROADCAST _mm512_set1_epi64
static inline ints read32(const int32_t *from) { return OP(cvtepi32_epi64)(_mm256_loadu_si256((void *)from)); }
static inline void write32(int32_t *to, ints x) { _mm256_storeu_si256((void *)to, OP(cvtepi64_epi32)(x)); }
static inline reals real(ints x) { return OP(cvtepi64_pd)(x); }
static inline ints floored(reals x) { return OP(cvt_roundpd_epi64)(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC); }
static inline reals scaled32(ints x) { return real(x << 32 >> 16); }
#else
#define OP(name) _mm256_##name
typedef __m256i ints;
typedef __m256d reals;
#define BROADCAST _mm256_set1_epi64x
static inline ints read32(const int32_t *from) { return OP(cvtepi32_epi64)(_mm_loadu_si128((void *)from)); }
static inline void write32(int32_t *to, ints x) {
    x = OP(permutevar8x32_epi32)(x, OP(setr_epi32)(0, 2, 4, 6, 0, 0, 0, 0));
    _mm_storeu_si128((void *)to, _mm256_castsi256_si128(x));
}
/* AVX2 converts no int64, so numbers below 2^51 go by way of a float's low bits. */
static inline reals real(ints x) { return (reals)(x + (ints)OP(set1_pd)(0x1.8p52)) - 0x1.8p52; }
static inline ints floored(reals x) { return (ints)(OP(floor_pd)(x) + 0x1.8p52) - (ints)OP(set1_pd)(0x1.8p52); }
static inline reals scaled32(ints x) {
    const reals bias = OP(set1_pd)(0x1p68 + 0x1p47);
    return (reals)(OP(blend_epi32)(x, (ints){0}, 0xAA) ^ (ints)bias) - bias;
}
#endif

enum { LANES = sizeof(ints) / 8, CHAINS = 4, GROUP = LANES * CHAINS };
#define CHAIN(c) _Pragma("GCC unroll 4") for (int c = 0; c < CHAINS; c++)

/* Q16.16, in a lane's low half. The float64 quotient and root need no correction. */
static inline ints times32(ints a, ints b) { return OP(srli_epi64)(OP(mul_epi32)(a, b), 16); }
static inline ints over32(ints a, ints b) { return floored(scaled32(a) * 65536 / scaled32(b)); }
static inline ints root32(ints a) { return floored(OP(sqrt_pd)(scaled32(a)) + 0.5); }

/* Q32.32, for quotients and roots below 2^49 and positive divisors. A float64 guesses, and the
   sign of the remainder's low 64 bits corrects. */
static inline ints read64(const int64_t *from) { ints x; __builtin_memcpy(&x, from, sizeof x); return x; }
static inline void write64(int64_t *to, ints x) { __builtin_memcpy(to, &x, sizeof x); }
static inline ints upper(ints a) { return OP(srli_epi64)(a, 32); }
static inline ints times64(ints a, ints b) {
    ints outer = OP(mul_epu32)(upper(a), upper(b)) - ((a < 0) & b) - ((b < 0) & a);
    ints inner = OP(mul_epu32)(upper(a), b) + OP(mul_epu32)(a, upper(b));
    return (outer << 32) + inner + upper(OP(mul_epu32)(a, b));
}
static inline ints over64(ints a, ints b) {
    ints guess = floored(real(a) * 0x1p32 / real(b) + 0.5);
    return guess + ((a << 32) - guess * b < 0);
}
static inline ints root64(ints a) {
    ints guess = floored(OP(sqrt_pd)(real(a) * 0x1p32));
    return guess - ((a << 32) - guess * guess > guess);
}

#define LOOPS(BITS)                                                                                \
    static inline ints pull##BITS(ints mass, ints squared) {                                       \
        squared += (int64_t)1 << (BITS / 2 - 2);                                                   \
        return over##BITS(mass, times##BITS(squared, root##BITS(squared)));                        \
    }                                                                                              \
    void nbody##BITS(const int##BITS##_t *p, const int##BITS##_t *mass, int##BITS##_t *a, int64_t n) { \
        for (int64_t first = 0; first < n; first += GROUP) {                                       \
            ints here[3][CHAINS], total[3][CHAINS] = {0};                                          \
            for (int axis = 0; axis < 3; axis++)                                                   \
                CHAIN(c) here[axis][c] = read##BITS(p + axis * n + first + c * LANES);             \
            for (int64_t j = 0; j < n; j++) {                                                      \
                ints way[3][CHAINS], pull[CHAINS] = {0};                                           \
                _Pragma("GCC unroll 3") for (int axis = 0; axis < 3; axis++) CHAIN(c) {            \
                    way[axis][c] = BROADCAST(p[axis * n + j]) - here[axis][c];                     \
                    pull[c] += times##BITS(way[axis][c], way[axis][c]);                            \
                }                                                                                  \
                CHAIN(c) pull[c] = pull##BITS(BROADCAST(mass[j]), pull[c]);                        \
                _Pragma("GCC unroll 3") for (int axis = 0; axis < 3; axis++)                       \
                    CHAIN(c) total[axis][c] += times##BITS(way[axis][c], pull[c]);                 \
            }                                                                                      \
            for (int axis = 0; axis < 3; axis++)                                                   \
                CHAIN(c) write##BITS(a + axis * n + first + c * LANES, total[axis][c]);            \
        }                                                                                          \
    }                                                                                              \
    void orbits##BITS(int##BITS##_t *x, int##BITS##_t *y, int##BITS##_t *u, int##BITS##_t *v, int64_t n) { \
        const ints dt = BROADCAST((int64_t)1 << (BITS / 2 - 6)), mass = dt << 8;                   \
        int##BITS##_t *arrays[] = {x, y, u, v};                                                    \
        for (int64_t first = 0; first < n; first += GROUP) {                                       \
            ints s[4][CHAINS], pull[CHAINS];                                                       \
            for (int k = 0; k < 4; k++) CHAIN(c) s[k][c] = read##BITS(arrays[k] + first + c * LANES); \
            for (int step = 0; step < 64; step++) {                                                \
                CHAIN(c) pull[c] = pull##BITS(mass, times##BITS(s[0][c], s[0][c]) + times##BITS(s[1][c], s[1][c])); \
                _Pragma("GCC unroll 2") for (int k = 0; k < 2; k++) CHAIN(c) {                     \
                    s[k + 2][c] -= times##BITS(times##BITS(s[k][c], pull[c]), dt);                 \
                    s[k][c] += times##BITS(s[k + 2][c], dt);                                       \
                }                                                                                  \
            }                                                                                      \
            for (int k = 0; k < 4; k++) CHAIN(c) write##BITS(arrays[k] + first + c * LANES, s[k][c]); \
        }                                                                                          \
    }

LOOPS(32)
LOOPS(64)
#endif
