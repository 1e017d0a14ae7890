"""What each kind of word means. On ints that is its value; on words, the step recorded anew."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fxjit._ir.control import Routine, call_rarely
from fxjit._ir.lanes import across
from fxjit._ir.primitives import assume, bit_length, maximum, minimum, select, wrap
from fxjit._ir.word import Int, Word, bounds, cone, step

PLAIN_STEPS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "lt": operator.lt,
    "eq": operator.eq,
    "abs": operator.abs,
    "min": minimum,
    "max": maximum,
    "select": select,
    "bit_length": bit_length,
}


def redo(word: Word, operands: Sequence[Any]) -> Int:
    """`word`'s step on other operands, which lie within the ranges of its own."""
    are_known = not any(isinstance(x, Word) for x in operands)
    match word.op:
        case "wrap":
            return wrap(operands[0], word.detail)
        case "assume":
            return _within(operands[0], word)
        case "across":
            return across(word.detail, operands[0])
        case "park" | "lane_of":
            return step(word.op, *bounds(operands[0]), *operands)
        case "rarely" if isinstance(operands[0], int) and not operands[0]:
            return operands[1]  # type: ignore[no-any-return]
        case "rarely":
            if are_known:
                return call(word.detail, operands[2:])[0]
            return call_rarely(word.detail, *operands)
        case "quotient" | "root" if are_known:
            return word.detail.of(operands)  # type: ignore[no-any-return]
        case "table" if are_known:
            table, n = word.detail
            return table.packed[operands[0] * table.width + n]  # type: ignore[no-any-return]
        case "iterate" if are_known:
            routine, n = word.detail
            for i in range(routine.parameters[0].high + 1):
                operands = call(routine, [i, *operands])
            return operands[n]  # type: ignore[no-any-return]
        case "quotient" | "root" | "table" | "iterate":
            return step(word.op, word.low, word.high, *operands, detail=word.detail)
    result: Int = PLAIN_STEPS[word.op](*operands)
    # Other operands can hide what was known of the range, as that a square is not negative.
    return int(result) if isinstance(result, int) else _within(result, word)


def _within(x: Int, word: Word) -> Int:
    """What cannot be in that range belongs to code that never runs, so any value will do."""
    low, high = bounds(x)
    return word.low if high < word.low or low > word.high else assume(x, word.low, word.high)


class Substitution:
    """Maps any word to what it becomes when the words in `new` are replaced."""

    def __init__(self, new: Mapping[Word, Int] | None = None) -> None:
        self.new = dict(new or {})

    def __call__(self, x: Int) -> Int:
        if not isinstance(x, Word):
            return x
        for word in cone([x], self.new):
            operands = [self.new[x] if isinstance(x, Word) else x for x in word.operands]
            is_changed = any(a is not b for a, b in zip(operands, word.operands, strict=True))
            self.new[word] = self.revise(redo(word, operands) if is_changed else word)
        return self.new[x]

    def revise(self, x: Int) -> Int:
        """For a pass that has more to change."""
        return x


def call(routine: Routine, operands: Sequence[Int]) -> list[Int]:
    given = Substitution(dict(zip(routine.parameters, operands, strict=True)))
    return list(map(given, routine.results))
