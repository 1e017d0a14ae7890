"""What stands for a value of compiled code while it is being recorded.

An int or a bool is a node. A value, a record or a tuple is the very Python object, made of nodes,
so that compiled code follows the rules that Python does by running the same code.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numba import types
from numba.np.numpy_support import as_dtype

from fxjit._backends.llvm.inputs import array_of, leaves, range_of
from fxjit._backends.llvm.numba_values import held_as, is_integer
from fxjit._ir.division import nonzero
from fxjit._ir.node import Int, Node, bounds
from fxjit._ir.primitives import wrap, wrap_to
from fxjit._ir.program import Array
from fxjit._numba.kinds import FixedType, RecordType, RngType, fixed_type, of_raw, record_type
from fxjit._routines.generators import Generator
from fxjit._routines.views import View, steps_between
from fxjit._values.fixed import Fixed
from fxjit._values.records import Record

_BY_RANGE = {range_of(x): x for x in (types.boolean, *types.integer_domain)}


@dataclass(frozen=True, eq=False)
class Opaque:
    """Something that nodes cannot stand for."""

    kind: types.Type


class HasNoNodes(Exception):
    def __init__(self, kind: types.Type) -> None:
        self.kind = kind


@dataclass(frozen=True, eq=False)
class Range:
    """Its ends are as they were given, and may lie outside `kind`, the type of its items."""

    kind: types.Integer
    start: Int
    stop: Int
    step: Int  # not 0

    @property
    def count(self) -> Int:
        return steps_between(self.start, self.stop, self.step)

    def item(self, n: Int) -> Int:
        return wrap_to(self.start + n * self.step, *range_of(self.kind))


def value_of(kind: types.Type, nodes: Iterator[Int]) -> Any:
    """From nodes in the order of `leaves`."""
    raw = held_as(kind)
    if isinstance(kind, types.BoundFunction):
        return value_of(kind.this, nodes)
    if isinstance(kind, FixedType):
        return kind.format._value(next(nodes))
    if isinstance(kind, RecordType):
        return kind.record._of(value_of(raw, nodes))
    if isinstance(kind, types.BaseTuple):
        return tuple(value_of(part, nodes) for part in kind)
    if isinstance(raw, types.Array):
        array = array_of(raw, [next(nodes) for _ in range(2 + 2 * raw.ndim)])
        view = View(array, getattr(kind, "format", None), raw.mutable)
        return Generator.on(view) if isinstance(kind, RngType) else view
    if isinstance(kind, types.RangeType):  # Numba takes its step as signed, whatever the type
        start, stop, step = (next(nodes) for _ in range(3))
        return Range(kind.dtype, start, stop, nonzero(wrap(step, 64)))
    if isinstance(kind, types.SliceType):
        return slice(*(next(nodes) for _ in range(kind.members)))
    return next(nodes) if is_integer(raw) and not isinstance(raw, types.Literal) else constant(kind)


def constant(kind: types.Type) -> Any:
    """The one thing that has this type, if there is only one."""
    match kind:
        case types.IntegerLiteral() | types.BooleanLiteral():
            return int(kind.literal_value)
        case types.StringLiteral():
            return kind.literal_value
        case types.Omitted():
            return kind.value
        case types.Module():
            return kind.pymod
        case types.NumberClass() | types.DType() if isinstance(
            kind.dtype, types.Number | types.Boolean
        ):
            return as_dtype(kind.dtype)
        case types.Function() if kind.typing_key in (int, bool):
            return kind.typing_key
        case types.NoneType():
            return None
        case types.EllipsisType():
            return ...
    return getattr(kind, "constant", Opaque(kind))


def fresh(kind: types.Type, name: str) -> tuple[Any, list[Node]]:
    nodes = leaves(kind, name)
    return value_of(kind, iter(nodes)), nodes


def tuple_kind(kinds: Iterable[types.Type]) -> types.Type:
    """For `nodes_of` and the like. `types.Tuple` would turn helpers into function pointers."""
    return types.StarArgTuple(tuple(kinds))


def is_plain(kind: types.Type) -> bool:
    """Whether ints are all that there is to it."""
    raw = held_as(kind)
    if isinstance(raw, types.BaseTuple):
        return all(map(is_plain, raw))
    return is_integer(raw) or raw == types.none


def nodes_of(kind: types.Type, value: Any) -> list[Int]:
    """The reverse of `value_of`."""
    raw = held_as(kind)
    if isinstance(value, Opaque):
        if leaves(kind, ""):
            raise HasNoNodes(value.kind)
        return []
    if isinstance(raw, types.BaseTuple):
        parts = value._parts if isinstance(value, Record) else value
        return [x for pair in zip(raw, parts, strict=True) for x in nodes_of(*pair)]
    if isinstance(raw, types.Array):
        (array,) = arrays_in(value)
        return [array.address, *array.shape, *array.strides, array.owner]
    if isinstance(raw, types.RangeType):
        return [wrap_to(x, *range_of(raw.dtype)) for x in (value.start, value.stop, value.step)]
    if isinstance(raw, types.SliceType):
        return _ends(value)[: raw.members]
    if is_integer(raw) and not isinstance(raw, types.Literal):
        return [value._raw if isinstance(value, Fixed) else value]
    return []


def _ends(cut: slice) -> list[Int]:
    """One that is left out becomes the farthest int64, as in Numba."""
    step = 1 if cut.step is None else cut.step
    usual = (step < 0) * (2**63 - 1), wrap(2**63 - 1 + (step < 0), 64), 1
    ends = zip((cut.start, cut.stop, step), usual, strict=True)
    return [wrap(y if x is None else x, 64) for x, y in ends]


def arrays_in(value: Any) -> list[Array]:
    if isinstance(value, tuple):
        return [x for part in value for x in arrays_in(part)]
    view = value.view if isinstance(value, Generator) else value
    return [view.array] if isinstance(view, View) else []


def kind_of(value: Any, ints: types.Type | None) -> types.Type:
    """Of what a rule gives. A node is of type `ints`; or if that is None, of the type whose range
    it has, and else an int64."""
    if isinstance(value, Fixed):
        return fixed_type(value._format)
    if isinstance(value, Record):
        return record_type(type(value), value._format)
    if isinstance(value, tuple):
        return types.Tuple([kind_of(x, ints) for x in value])
    if isinstance(value, View):
        layout = "F" if value.is_in_f_order else "C" if value.array.is_contiguous else "A"
        raw = types.Array(numba.from_dtype(value.dtype), value.ndim, layout, not value.is_writable)
        return of_raw(value.format, raw) if value.format else raw
    if isinstance(value, Generator):
        return RngType()
    if value is None:
        return types.none
    return (
        types.uint64
        if bounds(value)[1] >= 2**63
        else ints or _BY_RANGE.get(bounds(value), types.int64)
    )


def dtype_of(kind: types.Type) -> np.dtype[Any] | None:
    """Of an int or a bool, or of a plain array of those."""
    own = types.unliteral(kind.dtype if isinstance(kind, types.Array) else kind)
    return as_dtype(own) if is_integer(own) else None
