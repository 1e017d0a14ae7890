"""asin and acos, as the angle of a point on the unit circle.

1 − x² is exact, so its root is within 1 unit however near x is to 1, and moves the angle by no
more. The rest of the error is atan2's.
"""

import numpy as np

from fxjit._ir import Int, clip, scaled_root, select, square
from fxjit._kernels.faults import BEYOND_ONE, Result
from fxjit._kernels.functions import cordic
from fxjit._kernels.functions.arctangent import accurate_angle, approximate_angle
from fxjit._kernels.functions.nearest import GUARD, fit_result, nearest
from fxjit._kernels.operation import public
from fxjit._kernels.spec import Spec


@public("asin", np.arcsin)
def asin(spec: Spec, x: Int) -> Result:
    """The arcsine, from −π/2 to π/2. ValueError outside −1 to 1."""
    inside, other_side = _point(spec, x)
    angle, error = approximate_angle(inside << GUARD, other_side, spec.frac_bits + GUARD)
    raw, fault = fit_result(spec, nearest(angle, GUARD, error + 1, accurate_asin, spec, inside))
    return raw, select(inside == x, fault, BEYOND_ONE)


@public("acos", np.arccos)
def acos(spec: Spec, x: Int) -> Result:
    """The arccosine, from 0 to π. ValueError outside −1 to 1."""
    inside, other_side = _point(spec, x)
    angle, error = approximate_angle(other_side, inside << GUARD, spec.frac_bits + GUARD)
    raw, fault = fit_result(spec, nearest(angle, GUARD, error + 1, accurate_acos, spec, inside))
    return raw, select(inside == x, fault, BEYOND_ONE)


def _point(spec: Spec, x: Int) -> tuple[Int, Int]:
    one = 1 << spec.frac_bits
    x = clip(x, -one, one)
    return x, scaled_root(one * one - square(x), 2 * GUARD)


def _accurate_point(spec: Spec, x: Int) -> tuple[Int, Int]:
    bits, frac_bits = cordic.precision(spec), spec.frac_bits
    other_side = cordic.root(((1 << 2 * frac_bits) - square(x)) << (bits - 2 * frac_bits), bits)
    return x << (bits - frac_bits), other_side


def accurate_asin(spec: Spec, x: Int) -> Int:
    sin, cos = _accurate_point(spec, x)
    return accurate_angle(spec, sin, cos, cordic.precision(spec) + 1)


def accurate_acos(spec: Spec, x: Int) -> Int:
    cos, sin = _accurate_point(spec, x)
    return accurate_angle(spec, sin, cos, cordic.precision(spec) + 1)
