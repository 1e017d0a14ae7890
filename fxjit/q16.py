"""Q16.16 (floor, wrap) on plain ints, for code ported from C or JavaScript.

Every function works in Python and in `@njit` code. An int argument is first cut to 32 bits, as a C
`int32_t` parameter or JavaScript's `| 0` would cut it.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, SupportsIndex

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.errors import TypingError
from numba.extending import register_jitable

from fxjit._kernels import additive, divide, faults, load, multiply
from fxjit._kernels.spec import Spec
from fxjit._ops.define import Context, Typed, define
from fxjit._ops.lowering import emit_result, ieee_bits, word
from fxjit._words import wrap

__all__ = ["FRAC_BITS", "MAX", "MIN", "ONE", "add", "div", "from_float", "mul", "sub", "to_float"]

FRAC_BITS = 16
ONE = 1 << FRAC_BITS
MAX = 2**31 - 1
MIN = -(2**31)

_SPEC = Spec(32, FRAC_BITS, "floor", "wrap")
_NOT_RAW = "q16 works on raw ints: convert a float with q16.from_float(x), or pass a value's .raw"


def from_float(x: float) -> int:
    """JavaScript's `Math.round(x * 65536) | 0`: to nearest, ties up, and wrapping."""
    if not isinstance(x, int | float | np.integer | np.floating):
        raise TypeError(f"from_float takes a float, not {type(x).__name__}")
    return _checked(*load.load_float_wrapping(_SPEC, ieee_bits(float(x))))


@register_jitable
def to_float(a: SupportsIndex) -> float:
    """a / 65536, which is exact."""
    return add(a, 0) / ONE


def add(a: SupportsIndex, b: SupportsIndex) -> int:
    """a + b, wrapping."""
    return _run(add, a, b)


def sub(a: SupportsIndex, b: SupportsIndex) -> int:
    """a − b, wrapping."""
    return _run(sub, a, b)


def mul(a: SupportsIndex, b: SupportsIndex) -> int:
    """a × b, rounded toward −∞, wrapping."""
    return _run(mul, a, b)


def div(a: SupportsIndex, b: SupportsIndex) -> int:
    """a / b, rounded toward −∞, wrapping. Raises ZeroDivisionError if b is 0."""
    return _run(div, a, b)


_KERNELS: dict[Callable[..., int], Callable[..., faults.Result]] = {
    add: lambda a, b: additive.add(_SPEC, a, b),
    sub: lambda a, b: additive.subtract(_SPEC, a, b),
    mul: lambda a, b: multiply.multiply(_SPEC, a, b, FRAC_BITS, FRAC_BITS),
    div: lambda a, b: divide.divide(_SPEC, a, b, FRAC_BITS, FRAC_BITS),
}


def _run(function: Callable[..., int], a: SupportsIndex, b: SupportsIndex) -> int:
    try:
        a, b = operator.index(a), operator.index(b)
    except TypeError:
        raise TypeError(_NOT_RAW) from None
    return _checked(*_KERNELS[function](wrap(a, 32), wrap(b, 32)))


def _checked(raw: Any, fault: Any) -> int:
    if fault:
        raise faults.error(fault, _SPEC)
    return int(raw)


def _compiled(kernel: Callable[..., faults.Result], *kinds: types.Type) -> Typed:
    def codegen(context: Context, builder: ir.IRBuilder, args: list[ir.Value]) -> ir.Value:
        raws = [wrap(word(builder, *pair), 32) for pair in zip(kinds, args, strict=True)]
        return emit_result(context, builder, kernel(*raws), _SPEC, 64)

    if not all(isinstance(kind, types.Integer | types.Boolean) for kind in kinds):
        raise TypingError(_NOT_RAW)
    return (types.int64, codegen) if len(kinds) == 2 else None


for _function, _kernel in _KERNELS.items():
    define(_function)(partial(_compiled, _kernel))


@define(from_float)
def _type_from_float(*kinds: types.Type) -> Typed:
    def codegen(context: Context, builder: ir.IRBuilder, args: list[ir.Value]) -> ir.Value:
        ieee = word(builder, types.float64, context.cast(builder, args[0], kinds[0], types.float64))
        return emit_result(context, builder, load.load_float_wrapping(_SPEC, ieee), _SPEC, 64)

    takes = len(kinds) == 1 and isinstance(kinds[0], types.Float | types.Integer)
    return (types.int64, codegen) if takes else None
