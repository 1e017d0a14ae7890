/* The C library's float64 functions, one call an element. */
#include <math.h>
#include <stdint.h>

#define MAP(name)                                                                                  \
    void map_##name(double *out, const double *x, int64_t n) {                                     \
        for (int64_t i = 0; i < n; i++) out[i] = name(x[i]);                                       \
    }

MAP(sin) MAP(cos) MAP(sqrt) MAP(exp) MAP(log)

void map_atan2(double *out, const double *y, const double *x, int64_t n) {
    for (int64_t i = 0; i < n; i++) out[i] = atan2(y[i], x[i]);
}
