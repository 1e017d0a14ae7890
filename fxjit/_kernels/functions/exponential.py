"""exp2 and exp.

A table gives 2^u on [0, 1] to 13 bits more than the widest result has: cubics in 8 KB for Q16.16.
The exponent's whole part is a shift, which scales the error with the result. The error is the
table's, 2 units for the exponent (4 of its finer units, times a slope below 1.4), and the shift's.

A result can be exactly a tie, as exp2(-17) is in Q16.16, which no finite precision could settle. So
the accurate path takes a result that is within its own error of a tie to be that tie.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from fxjit._ir import Int, clip, negate_if
from fxjit._kernels.faults import Result
from fxjit._kernels.functions import cordic, series
from fxjit._kernels.functions.nearest import fit_result, nearest
from fxjit._kernels.functions.polynomials import GRID, polynomials
from fxjit._kernels.operation import public
from fxjit._kernels.spec import Spec

_TABLE_GUARD = 13
_HEADROOM = 8  # more guard bits, lest the shift's own error be the main one for small results

GUARD = _TABLE_GUARD + _HEADROOM


def exponent_bits(spec: Spec) -> int:
    """The fraction bits of the fast path's exponent."""
    return spec.signed_bits + _TABLE_GUARD + 2


@public("exp2", np.exp2)
def exp2(spec: Spec, x: Int) -> Result:
    """2 to the power `x`."""
    power, error = approximate_power(
        spec, _bounded(spec, x) << (exponent_bits(spec) - spec.frac_bits)
    )
    return fit_result(spec, nearest(power, GUARD, error, accurate_exp2, spec, x))


@public("exp", np.exp)
def exp(spec: Spec, x: Int) -> Result:
    """e to the power `x`."""
    power, error = approximate_power(spec, _over_ln2(spec, x, exponent_bits(spec)))
    return fit_result(spec, nearest(power, GUARD, error, accurate_exp, spec, x))


def approximate_power(spec: Spec, exponent: Int) -> tuple[Int, Int]:
    """2^exponent with GUARD more bits than the format, and its error."""
    table, bits = polynomials(_taylor, spec.signed_bits + _TABLE_GUARD, 9), exponent_bits(spec)
    shift, fraction = _split(spec, exponent, bits)
    error = ((table.error + 2) << _HEADROOM >> shift) + 2
    return table(fraction, bits) << _HEADROOM >> shift, error


def _bounded(spec: Spec, x: Int) -> Int:
    """An x beyond these bounds gives 0, or overflows, in either base."""
    return clip(x, -(spec.frac_bits + 2) << spec.frac_bits, spec.signed_int_bits << spec.frac_bits)


def _over_ln2(spec: Spec, x: Int, bits: int) -> Int:
    """Within 2 units, since |x| is at most 2^7."""
    return _bounded(spec, x) * series.one_over_ln2(bits + 7) >> (spec.frac_bits + 7)


def _split(spec: Spec, exponent: Int, bits: int) -> tuple[Int, Int]:
    """How far the result lies below 2^int_bits, in whole bits; and the exponent's fraction."""
    exponent = clip(exponent, -(spec.frac_bits + 2) << bits, spec.signed_int_bits << bits)
    return spec.signed_int_bits - (exponent >> bits), exponent & ((1 << bits) - 1)


def _taylor(point: int, bits: int) -> Iterator[int]:
    """2^u"""
    term = series.exp(series.ln2(bits) * point // GRID, bits)
    for k in count(1):
        yield term
        term = term * series.ln2(bits) // k >> bits


def accurate_power(spec: Spec, exponent: Int, is_negative: Int = False) -> Int:
    """±2^exponent, for an exponent within 2^(int_bits + 11) units, as pow's is."""
    bits = cordic.precision(spec)
    shift, fraction = _split(spec, exponent, bits)
    power = cordic.exp(fraction * series.ln2(bits) >> bits, bits) >> shift
    guard, error = bits - spec.signed_bits, 1 << (spec.signed_int_bits + 12)
    return (negate_if(is_negative, power) + error + (1 << (guard - 1))) >> guard


def accurate_exp2(spec: Spec, x: Int) -> Int:
    return accurate_power(spec, _bounded(spec, x) << (cordic.precision(spec) - spec.frac_bits))


def accurate_exp(spec: Spec, x: Int) -> Int:
    return accurate_power(spec, _over_ln2(spec, x, cordic.precision(spec)))
