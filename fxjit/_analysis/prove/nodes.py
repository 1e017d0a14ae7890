"""The nodes of the IR, on what is known of their operands."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from fxjit._analysis.prove import arithmetic
from fxjit._analysis.prove.findings import Analysis
from fxjit._analysis.prove.memory import Buffer, Datum, Pointer, State, either
from fxjit._analysis.prove.values import Number, Path, Value, ends, unknown, within
from fxjit._ir.arrays import item_of
from fxjit._ir.node import Int, Node, Op, backward_slice, bounds, leaf
from fxjit._ir.operations import OPERATIONS, redo

Known = dict[Node, Datum]

_ABSTRACT_STEP = 12  # work, beside the 1 of a step on ints


class Nodes:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.order = lru_cache(None)(
            lambda node: [x for x in backward_slice([node]) if x.op != Op.LEAF]
        )
        self.constants: dict[Node, Pointer] = {}

    def value(self, state: State, known: Known, x: Int) -> Any:
        if not isinstance(x, Node):
            return x
        if x not in known:
            for node in self.order(x):
                if node not in known:
                    operands = [known[y] if isinstance(y, Node) else y for y in node.operands]
                    known[node] = self.step(state, node, operands)
        found = known[x]
        return state.seen(found) if type(found) is Value else found

    def step(self, state: State, node: Node, operands: list[Any]) -> Datum:
        state.work += 1
        if node.op == Op.DATA:
            return self.constants.get(node) or self.constants.setdefault(
                node, Pointer(buffers_on(node.detail), 0)
            )
        kinds = set(map(type, operands))
        if Value in kinds:
            operands = [state.seen(x) if type(x) is Value else x for x in operands]
            kinds, state.work = set(map(type, operands)), state.work + _ABSTRACT_STEP
        if node.op == Op.SELECT:
            return _chosen(state, *operands)
        if Pointer in kinds:
            return _of_pointers(state, node, operands)
        if Value not in kinds:
            plain = OPERATIONS[node.op].plain
            found = redo(node, operands) if plain is NotImplemented else plain(*operands)
            return min(max(int(found), node.low), node.high)  # type: ignore[arg-type]
        if node.op == Op.OUTSIDE:
            return self._outside(state, *operands[:2])
        if node.op in (Op.LT, Op.EQ):
            self.analysis.thresholds.update(x for x in operands if isinstance(x, int))
        return within(_of_numbers(state, node, operands), node.low, node.high)

    def _outside(self, state: State, x: Number, half: Number) -> Number:
        low = state.sum([(-1, half)])
        self.analysis.thresholds.update(y for y in (low, half) if isinstance(y, int))
        is_past = state.sum([(-1, arithmetic.less(state, x, half))], 1)
        return arithmetic.logical(state, is_past, arithmetic.less(state, x, low), 1)


def buffers_on(array: Any) -> frozenset[Buffer]:
    """Its one buffer; or for the record of a struct, one for each column."""
    fields = array.dtype.fields or {}
    columns = [(array[name], start) for name, (_, start) in fields.items()] or [(array, None)]
    return frozenset(
        Buffer(
            item_of(x.dtype), x.size, (x.view("u1") if x.dtype == bool else x).ravel(), start=start
        )
        for x, start in columns
    )


def _chosen(state: State, condition: Number, a: Datum, b: Datum) -> Datum:
    if not isinstance(condition, Value):
        return a if condition else b
    sides = [(Path(state.facts.copy()), x) for x in (b, a)]
    possible = [side for holds, side in enumerate(sides) if side[0].narrow(condition, holds, holds)]
    return either(*possible) if len(possible) > 1 else possible[0][1] if possible else a


def _of_pointers(state: State, node: Node, operands: Sequence[Any]) -> Datum:
    a, b = operands[0], operands[-1]
    if node.op in (Op.WRAP, Op.ASSUME):
        return a  # type: ignore[no-any-return]
    if node.op == Op.ADD:
        pointer, more = (a, b) if isinstance(a, Pointer) else (b, a)
        return Pointer(pointer.buffers, state.sum([(1, state.seen(pointer.offset)), (1, more)]))
    if isinstance(a, Pointer) and isinstance(b, Pointer):
        if a.buffer and a.buffer is b.buffer:
            return _of_numbers(state, node, [state.seen(a.offset), state.seen(b.offset)])
        if node.op == Op.EQ and not a.buffers & b.buffers:
            return 0
        if node.op == Op.LT and a.buffer and b.buffer:  # any order of the arrays will do
            return int(a.buffer.serial < b.buffer.serial)
    return unknown(node.low, node.high)


def _of_numbers(state: State, node: Node, operands: Sequence[Number]) -> Number:
    a, b = operands[0], operands[-1]
    are_bits = all(0 <= y <= 1 for x in operands for y in ends(x))
    match node.op, b:
        case Op.ASSUME, _:
            return a
        case Op.ADD | Op.SUB, _:
            return state.sum([(1, a), (1 if node.op == Op.ADD else -1, b)])
        case Op.MUL, _:
            return arithmetic.product(state, a, b)
        case Op.SHL, int():
            return state.sum([(1 << b, a)])
        case Op.SHR, int():
            return arithmetic.quotient(state, a, 1 << b, "floor")
        case Op.WRAP, _:
            return arithmetic.wrapped(state, a, -(1 << node.detail - 1), (1 << node.detail - 1) - 1)
        case Op.LT | Op.EQ, _:
            return (arithmetic.less if node.op == Op.LT else arithmetic.equal)(state, a, b)
        case Op.MIN | Op.MAX, _:
            return arithmetic.extreme(state, a, b, 1 if node.op == Op.MAX else -1)
        case Op.ABS, _:
            return arithmetic.magnitude(state, a)
        case Op.DIVIDE, _:
            return arithmetic.floor_quotient(state, a, b)
        case Op.REMAINDER, _:
            return arithmetic.remainder(state, a, b)
        case Op.AND | Op.OR, _ if are_bits:
            return arithmetic.logical(state, a, b, int(node.op == Op.OR))
        case Op.XOR, int() if are_bits:
            return state.sum([(1 - 2 * b, a)], b)
        case Op.AND, int() if b >= 0 and b & b + 1 == 0:
            return arithmetic.wrapped(state, a, 0, b)
        case Op.TABLE, Value():
            table, column = node.detail
            entries = table.packed[column :: table.width][max(b.low, 0) : b.high + 1] or [0]
            return unknown(min(entries), max(entries))
    # The recorder knows a range for every step.
    return unknown(
        *bounds(redo(node, [leaf("", *ends(x)) if isinstance(x, Value) else x for x in operands]))
    )
