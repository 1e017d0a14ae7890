"""The tally of one operation on whole arrays, by two more loops over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fxjit._analysis.profile.tallies import Tally, tally_of
from fxjit._ir import Int, select
from fxjit._ops import faults, measuring
from fxjit._ops.operation import Call
from fxjit._ops.overflow import wrapped
from fxjit._values.loops.elementwise import mapper

_FITS, _VANISHED, _OTHER = range(3)


@dataclass(unsafe_hash=True, slots=True, repr=False)
class _Measured(Call):
    """It never fails. With `tells_kind` it gives one of the three above."""

    tells_kind: bool = False

    def unobserved(self, *raws: Int) -> faults.Result:
        call = Call(self.operation, self.spec, self.fracs)
        raw, exists = measuring.unbounded(call, raws)
        inside = wrapped(self.spec, raw)
        kind = select(exists & (inside == raw), measuring.vanishes(call, raws, raw), _OTHER)
        return kind if self.tells_kind else inside, faults.NONE


def tally_of_arrays(call: Call, storages: Any, specs: Any, operands: Sequence[Any]) -> Tally:
    values, kinds = (
        mapper(
            _Measured(call.operation, call.spec, call.fracs, f"measured {tells_kind} ", tells_kind),
            dtype,
            storages,
            specs,
        )(operands)
        for tells_kind, dtype in ((False, call.spec.dtype), (True, np.dtype(np.int8)))
    )
    tally, inside = Tally(), values[kinds != _OTHER]
    if inside.size:
        vanished = int(np.count_nonzero(kinds == _VANISHED))
        tally = Tally(inside.size, int(inside.min()), int(inside.max()), 0, vanished)
    others = [np.broadcast_to(x, kinds.shape)[kinds == _OTHER].tolist() for x in operands]
    for raws in zip(*others, strict=True):
        tally.add(tally_of(call, list(map(int, raws))))
    return tally
