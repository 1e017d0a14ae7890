"""Exact sums of any length, kept in int64 limbs that vector units can add without carries."""

from typing import TypeAlias

from fxjit._kernels.faults import Result
from fxjit._kernels.multiply import convert
from fxjit._kernels.spec import Spec
from fxjit._words import Int, assume, bounds

Limbs: TypeAlias = tuple[Int, ...]  # lowest first

ZERO = (0, 0, 0, 0)  # room for 2^63 products of 2^126
LIMB_BITS = 48
TERMS_BETWEEN_CARRIES = 1 << (62 - LIMB_BITS)

_MASK = (1 << LIMB_BITS) - 1


def add_term(limbs: Limbs, factors: tuple[Int, ...]) -> Limbs:
    """Adds one factor, or the product of two."""
    rest = factors[0] * factors[1] if len(factors) == 2 else factors[0]
    sums = []
    for limb in limbs:
        is_top = max(map(abs, bounds(rest))) <= _MASK
        part, rest = (rest, 0) if is_top else (rest & _MASK, rest >> LIMB_BITS)
        sums.append(assume(limb + part, -(1 << 63), (1 << 63) - 1))
    return tuple(sums)


def carry(limbs: Limbs) -> Limbs:
    total = _join(limbs)
    *lower, top = (total >> (LIMB_BITS * n) for n in range(len(limbs)))
    return (*(limb & _MASK for limb in lower), top)


def finish(spec: Spec, frac_bits: int, limbs: Limbs) -> Result:
    return convert(spec, _join(limbs), frac_bits)


def _join(limbs: Limbs) -> Int:
    return sum(limb << (LIMB_BITS * n) for n, limb in enumerate(limbs))
