"""The words of the IR, on what is known of their operands."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from fxjit._ir.operations import OPERATIONS, redo
from fxjit._ir.program import Item
from fxjit._ir.word import Int, Op, Word, bounds, cone, leaf
from fxjit._proving import arithmetic
from fxjit._proving.findings import Analysis
from fxjit._proving.memory import Buffer, Datum, Pointer, State, either
from fxjit._proving.values import Number, Path, Value, ends, unknown, within

Known = dict[Word, Datum]

_ABSTRACT_STEP = 12  # work, beside the 1 of a step on ints


class Words:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.order = lru_cache(None)(lambda word: [x for x in cone([word]) if x.op != Op.LEAF])
        self.constants: dict[Word, Pointer] = {}

    def value(self, state: State, known: Known, x: Int) -> Any:
        if not isinstance(x, Word):
            return x
        if x not in known:
            for word in self.order(x):
                if word not in known:
                    operands = [known[y] if isinstance(y, Word) else y for y in word.operands]
                    known[word] = self.step(state, word, operands)
        found = known[x]
        return state.seen(found) if type(found) is Value else found

    def step(self, state: State, word: Word, operands: list[Any]) -> Datum:
        state.work += 1
        if word.op == Op.DATA:
            return self.constants.get(word) or self.constants.setdefault(
                word, _constant(word.detail)
            )
        kinds = set(map(type, operands))
        if Value in kinds:
            operands = [state.seen(x) if type(x) is Value else x for x in operands]
            kinds, state.work = set(map(type, operands)), state.work + _ABSTRACT_STEP
        if word.op == Op.SELECT:
            return _chosen(state, *operands)
        if Pointer in kinds:
            return _of_pointers(state, word, operands)
        if Value not in kinds:
            plain = OPERATIONS[word.op].plain
            found = redo(word, operands) if plain is NotImplemented else plain(*operands)
            return min(max(int(found), word.low), word.high)  # type: ignore[arg-type]
        if word.op in (Op.LT, Op.EQ):
            self.analysis.thresholds.update(x for x in operands if isinstance(x, int))
        return within(_of_numbers(state, word, operands), word.low, word.high)


def _constant(array: Any) -> Pointer:
    item = Item(8 * array.itemsize, array.dtype.kind == "i")
    return Pointer(frozenset([Buffer(item, array.size, as_items(array).ravel())]), 0)


def as_items(array: Any) -> Any:
    return array.view("u1") if array.dtype == bool else array


def _chosen(state: State, condition: Number, a: Datum, b: Datum) -> Datum:
    if not isinstance(condition, Value):
        return a if condition else b
    sides = [(Path(state.facts.copy()), x) for x in (b, a)]
    possible = [side for holds, side in enumerate(sides) if side[0].narrow(condition, holds, holds)]
    return either(*possible) if len(possible) > 1 else possible[0][1] if possible else a


def _of_pointers(state: State, word: Word, operands: Sequence[Any]) -> Datum:
    a, b = operands[0], operands[-1]
    if word.op in (Op.WRAP, Op.ASSUME):
        return a  # type: ignore[no-any-return]
    if word.op == Op.ADD:
        pointer, more = (a, b) if isinstance(a, Pointer) else (b, a)
        return Pointer(pointer.buffers, state.sum([(1, state.seen(pointer.offset)), (1, more)]))
    if isinstance(a, Pointer) and isinstance(b, Pointer):
        if a.buffer and a.buffer is b.buffer:
            return _of_numbers(state, word, [state.seen(a.offset), state.seen(b.offset)])
        if word.op == Op.EQ and not a.buffers & b.buffers:
            return 0
        if word.op == Op.LT and a.buffer and b.buffer:  # any order of the arrays will do
            return int(a.buffer.serial < b.buffer.serial)
    return unknown(word.low, word.high)


def _of_numbers(state: State, word: Word, operands: Sequence[Number]) -> Number:
    a, b = operands[0], operands[-1]
    are_bits = all(0 <= y <= 1 for x in operands for y in ends(x))
    match word.op, b:
        case Op.ASSUME, _:
            return a
        case Op.ADD | Op.SUB, _:
            return state.sum([(1, a), (1 if word.op == Op.ADD else -1, b)])
        case Op.MUL, _:
            return arithmetic.product(state, a, b)
        case Op.SHL, int():
            return state.sum([(1 << b, a)])
        case Op.SHR, int():
            return arithmetic.quotient(state, a, 1 << b, "floor")
        case Op.WRAP, _:
            return arithmetic.wrapped(state, a, -(1 << word.detail - 1), (1 << word.detail - 1) - 1)
        case Op.LT | Op.EQ, _:
            return (arithmetic.less if word.op == Op.LT else arithmetic.equal)(state, a, b)
        case Op.MIN | Op.MAX, _:
            return arithmetic.extreme(state, a, b, 1 if word.op == Op.MAX else -1)
        case Op.ABS, _:
            return arithmetic.magnitude(state, a)
        case Op.DIVIDE, _:
            return arithmetic.floor_quotient(state, a, b)
        case Op.REMAINDER, _:
            return arithmetic.remainder(state, a, b)
        case Op.AND | Op.OR, _ if are_bits:
            return arithmetic.logical(state, a, b, int(word.op == Op.OR))
        case Op.XOR, int() if are_bits:
            return state.sum([(1 - 2 * b, a)], b)
        case Op.AND, int() if b >= 0 and b & b + 1 == 0:
            return arithmetic.wrapped(state, a, 0, b)
        case Op.TABLE, Value():
            table, column = word.detail
            entries = table.packed[column :: table.width][max(b.low, 0) : b.high + 1] or [0]
            return unknown(min(entries), max(entries))
    # The recorder knows a range for every step.
    return unknown(
        *bounds(redo(word, [leaf("", *ends(x)) if isinstance(x, Value) else x for x in operands]))
    )
