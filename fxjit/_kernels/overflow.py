"""The overflow policies."""

from fxjit._ir import Int, clip, select, wrap
from fxjit._kernels.faults import FLAGGED, NONE, OVERFLOW, Result
from fxjit._kernels.spec import Spec


def fit(spec: Spec, x: Int, may_wrap: bool = True) -> Result:
    """A rounded result, brought into the format's range."""
    if spec.wraps and may_wrap:
        return wrapped(spec, x), NONE
    if spec.overflow == "unbounded":
        return x, NONE
    clamped = clip(x, spec.min, spec.max)
    if spec.wraps or spec.overflow == "saturate":
        return clamped, NONE
    return clamped, select(clamped == x, NONE, FLAGGED if spec.overflow == "flag" else OVERFLOW)


def wrapped(spec: Spec, x: Int) -> Int:
    return wrap(x, spec.bits) if spec.signed else x & spec.max


def needs_only_low_bits(spec: Spec, shift: int) -> bool:
    """Whether the low 64 bits of an exact number decide what it becomes, `shift` bits down."""
    return (
        spec.wraps
        and shift + spec.bits <= 64
        and (shift <= 0 or spec.rounding not in ("trunc", "half_away"))
    )
