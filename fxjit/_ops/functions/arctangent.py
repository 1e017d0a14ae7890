"""atan2 and atan.

The smaller part over the larger is a ratio from 0 to 1, which a table covers. Symmetry gives the
other seven octants. The error is the table's, and 1 unit each for the ratio, π/2 and π.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from fxjit._ir import Int, maximum, minimum, negate_if, scaled_quotient, select
from fxjit._ops.faults import Result
from fxjit._ops.functions import precise, series
from fxjit._ops.functions.nearest import Estimate, by_comparison, fit_result, nearest, precisions
from fxjit._ops.functions.polynomials import GRID, polynomials
from fxjit._ops.functions.sine import quarters_of_tie
from fxjit._ops.operation import public
from fxjit._ops.spec import Spec

_ROUGH = 29


@public("atan2", np.arctan2)
def atan2(spec: Spec, y: Int, x: Int) -> Result:
    """The angle of the point (x, y), from −π to π. It is 0 at the origin."""
    return fit_result(
        spec, nearest(_estimate_atan2, precisions(spec, _ROUGH), accurate_atan2, spec, y, x)
    )


@public("atan", np.arctan)
def atan(spec: Spec, x: Int) -> Result:
    """The arctangent, from −π/2 to π/2."""
    return fit_result(
        spec, nearest(_estimate_atan, precisions(spec, _ROUGH), accurate_atan, spec, x)
    )


def _estimate_atan(spec: Spec, x: Int, bits: int) -> Estimate:
    return _estimate_atan2(spec, x, 1 << spec.frac_bits, bits)


def _estimate_atan2(spec: Spec, y: Int, x: Int, bits: int) -> Estimate:
    arc, rise, run = polynomials(spec, _taylor, bits), abs(y), abs(x)
    ratio = scaled_quotient(minimum(rise, run), maximum(maximum(rise, run), 1), bits)
    angle = arc(minimum(ratio, (1 << bits) - 1), bits)
    angle = select(rise > run, series.pi(bits - 1) - angle, angle)
    return Estimate(_in_quadrant(angle, y, x, bits), bits - spec.frac_bits, arc.error + 3)


def _in_quadrant(angle: Int, y: Int, x: Int, bits: int) -> Int:
    return negate_if(y < 0, select(x < 0, series.pi(bits) - angle, angle))


def _taylor(point: int, bits: int) -> Iterator[int]:
    """atan(u), from the series of its derivative, 1 / (1 + u²)."""
    yield series.atan(point, GRID, bits)
    scale = GRID**2 + point**2
    before, slope = 0, (GRID**2 << bits) // scale
    for k in count(1):
        yield slope // k
        before, slope = slope, -(2 * point * GRID * slope + GRID**2 * before) // scale


def accurate_atan2(spec: Spec, y: Int, x: Int) -> Int:
    bits, run = precise.precision(spec, 2), select((x == 0) & (y == 0), 1, x)

    def exceeds(tie: Int, tie_bits: int) -> Int:
        sin, cos = precise.sin_cos(quarters_of_tie(tie, tie_bits, bits), bits)
        return y * cos > run * sin

    return by_comparison(spec, _estimate_atan2(spec, y, x, precisions(spec, _ROUGH)[0]), exceeds)


def accurate_atan(spec: Spec, x: Int) -> Int:
    return accurate_atan2(spec, x, 1 << spec.frac_bits)
