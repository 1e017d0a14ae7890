"""`Rng` in compiled code."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.extending import overload, overload_method, register_jitable

from fxjit._kernels import pcg
from fxjit._kernels.pcg import last_below, seeded
from fxjit._numba.define import Typed, define, define_attributes
from fxjit._numba.kinds import RngType
from fxjit._numba.recorded import on_words
from fxjit._values.fixed import Fixed
from fxjit._values.records import in_format_of
from fxjit._values.rng import EMPTY_RANGE, Rng, moved_by, up_to

for _kernel in pcg.seeded, pcg.advance, pcg.two_draws_below, pcg.last_below, moved_by:
    on_words(_kernel)
on_words(in_format_of)
register_jitable(up_to)

_on = Rng._on


@define(_on)
def _type_on(raw: types.Array) -> Typed:
    return RngType(), lambda c, b, args: impl_ret_borrowed(c, b, raw, args[0])


@define_attributes(RngType)
def _type_attribute(kind: RngType, name: str) -> Typed:
    if name != "_raw":
        return None
    return kind.raw, lambda c, b, args: impl_ret_borrowed(c, b, kind.raw, args[0])


@overload(Rng, strict=False)
def _new(seed: types.Type, stream: Any = 0) -> Callable[..., Rng]:
    _require_ints(seed, stream)
    return lambda seed, stream=0: _on(np.array(seeded(seed, stream)))


@overload_method(RngType, "next_u32", strict=False)
def _next_u32(self: RngType) -> Callable[..., int]:
    return Rng.next_u32


@overload_method(RngType, "below", strict=False)
def _below(rng: RngType, n: types.Type) -> Callable[..., int]:
    _require_ints(n)

    def below(rng: Rng, n: Any) -> Any:
        if n <= 0:
            raise ValueError(EMPTY_RANGE)
        if np.uint64(n) > np.uint64(2**63):
            raise OverflowError("below(n) gives an int64 in compiled code, so n is at most 2^63")
        return up_to(rng, last_below(0, n))

    return below


@overload_method(RngType, "uniform", strict=False)
def _uniform(self: RngType, low: types.Type, high: types.Type) -> Callable[..., Fixed]:
    return Rng.uniform


def _require_ints(*kinds: Any) -> None:
    if not all(isinstance(kind, int | types.Integer | types.Omitted) for kind in kinds):
        raise TypingError("seeds, streams and counts are ints")
