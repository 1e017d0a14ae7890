"""The accurate path: shift-and-add rotations, on numbers with 4 × bits + 24 fraction bits.

There are at most 284 steps. Each floors two shifts and adds a rounded angle, and the later steps
magnify that by less than 3, so every result here is within 2^10 units.

Why so wide: among a function's 2^(2 × bits) pairs of arguments, the one nearest to a tie is to be
expected about 2^-(2 × bits) ulp from it, and a result has up to `bits` bits of its own. Ties of a
series' first terms, such as atan(ulp / 2), lie 2^-(3 × frac_bits + 5) away.
"""

import math
from collections.abc import Sequence
from functools import cache

from fxjit._ir import Int, Table, assume, iterate, negate_if, select
from fxjit._ops.functions import series
from fxjit._ops.rounding import shift_rounded
from fxjit._ops.spec import Spec


def precision(spec: Spec) -> int:
    return 4 * spec.signed_bits + 24


def rounded(spec: Spec, x: Int) -> Int:
    """From this path's precision to the format's."""
    return shift_rounded(x, precision(spec) - spec.frac_bits, "half_up")


def sin_cos(angle: Int, bits: int) -> tuple[Int, Int]:
    """For an angle within ±π/2."""
    cos, sin, _ = _turn(_steps(bits, False)[1], 0, angle, bits, bits + 3, False, False)
    return sin, cos


def angle_of(x: Int, y: Int, bits: int, size_bits: int) -> Int:
    """Of a vector in the first quadrant: of length 2^bits or more, each part below 2^size_bits."""
    return assume(_turn(x, y, 0, bits, size_bits + 3, False, True)[2], -2 << bits, 2 << bits)


def exp(x: Int, bits: int) -> Int:
    """For x from 0 to ln 2."""
    cosh, sinh, _ = _turn(_steps(bits, True)[1], 0, x, bits, bits + 3, True, False)
    return cosh + sinh


def log(x: Int, bits: int) -> Int:
    """For x from 1 to 2; within 2^11 units."""
    return _turn(x + (1 << bits), x - (1 << bits), 0, bits, bits + 4, True, True)[2] << 1


def root(x: Int, bits: int) -> Int:
    """√x, for x from 0 to 1, a bit at a time; rounded down."""

    def advance(i: Int, rest: Int, found: Int) -> Sequence[Int]:
        trial = (found << 1) + ((1 << bits) >> i)
        fits = rest >= trial
        return select(fits, rest - trial, rest) << 1, select(fits, trial - found, found)

    return iterate(bits + 1, advance, [x, 0], bits + 4)[1]


def _turn(
    x: Int, y: Int, z: Int, bits: int, state_bits: int, hyperbolic: bool, vectoring: bool
) -> Sequence[Int]:
    """Turns (x, y) until the angle z is used up or, if `vectoring`, until y is 0."""
    steps, _ = _steps(bits, hyperbolic)

    def advance(i: Int, x: Int, y: Int, z: Int) -> Sequence[Int]:
        shift, angle = steps[i]
        backward = y >= 0 if vectoring else z < 0
        dx, dy = negate_if(backward, y >> shift), negate_if(backward, x >> shift)
        return x + dx if hyperbolic else x - dx, y + dy, z - negate_if(backward, angle)

    return iterate(len(steps.rows), advance, [x, y, z], state_bits)


@cache
def _steps(bits: int, hyperbolic: bool) -> tuple[Table, int]:
    """Each step's shift and angle, and the length that all of them stretch to 1."""
    # Hyperbolic angles shrink a little too fast to converge, unless these steps are taken twice.
    repeated = [n for n in (4, 13, 40, 121) if n <= bits]
    shifts = sorted([*range(1, bits + 1), *repeated]) if hyperbolic else range(bits + 1)
    inverse, sign = (series.atanh, -1) if hyperbolic else (series.atan, 1)
    stretch_squared = math.prod(4**n + sign for n in shifts)  # times 4^sum(shifts)
    start = math.isqrt((1 << 2 * (bits + sum(shifts))) // stretch_squared)
    return Table([(n, inverse(1, 1 << n, bits)) for n in shifts]), start
