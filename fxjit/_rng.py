"""Random numbers that are part of a simulation's state."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.datamodel.models import ArrayModel
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.extending import box, overload, overload_method, register_jitable, register_model, unbox

from fxjit._jit.boxing import box_around, unbox_raw
from fxjit._kernels import pcg
from fxjit._ops.build import BUILD
from fxjit._ops.chunks import Array
from fxjit._ops.define import Typed, define, define_attributes
from fxjit._ops.lowering import Inlined
from fxjit._values.fixed import Fixed, Integer
from fxjit._vectors.products import beside

_seeded, _advance = Inlined(pcg.seeded), Inlined(pcg.advance)
_two_draws_below = Inlined(pcg.two_draws_below)
_last_below, _offset = Inlined(pcg.last_below, results=1), Inlined(pcg.offset, results=1)


class RngType(types.Type):
    """Pickled in users' caches, so it keeps its name and module."""

    mutable = True
    raw = types.Array(types.int64, 1, "C")

    def __init__(self) -> None:
        super().__init__(f"Rng(build {BUILD})")


class Rng:
    """PCG32 (XSH RR) with its published seeding, in Python and in `@njit` code.

    Generators with different `stream`s give unrelated numbers. It is not for cryptography.
    """

    __module__ = "fxjit"
    __slots__ = ("_raw",)
    __hash__ = None  # type: ignore[assignment]

    _numba_type_ = RngType()
    _raw: Array  # the state and the increment

    def __init__(self, seed: Integer, stream: Integer = 0) -> None:
        self._raw = np.array(_seeded(_word("seed", seed), _word("stream", stream)), np.int64)

    def next_u32(self) -> int:
        """An int from 0 to 2^32 − 1."""
        self._raw[0], output = _advance(int(self._raw[0]), int(self._raw[1]))
        return int(output)

    def below(self, n: Integer) -> int:
        """An int from 0 to n − 1, each as likely. `n` is at most 2^64."""
        n = operator.index(n)
        if not 0 < n <= 2**64:
            raise ValueError("below(n) needs n from 1 to 2^64")
        return int(_up_to(self, _last_below(0, n)[0])) % 2**64

    def uniform(self, low: Fixed | Integer, high: Fixed | Integer) -> Fixed:
        """A value from `low` up to but not including `high`, each as likely."""
        start, stop = beside(high, low), beside(low, high)
        if start >= stop:
            raise ValueError("uniform(low, high) needs low < high")
        distance = _up_to(self, _last_below(start.raw, stop.raw)[0])
        return start.format.from_raw(int(_offset(start.raw, distance)[0]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rng) and self._raw.tolist() == other._raw.tolist()

    def __reduce__(self) -> tuple[Any, ...]:
        return Rng, (0,), self._raw.tolist()

    def __setstate__(self, state: list[int]) -> None:
        self._raw[:] = state

    def __repr__(self) -> str:
        state, increment = self._raw.view(np.uint64)
        return f"<Rng at state {state:#018x} of stream {increment >> 1}>"

    @staticmethod
    def _around(raw: Array) -> "Rng":
        rng = object.__new__(Rng)
        rng._raw = raw
        return rng


def _word(name: str, number: Integer) -> int:
    if not isinstance(number, int | np.integer):
        raise TypeError(f"{name} must be an int, not {type(number).__name__}")
    if not -(2**63) <= int(number) < 2**64:
        raise OverflowError(f"{name} must fit in 64 bits")
    return int(number)


@register_jitable
def _up_to(rng: Rng, last: Any) -> Any:
    """From 0 to `last`. Both are unsigned, but held as int64s."""
    while 0 <= last < 2**32:
        draw = rng.next_u32()
        if draw > last or draw >= 2**32 % (last + 1):
            return draw % (last + 1)
    while True:
        is_fair, number = _two_draws_below(rng.next_u32(), rng.next_u32(), last)
        if is_fair:
            return number


def _below(rng: Rng, n: Any) -> Any:
    if n <= 0:
        raise ValueError("below(n) needs n from 1 to 2^64")
    return _up_to(rng, _last_below(0, n)[0])


register_model(RngType)(lambda manager, kind: ArrayModel(manager, kind.raw))
unbox(RngType)(unbox_raw)


@box(RngType)
def _box(kind: RngType, value: ir.Value, c: Any) -> ir.Value:
    return box_around(c, c.box(kind.raw, value), Rng, "_around")


@define_attributes(RngType)
def _type_attribute(kind: RngType, name: str) -> Typed:
    if name != "_raw":
        return None
    return kind.raw, lambda c, b, args: impl_ret_borrowed(c, b, kind.raw, args[0])


@define(Rng._around)
def _type_around(raw: types.Array) -> Typed:
    return RngType(), lambda c, b, args: impl_ret_borrowed(c, b, raw, args[0])


_around = Rng._around


@overload(Rng, strict=False)
def _new(seed: types.Type, stream: Any = 0) -> Callable[..., Rng]:
    _require_ints(seed, stream)
    return lambda seed, stream=0: _around(np.array(_seeded(seed, stream)))


@overload_method(RngType, "next_u32", strict=False)
def _next_u32(self: RngType) -> Callable[..., int]:
    return Rng.next_u32


@overload_method(RngType, "below", strict=False)
def _type_below(rng: RngType, n: types.Type) -> Callable[..., int]:
    _require_ints(n)
    return _below


@overload_method(RngType, "uniform", strict=False)
def _uniform(self: RngType, low: types.Type, high: types.Type) -> Callable[..., Fixed]:
    return Rng.uniform


def _require_ints(*kinds: Any) -> None:
    if not all(isinstance(kind, int | types.Integer | types.Omitted) for kind in kinds):
        raise TypingError("seeds, streams and counts are ints")
