"""Runs a program on Python's ints, lanes and all. It is the definition of what a program means."""

import ctypes
import sys
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from fxjit._ir.lanes import LANE
from fxjit._ir.operations import OPERATIONS, redo
from fxjit._ir.primitives import wrap_to
from fxjit._ir.program import (
    Address,
    Element,
    Flag,
    Item,
    Leave,
    Load,
    Loop,
    Place,
    Program,
    Raise,
    Statement,
    Store,
)
from fxjit._ir.word import Int, Op, Word, cone


class Outcome(NamedTuple):
    outputs: list[int]  # none, if it raised
    flagged: bool
    raised: Raise | None


def interpret(program: Program, inputs: Sequence[int]) -> Outcome:
    """Addresses are this process's own. A word outside its range is an AssertionError."""
    machine = _Machine(program.lanes)
    machine.define({x: [n] * program.lanes for x, n in zip(program.inputs, inputs, strict=True)})
    stop = machine.run(program.body)
    if isinstance(stop, Raise):
        return Outcome([], machine.flagged, stop)
    return Outcome([machine.uniform(x) for x in program.outputs], machine.flagged, None)


class _Machine:
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        self.leaves = {LANE: list(range(lanes))}
        self.values = dict(self.leaves)
        self.flagged = False

    def define(self, leaves: dict[Word, list[int]], forget: bool = False) -> None:
        self.leaves |= leaves
        self.values = dict(self.leaves) if forget else self.values | leaves

    def value(self, x: Int) -> list[int]:
        if not isinstance(x, Word):
            return [x] * self.lanes
        for word in cone([x], self.values):
            values = self.values[word] = self._step(word, list(map(self.value, word.operands)))
            assert word.low <= min(values) <= max(values) <= word.high, (word.op, values)
        return self.values[x]

    def uniform(self, x: Int) -> int:
        (value,) = set(self.value(x))
        return value

    def _step(self, word: Word, operands: list[list[int]]) -> list[int]:
        if word.op == Op.ASSUME:
            return operands[0]
        if word.op == Op.ACROSS:
            total = reduce(OPERATIONS[word.detail].plain, operands[0])
            if word.detail == Op.ADD:
                total = wrap_to(total, word.low, word.high)  # type: ignore[assignment]
            return [total] * self.lanes
        if word.op == Op.LANE_OF:
            return [operands[0][lane] for lane in operands[1]]
        return [redo(word, lane) for lane in zip(*operands, strict=True)]  # type: ignore[misc]

    def run(self, body: Iterable[Statement], depth: int = 0) -> Raise | Leave | None:
        for statement in body:
            if isinstance(statement, Load | Store):
                self._access(statement)
            elif isinstance(statement, Loop):
                stop = self._loop(statement, depth)
                if isinstance(stop, Raise) or (stop and depth):
                    return stop
            elif self.uniform(statement.mask):
                if not isinstance(statement, Flag):
                    return statement
                self.flagged = True
        return None

    def _loop(self, loop: Loop, depth: int) -> Raise | Leave | None:
        now, stop = [self.value(x.first) for x in loop.carried], None
        again = self.uniform(loop.mask)
        while again:
            self.define({x.word: n for x, n in zip(loop.carried, now, strict=True)}, forget=True)
            if stop := self.run(loop.body, depth + 1):
                break
            now, again = [self.value(x.next) for x in loop.carried], self.uniform(loop.again)
        self.define({x.last: n for x, n in zip(loop.carried, now, strict=True)})
        return stop

    def _access(self, access: Load | Store) -> None:
        item = access.place.item
        lanes = [lane for lane, is_on in enumerate(self.value(access.mask)) if is_on]
        if isinstance(access, Load):
            found = {k: _read(self._address(access.place, k), item) for k in lanes}
            # The lanes that are off get what is least likely to pass unnoticed.
            everywhere = [found.get(k, access.word.high) for k in range(self.lanes)]
            self.define({access.word: everywhere})
            return
        for column, value in enumerate(map(self.value, access.values)):
            for k in lanes:
                data = (value[k] % (1 << item.bits)).to_bytes(item.size, sys.byteorder)
                ctypes.memmove(self._address(access.place, k) + column * item.size, data, item.size)

    def _address(self, place: Place, lane: int) -> int:
        def at(x: Int) -> int:
            return self.value(x)[lane]

        def offset(index: int, length: Int, stride: Int) -> int:
            return range(at(length))[index] * at(stride)

        if isinstance(place, Address):
            return at(place.base) + at(place.offset)
        if isinstance(place, Element):
            axes = zip(map(at, place.indices), place.array.shape, place.array.strides, strict=True)
            return at(place.array.address) + sum(offset(*axis) for axis in axes)
        start = at(place.base) + place.column * place.item.size
        if at(place.is_dense):
            row = at(place.first) * at(place.stride) + lane * place.width * place.item.size
            assert row == offset(
                at(place.first) + lane * at(place.step), place.length, place.stride
            )
        return start + offset(at(place.first) + lane * at(place.step), place.length, place.stride)


def _read(address: int, item: Item) -> int:
    return int.from_bytes(ctypes.string_at(address, item.size), sys.byteorder, signed=item.signed)
