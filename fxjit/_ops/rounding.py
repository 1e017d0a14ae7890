"""The six rounding modes, for a shift and for a quotient."""

from fxjit._ir import Int, floor_divide, select
from fxjit._ops.spec import Rounding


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
    """dividend / divisor, which is not 0."""
    below, remainder = floor_divide(dividend, divisor)
    if rounding == "floor":
        return below
    gone, left = abs(remainder), abs(divisor) - abs(remainder)  # of the way to the next one up
    match rounding:
        case "ceil":
            return below + (gone != 0)
        case "trunc":
            return below + ((gone != 0) & (below < 0))
        case "half_up":
            return below + (gone >= left)
        case "half_away":
            return below + (gone - (below < 0) >= left)
        case "half_even":
            return below + (gone + (below & 1) > left)
