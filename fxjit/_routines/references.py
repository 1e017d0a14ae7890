"""Structs and `List`s in compiled code: references into memory whose layout is known."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fxjit._ir.arrays import item_of
from fxjit._ir.function import New, new_owner
from fxjit._ir.linear import difference
from fxjit._ir.node import Int, Node, Op, backward_slice, leaf, same
from fxjit._ir.primitives import minimum, wrap
from fxjit._ir.program import INT64, Array, Element, Item, offset_of
from fxjit._ir.recording import active
from fxjit._ir.structure import MOST_COUNT
from fxjit._routines import integers
from fxjit._routines.broadcasting import size_of
from fxjit._routines.generators import Generator
from fxjit._routines.integers import BOOL, UINT64, Integer, Member
from fxjit._routines.types import RecordType, Type, type_of
from fxjit._routines.views import View, contiguous
from fxjit._values.fixed import Fixed
from fxjit._values.rng import Rng
from fxjit._values.structs.layouts import Group, Layout, block, label_of
from fxjit._values.structs.places import Place


@dataclass(frozen=True, eq=False)
class Reference:
    """To the one at `indices`, of a `shape` of things whose columns begin at `address`."""

    layout: Any
    address: Int
    shape: tuple[Int, ...] = ()
    indices: tuple[Int, ...] = ()
    owner: Int = 0
    label: str = ""
    is_part: Int = 0
    is_writable: bool = True

    @classmethod
    def new(cls, layout: Layout) -> Reference:
        """Of zeros."""
        recorder, whole, address, owner = (
            active(),
            block(layout, 1, ""),
            leaf("a struct", *INT64),
            new_owner(),
        )
        columns = ((x.offset, item_of(x.leaf.dtype), math.prod(x.shape)) for x in whole.columns)
        recorder.spend(whole.size)
        recorder.add(
            New(address, owner, whole.size, Item(64, True), True, recorder.line, (*columns,))
        )
        recorder.made.add(owner)
        return cls(layout, address, owner=owner)

    @classmethod
    def to(cls, place: Place) -> Reference:
        own = place.block
        shape, indices = ((), ()) if own.count == 1 else ((own.count,), (place.index,))
        return cls(own.layout, place.address, shape, indices, 0, own.label, int(bool(own.label)))

    @classmethod
    def frozen(cls, place: Place) -> Reference:
        """To a copy, which is a constant."""
        (whole := place.copy()).tidy()
        data = Node(Op.DATA, *INT64, detail=np.ndarray((), whole.block.dtype, whole.memory))
        return replace(cls.to(place), address=data, shape=(), indices=(), is_writable=False)

    def part(self, name: str, *item: Int) -> Reference:
        own, n = self.layout, self.layout.names.index(name)
        return replace(
            self,
            layout=own.parts[n],
            address=wrap(self.address + own.offsets(size_of(self.shape))[n], 64),
            shape=self.shape + own.axes(name),
            indices=self.indices + item,
            label=label_of(own, self.label, name),
            is_part=1,
        )

    @property
    def position(self) -> Int:
        """Among all of the shape, in C order."""
        found: Int = 0
        for n, length in enumerate(self.shape):
            found = wrap(found * length + (self.indices[n] if n < len(self.indices) else 0), 64)
        return found

    def is_at(self, other: Reference) -> Int:
        are_alike = self.layout is other.layout
        return are_alike and (self.address == other.address) & (self.position == other.position)

    def leaves(self) -> Iterator[Reference]:
        if isinstance(self.layout, Group):
            yield from (x for name in self.layout.names for x in self.part(name).leaves())
        else:
            yield self

    def column(self) -> View:
        """Of a leaf: the whole of it."""
        own = self.layout
        array = Array(
            self.label,
            item_of(own.dtype),
            self.address,
            (),
            (),
            True,
            own.dtype == BOOL,
            self.owner,
        )
        return View(contiguous(array, self.shape + own.shape), own.format, self.is_writable, True)

    def view(self, *more: Any) -> View:
        recorder, checks = active(), active().checks
        recorder.checks = checks._replace(indices=False)
        try:
            return (
                self.column().part(*self.indices, *more) if self.indices or more else self.column()
            )
        finally:
            recorder.checks = checks

    def load(self, *at: Int) -> Int:
        place = Element(self.column().array, (*self.indices, *at))
        if not self.is_writable:
            address = self.address + offset_of(place, range(len(place.indices)))
            for data in (x for x in backward_slice([address]) if x.op == Op.DATA):
                if (
                    isinstance(offset := difference(address, data), int)
                    and 0 <= offset < data.detail.nbytes
                ):
                    return int(np.ndarray((), self.layout.dtype, data.detail, offset))
        return active().item(place.array, place.indices)

    def store(self, at: Sequence[Int], raw: Int) -> None:
        self.column().store((*self.indices, *at), raw)

    def read(self) -> Any:
        own = self.layout
        if isinstance(own, Group):
            return self
        if own.is_array or own.kind is Rng:
            return self.view() if own.is_array else Generator(self.view())
        raws = [self.load(*at) for at in np.ndindex(own.shape)]
        if own.format is None:
            dtype = own.dtype if own.dtype in (BOOL, UINT64) else integers.INT64
            return Integer(raws[0], dtype) if own.kind in (int, bool) else Member(own.kind, raws[0])
        values = [own.format._item(x) for x in raws]
        return (
            values[0]
            if own.kind is Fixed
            else RecordType(own.kind, own.format).build(x._raw for x in values)
        )

    def length(self) -> Int:
        """Whatever the memory holds, it is no more than the capacity."""
        return minimum(self.part("len").load() & 2**64 - 1, self.layout.capacity)

    def resize(self, length: Int) -> None:
        self.will_change()
        self.part("len").store((), wrap(length, 64))

    def will_change(self) -> None:
        """Tells the loops over each `List` in it."""
        if not self.is_writable:
            raise TypeError("a struct or List that is a global is frozen: pass it as an argument")
        if isinstance(self.layout, Group):
            if self.layout.capacity is not None:
                active().resized.append((self.layout, self.address))
            for name in self.layout.names:
                self.part(name).will_change()

    def may_be_among(self, resized: Sequence[tuple[Layout, Int]]) -> bool:
        gaps = (difference(x, self.address) for own, x in resized if own is self.layout)
        return any(isinstance(x, Node) or x == 0 for x in gaps)


@dataclass(frozen=True)
class StructType(Type):
    """Of a `List` too. Where places of several kinds meet, `shape` or `is_part` is None, and then
    has a node. One that is not `is_owned` lives as long as the call."""

    layout: Group
    shape: tuple[int, ...] | None
    label: str
    is_part: bool | None
    is_owned: bool
    is_writable: bool

    def __str__(self) -> str:
        return str(self.layout)

    def leaves(self, name: str) -> list[Node]:
        sizes = [leaf(name, 0, MOST_COUNT)] * (self.shape is None)
        indices = [leaf(name, *INT64) for _ in (sizes if self.shape is None else self.shape)]
        flags = [leaf(name, 0, 1)] * (self.is_part is None)
        return [leaf(name, *INT64), *sizes, *indices, *flags, *[new_owner()] * self.is_owned]

    def build(self, nodes: Iterator[Int]) -> Any:
        address, shape = next(nodes), (next(nodes),) if self.shape is None else self.shape
        indices = tuple([next(nodes) for _ in shape])
        is_part = next(nodes) if self.is_part is None else int(self.is_part)
        owner = next(nodes) if self.is_owned else 0
        return Reference(
            self.layout, address, shape, indices, owner, self.label, is_part, self.is_writable
        )

    def flatten(self, value: Any) -> list[Int]:
        own = value if isinstance(value, Reference) else Reference.to(value._place)
        at = (size_of(own.shape), own.position) if self.shape is None else own.indices
        flags = [own.is_part] * (self.is_part is None)
        return [own.address, *at, *flags, *[own.owner] * self.is_owned]

    def joined(self, other: Type) -> Type | None:
        if not isinstance(other, StructType) or other.layout is not self.layout:
            return None
        return StructType(
            self.layout,
            self.shape if self.shape == other.shape else None,
            self.label if self.label == other.label else "",
            self.is_part if self.is_part == other.is_part else None,
            self.is_owned or other.is_owned,
            self.is_writable and other.is_writable,
        )


@type_of.register
def _(x: Reference) -> Type:
    shape: Any = x.shape if all(isinstance(n, int) for n in x.shape) else None
    label = "" if x.layout.capacity is None else x.label
    is_part = None if isinstance(x.is_part, Node) else bool(x.is_part)
    return StructType(x.layout, shape, label, is_part, not same(x.owner, 0), x.is_writable)


type_of.register(Place)(lambda x: type_of(Reference.to(x)))
