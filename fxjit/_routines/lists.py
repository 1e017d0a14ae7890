"""What a local list holds: a tuple of items while its length is known, and else a buffer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fxjit._ir.node import Int, Node, leaf
from fxjit._ir.primitives import wrap, wrap_to
from fxjit._ir.structure import MOST_COUNT, counted_up, repeat
from fxjit._routines.integers import INT64
from fxjit._routines.types import ArrayType, Mismatch, RngType, TupleType, Type, join, type_of
from fxjit._routines.views import View, new_array

_ROWS = ArrayType(INT64, None, 2, "C")


class Known(tuple[Any, ...]):
    """The items of a list."""


@dataclass(frozen=True, eq=False)
class Buffer:
    """Each item is a row of int64s. There may be more rows than items."""

    item: Type
    rows: View
    length: Int

    @classmethod
    def new(cls, item: Type, capacity: Int, length: Int) -> Buffer:
        return cls(item, new_array((capacity, _width(item)), INT64), length)

    @classmethod
    def of(cls, item: Type, items: Sequence[Any]) -> Buffer:
        buffer = cls.new(item, len(items), len(items))
        for n, x in enumerate(items):
            buffer.store(n, x)
        return buffer

    @property
    def example(self) -> Any:
        """An item, for no more than its type."""
        return self.item.fresh("")[0]

    def load(self, index: Int) -> Any:
        models = enumerate(self.item.leaves("an item"))
        nodes = [wrap_to(self.rows.load(index, n), x.low, x.high) for n, x in models]
        return self.item.build(iter(nodes))

    def store(self, index: Int, value: Any) -> None:
        for n, node in enumerate(self.item.flatten(value)):
            self.rows.store((index, n), wrap(node, 64))

    def moved(self, item: Type, capacity: Int) -> Buffer:
        new = Buffer.new(item, capacity, self.length)
        repeat(self.length, lambda i: new.store(i, self.load(i)))
        return new

    @property
    def is_full(self) -> Int:
        return self.length >= self.rows.shape[0]

    def doubled(self) -> Buffer:
        return self.moved(self.item, counted_up(self.length, self.length + 4))

    def appended(self, value: Any) -> Buffer:
        """There must be room."""
        self.store(self.length, value)
        return replace(self, length=counted_up(self.length, 1))


def _width(item: Type) -> int:
    return max(len(item.leaves("")), 1)


@dataclass(frozen=True)
class ListType(Type):
    item: Type

    def __post_init__(self) -> None:
        if _is_mutable(self.item):
            raise Mismatch(self.item)

    def __str__(self) -> str:
        return f"a list, each of whose items is {self.item}"

    def leaves(self, name: str) -> list[Node]:
        address, capacity, *_, owner = _ROWS.leaves(name)
        return [address, capacity, owner, leaf(f"len({name})", 0, MOST_COUNT)]

    def build(self, nodes: Iterator[Int]) -> Any:
        address, capacity, owner, length = (next(nodes) for _ in range(4))
        rows = _ROWS.build(iter([address, capacity, _width(self.item), 0, 0, owner]))
        return Buffer(self.item, rows, length)

    def flatten(self, value: Any) -> list[Int]:
        if isinstance(value, Known):
            value = Buffer.of(self.item, value)
        elif value.item != self.item:
            value = value.moved(self.item, value.length)
        array = value.rows.array
        return [array.address, array.shape[0], array.owner, value.length]

    def joined(self, other: Type) -> Type | None:
        if isinstance(other, KnownType):
            return ListType(join(self.item, *other.parts))
        return ListType(join(self.item, other.item)) if isinstance(other, ListType) else None


@dataclass(frozen=True)
class KnownType(TupleType):
    def __str__(self) -> str:
        return "a list"

    def joined(self, other: Type) -> Type | None:
        if not isinstance(other, KnownType):
            return None
        if len(self.parts) == len(other.parts):
            return KnownType(Known, tuple(map(join, self.parts, other.parts)))
        return ListType(join(*self.parts, *other.parts))


def _is_mutable(kind: Type) -> bool:
    parts = getattr(kind, "parts", ()) or [x for x in [getattr(kind, "inner", None)] if x]
    if getattr(kind, "is_owned", False):  # a struct that a list would not keep alive
        return True
    return isinstance(kind, ArrayType | RngType | ListType | KnownType) or any(
        map(_is_mutable, parts)
    )


type_of.register(Known)(lambda x: KnownType(Known, tuple(map(type_of, x))))
type_of.register(Buffer)(lambda x: ListType(x.item))
