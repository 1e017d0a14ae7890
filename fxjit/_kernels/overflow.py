"""The four overflow policies."""

from fxjit._kernels.faults import FLAGGED, NONE, OVERFLOW, Result
from fxjit._kernels.spec import Spec
from fxjit._words import Int, clip, select, wrap


def fit(spec: Spec, x: Int) -> Result:
    """A rounded result, brought into the format's range."""
    if spec.overflow == "wrap":
        return wrap(x, spec.bits), NONE
    clamped = clip(x, spec.min, spec.max)
    if spec.overflow == "saturate":
        return clamped, NONE
    return clamped, select(clamped == x, NONE, FLAGGED if spec.overflow == "flag" else OVERFLOW)
