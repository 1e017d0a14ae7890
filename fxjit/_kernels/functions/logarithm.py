"""log2 and log.

Counting leading zeros splits x, exactly, into a power of 2 and a factor from 1 to 2, which a table
covers. The error is the table's, and for log 2 more units for the
multiple of ln 2.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from fxjit._ir import Int, assume, bit_length, maximum, select
from fxjit._kernels.faults import NOT_POSITIVE, Result
from fxjit._kernels.functions import cordic, series
from fxjit._kernels.functions.nearest import Estimate, fit_result, nearest, precisions
from fxjit._kernels.functions.polynomials import GRID, polynomials
from fxjit._kernels.operation import public
from fxjit._kernels.spec import Spec

_ROUGH = 27


@public("log2", np.log2)
def log2(spec: Spec, x: Int) -> Result:
    """The base-2 logarithm. ValueError unless `x` is positive."""
    positive = maximum(x, 1)
    raw, fault = fit_result(
        spec, nearest(estimate_log2, precisions(spec, _ROUGH), accurate_log2, spec, positive)
    )
    return raw, select(x > 0, fault, NOT_POSITIVE)


@public("log", np.log)
def log(spec: Spec, x: Int) -> Result:
    """The natural logarithm. ValueError unless `x` is positive."""
    positive = maximum(x, 1)
    raw, fault = fit_result(
        spec, nearest(_estimate_log, precisions(spec, _ROUGH), accurate_log, spec, positive)
    )
    return raw, select(x > 0, fault, NOT_POSITIVE)


def _estimate_log(spec: Spec, x: Int, bits: int) -> Estimate:
    table, fraction_bits = polynomials(_taylor, bits), _fraction_bits(spec)
    exponent, fraction = _split(spec, x, fraction_bits)
    value = _times_ln2(exponent, bits) + table(fraction, fraction_bits)
    return Estimate(value, bits - spec.frac_bits, table.error + 2)


def estimate_log2(spec: Spec, x: Int, bits: int) -> Estimate:
    """For a raw x from 1 to -MIN."""
    table, fraction_bits = polynomials(_binary_taylor, bits), _fraction_bits(spec)
    exponent, fraction = _split(spec, x, fraction_bits)
    value = (exponent << bits) + table(fraction, fraction_bits)
    return Estimate(value, bits - spec.frac_bits, table.error)


def _fraction_bits(spec: Spec) -> int:
    return max(spec.signed_bits, 32) - 1


def _split(spec: Spec, x: Int, bits: int) -> tuple[Int, Int]:
    """x is 2^exponent × (1 + fraction), and the fraction has `bits` bits."""
    top = bit_length(x) - 1
    fraction = assume((x << (bits - top)) - (1 << bits), 0, (1 << bits) - 1)
    return top - spec.frac_bits, fraction


def _times_ln2(exponent: Int, bits: int) -> Int:
    whole, rest = divmod(series.ln2(bits + 6), 64)  # apart, so that neither product is wide
    return exponent * whole + (exponent * rest >> 6)


def _taylor(point: int, bits: int) -> Iterator[int]:
    """ln(1 + u)"""
    yield series.atanh(point, 2 * GRID + point, bits + 1)
    power = -1 << bits
    for k in count(1):
        power = -power * GRID // (GRID + point)
        yield power // k


def _binary_taylor(point: int, bits: int) -> Iterator[int]:
    """log2(1 + u)"""
    return (term * series.one_over_ln2(bits) >> bits for term in _taylor(point, bits))


def _exponent_and_log(spec: Spec, x: Int, bits: int) -> tuple[Int, Int]:
    """x's power of 2, and by CORDIC the natural logarithm of the factor that is left."""
    exponent, fraction = _split(spec, x, bits)
    return exponent, cordic.log(fraction + (1 << bits), bits)


def precise_log2(spec: Spec, x: Int) -> Int:
    """At CORDIC's precision; within 2^12 units."""
    bits = cordic.precision(spec)
    exponent, natural = _exponent_and_log(spec, x, bits)
    return (exponent << bits) + (natural * series.one_over_ln2(bits) >> bits)


def accurate_log2(spec: Spec, x: Int) -> Int:
    return cordic.rounded(spec, precise_log2(spec, x))


def accurate_log(spec: Spec, x: Int) -> Int:
    bits = cordic.precision(spec)
    exponent, natural = _exponent_and_log(spec, x, bits)
    return cordic.rounded(spec, _times_ln2(exponent, bits) + natural)
