"""Numbers entering a format: to nearest, ties up, and refused if they do not fit."""

import struct

from fxjit._ir import Int, clip, maximum, select
from fxjit._ops.faults import DOES_NOT_FIT, NONE, NOT_FINITE, Result
from fxjit._ops.operation import NO_VALUE, operation
from fxjit._ops.overflow import wrapped
from fxjit._ops.rounding import divide_rounded
from fxjit._ops.spec import Spec


def ieee_bits(x: float) -> int:
    """A float64 as kernels take it."""
    bits: int = struct.unpack("<q", struct.pack("<d", x))[0]
    return bits


@operation("load_raw", [NO_VALUE])
def load_raw(spec: Spec, raw: Int) -> Result:
    inside = wrapped(spec, raw)
    return inside, select(inside == raw, NONE, DOES_NOT_FIT)


@operation("load_float", [NO_VALUE])
def load_float(spec: Spec, ieee: Int) -> Result:
    """From the bits of a float64, so that the FPU's mode has no say."""
    raw, fault = load_raw(spec, _scale_float(spec, ieee))
    return raw, _unless_finite(ieee, fault)


@operation("load_float_clamping", [NO_VALUE])
def load_float_clamping(spec: Spec, ieee: Int) -> Result:
    return clip(_scale_float(spec, ieee), spec.min, spec.max), _unless_finite(ieee, NONE)


@operation("load_decimal", [NO_VALUE] * 4)
def load_decimal(spec: Spec, digits: Int, is_negative: Int, below: Int, further: Int) -> Result:
    """±digits / (below × further); or 0 if that does not fit."""
    number = select(is_negative, -digits, digits) << max(spec.frac_bits, 0)
    divisor = maximum(below, 1) * maximum(further, 1) << max(-spec.frac_bits, 0)
    raw, fault = load_raw(spec, divide_rounded(number, divisor, "half_up"))
    return select(fault == NONE, raw, 0), NONE


def load_float_wrapping(spec: Spec, ieee: Int) -> Result:
    return wrapped(spec, _scale_float(spec, ieee)), _unless_finite(ieee, NONE)


def _scale_float(spec: Spec, ieee: Int) -> Int:
    # Zero and subnormals gain a false leading 1, but stay far below half of any ulp.
    significand = (ieee & ((1 << 52) - 1)) | (1 << 52)
    signed = select(ieee < 0, -significand, significand)
    scale = _exponent(ieee) - 1075 + spec.frac_bits
    rounded = ((signed >> clip(-scale - 1, 0, 54)) + 1) >> 1
    return select(scale < 0, rounded, signed << clip(scale, 0, spec.bits))


def _exponent(ieee: Int) -> Int:
    return (ieee >> 52) & 0x7FF


def _unless_finite(ieee: Int, fault: Int) -> Int:
    return select(_exponent(ieee) == 0x7FF, NOT_FINITE, fault)
