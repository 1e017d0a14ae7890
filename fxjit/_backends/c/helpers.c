/* What generated code may call. `library.py` says how this file is read. */

#if defined(__GNUC__) && !defined(__TINYC__)
#define FX_GNU 1
#else
#define FX_GNU 0
#endif

/* Define FXJIT_NO_INT128 to do without the compiler's 128-bit type. The bits are the same. */
#if FX_GNU && defined(__SIZEOF_INT128__) && !defined(__wasm__) && !defined(FXJIT_NO_INT128)
#define FX_INT128 1
#else
#define FX_INT128 0
#endif

#if FX_GNU
#define FX_RARELY(condition) __builtin_expect(!!(condition), 0)
#else
#define FX_RARELY(condition) (condition)
#endif

#if FX_GNU
#define FX_OUT_OF_LINE __attribute__((noinline))
#else
#define FX_OUT_OF_LINE
#endif

#if FX_GNU
#define FX_MAYBE_UNUSED __attribute__((unused))
#else
#define FX_MAYBE_UNUSED
#endif

#define FX_INLINE inline FX_MAYBE_UNUSED

#if FX_GNU
#define FX_ALWAYS_INLINE FX_INLINE __attribute__((always_inline))
#else
#define FX_ALWAYS_INLINE FX_INLINE
#endif

#if FX_GNU || defined(_MSC_VER)
#define FX_RESTRICT __restrict
#else
#define FX_RESTRICT
#endif

/* Functions such as sin have large tables on a computer, and small ones on a chip. Define
 * FXJIT_SMALL_TABLES as 0 or 1 to choose. The bits are the same. */
#if defined(FXJIT_SMALL_TABLES)
#define FX_SMALL_TABLES FXJIT_SMALL_TABLES
#elif UINTPTR_MAX > UINT32_MAX || defined(__wasm__) || defined(__unix__) || defined(_WIN32)
#define FX_SMALL_TABLES 0
#else
#define FX_SMALL_TABLES 1
#endif

/* Of a helper that a chip should have only once. */
#if FX_GNU && FX_SMALL_TABLES
#define FX_LARGE FX_MAYBE_UNUSED __attribute__((const, noinline))
#else
#define FX_LARGE FX_INLINE
#endif

#if defined(__clang__) && FX_SMALL_TABLES
#define FX_ROLLED _Pragma("nounroll")
#else
#define FX_ROLLED
#endif

/* An AVR would otherwise copy each table to its RAM. */
#if defined(__FLASH) && !defined(__STRICT_ANSI__) && !defined(__cplusplus)
#define FX_IN_FLASH __flash
#else
#define FX_IN_FLASH
#endif

/* Scratch memory that held one type may hold another from here on. */
#if FX_GNU
#define FX_RETYPED() __asm__ __volatile__("" ::: "memory")
#else
#define FX_RETYPED() ((void)0)
#endif

#define FX_ADDRESS(pointer) ((uint64_t)(uintptr_t)(pointer))

/* Unlike pointer arithmetic, this is defined for a view that has no items. */
#define FX_OFFSET(type, pointer, bytes) ((type)((uintptr_t)(pointer) + (uintptr_t)(bytes)))

/* Whether x, taken with a sign, is below -end, or not below end. */
static FX_INLINE int fx_outsideWIDTH(uintWIDTH_t x, uintWIDTH_t end)
{
    return x + end >= 2 * end;
}

static FX_INLINE int fx_add_overflowsWIDTH(intWIDTH_t a, intWIDTH_t b)
{
#if FX_GNU && (__GNUC__ >= 5 || defined(__clang__))
    return __builtin_add_overflow(a, b, &a);
#else
    return b < 0 ? a < INTWIDTH_MIN - b : a > INTWIDTH_MAX - b;
#endif
}

static FX_INLINE int fx_sub_overflowsWIDTH(intWIDTH_t a, intWIDTH_t b)
{
#if FX_GNU && (__GNUC__ >= 5 || defined(__clang__))
    return __builtin_sub_overflow(a, b, &a);
#else
    return b < 0 ? a > INTWIDTH_MAX + b : a < INTWIDTH_MIN + b;
#endif
}

