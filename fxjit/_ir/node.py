"""An integer that is known only at run time, but whose range is known now."""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterable
from enum import StrEnum, auto
from itertools import count
from operator import attrgetter
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

_serials = count()
_recorded: WeakValueDictionary[Hashable, Node] = WeakValueDictionary()


class Op(StrEnum):
    """What a node does. `operations.py` has a row for each."""

    LEAF = auto()
    DATA = auto()
    ADD = auto()
    SUB = auto()
    MUL = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    SHL = auto()
    SHR = auto()
    LT = auto()
    EQ = auto()
    OUTSIDE = auto()
    ABS = auto()
    MIN = auto()
    MAX = auto()
    SELECT = auto()
    BIT_LENGTH = auto()
    WRAP = auto()
    ASSUME = auto()
    ACROSS = auto()
    PARK = auto()
    LANE_OF = auto()
    RARELY = auto()
    QUOTIENT = auto()
    ROOT = auto()
    TABLE = auto()
    ITERATE = auto()
    DIVIDE = auto()
    REMAINDER = auto()
    BIT_COUNT = auto()
    LANE_BITS = auto()
    ROOM = auto()


class Node:
    """One step of a recorded computation: `op` applied to `operands`, within `low..high`.

    The same step is always the same object. A node with no operands is a leaf, whose value comes
    from outside or from a statement. `==` records a comparison, so ask `same` instead.
    """

    __slots__ = ("__weakref__", "detail", "high", "low", "op", "operands", "serial")
    __hash__ = object.__hash__

    def __init__(self, op: Op, low: int, high: int, *operands: Int, detail: Any = None) -> None:
        self.op = op
        self.low = low
        self.high = high
        self.operands = operands
        self.detail = detail
        self.serial = next(_serials)  # operands always come earlier

    def __bool__(self) -> bool:
        raise TypeError("a kernel cannot branch on its operands: use select()")

    def __add__(self, other: Int) -> Int:
        low, high = bounds(other)
        if low == high == 0:
            return self
        return step(Op.ADD, self.low + low, self.high + high, self, other)

    def __sub__(self, other: Int) -> Int:
        if isinstance(other, int):
            return self + -other
        if other is self:
            return 0
        return step(Op.SUB, self.low - other.high, self.high - other.low, self, other)

    def __rsub__(self, other: int) -> Int:
        return step(Op.SUB, other - self.high, other - self.low, other, self)

    def __neg__(self) -> Int:
        return 0 - self

    def __abs__(self) -> Int:
        if self.low >= 0:
            return self
        return step(Op.ABS, max(0, -self.high), max(-self.low, self.high), self)

    def __mul__(self, other: Int) -> Int:
        if isinstance(other, int) and other > 0 and other.bit_count() == 1:
            return self << other.bit_length() - 1
        corners = [a * b for a in bounds(self) for b in bounds(other)]
        low = max(min(corners), 0) if other is self else min(corners)
        return step(Op.MUL, low, max(corners), self, other)

    def __lshift__(self, count: Int) -> Int:
        return _shift_left(self, count)

    def __rlshift__(self, value: int) -> Int:
        return _shift_left(value, self)

    def __rshift__(self, count: Int) -> Int:
        return _shift_right(self, count)

    def __rrshift__(self, value: int) -> Int:
        return _shift_right(value, self)

    def __and__(self, other: Int) -> Int:
        if other is self or same(other, -1):
            return self
        if isinstance(other, int) and self.low >= 0 and (-1 - other) & _ones(self.high) == 0:
            return self
        if _are_opposite(self, other):
            return 0
        ceilings = [high for low, high in (bounds(self), bounds(other)) if low >= 0]
        span = (0, min(ceilings)) if ceilings else _bitwise_bounds(self, other)
        return step(Op.AND, *span, self, other)

    def __or__(self, other: Int) -> Int:
        if other is self or same(other, 0):
            return self
        if _are_opposite(self, other) or (same(other, 1) and is_boolean(self)):
            return 1
        return step(Op.OR, *_bitwise_bounds(self, other), self, other)

    def __xor__(self, other: Int) -> Int:
        if isinstance(other, int) and self.op == Op.XOR and isinstance(self.operands[1], int):
            return self.operands[0] ^ (self.operands[1] ^ other)
        return self if same(other, 0) else step(Op.XOR, *_bitwise_bounds(self, other), self, other)

    __radd__ = __add__
    __rmul__ = __mul__
    __rand__ = __and__
    __ror__ = __or__
    __rxor__ = __xor__

    def __lt__(self, other: Int) -> Int:
        return _less(self, other)

    def __gt__(self, other: Int) -> Int:
        return _less(other, self)

    def __le__(self, other: Int) -> Int:
        return _less(other, self) ^ 1

    def __ge__(self, other: Int) -> Int:
        return _less(self, other) ^ 1

    def __eq__(self, other: Int) -> Int:  # type: ignore[override]
        if other is self:
            return 1
        if isinstance(other, int) and other in (0, 1) and is_boolean(self):
            return self ^ (other ^ 1)
        low, high = bounds(other)
        return step(Op.EQ, 0, int(low <= self.high and self.low <= high), self, other)

    def __ne__(self, other: Int) -> Int:  # type: ignore[override]
        return (self == other) ^ 1


