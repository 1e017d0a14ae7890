"""Products and lengths of short vectors, each rounded once. Components come one by one."""

from fxjit._ir import Int, maximum, negate_if, scaled_quotient, scaled_root, square
from fxjit._ops.faults import NONE, Result
from fxjit._ops.multiply import convert
from fxjit._ops.operation import ANY_SCALE, LOADED, operation
from fxjit._ops.overflow import fit_unit
from fxjit._ops.spec import Spec


@operation("dot2", [LOADED] * 4)
@operation("dot3", [LOADED] * 6)
def dot(spec: Spec, *parts: Int) -> Result:
    """Of the first half of `parts` with the second."""
    pairs = zip(parts[: len(parts) // 2], parts[len(parts) // 2 :], strict=True)
    return convert(spec, sum(a * b for a, b in pairs), 2 * spec.frac_bits)


@operation("cross", [ANY_SCALE] * 4)
def cross(spec: Spec, a: Int, b: Int, c: Int, d: Int, *fracs: int) -> Result:
    """Of (a, b) and (c, d), each of one format."""
    return convert(spec, a * d - b * c, fracs[0] + fracs[3])


@operation("direction2", [LOADED] * 2)
@operation("direction3", [LOADED] * 3)
@operation("direction4", [LOADED] * 4)
def direction(spec: Spec, x: Int, *others: Int) -> Result:
    """x over the length of (x, *others), to nearest.

    A rational unit vector has odd denominators, or in 4 dimensions twice those. So the only
    ties are ±1/2, in a format without fraction bits.
    """
    length_squared = maximum(sum(map(square, others), square(x)), 1)
    doubled = scaled_root(scaled_quotient(square(x), length_squared, 2 * spec.frac_bits + 2), 0)
    if spec.frac_bits == 0 and len(others) == 3:
        doubled -= (x < 0) & (square(x) << 2 == length_squared)
    return fit_unit(spec, negate_if(x < 0, (doubled + 1) >> 1))


@operation("in_format_of", [LOADED] * 2)
def in_format_of(spec: Spec, value: Int, x: Int) -> Result:
    """x, which the call has checked against the value's format, or loaded into it."""
    return x, NONE
