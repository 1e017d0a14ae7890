"""`Rng` in compiled code. Each method gives what the class's own does in Python."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fxjit._ir.node import Int, Node
from fxjit._ir.program import INT64, Error
from fxjit._ir.recording import active
from fxjit._ir.structure import State, either, repeat_until
from fxjit._ops import pcg
from fxjit._passes.vectorize.iterations import GENERATOR
from fxjit._routines.views import View, new_array
from fxjit._values.fixed import Fixed
from fxjit._values.records import in_format_of
from fxjit._values.rng import EMPTY_RANGE, NO_SPAN, moved_by

_TOO_WIDE = "below(n) gives an int64 in compiled code, so n is at most 2^63"


@dataclass(frozen=True, eq=False)
class Generator:
    view: View  # of the state and the increment

    @classmethod
    def on(cls, view: View) -> "Generator":
        return cls(replace(view, array=replace(view.array, name=GENERATOR)))


def new_generator(seed: Any, stream: Any = 0) -> Generator:
    _require_ints(seed, stream)
    rng = Generator.on(new_array((2,), np.dtype(np.int64)))
    for n, node in enumerate(pcg.seeded(seed, stream)):
        rng.view.store((n,), node)
    return rng


def copy(self: Generator) -> Generator:
    rng = Generator.on(new_array((2,), np.dtype(np.int64)))
    for n in range(2):
        rng.view.store((n,), self.view.load(n))
    return rng


def next_u32(self: Generator) -> Int:
    self.view.require_writable()
    state, output = pcg.advance(self.view.load(0), self.view.load(1))
    self.view.store((0,), state)
    return output


def below(self: Generator, n: Any) -> Int:
    _require_ints(n)
    active().raise_if(n <= 0, Error(ValueError, (EMPTY_RANGE,)))
    active().raise_if(n > 2**63, Error(OverflowError, (_TOO_WIDE,)))
    return _up_to(self, pcg.last_below(0, n))


def uniform(self: Generator, low: Any, high: Any) -> Fixed:
    start, stop = in_format_of(high, low), in_format_of(low, high)
    active().raise_if(start.raw >= stop.raw, Error(ValueError, (NO_SPAN,)))
    return moved_by(start, _up_to(self, pcg.last_below(start.raw, stop.raw)))


def _up_to(rng: Generator, last: Int) -> Int:
    def until_fair(draw: Callable[[], tuple[Int, Int]], *ends: int) -> Sequence[Int]:
        def advance(_: Int) -> tuple[Int, Sequence[Int]]:
            is_fair, number = draw()
            return is_fair, [number]

        return repeat_until(advance, State(0, *ends))

    return either(
        pcg.needs_one_draw(last),
        lambda: until_fair(lambda: pcg.one_draw_below(next_u32(rng), last), 0, 2**32 - 1),
        lambda: until_fair(lambda: pcg.two_draws_below(next_u32(rng), next_u32(rng), last), *INT64),
    )[0]


def _require_ints(*args: Any) -> None:
    if not all(isinstance(x, int | Node) for x in args):
        raise TypeError("seeds, streams and counts are ints")
