"""Runs the IR on Python's ints, lanes and all. It is the definition of what the IR means."""

import ctypes
import random
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

from fxjit._ir.function import Block, Call, Function, HostCall, New, Part, Pick, Release
from fxjit._ir.lanes import LANE
from fxjit._ir.node import Int, Node, Op, backward_slice
from fxjit._ir.operations import OPERATIONS, redo
from fxjit._ir.primitives import wrap_to
from fxjit._ir.program import (
    Address,
    Element,
    Error,
    Flag,
    Item,
    Lanes,
    Leave,
    Load,
    Loop,
    Packed,
    Place,
    Program,
    Raise,
    Run,
    Store,
)


class Outcome(NamedTuple):
    outputs: list[int]  # none, if it raised
    flagged: bool
    raised: Raise | None


def interpret(code: Function | Program, inputs: Sequence[int], heap: Any = None) -> Outcome:
    """Addresses are this process's own, and the list `heap` gets the memory of new arrays.

    A node outside its range is an AssertionError, and an index outside its own an IndexError. A
    `Raise` that is returned has its operands' values.
    """
    machine = _Machine(getattr(code, "lanes", 1), [] if heap is None else heap)
    machine.define({x: [n] * machine.lanes for x, n in zip(code.inputs, inputs, strict=True)})
    stop = machine.run(code.body) if isinstance(code, Program) else machine.walk(code.blocks)
    if isinstance(stop, Raise):
        return Outcome([], machine.flagged, stop)
    return Outcome([machine.uniform(x) for x in code.outputs], machine.flagged, None)


