"""The figures for one line and format, and how Python adds a result to them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import fxref
from fxjit._ops import measuring
from fxjit._ops.decimals import number_of
from fxjit._ops.operation import Call
from fxjit._ops.spec import Spec
from fxref._functions import FUNCTIONS

WIDEST = 128  # bits of a raw result


@dataclass
class Tally:
    """`low` and `high` are raw."""

    count: int = 0
    low: int = 1 << WIDEST
    high: int = -1 << WIDEST
    overflowed: int = 0
    vanished: int = 0

    def add(self, other: "Tally") -> None:
        self.count += other.count
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self.overflowed += other.overflowed
        self.vanished += other.vanished


def tally_of(call: Call, raws: Sequence[int]) -> Tally:
    """Empty if the operation has no result, as a division by zero has none."""
    raw, exists = measuring.unbounded(call, raws)
    assert isinstance(raw, int)
    if not exists:
        return Tally()
    if call.spec.min <= raw <= call.spec.max:
        return Tally(1, raw, raw, 0, int(bool(measuring.vanishes(call, raws, raw))))
    if call.operation.name in measuring.CAPPED:
        raw = _uncapped(call, raws)
    raw = min(max(raw, -1 << WIDEST), 1 << WIDEST)
    return Tally(1, raw, raw, 1)


def _uncapped(call: Call, raws: Sequence[int]) -> int:
    spec, name = call.spec, call.operation.name
    if name in FUNCTIONS:  # fxjit's own kernels are not made for such widths
        numbers = [number_of(x, n or 0) for x, n in zip(raws, call.fracs, strict=True)]
        wide = fxref.Format(WIDEST + 2 - spec.frac_bits, spec.frac_bits, overflow="saturate")
        return fxref.evaluate(name, wide, *numbers).raw
    roomy = Spec(WIDEST + 2, spec.frac_bits, spec.rounding, "saturate")
    return replace(call, spec=roomy).unobserved(*raws)[0]  # type: ignore[return-value]
