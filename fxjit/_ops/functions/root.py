"""sqrt and hypot. An integer square root is exact, so these need no table and no second path."""

import numpy as np

from fxjit._ir import Int, clip, maximum, minimum, scaled_root, select, square
from fxjit._ops.faults import NEGATIVE_ROOT, Result
from fxjit._ops.functions.nearest import fit_result
from fxjit._ops.operation import ANY_SCALE, LOADED, operation, public
from fxjit._ops.spec import Spec


@public("sqrt", np.sqrt)
def sqrt(spec: Spec, x: Int) -> Result:
    """The square root. ValueError if `x` is negative."""
    raw, fault = fit_result(spec, nearest_root(maximum(x, 0), spec.frac_bits))
    return raw, select(x < 0, NEGATIVE_ROOT, fault)


@public("hypot", np.hypot)
def hypot(spec: Spec, x: Int, y: Int) -> Result:
    """The length of (x, y). The squares cannot overflow."""
    return length(spec, x, y)


@operation("length3", [LOADED] * 3)
def length(spec: Spec, x: Int, *others: Int) -> Result:
    total = square(x)
    for y in others:
        # MIN² less 1 overflows all the same, and lets a 32-bit format's sum fit a 64-bit lane.
        total = minimum(total, (spec.max + 1) ** 2 - 1) + square(y)
    return fit_result(spec, nearest_root(total, 0))


@operation("root", [ANY_SCALE])
def root_of_squares(spec: Spec, total: Int, frac_bits: int) -> Result:
    """Of an exact sum of squares of the format's values."""
    return fit_result(spec, nearest_root(clip(total, 0, (spec.max + 1) ** 2), 0))


def nearest_root(x: Int, bits: int) -> Int:
    """√(x × 2^bits), to nearest."""
    return (scaled_root(x, bits + 2) + 1) >> 1
