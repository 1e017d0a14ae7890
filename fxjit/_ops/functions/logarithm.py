"""log2, log and log10.

Counting leading zeros splits x, exactly, into a power of 2 and a factor from 1 to 2, which a table
covers. The error is the table's, and for log and log10 2 more units for the power's logarithm.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

import numpy as np

from fxjit._ir import Int, assume, bit_length, maximum, negate_if, select
from fxjit._ops.faults import NOT_POSITIVE, Result
from fxjit._ops.functions import precise, series
from fxjit._ops.functions.nearest import Estimate, Estimator, fit_result, nearest, precisions
from fxjit._ops.functions.polynomials import GRID, Taylor, polynomials
from fxjit._ops.operation import public
from fxjit._ops.spec import Spec

_ROUGH = 27


@public("log2", np.log2)
def log2(spec: Spec, x: Int) -> Result:
    """The base-2 logarithm. ValueError unless `x` is positive."""
    return _of_positive(estimate_log2, accurate_log2, spec, x)


@public("log", np.log)
def log(spec: Spec, x: Int) -> Result:
    """The natural logarithm. ValueError unless `x` is positive."""
    return _of_positive(_estimate_log, accurate_log, spec, x)


@public("log10", np.log10)
def log10(spec: Spec, x: Int) -> Result:
    """The base-10 logarithm. ValueError unless `x` is positive."""
    return _of_positive(_estimate_log10, accurate_log10, spec, x)


def _of_positive(estimate: Estimator, accurate: Callable[..., Int], spec: Spec, x: Int) -> Result:
    raw, fault = fit_result(
        spec, nearest(estimate, precisions(spec, _ROUGH), accurate, spec, maximum(x, 1))
    )
    return raw, select(x > 0, fault, NOT_POSITIVE)


def _estimate(
    taylor: Taylor, log_of_two: Callable[[int], int], spec: Spec, x: Int, bits: int
) -> Estimate:
    table, fraction_bits = polynomials(spec, taylor, bits), _fraction_bits(spec)
    exponent, fraction = _split(spec, x, fraction_bits)
    value = _times(exponent, log_of_two, bits) + table(fraction, fraction_bits)
    return Estimate(value, bits - spec.frac_bits, table.error + 2)


def estimate_log2(spec: Spec, x: Int, bits: int) -> Estimate:
    """For a raw x from 1 to -MIN."""
    table, fraction_bits = polynomials(spec, _binary_taylor, bits), _fraction_bits(spec)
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


def _times(exponent: Int, constant: Callable[[int], int], bits: int) -> Int:
    whole, rest = divmod(constant(bits + 6), 64)  # apart, so that neither product is wide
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


def _decimal_taylor(point: int, bits: int) -> Iterator[int]:
    """log10(1 + u)"""
    return (term * series.one_over_ln10(bits) >> bits for term in _taylor(point, bits))


_estimate_log = partial(_estimate, _taylor, series.ln2)
_estimate_log10 = partial(_estimate, _decimal_taylor, series.log10_of_two)


def precise_log2(spec: Spec, x: Int, bits: int) -> Int:
    """Within 6 units."""
    exponent, fraction = _split(spec, x, _fraction_bits(spec))
    return (exponent << bits) + precise.log2(fraction, _fraction_bits(spec), bits)


def _accurate(spec: Spec, x: Int, log_of_two: Callable[[int], int]) -> Int:
    bits = precise.precision(spec)
    binary = precise_log2(spec, x, bits)
    size = abs(binary) * log_of_two(bits + 6) >> bits + 6
    return precise.rounded(spec, negate_if(binary < 0, size), bits)


def accurate_log2(spec: Spec, x: Int) -> Int:
    bits = precise.precision(spec)
    return precise.rounded(spec, precise_log2(spec, x, bits), bits)


def accurate_log(spec: Spec, x: Int) -> Int:
    return _accurate(spec, x, series.ln2)


def accurate_log10(spec: Spec, x: Int) -> Int:
    return _accurate(spec, x, series.log10_of_two)
