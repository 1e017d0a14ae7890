/* Elementwise fixed-point arithmetic in C, rounding toward minus infinity and wrapping. */
#include <stdint.h>

void divide_q16(int32_t *restrict out, const int32_t *a, const int32_t *b, int64_t n) {
    for (int64_t i = 0; i < n; i++) {
        int64_t dividend = (int64_t)a[i] * 65536, rest = dividend % b[i];
        out[i] = (int32_t)(dividend / b[i] - ((rest != 0) & ((rest ^ b[i]) < 0)));
    }
}

void multiply_q32(int64_t *restrict out, const int64_t *a, const int64_t *b, int64_t n) {
    for (int64_t i = 0; i < n; i++) out[i] = (int64_t)((__int128)a[i] * b[i] >> 32);
}
