"""Gathers the statements and blocks of the code that is running on nodes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol

from fxjit._ir.function import Block, Edge, Header, Mark
from fxjit._ir.node import Int, Node, bounds, leaf, same
from fxjit._ir.program import Array, Element, Error, Flag, Line, Load, Place, Raise, Store
from fxjit._settings import CHECKS_OVERFLOW, Checks

Arrival = tuple[Edge, Sequence[Int]]  # with what it brings


class Watcher(Protocol):
    """Where a profile or a proof hooks into compiling."""

    def observe(self, recorder: "Recorder", call: Any, raws: Sequence[Int]) -> Any:
        """Records more statements for an operation on values."""

    def of_arrays(self, line: Line | None, run: Callable[..., Any]) -> Callable[..., Any]:
        """What Python is to run, before compiled code does what `run` would."""

    def spend(self, recorder: "Recorder", rounds: Int) -> None:
        """Is told of work that is about to be done."""


class Recorder:
    """Each statement gets the `mask` and the `line` of the moment."""

    def __init__(self) -> None:
        self.blocks = [Block()]
        self.loop: int | None = None  # of the blocks to come
        self.made: set[Int] = set()  # the owner of each `New`
        self.resized: list[tuple[Any, Int]] = []  # the layout and address of each `List` that was
        self.mask: Int = 1
        self.line: Line | None = None
        self.checks = Checks(CHECKS_OVERFLOW, indices=False)
        self.stands_alone = False  # whether the code must do without Python, as exported code does
        self.marks: list[Mark] = []
        self.names: dict[Any, str] = {}  # as a `Function` has them
        self.watcher: Watcher | None = None
        # If set, it makes each error in full, from these operands.
        self.explanation: tuple[Callable[..., Any], tuple[Int, ...]] | None = None

    @property
    def body(self) -> list[Any]:
        """Of the block at hand."""
        return self.blocks[-1].body

    def add(self, statement: Any) -> None:
        if not same(getattr(statement, "mask", 1), 0):
            self.body.append(statement)

    def raise_if(self, condition: Int, error: Error | None, *operands: Int) -> None:
        if error and self.explanation:
            make, operands = self.explanation
            error = error._replace(make=make)
        self.add(Raise(self.mask & condition, error, self.line, operands))

    def spend(self, rounds: Int) -> None:
        if self.watcher:
            self.watcher.spend(self, rounds)

    def flag_if(self, condition: Int) -> None:
        self.add(Flag(self.mask & condition))

    def item(self, array: Array, indices: tuple[Int, ...]) -> Int:
        node = leaf(array.name, *array.item.range)
        self.body.append(Load(self.mask, Element(array, indices), node, self.line))
        return node != 0 if array.holds_bools else node

    def store(self, place: Place, value: Int) -> None:
        self.add(Store(self.mask, place, (value,), self.line))

    def jump(self) -> Edge:
        """Ends the block at hand, as `branch` does. The edge is aimed later."""
        self.blocks[-1].edges = (edge := Edge(line=self.line),)
        return edge

    def branch(self, condition: Int) -> tuple[Edge, Edge]:
        edges = Edge(line=self.line), Edge(line=self.line)
        self.blocks[-1].condition, self.blocks[-1].edges = condition, edges
        return edges

    def begin(self, arrivals: Sequence[Arrival], parameters: Sequence[Node] = ()) -> int:
        """A new block, and its position."""
        self.blocks.append(Block(tuple(parameters), loop=self.loop))
        for arrival in arrivals:
            aim(arrival, len(self.blocks) - 1)
        return len(self.blocks) - 1

    def join(self, arrivals: Sequence[Arrival], models: Sequence[Node | None] = ()) -> list[Int]:
        """Goes on where these edges meet, with what they bring. A value that has a model comes as
        that parameter, even if all bring the same."""
        columns = list(zip(*(values for _, values in arrivals), strict=True))
        own = {n: x for n, x in enumerate(models) if x is not None}
        for n, column in enumerate(columns):
            if n not in own and not all(same(x, column[0]) for x in column):
                own[n] = _holding(column)
        last, edges = self.blocks[-1], tuple(edge for edge, _ in arrivals)
        if not own and len(edges) == 1 and (last.edges, last.loop) == (edges, self.loop):
            last.edges = ()
        else:
            self.begin([(edge, [xs[n] for n in own]) for edge, xs in arrivals], list(own.values()))
        return [own.get(n, column[0]) for n, column in enumerate(columns)]

    def begin_loop(self, header: Header, parameters: Sequence[Node], firsts: Sequence[Int]) -> int:
        self.loop = position = len(self.blocks)
        self.blocks[self.begin([(self.jump(), firsts)], parameters)].header = header
        return position


def aim(arrival: Arrival, target: int) -> None:
    edge, values = arrival
    edge.target, edge.arguments = target, tuple(values)


def _holding(values: Sequence[Int]) -> Node:
    ends = [end for x in values for end in bounds(x)]
    return leaf("a value", min(ends), max(ends))


# While there is one, a fault is recorded and not acted on.
current: ContextVar[Recorder | None] = ContextVar("recorder", default=None)


@contextmanager
def recording() -> Iterator[Recorder]:
    recorder = Recorder()
    token = current.set(recorder)
    try:
        yield recorder
    finally:
        current.reset(token)


def checks_overflow() -> bool:
    recorder = current.get()
    return recorder.checks.overflow if recorder else CHECKS_OVERFLOW


def active() -> Recorder:
    recorder = current.get()
    assert recorder is not None
    return recorder
