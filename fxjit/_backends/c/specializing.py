"""Rebuilds a function for arrays whose shapes are known.

Narrower leaves give narrower nodes, so tests on shapes and most checks of a loop's index vanish,
and new arrays get bounds. Only the blocks that can still be reached remain.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import Any, NamedTuple

from fxjit._backends.c.exact import Exact
from fxjit._ir.function import (
    Block,
    Call,
    Edge,
    Extent,
    Function,
    Header,
    Mark,
    New,
    Part,
    is_owner,
    line_of_node,
    passed_to_blocks,
)
from fxjit._ir.node import Int, Node, bounds, leaf, next_serial, same
from fxjit._ir.program import Load, Raise, mapped, nodes_in
from fxjit._passes.pruning import needed_for

Range = tuple[int, int]

_MOST_VERSIONS = 4  # of a helper, where its result's shape does not depend on it


class Specializer:
    def __init__(self) -> None:
        self.versions: dict[Function, dict[tuple[Range, ...], Function]] = {}
        self.sizing: Callable[[Function], set[Node]] = cache(self._sizing)

    def version(self, function: Function, ranges: Sequence[Range]) -> Function:
        """With a range for each input."""
        known, key = self.versions.setdefault(function, {}), tuple(ranges)
        widened: set[Node] = set()
        if function.remade and key not in known:
            function = function.remade(ranges)
        while key not in known:
            before = len(widened)
            version = _Rebuilder(self, function, key, widened).run()
            if len(widened) == before:
                known[key] = version
        return known[key]

    def callee(self, call: Call, arguments: Sequence[Int], sizes_an_array: bool) -> Function:
        """It is told of extents, and of the other arguments that may size an array."""
        function, sizing = call.function, self.sizing(call.function)

        def ranges(tells_extents: bool) -> tuple[Range, ...]:
            return tuple(
                bounds(
                    y if sizes_an_array or x in sizing or (tells_extents and _is_extent(x)) else x
                )
                for x, y in zip(function.inputs, arguments, strict=True)
            )

        known = self.versions.get(function, {})
        return self.version(function, ranges(ranges(True) in known or len(known) < _MOST_VERSIONS))

    def _sizing(self, function: Function) -> set[Node]:
        """The nodes on which the size of a new array, or of one that is returned, may depend."""
        inputs = set(function.inputs)
        roots: list[Int] = [x for x in nodes_in(function.outputs) if _is_extent(x)]
        roots += (x for x in nodes_in([x.shape for x in function.arrays]) if x not in inputs)
        sources = passed_to_blocks(function)
        for block in function.blocks:
            for x in block.body:
                if isinstance(x, New):
                    roots += nodes_in(x.size)
                elif isinstance(x, Call):
                    wanted = map(self.sizing(x.function).__contains__, x.function.inputs)
                    given = list(compress(x.arguments, wanted))
                    roots += nodes_in(given)
                    sources |= {y: list(x.arguments) for y in x.results if not _is_extent(y)}
        return needed_for(roots, sources)


def _is_extent(node: Node) -> bool:
    return isinstance(node.detail, Extent)


class _Arrival(NamedTuple):
    edge: Edge
    loop: int | None  # that it comes from


class _Rebuilder(Exact):
    """A loop is taken to leave extents as they were, unless they are in `widened`."""

    def __init__(
        self, owner: Specializer, function: Function, ranges: Sequence[Range], widened: set[Node]
    ) -> None:
        super().__init__()
        self.owner, self.function, self.widened = owner, function, widened
        self.inputs = tuple(map(self.narrowed, function.inputs, ranges))
        self.blocks: list[Block] = []
        self.marks: list[Mark] = []
        self.arrivals: dict[int, list[_Arrival]] = {0: []}
        self.loops: dict[int | None, int | None] = {None: None}  # each old one's new position

    def narrowed(self, node: Node, ends: Range) -> Node:
        """The leaf that takes its place."""
        new = leaf(node.detail, *ends)
        self.new[node] = new if new.low < new.high else new.low
        return new

    def before(self, node: Node) -> None:
        self.marks.append((next_serial(), line_of_node(self.function, node)))

    def run(self) -> Function:
        outputs: tuple[Int, ...] = (0,) * len(self.function.outputs)
        for position, old in enumerate(self.function.blocks):
            if position in self.arrivals:
                self.blocks.append(block := self.begun(position, old))
                if self.filled(block, old):
                    block.condition, block.returns = self(old.condition), old.returns
                    block.edges = tuple(self.edges(position, old, block))
                    outputs = tuple(map(self, self.function.outputs)) if old.returns else outputs
        self.marks.append((next_serial(), None))
        names = {self.new.get(x, x): name for x, name in [*self.function.names.items()][::-1]}
        return Function(
            self.function.name,
            self.inputs,
            tuple(self.blocks),
            outputs,
            marks=self.marks,
            names=names,
        )

    def begun(self, position: int, old: Block) -> Block:
        header, arrivals = old.header and self.header(old.header), self.arrivals[position]
        if old.header:
            self.loops[position] = len(self.blocks) if header else self.loops[old.header.outer]
        loop, parameters, kept = self.loops[old.loop], [], []
        for n, node in enumerate(old.parameters):
            given = [x.edge.arguments[n] for x in arrivals]
            ends = [end for x in given for end in bounds(x)]
            if header and (node in self.widened or not _is_extent(node)):
                ends = list(bounds(node))
            new = self.narrowed(node, (min(ends), max(ends)))
            stays = not (header or is_owner(node)) and all(x.loop == loop for x in arrivals)
            if stays and all(same(x, given[0]) for x in given):
                self.new[node] = given[0]
            kept.append(self.new[node] is new)
            parameters += [new] * kept[-1]
        for edge, _ in arrivals:
            edge.target, edge.arguments = len(self.blocks), tuple(compress(edge.arguments, kept))
        return Block(tuple(parameters), header=header, loop=loop, is_rare=old.is_rare)

    def header(self, old: Header) -> Header | None:
        """None if the loop never runs."""
        header = Header(old.line, self.loops[old.outer], count=self(old.count))
        if old.index is None:
            return header
        if (most := bounds(header.count)[1]) <= 0:
            return None
        return replace(header, index=self.narrowed(old.index, (0, most - 1)))

    def filled(self, block: Block, old: Block) -> bool:
        """False if it is sure to raise."""
        for statement in old.body:
            if not isinstance(statement, Part):
                new = self.statement(statement)
                if not same(getattr(new, "mask", 1), 0) or isinstance(new, Load):
                    block.body.append(new)
                if isinstance(new, Raise) and same(new.mask, 1):
                    return False
        return True

    def statement(self, old: Any) -> Any:
        match old:
            case Raise():
                return Raise(self(old.mask), old.error, old.line)
            case Call():
                arguments, sizing = (
                    tuple(map(self, old.arguments)),
                    self.owner.sizing(self.function),
                )
                sizes_an_array = any(x in sizing and not _is_extent(x) for x in old.results)
                callee = self.owner.callee(old, arguments, sizes_an_array)
                results = tuple(map(self.narrowed, old.results, map(bounds, callee.outputs)))
                return Call(callee, arguments, results, (), old.line)
            case Load():
                self.narrowed(old.node, bounds(old.node))
            case New():
                self.narrowed(old.address, bounds(old.address))
                self.narrowed(old.owner, bounds(old.owner))
        return mapped(old, self)

    def edges(self, position: int, old: Block, block: Block) -> Iterator[Edge]:
        ways = old.edges
        if old.header and old.header.index is not None:
            ways = ways if block.header else ways[1:]
        elif isinstance(block.condition, int):
            ways, block.condition = ways[:1] if block.condition else ways[1:], 1
        for way in ways:
            edge = Edge(way.target, tuple(map(self, way.arguments)), way.line)
            if way.target > position:
                self.arrivals.setdefault(way.target, []).append(_Arrival(edge, block.loop))
            else:
                self.come_round(edge)
            yield edge

    def come_round(self, edge: Edge) -> None:
        parameters = self.function.blocks[edge.target].parameters
        for node, (low, high) in zip(parameters, map(bounds, edge.arguments), strict=True):
            least, most = bounds(self.new[node])
            if not least <= low <= high <= most:
                self.widened.add(node)
        kept = (isinstance(self.new[x], Node) for x in parameters)
        edge.target = self.loops[edge.target] or 0
        edge.arguments = tuple(compress(edge.arguments, kept))
