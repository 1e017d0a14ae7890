"""Ints, bools and enum members in compiled code, and their arithmetic.

They have 64 bits, and narrower ones are widened first. A result is an int64, unless it may need the
64th bit and no sign. A result's type never depends on what is known of its range.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal, TypeAlias

import numpy as np

from fxjit._ir.arrays import item_of
from fxjit._ir.division import machine_divide
from fxjit._ir.node import Int, Node, bounds
from fxjit._ir.primitives import maximum, minimum, negate_if, select, wrap_to
from fxjit._ir.program import Error
from fxjit._ir.recording import active
from fxjit._ir.structure import State, repeat_until
from fxjit._values.operands import NotAnOperand

# Whose class it would be in Python. That decides `~` of a bool, and the type of an array operation.
Origin: TypeAlias = Literal["python", "numpy", "either"]

BOOL, INT64, UINT32, UINT64 = map(np.dtype, ("?", "i8", "u4", "u8"))
COMPARISONS = operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge

_BITWISE = operator.and_, operator.or_, operator.xor
_BY_ZERO = {operator.floordiv: "integer division by zero", operator.mod: "integer modulo by zero"}
_NO_INVERSE = Error(ZeroDivisionError, ("0 cannot be raised to a negative power",))
_NEGATIVE_POWER = Error(ValueError, ("a negative power of an int is no int: write fx.pow(x, y)",))


@dataclass(frozen=True, eq=False)
class Integer:
    node: Int
    dtype: np.dtype[Any] = INT64
    origin: Origin = "python"


@dataclass(frozen=True, eq=False)
class Member:
    """Of an enum whose values are ints."""

    kind: type[Enum]
    node: Int


def integer(x: Any) -> Integer | None:
    """If it is an int of any kind, or a constant one."""
    if type(x) is Integer:
        return x
    if isinstance(x, Member):
        return Integer(x.node) if issubclass(x.kind, int) else None
    if isinstance(x, np.integer | np.bool_):
        return Integer(int(x), np.dtype(x.dtype.str), "numpy")
    if isinstance(x, int | Node):
        low, high = bounds(x)
        if not -(2**63) <= low <= high < 2**64:
            raise TypeError("an int has 64 bits in compiled code, and this one needs more")
        dtype = BOOL if type(x) is bool else UINT64 if high >= 2**63 else INT64
        return Integer(x if isinstance(x, Node) else int(x), dtype)
    return None


def truth(condition: Int) -> Integer:
    return Integer(condition if isinstance(condition, Node) else int(condition), BOOL)


def range_of(dtype: np.dtype[Any]) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else item_of(dtype).range


def cast(x: Int, dtype: np.dtype[Any]) -> Int:
    return (x != 0) + 0 if dtype.kind == "b" else wrap_to(x, *range_of(dtype))


def common_origin(*origins: Origin) -> Origin:
    return "numpy" if "numpy" in origins else "either" if "either" in origins else "python"


def unary(function: Any, x: Integer) -> Integer:
    if function is not operator.invert:
        dtype = (
            UINT64
            if x.dtype == UINT64 and (function is not operator.neg or _is_strong(x))
            else INT64
        )
        return Integer(
            cast(x.node if function is operator.pos else function(x.node), dtype), dtype, x.origin
        )
    if x.dtype == BOOL and x.origin == "either":
        raise TypeError("`~` differs for Python's bools and NumPy's: write `not x`, or `~int(x)`")
    if x.origin == "numpy":
        return Integer(
            x.node ^ 1 if x.dtype == BOOL else cast(-1 - x.node, x.dtype), x.dtype, "numpy"
        )
    return Integer(cast(-1 - x.node, INT64), INT64, x.origin)


def binary(function: Any, a: Integer, b: Integer, raises_on_zero: bool = True) -> Integer:
    origin = common_origin(a.origin, b.origin)
    if function in COMPARISONS:
        return Integer(function(a.node, b.node) + 0, BOOL, origin)
    dtype = _result_type(function, a, b)
    if dtype == UINT64 and origin == "numpy" and not (_is_strong(a) or _is_strong(b)):
        origin = "either"
    if function in _BY_ZERO and raises_on_zero:
        active().raise_if(b.node == 0, Error(ZeroDivisionError, (_BY_ZERO[function],)))
    if function is operator.pow:
        active().raise_if((b.node < 0) & (a.node == 0), _NO_INVERSE)
        active().raise_if((b.node < 0) & (abs(a.node) != 1), _NEGATIVE_POWER)
    return Integer(computed_in(dtype, function, a.node, b.node), dtype, origin)


def _is_strong(x: Integer) -> bool:
    """Whether it is NumPy's own uint64, which stays unsigned whatever is done to it."""
    return x.dtype == UINT64 and x.origin == "numpy"


