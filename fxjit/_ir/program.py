"""Statements, which are all that has an effect or an order; and programs, which lanes can run.

A statement has a mask, a node that is 1 where it happens and else 0. In a program, a branch is
nothing but masks and selects. A mask inside a loop says nothing of whether the loop itself runs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, NamedTuple, TypeAlias, TypeVar

from fxjit._ir.lanes import LANE
from fxjit._ir.node import Int, Node, twin
from fxjit._ir.primitives import select, wrap

T = TypeVar("T")


class Line(NamedTuple):
    """Where in the user's source a statement comes from."""

    file: str
    number: int


class Item(NamedTuple):
    """An integer in memory."""

    bits: int
    signed: bool

    @property
    def size(self) -> int:
        return self.bits // 8

    @property
    def range(self) -> tuple[int, int]:
        low = -(1 << (self.bits - 1)) if self.signed else 0
        return low, low + (1 << self.bits) - 1


class Error(NamedTuple):
    kind: type[BaseException]
    args: tuple[Any, ...]
    make: Callable[..., Any] | None = None  # a fuller one, from a `Raise`'s operands


MOST_OPERANDS = 6  # of a `Raise` in a program
SHORT_ROWS = range(2, 5)  # lengths: those of vectors, which shuffles can take apart
INT64 = -(2**63), 2**63 - 1


OUT_OF_RANGE = Error(IndexError, ("index is out of bounds",))


@dataclass(eq=False)
class Array:
    """Strides are in bytes. In a loop for lanes, arrays with one address node are one array."""

    name: str
    item: Item
    address: Int
    shape: tuple[Int, ...]
    strides: tuple[Int, ...]
    is_contiguous: bool
    holds_bools: bool = False  # as bytes, which need not be 0 or 1
    owner: Int = 0
    has_slack: bool = False  # fxjit's own: any lane may load or spoil the items after its end


@dataclass(frozen=True, eq=False)
class Element:
    """A place as users write it: a negative index counts from the end."""

    array: Array
    indices: tuple[Int, ...]

    @property
    def item(self) -> Item:
        return self.array.item


@dataclass(frozen=True, eq=False)
class Address:
    """A place for each lane, or one for all."""

    item: Item
    base: Int  # uniform
    offset: Int  # in bytes; if it varies, an int32 from an element of the array


@dataclass(frozen=True, eq=False)
class Run:
    """Each lane has a row of `width` items. The first is at `start`, and they lie `stride` bytes
    apart: back to back, if `is_dense`. The place is in that `column`, and a store's values fill
    the columns from there.

    If `is_full`, every lane may load, or is to store. With `may_rewrite`, a store may give the
    lanes that are off what they have.
    """

    item: Item
    start: Int
    stride: Int
    is_dense: Int
    is_full: Int = 0
    column: int = 0
    width: int = 1
    may_rewrite: bool = False
    lane: Int = LANE


@dataclass(frozen=True, eq=False)
class Packed:
    """For a store: the lanes that are on have rows of its values back to back from `base`, in
    order. If it `has_slack`, the rows after those may be spoilt, up to one for every lane."""

    item: Item
    base: Int
    has_slack: bool = False
    lane: Int = LANE


Place: TypeAlias = Element | Address | Run | Packed


@dataclass(frozen=True, eq=False)
class Load:
    """Where the mask is 0, `node` is some value in its range."""

    mask: Int
    place: Place
    node: Node
    line: Line | None = None


@dataclass(frozen=True, eq=False)
class Store:
    mask: Int
    place: Place
    values: tuple[Int, ...]
    line: Line | None = None


@dataclass(frozen=True, eq=False)
class Flag:
    """Sets the overflow flag."""

    mask: Int


@dataclass(frozen=True, eq=False)
class Raise:
    """Ends the program. `error` is None if only the code that it came from can make it."""

    mask: Int
    error: Error | None
    line: Line | None = None
    operands: tuple[Int, ...] = ()  # int64s


@dataclass(frozen=True, eq=False)
class Leave:
    """Ends the outermost loop, whose carried nodes keep what they had when this round began."""

    mask: Int
    line: Line | None = None


