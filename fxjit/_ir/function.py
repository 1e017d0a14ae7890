"""A whole function: blocks of statements, joined by edges.

A node belongs to no block. It can be used wherever the leaves that it is made from have their
values. What a loop has computed leaves it only as the argument of an edge.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, TypeAlias

from fxjit._ir.node import Int, Node, leaf
from fxjit._ir.program import Array, Flag, Item, Lanes, Line, Load, Raise, Store, nodes_in

Mark: TypeAlias = tuple[int, Line | None]  # nodes from this serial number on come from that line

_OWNER = "<owner>"


class Extent(str):
    """The name of a leaf that is an array's length or stride."""


def new_owner() -> Node:
    """A handle that keeps the memory of an array alive. It is 0 where nothing needs to."""
    return leaf(_OWNER, -(2**63), 2**63 - 1)


def is_owner(x: Int) -> bool:
    return isinstance(x, Node) and x.detail is _OWNER


@dataclass(frozen=True, eq=False)
class New:
    """Makes room for `size` bytes, or raises a MemoryError."""

    address: Node
    owner: Node
    size: Int
    item: Item
    is_zeroed: bool
    line: Line | None
    columns: tuple[tuple[int, Item, int], ...] = ()  # of a struct: each one's offset and length


@dataclass(frozen=True, eq=False)
class Release:
    """Nothing more is done through this owner, until it gets another value."""

    owner: Node


@dataclass(frozen=True, eq=False)
class Part:
    """Does nothing, but tells that `array` is a view of `parent`.

    Its first element is the parent's at `starts`. `axes` has for each of its own axes the parent's
    that it runs along, or None for a new one, and by what step, or None if it is the whole of
    that. On the other axes a start may count from the end.
    """

    array: Array
    parent: Array
    starts: tuple[Int, ...]
    axes: tuple[tuple[int | None, Int | None], ...]


@dataclass(frozen=True, eq=False)
class Call:
    """`arrays` are the caller's for those of the function."""

    function: Function
    arguments: tuple[Int, ...]
    results: tuple[Node, ...]
    arrays: tuple[Array, ...]
    line: Line | None


@dataclass(frozen=True, eq=False)
class HostCall:
    """Python runs `function(*operands)`, and the error that this may return is raised."""

    mask: Int
    function: Callable[..., BaseException | None]
    operands: tuple[Int, ...]  # int64s
    line: Line | None


@dataclass(frozen=True, eq=False)
class Pick:
    """Chooses which of a loop's plans does its iterations from `at` on, and how far. Any choice
    gives the same bits. The results are the plan, where it stops, and whether it is being timed;
    if so, the loop ends with one more `Pick`, whose `count` is as far as it came."""

    mask: Int
    loop: int  # tells it from the function's other loops
    threads: tuple[int | None, ...]  # the most for each plan; None for one a core
    fewest: int  # iterations in a sample
    shortest: int  # count that is worth timing. Below it the last plan, as written, has no rival
    at: Int
    count: Int
    results: tuple[Node, ...]


Instruction: TypeAlias = (
    Load | Store | Flag | Raise | New | Release | Part | Call | HostCall | Lanes | Pick
)


@dataclass(eq=False)
class Edge:
    """To a block, by its position, with a value for each of its parameters."""

    target: int = -1
    arguments: tuple[Int, ...] = ()
    line: Line | None = None


@dataclass(frozen=True, eq=False)
class Header:
    """Marks the first block of a loop, to which one edge leads from outside.

    With an `index` the loop is counted. The index is `start` on that edge and gains 1 on any
    other. The block takes its first edge while the index is below `count`, and has no statements.
    """

    line: Line | None
    outer: int | None  # the first block of the loop around
    index: Node | None = None
    count: Int = 0
    start: Int = 0
    is_written: bool = False  # by the user, and not part of an operation on arrays
    is_independent: bool = False  # no iteration touches what another writes
    is_crowded: bool = False  # it holds so many nodes at once that few lanes are quickest
    is_over_tuple: bool = False
    is_short: bool = False  # it is expected to do no more than a few rounds
    lines: Mapping[Node, Line] = field(default_factory=dict)  # where each parameter is set
    statement: Any = None  # of the syntax tree


@dataclass(eq=False)
class Block:
    """Of two edges, the first is taken if `condition`. With none it `returns`, or has raised."""

    parameters: tuple[Node, ...] = ()
    body: list[Instruction] = field(default_factory=list)
    condition: Int = 1
    edges: tuple[Edge, ...] = ()
    returns: bool = False
    header: Header | None = None
    loop: int | None = None  # the first block of the innermost loop that it is in
    is_rare: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Function:
    """Only the edge that closes a loop leads to an earlier block, and at most one block returns."""

    name: str
    inputs: tuple[Node, ...]
    blocks: tuple[Block, ...]
    outputs: tuple[Int, ...]
    arrays: tuple[Array, ...] = ()  # among the inputs, and then among the outputs
    threads: int | None = 1  # the most that a loop may have
    keeps_order: bool = False  # whether all that comes before an error must be done, and no more
    external: Any = None  # for one without blocks: what a back end or an analysis does instead
    origin: str = ""  # tells it from others of its name, in a cache
    marks: Sequence[Mark] = ()  # of code that stands alone, as are the next two
    # The user's names: for a node, or for a constant on a line.
    names: Mapping[Any, str] = field(default_factory=dict)
    # From a range for each input, it gives a better function for those.
    remade: Callable[[Sequence[tuple[int, int]]], Function] | None = None

    def __repr__(self) -> str:
        return self.name


def line_of_node(function: Function, node: Node) -> Line | None:
    place = bisect_right(function.marks, node.serial, key=itemgetter(0))
    return function.marks[place - 1][1] if place else None


def uses(statement: Any) -> list[Node]:
    """The nodes that must have their values for it to run."""
    match statement:
        case Load():
            return nodes_in(statement.mask, statement.place)
        case New():
            return nodes_in(statement.size)
        case Call():
            return nodes_in(statement.arguments)
        case Lanes():
            return nodes_in(statement.mask, statement.arguments, statement.threads)
        case Pick():
            return nodes_in(statement.mask, statement.at, statement.count)
        case Part() | Release():
            return []
    return nodes_in(statement)


def defines(statement: Any) -> Sequence[Node]:
    match statement:
        case Load():
            return (statement.node,)
        case New():
            return statement.address, statement.owner
        case Call() | Lanes() | Pick():
            return statement.results
    return ()


def passed_to_blocks(function: Function) -> dict[Node, list[Int]]:
    """For each parameter of a block, what the edges bring."""
    found: dict[Node, list[Int]] = {}
    for edge in (x for block in function.blocks for x in block.edges):
        for node, x in zip(function.blocks[edge.target].parameters, edge.arguments, strict=True):
            found.setdefault(node, []).append(x)
    return found


def leaves_of(block: Block) -> list[Node]:
    """Those that get their values in it."""
    index = [block.header.index] if block.header and block.header.index is not None else []
    return [*block.parameters, *index, *(x for y in block.body for x in defines(y))]


def ending(function: Function, block: Block) -> list[Node]:
    """The nodes that it takes to leave the block."""
    count = block.header.count if block.header else 0
    given = function.outputs if block.returns else [x.arguments for x in block.edges]
    return nodes_in(block.condition, count, given)
