"""From the int64s that compiled code gives to Python's objects, and Python's as it takes them."""

import ctypes
import math
from collections.abc import Callable, Sequence
from enum import Enum
from types import SimpleNamespace
from typing import Any

import numpy as np

from fxjit._backends.llvm import entries
from fxjit._routines.generators import Generator
from fxjit._routines.integers import BOOL, Integer, Member
from fxjit._routines.lists import Buffer, Known
from fxjit._routines.references import Reference
from fxjit._routines.types import Loaded, Range, Type, parts_of, type_of
from fxjit._routines.views import View
from fxjit._values.array import FixedArray
from fxjit._values.fixed import Fixed
from fxjit._values.records import Record
from fxjit._values.rng import Rng
from fxjit._values.structs.layouts import block
from fxjit._values.structs.places import Memory, Place

# For a view, it gives the ndarray or else an object that keeps its memory alive. For a reference,
# it gives the `Memory`, or None.
Keep = Callable[[Any], Any]


def boxer(kind: Type) -> Callable[[Sequence[int], Keep], Any]:
    unsigned = [n for n, x in enumerate(kind.leaves("")) if x.high >= 2**63]

    def box(int64s: Sequence[int], keep: Keep) -> Any:
        if unsigned:
            int64s = [x % 2**64 if n in unsigned else x for n, x in enumerate(int64s)]
        return to_python(kind.build(iter(int64s)), keep)

    return box


def to_python(x: Any, keep: Keep = lambda view: None) -> Any:
    """For a value that has ints in place of all its nodes."""
    match x:
        case Integer(node, dtype):
            return bool(node) if dtype == BOOL else node
        case Loaded(value):
            return value
        case Member(kind, node):
            return kind(node)
        case Known():
            return [to_python(y, keep) for y in x]
        case tuple():
            return tuple.__new__(type(x), [to_python(y, keep) for y in parts_of(x)])
        case View():
            return x.format._array(_ndarray(x, keep)) if x.format else _ndarray(x, keep)
        case Generator(view):
            return Rng._on(_ndarray(view, keep))
        case Reference():
            return _struct(x, keep(x))
        case Buffer(item, rows, length):
            box = boxer(item)
            return [box(row, keep) for row in _ndarray(rows, keep)[:length].tolist()]
        case Range():
            return range(x.start, x.stop, x.step)  # type: ignore[arg-type]
        case slice():
            return slice(*to_python((x.start, x.stop, x.step)))
    return x


def _struct(x: Any, memory: Memory | None) -> Any:
    own = block(x.layout, math.prod(x.shape), (x.label or "an item") * x.is_part)
    if memory is not None:
        memory.block = memory.block if x.is_part else own
        return Place(memory, x.address, own, x.position).read()
    memory = Memory.on((ctypes.c_char * own.size).from_address(x.address))
    return Place(memory, x.address, own, x.position).copy().read()


def _ndarray(view: View, keep: Keep) -> Any:
    if isinstance(kept := keep(view), np.ndarray):
        return kept
    array = view.array
    layout = {"shape": array.shape, "strides": array.strides, "typestr": view.dtype.str}
    layout |= {"version": 3, "data": (array.address, not view.is_writable)}  # type: ignore[dict-item]
    return np.asarray(SimpleNamespace(__array_interface__=layout, kept=kept))


def pattern_of(x: Any) -> entries.Pattern | None:
    """All that matches it has the type of `x`. There is none for the rarer kinds of argument."""
    if isinstance(x, Enum):
        return entries.Instance(type(x), (entries.Integer(int),), ("_value_",))
    if isinstance(x, int | np.integer | np.bool_):
        return entries.Integer(type(x)) if not isinstance(x, int) or x < 2**63 else None
    if type(x) is np.ndarray:
        own: Any = type_of(x)
        return (
            entries.NdArray(x.dtype, x.ndim, own.layout, own.is_writable, own.width)
            if x.flags.aligned
            else None
        )
    if hasattr(type(x), "_place"):
        number, own = entries.Integer(int, True), x._place.block
        slots: Any = number, entries.Same(own), *[number] * (own.count != 1)
        return entries.Instance(type(x), (entries.Instance(Place, slots),), ("_place",))
    if isinstance(x, Fixed):
        return entries.Instance(Fixed, (entries.Same(x._format), entries.Integer(int, True)))
    if isinstance(x, FixedArray | Record):
        parts = [entries.Same(x._format), pattern_of(x._parts if isinstance(x, Record) else x._raw)]
    elif isinstance(x, Rng | tuple):
        parts = list(map(pattern_of, [x._raw] if isinstance(x, Rng) else parts_of(x)))
    else:
        return None if type_of(x).leaves("") else entries.Same(x)
    return entries.Instance(type(x), tuple(parts)) if all(parts) else None  # type: ignore[arg-type]
