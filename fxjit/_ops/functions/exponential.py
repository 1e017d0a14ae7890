"""exp2 and exp.

A table gives 2^u for the exponent's fraction, and its whole part says how many of those bits are
guard bits. The error is the table's, and 2 units for the exponent (4 of its finer units, times a
slope below 1.4).

A result can be exactly a tie, as exp2(-17) is in Q16.16, which no finite precision could settle. So
the accurate path takes a result that is within its own error of a tie to be that tie.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from fxjit._ir import Int, clip, maximum, negate_if
from fxjit._ops.faults import Result
from fxjit._ops.functions import precise, series
from fxjit._ops.functions.nearest import Estimate, fit_result, nearest
from fxjit._ops.functions.polynomials import GRID, polynomials
from fxjit._ops.operation import public
from fxjit._ops.spec import Spec

EXPONENT_GUARD = 2  # the exponent's fraction bits beyond the table's


def tries(spec: Spec) -> tuple[int, int]:
    """The table's precisions. The first fits a lane, and settles all but the largest results."""
    return min(max(spec.signed_bits + 8, 29), 60), max(spec.signed_bits, 16) + 20


@public("exp2", np.exp2)
def exp2(spec: Spec, x: Int) -> Result:
    """2 to the power `x`."""
    return fit_result(spec, nearest(_estimate_exp2, tries(spec), accurate_exp2, spec, x))


@public("exp", np.exp)
def exp(spec: Spec, x: Int) -> Result:
    """e to the power `x`."""
    return fit_result(spec, nearest(_estimate_exp, tries(spec), accurate_exp, spec, x))


def _estimate_exp2(spec: Spec, x: Int, precision: int) -> Estimate:
    exponent = _bounded(spec, x) << precision + EXPONENT_GUARD >> spec.frac_bits
    return estimate_power(spec, exponent, precision)


def _estimate_exp(spec: Spec, x: Int, precision: int) -> Estimate:
    return estimate_power(spec, _over_ln2(spec, x, precision + EXPONENT_GUARD), precision)


def estimate_power(spec: Spec, exponent: Int, precision: int) -> Estimate:
    """2^exponent. With fewer guard bits than 1 it is undecided whatever its value."""
    table, bits = polynomials(spec, _taylor, precision, 9), precision + EXPONENT_GUARD
    shift, fraction = _split(spec, exponent, bits)
    guard = maximum(shift + precision - spec.signed_bits, 1)
    return Estimate(table(fraction, bits), guard, table.error + 2)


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


def accurate_power(spec: Spec, exponent: Int, bits: int, error: Int, is_negative: Int = 0) -> Int:
    """±2^exponent, for an exponent with so many fraction bits, that is within `error` units."""
    shift, fraction = _split(spec, exponent, bits)
    highest = negate_if(is_negative, precise.exp2(fraction, bits)) + (2 * error + 11) >> shift
    guard = bits - spec.signed_bits
    return highest + (1 << guard - 1) >> guard


def accurate_exp2(spec: Spec, x: Int) -> Int:
    bits = precise.precision(spec)
    return accurate_power(spec, _bounded(spec, x) << bits - spec.frac_bits, bits, 0)


def accurate_exp(spec: Spec, x: Int) -> Int:
    bits = precise.precision(spec)
    return accurate_power(spec, _over_ln2(spec, x, bits), bits, 2)
