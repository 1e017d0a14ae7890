/* A Q16.16 matrix product and a Q1.15 filter as one writes them in C: wide sums, one shift. */
#include <stdint.h>

void matmul(int32_t *restrict out, const int32_t *a, const int32_t *b, int64_t n) {
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < n; j++) {
            int64_t total = 0;
            for (int64_t k = 0; k < n; k++) total += (int64_t)a[i * n + k] * b[k * n + j];
            out[i * n + j] = (int32_t)(total >> 16);
        }
}

void convolve(int16_t *restrict out, const int16_t *x, const int16_t *taps, int64_t n, int64_t m) {
    for (int64_t i = 0; i + m <= n; i++) {
        int64_t total = 0;
        for (int64_t k = 0; k < m; k++) total += (int32_t)taps[k] * x[i + m - 1 - k];
        out[i] = (int16_t)(total >> 15);
    }
}
