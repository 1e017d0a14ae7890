/* libFuzzer's target for the `load` of an export called `x`, with a state `Toy`.
 *
 * Half the inputs first get right hashes, or nothing would get past the first frame. */

#include <stdlib.h>
#include <string.h>
#include "x.h"

static void seal(uint8_t *bytes, size_t size)
{
    uint64_t chain = x_hash(bytes, size < 15 ? size : 15, 0);
    for (size_t at = 15; at + 20 <= size;) {
        size_t length = (size_t)bytes[at + 4] << 8 | bytes[at + 5];
        if (at + 20 + length > size) return;
        memcpy(bytes + at + 7, bytes + at + 2, 4);
        chain = x_hash(bytes + at + 11, length, chain);
        at += 20 + length;
        for (int n = 0; n < 8; n++) bytes[at - 1 - n] = (uint8_t)(chain >> 8 * n);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const x_Toy empty;
    uint8_t *bytes = memcpy(malloc(size), data, size), saved[1024];
    x_Toy state, again;
    memset(&state, 0, sizeof state);
    if (size % 2) seal(bytes, size);
    if (x_Toy_load(&state, bytes, size)) {
        if (memcmp(&state, &empty, sizeof state)) abort();
    } else if (x_Toy_load(&again, saved, x_Toy_save(&state, saved, sizeof saved)) ||
               x_Toy_checksum(&again) != x_Toy_checksum(&state)) {
        abort();
    }
    free(bytes);
    return 0;
}
