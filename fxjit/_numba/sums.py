"""`array.sum()` and `Q.dot` in compiled code."""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types
from numba.extending import overload_method, register_jitable

from fxjit._arrays.loops import quickest
from fxjit._arrays.sums import one_sum
from fxjit._ir import Int, wrap
from fxjit._kernels import total
from fxjit._kernels.operation import Call
from fxjit._kernels.table import OPERATIONS
from fxjit._kernels.total import MOST_TERMS
from fxjit._llvm import Builder, Value, calls
from fxjit._llvm.inputs import described
from fxjit._llvm.numba_values import Context, flattened
from fxjit._numba.define import Typed, define
from fxjit._numba.kinds import FixedArrayType
from fxjit._numba.recorded import on_words
from fxjit._values.format import Format
from fxjit._values.operands import result_of

_ZERO = (0, 0, 0, 0)  # base 2^48: room for 2^63 products of 2^126


@overload_method(FixedArrayType, "sum", strict=False)
def _sum(a: FixedArrayType) -> Callable[..., Any]:
    def of_all(a: Any) -> Any:
        terms, digits = _flat(a.raw), _ZERO
        for start in range(0, len(terms), MOST_TERMS):
            digits = _added(digits, _limbs(terms[start : start + MOST_TERMS]))
        return _rounded(a.format, digits, a)

    _flat = register_jitable((lambda x: x) if a.raw.ndim == 1 else (lambda x: x.ravel()))
    return of_all


@register_jitable
def dot(Q: Format, a: Any, b: Any) -> Any:
    if len(a) != len(b):
        raise ValueError("dot takes two 1-D arrays of one length")
    digits = _ZERO
    for start in range(0, len(a), MOST_TERMS):
        stretch = slice(start, start + MOST_TERMS)
        digits = _added(digits, _limbs(a.raw[stretch], b.raw[stretch]))
    return _rounded(Q, digits, a, b)


def _limbs(*factors: Any) -> Any:
    """Compiled only: how many terms there were, and the limbs of their sum."""


@define(_limbs)
@cache
def _type_limbs(*kinds: types.Array) -> Typed:
    arguments = [described(kind, "factor") for kind in kinds]
    program = quickest(one_sum([array for array, _ in arguments]))  # type: ignore[misc]
    result = types.UniTuple(types.int64, len(program.outputs))

    def codegen(context: Context, builder: Builder, args: list[Value]) -> Value:
        given: dict[Int, Value] = {}
        for (_, words), kind, value in zip(arguments, kinds, args, strict=True):
            given.update(zip(words, flattened(context, builder, kind, value), strict=True))
        outputs = calls.call(context, builder, program, given)
        return context.make_tuple(builder, result, outputs)

    return result, codegen


def _value(digits: Any) -> Int:
    return sum(x << 48 * n for n, x in enumerate(digits))


@on_words
def _added(digits: Any, limbs: Any) -> Any:
    whole = _value(digits) + total.joined(limbs[1:])
    return *(whole >> 48 * n & (1 << 48) - 1 for n in range(3)), wrap(whole >> 144, 64)


@on_words
def _rounded(format: Format, digits: Any, *factors: Any) -> Any:
    frac_bits = sum(x.format.frac_bits for x in factors)
    return result_of(
        Call(OPERATIONS["convert"], format._spec, (frac_bits,)), format, _value(digits)
    )
