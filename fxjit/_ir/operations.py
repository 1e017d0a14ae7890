"""The table of operations: what each kind of word takes, and what it means.

A meaning works on ints, where it gives the value, and on words, where it records the step with its
range. So the interpreter, substitution and the verifier all read this one table.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from fxjit._ir.control import Routine, call_rarely
from fxjit._ir.division import machine_divide
from fxjit._ir.lanes import across, lane_bits
from fxjit._ir.primitives import (
    assume,
    bit_count,
    bit_length,
    maximum,
    minimum,
    seldom,
    select,
    wrap,
)
from fxjit._ir.word import Int, Op, Word, bounds, cone, held_bits, is_boolean, step


class Operation(NamedTuple):
    """`takes(*operands)` tells whether they are fit for it. The meaning is `plain(*operands)`; or,
    if it needs the word's range or `detail`, `detailed(word, *operands)`."""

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


def _itself(word: Word) -> Int:
    return word


def within(word: Word, x: Int) -> Int:
    """What cannot be in that range belongs to code that never runs, so any value will do."""
    low, high = bounds(x)
    return word.low if high < word.low or low > word.high else assume(x, word.low, word.high)


def _on_ints(value: Callable[..., int]) -> Callable[..., Int]:
    """For an operation whose range does not follow from those of its operands."""

    def meaning(word: Word, *operands: Int) -> Int:
        if any(isinstance(x, Word) for x in operands):
            return step(word.op, word.low, word.high, *operands, detail=word.detail)
        return value(word.detail, *operands)

    return meaning


def _table_entry(detail: Any, index: int) -> Any:
    table, n = detail
    return table.packed[index * table.width + n]


def _iterated(detail: Any, *state: Any) -> Any:
    routine, n = detail
    for i in range(routine.parameters[0].high + 1):
        state = tuple(call(routine, [i, *state]))
    return state[n]


def _rarely(word: Word, condition: Int, usual: Int, *operands: Int) -> Int:
    if isinstance(condition, int) and not condition:
        return usual
    if any(isinstance(x, Word) for x in (condition, *operands)):
        return call_rarely(word.detail, condition, usual, *operands)
    return call(word.detail, operands)[0]


def _moved(word: Word, x: Int, lane: Int) -> Int:
    return step(word.op, *bounds(x), x, lane)


def _again(word: Word, *operands: Int) -> Int:
    return step(word.op, word.low, word.high, *operands, detail=word.detail)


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
    Op.ABS: Operation(_any(1), operator.abs),
    Op.MIN: Operation(_any(2), minimum),
    Op.MAX: Operation(_any(2), maximum),
    Op.SELECT: Operation(_choice, select),
    Op.BIT_LENGTH: Operation(_natural, bit_length),
    Op.BIT_COUNT: Operation(_natural, bit_count),
    Op.DIVIDE: Operation(_registers, lambda a, b: machine_divide(a, b)[0]),
    Op.REMAINDER: Operation(_registers, lambda a, b: machine_divide(a, b)[1]),
    Op.WRAP: Operation(_any(1), detailed=lambda word, x: wrap(x, word.detail)),
    Op.ASSUME: Operation(_any(1), detailed=within),
    Op.QUOTIENT: Operation(_registers, detailed=_ratio),
    Op.ROOT: Operation(_registers, detailed=_ratio),
    Op.TABLE: Operation(_natural, detailed=_on_ints(_table_entry)),
    Op.ITERATE: Operation(lambda *state: bool(state), detailed=_on_ints(_iterated)),
    Op.RARELY: Operation(lambda *operands: len(operands) >= 2, detailed=_rarely),
    Op.ACROSS: Operation(_any(1), detailed=lambda word, x: across(word.detail, x), sees_lanes=True),
    Op.PARK: Operation(_any(2), detailed=_moved, sees_lanes=True),
    Op.LANE_OF: Operation(_any(2), detailed=_moved, sees_lanes=True),
    Op.LANE_BITS: Operation(is_boolean, detailed=lambda _, x: lane_bits(x), sees_lanes=True),
    Op.SPARSELY: Operation(_registers, detailed=_again, sees_lanes=True),
    Op.RESULT: Operation(_any(2), detailed=_again, sees_lanes=True),
    Op.ROOM: Operation(_natural, detailed=_again),
}


def redo(word: Word, operands: Sequence[Int]) -> Int:
    """`word`'s step on other operands, which lie within the ranges of its own."""
    operation = OPERATIONS[word.op]
    if operation.detailed:
        return operation.detailed(word, *operands)
    if word.op == Op.SELECT and word.detail is not None:  # whether its condition usually holds
        test, a, b = operands
        result = seldom(test ^ 1, b, a) if word.detail else seldom(test, a, b)
    else:
        result = operation.plain(*operands)
    # Other operands can hide what was known of the range, as that a square is not negative.
    return int(result) if isinstance(result, int) else within(word, result)


class Substitution:
    """Maps any word to what it becomes when the words in `new` are replaced."""

    def __init__(self, new: Mapping[Word, Int] | None = None) -> None:
        self.new = dict(new or {})

    def __call__(self, x: Int) -> Int:
        if not isinstance(x, Word):
            return x
        for word in cone([x], self.new):
            self.before(word)
            operands = [self.new[x] if isinstance(x, Word) else x for x in word.operands]
            is_changed = any(a is not b for a, b in zip(operands, word.operands, strict=True))
            self.new[word] = self.revise(redo(word, operands) if is_changed else word)
        return self.new[x]

    def before(self, word: Word) -> None:
        """For a pass that follows where the new words come from."""

    def revise(self, x: Int) -> Int:
        """For a pass that has more to change."""
        return x


def call(routine: Routine, operands: Sequence[Int]) -> list[Int]:
    given = Substitution(dict(zip(routine.parameters, operands, strict=True)))
    return list(map(given, routine.results))