class _Machine:
    def __init__(self, lanes: int, heap: list[Any]) -> None:
        self.lanes, self.heap = lanes, heap
        self.values = {LANE: list(range(lanes))}
        self.users: dict[Node, set[Node]] = {}
        self.flagged = False

    def define(self, leaves: dict[Node, list[int]]) -> None:
        stale = list(leaves)
        while stale:
            if self.values.pop(node := stale.pop(), None):
                stale += self.users.pop(node, ())
        self.values |= leaves

    def value(self, x: Int) -> list[int]:
        if not isinstance(x, Node):
            return [x] * self.lanes
        for node in () if x in self.values else backward_slice([x], self.values):
            values = self.values[node] = self._step(node, list(map(self.value, node.operands)))
            assert node.low <= min(values) <= max(values) <= node.high, (node.op, values)
            for operand in node.operands:
                if isinstance(operand, Node):
                    self.users.setdefault(operand, set()).add(node)
        return self.values[x]

    def uniform(self, x: Int) -> int:
        (value,) = set(self.value(x))
        return value

    def _step(self, node: Node, operands: list[list[int]]) -> list[int]:
        if node.op == Op.DATA:
            return [node.detail.ctypes.data] * self.lanes
        if node.op == Op.ASSUME:
            return operands[0]
        if node.op == Op.ACROSS:
            combine: Any = OPERATIONS[node.detail].plain
            total = reduce(combine, operands[0])
            if node.detail == Op.ADD:
                total = wrap_to(total, node.low, node.high)  # type: ignore[assignment]
            return [total] * self.lanes
        if node.op == Op.ROOM:
            self.heap.append(memory := ctypes.create_string_buffer(b"\xa5" * operands[0][0]))
            return [ctypes.addressof(memory)] * self.lanes
        if node.op == Op.LANE_BITS:
            return [sum(x << lane for lane, x in enumerate(operands[0]))] * self.lanes
        if node.op == Op.LANE_OF:
            return [operands[0][lane] for lane in operands[1]]
        return [redo(node, lane) for lane in zip(*operands, strict=True)]  # type: ignore[misc]

    def walk(self, blocks: Sequence[Block]) -> Raise | Leave | None:
        at, comes_round = 0, False
        while not (stop := self.run(blocks[at].body)) and not blocks[at].returns:
            block, header = blocks[at], blocks[at].header
            goes_on = self.uniform(block.condition)
            if header and header.index is not None:
                index = self.uniform(header.index + 1 if comes_round else header.start)
                if goes_on := index < self.uniform(header.count):
                    self.define({header.index: [index]})
            edge = block.edges[0 if goes_on else -1]
            at, comes_round = edge.target, edge.target <= at
            self._give(blocks[at].parameters, list(map(self.uniform, edge.arguments)))
        return stop

    def run(self, body: Iterable[Any], depth: int = 0) -> Raise | Leave | None:
        for statement in body:
            stop: Raise | Leave | None = None
            if isinstance(statement, Load | Store):
                self._access(statement)
            elif isinstance(statement, Loop):
                stop = self._loop(statement, depth)
                stop = stop if isinstance(stop, Raise) or depth else None
            elif self.uniform(getattr(statement, "mask", 1)):
                stop = self._effect(statement)
            elif isinstance(statement, Lanes | Pick):
                self._give(statement.results, [x.low for x in statement.results])
            if stop:
                return stop
        return None

    def _effect(self, statement: Any) -> Raise | Leave | None:
        match statement:
            case Flag():
                self.flagged = True
            case Leave():
                return statement
            case Raise():
                return replace(statement, operands=tuple(map(self.uniform, statement.operands)))
            case HostCall():
                if error := statement.function(*map(self.uniform, statement.operands)):
                    return Raise(1, Error(type(error), error.args), statement.line)
            case New():
                size = self.uniform(statement.size)
                filler = b"\0" if statement.is_zeroed else b"\xa5"  # which is soon noticed
                self.heap.append(memory := ctypes.create_string_buffer(filler * size))
                self._give((statement.address, statement.owner), [ctypes.addressof(memory)] * 2)
            case Call() | Lanes():
                code = statement.function if isinstance(statement, Call) else statement.program
                outcome = interpret(code, list(map(self.uniform, statement.arguments)), self.heap)
                self.flagged |= outcome.flagged
                if not outcome.raised:
                    is_sliced = getattr(statement, "threads", None)
                    more = [self.uniform(statement.arguments[-1]), 0] if is_sliced else []
                    self._give(statement.results, [*outcome.outputs, *more])
                return outcome.raised
            case Pick():
                at, count = map(self.uniform, (statement.at, statement.count))
                chance = random.Random(at + count)
                stop = min(at + chance.randint(1, 3 * statement.fewest), count)
                self._give(statement.results, [chance.randrange(len(statement.threads)), stop, 1])
            case _:
                assert isinstance(statement, Part | Release), statement
        return None

    def _give(self, leaves: Sequence[Node], values: Sequence[int]) -> None:
        self.define({x: [n] for x, n in zip(leaves, values, strict=True)})

    def _loop(self, loop: Loop, depth: int) -> Raise | Leave | None:
        now, stop = [self.value(x.first) for x in loop.carried], None
        again = self.uniform(loop.mask)
        while again:
            self.define({x.node: n for x, n in zip(loop.carried, now, strict=True)})
            if stop := self.run(loop.body, depth + 1):
                break
            now, again = [self.value(x.next) for x in loop.carried], self.uniform(loop.again)
        self.define({x.last: n for x, n in zip(loop.carried, now, strict=True)})
        return stop

    def _access(self, access: Load | Store) -> None:
        item = access.place.item
        lanes = [lane for lane, is_on in enumerate(self.value(access.mask)) if is_on]
        if isinstance(access, Load):
            if isinstance(access.place, Run) and self.uniform(access.place.is_full):
                lanes = list(range(self.lanes))
            found = {k: _read(self._address(access.place, k), item) for k in lanes}
            # The lanes that are off get what is least likely to pass unnoticed.
            everywhere = [found.get(k, access.node.high) for k in range(self.lanes)]
            self.define({access.node: everywhere})
            return
        for column, value in enumerate(map(self.value, access.values)):
            for n, k in enumerate(lanes):
                is_packed = isinstance(access.place, Packed)
                at = self._address(access.place, n * len(access.values) if is_packed else k)
                data = (value[k] % (1 << item.bits)).to_bytes(item.size, sys.byteorder)
                ctypes.memmove(at + column * item.size, data, item.size)

    def _address(self, place: Place, lane: int) -> int:
        def at(x: Int) -> int:
            return self.value(x)[lane]

        def offset(index: int, length: Int, stride: Int) -> int:
            return range(at(length))[index] * at(stride)

        if isinstance(place, Address):
            return at(place.base) + at(place.offset)
        if isinstance(place, Packed):
            return at(place.base) + lane * place.item.size
        if isinstance(place, Element):
            axes = zip(map(at, place.indices), place.array.shape, place.array.strides, strict=True)
            return at(place.array.address) + sum(offset(*axis) for axis in axes)
        assert not at(place.is_dense) or at(place.stride) == place.width * place.item.size
        return at(place.start) + lane * at(place.stride) + place.column * place.item.size


def _read(address: int, item: Item) -> int:
    return int.from_bytes(ctypes.string_at(address, item.size), sys.byteorder, signed=item.signed)
