"""Rounding to a whole number."""

from fxjit._kernels.faults import NONE, Result
from fxjit._kernels.overflow import fit
from fxjit._kernels.rounding import shift_rounded
from fxjit._kernels.spec import Rounding, Spec
from fxjit._words import Int


def to_int(rounding: Rounding, spec: Spec, x: Int) -> Result:
    return shift_rounded(x, spec.frac_bits, rounding), NONE


def to_whole_value(rounding: Rounding, spec: Spec, x: Int) -> Result:
    return fit(spec, shift_rounded(x, spec.frac_bits, rounding) << spec.frac_bits)
