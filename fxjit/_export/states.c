/* Checksums and snapshots, as docs/file-format.md specifies them. `_backends/c/library.py` reads this. */

#define FX_BOOL 1

#define FX_RNG 2

#define FX_LENGTH 3

/* One array of a state. `size` is in bytes, and `item` is the size of one number. The lengths of
 * Lists have a `capacity`. A field of their items has those lengths so many fields `back`. */
typedef struct { uint64_t seed; size_t offset, size, capacity; uint16_t back; uint8_t item, kind; } fx_field;

/* `record` is the payload that describes these fields in a file. */
typedef struct { const fx_field *fields; size_t count; const uint8_t *record; size_t record_size; } fx_class;

/* Numbers in memory, as the little-endian bytes that are hashed and stored. Items past the end of
 * a List count as zeros. Where any are not, this has their field. */
typedef struct { const uint8_t *start; size_t flip; bool holds_bools; const fx_field *untidy; } fx_bytes;

/* Whether, from that byte of a field to `stop`, any that is past the end of a List is not 0. */
static bool fx_has_leftovers(const uint8_t *start, const fx_field *field, size_t at, size_t stop)
{
    for (const fx_field *list = field; list->back && field->size;) {
        list -= list->back;
        const uint64_t *lengths = (const uint64_t *)(const void *)(start - field->offset + list->offset);
        size_t share = field->size / (list->size / 8);
        for (size_t n = at / share; n * share < stop; n++) {
            size_t from = n * share + (lengths[n] < list->capacity ? (size_t)lengths[n] * (share / list->capacity) : share);
            for (from = from > at ? from : at; from < stop && from < (n + 1) * share; from++)
                if (start[from]) return true;
        }
    }
    return false;
}

/* What to XOR into a byte's position, to find it on this machine. */
static inline size_t fx_flip(const fx_field *field)
{
    const uint16_t one = 1;
    return *(const uint8_t *)&one ? 0 : field->item - 1u;
}

static inline fx_bytes fx_bytes_of(const void *state, const fx_field *field)
{
    const uint8_t *start = (const uint8_t *)state + field->offset;
    bool is_untidy = fx_has_leftovers(start, field, 0, field->size);
    return (fx_bytes){start, fx_flip(field), field->kind == FX_BOOL, is_untidy ? field : NULL};
}

static inline uint64_t fx_little_endian(const uint8_t *p)
{
    return (uint64_t)p[0] | (uint64_t)p[1] << 8 | (uint64_t)p[2] << 16 | (uint64_t)p[3] << 24 |
           (uint64_t)p[4] << 32 | (uint64_t)p[5] << 40 | (uint64_t)p[6] << 48 | (uint64_t)p[7] << 56;
}

/* Up to eight of them, as a number. */
static inline uint64_t fx_read(const fx_bytes *data, size_t at, size_t count)
{
    const uint64_t sevens = 0x7f7f7f7f7f7f7f7fu;
    uint64_t x = 0;
    if (count == 8 && !data->flip && !data->untidy)
        x = fx_little_endian(data->start + at);
    else
        while (count--) {
            size_t own = (at + count) ^ data->flip;
            bool is_left_over = data->untidy && fx_has_leftovers(data->start, data->untidy, own, own + 1);
            x = x << 8 | (is_left_over ? 0u : data->start[own]);
        }
    return data->holds_bools ? ((((x & sevens) + sevens) | x) & ~sevens) >> 7 : x;
}

