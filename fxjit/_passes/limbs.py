"""Rewrites nodes so that no varying step is wider than 64 bits, the most that a lane holds.

A wide node becomes a sum of narrow terms, each at a bit position. Sums and products of terms need
no carries; only what looks at high bits does. The low 64 bits of a wide sum, product or select need
no more than those of its operands, so such steps stay as they are.
"""

import heapq
from collections.abc import Callable, Sequence
from itertools import count
from typing import TypeAlias

from fxjit._ir.control import Routine, call_rarely
from fxjit._ir.division import floor_divide
from fxjit._ir.flow import Varying
from fxjit._ir.node import Int, Node, Op, bounds, held_bits, same, signed_bits
from fxjit._ir.operations import OPERATIONS, Substitution
from fxjit._ir.primitives import assume, bit_length, select, wrap
from fxjit._ir.program import Program, mapped
from fxjit._passes.checks import as_comparison

Terms: TypeAlias = list[tuple[Int, int]]  # each is the node times 2^position

_MODULAR = (Op.ADD, Op.SUB, Op.MUL, Op.AND, Op.OR, Op.XOR, Op.SELECT, Op.ASSUME, Op.WRAP)
_DIGIT_BITS = 62  # leaves room to add a few


def in_limbs(program: Program) -> Program:
    is_varying = Varying(program.body)
    return mapped(mapped(program, _Replacing(is_varying)), _Narrowing(is_varying))


class _Replacing(Substitution):
    """Lanes have no instruction that divides ints, and no overflow flag."""

    def __init__(self, is_varying: Varying) -> None:
        super().__init__()
        self.is_varying = is_varying

    def revise(self, x: Int) -> Int:
        if isinstance(x, Node) and x.op in (Op.DIVIDE, Op.REMAINDER) and self.is_varying(x):
            return assume(floor_divide(*x.operands)[x.op == Op.REMAINDER], x.low, x.high)
        if isinstance(x, Node) and x.op == Op.OUTSIDE and self.is_varying(x):
            return as_comparison(x)
        return x


def _is_wide(*xs: Int) -> bool:
    return held_bits(*xs) > 64