Int: TypeAlias = int | Node


def leaf(name: str, low: int, high: int) -> Node:
    """A new node that nothing is known of but its range."""
    return Node(Op.LEAF, low, high, detail=name)


def twin(node: Node) -> Node:
    """A new leaf with the name and the range of that one."""
    return leaf(node.detail, node.low, node.high)


def next_serial() -> int:
    """Below that of every node to come."""
    return next(_serials)


def step(op: Op, low: int, high: int, *operands: Int, detail: Hashable = None) -> Int:
    """The node for a step, or the constant where the range leaves no choice."""
    if low == high:
        return int(low)
    key = op, low, high, detail, *operands
    node = _recorded.get(key)
    if node is None:
        plain = (x if isinstance(x, Node) else int(x) for x in operands)
        node = _recorded[key] = Node(op, int(low), int(high), *plain, detail=detail)
    return node


def same(a: Int, b: Int) -> bool:
    """Whether these are one node, or one constant."""
    return a is b or (isinstance(a, int) and isinstance(b, int) and a == b)


def bounds(x: Int) -> tuple[int, int]:
    """The lowest and the highest value that `x` can take."""
    return (x.low, x.high) if isinstance(x, Node) else (x, x)


def is_boolean(x: Int) -> bool:
    low, high = bounds(x)
    return low >= 0 and high <= 1


def signed_bits(x: Int) -> int:
    """The two's complement width that holds every value of `x`."""
    low, high = bounds(x)
    return 1 + max(-1 - low, high, 0).bit_length()


def held_bits(*xs: Int) -> int:
    """The width that holds every value of `xs`: with a sign only if one can be negative."""
    return max(map(signed_bits, xs)) - all(bounds(x)[0] >= 0 for x in xs)


def backward_slice(roots: Iterable[Int], known: Container[Node] = ()) -> list[Node]:
    """The roots and all that they are made from, short of what is `known`; operands first."""
    found: set[Node] = set()
    pending = list(roots)
    while pending:
        x = pending.pop()
        if isinstance(x, Node) and x not in found and x not in known:
            found.add(x)
            pending += x.operands
    return sorted(found, key=attrgetter("serial"))


def negated(x: Int) -> Node | None:
    """The condition of which `x` is the opposite, if it was recorded as one."""
    if isinstance(x, Node) and x.op == Op.XOR and is_boolean(x) and same(x.operands[1], 1):
        assert isinstance(x.operands[0], Node)
        return x.operands[0]
    return None


def _are_opposite(a: Node, b: Int) -> bool:
    return negated(a) is b or negated(b) is a


def _less(a: Int, b: Int) -> Int:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    return 0 if a is b else step(Op.LT, int(a_high < b_low), int(a_low < b_high), a, b)


def _shift_left(x: Int, count: Int) -> Int:
    if isinstance(count, int) and isinstance(x, Node):
        if count == 0:
            return x
        if x.op == Op.SHL and isinstance(x.operands[1], int):
            return x.operands[0] << x.operands[1] + count
    corners = [a << n for a in bounds(x) for n in bounds(count)]
    return step(Op.SHL, min(corners), max(corners), x, count)


def _shift_right(x: Int, count: Int) -> Int:
    if isinstance(count, int) and isinstance(x, Node):
        count = min(count, signed_bits(x) - 1)
        if count == 0:
            return x
        if x.op in (Op.SHL, Op.SHR) and isinstance(before := x.operands[1], int):
            count += before if x.op == Op.SHR else -before
            return x.operands[0] >> count if count > 0 else x.operands[0] << -count
    corners = [a >> n for a in bounds(x) for n in bounds(count)]
    return step(Op.SHR, min(corners), max(corners), x, count)


def _ones(high: int) -> int:
    return (1 << high.bit_length()) - 1


def _bitwise_bounds(a: Int, b: Int) -> tuple[int, int]:
    limit = 1 << (max(signed_bits(a), signed_bits(b)) - 1)
    return (0 if bounds(a)[0] >= 0 and bounds(b)[0] >= 0 else -limit), limit - 1
