"""What a struct or a `List` is made of, and where each column lies.

A column holds one field of many structs, as an array in C order. A `List` is its length and the
columns of its items. Equal layouts are one object.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fxjit._ir import Int, maximum
from fxjit._values.array import FixedArray
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format
from fxjit._values.records import Record
from fxjit._values.rng import Rng

Shape: TypeAlias = tuple[int, ...]

INT64 = np.dtype(np.int64)


@dataclass(frozen=True, eq=False)
class Leaf:
    """A field that has no fields. Reading it gives an instance of `kind`."""

    kind: type
    dtype: np.dtype[Any]
    shape: Shape
    format: Format | None

    def __str__(self) -> str:
        if self.is_array:
            return f"an array of {self.format or self.dtype} with shape {self.shape}"
        if self.format:
            return (
                f"a {self.kind.__name__} of {self.format}"
                if self.shape
                else f"a {self.format} value"
            )
        return "an int" if self.kind is int else with_article(self.kind)

    @cached_property
    def is_array(self) -> bool:
        return self.kind in (np.ndarray, FixedArray)

    @cached_property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def alignment(self) -> int:
        return self.dtype.itemsize

    def size(self, count: Int) -> Int:
        """Of the column for so many. C has no empty array."""
        return maximum(count * self.nbytes, self.dtype.itemsize)


@dataclass(frozen=True, eq=False)
class Group:
    """A struct, or with a `capacity` a `List`."""

    kind: type
    names: tuple[str, ...]
    parts: tuple[Layout, ...]
    capacity: int | None

    def __str__(self) -> str:
        if self.capacity is None:
            return with_article(self.kind)
        return f"a List of up to {self.capacity} items, each {self.parts[1]}"

    @cached_property
    def alignment(self) -> int:
        return max(x.alignment for x in self.parts)

    def axes(self, name: str) -> Shape:
        """Those that the columns of that part gain."""
        return (self.capacity,) if self.capacity is not None and name == "items" else ()

    def offsets(self, count: Int) -> list[Int]:
        """Of each part of so many, in bytes; and last, the size of them all."""
        found: list[Int] = []
        end: Int = 0
        for name, part in zip(self.names, self.parts, strict=True):
            found.append(start := end + part.alignment - 1 & -part.alignment)
            end = start + part.size(count * math.prod(self.axes(name)))
        return [*found, end + self.alignment - 1 & -self.alignment]

    def size(self, count: Int) -> Int:
        return self.offsets(count)[-1]


Layout: TypeAlias = Leaf | Group

leaf: Callable[..., Leaf] = cache(Leaf)
group: Callable[..., Group] = cache(Group)

LENGTH = leaf(int, INT64, (), None)


def label_of(layout: Group, own_label: str, name: str) -> str:
    """What errors call one of its parts."""
    if layout.capacity is None:
        return f"{layout.kind.__name__}.{name}"
    return f"an item of {own_label or 'the List'}"


def with_article(kind: type) -> str:
    return f"{'an' if kind is Rng or kind.__name__[0] in 'AEIOaeio' else 'a'} {kind.__name__}"


def layout_of(x: Any) -> Layout | None:
    """None if no field can hold it."""
    match x:
        case Enum():
            values = [y.value for y in type(x).__members__.values()]
            fits = all(isinstance(y, int) and -(2**63) <= y < 2**63 for y in values)
            return leaf(type(x), INT64, (), None) if fits else None
        case bool() | np.bool_():
            return leaf(bool, np.dtype(bool), (), None)
        case int():
            return LENGTH
        case np.integer():
            return leaf(int, np.dtype(x.dtype.name), (), None)
        case Fixed() | Record() | FixedArray():
            shape = x.shape if isinstance(x, FixedArray) else getattr(x, "_shape", ())
            return leaf(type(x), x._format.dtype, shape, x._format)
        case np.ndarray() if x.dtype.kind in "iub" and not hasattr(x, "mask"):
            return leaf(np.ndarray, np.dtype(x.dtype.name), x.shape, None)
        case Rng():
            return leaf(Rng, INT64, (2,), None)
    return x._place.block.layout if hasattr(type(x), "_place") else None


def is_resized(a: Layout, b: Layout) -> bool:
    """Whether they differ in nothing but the shapes of arrays and the capacities of `List`s."""
    if isinstance(a, Group) and isinstance(b, Group):
        return a.kind is b.kind and all(map(is_resized, a.parts, b.parts))
    if isinstance(a, Leaf) and isinstance(b, Leaf) and a.is_array:
        return (a.kind, a.dtype, a.format) == (b.kind, b.dtype, b.format)
    return a is b


def mismatch(label: str, wanted: Layout, found: object) -> str:
    """`found` is a layout or a description. Of two structs, it names the field that differs."""
    if isinstance(wanted, Group) and isinstance(found, Group):
        if (wanted.kind, wanted.capacity) == (found.kind, found.capacity):
            for name, a, b in zip(wanted.names, wanted.parts, found.parts, strict=True):
                if a is not b:
                    return mismatch(label_of(wanted, label, name), a, b)
    return f"{label} holds {wanted}, and cannot take {found}"


class Column(NamedTuple):
    """In a block. The share of each struct has that `shape`, and `nbytes`."""

    name: str  # dotted
    leaf: Leaf
    shape: Shape
    offset: int
    nbytes: int


@dataclass(frozen=True, eq=False)
class Block:
    """The columns of `count` things. Its `label` is empty unless it is part of another."""

    layout: Any
    count: int
    label: str

    @cached_property
    def size(self) -> int:
        return self.layout.size(self.count)  # type: ignore[no-any-return]

    @cached_property
    def parts(self) -> dict[str, tuple[int, Block]]:
        """With their offsets."""
        own, found = self.layout, {}
        for name, part, offset in zip(own.names, own.parts, own.offsets(self.count), strict=False):
            count = self.count * math.prod(own.axes(name))
            found[name] = offset, block(part, count, label_of(own, self.label, name))
        return found

    @cached_property
    def columns(self) -> list[Column]:
        if isinstance(self.layout, Leaf):
            return [Column("", self.layout, self.layout.shape, 0, self.layout.nbytes)]
        return [x for name in self.parts for x in self._columns_of(name)]

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """Of a whole one, as a NumPy record."""
        formats, offsets = (
            [(x.leaf.dtype, x.shape) for x in self.columns],
            [x.offset for x in self.columns],
        )
        names = [x.name for x in self.columns]
        return np.dtype(
            {"names": names, "formats": formats, "offsets": offsets, "itemsize": self.size}
        )

    def _columns_of(self, name: str) -> Iterator[Column]:
        (offset, part), axes = self.parts[name], self.layout.axes(name)
        for x in part.columns:
            yield Column(
                f"{name}.{x.name}".removesuffix("."), x.leaf, axes + x.shape, offset + x.offset,
                math.prod(axes) * x.nbytes,
            )  # fmt: skip

    @cached_property
    def lists(self) -> list[tuple[Column, int, list[Column]]]:
        """The lengths, capacity and items' columns of each `List` in it, outermost first."""

        def within(layout: Layout, prefix: str) -> Iterator[tuple[str, int]]:
            if isinstance(layout, Group):
                yield from [] if layout.capacity is None else [(prefix, layout.capacity)]
                for name, part in zip(layout.names, layout.parts, strict=True):
                    yield from within(part, f"{prefix}{name}.")

        groups = (
            (capacity, [x for x in self.columns if x.name.startswith(prefix)])
            for prefix, capacity in within(self.layout, "")
        )
        return [(lengths, capacity, items) for capacity, (lengths, *items) in groups]


block = cache(Block)
