"""tan.

A table covers an eighth of a turn. Steeper angles take the reciprocal of their complement's
tangent, which multiplies the table's error by the result squared. So the bound is worked out for
each input, and results beyond about 2^13 are always left to the accurate path.
"""

from collections.abc import Iterator

import numpy as np

from fxjit._ir import Int, clip, maximum, minimum, negate_if, nonzero, scaled_quotient, select, wrap
from fxjit._ops.faults import Result
from fxjit._ops.functions import precise, series
from fxjit._ops.functions.nearest import Estimate, fit_result, nearest
from fxjit._ops.functions.polynomials import GRID, polynomials
from fxjit._ops.functions.sine import quarter_turns
from fxjit._ops.operation import public
from fxjit._ops.rounding import divide_rounded
from fxjit._ops.spec import Spec

_TRIES = 22, 32  # the table's bits beyond the format's


@public("tan", np.tan)
def tan(spec: Spec, x: Int) -> Result:
    """The tangent of `x` radians."""
    return fit_result(spec, nearest(_estimate, _TRIES, accurate_tan, spec, x))


def _estimate(spec: Spec, x: Int, spare: int) -> Estimate:
    precision, guard = spec.frac_bits + spare, spare // 2
    tangent, bits = polynomials(spec, _taylor, precision, 9), precision + 2
    eighths = wrap(quarter_turns(spec, x, bits + 1), bits + 2)  # from −2 to 2
    is_steep = abs(eighths) > 1 << bits
    angle = clip(minimum(abs(eighths), (2 << bits) - abs(eighths)), 0, (1 << bits) - 1)
    slope = tangent(angle, bits)

    limit_bits = min(spec.signed_int_bits, guard)  # beyond, it overflows or is undecided
    least = 1 << (precision - limit_bits)
    reciprocal = scaled_quotient(least, maximum(slope, least), limit_bits + spec.frac_bits + guard)
    ceiling = (reciprocal >> (spec.frac_bits + guard)) + 1
    steep_error = ceiling * ceiling * (tangent.error + 1) >> (guard - 1)
    at_pole = angle <= 2  # where even the sign is unknown
    error = select(is_steep, steep_error | at_pole << guard, 0) + 2
    return Estimate(
        negate_if(eighths < 0, select(is_steep, reciprocal, slope >> guard)), guard, error
    )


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
    bits = precise.precision(spec)
    sin, cos = precise.sin_cos(quarter_turns(spec, x, bits), bits)
    return divide_rounded(sin << spec.frac_bits, nonzero(cos), "half_up")
