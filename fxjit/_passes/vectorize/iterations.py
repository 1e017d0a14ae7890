"""A counted loop as it was written, and the reason if it cannot have lanes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from fxjit._ir.flow import Taint, Varying, defined_in
from fxjit._ir.node import Int, Node, Op, backward_slice, leaf, same
from fxjit._ir.operations import OPERATIONS
from fxjit._ir.primitives import all_of, conjuncts, wrap
from fxjit._ir.program import Array, Carried, Element, Line, Load, Statement, Store, nested

MOST_ITERATIONS = 1 << 47  # on lanes, so that float64 divides an index exactly

GENERATOR = "<generator>"  # the name of the array that holds the state of an `Rng`

Access = Load | Store


class NotVectorizable(Exception):
    """`what` is in the user's terms, and follows the words "line 12"."""

    def __init__(self, what: str, line: Line | None) -> None:
        self.what, self.line = what, line


def new_index() -> Node:
    return leaf("iteration", 0, MOST_ITERATIONS - 1)


@dataclass(frozen=True, eq=False)
class Append:
    """Under `mask` each array gets its row at `count`, which then gains 1. That holds while it is
    no more than any of `most`. It runs from `first` to `last`, as a carried node does."""

    count: Node
    first: Int
    last: Node
    mask: Int
    arrays: tuple[Array, ...]
    rows: tuple[tuple[Int, ...], ...]
    most: tuple[Int, ...]


@dataclass(frozen=True, eq=False)
class Iterations:
    """`for index in range(origin, count): body`. Every place is an `Element`."""

    index: Node
    count: Int
    body: tuple[Statement, ...]
    carried: tuple[Carried, ...] = ()
    lines: Mapping[Node, Line | None] = field(default_factory=dict)  # where each of those is set
    origin: Int = 0
    appends: tuple[Append, ...] = ()  # at the end of each iteration

    def changes(self) -> Taint:
        """Tells whether a node may differ from one iteration, or inner round, to another."""
        return Taint([self.index, *(x.node for x in self.carried), *defined_in(self.body)])

    def varying(self) -> Varying:
        return Varying(self.body, [self.index, *(x.node for x in self.carried)])

    def accesses(self) -> list[Access]:
        return [x for x in nested(self.body) if isinstance(x, Load | Store)]

    def by_array(self) -> dict[Int, list[Access]]:
        """Arrays go by their addresses."""
        found: dict[Int, list[Access]] = {}
        for access in self.accesses():
            found.setdefault(element(access).array.address, []).append(access)
        return found

    def arrays(self, kind: type[Access]) -> set[Int]:
        return {element(x).array.address for x in self.accesses() if isinstance(x, kind)}

    def at(self, x: Int, iteration: Int) -> Int:
        """A node that has a slope, as an int64, in that iteration, even if that never runs."""
        new: dict[Int, Int] = {self.index: iteration}
        for node in backward_slice([x], {self.index}):
            if any(y in new for y in node.operands):
                a, *others = (new.get(y, y) for y in node.operands)
                new[node] = OPERATIONS[node.op].plain(a, *others) if others else a
        return wrap(new.get(x, x), 64)


def element(access: Access) -> Element:
    assert isinstance(access.place, Element)
    return access.place


class Parted(NamedTuple):
    tainted: Int
    others: Int


def parted(mask: Int, taint: Taint) -> Parted:
    """Two masks that both hold just where it does."""
    conditions = conjuncts(mask)
    return Parted(all_of(filter(taint, conditions)), all_of(x for x in conditions if not taint(x)))


def slope(x: Int, index: Node, changes: Taint) -> Int | None:
    """What `x` gains, modulo 2^64, as `index` gains 1; None if that is not always the same."""
    gains: dict[Node, Int] = {index: 1}
    for node in filter(changes, backward_slice([x], gains)):
        if any(changes(y) and y not in gains for y in node.operands):
            return None
        match node.op, node.operands, [gains.get(y, 0) for y in node.operands]:  # type: ignore[arg-type]
            case Op.ADD, _, (a, b):
                gains[node] = a + b
            case Op.SUB, _, (a, b):
                gains[node] = a - b
            case Op.MUL, (p, q), (a, b) if not (changes(p) and changes(q)):
                gains[node] = a * q if changes(p) else b * p
            case Op.SHL, (_, int(count)), (a, _):
                gains[node] = a << count
            case Op.ASSUME | Op.WRAP, _, (a,) if (node.detail or 64) >= 64:
                gains[node] = a
            case Op.AND, (_, mask), (a, _) if same(mask, 2**64 - 1):
                gains[node] = a
            case _:
                return None
    return wrap(gains.get(x, 0), 64)  # type: ignore[arg-type]
