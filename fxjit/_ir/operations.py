"""The table of operations: what each kind of node takes, and what it means.

A meaning works on ints, where it gives the value, and on nodes, where it records the step with its
range. So the interpreter, substitution and the verifier all read this one table.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from fxjit._ir.control import Routine, call_rarely
from fxjit._ir.division import machine_divide
from fxjit._ir.lanes import across, lane_bits
from fxjit._ir.node import Int, Node, Op, backward_slice, bounds, held_bits, is_boolean, step
from fxjit._ir.primitives import (
    assume,
    bit_count,
    bit_length,
    maximum,
    minimum,
    outside,
    seldom,
    select,
    wrap,
)


class Operation(NamedTuple):
    """`takes(*operands)` tells whether they are fit for it. The meaning is `plain(*operands)`; or,
    if it needs the node's range or `detail`, `detailed(node, *operands)`."""

    takes: Callable[..., bool]
    plain: Callable[..., Int] = NotImplemented
    detailed: Callable[..., Int] | None = None
    sees_lanes: bool = False


def _any(count: int) -> Callable[..., bool]:
    return lambda *operands: len(operands) == count


def _shift(*operands: Int) -> bool:
    return len(operands) == 2 and bounds(operands[1])[0] >= 0


def _natural(*operands: Int) -> bool:
    return len(operands) == 1 and bounds(operands[0])[0] >= 0


def _choice(*operands: Int) -> bool:
    return len(operands) == 3 and is_boolean(operands[0])


def _registers(*operands: Int) -> bool:
    return bool(operands) and all(held_bits(x) <= 64 for x in operands)


def _itself(node: Node) -> Int:
    return node


def within(node: Node, x: Int) -> Int:
    """What cannot be in that range belongs to code that never runs, so any value will do."""
    low, high = bounds(x)
    return node.low if high < node.low or low > node.high else assume(x, node.low, node.high)


def _on_ints(value: Callable[..., int]) -> Callable[..., Int]:
    """For an operation whose range does not follow from those of its operands."""

    def meaning(node: Node, *operands: Int) -> Int:
        if any(isinstance(x, Node) for x in operands):
            return step(node.op, node.low, node.high, *operands, detail=node.detail)
        return value(node.detail, *operands)

    return meaning


def _table_entry(detail: Any, index: int) -> Any:
    table, n = detail
    return table.packed[index * table.width + n]


def _iterated(detail: Any, *state: Any) -> Any:
    routine, n = detail
    for i in range(routine.parameters[0].high + 1):
        state = tuple(call(routine, [i, *state]))
    return state[n]


def _rarely(node: Node, condition: Int, usual: Int, *operands: Int) -> Int:
    if isinstance(condition, int) and not condition:
        return usual
    if any(isinstance(x, Node) for x in (condition, *operands)):
        return call_rarely(node.detail, condition, usual, *operands)
    return call(node.detail, operands)[0]


def _moved(node: Node, x: Int, lane: Int) -> Int:
    return step(node.op, *bounds(x), x, lane)


def _again(node: Node, *operands: Int) -> Int:
    return step(node.op, node.low, node.high, *operands, detail=node.detail)


_ratio = _on_ints(lambda ratio, *operands: ratio.of(operands))

OPERATIONS = {
    Op.LEAF: Operation(_any(0), detailed=_itself),  # has its value from outside or from a statement
    Op.DATA: Operation(_any(0), detailed=_itself),  # the address of the ndarray in its detail
    Op.ADD: Operation(_any(2), operator.add),
    Op.SUB: Operation(_any(2), operator.sub),
    Op.MUL: Operation(_any(2), operator.mul),
    Op.AND: Operation(_any(2), operator.and_),
    Op.OR: Operation(_any(2), operator.or_),
    Op.XOR: Operation(_any(2), operator.xor),
    Op.SHL: Operation(_shift, operator.lshift),
    Op.SHR: Operation(_shift, operator.rshift),
    Op.LT: Operation(_any(2), operator.lt),
    Op.EQ: Operation(_any(2), operator.eq),
    Op.OUTSIDE: Operation(lambda *xs: len(xs) in (2, 4), lambda x, half, *_: outside(x, half)),
    Op.ABS: Operation(_any(1), operator.abs),
    Op.MIN: Operation(_any(2), minimum),
    Op.MAX: Operation(_any(2), maximum),
    Op.SELECT: Operation(_choice, select),
    Op.BIT_LENGTH: Operation(_natural, bit_length),
    Op.BIT_COUNT: Operation(_natural, bit_count),
    Op.DIVIDE: Operation(_registers, lambda a, b: machine_divide(a, b)[0]),
    Op.REMAINDER: Operation(_registers, lambda a, b: machine_divide(a, b)[1]),
    Op.WRAP: Operation(_any(1), detailed=lambda node, x: wrap(x, node.detail)),
    Op.ASSUME: Operation(_any(1), detailed=within),
    Op.QUOTIENT: Operation(_registers, detailed=_ratio),
    Op.ROOT: Operation(_registers, detailed=_ratio),
    Op.TABLE: Operation(_natural, detailed=_on_ints(_table_entry)),
    Op.ITERATE: Operation(lambda *state: bool(state), detailed=_on_ints(_iterated)),
    Op.RARELY: Operation(lambda *operands: len(operands) >= 2, detailed=_rarely),
    Op.ACROSS: Operation(_any(1), detailed=lambda node, x: across(node.detail, x), sees_lanes=True),
    Op.PARK: Operation(_any(2), detailed=_moved, sees_lanes=True),
    Op.LANE_OF: Operation(_any(2), detailed=_moved, sees_lanes=True),
    Op.LANE_BITS: Operation(is_boolean, detailed=lambda _, x: lane_bits(x), sees_lanes=True),
    Op.ROOM: Operation(_natural, detailed=_again),
}


def redo(node: Node, operands: Sequence[Int]) -> Int:
    """`node`'s step on other operands, which lie within the ranges of its own."""
    operation = OPERATIONS[node.op]
    if operation.detailed:
        return operation.detailed(node, *operands)
    if node.op == Op.SELECT and node.detail is not None:  # whether its condition usually holds
        test, a, b = operands
        result = seldom(test ^ 1, b, a) if node.detail else seldom(test, a, b)
    else:
        result = operation.plain(*operands)
    # Other operands can hide what was known of the range, as that a square is not negative.
    return int(result) if isinstance(result, int) else within(node, result)


class Substitution:
    """Maps any node to what it becomes when the nodes in `new` are replaced."""

    def __init__(self, new: Mapping[Node, Int] | None = None) -> None:
        self.new = dict(new or {})

    def __call__(self, x: Int) -> Int:
        if not isinstance(x, Node):
            return x
        for node in backward_slice([x], self.new):
            self.before(node)
            operands = [self.new[x] if isinstance(x, Node) else x for x in node.operands]
            is_changed = any(a is not b for a, b in zip(operands, node.operands, strict=True))
            self.new[node] = self.revise(redo(node, operands) if is_changed else node)
        return self.new[x]

    def before(self, node: Node) -> None:
        """For a pass that follows where the new nodes come from."""

    def revise(self, x: Int) -> Int:
        """For a pass that has more to change."""
        return x


def call(routine: Routine, operands: Sequence[Int]) -> list[Int]:
    given = Substitution(dict(zip(routine.parameters, operands, strict=True)))
    return list(map(given, routine.results))