/* The constants of XXH3, from its specification. */
static const uint8_t fx_secret[] = {
    0xb8, 0xfe, 0x6c, 0x39, 0x23, 0xa4, 0x4b, 0xbe, 0x7c, 0x01, 0x81, 0x2c, 0xf7, 0x21, 0xad, 0x1c,
    0xde, 0xd4, 0x6d, 0xe9, 0x83, 0x90, 0x97, 0xdb, 0x72, 0x40, 0xa4, 0xa4, 0xb7, 0xb3, 0x67, 0x1f,
    0xcb, 0x79, 0xe6, 0x4e, 0xcc, 0xc0, 0xe5, 0x78, 0x82, 0x5a, 0xd0, 0x7d, 0xcc, 0xff, 0x72, 0x21,
    0xb8, 0x08, 0x46, 0x74, 0xf7, 0x43, 0x24, 0x8e, 0xe0, 0x35, 0x90, 0xe6, 0x81, 0x3a, 0x26, 0x4c,
    0x3c, 0x28, 0x52, 0xbb, 0x91, 0xc3, 0x00, 0xcb, 0x88, 0xd0, 0x65, 0x8b, 0x1b, 0x53, 0x2e, 0xa3,
    0x71, 0x64, 0x48, 0x97, 0xa2, 0x0d, 0xf9, 0x4e, 0x38, 0x19, 0xef, 0x46, 0xa9, 0xde, 0xac, 0xd8,
    0xa8, 0xfa, 0x76, 0x3f, 0xe3, 0x9c, 0x34, 0x3f, 0xf9, 0xdc, 0xbb, 0xc7, 0xc7, 0x0b, 0x4f, 0x1d,
    0x8a, 0x51, 0xe0, 0x4b, 0xcd, 0xb4, 0x59, 0x31, 0xc8, 0x9f, 0x7e, 0xc9, 0xd9, 0x78, 0x73, 0x64,
    0xea, 0xc5, 0xac, 0x83, 0x34, 0xd3, 0xeb, 0xc3, 0xc5, 0x81, 0xa0, 0xff, 0xfa, 0x13, 0x63, 0xeb,
    0x17, 0x0d, 0xdd, 0x51, 0xb7, 0xf0, 0xda, 0x49, 0xd3, 0x16, 0x55, 0x26, 0x29, 0xd4, 0x68, 0x9e,
    0x2b, 0x16, 0xbe, 0x58, 0x7d, 0x47, 0xa1, 0xfc, 0x8f, 0xf8, 0xb8, 0xd1, 0x7a, 0xd0, 0x31, 0xce,
    0x45, 0xcb, 0x3a, 0x8f, 0x95, 0x16, 0x04, 0x28, 0xaf, 0xd7, 0xfb, 0xca, 0xbb, 0x4b, 0x40, 0x7e,
};

static const uint64_t fx_primes[] = {
    0xc2b2ae3du, 0x9e3779b185ebca87u, 0xc2b2ae3d27d4eb4fu, 0x165667b19e3779f9u,
    0x85ebca77c2b2ae63u, 0x85ebca77u, 0x27d4eb2f165667c5u, 0x9e3779b1u,
};

static inline uint64_t fx_key(size_t at)
{
    return fx_little_endian(fx_secret + at);
}

static inline uint64_t fx_folded(uint64_t a, uint64_t b)
{
    fx_u128 whole = fx_product(a, b);
    return whole.limb[0] ^ whole.limb[1];
}

static inline uint64_t fx_reversed(uint64_t x)
{
    uint64_t reversed = 0;
    for (int i = 0; i < 8; i++, x >>= 8) reversed = reversed << 8 | (x & 255);
    return reversed;
}

static inline uint64_t fx_avalanche(uint64_t x)
{
    x = (x ^ x >> 37) * 0x165667919e3779f9u;
    return x ^ x >> 32;
}

/* Of up to 16 bytes. */
static uint64_t fx_hash_short(const fx_bytes *data, size_t size, uint64_t seed)
{
    uint64_t x = seed ^ fx_key(56) ^ fx_key(64);
    if (size > 8) {
        uint64_t low = fx_read(data, 0, 8) ^ ((fx_key(24) ^ fx_key(32)) + seed);
        uint64_t high = fx_read(data, size - 8, 8) ^ ((fx_key(40) ^ fx_key(48)) - seed);
        return fx_avalanche(size + fx_reversed(low) + high + fx_folded(low, high));
    }
    if (size > 3) {
        seed ^= fx_reversed(seed) >> 32 << 32;
        x = (fx_read(data, 0, 4) << 32 | fx_read(data, size - 4, 4)) ^ ((fx_key(8) ^ fx_key(16)) - seed);
        x = (x ^ (x << 49 | x >> 15) ^ (x << 24 | x >> 40)) * 0x9fb21c651e98df25u;
        x = (x ^ ((x >> 35) + size)) * 0x9fb21c651e98df25u;
        return x ^ x >> 28;
    }
    if (size > 0) {
        x = fx_read(data, size / 2, 1) << 24 | fx_read(data, 0, 1) << 16 | size << 8 | fx_read(data, size - 1, 1);
        x ^= (uint32_t)(fx_key(0) ^ fx_key(4)) + seed;
    }
    x = (x ^ x >> 33) * fx_primes[2];
    x = (x ^ x >> 29) * fx_primes[3];
    return x ^ x >> 32;
}

static uint64_t fx_mixed(const fx_bytes *data, size_t at, size_t key, uint64_t seed)
{
    return fx_folded(fx_read(data, at, 8) ^ (fx_key(key) + seed),
                     fx_read(data, at + 8, 8) ^ (fx_key(key + 8) - seed));
}

/* Of up to 240 bytes. */
static uint64_t fx_hash_medium(const fx_bytes *data, size_t size, uint64_t seed)
{
    uint64_t sum = size * fx_primes[1];
    if (size <= 128) {
        for (size_t at = 0; 2 * at < size; at += 16)
            sum += fx_mixed(data, at, 2 * at, seed) + fx_mixed(data, size - at - 16, 2 * at + 16, seed);
        return fx_avalanche(sum);
    }
    for (size_t at = 0; at < 128; at += 16) sum += fx_mixed(data, at, at, seed);
    sum = fx_avalanche(sum);
    for (size_t at = 128; at + 16 <= size; at += 16) sum += fx_mixed(data, at, at - 125, seed);
    return fx_avalanche(sum + fx_mixed(data, size - 16, 119, seed));
}

