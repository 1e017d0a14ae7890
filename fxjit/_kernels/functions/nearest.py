"""From an approximation to the nearest value, and that into the format."""

from collections.abc import Callable
from functools import cache

from fxjit._ir import Int, rarely
from fxjit._kernels.faults import Result
from fxjit._kernels.overflow import fit
from fxjit._kernels.spec import Spec

GUARD = 20  # the fast path's bits beyond the format's, unless a function says otherwise


def nearest(
    approximation: Int,
    guard: int,
    error: Int,
    accurate: Callable[..., Int],
    spec: Spec,
    *operands: Int,
    doubtful: Int = False,
) -> Int:
    """The rounded result, given it to `guard` more bits and within `error` units.

    If a tie lies within the error, `accurate(spec, *operands)` decides.
    """
    highest = approximation + (error + (1 << (guard - 1)))
    undecided = ((highest & ((1 << guard) - 1)) <= 2 * error) | doubtful
    layout = _layout(spec.signed_bits, spec.frac_bits)
    return rarely(undecided, highest >> guard, 1 << spec.signed_bits, accurate, layout, *operands)


def fit_result(spec: Spec, x: Int) -> Result:
    """A function's result follows the overflow policy, except that `wrap` clamps."""
    return fit(spec, x, may_wrap=False)


@cache
def _layout(bits: int, frac_bits: int) -> Spec:
    """Formats that differ only in policy share one accurate path."""
    return Spec(bits, frac_bits, "half_up", "saturate")
