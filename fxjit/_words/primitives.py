"""What kernels need beyond Python's operators. Each works on ints and on words."""

from typing import Any

from llvmlite import ir

from fxjit._words.word import Int, Word, bounds, custom, signed_bits, step

_LIMB_BITS = 31  # so that a limb, signed or not, is a factor of a 32 × 32 → 64 multiply


def select(condition: Int, if_true: Int, if_false: Int) -> Int:
    """`if_true if condition else if_false`, with no branch."""
    if not isinstance(condition, Word):
        return if_true if condition else if_false
    ends = (*bounds(if_true), *bounds(if_false))
    return step("select", min(ends), max(ends), condition, if_true, if_false)


def minimum(a: Int, b: Int) -> Int:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    return assume(select(b < a, b, a), min(a_low, b_low), min(a_high, b_high))


def maximum(a: Int, b: Int) -> Int:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    return assume(select(a < b, b, a), max(a_low, b_low), max(a_high, b_high))


def clip(x: Int, low: int, high: int) -> Int:
    if isinstance(x, Word):
        return minimum(maximum(x, low), high)
    return low if x < low else high if x > high else x


def wrap(x: Int, bits: int) -> Int:
    """`x` modulo 2^bits, as a signed number."""
    half = 1 << (bits - 1)
    if not isinstance(x, Word):
        return x if -half <= x < half else (x + half) % (2 * half) - half
    return x if signed_bits(x) <= bits else step("wrap", -half, half - 1, x, detail=bits)


def assume(x: Int, low: int, high: int) -> Int:
    """`x`, which the caller has proved to lie in `low..high`. Only ints are checked."""
    if not isinstance(x, Word):
        assert low <= x <= high, f"{x} is outside {low}..{high}"
        return x
    if low <= x.low and x.high <= high:
        return x
    return step("assume", max(low, x.low), min(high, x.high), x)


def negate_if(condition: Int, x: Int) -> Int:
    return select(condition, -x, x)


def square(x: Int) -> Int:
    return assume(x * x, 0, max(end * end for end in bounds(x)))


def bit_length(x: Int) -> Int:
    """For `x >= 0`."""
    if not isinstance(x, Word):
        return x.bit_length()

    def generate(emitter: Any, word: Word) -> ir.Value:
        value = emitter.exact(x)
        zeros = emitter.intrinsic("ctlz", value.type, value, ir.IntType(1)(0))
        width = emitter.width_for(signed_bits(x))
        return emitter.builder.sub(emitter.fetch(width, width), zeros)

    return custom(generate, x.low.bit_length(), x.high.bit_length(), x)


def product(a: Int, b: Int, shift: int) -> Int:
    """`a * b >> shift`, which on vector lanes is done in limbs if the whole would not fit one."""
    whole = a * b >> shift
    if not isinstance(whole, Word) or signed_bits(a * b) <= 64:
        return whole
    columns: dict[int, Int] = {}
    for i, x in enumerate(_limbs(a)):
        for j, y in enumerate(_limbs(b)):
            columns[i + j] = columns.get(i + j, 0) + x * y
    below: Int = 0
    lowest = min(shift // _LIMB_BITS, max(columns))
    for n in range(lowest + 1):
        below = (below >> _LIMB_BITS) + columns[n]
    above = [x << (n * _LIMB_BITS - shift) for n, x in columns.items() if n > lowest]
    in_limbs = sum(above, below >> (shift - lowest * _LIMB_BITS))
    return step("either", whole.low, whole.high, whole, assume(in_limbs, whole.low, whole.high))


def _limbs(x: Int) -> list[Int]:
    if signed_bits(x) <= 32:
        return [x]
    return [x & ((1 << _LIMB_BITS) - 1), *_limbs(x >> _LIMB_BITS)]