static void fx_add_stripe(uint64_t *sums, const fx_bytes *data, size_t at, const uint8_t *keys)
{
    for (size_t i = 0; i < 8; i++) {
        uint64_t x = fx_read(data, at + 8 * i, 8), keyed = x ^ fx_little_endian(keys + 8 * i);
        sums[i ^ 1] += x;
        sums[i] += (uint32_t)keyed * (keyed >> 32);
    }
}

static uint64_t fx_hash_long(const fx_bytes *data, size_t size, uint64_t seed)
{
    uint8_t keys[sizeof fx_secret];
    uint64_t sums[8], total = size * fx_primes[1];
    for (size_t at = 0; at < sizeof keys; at++)
        keys[at] = (uint8_t)((fx_key(at / 8 * 8) + (at & 8 ? 0u - seed : seed)) >> at % 8 * 8);
    for (size_t i = 0; i < 8; i++) sums[i] = fx_primes[i];
    for (size_t stripe = 0; stripe < (size - 1) / 64; stripe++) {
        fx_add_stripe(sums, data, 64 * stripe, keys + stripe % 16 * 8);
        for (size_t i = 0; i < 8 && stripe % 16 == 15; i++)
            sums[i] = (sums[i] ^ sums[i] >> 47 ^ fx_little_endian(keys + 128 + 8 * i)) * fx_primes[7];
    }
    fx_add_stripe(sums, data, size - 64, keys + 121);
    for (size_t i = 0; i < 8; i += 2)
        total += fx_folded(sums[i] ^ fx_little_endian(keys + 11 + 8 * i),
                           sums[i + 1] ^ fx_little_endian(keys + 19 + 8 * i));
    return fx_avalanche(total);
}

/* The XXH3-64 of one field. */
static uint64_t fx_checksum(const void *state, const fx_field *field)
{
    fx_bytes data = fx_bytes_of(state, field);
    if (field->size <= 16) return fx_hash_short(&data, field->size, field->seed);
    if (field->size <= 240) return fx_hash_medium(&data, field->size, field->seed);
    return fx_hash_long(&data, field->size, field->seed);
}

static uint64_t fx_hash_bytes(const uint8_t *bytes, size_t size, uint64_t seed)
{
    return fx_checksum(size ? bytes : fx_secret, &(fx_field){seed, 0, size, 0, 0, 1, 0});
}

static const uint8_t fx_signature[] = "\222\254fxjit replay";

static uint8_t *fx_put(uint8_t *to, const void *bytes, size_t size)
{
    for (size_t n = 0; n < size; n++) *to++ = ((const uint8_t *)bytes)[n];
    return to;
}

/* A code of MessagePack's, and a big-endian number of that size. */
static uint8_t *fx_put_number(uint8_t *to, uint8_t code, uint64_t number, size_t size)
{
    for (*to++ = code; size--;) *to++ = (uint8_t)(number >> 8 * size);
    return to;
}

/* Puts a frame around the payload that runs from 11 bytes after `frame` to `end`. */
static uint8_t *fx_seal(uint8_t *frame, uint8_t *end, uint64_t *chain)
{
    size_t size = (size_t)(end - frame) - 11;
    *frame = 0x93;
    frame = fx_put_number(fx_put_number(frame + 1, 0xce, size, 4), 0xc6, size, 4);
    *chain = fx_hash_bytes(frame, size, *chain);
    return fx_put_number(end, 0xcf, *chain, 8);
}

static void fx_save(fx_class kind, uint8_t version, const void *state, uint8_t *bytes)
{
    uint8_t *frame = fx_put_number(fx_put(bytes, fx_signature, 14), version, 0, 0), *to;
    uint64_t chain = fx_hash_bytes(bytes, 15, 0);
    frame = fx_seal(frame, fx_put(frame + 11, kind.record, kind.record_size), &chain);
    to = fx_put(frame + 11, "\223\245state\0", 8);
    to = kind.count < 16 ? fx_put_number(to, (uint8_t)(0x90 + kind.count), 0, 0)
                         : fx_put_number(to, 0xdc, kind.count, 2);
    for (const fx_field *field = kind.fields; field < kind.fields + kind.count; field++) {
        fx_bytes data = fx_bytes_of(state, field);
        uint32_t size = (uint32_t)field->size, longer = (size > 0xff ? 1u : 0u) + (size > 0xffff);
        to = fx_put_number(to, (uint8_t)(0xc4 + longer), size, (size_t)1 << longer);
        for (size_t at = 0; at < field->size; at++) *to++ = (uint8_t)fx_read(&data, at, 1);
    }
    frame = fx_seal(frame, to, &chain);
    fx_seal(frame, fx_put(frame + 11, "\222\243end\0", 6), &chain);
}

