"""Division at any width, without the CPU's integer divider, which is slow and has no vector form.

Long division in base 2^48. A float64 quotient guesses each digit. It suffers at most eight
roundings of relative size 2^-52, in any FPU mode, so it is within 1/2 of the true ratio and its
whole part is off by at most 1. The exact remainder then decides.
"""

from fxjit._words.primitives import assume, select
from fxjit._words.word import Int, Word, bounds, step

DIGIT_BITS = 48


def divide_magnitudes(dividend: Int, divisor: Int) -> tuple[Int, Int]:
    """`divmod`, for `dividend >= 0` and `divisor >= 1`."""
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
        digit, remainder = _divide_digit((remainder << DIGIT_BITS) + brought_down, divisor)
        quotient = (quotient << DIGIT_BITS) + digit
    return assume(quotient, 0, largest // bounds(divisor)[0]), remainder


def _divide_digit(dividend: Int, divisor: Int) -> tuple[Int, Int]:
    if not isinstance(dividend, Word) and not isinstance(divisor, Word):
        return divmod(dividend, divisor)
    largest = bounds(divisor)[1]
    guess = step("guess_quotient", 0, 1 << DIGIT_BITS, dividend, divisor)
    rest = assume(dividend - guess * divisor, -largest, 2 * largest)
    too_high, too_low = rest < 0, rest >= divisor
    remainder = select(too_high, rest + divisor, select(too_low, rest - divisor, rest))
    return guess - too_high + too_low, assume(remainder, 0, largest - 1)
