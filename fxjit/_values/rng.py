"""Random numbers that are part of a simulation's state."""

import operator
from typing import Any

import numpy as np

from fxjit._ops.overflow import wrapped
from fxjit._ops.pcg import (
    advance,
    last_below,
    needs_one_draw,
    one_draw_below,
    seeded,
    two_draws_below,
)
from fxjit._values.fixed import Fixed, Integer
from fxjit._values.loops.chunks import Array
from fxjit._values.records import in_format_of

EMPTY_RANGE = "below(n) needs n from 1 to 2^64"
NO_SPAN = "uniform(low, high) needs low < high"


class Rng:
    """PCG32 (XSH RR) with its published seeding, in Python and in compiled code.

    Generators with different `stream`s give unrelated numbers. It is not for cryptography.
    """

    __module__ = "fxjit"
    __slots__ = ("_raw",)
    __hash__ = None  # type: ignore[assignment]

    _raw: Array  # the state and the increment

    def __init__(self, seed: Integer, stream: Integer = 0) -> None:
        self._raw = np.array(seeded(_word("seed", seed), _word("stream", stream)), np.int64)

    def next_u32(self) -> int:
        """An int from 0 to 2^32 − 1."""
        self._raw[0], output = advance(int(self._raw[0]), int(self._raw[1]))
        return int(output)  # type: ignore[arg-type]

    def below(self, n: Integer) -> int:
        """An int from 0 to n − 1, each as likely. `n` is at most 2^64."""
        n = operator.index(n)
        if not 0 < n <= 2**64:
            raise ValueError(EMPTY_RANGE)
        return int(up_to(self, last_below(0, n))) % 2**64

    def uniform(self, low: Fixed | Integer, high: Fixed | Integer) -> Fixed:
        """A value from `low` up to but not including `high`, each as likely."""
        start, stop = in_format_of(high, low), in_format_of(low, high)
        if start >= stop:
            raise ValueError(NO_SPAN)
        raw: Any = up_to(self, last_below(start.raw, stop.raw))
        return moved_by(start, raw)

    def copy(self) -> "Rng":
        """One that will give the same numbers."""
        return Rng._on(self._raw.copy())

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
    def _on(raw: Array) -> "Rng":
        rng = object.__new__(Rng)
        rng._raw = raw
        return rng


class Rngs:
    """A column of generators, which indexing takes apart."""

    __slots__ = ("_raw",)

    def __init__(self, raw: Array) -> None:
        self._raw = raw

    def __len__(self) -> int:
        return len(self._raw)

    def __getitem__(self, i: Integer) -> Any:
        return generators_on(self._raw[operator.index(i)])

    def __repr__(self) -> str:
        return f"<Rngs of shape {self._raw.shape[:-1]}>"


def generators_on(raw: Array) -> Rng | Rngs:
    return Rng._on(raw) if raw.ndim == 1 else Rngs(raw)


def _word(name: str, number: Integer) -> int:
    if not isinstance(number, int | np.integer):
        raise TypeError(f"{name} must be an int, not {type(number).__name__}")
    if not -(2**63) <= int(number) < 2**64:
        raise OverflowError(f"{name} must fit in 64 bits")
    return int(number)


def moved_by(start: Any, raws: Any) -> Fixed:
    """`raws` is unsigned, but held as an int64."""
    return start._format._value(wrapped(start._format._spec, start._raw + raws))  # type: ignore[no-any-return]


def up_to(rng: Rng, last: Any) -> Any:
    """From 0 to `last`. Both are unsigned, but held as int64s."""
    while True:
        if needs_one_draw(last):
            is_fair, number = one_draw_below(rng.next_u32(), last)
        else:
            is_fair, number = two_draws_below(rng.next_u32(), rng.next_u32(), last)
        if is_fair:
            return number
