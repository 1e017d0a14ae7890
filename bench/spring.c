/* The Q16.16 spring ensemble in C: as one would write it, and as fast as the vector unit goes. */
#include <stdint.h>

static int32_t times(int32_t a, int32_t b) { return (int32_t)((int64_t)a * b >> 16); }

void spring_plain(int32_t *restrict p, int32_t *restrict v, int64_t bodies, int64_t steps,
                  int64_t k, int64_t dt) {
    while (steps--)
        for (int64_t i = 0; i < bodies; i++) {
            int32_t speed = v[i] + times(-times((int32_t)k, p[i]), (int32_t)dt);
            v[i] = speed;
            p[i] += times(speed, (int32_t)dt);
        }
}

#ifdef __AVX2__
#include <immintrin.h>

/* A body sits in the low half of a 64-bit lane, the half that the widening multiply reads. */
#ifdef __AVX512F__
typedef __m512i vector;
#define OP(name) _mm512_##name
#define BROADCAST _mm512_set1_epi64
static vector load(const int32_t *from) { return OP(cvtepi32_epi64)(_mm256_loadu_si256((void *)from)); }
static void store(int32_t *to, vector x) { _mm256_storeu_si256((void *)to, OP(cvtepi64_epi32)(x)); }
#else
typedef __m256i vector;
#define OP(name) _mm256_##name
#define BROADCAST _mm256_set1_epi64x
static vector load(const int32_t *from) { return OP(cvtepi32_epi64)(_mm_loadu_si128((void *)from)); }
static void store(int32_t *to, vector x) {
    x = OP(permutevar8x32_epi32)(x, OP(setr_epi32)(0, 2, 4, 6, 0, 0, 0, 0));
    _mm_storeu_si128((void *)to, _mm256_castsi256_si128(x));
}
#endif

static vector product(vector a, vector b) { return OP(srli_epi64)(OP(mul_epi32)(a, b), 16); }

enum { LANES = sizeof(vector) / 8, CHAINS = 8 }; /* independent chains hide the latency */

/* `bodies` is a multiple of LANES * CHAINS. */
void spring_intrinsics(int32_t *p, int32_t *v, int64_t bodies, int64_t steps, int64_t k, int64_t dt) {
    const vector stiffness = BROADCAST(k), tick = BROADCAST(dt), zero = BROADCAST(0);
    for (; bodies > 0; bodies -= LANES * CHAINS, p += LANES * CHAINS, v += LANES * CHAINS) {
        vector x[CHAINS], u[CHAINS];
        for (int c = 0; c < CHAINS; c++) {
            x[c] = load(p + c * LANES);
            u[c] = load(v + c * LANES);
        }
        for (int64_t step = 0; step < steps; step++) {
#pragma GCC unroll 8
            for (int c = 0; c < CHAINS; c++) {
                vector force = OP(sub_epi64)(zero, product(stiffness, x[c]));
                u[c] = OP(add_epi64)(u[c], product(force, tick));
                x[c] = OP(add_epi64)(x[c], product(u[c], tick));
            }
        }
        for (int c = 0; c < CHAINS; c++) {
            store(p + c * LANES, x[c]);
            store(v + c * LANES, u[c]);
        }
    }
}
#endif
