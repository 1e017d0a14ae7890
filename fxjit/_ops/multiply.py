"""Products and changes of scale: the exact result, then one rounding shift."""

import math
import operator
from functools import partial

import numpy as np

from fxjit._ir import Int, Node, clip, select, wrap
from fxjit._ir.node import held_bits
from fxjit._ops.faults import NEGATIVE_SHIFT, NONE, NOT_A_SMALL_POWER, Result
from fxjit._ops.operation import ANY_SCALE, LOADED, NO_VALUE, operation, public
from fxjit._ops.overflow import fit, needs_only_low_bits
from fxjit._ops.rounding import shift_rounded
from fxjit._ops.spec import Spec

EXPONENTS = range(5)


@operation("convert", [ANY_SCALE])
def convert(spec: Spec, x: Int, x_frac: int) -> Result:
    shift = x_frac - spec.frac_bits
    if isinstance(x, Node) and held_bits(x) > 64 and needs_only_low_bits(spec, shift):
        return fit(spec, shift_rounded(wrap(x, 64), shift, spec.rounding))
    return fit(spec, shift_rounded(x, shift, spec.rounding))


@operation("mul", [ANY_SCALE] * 2, operator.mul, operator.imul, np.multiply)
def multiply(spec: Spec, a: Int, b: Int, a_frac: int, b_frac: int) -> Result:
    return fit(spec, shift_rounded(a * b, a_frac + b_frac - spec.frac_bits, spec.rounding))


def fixed_power(exponent: int, spec: Spec, x: Int) -> Result:
    halves = math.prod([x * x] * (exponent // 2) + [x] * (exponent % 2))
    return convert(spec, halves, exponent * spec.frac_bits)


for _exponent in EXPONENTS:
    operation(f"power{_exponent}", [LOADED], *[np.square][: _exponent == 2])(
        partial(fixed_power, _exponent)
    )


@operation("power", [LOADED, NO_VALUE], operator.pow, operator.ipow, pow)
def power(spec: Spec, x: Int, exponent: Int) -> Result:
    raw: Int = 0
    fault: Int = NOT_A_SMALL_POWER
    for n in EXPONENTS:
        if isinstance(exponent, Node) or exponent == n:
            own_raw, own_fault = fixed_power(n, spec, x)
            raw, fault = (
                select(exponent == n, own_raw, raw),
                select(exponent == n, own_fault, fault),
            )
    return raw, fault


@public("lerp")
def lerp(spec: Spec, a: Int, b: Int, t: Int) -> Result:
    """a + (b − a)·t, rounded once. `t` is not clamped."""
    up, down = max(spec.frac_bits, 0), max(-spec.frac_bits, 0)
    return convert(spec, (a << up) + ((b - a) * t << down), spec.frac_bits + up)


@operation("lshift", [LOADED, NO_VALUE], operator.lshift, operator.ilshift, np.left_shift)
def shift_left(spec: Spec, x: Int, count: Int) -> Result:
    # A shift by the whole width already wraps to 0, and overflows unless x is 0.
    raw, fault = fit(spec, x << clip(count, 0, spec.bits))
    return raw, select(count < 0, NEGATIVE_SHIFT, fault)


@operation("rshift", [LOADED, NO_VALUE], operator.rshift, operator.irshift, np.right_shift)
def shift_right(spec: Spec, x: Int, count: Int) -> Result:
    return x >> clip(count, 0, spec.signed_bits - 1), select(count < 0, NEGATIVE_SHIFT, NONE)