/* The limb that extends this one. */
#define FX_SIGN(limb) ((uint64_t)((int64_t)(limb) >> 63))

static FX_INLINE uint32_t fx_bit_length(uint64_t x)
{
#if FX_GNU
    return x ? (uint32_t)(64 - __builtin_clzll(x)) : 0;
#else
    uint32_t length = 0;
    for (int half = 32; half; half /= 2)
        if (x >> half) {
            x >>= half;
            length += (uint32_t)half;
        }
    return length + (uint32_t)x;
#endif
}

/* Quotients round down, as Python's do. That by 0 is never used. */
static FX_INLINE uint32_t fx_quotient32(int32_t a, int32_t b)
{
    if (b == 0 || b == -1) return 0u - (uint32_t)a;
    return (uint32_t)(a / b - (a % b != 0 && (a ^ b) < 0));
}

static FX_INLINE uint64_t fx_quotient64(int64_t a, int64_t b)
{
    if (b == 0 || b == -1) return 0u - (uint64_t)a;
    return (uint64_t)(a / b - (a % b != 0 && (a ^ b) < 0));
}

typedef struct { uint64_t limb[LIMBS]; } fx_uWIDTH;

static FX_INLINE fx_u128 fx_product(uint64_t a, uint64_t b)
{
#if FX_INT128
    __extension__ unsigned __int128 whole = (unsigned __int128)a * b;
    return (fx_u128){{(uint64_t)whole, (uint64_t)(whole >> 64)}};
#else
    uint64_t a0 = (uint32_t)a, a1 = a >> 32, b0 = (uint32_t)b, b1 = b >> 32;
    uint64_t low = a0 * b0, first = a1 * b0 + (low >> 32), second = a0 * b1 + (uint32_t)first;
    return (fx_u128){{second << 32 | (uint32_t)low, a1 * b1 + (first >> 32) + (second >> 32)}};
#endif
}

static FX_INLINE fx_u128 fx_signed_product(uint64_t a, uint64_t b)
{
#if FX_INT128
    __extension__ __int128 whole = (__int128)(int64_t)a * (int64_t)b;
    return (fx_u128){{(uint64_t)whole, (uint64_t)(whole >> 64)}};
#else
    fx_u128 whole = fx_product(a, b);
    whole.limb[1] -= (FX_SIGN(a) & b) + (FX_SIGN(b) & a);
    return whole;
#endif
}

static FX_INLINE fx_u128 fx_add128(fx_u128 a, fx_u128 b)
{
    uint64_t low = a.limb[0] + b.limb[0];
    return (fx_u128){{low, a.limb[1] + b.limb[1] + (low < a.limb[0])}};
}

static FX_INLINE fx_uWIDTH fx_addWIDTH(fx_uWIDTH a, fx_uWIDTH b)
{
    uint64_t carry = 0;
    for (int i = 0; i < LIMBS; i++) {
        uint64_t more = b.limb[i] + carry;
        a.limb[i] += more;
        carry = more < carry || a.limb[i] < more;
    }
    return a;
}

static FX_INLINE fx_u128 fx_sub128(fx_u128 a, fx_u128 b)
{
    return (fx_u128){{a.limb[0] - b.limb[0], a.limb[1] - b.limb[1] - (a.limb[0] < b.limb[0])}};
}

static FX_INLINE fx_uWIDTH fx_subWIDTH(fx_uWIDTH a, fx_uWIDTH b)
{
    uint64_t borrow = 0;
    for (int i = 0; i < LIMBS; i++) {
        uint64_t less = b.limb[i] + borrow;
        borrow = less < borrow || a.limb[i] < less;
        a.limb[i] -= less;
    }
    return a;
}

static FX_INLINE fx_u128 fx_mul128(fx_u128 a, fx_u128 b)
{
    fx_u128 whole = fx_product(a.limb[0], b.limb[0]);
    whole.limb[1] += a.limb[0] * b.limb[1] + a.limb[1] * b.limb[0];
    return whole;
}

