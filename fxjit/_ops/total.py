"""Exact sums, kept as several int64s that vector units can add to without carries."""

from collections.abc import Sequence

from fxjit._ir import Int, bounds, wrap
from fxjit._ops.faults import Result
from fxjit._ops.operation import NO_VALUE, operation
from fxjit._ops.overflow import fit
from fxjit._ops.spec import Spec

MOST_TERMS = 1 << 30

LIMB_BITS = 32


def limbs_of(term: Int) -> list[Int]:
    """What a term adds to each int64, lowest first. `MOST_TERMS` of them cannot overflow it."""
    if max(map(abs, bounds(term))) <= 1 << LIMB_BITS:
        return [term]
    return [term & ((1 << LIMB_BITS) - 1), *limbs_of(term >> LIMB_BITS)]


def added(limbs: Sequence[Int], term: Int) -> list[Int]:
    """With every carry made. The last limb wraps."""
    whole, top = joined(limbs) + term, LIMB_BITS * (len(limbs) - 1)
    lower = (whole >> n & (1 << LIMB_BITS) - 1 for n in range(0, top, LIMB_BITS))
    return [*lower, wrap(whole >> top, 64)]


def joined(limbs: Sequence[Int]) -> Int:
    return sum(limb << (LIMB_BITS * n) for n, limb in enumerate(limbs))


@operation("of_limbs", [NO_VALUE] * 2)
def of_limbs(spec: Spec, low: Int, high: Int) -> Result:
    return fit(spec, joined([low, high]))
