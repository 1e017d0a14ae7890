"""The four overflow policies."""

from collections.abc import Callable

from fxjit._ir import Int, clip, select, wrap
from fxjit._kernels.faults import FLAGGED, NONE, OVERFLOW, Result
from fxjit._kernels.spec import Spec

# Told of each overflow on ints, even a silent one. For `fxjit.testing`.
observers: list[Callable[[Spec], None]] = []


def fit(spec: Spec, x: Int, may_wrap: bool = True) -> Result:
    """A rounded result, brought into the format's range."""
    if observers and isinstance(x, int) and not spec.min <= x <= spec.max:
        for observer in tuple(observers):
            observer(spec)
    if spec.overflow == "wrap" and may_wrap:
        return wrap(x, spec.bits), NONE
    clamped = clip(x, spec.min, spec.max)
    if spec.overflow in ("wrap", "saturate"):
        return clamped, NONE
    return clamped, select(clamped == x, NONE, FLAGGED if spec.overflow == "flag" else OVERFLOW)
