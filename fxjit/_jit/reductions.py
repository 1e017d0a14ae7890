"""`array.sum()` and `Q.dot` in compiled code."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import overload_method, register_jitable

from fxjit._jit.kinds import FixedArrayType, fixed_type
from fxjit._kernels import total
from fxjit._kernels.total import ZERO
from fxjit._ops.define import Context, Typed, define
from fxjit._ops.lowering import emit_result, word
from fxjit._ops.reduce import add_terms
from fxjit._values.format import Format


@overload_method(FixedArrayType, "sum", strict=False)
def _sum(a: FixedArrayType) -> Callable[..., Any]:
    if a.raw.ndim == 1:
        return lambda a: _finish(a.format, add_terms(ZERO, (a.raw,), 0, a.size), a)
    return lambda a: _finish(a.format, add_terms(ZERO, (a.raw.ravel(),), 0, a.size), a)


@register_jitable
def dot(Q: Format, a: Any, b: Any) -> Any:
    if len(a) != len(b):
        raise ValueError("dot takes two 1-D arrays of one length")
    return _finish(Q, add_terms(ZERO, (a.raw, b.raw), 0, len(a)), a, b)


def _finish(format: Format, limbs: total.Limbs, *factors: Any) -> Any:
    """Compiled only: the value of a sum whose terms were products of `factors`' elements."""


@define(_finish)
def _type_finish(Q: types.Type, limbs: types.UniTuple, *factors: FixedArrayType) -> Typed:
    spec, frac_bits = Q.format._spec, sum(factor.format.frac_bits for factor in factors)

    def codegen(context: Context, builder: ir.IRBuilder, args: list[ir.Value]) -> ir.Value:
        words = tuple(word(builder, types.int64, x) for x in cgutils.unpack_tuple(builder, args[1]))
        return emit_result(context, builder, total.finish(spec, frac_bits, words), spec, spec.bits)

    return fixed_type(Q.format), codegen
