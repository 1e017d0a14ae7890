"""An integer that is known only at run time, but whose range is known now."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any, TypeAlias

Int: TypeAlias = "int | Word"

_serials = count()


class Word:
    """One step of a recorded computation: `op` applied to `operands`, within `low..high`."""

    __slots__ = ("detail", "high", "low", "op", "operands", "serial")

    def __init__(self, op: str, low: int, high: int, *operands: Int, detail: Any = None) -> None:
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
        return (
            self if low == high == 0 else step("add", self.low + low, self.high + high, self, other)
        )

    def __sub__(self, other: Int) -> Int:
        low, high = bounds(other)
        return step("sub", self.low - high, self.high - low, self, other)

    def __rsub__(self, other: int) -> Int:
        return step("sub", other - self.high, other - self.low, other, self)

    def __neg__(self) -> Int:
        return 0 - self

    def __abs__(self) -> Int:
        if self.low >= 0:
            return self
        return step("select", max(0, -self.high), max(-self.low, self.high), self < 0, -self, self)

    def __mul__(self, other: Int) -> Int:
        corners = [a * b for a in bounds(self) for b in bounds(other)]
        return step("mul", min(corners), max(corners), self, other)

    def __lshift__(self, count: Int) -> Int:
        return _shift("shl", self, count)

    def __rlshift__(self, value: int) -> Int:
        return _shift("shl", value, self)

    def __rshift__(self, count: Int) -> Int:
        return _shift("shr", self, count)

    def __rrshift__(self, value: int) -> Int:
        return _shift("shr", value, self)

    def __and__(self, other: Int) -> Int:
        ceilings = [high for low, high in (bounds(self), bounds(other)) if low >= 0]
        span = (0, min(ceilings)) if ceilings else _bitwise_bounds(self, other)
        return step("and", *span, self, other)

    def __or__(self, other: Int) -> Int:
        return step("or", *_bitwise_bounds(self, other), self, other)

    def __xor__(self, other: Int) -> Int:
        return step("xor", *_bitwise_bounds(self, other), self, other)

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
        low, high = bounds(other)
        return step("==", 0, int(low <= self.high and self.low <= high), self, other)

    def __ne__(self, other: Int) -> Int:  # type: ignore[override]
        return (self == other) ^ 1


def step(op: str, low: int, high: int, *operands: Int, detail: Any = None) -> Int:
    """A new word, or the constant where the range leaves no choice."""
    return low if low == high else Word(op, low, high, *operands, detail=detail)


def custom(generate: Callable[..., Any], low: int, high: int, *operands: Int) -> Int:
    """A word whose instructions `generate(emitter, word)` emits, from its exact operands."""
    return step("custom", low, high, *operands, detail=generate)


def several(
    generate: Callable[..., list[Any]], count: int, low: int, high: int, *operands: Int
) -> list[Int]:
    """As `custom`, for `count` words that `generate(emitter, *operands)` emits together."""
    made: dict[object, list[Any]] = {}

    def generate_one(n: int, emitter: object, word: Word) -> Any:
        if emitter not in made:
            made[emitter] = generate(emitter, *operands)
        return made[emitter][n]

    return [custom(partial(generate_one, n), low, high, *operands) for n in range(count)]


def bounds(x: Int) -> tuple[int, int]:
    """The lowest and the highest value that `x` can take."""
    return (x.low, x.high) if isinstance(x, Word) else (x, x)


def signed_bits(x: Int) -> int:
    """The two's complement width that holds every value of `x`."""
    return 1 + max((~end if end < 0 else end).bit_length() for end in bounds(x))


def _less(a: Int, b: Int) -> Int:
    (a_low, a_high), (b_low, b_high) = bounds(a), bounds(b)
    return step("<", int(a_high < b_low), int(a_low < b_high), a, b)


def _shift(op: str, x: Int, count: Int) -> Int:
    if op == "shr" and isinstance(count, int):
        count = min(count, signed_bits(x) - 1)
    if bounds(count) == (0, 0):
        return x
    corners = [a << n if op == "shl" else a >> n for a in bounds(x) for n in bounds(count)]
    return step(op, min(corners), max(corners), x, count)


def _bitwise_bounds(a: Int, b: Int) -> tuple[int, int]:
    limit = 1 << (max(signed_bits(a), signed_bits(b)) - 1)
    return (0 if bounds(a)[0] >= 0 and bounds(b)[0] >= 0 else -limit), limit - 1
