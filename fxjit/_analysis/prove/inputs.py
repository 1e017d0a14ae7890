"""A kernel's arguments: what is drawn anew for each call, and what stands for itself."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from fxjit._analysis.check.space import Argument, leaves, mapped
from fxjit._analysis.prove.copying import copied_together, raw_array, whole_of
from fxjit._analysis.prove.findings import Analysis
from fxjit._analysis.prove.memory import Buffer, Datum, Pointer
from fxjit._analysis.prove.nodes import buffers_on
from fxjit._analysis.prove.values import Number, Range, Value, unknown
from fxjit._ir.program import Item
from fxjit._routines.types import parts_of, type_of
from fxjit._values.structs.places import Memory

Slot = tuple[int, int]  # which of the draws, and which of its cells


class Draw(NamedTuple):
    """A raw number for each cell of each draw: one for all its cells, but for some."""

    usual: tuple[Any, ...]  # each is an int, or an ndarray
    special: Mapping[Slot, int] = {}


def _read(x: Any) -> Any:
    """Hypothesis is loaded if there is a strategy."""
    if "hypothesis" not in sys.modules or not isinstance(
        x, sys.modules["hypothesis"].strategies.SearchStrategy
    ):
        return x
    from fxjit._analysis.check.strategies import argument_of

    if (found := argument_of(x)) is None:
        raise TypeError(
            f"prove cannot read {x!r}: use values, vectors, integers, booleans, or arrays of those"
        )
    return found


class Inputs:
    def __init__(self, strategies: Sequence[Any]) -> None:
        self.arguments = mapped(tuple(strategies), _read)
        self.draws = [x for x in leaves(self.arguments) if isinstance(x, Argument)]
        self.is_drawn = [any(isinstance(y, Argument) for y in leaves(x)) for x in self.arguments]
        self.ranges = [(x.lowest, x.highest) for x in self.draws]

    def own_copy(self) -> Any:
        """Of the arguments. Arrays that share memory still do."""
        copies = iter(copied_together(leaves(self.arguments)))
        return mapped(self.arguments, lambda _: next(copies))

    def built(self, arguments: Any, draw: Draw) -> tuple[Any, ...]:
        """`arguments` are a copy of this one's."""
        made = []
        for n, (x, usual) in enumerate(zip(self.draws, draw.usual, strict=True)):
            raws = np.full(x.size, usual, x.format.dtype)
            for (own, cell), raw in draw.special.items():
                if own == n:
                    raws[cell] = raw
            made.append(x.made(raws))
        rest = iter(made)
        return mapped(arguments, lambda x: next(rest) if isinstance(x, Argument) else x)  # type: ignore[no-any-return]


def state_bytes(arguments: Any) -> list[bytes]:
    return [x.tobytes() for x in map(raw_array, leaves(arguments)) if x is not None]


class Unknowns:
    """The arguments as an analysis takes them. `slots` tells what each symbol was drawn for."""

    def __init__(self, inputs: Inputs, arguments: Any, ranges: Sequence[Range]) -> None:
        self.inputs, self.arguments, self.ranges = inputs, arguments, ranges
        self.slots: dict[int, tuple[Slot, Value]] = {}
        self.buffers: dict[int, frozenset[Buffer]] = {}  # by the identity of their memory

    def nodes(self) -> list[Datum]:
        """With new draws."""
        return list(self._nodes(self.arguments, iter(range(len(self.ranges)))))

    def may_be_written(self, analysis: Analysis) -> bool:
        return any(x & analysis.written for x in self.buffers.values())

    def _nodes(self, x: Any, numbers: Iterator[int]) -> Iterator[Datum]:
        if isinstance(x, Argument):
            n = next(numbers)
            if x.shape is None or x.is_vector:
                yield from (self._drawn(n, cell) for cell in range(x.size))
                return
            model = np.broadcast_to(np.zeros((), x.format.dtype), x.shape)
            buffer = Buffer(
                _item(model), x.size, None, cache(partial(self._drawn, n)), self.ranges[n]
            )
            strides = [model.itemsize * int(np.prod(x.shape[k + 1 :])) for k in range(len(x.shape))]
            yield Pointer(frozenset([buffer]), 0)
            yield from (*x.shape, *strides, 0)
        elif isinstance(x, tuple):
            for part in parts_of(x):
                yield from self._nodes(part, numbers)
        elif (array := raw_array(x)) is not None:
            whole = whole_of(array)
            if id(whole) not in self.buffers:
                self.buffers[id(whole)] = _buffers_on(whole)
            address, *rest = type_of(x).flatten(x)
            yield Pointer(self.buffers[id(whole)], address - whole.ctypes.data)
            yield from rest  # type: ignore[misc]
        elif isinstance(x, range | slice):
            raise TypeError(f"prove cannot take a {type(x).__name__}: pass its ends as ints")
        else:
            yield from type_of(x).flatten(x)  # type: ignore[misc]

    def _drawn(self, n: int, cell: int) -> Number:
        if isinstance(x := unknown(*self.ranges[n]), Value):
            self.slots[int(x.form.symbols[0])] = (n, cell), x
        return x


def _buffers_on(whole: Any) -> frozenset[Buffer]:
    if type(whole) is not Memory:
        return buffers_on(whole)
    if whole.block is None:
        raise ValueError("prove cannot take a part of a struct that it cannot see: pass its copy()")
    return buffers_on(np.ndarray((), whole.block.dtype, whole))


def _item(array: Any) -> Item:
    return Item(8 * array.itemsize, array.dtype.kind == "i")
