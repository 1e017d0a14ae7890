/* Takes a replay's path, plays the inputs on stdin from its start, and prints what it finds. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include "skirmish.h"

static skirmish_World world, other;
static uint8_t bytes[1 << 20];
static uint64_t scratch[SKIRMISH_SCRATCH / 8], each[SKIRMISH_WORLD_FIELDS];

int main(int count, char **paths)
{
    size_t size = count > 1 ? fread(bytes, 1, sizeof bytes, fopen(paths[1], "rb")) : 0;
    int64_t inputs[6];
    if (skirmish_World_load(&world, bytes, size)) return 1;
    for (int n = 0; scanf("%" SCNd64, &inputs[n % 6]) == 1; n++) {
        if (n % 6 < 5) continue;
        if (skirmish_step(&world, inputs, scratch)) return 2;
        printf("%" PRIu64 "\n", skirmish_World_checksum(&world));
    }
    size = skirmish_World_save(&world, NULL, 0);
    if (skirmish_World_save(&world, bytes, size) != size || skirmish_World_load(&other, bytes, size))
        return 3;
    skirmish_World_checksums(&other, each);
    printf("%" PRIu64 "\n%" PRIu64 "\n", skirmish_hash(bytes, size, 0), each[SKIRMISH_WORLD_FIELDS - 1]);
    return 0;
}
