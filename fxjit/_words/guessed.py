"""Quotients and square roots at any width: a float64 guesses, and an exact remainder decides.

The CPU's integer divider is slow and has no vector form. In any FPU mode, a rounding has a relative
size of at most 2^-52. A 48-bit digit of a quotient suffers fewer than 16, so its guess is off by
less than 1; a root of up to 49 bits suffers 3, and is off by less than 1/2.
"""

import math

from llvmlite import ir

from fxjit._words.emit import Emitter, width_of
from fxjit._words.primitives import assume, bit_length, maximum, select, square
from fxjit._words.word import Int, Word, bounds, custom

DIGIT_BITS = 48
_GUESSED_ROOT_BITS = 49
_NEWTON_ROOT_BITS = 92


def divide_magnitudes(dividend: Int, divisor: Int) -> tuple[Int, Int]:
    """`divmod`, for `dividend >= 0` and `divisor >= 1`: long division in base 2^48."""
    if isinstance(divisor, int):
        if isinstance(dividend, int):
            return divmod(dividend, divisor)
        if divisor.bit_count() == 1:
            return dividend >> (divisor.bit_length() - 1), dividend & (divisor - 1)
    largest = bounds(dividend)[1]
    quotient: Int = 0
    remainder: Int = 0
    for position in reversed(range(0, largest.bit_length(), DIGIT_BITS)):
        brought_down = (dividend >> position) & ((1 << DIGIT_BITS) - 1)
        digit, remainder = _divide_digit((remainder << DIGIT_BITS) + brought_down, 0, divisor)
        quotient = (quotient << DIGIT_BITS) + digit
    return assume(quotient, 0, largest // bounds(divisor)[0]), remainder


def scaled_quotient(dividend: Int, divisor: Int, bits: int) -> Int:
    """`(dividend << bits) // divisor`, for `0 <= dividend <= divisor`."""
    quotient: Int = 0
    for done in range(0, bits, DIGIT_BITS):
        shift = min(DIGIT_BITS, bits - done)
        digit, dividend = _divide_digit(dividend, shift, divisor)
        quotient = (quotient << shift) + digit
    return assume(quotient, 0, 1 << bits)


def scaled_root(x: Int, bits: int) -> Int:
    """`isqrt(x << bits)`, for `x >= 0` and a root of at most 92 bits."""
    if not isinstance(x, Word):
        return math.isqrt(x << bits)
    largest = math.isqrt(x.high << bits)
    if largest.bit_length() > _GUESSED_ROOT_BITS:
        assert largest.bit_length() <= _NEWTON_ROOT_BITS
        return assume(_newton_root(x << bits, largest), 0, largest)

    def generate(emitter: Emitter, word: Word) -> ir.Value:
        radicand = _to_float(emitter, emitter.exact(x), bits)
        root = emitter.intrinsic("sqrt", radicand.type, radicand)
        return emitter.builder.fptosi(
            emitter.builder.fadd(root, root.type(0.5)), emitter.type(ir.IntType(64))
        )

    guess = custom(generate, 0, largest + 1, x)  # the root, or 1 more
    rest = assume((x << bits) - square(guess), -2 * largest - 1, 2 * largest)
    return assume(guess - (rest < 0), 0, largest)


def _newton_root(x: Int, largest: int) -> Int:
    """The leading 47 bits are guessed. One step from above then leaves at most 1 too much."""
    dropped = maximum(bit_length(x) - 93, 0) >> 1
    leading = scaled_root(assume(x >> (dropped << 1), 0, (1 << 94) - 1), 0)
    above = assume((leading + 1) << dropped, 1, 2 * largest)
    root = assume((above + divide_magnitudes(x, above)[0]) >> 1, 0, largest + 1)
    return root - (square(root) > x)


def _divide_digit(dividend: Int, shift: int, divisor: Int) -> tuple[Int, Int]:
    """`divmod(dividend << shift, divisor)`, where the quotient is at most 2^48."""
    if not isinstance(dividend, Word) and not isinstance(divisor, Word):
        return divmod(dividend << shift, divisor)

    def generate(emitter: Emitter, word: Word) -> ir.Value:
        above = _to_float(emitter, emitter.exact(dividend), shift)
        ratio = emitter.builder.fdiv(above, _to_float(emitter, emitter.exact(divisor), 0))
        return emitter.builder.fptosi(ratio, emitter.type(ir.IntType(64)))

    largest = bounds(divisor)[1]
    guess = custom(generate, 0, 1 << (shift or DIGIT_BITS), dividend, divisor)
    rest = assume((dividend << shift) - guess * divisor, -largest, 2 * largest)
    too_high, too_low = rest < 0, rest >= divisor
    remainder = select(too_high, rest + divisor, select(too_low, rest - divisor, rest))
    return guess - too_high + too_low, assume(remainder, 0, largest - 1)


def _to_float(emitter: Emitter, magnitude: ir.Value, shift: int) -> ir.Value:
    build, width, double = emitter.builder, width_of(magnitude), emitter.type(ir.DoubleType())
    if width <= 64:
        result = build.sitofp(magnitude, double)
    else:  # in pieces, since LLVM's own wide conversion calls a library that Numba does not link
        upper = emitter.resize(build.lshr(magnitude, emitter.fetch(64, width)), width - 64)
        lower = build.uitofp(emitter.resize(magnitude, 64), double)
        result = build.fadd(_to_float(emitter, upper, 64), lower)
    return build.fmul(result, double(2.0**shift)) if shift else result
