"""Quotients and remainders."""

from fxjit._kernels.faults import ZERO_DIVISION, Result
from fxjit._kernels.overflow import fit
from fxjit._kernels.rounding import divide_rounded
from fxjit._kernels.spec import Spec
from fxjit._words import Int, divide_magnitudes, maximum, select


def divide(spec: Spec, a: Int, b: Int, a_frac: int, b_frac: int) -> Result:
    scale = spec.frac_bits + b_frac - a_frac
    quotient = divide_rounded(a << max(scale, 0), b << max(-scale, 0), spec.rounding)
    return _fit_unless_zero(spec, quotient, b)


def floor_divide(spec: Spec, a: Int, b: Int) -> Result:
    return _fit_unless_zero(spec, divide_rounded(a, b, "floor") << spec.frac_bits, b)


def modulo(spec: Spec, a: Int, b: Int) -> Result:
    """Python's %: the result has the sign of b. It can overflow only if b is a large int."""
    modulus = maximum(abs(b), 1)
    _, remainder = divide_magnitudes(abs(a), modulus)
    remainder = select(((a < 0) ^ (b < 0)) & (remainder != 0), modulus - remainder, remainder)
    return _fit_unless_zero(spec, select(b < 0, -remainder, remainder), b)


def _fit_unless_zero(spec: Spec, x: Int, divisor: Int) -> Result:
    raw, fault = fit(spec, x)
    return raw, select(divisor == 0, ZERO_DIVISION, fault)
