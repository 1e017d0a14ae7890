"""Quotients and remainders."""

import operator

import numpy as np

from fxjit._ir import Int, floor_divide, nonzero, select
from fxjit._ops.faults import SINGULAR, ZERO_DIVISION, Result
from fxjit._ops.operation import ALIGNED, ANY_SCALE, operation
from fxjit._ops.overflow import fit
from fxjit._ops.rounding import divide_rounded, shift_rounded
from fxjit._ops.spec import Spec


@operation("div", [ANY_SCALE] * 2, operator.truediv, operator.itruediv, np.divide)
def divide(spec: Spec, a: Int, b: Int, a_frac: int, b_frac: int) -> Result:
    scale = spec.frac_bits + b_frac - a_frac
    quotient = divide_rounded(a << max(scale, 0), nonzero(b) << max(-scale, 0), spec.rounding)
    return _fit_unless_zero(spec, quotient, b)


@operation("floordiv", [ALIGNED] * 2, operator.floordiv, operator.ifloordiv, np.floor_divide)
def whole_quotient(spec: Spec, a: Int, b: Int) -> Result:
    whole = floor_divide(a, nonzero(b))[0]
    return _fit_unless_zero(spec, shift_rounded(whole, -spec.frac_bits, spec.rounding), b)


@operation("mod", [ALIGNED] * 2, operator.mod, operator.imod, np.remainder)
def modulo(spec: Spec, a: Int, b: Int) -> Result:
    """Python's %: the result has the sign of b. It can overflow only if b is a large int."""
    return _fit_unless_zero(spec, floor_divide(a, nonzero(b))[1], b)


@operation("cofactor_over", [ANY_SCALE] * 2)
def cofactor_over(spec: Spec, cofactor: Int, determinant: Int, *fracs: int) -> Result:
    raw, fault = divide(spec, cofactor, determinant, *fracs)
    return raw, select(determinant == 0, SINGULAR, fault)


def _fit_unless_zero(spec: Spec, x: Int, divisor: Int) -> Result:
    raw, fault = fit(spec, x)
    return raw, select(divisor == 0, ZERO_DIVISION, fault)
