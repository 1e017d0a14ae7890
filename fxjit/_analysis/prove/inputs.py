"""A kernel's arguments: what is drawn anew for each call, and what stands for itself."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds

from fxjit._analysis.check.space import Argument
from fxjit._analysis.prove.memory import Buffer, Datum, Pointer
from fxjit._analysis.prove.nodes import as_items
from fxjit._analysis.prove.values import Number, Range, Value, unknown
from fxjit._ir.program import Item
from fxjit._routines.types import parts_of, type_of

Slot = tuple[int, int]  # which of the draws, and which of its cells


class Draw(NamedTuple):
    """A raw number for each cell of each draw: one for all its cells, but for some."""

    usual: tuple[Any, ...]  # each is an int, or an ndarray
    special: Mapping[Slot, int] = {}


def _mapped(x: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(x, Argument) or not isinstance(x, tuple):
        return change(x)
    parts = [_mapped(y, change) for y in x]
    return x._make(parts) if hasattr(x, "_make") else tuple(parts)


def leaves(x: Any) -> list[Any]:
    found: list[Any] = []
    _mapped(x, found.append)
    return found


def _read(x: Any) -> Any:
    """Hypothesis is loaded if there is a strategy."""
    if "hypothesis" not in sys.modules or not isinstance(
        x, sys.modules["hypothesis"].strategies.SearchStrategy
    ):
        return x
    from fxjit._analysis.check.strategies import argument_of

    if (found := argument_of(x)) is None:
        raise TypeError(f"prove cannot read {x!r}: use values, arrays, integers or booleans")
    return found


class Inputs:
    def __init__(self, strategies: Sequence[Any]) -> None:
        self.arguments = _mapped(tuple(strategies), _read)
        self.draws = [x for x in leaves(self.arguments) if isinstance(x, Argument)]
        self.is_drawn = [any(isinstance(y, Argument) for y in leaves(x)) for x in self.arguments]
        self.ranges = [(x.lowest, x.highest) for x in self.draws]

    def own_copy(self) -> Any:
        """Of the arguments. Arrays that share memory still do."""
        arrays = [x for x in map(_raw_array, leaves(self.arguments)) if x is not None]
        copies = dict(zip(map(id, arrays), _copied_together(arrays), strict=True))

        def copied(x: Any) -> Any:
            if (raw := _raw_array(x)) is None:
                return x
            new = copies[id(raw)]
            return new if x is raw else x._on(new) if hasattr(x, "_on") else x.format._array(new)

        return _mapped(self.arguments, copied)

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
        return _mapped(arguments, lambda x: next(rest) if isinstance(x, Argument) else x)  # type: ignore[no-any-return]


def _raw_array(x: Any) -> Any:
    raw = getattr(x, "_raw", x)
    return raw if isinstance(raw, np.ndarray) else None


def state_bytes(arguments: Any) -> list[bytes]:
    return [x.tobytes() for x in map(_raw_array, leaves(arguments)) if x is not None]


def _groups(arrays: Sequence[Any]) -> list[list[int]]:
    """The positions of those whose memory meets."""
    groups: list[list[int]] = []
    end = 0
    for (low, high), n in sorted((byte_bounds(x), n) for n, x in enumerate(arrays)):
        groups += [[]] * (low >= end or not groups)
        groups[-1], end = [*groups[-1], n], max(end, high)
    return groups


def _copied_together(arrays: Sequence[Any]) -> list[Any]:
    copies = list(arrays)
    for group in _groups(arrays):
        members = [arrays[n] for n in group]
        is_shared = any(np.shares_memory(x, y) for n, x in enumerate(members) for y in members[:n])
        if not is_shared and not any(0 in x.strides and x.size > 1 for x in members):
            for n in group:
                copies[n] = arrays[n].copy()
            continue
        start, stop = byte_bounds(members[0])[0], max(byte_bounds(x)[1] for x in members)
        size = members[0].itemsize
        if any(
            x.dtype != members[0].dtype
            or any(y % size for y in (x.ctypes.data - start, *x.strides))
            for x in members
        ):
            raise ValueError("arrays of different types share memory: pass a copy()")
        whole = np.zeros((stop - start) // size, members[0].dtype)
        for n, x in zip(group, members, strict=True):
            copies[n] = np.ndarray(x.shape, x.dtype, whole, x.ctypes.data - start, x.strides)
            copies[n][...] = x
    for copy, x in zip(copies, arrays, strict=True):
        copy.flags.writeable = x.flags.writeable
    return copies


class Unknowns:
    """The arguments as an analysis takes them. `slots` tells what each symbol was drawn for."""

    def __init__(self, inputs: Inputs, arguments: Any, ranges: Sequence[Range]) -> None:
        self.inputs, self.arguments, self.ranges = inputs, arguments, ranges
        self.slots: dict[int, tuple[Slot, Value]] = {}
        self.buffers: dict[int, frozenset[Buffer]] = {}  # by the identity of their memory

    def nodes(self) -> list[Datum]:
        """With new draws."""
        return list(self._nodes(self.arguments, iter(range(len(self.ranges)))))

    def _nodes(self, x: Any, numbers: Iterator[int]) -> Iterator[Datum]:
        if isinstance(x, Argument):
            n = next(numbers)
            if x.shape is None:
                yield self._drawn(n, 0)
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
        elif (array := _raw_array(x)) is not None:
            whole = array if array.base is None else array.base
            buffer = Buffer(_item(whole), whole.size, as_items(whole).reshape(-1))
            buffers = self.buffers.setdefault(id(whole), frozenset([buffer]))
            yield from (
                Pointer(buffers, array.ctypes.data - whole.ctypes.data),
                *array.shape,
                *array.strides,
                0,
            )
        elif isinstance(x, range | slice):
            raise TypeError(f"prove cannot take a {type(x).__name__}: pass its ends as ints")
        else:
            yield from type_of(x).flatten(x)  # type: ignore[misc]

    def _drawn(self, n: int, cell: int) -> Number:
        if isinstance(x := unknown(*self.ranges[n]), Value):
            self.slots[int(x.form.symbols[0])] = (n, cell), x
        return x


def _item(array: Any) -> Item:
    return Item(8 * array.itemsize, array.dtype.kind == "i")