/* Once anything is amiss, `is_bad` stays set and nothing more is read. */
typedef struct { const uint8_t *next; size_t left; bool is_bad; } fx_reader;

static const uint8_t *fx_take(fx_reader *reader, uint64_t size)
{
    const uint8_t *start = reader->next;
    reader->is_bad |= size > reader->left;
    if (reader->is_bad) return NULL;
    reader->next += (size_t)size;
    reader->left -= (size_t)size;
    return start;
}

/* Takes these bytes, if they come next. */
static bool fx_takes(fx_reader *reader, const void *bytes, size_t size)
{
    if (reader->is_bad || size > reader->left) return false;
    for (size_t n = 0; n < size; n++)
        if (reader->next[n] != ((const uint8_t *)bytes)[n]) return false;
    return fx_take(reader, size) != NULL;
}

static uint64_t fx_take_big_endian(fx_reader *reader, size_t size)
{
    uint64_t number = 0;
    for (const uint8_t *at = fx_take(reader, size); at && size--;) number = number << 8 | *at++;
    return number;
}

/* A number that is part of its code, from `small` on; or that follows one of `count` codes, from
 * `first` on, in `size` bytes, twice as many, and so on. */
static uint64_t fx_take_number(fx_reader *reader, uint64_t small, uint64_t smalls, uint64_t first,
                               uint64_t count, size_t size)
{
    uint64_t code = fx_take_big_endian(reader, 1);
    if (code - small < smalls) return code - small;
    reader->is_bad |= code - first >= count;
    return reader->is_bad ? 0 : fx_take_big_endian(reader, size << (code - first));
}

/* A reader of the next frame's payload. */
static fx_reader fx_take_frame(fx_reader *file, uint64_t *chain)
{
    file->is_bad |= !fx_takes(file, "\223", 1);
    uint64_t size = fx_take_number(file, 0, 0, 0xce, 1, 4);
    file->is_bad |= fx_take_number(file, 0, 0, 0xc6, 1, 4) != size;
    const uint8_t *payload = fx_take(file, size);
    if (payload) *chain = fx_hash_bytes(payload, (size_t)size, *chain);
    file->is_bad |= fx_take_number(file, 0, 0, 0xcf, 1, 8) != *chain;
    return (fx_reader){payload, (size_t)size, file->is_bad};
}

/* Checks the fields' values, and stores them if there is a state. */
static bool fx_take_values(fx_reader record, fx_class kind, void *state)
{
    record.is_bad |= fx_take_number(&record, 0x90, 16, 0xdc, 2, 2) != kind.count;
    for (const fx_field *field = kind.fields; field < kind.fields + kind.count; field++) {
        record.is_bad |= fx_take_number(&record, 0, 0, 0xc4, 3, 1) != field->size;
        const uint8_t *values = fx_take(&record, field->size);
        if (!values || (field->kind == FX_RNG && values[8] % 2 == 0)) return false;
        for (size_t at = 0; field->kind == FX_LENGTH && at < field->size; at += 8)
            if (fx_little_endian(values + at) > field->capacity) return false;
        for (size_t at = 0, flip = fx_flip(field); state && at < field->size; at++)
            ((uint8_t *)state)[field->offset + (at ^ flip)] = field->kind == FX_BOOL ? values[at] != 0 : values[at];
    }
    return record.left == 0;
}

/* 0, or the number of a refusal. */
static int fx_load(fx_class kind, void *state, const uint8_t *bytes, size_t size)
{
    fx_reader file = {bytes, size, false};
    if (!fx_takes(&file, fx_signature, 14)) return 1;
    uint64_t version = fx_take_big_endian(&file, 1), tick = 0;
    if (version < 1 || version > 4) return 1;
    uint64_t chain = fx_hash_bytes(bytes, 15, 0);
    fx_reader record = fx_take_frame(&file, &chain);
    if (file.is_bad) return 2;
    if (!fx_takes(&record, kind.record, kind.record_size) || record.left) return 3;
    record = fx_take_frame(&file, &chain);
    if (version > 1 && fx_takes(&record, "\223\245start", 7)) {
        tick = fx_take_number(&record, 0, 128, 0xcc, 4, 1);
        file.is_bad |= record.is_bad;
        record = fx_take_frame(&file, &chain);
    }
    if (!fx_takes(&record, "\223\245state", 7) || fx_take_number(&record, 0, 128, 0xcc, 4, 1) != tick)
        return 2;
    return fx_take_values(record, kind, NULL) && fx_take_values(record, kind, state) ? 0 : 2;
}
