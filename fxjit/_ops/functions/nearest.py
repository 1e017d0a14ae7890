"""From an approximation to the nearest value, and that into the format."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from fxjit._ir import Int, rarely
from fxjit._ops.faults import Result
from fxjit._ops.operation import ANY_SCALE, operation
from fxjit._ops.overflow import fit
from fxjit._ops.rounding import shift_rounded
from fxjit._ops.spec import Spec

_GUARD = 20  # bits beyond the format's, which leave about one result in 10^5 undecided
_LEAST_GUARD = 11  # and these about one in 100


class Estimate(NamedTuple):
    """A result to `guard` more bits than the format has, within `error` units."""

    value: Int
    guard: Int
    error: Int


Estimator = Callable[..., Estimate]  # from a spec, the operands and a precision


def precisions(spec: Spec, rough: int) -> tuple[int, ...]:
    """In fraction bits. `rough` is the most that 32-bit lanes can work with."""
    fine = spec.frac_bits + (_LEAST_GUARD if spec.is_compact else _GUARD)
    if spec.is_compact:
        return (rough if fine <= rough < spec.frac_bits + _GUARD else fine,)
    return (rough, fine) if spec.frac_bits + _LEAST_GUARD <= rough < fine else (fine,)


def nearest(
    estimate: Estimator,
    tries: tuple[int, ...],
    accurate: Callable[..., Int],
    spec: Spec,
    *operands: Int,
) -> Int:
    """The rounded result. While a tie lies within the error, it tries the next precision; and after
    the last, `accurate(spec, *operands)` decides."""
    compact = tries[0] if tries[1:] else spec.frac_bits + _LEAST_GUARD
    forms = _tries(estimate, tries, accurate), _tries(estimate, (compact,), accurate, True)
    return forms[0](spec, *operands, wholes=forms)


@dataclass(frozen=True, eq=False)
class _Tries:
    estimate: Estimator
    precisions: tuple[int, ...]
    accurate: Callable[..., Int]
    is_compact: bool = False

    @property
    def __name__(self) -> str:
        name = self.accurate.__name__.removeprefix("accurate_")
        return f"{name} at {self.precisions}{', compact' * self.is_compact}"

    def __call__(self, spec: Spec, *operands: Int, wholes: tuple["_Tries", ...] = ()) -> Int:
        layout, (first, *rest) = (
            _layout(spec.signed_bits, spec.frac_bits, self.is_compact),
            self.precisions,
        )
        value, guard, error = self.estimate(layout, *operands, first)
        highest = value + (error + (1 << (guard - 1)))
        undecided = (highest & ((1 << guard) - 1)) <= 2 * error
        detour = _tries(self.estimate, tuple(rest), self.accurate) if rest else self.accurate
        limit = 1 << spec.signed_bits
        return rarely(undecided, highest >> guard, limit, detour, layout, *operands, wholes=wholes)


_tries = cache(_Tries)


def by_comparison(spec: Spec, estimate: Estimate, exceeds: Callable[[Int, int], Int]) -> Int:
    """An accurate path for an inverse function, whose estimate is within half an ulp.

    `exceeds(tie, bits)` tells whether the exact result is above tie / 2^bits."""
    below = estimate.value >> estimate.guard
    return below + exceeds(2 * below + 1, spec.frac_bits + 1)


def fit_result(spec: Spec, x: Int) -> Result:
    """A function's result follows the overflow policy, except that it never wraps."""
    return fit(spec, x, may_wrap=False)


@operation("nearest", [ANY_SCALE])
def nearest_value(spec: Spec, x: Int, frac_bits: int) -> Result:
    return fit_result(spec, shift_rounded(x, frac_bits - spec.frac_bits, "half_up"))


@cache
def _layout(bits: int, frac_bits: int, is_compact: bool) -> Spec:
    """Formats that differ only in policy share one accurate path."""
    return Spec(bits, frac_bits, "half_up", "saturate", is_compact=is_compact)
