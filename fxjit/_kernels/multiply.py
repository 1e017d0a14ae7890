"""Products and changes of scale: the exact result, then one rounding shift."""

from fxjit._kernels.faults import NEGATIVE_SHIFT, NONE, NOT_A_SQUARE, Result
from fxjit._kernels.overflow import fit
from fxjit._kernels.rounding import shift_rounded
from fxjit._kernels.spec import Spec
from fxjit._words import Int, clip, select


def convert(spec: Spec, x: Int, x_frac: int) -> Result:
    return fit(spec, shift_rounded(x, x_frac - spec.frac_bits, spec.rounding))


def multiply(spec: Spec, a: Int, b: Int, a_frac: int, b_frac: int) -> Result:
    return fit(spec, shift_rounded(a * b, a_frac + b_frac - spec.frac_bits, spec.rounding))


def square(spec: Spec, x: Int, exponent: Int) -> Result:
    raw, fault = convert(spec, x * x, 2 * spec.frac_bits)
    return raw, select(exponent == 2, fault, NOT_A_SQUARE)


def lerp(spec: Spec, a: Int, b: Int, t: Int) -> Result:
    return convert(spec, (a << spec.frac_bits) + (b - a) * t, 2 * spec.frac_bits)


def shift_left(spec: Spec, x: Int, count: Int) -> Result:
    # A shift by the whole width already wraps to 0, and overflows unless x is 0.
    raw, fault = fit(spec, x << clip(count, 0, spec.bits))
    return raw, select(count < 0, NEGATIVE_SHIFT, fault)


def shift_right(spec: Spec, x: Int, count: Int) -> Result:
    return x >> clip(count, 0, spec.bits - 1), select(count < 0, NEGATIVE_SHIFT, NONE)