class _Narrowing(Substitution):
    def __init__(self, is_varying: Varying) -> None:
        super().__init__()
        self.is_varying = is_varying
        self.known_terms: dict[Node, Terms] = {}

    def revise(self, x: Int) -> Int:
        """`x`, whose operands have been revised, in steps that lanes can take."""
        if not isinstance(x, Node) or not self.is_varying(x) or not _needs_limbs(x):
            return x
        a, b = x.operands[0], x.operands[-1]
        match x.op:
            case Op.LT:
                return self.revise(a - b >> signed_bits(a - b) - 64) < 0
            case Op.EQ:
                return (wrap(a - b, 64) == 0) & self.revise(self.revise(a - b >> 64) == 0)
            case Op.BIT_LENGTH:
                top, rest = self.revise(a >> _DIGIT_BITS), a & ((1 << _DIGIT_BITS) - 1)
                length = select(
                    self.revise(top == 0),
                    bit_length(rest),
                    _DIGIT_BITS + self.revise(bit_length(top)),
                )
                return assume(length, x.low, x.high)
        terms = self.split(x)
        whole = assume(_joined(terms), x.low, x.high)
        if isinstance(whole, Node):
            self.known_terms[whole] = terms
        return whole

    def terms(self, x: Int) -> Terms:
        if not isinstance(x, Node) or not self.is_varying(x):
            return _plain_digits(x)
        if not _is_wide(x):
            return [(x, 0)]
        if x not in self.known_terms:
            self.known_terms[x] = self.split(x)
        return self.known_terms[x]

    def split(self, x: Node) -> Terms:
        match x.op, x.operands:
            case Op.ASSUME, (a,):
                return self.terms(a)
            case Op.ADD, (a, b):
                return self.terms(a) + self.terms(b)
            case Op.SUB, (a, b):
                return self.terms(a) + [(-y, n) for term in self.terms(b) for y, n in _roomy(*term)]
            case Op.MUL, (a, b):
                # Below 32 bits a digit is a signed factor too, which multiplies faster.
                size = min(31, 32, key=lambda n: _factors(a, n) * _factors(b, n))
                left, right = (self.digits(y, size, _factors(y, size)) for y in (a, b))
                return [(p * q, m + n) for p, m in left for q, n in right]
            case Op.SHL, (a, int(shift)):
                return [(y, n + shift) for y, n in self.terms(a)]
            case Op.SHR, (a, int(shift)):
                return _above(self.terms(a), shift)
            case Op.SHL | Op.SHR, (a, Node() as shift):
                return self.shifted(x.op, a, shift)
            case Op.WRAP, (a,):
                *lower, (top, n) = self.digits(a, _DIGIT_BITS, -(-x.detail // _DIGIT_BITS))
                return [*lower, (wrap(top, x.detail - n), n)]
            case Op.ABS, (a,):
                return self.chosen(self.revise(a < 0), -a, a)
            case Op.MIN | Op.MAX, (a, b):
                return self.chosen(self.revise(a < b if x.op == Op.MIN else b < a), a, b)
            case Op.SELECT, (condition, a, b):
                return self.chosen(condition, a, b)
            case Op.RARELY, (condition, usual, *operands):
                return [
                    (call_rarely(_digit_of(x.detail, n, last), condition, digit, *operands), n)
                    for digits in [self.digits(usual, _DIGIT_BITS, _digit_count(x))]
                    for last in [digits[-1][1]]
                    for digit, n in digits
                ]
        return self.digitwise(OPERATIONS[x.op].plain, *x.operands)

    def shifted(self, op: Op, x: Int, shift: Node) -> Terms:
        """By selects for each bit from 32 up, and for the rest as a product is."""
        for bit in range(5, shift.high.bit_length()):
            moved = x << (1 << bit) if op == Op.SHL else self.revise(x >> (1 << bit))
            x = select(shift >> bit & 1, moved, x)
        rest = shift & 31
        most = bounds(rest)[1]
        digits = self.digits(x, 32, _factors(x, 32))
        if op == Op.SHL:
            return [(digit << rest, n) for digit, n in digits]
        return _above([(digit << most - rest, n) for digit, n in digits], most)

    def chosen(self, condition: Int, a: Int, b: Int) -> Terms:
        return self.digitwise(lambda p, q: select(condition, p, q), a, b)

    def digitwise(self, combine: Callable[[Int, Int], Int], a: Int, b: Int) -> Terms:
        left, right = (self.digits(x, _DIGIT_BITS, _digit_count(a, b)) for x in (a, b))
        return [(combine(p, q), n) for (p, n), (q, _) in zip(left, right, strict=True)]

    def digits(self, x: Int, size: int, how_many: int) -> Terms:
        """With all carries made. The last has all that is left, and the sign."""
        digits: Terms = []
        rest, (low, high) = self.terms(x), bounds(x)
        for n in range(0, size * how_many, size):
            left = assume(_joined(rest), low >> n, high >> n)
            digits.append((left & ((1 << size) - 1) if len(digits) + 1 < how_many else left, n))
            rest = _above(rest, size)
        return digits


def _needs_limbs(x: Node) -> bool:
    match x.op, x.operands:
        case Op.SHL, (_, int()):
            return False
        case Op.SHL, (_, Node() as shift):
            return shift.high >= 64
        case Op.SHR, (a, shift):
            return _is_wide(a) or bounds(shift)[1] >= 64
        case Op.LT | Op.EQ | Op.MIN | Op.MAX | Op.ABS | Op.BIT_LENGTH, operands:
            return _is_wide(*operands)
    return x.op not in _MODULAR and _is_wide(x)


def _above(terms: Terms, shift: int) -> Terms:
    """Shifted right. Only the terms below the cut are added up, lowest first."""
    order = count()
    pending = [(n, next(order), x) for x, n in terms if not same(x, 0)]
    heapq.heapify(pending)
    carry: Int = 0
    position = 0
    while pending and pending[0][0] < shift:
        n, _, x = heapq.heappop(pending)
        parts = sorted([_down(carry, n - position), x], key=held_bits)
        while _is_wide(sum(parts)):
            widest = parts.pop()
            heapq.heappush(pending, (n + 32, next(order), widest >> 32))
            parts.insert(0, widest & 0xFFFFFFFF)
        carry, position = sum(parts), n
    return [(_down(carry, shift - position), 0), *((x, n - shift) for n, _, x in sorted(pending))]


def _down(x: Int, shift: int) -> Int:
    return x >> min(shift, 63) >> (shift > 63)


def _joined(terms: Terms) -> Int:
    return sum(x << n for x, n in terms)


def _roomy(x: Int, position: int) -> Terms:
    """In terms that can be negated."""
    return (
        [(x & 0xFFFFFFFF, position), (x >> 32, position + 32)] if _is_wide(-x) else [(x, position)]
    )


def _plain_digits(x: Int, position: int = 0) -> Terms:
    """Of what is the same in every lane, and so may be worked on at any width."""
    if not _is_wide(x):
        return [(x, position)]
    return [(x & 0xFFFFFFFF, position), *_plain_digits(x >> 32, position + 32)]


def _factors(x: Int, size: int) -> int:
    """How many digits of `size` bits leave a last one of 32."""
    return 1 + max(-(-(held_bits(x) - 32) // size), 0)


def _digit_count(*xs: Int) -> int:
    return 1 + max(-(-(max(map(signed_bits, xs)) - 64) // _DIGIT_BITS), 0)


def _digit_of(routine: Routine, position: int, last: int) -> Routine:
    digit = routine.results[0] >> position
    results: Sequence[Int] = [digit if position == last else digit & ((1 << _DIGIT_BITS) - 1)]
    return Routine(f"{routine.name} from bit {position}", routine.parameters, tuple(results))
