"""sin and cos, of radians and of turns.

The angle becomes turns by one product with 1/π, which is kept to enough bits for the format's
largest angle. A table covers the whole wave, which saves folding it. The error is the table's,
and 1 unit for the angle (under 2 of its finer units, times a slope of 2π).
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from fxjit._ir import Int, negate_if
from fxjit._ops.faults import Result
from fxjit._ops.functions import precise, series
from fxjit._ops.functions.nearest import Estimate, nearest, precisions
from fxjit._ops.functions.polynomials import GRID, polynomials
from fxjit._ops.operation import ANY_SCALE, operation, public
from fxjit._ops.overflow import fit_unit
from fxjit._ops.rounding import shift_rounded
from fxjit._ops.spec import Spec

_ROUGH = 28


@public("sin", np.sin)
def sin(spec: Spec, x: Int) -> Result:
    """The sine of `x` radians."""
    return fit_unit(spec, nearest(_WAVES[0], precisions(spec, _ROUGH), accurate_sin, spec, x))


@public("cos", np.cos)
def cos(spec: Spec, x: Int) -> Result:
    """The cosine of `x` radians."""
    return fit_unit(spec, nearest(_WAVES[1], precisions(spec, _ROUGH), accurate_cos, spec, x))


@operation("sin_of_turns", [ANY_SCALE])
def sin_of_turns(spec: Spec, turns: Int, frac_bits: int) -> Result:
    return _of_turns(0, spec, turns, frac_bits)


@operation("cos_of_turns", [ANY_SCALE])
def cos_of_turns(spec: Spec, turns: Int, frac_bits: int) -> Result:
    return _of_turns(1, spec, turns, frac_bits)


def _of_turns(quarters_ahead: int, spec: Spec, turns: Int, frac_bits: int) -> Result:
    # The more angles there are, the nearer one comes to a tie, so the accurate path must be wider.
    fine = replace(spec, bits=max(spec.bits, min(frac_bits, 64)))
    operands = turns, frac_bits, quarters_ahead
    tries = precisions(spec, _ROUGH)
    return fit_unit(spec, nearest(_wave_of_turns, tries, accurate_of_turns, fine, *operands))


def quarter_turns(spec: Spec, x: Int, bits: int) -> Int:
    """x / (π/2), with `bits` fraction bits; within 2 units."""
    return x * series.one_over_pi(bits + spec.signed_int_bits) >> (spec.signed_bits - 1)


def _wave(quarters_ahead: int, spec: Spec, x: Int, precision: int) -> Estimate:
    bits = precision + 4
    return _wave_of_turns(spec, quarter_turns(spec, x, bits - 2), bits, quarters_ahead, precision)


def _wave_of_turns(
    spec: Spec, turns: Int, frac_bits: int, quarters_ahead: int, precision: int
) -> Estimate:
    wave, bits = polynomials(spec, _taylor, precision, 9), precision + 4
    turns = shift_rounded(turns, frac_bits - bits, "floor") + (quarters_ahead << (bits - 2))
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


def quarters_of_tie(tie: Int, tie_bits: int, bits: int) -> Int:
    """For an angle within ±4; within 2 units."""
    return negate_if(tie < 0, abs(tie) * series.one_over_pi(bits + 3) >> tie_bits + 2)


def _precision(spec: Spec) -> int:
    """A result has no whole bits, so 32-bit arguments need fewer than in general."""
    return spec.frac_bits + 60 if spec.signed_bits <= 33 else precise.precision(spec)


def accurate_of_turns(spec: Spec, turns: Int, frac_bits: int, quarters_ahead: int) -> Int:
    bits = _precision(spec)
    quarters = shift_rounded(turns, frac_bits - bits - 2, "floor") + (quarters_ahead << bits)
    return precise.rounded(spec, precise.sin(quarters, bits), bits)


def _accurate(spec: Spec, x: Int, quarters_ahead: int) -> Int:
    bits = _precision(spec)
    quarters = quarter_turns(spec, x, bits) + (quarters_ahead << bits)
    return precise.rounded(spec, precise.sin(quarters, bits), bits)


def accurate_sin(spec: Spec, x: Int) -> Int:
    return _accurate(spec, x, 0)


def accurate_cos(spec: Spec, x: Int) -> Int:
    return _accurate(spec, x, 1)
