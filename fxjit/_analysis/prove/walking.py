"""Runs a function of the IR on what is known, along every path at once."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from typing import Any

from fxjit._analysis.prove import arithmetic, operations, transforms
from fxjit._analysis.prove.findings import Alarm, Analysis
from fxjit._analysis.prove.memory import (
    Arrival,
    Buffer,
    Contents,
    Datum,
    Pointer,
    State,
    in_column,
    met,
)
from fxjit._analysis.prove.nodes import Known, Nodes
from fxjit._analysis.prove.summaries import Exits, Summary
from fxjit._analysis.prove.values import Number, Value, ends, next_serial, unknown, within
from fxjit._ir.arrays import item_of
from fxjit._ir.function import Block, Call, Edge, Function, New
from fxjit._ir.graph import Graph
from fxjit._ir.node import bounds, same
from fxjit._ir.program import Item, Line, Load, Raise, Store

_RETURN = -1
_MOST_UNROLLED = 1 << 14  # rounds
_MOST_UNDECIDED = 32  # rounds that may or may not be the last, taken one by one
_LARGEST_ARRAY = 1 << 32  # bytes


class Walker(Nodes):
    def __init__(self, analysis: Analysis) -> None:
        super().__init__(analysis)
        self.plan = lru_cache(None)(_Plan)

    def call(self, function: Function, state: State, arguments: Sequence[Datum]) -> Arrival | None:
        """With its outputs; or None if it never returns."""
        age, walk = next_serial(), _Walk(self, function)
        known = dict(zip(function.inputs, arguments, strict=True))
        exits = walk.through(None, {0: (state, [])}, {_RETURN: known})
        found = next((x for target, x in exits if target == _RETURN), None)
        if found:
            found[0].forget_since(age, found[1])
        return found


class _Plan:
    def __init__(self, function: Function) -> None:
        blocks, graph = function.blocks, Graph(function.blocks)
        self.members: dict[int | None, list[int]] = {}  # of each loop, with its inner headers
        self.origin = [_RETURN]  # the block whose nodes each one knows
        for n, block in enumerate(blocks):
            self.members.setdefault(block.header.outer if block.header else block.loop, []).append(
                n
            )
            origin = graph.dominator[n]
            while (loop := blocks[origin].loop) is not None and n not in graph.loops[loop]:
                origin = graph.dominator[loop]
            self.origin += [origin] * (n > 0)


class _Walk:
    def __init__(self, walker: Walker, function: Function) -> None:
        self.walker, self.analysis, self.function = walker, walker.analysis, function
        self.plan, self.value = walker.plan(function), walker.value

    def through(
        self, loop: int | None, arrivals: dict[int, Arrival], knowns: dict[int, Known]
    ) -> Exits:
        """The blocks of one round, or of the function."""
        for n in self.plan.members.get(loop, ()):
            if (arrival := arrivals.pop(n, None)) is None:
                continue
            block, known = self.function.blocks[n], knowns[self.plan.origin[n]]
            if block.header:
                _gather(arrivals, self.loop(n, arrival, known, knowns))
            else:
                knowns[n] = known | dict(zip(block.parameters, arrival[1], strict=True))
                _gather(arrivals, self.block(block, arrival[0], knowns[n]))
        return list(arrivals.items())

    def block(self, block: Block, state: State, known: Known) -> Exits:
        for statement in block.body:
            if (after := self.statement(statement, state, known)) is None:
                return []
            state = after
        self.analysis.spend(state.work + 3 + len(known) // 64)
        state.work = 0
        if block.returns:
            return [
                (_RETURN, (state, [self.value(state, known, x) for x in self.function.outputs]))
            ]
        test = self.value(state, known, block.condition)
        if not isinstance(test, Value):
            return [self.followed(x, state, known) for x in block.edges[1 - test : 2 - test]]
        found = []
        for holds, edge, side in zip((1, 0), block.edges, (state.fork(), state), strict=True):
            side.lean = arithmetic.lean_of(test, holds)
            if side.narrow(test, holds, holds):
                found.append(self.followed(edge, side, known.copy()))
        return found

    def followed(self, edge: Edge, state: State, known: Known) -> tuple[int, Arrival]:
        return edge.target, (state, [self.value(state, known, x) for x in edge.arguments])

    def loop(
        self, position: int, arrival: Arrival | None, outer: Known, knowns: dict[int, Known]
    ) -> Exits:
        """Round by round while that is affordable, and then all the rest at once."""
        block, analysis, exits = self.function.blocks[position], self.analysis, dict[int, Arrival]()
        assert block.header
        assert arrival
        count = (
            None
            if block.header.index is None
            else self.value(arrival[0], outer, block.header.count)
        )
        round, done, undecided, cost = partial(self.round, position, outer, knowns, count), 0, 0, 0
        began = analysis.work
        if isinstance(count, Value) and analysis.depth == 1:
            analysis.has_open_loop = True
            if analysis.resumption and count.high > 0:
                _gather(exits, self.resumed(block, arrival, outer, round, count))
                return list(exits.items())
        while arrival:
            if count is not None:
                arrival, leaving = self.tested(block, arrival, outer, done, count)
                undecided += bool(arrival and leaving)
                _gather(exits, leaving)
                if not arrival:
                    break
            left = done + 1 if count is None else ends(count)[1] - done
            spare = analysis.most_work - analysis.work
            is_open = count is not None and undecided and left > _MOST_UNDECIDED
            is_dear = (left * cost > spare / 2 or left > _MOST_UNROLLED) and not (
                done < analysis.first_rounds and spare > 0
            )
            if (left > 1 or count is None) and (is_dear or is_open or undecided > _MOST_UNDECIDED):
                _gather(exits, self.summed_up(block, arrival, outer, round, done, count))
                break
            arrival, leaving = round(*arrival, done)
            undecided += bool(leaving) and count is None
            _gather(exits, leaving)
            done += 1
            cost = (analysis.work - began) // done
        return list(exits.items())

    def tested(
        self, block: Block, arrival: Arrival, outer: Known, index: int, count: Number
    ) -> tuple[Arrival | None, Exits]:
        state, given = arrival
        low, high = ends(state.seen(count))
        if index < low:
            return arrival, []
        last = state.fork() if index < high else state
        leaving = (
            [self.exhausted(block, (last, given), outer)] if last.narrow(count, low, index) else []
        )
        return arrival if index < high and state.narrow(count, index + 1, high) else None, leaving

    def exhausted(self, block: Block, arrival: Arrival, outer: Known) -> tuple[int, Arrival]:
        known = outer | dict(zip(block.parameters, arrival[1], strict=True))
        return self.followed(block.edges[1], arrival[0], known)

    def summed_up(
        self,
        block: Block,
        arrival: Arrival,
        outer: Known,
        round: Any,
        done: int,
        count: Number | None,
    ) -> Exits:
        self.analysis.has_summed_up = True
        indices = None if count is None else (done, ends(arrival[0].seen(count))[1] - 1)
        limits = list(map(bounds, block.parameters))
        back, exits = Summary(
            self.analysis, arrival, limits, round, indices, isinstance(count, int)
        ).run()
        return [*exits, self.exhausted(block, back, outer)] if back and count is not None else exits

    def resumed(
        self, block: Block, arrival: Arrival, outer: Known, round: Any, count: Value
    ) -> Exits:
        """It leaves only from the start of a round, so that no paths meet after it."""

        def tested(state: State, given: list[Datum], index: Number) -> tuple[Arrival | None, Exits]:
            leaving = self.exhausted(block, (state.fork(), list(given)), outer)
            back, exits = round(state, given, index)
            return back, [*exits, leaving]

        analysis, limits = self.analysis, list(map(bounds, block.parameters))
        indices = 0, count.high - 1
        return Summary(
            analysis, arrival, limits, tested, indices, False, analysis.resumption
        ).run()[1]

    def round(
        self,
        position: int,
        outer: Known,
        knowns: dict[int, Known],
        count: Number | None,
        state: State,
        given: list[Datum],
        index: Number,
    ) -> tuple[Arrival | None, Exits]:
        block, age, arrivals = self.function.blocks[position], next_serial(), dict[int, Arrival]()
        known = knowns[position] = outer | dict(zip(block.parameters, given, strict=True))
        if block.header and block.header.index is not None and count is not None:
            known[block.header.index] = index
            if isinstance(count, Value):
                state.narrow(state.minus(state.seen(count), index), 1, 2**64)
            _gather(arrivals, [self.followed(block.edges[0], state, known)])
        else:
            _gather(arrivals, self.block(block, state, known))
        exits = dict(self.through(position, arrivals, knowns))
        if back := exits.pop(position, None):
            back[0].forget_since(age, back[1])
        return back, list(exits.items())

    def statement(self, x: Any, state: State, known: Known) -> State | None:
        """None if it is sure to raise."""
        value = partial(self.value, state, known)
        match x:
            case Load():
                pointer = self.pointer(x.place, state, known, None)
                found = state.load(pointer) if pointer and value(x.mask) != 0 else None
                known[x.node] = 0 if found is None else found
            case Store():
                assert same(x.mask, 1)
                stored = arithmetic.wrapped(state, value(x.values[0]), *x.place.item.range)
                if pointer := self.pointer(x.place, state, known, stored):
                    state.store(pointer, stored)
            case Raise():
                if (mask := value(x.mask)) != 0:
                    assert x.error
                    self.warn(
                        x.line,
                        f"raise {_described(x.error)}",
                        state,
                        arithmetic.lean_of(mask, 1),
                        mask,
                    )
                    return state if state.narrow(mask, 0, 0) else None
            case New():
                self.new(x, state, known)
            case Call():
                return self.call(x, state, known)
        return state

    def warn(self, line: Line | None, what: str, state: State, lean: Any, mask: Number = 1) -> None:
        assert line
        if (failing := state.fork()).narrow(mask, 1, 1):
            self.analysis.log.alarm(
                Alarm((line, None), what, False, 0, lean or state.lean, failing.facts)
            )

    def new(self, new: New, state: State, known: Known) -> None:
        low, high = ends(size := self.value(state, known, new.size))
        if high > _LARGEST_ARRAY:
            lean = (1, size.form) if isinstance(size, Value) else None
            self.warn(new.line, "make an array of over 4 GiB", state, lean)
        buffers = [Buffer(item, length, start=start) for start, item, length in new.columns]
        buffers = buffers or [Buffer(new.item, low // new.item.size if low == high else None)]
        for buffer in buffers:
            state.memory[buffer] = Contents({}, False, (0, 0) if new.is_zeroed else None)
        known[new.address], known[new.owner] = Pointer(frozenset(buffers), 0), 0

    def call(self, call: Call, state: State, known: Known) -> State | None:
        arguments = [self.value(state, known, x) for x in call.arguments]
        if not (operation := call.function.external):
            if (found := self.walker.call(call.function, state, arguments)) is None:
                return None
            known.update(zip(call.results, found[1], strict=True))
            return found[0]
        assert call.line
        if isinstance(operation, tuple):
            return self.transformed(state, call.line, *operation, *arguments)
        result = operations.result(self.analysis, state, operation, arguments, call.line)
        state.work += 30 + len(result.form.symbols) // 32 if isinstance(result, Value) else 4
        known[call.results[0]] = result or 0
        return None if result is None else state

    def transformed(
        self, state: State, line: Line, transform: Any, ending: Any, *given: Any
    ) -> State | None:
        source, out, length, *_ = given

        def place(base: Pointer, spec: Any, n: Number, stored: Number | None) -> Pointer:
            offset = state.sum([(1, state.seen(base.offset)), (spec.dtype.itemsize, n)])
            return self.accessed(state, Pointer(base.buffers, offset), item_of(spec.dtype), stored)

        def read(n: Number) -> Number:
            raw, spec = state.load(place(source, transform.source, n, None)) or 0, transform.source
            return arithmetic.wrapped(state, raw, spec.min, spec.max)  # as after a write to `.raw`

        for n, total in transforms.sums(transform, length, read):
            if (result := operations.result(self.analysis, state, ending, [total], line)) is None:
                return None
            state.store(place(out, ending.spec, n, result), result)
            state.work += 100
        return state

    def pointer(
        self, place: Any, state: State, known: Known, stored: Number | None
    ) -> Pointer | None:
        """An index that is out of range has raised before."""
        value, array = partial(self.value, state, known), place.array
        if not isinstance(base := value(array.address), Pointer):
            return None
        offset: Any = base.offset
        for index, length, stride in zip(
            *(map(value, x) for x in (place.indices, array.shape, array.strides)), strict=False
        ):
            if type(index) is type(stride) is type(offset) is int and index >= 0:
                offset += index * stride
                continue
            low, high = ends(index)
            if low < 0:
                index = (
                    state.sum([(1, index), (1, length)])
                    if high < 0
                    else unknown(0, ends(length)[1])
                )
            index = within(index, 0, max(ends(length)[1] - 1, 0))
            offset = state.sum(
                [(1, state.seen(offset)), (1, arithmetic.product(state, index, stride))]
            )
            state.work += 30
        return self.accessed(state, Pointer(base.buffers, state.seen(offset)), place.item, stored)

    def accessed(
        self, state: State, pointer: Pointer, item: Item, stored: Number | None
    ) -> Pointer:
        pointer, state.work = in_column(state, pointer, item), state.work + 4
        if stored is not None:
            self.analysis.written.update(x for x in pointer.buffers if x.known is not None)
        if self.analysis.depth:
            self.analysis.log.accesses.append((pointer, None if stored is None else ends(stored)))
        return pointer


def _gather(arrivals: dict[int, Arrival], more: Iterable[tuple[int, Arrival]]) -> None:
    for target, arrival in more:
        arrivals[target] = met(arrivals[target], arrival) if target in arrivals else arrival


def _described(error: Any) -> str:
    return f"{error.kind.__name__}({', '.join(map(repr, error.args))})"
