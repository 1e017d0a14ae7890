"""Rows of integers for code that is being recorded, or that runs at once on ints."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from fxjit._ir import Int, assume, minimum, wrap
from fxjit._ir.function import Call, Function, New, new_owner
from fxjit._ir.node import Node, Op, leaf
from fxjit._ir.program import INT64, Array, Element, Item
from fxjit._ir.recording import active, current
from fxjit._ir.structure import MOST_COUNT

WORD = Item(64, True)
ON_LANES = {"is_independent": True, "is_crowded": True}


class Grid(Protocol):
    def __getitem__(self, place: tuple[Int, Int], /) -> Int: ...
    def __setitem__(self, place: tuple[Int, Int], x: Int, /) -> None: ...


@dataclass(frozen=True)
class Stored:
    """A grid in memory, whose indices are known to be in range."""

    array: Array

    @classmethod
    def at(cls, address: Int, item: Item, shape: tuple[Int, Int], owner: Int = 0) -> "Stored":
        strides = wrap(shape[1] * item.size, 64), item.size
        return cls(Array("a transform", item, wrap(address, 64), shape, strides, True, owner=owner))

    def __getitem__(self, place: tuple[Int, Int]) -> Int:
        return active().item(self.array, _natural(place))

    def __setitem__(self, place: tuple[Int, Int], x: Int) -> None:
        active().store(Element(self.array, _natural(place)), x)


def _natural(place: Sequence[Int]) -> tuple[Int, ...]:
    return tuple(x if isinstance(x, int) else assume(x, 0, MOST_COUNT) for x in place)


def padded(length: Int) -> Int:
    """The nodes in a row. Rows that lie a power of 2 apart would meet in the cache."""
    return length + minimum(length >> 3, 136)


def new_grid(rows: int, length: Int, item: Item = WORD) -> Any:
    """Its items must be written before they are read."""
    if current.get() is None:
        return {}
    address, owner = leaf("a transform", *INT64), new_owner()
    columns = padded(length) if item == WORD else length
    active().add(New(address, owner, rows * item.size * columns, item, False, active().line))
    return Stored.at(address, item, (rows, columns), owner)


def constant_grid(rows: Sequence[Sequence[Int]], dtype: Any) -> Stored:
    data = np.array(rows, dtype)
    item, address = Item(8 * data.itemsize, True), Node(Op.DATA, *INT64, detail=data)
    return Stored.at(address, item, (len(rows), len(rows[0])))


def called(function: Function, *arguments: Int) -> Sequence[Int]:
    results = tuple(leaf("a result", *INT64) for _ in function.outputs)
    active().add(Call(function, arguments, results, (), active().line))
    return results


def natively(name: str, external: Any, results: int, *arguments: Int) -> Any:
    """A call of code that is not in the IR. An owner among the arguments lives until then."""
    inputs, outputs = (
        tuple(leaf(name, *INT64) for _ in range(n)) for n in (len(arguments), results)
    )
    return called(Function(name, inputs, (), outputs, external=external), *arguments)
