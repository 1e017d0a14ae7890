"""Numba's int arithmetic, on nodes, and exact where that is undefined or rests on float64."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from numba import types

from fxjit._backends.llvm.inputs import range_of
from fxjit._backends.llvm.numba_values import held_as, is_integer
from fxjit._ir.division import machine_divide
from fxjit._ir.node import Int, bounds
from fxjit._ir.primitives import maximum, minimum, negate_if, select, wrap_to
from fxjit._ir.program import Error
from fxjit._ir.recording import active
from fxjit._ir.structure import State, repeat_until

_op = operator
_IN_PLACE = "add sub mul and_ or_ xor lshift rshift floordiv mod pow"
PLAIN_SPELLING: dict[Any, Any] = {
    **{getattr(_op, f"i{name.strip('_')}"): getattr(_op, name) for name in _IN_PLACE.split()},
    pow: _op.pow,
}

COMPARISONS = _op.eq, _op.ne, _op.lt, _op.le, _op.gt, _op.ge

# These first bring their operands to the type of the result.
_IN_RESULT: dict[Any, Callable[..., Int]] = {
    **{function: function for function in (_op.add, _op.sub, _op.mul, _op.and_, _op.or_, _op.xor)},
    min: lambda *xs: reduce(minimum, xs),
    max: lambda *xs: reduce(maximum, xs),
    int: lambda x: x,
    _op.pos: lambda x: x,
}

# These wrap in the type of their operand.
_IN_OPERAND: dict[Any, Callable[[Any], Int]] = {
    _op.neg: _op.neg,
    abs: abs,
    _op.invert: lambda x: -1 - x,
}

_BY_ZERO = {
    _op.floordiv: "integer division by zero",
    _op.mod: "integer modulo by zero",
    divmod: "integer divmod by zero",
}


def cast(x: Int, kind: types.Type) -> Int:
    kind = types.unliteral(held_as(kind))
    return x != 0 if kind == types.boolean else wrap_to(x, *range_of(kind))


def apply(function: Any, signature: Any, args: Sequence[Int], raises_on_zero: bool) -> Any:
    """None if it is no such operation. The arguments are as their variables hold them."""
    function, result = PLAIN_SPELLING.get(function, function), signature.return_type
    result = result.dtype if function is divmod else types.unliteral(result)
    if not is_integer(result):
        return None
    if function in COMPARISONS:
        return cast(function(*args), result)
    if function in (bool, _op.truth, _op.not_):
        return cast(args[0], types.boolean) ^ (function is _op.not_)
    if not all(is_integer(held_as(x)) for x in signature.args):
        return None
    args = list(map(cast, args, signature.args))
    if function in _IN_OPERAND:
        if types.unliteral(signature.args[0]) != types.boolean:
            return cast(cast(_IN_OPERAND[function](args[0]), signature.args[0]), result)
        return (
            args[0] ^ 1 if function is _op.invert else cast(_IN_OPERAND[function](args[0]), result)
        )
    operands = [cast(x, result) for x in args]
    if function in _IN_RESULT:
        return cast(_IN_RESULT[function](*operands), result)
    if function in (_op.lshift, _op.rshift):
        x, count = operands[0], args[1]
        beyond = 0 if function is _op.lshift else 0 - (x < 0)
        return select((count >= 0) & (count < 64), cast(function(x, count & 63), result), beyond)
    if function is _op.pow and len(args) == 2:
        return _power(operands[0], args[1], result, raises_on_zero)
    if function in _BY_ZERO:
        a, b = operands
        if raises_on_zero:
            active().raise_if(b == 0, Error(ZeroDivisionError, (_BY_ZERO[function],)))
        parts = _divided(a, b, result)
        return parts if function is divmod else parts[function is _op.mod]
    return None


def _divided(a: Int, b: Int, kind: types.Integer) -> tuple[Int, Int]:
    """Both are 0 where a CPU would trap. Only the divisor is tested before the division, since it
    seldom changes in a loop, and LLVM often knows its sign."""
    is_negation = (b == -1) if bounds(a)[0] == kind.minval else 0
    quotient, remainder = machine_divide(a, select((b == 0) | is_negation, 1, b))
    traps = (b == 0) | (is_negation & (a == kind.minval))
    return cast(select(traps, 0, negate_if(is_negation, quotient)), kind), cast(remainder, kind)


def _power(base: Int, exponent: Int, kind: types.Type, raises_on_zero: bool) -> Int:
    """By squaring. With a negative exponent it is cut to an int, so only 1 and −1 give any."""

    def advance(power: Int, square: Int, rest: Int) -> tuple[Int, Sequence[Int]]:
        power = select(rest & 1, cast(power * square, kind), power)
        return rest <= 1, (power, cast(square * square, kind), rest >> 1)

    state: Sequence[Int] = 1, base, abs(exponent)
    if isinstance(exponent, int):
        for _ in range(exponent.bit_length()):
            _, state = advance(*state)
    else:
        ranges = range_of(kind), range_of(kind), (0, 2**64 - 1)
        state = repeat_until(advance, *(State(x, *y) for x, y in zip(state, ranges, strict=True)))
    if raises_on_zero:
        error = Error(ZeroDivisionError, ("0 cannot be raised to a negative power",))
        active().raise_if((exponent < 0) & (base == 0), error)
    inverse = select(base == 0, cast(-(2**63), kind), select(abs(base) == 1, state[0], 0))
    return select(exponent < 0, inverse, state[0])
