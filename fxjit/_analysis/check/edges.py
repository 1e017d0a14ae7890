"""The raw values at which fixed-point code tends to go wrong."""

import math
from functools import cache

from fxjit._ops.decimals import number_of
from fxjit._values.format import Format, Loadable
from fxjit._values.loading import exact_number


def raw_range(format: Format, low: Loadable | None, high: Loadable | None) -> tuple[int, int]:
    """Both ends inclusive. The number just above the format, as 1 is for Q1.15, means its `max`."""
    lowest = format.min if low is None else format(low)
    try:
        highest = format.max if high is None else format(high)
    except OverflowError:
        if high is None or exact_number(format, high) != number_of(
            format.max.raw + 1, format.frac_bits
        ):
            raise
        highest = format.max
    if lowest > highest:
        raise ValueError(f"low is above high: {lowest} > {highest}")
    return lowest.raw, highest.raw


@cache
def edges(format: Format, lowest: int, highest: int) -> list[int]:
    """The ends, 0, the powers of 2, halves that make ties, the largest value whose square fits,
    and their neighbours. Sorted."""
    one, bits = 1 << max(format.frac_bits, 0), format.int_bits + format.frac_bits
    centres = [0, 3 * one // 2, math.isqrt(format.max.raw * one), *(1 << n for n in range(bits))]
    centres += [-centre for centre in centres] + [lowest, highest]
    near = {centre + step for centre in centres for step in (-1, 0, 1)}
    return sorted(raw for raw in near if lowest <= raw <= highest)
