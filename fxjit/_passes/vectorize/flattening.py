"""One iteration of a function's loop, with masks and selects in place of branches and calls."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from fxjit._ir.function import Call, Edge, Function, Header, HostCall, New, Part, is_owner
from fxjit._ir.graph import Graph
from fxjit._ir.lanes import room
from fxjit._ir.linear import cancelled
from fxjit._ir.node import Int, Node, bounds, held_bits, leaf, same, twin
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import wrap
from fxjit._ir.program import (
    MOST_OPERANDS,
    Address,
    Array,
    Carried,
    Element,
    Leave,
    Line,
    Load,
    Loop,
    Raise,
    Store,
    from_start,
    mapped,
)
from fxjit._passes.vectorize.cells import without_new_arrays
from fxjit._passes.vectorize.iterations import MOST_ITERATIONS, Iterations, NotVectorizable
from fxjit._passes.vectorize.regions import Region, Ways

_RETURN = -1  # as a target
_MOST_UNROLLED = 4  # rounds of one loop
_MOST_COPIES = 32  # of the innermost of several
_MOST_BLOCKS = 400
_MOST_NODES = 6000

Locate = Callable[[Sequence[Int]], Element]


class Flattened(NamedTuple):
    iterations: Iterations  # whose origin, count and first values are new leaves
    callees: list[Function]


def flattened(
    function: Function, graph: Graph, position: int, keeps_nests: bool = False
) -> Flattened:
    """For a counted loop. It carries the parameters of its first block. With `keeps_nests`, a
    short loop around another is not unrolled."""
    block, header = function.blocks[position], _header(function, position)
    assert header.index is not None
    index = leaf("iteration", 0, min(header.index.high, MOST_ITERATIONS - 1))
    shared = _Shared(header.line, header.is_written, keeps_nests)
    walker = _Walker(function, graph, shared, {header.index: index})
    walker.only = graph.loops[position]
    walker.check_carried(position)
    region = walker.round(position)
    if not region.arrivals.get(position):
        raise NotVectorizable("begins a loop that never goes round again", header.line)
    nodes, count = block.parameters, leaf("count", 0, index.high + 1)
    carried = tuple(map(Carried.of, nodes, map(twin, nodes), region.arguments_at(position)))
    iterations = Iterations(index, count, tuple(shared.body), carried, header.lines, twin(index))
    return Flattened(without_new_arrays(iterations, shared.made), shared.callees)


def _header(function: Function, position: int) -> Header:
    header = function.blocks[position].header
    assert header
    return header


@dataclass
class _Shared:
    """What the functions that one loop calls have in common."""

    line: Line | None
    is_written: bool
    keeps_nests: bool
    body: list[Any] = field(default_factory=list)
    mask: Int = 1
    callees: list[Function] = field(default_factory=list)
    made: dict[Node, New] = field(default_factory=dict)  # by their addresses
    blocks: int = 0
    nodes: int = 0
    copies: int = 1

    def add(self, statement: Any) -> None:
        statement = replace(statement, mask=self.mask & statement.mask)
        if isinstance(statement, Load) or not same(statement.mask, 0):
            self.body.append(statement)

    def count(self, blocks: int = 0, nodes: int = 0) -> None:
        self.blocks, self.nodes = self.blocks + blocks, self.nodes + nodes
        if self.blocks > _MOST_BLOCKS or self.nodes > _MOST_NODES:
            raise NotVectorizable("begins a body too long for lanes, with its helpers", self.line)


class _Copy(Substitution):
    """The nodes of one call, or of one round of a loop."""

    def __init__(self, new: dict[Node, Int], shared: _Shared) -> None:
        super().__init__(new)
        self.shared = shared

    def revise(self, x: Int) -> Int:
        self.shared.count(nodes=1)
        return cancelled(x)


class _Walker:
    """Runs the blocks of one call of one function."""

    def __init__(
        self, function: Function, graph: Graph, shared: _Shared, given: dict[Node, Int]
    ) -> None:
        self.function, self.graph, self.shared = function, graph, shared
        self.new = _Copy(given, shared)
        self.views: dict[Array, Locate] = {}  # those that are made inside the loop
        self.only: Collection[int] | None = None  # the loop's blocks, if they are this function's

    def define(self, leaves: Iterable[Node], values: Iterable[Int]) -> None:
        self.new.new.update(zip(leaves, values, strict=True))

    def region(self, entry: int, ways: Ways, members: Iterable[int]) -> Region:
        region, outer = Region(entry, ways), self.shared.mask
        for position in sorted(members):
            if position != entry and position in region.arrivals:
                self.shared.mask = outer & region.comes_to(position)
                arguments, block = region.arguments_at(position), self.function.blocks[position]
                if not block.header:
                    self.define(block.parameters, arguments)
                ways = self.loop(position, arguments) if block.header else self.block(position)
                region.add(position, ways)
        self.shared.mask = outer
        return region

    def round(self, position: int) -> Region:
        """Of a loop whose parameters and index are defined."""
        if _header(self.function, position).index is None:
            ways = self.block(position)
        else:
            ways = self.ways([(1, self.function.blocks[position].edges[0])])
        return self.region(position, ways, self.graph.loops[position])

    def block(self, position: int) -> Ways:
        block = self.function.blocks[position]
        self.shared.count(blocks=1)
        for statement in block.body:
            self.statement(statement)
        if block.returns:
            return [(1, Edge(_RETURN, tuple(map(self.new, self.function.outputs))))]
        test = self.new(block.condition)
        return self.ways(zip((test, test ^ 1), block.edges, strict=False))

    def ways(self, edges: Iterable[tuple[Int, Edge]]) -> Ways:
        """A lane that leaves is not heard of again, so nothing after needs a mask for it."""
        found = []
        for test, edge in edges:
            target = self.function.blocks[edge.target]
            line = next((x.line for x in target.body if hasattr(x, "line")), self.shared.line)
            if target.is_rare:
                match target.body:
                    case [Raise(mask=int(), operands=()) as error]:
                        self.shared.add(replace(error, mask=test))
                    case _:
                        self.shared.add(Raise(test, None, line))
            elif self.only is not None and edge.target not in self.only:
                self.shared.add(Leave(test, edge.line or line))
            elif not same(test, 0):
                found.append((test, Edge(edge.target, tuple(map(self.new, edge.arguments)))))
        return found

    def statement(self, statement: Any) -> None:
        match statement:
            case Load():
                node = twin(statement.node)
                self.define([statement.node], [node])
                self.access(statement, node=node)
            case Store():
                self.access(statement, values=tuple(map(self.new, statement.values)))
            case Part():
                starts, axes = mapped((statement.starts, statement.axes), self.new)
                shape = tuple(map(self.new, statement.array.shape))
                parent = self.locator(statement.parent)
                self.views[statement.array] = partial(_in_parent, parent, starts, axes, shape)
            case Call():
                self.call(statement)
            case New() if isinstance(size := self.new(statement.size), int):
                self.shared.made[address := room(size)] = statement
                self.define([statement.address, statement.owner], [address, 0])
                self.shared.add(Store(1, Address(statement.item, address, 0), (0,)))
            case New():
                raise NotVectorizable("makes a new array", statement.line)
            case HostCall():
                prints = getattr(statement.function, "function", None) is print
                raise NotVectorizable(
                    "prints" if prints else "works on whole arrays", statement.line
                )
            case Raise() if len(statement.operands) > MOST_OPERANDS:
                self.shared.add(Raise(self.new(statement.mask), None, statement.line))
            case _:
                self.shared.add(mapped(statement, self.new))

    def access(self, access: Any, **changes: Any) -> None:
        place = self.locator(access.place.array)(tuple(map(self.new, access.place.indices)))
        self.shared.add(replace(access, mask=self.new(access.mask), place=place, **changes))

    def locator(self, array: Array) -> Locate:
        if array in self.views:
            return self.views[array]
        own = mapped(replace(array, owner=0), self.new)
        return lambda indices: Element(own, tuple(indices))

    def call(self, call: Call) -> None:
        function, arguments = call.function, map(self.new, call.arguments)
        given = dict(zip(function.inputs, arguments, strict=True))
        callee = _Walker(function, Graph(function.blocks), self.shared, given)
        pairs = list(zip(function.arrays, call.arrays, strict=True))
        made = [pair for pair in pairs if pair[1].address in set(call.results)]
        callee.views = {own: self.locator(x) for own, x in pairs[: len(pairs) - len(made)]}
        self.shared.callees.append(function)
        region = callee.region(0, callee.block(0), range(len(function.blocks)))
        returns = _RETURN in region.arrivals
        self.define(
            call.results, region.arguments_at(_RETURN) if returns else [x.low for x in call.results]
        )
        self.views |= {x: callee.views[own] for own, x in made if own in callee.views}

    def check_carried(self, position: int) -> None:
        header = _header(self.function, position)
        for node in self.function.blocks[position].parameters:
            if is_owner(node):
                line = header.lines.get(node, header.line)
                raise NotVectorizable(
                    "grows a list, or makes or chooses an array inside the loop", line
                )
            if held_bits(node) > 64:
                raise NotVectorizable("works on whole arrays", header.line)

    def loop(self, position: int, firsts: list[Int]) -> Ways:
        header, outer = _header(self.function, position), self.new
        self.check_carried(position)
        count = self.new(header.count)
        if header.index is not None and isinstance(count, int):
            is_short = count <= _MOST_UNROLLED and count * self.shared.copies <= _MOST_COPIES
            is_around = any(x.header and x.header.outer == position for x in self.function.blocks)
            if (header.is_over_tuple or is_short) and not (is_around and self.shared.keeps_nests):
                return self.unrolled(position, firsts, count)
        if header.index is not None and not header.is_written and self.shared.is_written:
            body = [x for n in self.graph.loops[position] for x in self.function.blocks[n].body]
            if not header.is_independent or any(isinstance(x, Store) for x in body):
                raise NotVectorizable("works on whole arrays", header.line)
        self.new = _Copy(outer.new, self.shared)
        ways = self.rounds(position, firsts, count)
        self.new = outer
        return ways

    def unrolled(self, position: int, values: list[Int], count: int) -> Ways:
        block, header, shared = (
            self.function.blocks[position],
            _header(self.function, position),
            self.shared,
        )
        assert header.index is not None
        outer, mask, copies, ways = self.new, shared.mask, shared.copies, []
        shared.copies *= max(count, 1)
        for n in range(count + 1):
            self.new = _Copy(outer.new, shared)
            self.define([header.index, *block.parameters], [min(n, header.index.high), *values])
            if n == count:
                ways += self.ways([(1, block.edges[1])])
                break
            region = self.round(position)
            for target in region.exits():
                edge = Edge(target, tuple(region.arguments_at(target)))
                ways.append((region.comes_to(target), edge))
            shared.mask &= region.comes_to(position)
            if same(shared.mask, 0):
                break
            values = region.arguments_at(position)
        self.new, shared.mask, shared.copies = outer, mask, copies
        return ways

    def rounds(self, position: int, firsts: list[Int], count: Int) -> Ways:
        block, header, shared = (
            self.function.blocks[position],
            _header(self.function, position),
            self.shared,
        )
        outer, body, mask, index = self.new.new.copy(), shared.body, shared.mask, header.index
        shared.body, shared.mask = [], 1
        nodes = list(map(twin, block.parameters))
        self.define(block.parameters, nodes)
        if index is not None:
            self.define(
                [index], [n := leaf("round", 0, min(index.high, max(bounds(count)[1] - 1, 1)))]
            )
        region = self.round(position)
        again = region.comes_to(position)
        nexts = region.arguments_at(position) if position in region.arrivals else nodes
        own = list(map(Carried.of, nodes, firsts, nexts))
        carried, ways = list(own), list[tuple[Int, Edge]]()
        for target in region.exits():
            carried.append(is_taken := Carried.of(leaf("exit", 0, 1), 0, region.comes_to(target)))
            parameters = self.function.blocks[target].parameters
            left = list(map(partial(_exported, own), parameters, region.arguments_at(target)))
            carried += left
            ways.append((is_taken.last, Edge(target, tuple(x.last for x in left))))
        loop = Loop(1, tuple(carried), tuple(shared.body), again, None, header.line)
        if index is not None:
            carried.append(Carried.of(n, 0, n + 1))
            loop = replace(
                loop,
                mask=count > 0,
                carried=tuple(carried),
                again=again & (n + 1 < count),
                most=count,
            )
        shared.body, shared.mask = body, mask
        shared.add(loop)
        if index is not None:
            for taken, _ in ways:
                shared.mask &= taken ^ 1
            self.new = _Copy(outer, shared)
            self.define(block.parameters, (x.last for x in own))
            ways += self.ways([(1, block.edges[1])])
            shared.mask = mask
        return ways


def _exported(carried: Sequence[Carried], parameter: Node, value: Int) -> Carried:
    """Any first value would do. That of the same variable lets a sum be seen as one."""
    name = parameter.detail, parameter.low, parameter.high
    firsts = (x.first for x in carried if (x.node.detail, x.node.low, x.node.high) == name)
    return Carried.of(
        twin(parameter), next(firsts, max(parameter.low, min(parameter.high, 0))), value
    )


def _in_parent(
    locate: Locate, starts: Sequence[Int], axes: Any, shape: Sequence[Int], indices: Sequence[Int]
) -> Element:
    found = list(starts)
    for (axis, step), length, index in zip(axes, shape, indices, strict=True):
        if axis is not None:
            is_whole = step is None
            found[axis] = (
                index if is_whole else wrap(starts[axis] + from_start(index, length) * step, 64)
            )
    return locate(found)
