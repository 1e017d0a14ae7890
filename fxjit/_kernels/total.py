"""Exact sums, kept as several int64s that vector units can add to without carries."""

from collections.abc import Sequence

from fxjit._ir import Int, bounds, wrap

MOST_TERMS = 1 << 30

_LIMB_BITS = 32


def limbs_of(term: Int) -> list[Int]:
    """What a term adds to each int64, lowest first. `MOST_TERMS` of them cannot overflow it."""
    if max(map(abs, bounds(term))) <= 1 << _LIMB_BITS:
        return [term]
    return [term & ((1 << _LIMB_BITS) - 1), *limbs_of(term >> _LIMB_BITS)]


def added(limbs: Sequence[Int], term: Int) -> list[Int]:
    return [wrap(a + b, 64) for a, b in zip(limbs, limbs_of(term), strict=True)]


def joined(limbs: Sequence[Int]) -> Int:
    return sum(limb << (_LIMB_BITS * n) for n, limb in enumerate(limbs))
