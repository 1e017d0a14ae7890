"""Numba's int arithmetic, on words. What it leaves undefined wraps here."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numba import types

from fxjit._ir import nonzero
from fxjit._ir.division import floor_divide
from fxjit._ir.primitives import maximum, minimum, select, wrap_to
from fxjit._ir.program import Error
from fxjit._ir.recording import Recorder
from fxjit._ir.word import Int
from fxjit._llvm.inputs import range_of
from fxjit._llvm.numba_values import held_as

_op = operator
_PLAIN_SPELLING: dict[Any, Any] = {
    **{
        getattr(_op, f"i{name.strip('_')}"): getattr(_op, name)
        for name in [
            "add",
            "sub",
            "mul",
            "and_",
            "or_",
            "xor",
            "lshift",
            "rshift",
            "floordiv",
            "mod",
            "pow",
        ]
    },
    np.minimum: min,
    np.maximum: max,
    np.absolute: abs,
    pow: _op.pow,
}

_COMPARISONS = _op.eq, _op.ne, _op.lt, _op.le, _op.gt, _op.ge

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


def apply(
    function: Any, signature: Any, args: Sequence[Int], recorder: Recorder, raises_on_zero: bool
) -> Int | tuple[Int, Int] | None:
    """None if it is no such operation."""
    function, result = _PLAIN_SPELLING.get(function, function), signature.return_type
    if function in _COMPARISONS:
        return cast(function(*args), result)
    if function in (bool, _op.truth, _op.not_):
        return cast(args[0], result) ^ (function is _op.not_)
    if function in _IN_OPERAND:
        if signature.args[0] == types.boolean:
            return (
                args[0] ^ 1
                if function is _op.invert
                else cast(_IN_OPERAND[function](args[0]), result)
            )
        return cast(cast(_IN_OPERAND[function](args[0]), signature.args[0]), result)
    result = result.dtype if function is divmod else result
    operands = [cast(x, result) for x in args]
    if function in _IN_RESULT:
        return cast(_IN_RESULT[function](*operands), result)
    if function in (_op.lshift, _op.rshift):
        return cast(function(operands[0], operands[1] & result.bitwidth - 1), result)
    if function is _op.pow and isinstance(exponent := args[1], int) and 0 <= exponent <= 8:
        power: Int = 1
        for _ in range(exponent):
            power = cast(power * operands[0], result)
        return power
    if function in _BY_ZERO:
        a, b = operands
        if raises_on_zero:
            recorder.raise_if(b == 0, Error(ZeroDivisionError, (_BY_ZERO[function],)))
        gives_zero = (b == 0) | ((a == result.minval) & (b == -1))
        parts = [cast(select(gives_zero, 0, x), result) for x in floor_divide(a, nonzero(b))]
        return (parts[0], parts[1]) if function is divmod else parts[function is _op.mod]
    return None
