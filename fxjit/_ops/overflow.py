"""The overflow policies."""

from fxjit._ir import Int, clip, minimum, select, wrap
from fxjit._ir.primitives import outside_of
from fxjit._ir.recording import checks_overflow
from fxjit._ops.faults import CHECKED_OVERFLOW, FLAGGED, NONE, OVERFLOW, Result
from fxjit._ops.spec import Spec

_FAULTS = {
    "checked": CHECKED_OVERFLOW,
    "raise": OVERFLOW,
    "flag": FLAGGED,
    "saturate": NONE,
    "modular": NONE,
}


def fit(spec: Spec, x: Int, may_wrap: bool = True) -> Result:
    """A rounded result, brought into the format's range. That of a `checked` format is right
    whether or not its fault is acted on."""
    if spec.is_unbounded or (type(x) is int and spec.min <= x <= spec.max):
        return x, NONE
    fault = _FAULTS[spec.overflow]
    wraps = may_wrap and spec.overflow not in ("saturate", "flag")
    raw = wrapped(spec, x) if wraps else clip(x, spec.min, spec.max)
    return raw, fault and select(overflows(spec, x), fault, NONE)


def fit_unit(spec: Spec, x: Int) -> Result:
    """For a result from −1 to 1. Where a `checked` format ends one step below 1, that will do."""
    is_short = spec.overflow == "checked" and spec.signed_int_bits == 1
    return fit(spec, minimum(x, spec.max) if is_short else x, may_wrap=False)


def wrapped(spec: Spec, x: Int) -> Int:
    return wrap(x, spec.bits) if spec.signed else x & spec.max


def overflows(spec: Spec, x: Int) -> Int:
    return outside_of(x, spec.min, spec.max)


def is_reported(spec: Spec) -> bool:
    """Whether an overflow raises or sets the flag, in the code that is being compiled."""
    return checks_overflow() if spec.overflow == "checked" else _FAULTS[spec.overflow] != NONE


def needs_only_low_bits(spec: Spec, shift: int) -> bool:
    """Whether the low 64 bits of an exact number decide what it becomes, `shift` bits down."""
    return (
        spec.overflow in ("checked", "modular")
        and not (spec.is_unbounded or is_reported(spec))
        and shift + spec.bits <= 64
        and (shift <= 0 or spec.rounding not in ("trunc", "half_away"))
    )
