"""tan.

A table covers an eighth of a turn, to 32 bits beyond the format's: quartics in 6 KB for Q16.16.
Steeper angles take the reciprocal of their complement's tangent, which multiplies the table's error
by the result squared. So the bound is worked out for each input, and results beyond about 2^13 are
always left to CORDIC.
"""

from collections.abc import Iterator

import numpy as np

from fxjit._ir import Int, clip, maximum, minimum, negate_if, scaled_quotient, select, wrap
from fxjit._kernels.faults import Result
from fxjit._kernels.functions import series
from fxjit._kernels.functions.nearest import fit_result, nearest
from fxjit._kernels.functions.polynomials import GRID, polynomials
from fxjit._kernels.functions.sine import accurate_sin_cos, quarter_turns
from fxjit._kernels.operation import public
from fxjit._kernels.rounding import divide_rounded, nonzero
from fxjit._kernels.spec import Spec

_GUARD = 16
_TABLE_GUARD = 32


@public("tan", np.tan)
def tan(spec: Spec, x: Int) -> Result:
    """The tangent of `x` radians."""
    precision = spec.frac_bits + _TABLE_GUARD
    tangent, bits = polynomials(_taylor, precision), precision + 2
    eighths = wrap(quarter_turns(spec, x, bits + 1), bits + 2)  # from −2 to 2
    is_steep = abs(eighths) > 1 << bits
    angle = clip(minimum(abs(eighths), (2 << bits) - abs(eighths)), 0, 1 << bits)
    slope = tangent(angle, bits)

    limit_bits = min(
        spec.signed_int_bits, _TABLE_GUARD // 2
    )  # beyond, it overflows or is undecided
    least = 1 << (precision - limit_bits)
    reciprocal = scaled_quotient(least, maximum(slope, least), limit_bits + spec.frac_bits + _GUARD)
    ceiling = (reciprocal >> (spec.frac_bits + _GUARD)) + 1
    steep_error = ceiling * ceiling * (tangent.error + 1) >> (_TABLE_GUARD - _GUARD - 1)

    magnitude = select(is_steep, reciprocal, slope >> (_TABLE_GUARD - _GUARD))
    error = select(is_steep, steep_error, 0) + 2
    at_pole = is_steep & (angle <= 2)  # where even the sign is unknown
    approximation = negate_if(eighths < 0, magnitude)
    raw = nearest(approximation, _GUARD, error, accurate_tan, spec, x, doubtful=at_pole)
    return fit_result(spec, raw)


def _taylor(point: int, bits: int) -> Iterator[int]:
    """tan(u·π/4), from tan' = 1 + tan²."""
    scale = series.pi(bits - 2)
    sin, cos = series.sin_cos(scale * point // GRID, bits)
    terms = [(sin << bits) // cos]
    while True:
        yield terms[-1]
        squared = sum(a * b for a, b in zip(terms, reversed(terms), strict=True))
        slope = squared + (1 << 2 * bits if len(terms) == 1 else 0)
        terms.append(slope * scale // len(terms) >> 2 * bits)


def accurate_tan(spec: Spec, x: Int) -> Int:
    sin, cos = accurate_sin_cos(spec, x)
    return divide_rounded(sin << spec.frac_bits, nonzero(cos), "half_up")
