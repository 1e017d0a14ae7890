"""The six rounding modes, for a shift and for a quotient."""

from fxjit._kernels.spec import Rounding
from fxjit._words import Int, divide_magnitudes, maximum, negate_if, select


def shift_rounded(x: Int, count: int, rounding: Rounding) -> Int:
    """x / 2^count. A negative count scales up, exactly."""
    if count <= 0:
        return x << -count
    if rounding == "floor":
        return x >> count
    half = 1 << (count - 1)
    bias: Int
    match rounding:
        case "ceil":
            bias = 2 * half - 1
        case "trunc":
            bias = select(x < 0, 2 * half - 1, 0)
        case "half_up":
            bias = half
        case "half_away":
            bias = half - (x < 0)
        case "half_even":
            bias = half - 1 + ((x >> count) & 1)
    return (x + bias) >> count


def divide_rounded(dividend: Int, divisor: Int, rounding: Rounding) -> Int:
    """dividend / divisor. A zero divisor gives garbage, for the caller to discard."""
    negative = (dividend < 0) ^ (divisor < 0)
    divisor = maximum(abs(divisor), 1)
    quotient, remainder = divide_magnitudes(abs(dividend), divisor)
    away_from_zero: Int
    match rounding:
        case "floor":
            away_from_zero = (remainder != 0) & negative
        case "ceil":
            away_from_zero = (remainder != 0) & (negative ^ 1)
        case "trunc":
            away_from_zero = 0
        case "half_up":
            away_from_zero = remainder - negative >= divisor - remainder
        case "half_away":
            away_from_zero = remainder >= divisor - remainder
        case "half_even":
            away_from_zero = remainder + (quotient & 1) > divisor - remainder
    magnitude = quotient + away_from_zero
    return negate_if(negative, magnitude)