@dataclass(frozen=True, eq=False)
class Carried:
    """`node` is `first`, and in each later round the `next` of the round before. After the loop,
    `last` is the final `next`; or `first`, if the loop did not run."""

    node: Node
    first: Int
    next: Int
    last: Node

    @classmethod
    def of(cls, node: Node, first: Int, next: Int) -> Carried:
        return cls(node, first, next, twin(node))


@dataclass(frozen=True, eq=False)
class Loop:
    """Runs its body once, and again while `again`. `most` bounds the rounds of a `for` loop."""

    mask: Int
    carried: tuple[Carried, ...]
    body: tuple[Statement, ...]
    again: Int
    most: Int | None = None
    line: Line | None = None


@dataclass(frozen=True, eq=False)
class Threads:
    """For a program whose last two inputs are the ends of a slice of its iterations, and whose
    first output is how far it came.

    It may stop sooner, and may have done later slices meanwhile. It gives the outputs of each when
    it is asked for that slice's start. Two more results are where the next slice begins, which
    nothing else may pass, and whether it has run for so long that Ctrl-C may be waiting.
    """

    is_worth_it: Int  # to find out how long it takes
    most: int | None  # None for one a core
    lanes: int  # a slice is a multiple of so many iterations


@dataclass(frozen=True, eq=False)
class Lanes:
    """Runs a program, whose nodes are its own."""

    mask: Int
    program: Program
    arguments: tuple[Int, ...]
    results: tuple[Node, ...]
    is_inlined: bool  # so that what its guards share can leave the loop around
    threads: Threads | None = None


Statement: TypeAlias = Load | Store | Flag | Raise | Leave | Loop | Lanes


@dataclass(frozen=True, eq=False)
class Program:
    """With several lanes, the inputs and outputs are uniform, and so is every mask but that of a
    load or store whose place varies."""

    inputs: tuple[Node, ...]
    body: tuple[Statement, ...]
    outputs: tuple[Int, ...]
    lanes: int = 1


def from_start(index: Int, length: Int) -> Int:
    """An index that may count from the end, as one that does not."""
    return wrap(index + select(index < 0, length, 0), 64)


def offset_of(place: Element, axes: Iterable[int]) -> Int:
    """From the array's address, in bytes, along those axes."""
    array, indices = place.array, place.indices
    return wrap(sum(from_start(indices[n], array.shape[n]) * array.strides[n] for n in axes), 64)


def nested(body: Iterable[Statement]) -> Iterator[Statement]:
    """Every statement in order, a loop before its body."""
    for statement in body:
        yield statement
        if isinstance(statement, Loop):
            yield from nested(statement.body)


def nodes_in(*parts: object) -> list[Node]:
    """The nodes that statements, places or tuples name, however deep."""
    found: list[Node] = []
    pending = list(parts)
    while pending:
        part = pending.pop()
        if isinstance(part, Node):
            found.append(part)
        elif type(part) in (tuple, list):
            pending += part  # type: ignore[arg-type]
        elif is_dataclass(part):
            pending += _fields(part).values()
    return found


def mapped(part: T, change: Callable[[Node], Int]) -> T:
    """A statement, place or tuple, with each node that it names changed."""
    result: Any = part
    if isinstance(part, Node):
        result = change(part)
    elif type(part) is tuple:
        result = tuple(mapped(x, change) for x in result)
    elif is_dataclass(part) and not isinstance(part, type):
        result = replace(part, **{name: mapped(x, change) for name, x in _fields(part).items()})
    return result  # type: ignore[no-any-return]


def _fields(part: object) -> dict[str, Any]:
    if isinstance(part, Lanes):
        return {name: x for name, x in vars(part).items() if name != "program"}
    return vars(part)


def raises(program: Program) -> list[Raise]:
    """Its own, and those of the programs that it runs."""
    found: list[Raise] = []
    for x in nested(program.body):
        found += raises(x.program) if isinstance(x, Lanes) else [x] if isinstance(x, Raise) else []
    return list(dict.fromkeys(found))
