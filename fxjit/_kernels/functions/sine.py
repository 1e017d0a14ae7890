"""sin and cos.

The angle becomes turns by one product with 1/π, which is kept to enough bits for the format's
largest angle. A table covers the whole wave, which saves folding it. The error is
 the table's, and 1 unit for the angle (under 2 of its finer units, times a slope of 2π).
"""

from collections.abc import Iterator
from functools import partial
from itertools import count

import numpy as np

from fxjit._ir import Int, negate_if, wrap
from fxjit._kernels.faults import Result
from fxjit._kernels.functions import cordic, series
from fxjit._kernels.functions.nearest import Estimate, fit_result, nearest, precisions
from fxjit._kernels.functions.polynomials import GRID, polynomials
from fxjit._kernels.operation import public
from fxjit._kernels.spec import Spec

_ROUGH = 28


@public("sin", np.sin)
def sin(spec: Spec, x: Int) -> Result:
    """The sine of `x` radians."""
    return fit_result(spec, nearest(_WAVES[0], precisions(spec, _ROUGH), accurate_sin, spec, x))


@public("cos", np.cos)
def cos(spec: Spec, x: Int) -> Result:
    """The cosine of `x` radians."""
    return fit_result(spec, nearest(_WAVES[1], precisions(spec, _ROUGH), accurate_cos, spec, x))


def quarter_turns(spec: Spec, x: Int, bits: int) -> Int:
    """x / (π/2), with `bits` fraction bits; within 2 units."""
    return x * series.one_over_pi(bits + spec.signed_int_bits) >> (spec.signed_bits - 1)


def _wave(quarters_ahead: int, spec: Spec, x: Int, precision: int) -> Estimate:
    wave, bits = polynomials(_taylor, precision, 9), precision + 4
    turns = quarter_turns(spec, x, bits - 2) + (quarters_ahead << (bits - 2))
    return Estimate(
        wave(turns & ((1 << bits) - 1), bits), precision - spec.frac_bits, wave.error + 1
    )


_WAVES = partial(_wave, 0), partial(_wave, 1)


def _taylor(point: int, bits: int) -> Iterator[int]:
    """sin(2πu)"""
    scale = series.pi(bits + 1)
    value, slope = series.sin_cos(scale * point // GRID, bits)
    for k in count(1):
        yield value
        value, slope = slope * scale // k >> bits, -value * scale // k >> bits


def accurate_sin_cos(spec: Spec, x: Int) -> tuple[Int, Int]:
    bits = cordic.precision(spec)
    phase = quarter_turns(spec, x, bits)
    sin, cos = cordic.sin_cos(wrap(phase, bits + 1) * series.pi(bits - 1) >> bits, bits)
    is_behind = (phase + (1 << bits)) >> (bits + 1) & 1  # an odd number of half turns was dropped
    return negate_if(is_behind, sin), negate_if(is_behind, cos)


def accurate_sin(spec: Spec, x: Int) -> Int:
    return cordic.rounded(spec, accurate_sin_cos(spec, x)[0])


def accurate_cos(spec: Spec, x: Int) -> Int:
    return cordic.rounded(spec, accurate_sin_cos(spec, x)[1])
