"""Numbers entering a format: to nearest, ties up, and refused if they do not fit."""

from fxjit._kernels.faults import DOES_NOT_FIT, NONE, NOT_FINITE, Result
from fxjit._kernels.spec import Spec
from fxjit._words import Int, clip, select, wrap


def load_raw(spec: Spec, raw: Int) -> Result:
    wrapped = wrap(raw, spec.bits)
    return wrapped, select(wrapped == raw, NONE, DOES_NOT_FIT)


def load_int(spec: Spec, n: Int) -> Result:
    fits = (n >= spec.min >> spec.frac_bits) & (n <= spec.max >> spec.frac_bits)
    return wrap(n << spec.frac_bits, spec.bits), select(fits, NONE, DOES_NOT_FIT)


def load_float(spec: Spec, ieee: Int) -> Result:
    """From the bits of a float64, so that the FPU's mode has no say."""
    raw, fault = load_raw(spec, _scale_float(spec, ieee))
    return raw, _unless_finite(ieee, fault)


def load_float_clamping(spec: Spec, ieee: Int) -> Result:
    return clip(_scale_float(spec, ieee), spec.min, spec.max), _unless_finite(ieee, NONE)


def load_float_wrapping(spec: Spec, ieee: Int) -> Result:
    return wrap(_scale_float(spec, ieee), spec.bits), _unless_finite(ieee, NONE)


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