def _result_type(function: Any, a: Integer, b: Integer) -> np.dtype[Any]:
    def is_natural(x: Integer) -> bool:
        return x.dtype.kind != "i" or (isinstance(x.node, int) and x.node >= 0)

    if function in (operator.lshift, operator.pow):
        return UINT64 if a.dtype in (UINT32, UINT64) else INT64
    if UINT64 not in (a.dtype, b.dtype):
        if function in (*_BITWISE, operator.rshift):  # which cannot leave their operands' type
            strong = [x.dtype for x in (a, b) if x.origin == "numpy" or x.dtype == BOOL]
            dtype = np.result_type(*strong or [INT64])
            low, high = range_of(dtype)
            weak = (x for x in (a, b) if x.origin != "numpy" and x.dtype != BOOL)
            fits = all(isinstance(x.node, int) and low <= x.node <= high for x in weak)
            is_bool = a.dtype == b.dtype == BOOL and function in _BITWISE
            return dtype if is_bool or (fits and dtype != BOOL) else INT64
        return UINT64 if function is operator.mul and a.dtype == b.dtype == UINT32 else INT64
    if function in (operator.rshift, operator.floordiv):
        is_signed = function is operator.floordiv and b.origin == "numpy" and not is_natural(b)
        return UINT64 if a.dtype == UINT64 and not is_signed else INT64
    if _is_strong(a) or _is_strong(b):
        return INT64 if any(x.origin == "numpy" and x.dtype.kind == "i" for x in (a, b)) else UINT64
    if function is operator.mod:
        return UINT64 if b.dtype == UINT64 else INT64
    if function is operator.sub:
        return UINT64 if a.dtype == UINT64 and isinstance(a.node, int) else INT64
    is_widened = any(x.dtype == UINT64 and x.origin == "either" for x in (a, b))
    needs_sign = is_widened and function not in _BITWISE and not (is_natural(a) and is_natural(b))
    return INT64 if needs_sign else UINT64


def computed_in(dtype: np.dtype[Any], function: Callable[..., Int], a: Int, b: Int) -> Int:
    """The exact result, wrapped. A division by zero gives 0."""
    if function in (operator.lshift, operator.rshift):
        beyond = 0 if function is operator.lshift else 0 - (a < 0)
        return cast(select((b >= 0) & (b < 64), function(a, b & 63), beyond), dtype)
    if function is operator.pow:
        return _power(cast(a, dtype), abs(b), dtype)
    if function in _BY_ZERO:
        return cast(_divided(a, b)[function is operator.mod], dtype)
    if function in (minimum, maximum, operator.add, operator.sub, operator.mul, *_BITWISE):
        return cast(function(a, b), dtype)
    raise NotAnOperand


def _divided(a: Int, b: Int) -> tuple[Int, Int]:
    """Only the divisor is tested: it seldom changes in a loop, and LLVM often knows its sign."""
    is_negation = (b == -1) if bounds(a)[0] == -(2**63) else 0  # on which a CPU would trap
    quotient, remainder = machine_divide(a, select((b == 0) | is_negation, 1, b))
    return select(b == 0, 0, negate_if(is_negation, quotient)), remainder


def _power(base: Int, exponent: Int, dtype: np.dtype[Any]) -> Int:
    """By squaring."""

    def advance(power: Int, square: Int, rest: Int) -> tuple[Int, Sequence[Int]]:
        power = select(rest & 1, cast(power * square, dtype), power)
        return rest <= 1, (power, cast(square * square, dtype), rest >> 1)

    state: Sequence[Int] = 1, base, exponent
    if isinstance(exponent, Node):
        ranges = range_of(dtype), range_of(dtype), range_of(UINT64)
        return repeat_until(advance, *(State(x, *y) for x, y in zip(state, ranges, strict=True)))[0]
    for _ in range(exponent.bit_length()):
        _, state = advance(*state)
    return state[0]
