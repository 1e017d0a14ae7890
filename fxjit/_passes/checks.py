"""Makes the tests of indices and of overflows cheap, and drops those that cannot fail."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeGuard

from fxjit._ir.function import Function
from fxjit._ir.graph import Graph
from fxjit._ir.linear import cancelled
from fxjit._ir.node import Int, Node, Op, bounds, held_bits, same, signed_bits
from fxjit._ir.primitives import all_of, conjuncts, wrap
from fxjit._ir.program import Raise

_RECENT = 8  # tests of one mask, so that the time stays in step with a function's size


def without_idle_checks(function: Function) -> Function:
    """A `Raise` goes if one with its mask has been passed on every way to it, or if it tests an
    index that its loop keeps in range."""
    graph, blocks = Graph(function.blocks), []
    counts = {x.header.index: x.header.count for x in function.blocks if x.header}
    passed: dict[Int, list[int]] = {}  # the blocks in which each mask is tested

    def is_idle(mask: Int, position: int) -> bool:
        match mask:
            case Node(op=Op.OUTSIDE, operands=(index, length)) if index in counts:
                if same(cancelled(length < counts[index]), 0):  # type: ignore[index]
                    return True
        tested = passed.setdefault(mask, [])
        if any(graph.common(n, position) == n for n in tested[-_RECENT:]):
            return True
        tested.append(position)
        return False

    for n, block in enumerate(function.blocks):
        body = [x for x in block.body if not _may_raise(x) or not is_idle(x.mask, n)]
        blocks.append(replace(block, body=body))
    return replace(function, blocks=tuple(blocks))


def _may_raise(statement: Any) -> TypeGuard[Raise]:
    return isinstance(statement, Raise) and isinstance(statement.mask, Node)


def as_comparison(test: Node) -> Int:
    """An `outside`, in plain steps that are no wider than what it tests."""
    if found := _high_bits(test):
        return found[0] >> found[1] != 0
    x, half = test.operands
    return (x >= half) | (x < -half)


def any_of(masks: Iterable[Int]) -> Int:
    """Their `or`. Where several ask whether a number has bits from one position up, and under one
    condition, the numbers are joined first."""
    others: dict[Int, Int] = {}
    words: dict[tuple[Int, Int, bool], Int] = {}
    for mask in masks:
        *conditions, test = conjuncts(mask) or [1]
        under = all_of(conditions)
        if isinstance(test, Node) and (found := _high_bits(test)):
            key = under, found[1], held_bits(found[0]) > 32
            words[key] = words.get(key, 0) | found[0]
        else:
            others[under] = others.get(under, 0) | test
    excesses: dict[tuple[Int, bool], Int] = {}
    for (under, position, is_wide), word in words.items():
        excesses[under, is_wide] = excesses.get((under, is_wide), 0) | word >> position
    for (under, _), excess in excesses.items():
        others[under] = others.get(under, 0) | (excess != 0)
    whole: Int = 0
    for under, test in others.items():
        whole |= under & test
    return whole


def _high_bits(test: Node) -> tuple[Int, Int] | None:
    """A number without a sign, and the position from which it has a bit just if the test holds."""
    match test.op, test.operands:
        case Op.LT, (x, int(zero)) if not zero and signed_bits(x) <= 32:
            return x & 2**32 - 1, 31
        case Op.OUTSIDE, (Node() as total, int(half), a, b):
            result = wrap(total, bits := half.bit_length())
            other = b ^ result if total.op == Op.ADD else a ^ b
            return (a ^ result) & other & 2**bits - 1, bits - 1
        case Op.OUTSIDE, (x, half) if (position := _exponent(half)) is not None:
            match x:
                case Node(op=Op.SHR, operands=(whole, int(count))) if signed_bits(whole) <= 64:
                    x, position = whole, position + count
            if bounds(x)[0] >= 0:
                return x, position
            bits = 32 if signed_bits(x) <= 32 else 64
            if signed_bits(x) <= bits and bounds(position)[1] < bits - 1:
                return x + (1 << position) & 2**bits - 1, position + 1
    return None


def _exponent(x: Int) -> Int | None:
    if isinstance(x, int):
        return x.bit_length() - 1 if x.bit_count() == 1 else None
    return x.operands[1] if x.op == Op.SHL and same(x.operands[0], 1) else None
