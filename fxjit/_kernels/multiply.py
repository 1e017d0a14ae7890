"""Products and changes of scale: the exact result, then one rounding shift."""

import operator

import numpy as np

from fxjit._ir import Int, clip, select
from fxjit._kernels.faults import NEGATIVE_SHIFT, NONE, NOT_A_SQUARE, Result
from fxjit._kernels.operation import ANY_SCALE, LOADED, NO_VALUE, operation, public
from fxjit._kernels.overflow import fit
from fxjit._kernels.rounding import shift_rounded
from fxjit._kernels.spec import Spec


@operation("convert", [ANY_SCALE])
def convert(spec: Spec, x: Int, x_frac: int) -> Result:
    return fit(spec, shift_rounded(x, x_frac - spec.frac_bits, spec.rounding))


@operation("mul", [ANY_SCALE] * 2, operator.mul, operator.imul, np.multiply)
def multiply(spec: Spec, a: Int, b: Int, a_frac: int, b_frac: int) -> Result:
    return fit(spec, shift_rounded(a * b, a_frac + b_frac - spec.frac_bits, spec.rounding))


@operation("square", [LOADED, NO_VALUE], operator.pow, operator.ipow, pow)
def square(spec: Spec, x: Int, exponent: Int) -> Result:
    raw, fault = convert(spec, x * x, 2 * spec.frac_bits)
    return raw, select(exponent == 2, fault, NOT_A_SQUARE)


@public("lerp")
def lerp(spec: Spec, a: Int, b: Int, t: Int) -> Result:
    """a + (b − a)·t, rounded once. `t` is not clamped."""
    return convert(spec, (a << spec.frac_bits) + (b - a) * t, 2 * spec.frac_bits)


@operation("lshift", [LOADED, NO_VALUE], operator.lshift, operator.ilshift, np.left_shift)
def shift_left(spec: Spec, x: Int, count: Int) -> Result:
    # A shift by the whole width already wraps to 0, and overflows unless x is 0.
    raw, fault = fit(spec, x << clip(count, 0, spec.bits))
    return raw, select(count < 0, NEGATIVE_SHIFT, fault)


@operation("rshift", [LOADED, NO_VALUE], operator.rshift, operator.irshift, np.right_shift)
def shift_right(spec: Spec, x: Int, count: Int) -> Result:
    return x >> clip(count, 0, spec.bits - 1), select(count < 0, NEGATIVE_SHIFT, NONE)
