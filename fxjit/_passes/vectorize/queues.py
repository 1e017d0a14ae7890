"""The program for a nest: its walk, work and ending, for one *batch* of outer iterations at a time.

If the work stores nothing, an error anywhere but in an ending drops the batch, and the loop as
written takes over from its start. Otherwise only the work can raise, and it does so in order.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from fxjit._ir.flow import Taint, defined_in
from fxjit._ir.lanes import MOST_LANES, room
from fxjit._ir.node import Int, Node, Op, backward_slice, bounds, held_bits, leaf
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import assume, conjuncts, minimum, select, wrap
from fxjit._ir.program import (
    INT64,
    Address,
    Array,
    Carried,
    Element,
    Item,
    Lanes,
    Leave,
    Load,
    Loop,
    Packed,
    Program,
    Raise,
    Statement,
    Store,
    mapped,
    nested,
    nodes_in,
)
from fxjit._passes.demands import width_for
from fxjit._passes.lowering import addressed
from fxjit._passes.vectorize import cost
from fxjit._passes.vectorize.addresses import tested
from fxjit._passes.vectorize.counters import changed
from fxjit._passes.vectorize.dependence import by_array
from fxjit._passes.vectorize.independence import OnError, Sharing, sharing
from fxjit._passes.vectorize.isolating import isolated
from fxjit._passes.vectorize.iterations import (
    MOST_ITERATIONS,
    Iterations,
    NotVectorizable,
    as_short,
    slope,
)
from fxjit._passes.vectorize.lanes import closed, lane_loop
from fxjit._passes.vectorize.nests import Level, Nest
from fxjit._passes.vectorize.overlap import are_separate
from fxjit._passes.vectorize.sparse import with_sparse_work

BATCH = 256  # outer iterations
PIECE = 256  # rounds of the innermost loop, between two looks at how full the queue is
FULL = 512  # entries
_MOST_COLUMNS = 12
_MOST_OUTER = 2**30  # iterations, so that lanes hold an index in 32 bits
_COUNTS = 2**31 - 1

Values = list[Int]


class _Part(NamedTuple):
    body: list[Statement]
    values: Values  # after it


class Queue:
    """Raises NotVectorizable if lanes cannot do the work."""

    def __init__(self, nest: Nest, register_lanes: int) -> None:
        self.nest, self.register_lanes = nest, register_lanes
        statements = list(nested(nest.outer.body))
        self.may_raise = any(isinstance(x, Raise) for x in statements)
        self.can_drop = not any(isinstance(x, Store) for x in nest.work)
        self.start = leaf("batch", 0, _MOST_OUTER)
        self.slot = leaf("slot", 0, BATCH - 1)  # of an outer iteration, in its batch
        index = nest.outer.index
        self.in_batch = Substitution({index: assume(self.start + self.slot, 0, index.high)})
        self.rooms: dict[Node, Int] = {}
        self.cells = {x: self._column(x.inner.node, BATCH) for x in nest.per_iteration}
        self.filled = leaf("entries", 0, FULL + PIECE)
        self.states = [leaf(x.node.detail, x.node.low, x.node.high) for x in nest.throughout]
        self.columns: dict[Node, Array] = {}
        work = self._work()
        if len(self.columns) > _MOST_COLUMNS:
            raise NotVectorizable("has too much to queue", nest.levels[-1].loop.line)
        own, given = isolated(work)
        self.shared = sharing(own, may_overlap=False)
        if self.shared.on_error is not OnError.HAND_OVER:
            raise NotVectorizable("cannot be queued", nest.levels[-1].loop.line)
        self.shared = with_sparse_work(self.shared, register_lanes)
        self.lanes = cost.lanes_for(self.shared.iterations, register_lanes, is_queue=True)
        body, outputs = self._lanes_then_plain(work, self.shared, given, self.lanes)
        self.drain = closed([self._padding(), *body], outputs, 1)

    def program(self, lasts: Sequence[Int], guard: Int, ends: tuple[Node, Node] | None) -> Program:
        """As `lane_loop` gives."""
        nest, outer = self.nest, self.nest.outer
        start, stop = ends or (0, MOST_ITERATIONS)
        limit = minimum(minimum(outer.count, _MOST_OUTER), stop)
        size = assume(minimum(limit - self.start, BATCH), 1, BATCH)
        throughout = [x.node for x in nest.throughout]
        walk = self._repeated(
            Loop(
                1, (Carried.of(self.slot, 0, self.slot + 1 & BATCH - 1),), (), self.slot + 1 < size
            ),
            [0, *throughout],
            lambda values: self._walk(nest.levels, values),
        )
        drained = self._drained(walk.values[0] > 0, walk.values)
        own = [x for x in outer.carried if x not in nest.throughout]
        ending = self._ending(size, own)
        nexts = zip([*nest.throughout, *own], [*drained.values[1:], *ending.values], strict=True)
        counter = Carried.of(
            self.start, minimum(start, _MOST_OUTER), minimum(self.start + size, _MOST_OUTER)
        )
        are_apart, tests = are_separate(outer, set(by_array(outer)))
        loop = Loop(
            guard & are_apart & (start < limit) & (outer.count <= _MOST_OUTER),
            (counter, *(replace(x, next=y) for x, y in nexts)),
            mapped((*walk.body, *drained.body, *ending.body), self.in_batch),
            counter.next < limit,
        )
        done = minimum(counter.last, limit)
        whole = mapped(((*tests, loop), tuple(lasts)), Substitution(self.rooms))
        return closed(whole[0], (done, *whole[1]), 1, ends or ())

    def _column(self, node: Node, length: int) -> Array:
        item = Item(width_for(held_bits(node)), node.low < 0)
        self.rooms[address := leaf("a column", *INT64)] = room((length + MOST_LANES) * item.size)
        return Array(str(node.detail), item, address, (length,), (item.size,), True, has_slack=True)

    def _padding(self) -> Lanes:
        """A lane with no entry gets the first, so that every node keeps to its range."""
        body: list[Statement] = []
        for x in self.columns.values():
            first, end = (
                leaf("an entry", *x.item.range),
                wrap(x.address + self.filled * x.item.size, 64),
            )
            body += (
                Load(1, Address(x.item, x.address, 0), first),
                Store(1, Packed(x.item, end, True), (first,)),
            )
        return called(closed(body, (), self.lanes), 1, is_inlined=True)[0]

    def _work(self) -> Iterations:
        """A loop over the entries."""
        nest, inner = self.nest, self.nest.levels[-1]
        entry = leaf("entry", 0, FULL + PIECE - 1)
        passed = Substitution(dict.fromkeys(nodes_in(conjuncts(nest.passes)), 1))
        body, variables = list(nest.work), [x.inner for x in nest.throughout.values()]
        for variable, cells in self.cells.items():
            x, place = variable.inner, Element(cells, (self.slot,))
            body.insert(0, Load(1, place, node := leaf(x.node.detail, *cells.item.range)))
            body.append(Store(changed(x)[0], place, (changed(x)[1],)))
            passed.new[x.node] = assume(node, x.node.low, x.node.high)
        carried = [
            Carried.of(x.node, y, x.next) for x, y in zip(variables, self.states, strict=True)
        ]
        work = Iterations(entry, self.filled, tuple(body), tuple(carried), {}, nest.outer.branches)
        work = mapped(mapped(work, passed), self.in_batch)
        loads, from_queue = list[Statement](), Substitution()
        for node in self._queued(work, inner):
            column = self.columns[node] = self._column(node, FULL + PIECE)
            loads.append(
                Load(1, Element(column, (entry,)), own := leaf("an entry", *column.item.range))
            )
            from_queue.new[node] = assume(own, node.low, node.high)
        work = mapped(work, from_queue)
        return replace(work, body=(*loads, *work.body))

    def _queued(self, work: Iterations, inner: Level) -> list[Node]:
        """The nodes that the walk gives the work. They are cheap, or it has them anyway."""
        nest = self.nest
        walk = [*(x for level in nest.levels for x in level.before), *nest.test]
        counters = [x.counter.node for x in nest.levels]
        is_walked = Taint([self.slot, *counters, *defined_in(walk)])
        is_late, moves = work.changes(), Taint([inner.counter.node, *defined_in(nest.test)])
        at_hand = {x for x in backward_slice([self.in_batch(nest.passes)]) if x.op == Op.WRAP}
        by_slot_alone = Taint([*counters, *defined_in(walk)])
        found, seen = list[Node](), set[Node]()
        pending = nodes_in(work.body, [x.next for x in work.carried])
        while pending:
            if (x := pending.pop()) in seen or not is_walked(x):
                continue
            seen.add(x)
            is_cheap = x in at_hand or slope(x, inner.counter.node, moves) is not None
            is_whole = is_cheap and by_slot_alone(x) and held_bits(x) <= 64 and not is_late(x)
            if is_whole or not x.operands:
                found.append(x)
            else:
                pending += nodes_in(x.operands)
        return sorted(found, key=lambda x: x.serial)

    def _walk(self, levels: Sequence[Level], values: Values) -> _Part:
        """`values` are how full the queue is, and the variables that last throughout."""
        level, *inner = levels
        body = self._plain(level.before)
        if level is self.nest.levels[0]:
            for x, cells in self.cells.items():
                body += addressed([Store(1, Element(cells, (self.slot,)), (x.outer.first,))])
        if inner:
            loop = replace(level.loop, carried=(level.counter,))
            part = self._repeated(loop, values, lambda values: self._walk(inner, values))
        else:
            assert level.loop.most is not None
            at, most = leaf("piece", 0, MOST_ITERATIONS), minimum(level.loop.most, MOST_ITERATIONS)
            counter = Carried.of(at, 0, minimum(at + PIECE, MOST_ITERATIONS))
            loop = Loop(level.loop.mask, (counter,), (), at + PIECE < most)
            part = self._repeated(loop, values, lambda values: self._piece(at, most, values))
        return _Part([*body, *part.body], part.values)

    def _piece(self, at: Node, most: Int, values: Values) -> _Part:
        nest, counter = self.nest, self.nest.levels[-1].counter.node
        drained = self._drained(values[0] > FULL, values)
        filled, n = leaf("entries", 0, _COUNTS), leaf("round", 0, PIECE - 1)
        stores = [Store(nest.passes, Element(y, (filled,)), (x,)) for x, y in self.columns.items()]
        appended = Carried.of(filled, drained.values[0], filled + nest.passes & _COUNTS)
        count = assume(minimum(most - at, PIECE), 1, PIECE)
        test = mapped(Iterations(n, count, (*nest.test, *stores), (appended,)), self.in_batch)
        test = mapped(test, Substitution({counter: assume(at + n, 0, counter.high)}))
        own, given = isolated(as_short(test))
        shared = sharing(own, may_overlap=False)
        body, (done, full) = self._lanes_then_plain(test, shared, given, 2 * self.register_lanes)
        values = [assume(full, 0, FULL + PIECE), *drained.values[1:]]
        call, (done, values[0]) = called(closed(body, (done, values[0]), 1), 1, is_inlined=True)
        return _Part([*drained.body, call, *self._dropped(done < count)], values)

    def _drained(self, mask: Int, values: Values) -> _Part:
        given = dict(zip([self.filled, *self.states], values, strict=True))
        call, (done, *lasts) = called(self.drain, mask, Substitution(given))
        after = [select(mask, x, y) for x, y in zip([0, *lasts], values, strict=True)]
        return _Part([call, *self._dropped(mask & (done < values[0]))], after)

    def _ending(self, size: Int, carried: Sequence[Carried]) -> _Part:
        loads, lasts = list[Statement](), dict[Node, Int]()
        for x, cells in self.cells.items():
            node = leaf(x.outer.node.detail, *cells.item.range)
            loads.append(Load(1, Element(cells, (self.slot,)), node))
            lasts[x.outer.last] = assume(node, x.outer.last.low, x.outer.last.high)
        own = tuple(
            Carried.of(leaf(x.node.detail, *bounds(x.node)), x.node, x.next) for x in carried
        )
        lasts |= {x.node: y.node for x, y in zip(carried, own, strict=True)}
        body = mapped((*loads, *self.nest.ending), new := Substitution(lasts))
        own = tuple(replace(x, next=new(x.next)) for x in own)
        counter = Carried.of(self.slot, 0, self.slot + 1 & BATCH - 1)
        loop = Loop(1, (counter, *own), tuple(addressed(body)), self.slot + 1 < size)
        program = closed([mapped(loop, self.in_batch)], [x.last for x in own], 1)
        call, values = called(program, 1, is_inlined=True)
        return _Part([call], values)

    def _lanes_then_plain(
        self, iterations: Iterations, shared: Sharing, given: dict[Node, Int], lanes: int
    ) -> tuple[list[Statement], Values]:
        """Gives how many iterations were done, and what they carried."""
        lasts = [x.last for x in iterations.carried]
        call, (done, *firsts) = called(
            lane_loop(shared, lanes, lasts), 1, Substitution(given), True
        )
        own, count = iterations, iterations.count
        n = leaf("round", 0, own.index.high + 1)
        carried = [Carried.of(x.node, y, x.next) for x, y in zip(own.carried, firsts, strict=True)]
        counter = Carried.of(n, minimum(done, n.high), minimum(n + 1, n.high))
        loop = Loop(done < count, (counter, *carried), tuple(self._plain(own.body)), n + 1 < count)
        loop = mapped(loop, Substitution({own.index: assume(n, 0, own.index.high)}))
        return [call, loop], [x.last for x in loop.carried]

    def _plain(self, body: Sequence[Statement]) -> list[Statement]:
        own = [Leave(x.mask) if isinstance(x, Raise) and self.can_drop else x for x in body]
        return tested(own) if self.may_raise else list(addressed(own))

    def _dropped(self, mask: Int) -> list[Statement]:
        return [Leave(mask)] if self.may_raise and self.can_drop else []

    def _repeated(self, loop: Loop, firsts: Values, body: Callable[[Values], _Part]) -> _Part:
        nodes = [leaf(x.detail, x.low, x.high) for x in (self.filled, *self.states)]
        part = body(list(nodes))
        carried = list(map(Carried.of, nodes, firsts, part.values))
        loop = replace(loop, carried=(*loop.carried, *carried), body=tuple(part.body))
        return _Part([loop], [x.last for x in carried])


def called(
    program: Program, mask: Int, given: Substitution | None = None, is_inlined: bool = False
) -> tuple[Lanes, Values]:
    results = tuple(
        leaf("a result", min(bounds(x)[0], 0), max(bounds(x)[1], 1)) for x in program.outputs
    )
    arguments = tuple(map(given or Substitution(), program.inputs))
    return Lanes(mask, program, arguments, results, is_inlined), list(results)
