"""What kernels need beyond Python's operators. Each works on ints and on nodes."""

import operator
from collections.abc import Iterable, Sequence
from functools import reduce

from fxjit._ir.node import Int, Node, Op, bounds, is_boolean, negated, same, signed_bits, step


def select(condition: Int, if_true: Int, if_false: Int) -> Int:
    """`if_true if condition else if_false`. A costly side is skipped when no lane takes it."""
    if not isinstance(condition, Node):
        return if_true if condition else if_false
    if not is_boolean(condition):
        return select(condition != 0, if_true, if_false)
    if (opposite := negated(condition)) is not None:
        return select(opposite, if_false, if_true)
    if_true, if_false = _given(condition, True, if_true), _given(condition, False, if_false)
    if same(if_true, if_false):
        return if_true
    if is_boolean(if_true) and is_boolean(if_false):
        if isinstance(if_false, int):
            return (condition ^ 1) | if_true if if_false else condition & if_true
        if isinstance(if_true, int):
            return condition | if_false if if_true else (condition ^ 1) & if_false
    if condition.op == Op.LT:
        lesser, greater = condition.operands
        if same(if_true, lesser) and same(if_false, greater):
            return minimum(lesser, greater)
        if same(if_true, greater) and same(if_false, lesser):
            return maximum(lesser, greater)
    ends = (*bounds(if_true), *bounds(if_false))
    return step(Op.SELECT, min(ends), max(ends), condition, if_true, if_false)


def picked(choices: Sequence[Int], place: Int) -> Int:
    """`choices[place]`, or the first if there is no such place."""
    found = choices[0]
    for n, x in enumerate(choices[1:], 1):
        found = select(place == n, x, found)
    return found


def seldom(condition: Int, if_true: Int, if_false: Int) -> Int:
    """As `select`. A scalar takes a branch, so that what follows need not wait for the test."""
    x = select(condition, if_true, if_false)
    if not isinstance(x, Node) or x.op != Op.SELECT or x is if_true or x is if_false:
        return x
    return step(Op.SELECT, x.low, x.high, *x.operands, detail=x.operands[0] is not condition)


def _given(condition: Node, holds: bool, x: Int) -> Int:
    if isinstance(x, Node) and x.op == Op.SELECT and x.operands[0] is condition:
        return x.operands[1 if holds else 2]
    return int(holds) if x is condition else x


def minimum(a: Int, b: Int) -> Int:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    if a_high <= b_low or a is b:
        return a
    return b if b_high <= a_low else step(Op.MIN, min(a_low, b_low), min(a_high, b_high), a, b)


def maximum(a: Int, b: Int) -> Int:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    if b_high <= a_low or a is b:
        return a
    return b if a_high <= b_low else step(Op.MAX, max(a_low, b_low), max(a_high, b_high), a, b)


def clip(x: Int, low: int, high: int) -> Int:
    if isinstance(x, Node):
        return minimum(maximum(x, low), high)
    return low if x < low else high if x > high else x


def wrap(x: Int, bits: int) -> Int:
    """`x` modulo 2^bits, as a signed number."""
    half = 1 << (bits - 1)
    if not isinstance(x, Node):
        return x if -half <= x < half else (x + half) % (2 * half) - half
    if signed_bits(x) <= bits:
        return x
    match x.op, x.operands:  # so that an address is one node, by whatever steps it was reached
        case Op.ADD, (
            Node(op=Op.WRAP, operands=(Node(op=Op.ADD, operands=(a, int(b))),)) as y,
            int(c),
        ):
            if y.detail >= bits:
                return wrap(a + (b + c), bits)
    return step(Op.WRAP, -half, half - 1, x, detail=bits)


def wrap_to(x: Int, low: int, high: int) -> Int:
    """`x` modulo the size of the range of a signed or unsigned integer type."""
    return wrap(x, high.bit_length() + 1) if low else x & high


def outside(x: Int, half: Int) -> Int:
    """Whether `x` is not in `range(-half, half)`: the one test of an index and of an overflow.

    For a sum that a CPU's overflow flag can test, the two terms are operands too.
    """
    (low, high), (least, most) = bounds(x), bounds(half)
    if -least <= low and high < least:
        return 0
    if low >= most or high < -most:
        return 1
    if isinstance(x, Node) and isinstance(half, int) and half.bit_count() == 1:
        bits = half.bit_length()
        if x.op == Op.SHL and isinstance(count := x.operands[1], int) and count < bits:
            return outside(x.operands[0], half >> count)
        if x.op in (Op.ADD, Op.SUB) and bits in (32, 64):
            if max(map(signed_bits, x.operands)) <= bits:
                return step(Op.OUTSIDE, 0, 1, x, half, *x.operands)
        if (spare := min(signed_bits(x) - 64, bits - 1)) > 0:
            return outside(x >> spare, half >> spare)
    return step(Op.OUTSIDE, 0, 1, x, half)


def outside_of(x: Int, low: int, high: int) -> Int:
    """For the range of a signed or an unsigned integer type."""
    half = (high - low + 1) // 2
    return outside(x, half) if low else outside(x, 2 * half) | (x < 0)


def assume(x: Int, low: int, high: int) -> Int:
    """`x`, which the caller has proved to lie in `low..high`. Only ints are checked."""
    if not isinstance(x, Node):
        assert low <= x <= high, f"{x} is outside {low}..{high}"
        return x
    if low <= x.low and x.high <= high:
        return x
    return step(Op.ASSUME, max(low, x.low), min(high, x.high), x)


def negate_if(condition: Int, x: Int) -> Int:
    return select(condition, -x, x)


def square(x: Int) -> Int:
    return x * x


def bit_length(x: Int) -> Int:
    """For `x >= 0`."""
    if not isinstance(x, Node):
        return x.bit_length()
    assert x.low >= 0
    return step(Op.BIT_LENGTH, x.low.bit_length(), x.high.bit_length(), x)


def bit_count(x: Int) -> Int:
    """For `0 <= x < 2**64`."""
    if not isinstance(x, Node):
        return x.bit_count()
    return step(Op.BIT_COUNT, 0, x.high.bit_length(), x)


def trailing_zeros(x: Int) -> Int:
    """For `0 <= x < 2**64`. That of 0 is 64."""
    return bit_count((x ^ -1) & x - 1 & 2**64 - 1)


def conjuncts(mask: Int) -> list[Int]:
    """The conditions that must all hold for `mask` to."""
    found, pending = [], [mask]
    while pending:
        x = pending.pop()
        if isinstance(x, Node) and x.op == Op.AND and all(map(is_boolean, x.operands)):
            pending += reversed(x.operands)
        elif not same(x, 1):
            found.append(x)
    return found


def all_of(conditions: Iterable[Int]) -> Int:
    """The reverse of `conjuncts`."""
    return reduce(operator.and_, conditions, 1)