static FX_LARGE fx_uWIDTH fx_mulWIDTH(fx_uWIDTH a, fx_uWIDTH b)
{
    fx_uWIDTH whole = {{0}};
    FX_ROLLED for (int i = 0; i < LIMBS; i++) {
        uint64_t carry = 0;
        FX_ROLLED for (int j = 0; i + j < LIMBS; j++) {
            fx_u128 part = fx_add128(fx_product(a.limb[i], b.limb[j]), (fx_u128){{carry, 0}});
            part = fx_add128(part, (fx_u128){{whole.limb[i + j], 0}});
            whole.limb[i + j] = part.limb[0];
            carry = part.limb[1];
        }
    }
    return whole;
}

static FX_ALWAYS_INLINE fx_u256 fx_long_product(fx_u128 a, fx_u128 b)
{
#if FX_INT128
    return fx_mul256((fx_u256){{a.limb[0], a.limb[1], 0, 0}}, (fx_u256){{b.limb[0], b.limb[1], 0, 0}});
#else
    uint32_t sum[8] = {0};
    const uint32_t x[4] = {(uint32_t)a.limb[0], (uint32_t)(a.limb[0] >> 32), (uint32_t)a.limb[1], (uint32_t)(a.limb[1] >> 32)};
    const uint32_t y[4] = {(uint32_t)b.limb[0], (uint32_t)(b.limb[0] >> 32), (uint32_t)b.limb[1], (uint32_t)(b.limb[1] >> 32)};
    for (int i = 0; i < 4; i++) {
        uint32_t carry = 0;
        for (int j = 0; j < 4; j++) {
            uint64_t part = (uint64_t)x[i] * y[j] + sum[i + j] + carry;
            sum[i + j] = (uint32_t)part;
            carry = (uint32_t)(part >> 32);
        }
        sum[i + 4] = carry;
    }
    return (fx_u256){{(uint64_t)sum[1] << 32 | sum[0], (uint64_t)sum[3] << 32 | sum[2],
                      (uint64_t)sum[5] << 32 | sum[4], (uint64_t)sum[7] << 32 | sum[6]}};
#endif
}

static FX_LARGE fx_u256 fx_shared_long_product(fx_u128 a, fx_u128 b)
{
    return fx_long_product(a, b);
}

static FX_LARGE fx_uWIDTH fx_shift_leftWIDTH(fx_uWIDTH a, uint32_t count)
{
    fx_uWIDTH moved;
    FX_ROLLED for (uint32_t i = 0, whole = count / 64; i < LIMBS; i++) {
        uint64_t own = i >= whole ? a.limb[i - whole] : 0;
        uint64_t below = i > whole ? a.limb[i - whole - 1] : 0;
        moved.limb[i] = own << count % 64 | below >> 1 >> (63 - count % 64);
    }
    return moved;
}

static FX_LARGE fx_uWIDTH fx_shift_rightWIDTH(fx_uWIDTH a, uint32_t count, uint64_t fill)
{
    fx_uWIDTH moved;
    FX_ROLLED for (uint32_t i = 0, from = count / 64; i < LIMBS; i++, from++) {
        uint64_t own = from < LIMBS ? a.limb[from] : fill;
        uint64_t above = from + 1 < LIMBS ? a.limb[from + 1] : fill;
        moved.limb[i] = own >> count % 64 | above << 1 << (63 - count % 64);
    }
    return moved;
}

/* Of two limbs, where that fits in one. */
static FX_LARGE uint64_t fx_long_quotient(uint64_t low, uint64_t high, uint64_t divisor)
{
    if (high >= divisor) return 0;
#if FX_INT128 && defined(__x86_64__)
    __asm__("div{q %2| %2}" : "+a"(low), "+d"(high) : "r"(divisor) : "cc");
    return low;
#else
    if (high == 0) return low / divisor;
    /* Long division in base 2^32. Each digit is first guessed from the divisor's upper half. */
    uint32_t shift = 64 - fx_bit_length(divisor);
    uint64_t quotient = 0;
    high = high << shift | low >> 1 >> (63 - shift);
    low <<= shift;
    divisor <<= shift;
    FX_ROLLED for (int i = 0; i < 2; i++, low <<= 32) {
        uint64_t digit = high / (divisor >> 32), rest = high - digit * (divisor >> 32);
        while (rest >> 32 == 0 && (digit >> 32 || digit * (uint32_t)divisor > (rest << 32 | low >> 32))) {
            digit--;
            rest += divisor >> 32;
        }
        high = (high << 32 | low >> 32) - digit * divisor;
        quotient = quotient << 32 | digit;
    }
    return quotient;
#endif
}

