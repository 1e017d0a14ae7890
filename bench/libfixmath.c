/* Array loops over Debian's libfixmath (package libfixmath-dev). */
#include <libfixmath/fix16.h>

#define UNARY(name)                                                   \
    void map_##name(int32_t *out, const int32_t *x, int64_t n) {      \
        for (int64_t i = 0; i < n; i++) out[i] = fix16_##name(x[i]);  \
    }
UNARY(sqrt) UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
UNARY(exp) UNARY(log) UNARY(log2)

void map_atan2(int32_t *out, const int32_t *y, const int32_t *x, int64_t n) {
    for (int64_t i = 0; i < n; i++) out[i] = fix16_atan2(y[i], x[i]);
}
