"""Quotients and square roots at any width, by way of float64, whose divider has a vector form.

The steps "quotient" and "root" are the floor of a float64 result. In any FPU mode, a rounding has a
relative size below 2^-52, keeps the order of numbers, and leaves whole ones alone. So the floor is
wrong only if the result is moved onto a whole number from just below it.

- For |a| < 2^52, a / b is at least 1 / |b| from any other whole number, and moves by less than
  |a / b| × 2^-52, which is less. (A |b| that is not exact exceeds |a|, and then the sign decides.)
- For x < 2^51, √x is more than 1 / (2k) below the next whole number k, and moves by less than
  k × 2^-52, which is less.

Those need no correction. Beyond them the step is a guess, and an exact remainder decides. A 48-bit
digit of a quotient suffers fewer than 16 roundings, and a root of up to 50 bits suffers 3, so
either is off by at most 1. The interpreter gives the exact floor, which is one such guess.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from fxjit._ir.node import Int, Node, Op, bounds, held_bits, signed_bits, step
from fxjit._ir.primitives import (
    assume,
    bit_length,
    maximum,
    negate_if,
    seldom,
    select,
    square,
    wrap,
)

DIGIT_BITS = 48
EXACT_DIVIDEND_BITS = 52  # the sign included
EXACT_RADICAND_BITS = 51

_GUESSED_ROOT_BITS = 49
_NEWTON_ROOT_BITS = 92
_PIECE_BITS = 63


class Ratio(NamedTuple):
    """The power of 2 that multiplies each operand of a quotient, or of a root, which has no
    `below`. Those on one side of the bar are added up."""

    above: tuple[int, ...]
    below: tuple[int, ...] = ()

    def of(self, operands: Sequence[int]) -> int:
        terms = [x << n for x, n in zip(operands, self.above + self.below, strict=True)]
        top, bottom = sum(terms[: len(self.above)]), sum(terms[len(self.above) :])
        return top // bottom if self.below else math.isqrt(top)


def floor_divide(dividend: Int, divisor: Int) -> tuple[Int, Int]:
    """`divmod`, for a divisor that is not 0."""
    if isinstance(divisor, int):
        if isinstance(dividend, int):
            return divmod(dividend, divisor)
        if divisor > 0 and divisor.bit_count() == 1:
            return dividend >> (divisor.bit_length() - 1), dividend & (divisor - 1)
    if held_bits(divisor) > 64:
        quotient = _long_quotient(dividend, divisor)
    elif signed_bits(dividend) > 64 and len(pieces := _pieces(dividend)) == 1:
        quotient = _scaled_up_quotient(*pieces[0], divisor)
    else:
        short = wrap(dividend, EXACT_DIVIDEND_BITS)
        quotient = _guess(short, divisor, *_quotient_bounds(short, divisor))
        if short is not dividend:
            quotient = select(short == dividend, quotient, _long_quotient(dividend, divisor))
    return _with_remainder(quotient, dividend, divisor)


def machine_divide(dividend: Int, divisor: Int) -> tuple[Int, Int]:
    """As `floor_divide`, in one step where a CPU has an instruction for it. The quotient must fit
    in the 64 bits that hold the operands."""
    is_shift = isinstance(divisor, int) and divisor > 0 and divisor.bit_count() == 1
    are_known = isinstance(dividend, int) and isinstance(divisor, int)
    if is_shift or are_known or held_bits(dividend, divisor) > 64:
        return floor_divide(dividend, divisor)
    low, high = _quotient_bounds(dividend, divisor)
    if min(bounds(dividend)[0], bounds(divisor)[0]) < 0:
        high = min(high, 2**63 - 1)
    remainder = step(Op.REMAINDER, *_remainder_bounds(divisor), dividend, divisor)
    return step(Op.DIVIDE, low, high, dividend, divisor), remainder


def nonzero(divisor: Int) -> Int:
    """1 in place of 0, which gives a quotient for the caller to discard."""
    return seldom(divisor == 0, 1, divisor)


def _with_remainder(quotient: Int, dividend: Int, divisor: Int) -> tuple[Int, Int]:
    return quotient, assume(dividend - quotient * divisor, *_remainder_bounds(divisor))


def _remainder_bounds(divisor: Int) -> tuple[int, int]:
    low, high = bounds(divisor)
    return min(low + 1, 0), max(high - 1, 0)


def _quotient_bounds(dividend: Int, divisor: Int) -> tuple[int, int]:
    low, high = bounds(divisor)
    divisors = [x for x in (low, high, -1, 1) if x and low <= x <= high]
    corners = [a // b for a in bounds(dividend) for b in divisors]
    return min(corners), max(corners)


def _scaled_up_quotient(x: Int, power: int, divisor: Int) -> Int:
    """Of `x << power`. That is seldom short, but the quotient mostly has just one digit."""
    dividend, size = x << power, abs(divisor)
    is_one_digit = (abs(x) << power >> DIGIT_BITS < size) & (size < 1 << 62)
    short, most = seldom(is_one_digit ^ 1, 0, x) << power, 1 << DIGIT_BITS
    guess = _guess(short, divisor, -most - 1, most)
    rest = wrap(negate_if(divisor < 0, wrap(short - guess * divisor, 64)), 64)
    digit = _mended(guess, rest, size & (1 << 62) - 1)
    quotient = seldom(is_one_digit ^ 1, _long_quotient(dividend, divisor), digit)
    return assume(quotient, *_quotient_bounds(dividend, divisor))


def _long_quotient(dividend: Int, divisor: Int) -> Int:
    quotient, remainder = divide_magnitudes(abs(dividend), maximum(abs(divisor), 1))
    is_negative = (dividend < 0) ^ (divisor < 0)
    return negate_if(is_negative, quotient + (is_negative & (remainder != 0)))


def divide_magnitudes(dividend: Int, divisor: Int) -> tuple[Int, Int]:
    """`divmod`, for `dividend >= 0` and `divisor >= 1`: long division in base 2^48."""
    if isinstance(divisor, int) and (isinstance(dividend, int) or divisor.bit_count() == 1):
        return floor_divide(dividend, divisor)
    largest = bounds(dividend)[1]
    quotient: Int = 0
    remainder: Int = 0
    for position in reversed(range(0, largest.bit_length(), DIGIT_BITS)):
        brought_down = (dividend >> position) & ((1 << DIGIT_BITS) - 1)
        digit, remainder = _divide_digit((remainder << DIGIT_BITS) + brought_down, divisor)
        quotient = (quotient << DIGIT_BITS) + digit
    return assume(quotient, 0, largest // bounds(divisor)[0]), remainder


def scaled_quotient(dividend: Int, divisor: Int, bits: int) -> Int:
    """`(dividend << bits) // divisor`, for `0 <= dividend <= divisor`."""
    quotient: Int = 0
    for done in range(0, bits, DIGIT_BITS):
        shift = min(DIGIT_BITS, bits - done)
        digit, dividend = _divide_digit(dividend << shift, divisor, shift)
        quotient = (quotient << shift) + digit
    return assume(quotient, 0, 1 << bits)


def _divide_digit(dividend: Int, divisor: Int, bits: int = DIGIT_BITS) -> tuple[Int, Int]:
    """`divmod`, where the quotient is from 0 to 2^bits."""
    if not isinstance(dividend, Node) and not isinstance(divisor, Node):
        return divmod(dividend, divisor)
    largest, most = bounds(divisor)[1], min(1 << bits, bounds(dividend)[1])
    if signed_bits(dividend) <= EXACT_DIVIDEND_BITS:
        digit = _guess(dividend, divisor, 0, most)
        return digit, assume(dividend - digit * divisor, 0, min(largest - 1, bounds(dividend)[1]))
    guess = _guess(dividend, divisor, 0, most)
    rest = assume(dividend - guess * divisor, -largest, 2 * largest)
    too_high, too_low = rest < 0, rest >= divisor
    remainder = select(too_high, rest + divisor, select(too_low, rest - divisor, rest))
    return assume(guess - too_high + too_low, 0, most), assume(remainder, 0, largest - 1)


def scaled_root(x: Int, bits: int) -> Int:
    """`isqrt(x << bits)`, for `x >= 0` and a root of at most 92 bits."""
    radicand = x << bits
    if not isinstance(radicand, Node):
        return math.isqrt(radicand)
    largest = math.isqrt(radicand.high)
    if radicand.high.bit_length() <= EXACT_RADICAND_BITS:
        return _guess(radicand, None, 0, largest)
    if largest.bit_length() > _GUESSED_ROOT_BITS:
        assert largest.bit_length() <= _NEWTON_ROOT_BITS
        most = (1 << 2 * _GUESSED_ROOT_BITS) - 1 >> bits  # which few exceed
        if most <= bounds(x)[0]:
            return assume(_newton_root(radicand, largest), 0, largest)
        short = scaled_root(assume(seldom(x > most, 0, x), 0, most), bits)
        return seldom(x > most, assume(_newton_root(radicand, largest), 0, largest), short)
    guess = _guess(radicand, None, 0, largest + 1)
    rest = assume(radicand - square(guess), -2 * largest - 3, 4 * largest + 4)
    return assume(_mended(guess, rest, 2 * guess + 1), 0, largest)


def _mended(guess: Int, rest: Int, gap: Int) -> Int:
    """It is right if `0 <= rest < gap`, and else off by 1."""
    return seldom(rest & (1 << 64) - 1 >= gap, guess + (rest >> 63 | 1), guess)


def _newton_root(x: Int, largest: int) -> Int:
    """The leading 47 bits are guessed. One step from above then leaves at most 1 too much."""
    dropped = maximum(bit_length(x) - 93, 0) >> 1
    leading = scaled_root(assume(x >> (dropped << 1), 0, (1 << 94) - 1), 0)
    above = assume((leading + 1) << dropped, 1, 2 * largest)
    root = assume((above + divide_magnitudes(x, above)[0]) >> 1, 0, largest + 1)
    return root - (square(root) > x)


def _guess(top: Int, bottom: Int | None, low: int, high: int) -> Int:
    above, below = _pieces(top), [] if bottom is None else _pieces(bottom)
    ratio = Ratio(tuple(n for _, n in above), tuple(n for _, n in below))
    op = Op.ROOT if bottom is None else Op.QUOTIENT
    return step(op, low, high, *(x for x, _ in above + below), detail=ratio)


def _pieces(x: Int, power: int = 0) -> list[tuple[Int, int]]:
    """Nodes that fit a register, each with its power of 2. Of several, none is negative."""
    if isinstance(x, Node) and x.op == Op.SHL and isinstance(x.operands[1], int):
        return _pieces(x.operands[0], power + x.operands[1])
    if held_bits(x) <= 64:
        return [(x, power)]
    if isinstance(x, int) and (zeros := (x & -x).bit_length() - 1):
        return _pieces(x >> zeros, power + zeros)
    return [(x & ((1 << _PIECE_BITS) - 1), power), *_pieces(x >> _PIECE_BITS, power + _PIECE_BITS)]