/* Define FXJIT_NO_FLOAT to do without the CPU's square root. The bits are the same. */
#if !FX_GNU || defined(FXJIT_NO_FLOAT)
#elif defined(__x86_64__) && defined(__SSE2__)
#define FX_SQRT(x) __asm__("sqrtsd %0, %0" : "+x"(x))
#elif defined(__aarch64__) && defined(__ARM_FP)
#define FX_SQRT(x) __asm__("fsqrt %d0, %d0" : "+w"(x))
#elif defined(__wasm__)
#define FX_SQRT(x) (x = __builtin_sqrt(x))
#endif

/* The square root of low + high * 2^62, rounded down. From 2^51 on it may be off by 1, and the
 * caller mends that. */
static FX_INLINE uint64_t fx_root(uint64_t low, uint64_t high)
{
#ifdef FX_SQRT
    double x = (double)(int64_t)(low & INT64_MAX);
    if (high) x += (double)(int64_t)(high & (INT64_MAX >> 4)) * (double)(INT64_C(1) << 62);
    FX_SQRT(x);
    return (uint64_t)(int64_t)x;
#else
    uint64_t root = 0, rest = 0;
    for (uint32_t pair = high ? (fx_bit_length(high) + 63) / 2 : (fx_bit_length(low) + 1) / 2; pair--;) {
        rest = rest << 2 | ((pair < 31 ? low >> 2 * pair : high >> 2 * (pair - 31)) & 3);
        root <<= 1;
        if (rest > 2 * root) rest -= 2 * root++ + 1;
    }
    return root;
#endif
}

static FX_INLINE void fx_zero(void *start, uint64_t size)
{
#if FX_GNU
    __builtin_memset(start, 0, (size_t)size);
#else
    for (char *byte = start; size--;) *byte++ = 0;
#endif
}

/* The two may be one. */
static FX_INLINE void fx_copy(void *to, const void *from, size_t size)
{
    for (size_t n = 0; n < size; n++) ((char *)to)[n] = ((const char *)from)[n];
}

/* An arena is a part of the scratch, cut into blocks. Each begins with one of these. */
typedef struct { uint64_t holders, size; } fx_block;

static FX_INLINE fx_block *fx_block_at(char *arena, uint64_t offset)
{
    return (fx_block *)(void *)(arena + offset);
}

static FX_INLINE void fx_free_block(char *arena, uint64_t offset, uint64_t size)
{
    FX_RETYPED();
    fx_block_at(arena, offset)->holders = 0;
    fx_block_at(arena, offset)->size = size;
}

/* The first block in the arena that has room, or NULL. */
static fx_block *fx_new(char *arena, uint64_t arena_size, uint64_t size)
{
    size = (size + 7) / 8 * 8 + sizeof(fx_block);
    for (uint64_t at = 0; at < arena_size; at += fx_block_at(arena, at)->size) {
        fx_block *block = fx_block_at(arena, at);
        if (block->holders) continue;
        while (at + block->size < arena_size && !fx_block_at(arena, at + block->size)->holders)
            block->size += fx_block_at(arena, at + block->size)->size;
        if (block->size < size) continue;
        if (block->size - size >= sizeof(fx_block)) {
            fx_free_block(arena, at + size, block->size - size);
            block->size = size;
        }
        block->holders = 1;
        return block;
    }
    return NULL;
}

static FX_INLINE void fx_hold(fx_block *block)
{
    if (block) block->holders++;
}

/* Lets go of the block in the slot, which then has that one. */
static FX_INLINE void fx_replace(fx_block **slot, fx_block *block)
{
    if (*slot) (*slot)->holders--;
    *slot = block;
}
