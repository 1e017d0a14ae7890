"""The program for a nest: its walk, work and ending, for one *batch* of outer iterations at a time.

The walk changes nothing, so it just stops before an outer iteration that fails, or does not fit in
the queue. An error in the work drops the batch, if the work can be done again; and else is raised,
since all that comes before it has been done.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fxjit._ir.flow import Taint, defined_in
from fxjit._ir.lanes import MOST_LANES, room
from fxjit._ir.node import Int, Node, Op, backward_slice, bounds, held_bits, leaf, twin
from fxjit._ir.operations import Substitution
from fxjit._ir.primitives import assume, clip, conjuncts, maximum, minimum, outside, select, wrap
from fxjit._ir.program import (
    INT64,
    Address,
    Array,
    Carried,
    Element,
    Error,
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
    nodes_in,
)
from fxjit._passes.demands import width_for
from fxjit._passes.lowering import addressed
from fxjit._passes.vectorize import cost
from fxjit._passes.vectorize.counters import changed
from fxjit._passes.vectorize.independence import sharing
from fxjit._passes.vectorize.isolating import isolated
from fxjit._passes.vectorize.iterations import Iterations, NotVectorizable, element, slope
from fxjit._passes.vectorize.lanes import closed, lane_loop
from fxjit._passes.vectorize.nests import Level, Nest
from fxjit._passes.vectorize.overlap import are_separate

BATCH = 256  # outer iterations
CAPACITY = 1024  # entries. A batch ends once it has filled half
_MOST_COLUMNS = 12
_MOST_SHORT = 2**30  # iterations or rounds, so that lanes hold an index in 32 bits
_DROPPED = Error(OverflowError, ())  # stands for any, and is never raised

Values = list[Int]


class Queue:
    """Raises NotVectorizable if lanes cannot do the work."""

    def __init__(self, nest: Nest, register_lanes: int) -> None:
        self.nest, self.register_lanes = nest, register_lanes
        self.start = leaf("batch", 0, _MOST_SHORT)
        self.slot = leaf("slot", 0, BATCH - 1)  # of an outer iteration, in its batch
        index = nest.outer.index
        self.in_batch = Substitution({index: assume(self.start + self.slot, 0, index.high)})
        self.rooms: dict[Node, Int] = {}
        self.cells = {x: self._column(x.inner.node, BATCH) for x in nest.per_iteration}
        self.filled, self.states = (
            leaf("entries", 0, CAPACITY),
            [twin(x.node) for x in nest.throughout],
        )
        self.columns: dict[Node, Array] = {}
        self.work = self._work()
        own, self.given = isolated(self.work)
        self.shared = sharing(own, may_overlap=False)
        if len(self.columns) > _MOST_COLUMNS or self.shared.retires:
            raise NotVectorizable("cannot be queued", nest.levels[-1].loop.line)
        self.lanes = cost.lanes_for(self.shared.iterations, register_lanes)

    def program(self, guard: Int, ends: tuple[Node, Node] | None) -> Program:
        """As `lane_loop` gives."""
        nest, outer = self.nest, self.nest.outer
        start, stop = ends or (outer.origin, _MOST_SHORT)
        limit = minimum(minimum(nest.count, _MOST_SHORT), stop)
        walk, (size, filled) = _called(self._walk(limit), 1)
        drain, (is_whole, *states) = self._drained(filled, [x.node for x in nest.throughout])
        own = [x for x in outer.carried if x not in nest.throughout]
        ending, lasts = self._ending(size, own)
        nexts = zip([*nest.throughout, *own], [*states, *lasts], strict=True)
        counter = Carried.of(
            self.start, minimum(start, _MOST_SHORT), minimum(self.start + size, _MOST_SHORT)
        )
        are_apart, tests = are_separate(outer, set(outer.by_array()))
        loop = Loop(
            guard & are_apart & (start < limit),
            (counter, *(replace(x, next=y) for x, y in nexts)),
            (walk, Leave(size == 0), drain, Leave(is_whole ^ 1), ending),
            counter.next < limit,
        )
        outputs = maximum(counter.last, start), 1, *(x.last for x in outer.carried)
        return closed(mapped((*tests, loop), Substitution(self.rooms)), outputs, 1, ends or ())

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
        return _called(closed(body, (), self.lanes), 1)[0]

    def _work(self) -> Iterations:
        """A loop over the entries."""
        nest, inner = self.nest, self.nest.levels[-1]
        entry = leaf("entry", 0, CAPACITY - 1)
        passed = Substitution(dict.fromkeys(nodes_in(conjuncts(nest.passes)), 1))
        body, variables = list(nest.work), [x.inner for x in nest.throughout.values()]
        if nest.is_repeatable():
            body = [Raise(x.mask, _DROPPED) if isinstance(x, Raise) else x for x in body]
        for variable, cells in self.cells.items():
            x, place = variable.inner, Element(cells, (self.slot,))
            body.insert(0, Load(1, place, node := leaf(x.node.detail, *cells.item.range)))
            body.append(Store(changed(x)[0], place, (changed(x)[1],)))
            passed.new[x.node] = clip(node, x.node.low, x.node.high)
        carried = [
            Carried.of(x.node, y, x.next) for x, y in zip(variables, self.states, strict=True)
        ]
        work = Iterations(entry, self.filled, tuple(body), tuple(carried))
        work = mapped(mapped(work, passed), self.in_batch)
        loads, from_queue = list[Statement](), Substitution()
        for node in self._queued(work, inner):
            column = self.columns[node] = self._column(node, CAPACITY)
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

    def _walk(self, limit: Int) -> Program:
        """Gives how many outer iterations it has queued, and their entries."""
        size, filled = leaf("slots", 0, BATCH), twin(self.filled)
        body, more = self._level(self.nest.levels, filled)
        for x, cells in self.cells.items():
            body += addressed([Store(1, Element(cells, (self.slot,)), (x.outer.first,))])
        carried = Carried.of(size, 0, minimum(size + 1, BATCH)), Carried.of(filled, 0, more)
        again = (size + 1 < minimum(limit - self.start, BATCH)) & (more < CAPACITY // 2)
        loop = mapped(Loop(1, carried, tuple(body), again), self.in_batch)
        loop = mapped(loop, Substitution({self.slot: assume(size, 0, BATCH - 1)}))
        return closed([loop], [x.last for x in carried], 1)

    def _level(self, levels: Sequence[Level], filled: Int) -> tuple[list[Statement], Int]:
        """Also gives how full the queue is afterwards."""
        (level, *inner), before = levels, list(_ahead(levels[0].before))
        if inner:
            body, more = self._level(inner, node := twin(self.filled))
            entries = Carried.of(node, filled, more)
            loop = replace(level.loop, carried=(level.counter, entries), body=tuple(body))
            return [*before, loop], entries.last
        nest, most = self.nest, level.loop.most
        assert most is not None
        n, node = leaf("round", 0, _MOST_SHORT - 1), leaf("entries", 0, 2**31 - 1)
        stores = [Store(nest.passes, Element(y, (node,)), (x,)) for x, y in self.columns.items()]
        count = Carried.of(node, filled, node + nest.passes & node.high)
        test = Iterations(n, clip(most, 0, _MOST_SHORT), (*nest.test, *stores), (count,))
        counter = level.counter.node
        test = mapped(
            mapped(test, self.in_batch), Substitution({counter: assume(n, 0, counter.high)})
        )
        own, given = isolated(test)
        lanes = self.register_lanes * (2 if nest.is_uneven() else 4)
        program = lane_loop(sharing(own, may_overlap=False), lanes, [count.last])
        call, (done, _, more) = _called(program, level.loop.mask, Substitution(given))
        more = select(call.mask, minimum(more, CAPACITY), filled)
        return [*before, call, Leave(call.mask & (done < most))], more

    def _drained(self, filled: Int, states: Values) -> tuple[Lanes, Values]:
        """Gives whether every entry was done, and what the work carries."""
        work, lasts = self.work, [x.last for x in self.work.carried]
        program = lane_loop(self.shared, self.lanes, lasts)
        failed = leaf("failed", 0, 1)
        note = Address((column := self._column(failed, 1)).item, column.address, 0)
        if self.nest.is_repeatable():
            program = closed(list(_leaving(program.body, note)), program.outputs, self.lanes)
        call, (done, _, *values) = _called(program, 1, Substitution(self.given))
        body: list[Statement] = [self._padding(), Store(1, note, (0,)), call]
        if self.nest.is_repeatable():
            body.append(Load(1, note, failed := leaf("failed", *note.item.range)))
            done = select(failed == 0, done, -1)
        else:
            n = leaf("entry", 0, CAPACITY)
            counter = Carried.of(n, minimum(done, CAPACITY), minimum(n + 1, CAPACITY))
            rest = [replace(x, first=y) for x, y in zip(work.carried, values, strict=True)]
            loop = Loop(done < work.count, (counter, *rest), _plain(work.body), n + 1 < work.count)
            body.append(mapped(loop, Substitution({work.index: assume(n, 0, CAPACITY - 1)})))
            done, values = work.count, [*lasts]
        given = Substitution(dict(zip([self.filled, *self.states], [filled, *states], strict=True)))
        whole = closed(body, [done == work.count, *values], 1)
        call, results = _called(whole, filled > 0, given)
        return call, [select(call.mask, *x) for x in zip(results, [1, *states], strict=True)]

    def _ending(self, size: Int, carried: Sequence[Carried]) -> tuple[Lanes, Values]:
        loads, lasts = list[Statement](), dict[Node, Int]()
        for x, cells in self.cells.items():
            node = leaf(x.outer.node.detail, *cells.item.range)
            loads.append(Load(1, Element(cells, (self.slot,)), node))
            lasts[x.outer.last] = assume(node, x.outer.last.low, x.outer.last.high)
        own = tuple(Carried.of(twin(x.node), x.node, x.next) for x in carried)
        lasts |= {x.node: y.node for x, y in zip(carried, own, strict=True)}
        body = mapped((*loads, *self.nest.ending), new := Substitution(lasts))
        own = tuple(replace(x, next=new(x.next)) for x in own)
        counter = Carried.of(self.slot, 0, self.slot + 1 & BATCH - 1)
        loop = Loop(1, (counter, *own), _plain(body), self.slot + 1 < size)
        return _called(closed([mapped(loop, self.in_batch)], [x.last for x in own], 1), 1)


def _plain(body: Sequence[Statement]) -> tuple[Statement, ...]:
    return tuple(addressed(body, {x.mask for x in body if isinstance(x, Raise)}))


def _ahead(body: Sequence[Statement]) -> Iterator[Statement]:
    """On scalars that run ahead of the loop as written, where an index may be anything."""
    for x in body:
        if isinstance(x, Load):
            misses = map(outside, element(x).indices, element(x).array.shape)
            yield from (Leave(x.mask & miss) for miss in misses)
        yield from [Leave(x.mask)] if isinstance(x, Raise) else addressed([x])


def _leaving(body: Sequence[Statement], note: Address) -> Iterator[Statement]:
    """An error is noted, since the lanes before it may have had their turns."""
    for x in body:
        if isinstance(x, Loop):
            yield replace(x, body=tuple(_leaving(x.body, note)))
        elif isinstance(x, Raise):
            yield Store(x.mask, note, (1,))
            yield Leave(x.mask)
        else:
            yield x


def _called(program: Program, mask: Int, given: Substitution | None = None) -> tuple[Lanes, Values]:
    ends = map(bounds, program.outputs)
    results = tuple(leaf("a result", min(low, 0), max(high, 1)) for low, high in ends)
    arguments = tuple(map(given or Substitution(), program.inputs))
    return Lanes(mask, program, arguments, results, is_inlined=True), list(results)
