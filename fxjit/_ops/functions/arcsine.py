"""asin and acos.

A table gives 2 asin(u / 2) for u below 1, which serves an x up to 1/2. A greater one has the angle
π/2 − 2 asin(u / 2), where u is the root of 2 − 2x. The error is the table's, 2 units for u, and 1
each for π/2 and its taking away in acos.
"""

from collections.abc import Iterator
from itertools import count
from math import isqrt

import numpy as np

from fxjit._ir import Int, clip, minimum, negate_if, scaled_root, select
from fxjit._ops.faults import BEYOND_ONE, Result
from fxjit._ops.functions import precise, series
from fxjit._ops.functions.nearest import Estimate, by_comparison, fit_result, nearest, precisions
from fxjit._ops.functions.polynomials import GRID, polynomials
from fxjit._ops.functions.sine import quarters_of_tie
from fxjit._ops.operation import public
from fxjit._ops.spec import Spec

_ROUGH = 29


@public("asin", np.arcsin)
def asin(spec: Spec, x: Int) -> Result:
    """The arcsine, from −π/2 to π/2. ValueError outside −1 to 1."""
    inside = clip(x, -1 << spec.frac_bits, 1 << spec.frac_bits)
    raw, fault = fit_result(
        spec, nearest(_estimate_asin, precisions(spec, _ROUGH), accurate_asin, spec, inside)
    )
    return raw, select(inside == x, fault, BEYOND_ONE)


@public("acos", np.arccos)
def acos(spec: Spec, x: Int) -> Result:
    """The arccosine, from 0 to π. ValueError outside −1 to 1."""
    inside = clip(x, -1 << spec.frac_bits, 1 << spec.frac_bits)
    raw, fault = fit_result(
        spec, nearest(_estimate_acos, precisions(spec, _ROUGH), accurate_acos, spec, inside)
    )
    return raw, select(inside == x, fault, BEYOND_ONE)


def _estimate_asin(spec: Spec, x: Int, bits: int) -> Estimate:
    arc, one, guard = polynomials(spec, _taylor, bits), 1 << spec.frac_bits, bits - spec.frac_bits
    is_steep = 2 * abs(x) > one
    chord = scaled_root(minimum(2 * (one - abs(x)), one), bits + guard)
    u = select(is_steep, chord, minimum(2 * abs(x), one) << guard)
    doubled = arc(minimum(u, (1 << bits) - 1), bits)
    angle = select(is_steep, series.pi(bits - 1) - doubled, doubled >> 1)
    return Estimate(negate_if(x < 0, angle), guard, arc.error + 3)


def _estimate_acos(spec: Spec, x: Int, bits: int) -> Estimate:
    angle, guard, error = _estimate_asin(spec, x, bits)
    return Estimate(series.pi(bits - 1) - angle, guard, error + 1)


def _taylor(point: int, bits: int) -> Iterator[int]:
    """2 asin(u / 2), from the series of its derivative s, for which (4 − u²) s' = u s."""
    scale = 4 * GRID**2 - point**2
    other_side = isqrt(scale << 2 * bits + 16)
    yield series.atan(point << bits + 8, other_side, bits + 1)
    before, slope = 0, (2 * GRID << 2 * bits + 8) // other_side
    for k in count(1):
        yield slope // k
        rise = (2 * k - 1) * point * GRID * slope + (k - 1) * GRID**2 * before
        before, slope = slope, rise // (k * scale)


def accurate_asin(spec: Spec, x: Int) -> Int:
    bits = precise.precision(spec)

    def exceeds(tie: Int, tie_bits: int) -> Int:
        end, sin = (
            _floor_of_pi(tie_bits - 1),
            precise.sin(quarters_of_tie(tie, tie_bits, bits), bits),
        )
        is_above = x << bits - spec.frac_bits >= sin
        return (tie < -end) | (tie <= end) & is_above & (x > -1 << spec.frac_bits)

    return by_comparison(spec, _estimate_asin(spec, x, precisions(spec, _ROUGH)[0]), exceeds)


def accurate_acos(spec: Spec, x: Int) -> Int:
    bits = precise.precision(spec)

    def exceeds(tie: Int, tie_bits: int) -> Int:
        cos = precise.sin(quarters_of_tie(tie, tie_bits, bits) + (1 << bits), bits)
        is_below = x << bits - spec.frac_bits <= cos
        return (tie < 0) | (tie <= _floor_of_pi(tie_bits)) & is_below

    return by_comparison(spec, _estimate_acos(spec, x, precisions(spec, _ROUGH)[0]), exceeds)


def _floor_of_pi(bits: int) -> int:
    return series.pi(bits + 32) >> 32
