"""An array in compiled code. Indexing and iteration are Numba's own, on the raw array."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.core.registry import cpu_target
from numba.core.typing import signature
from numba.extending import lower_builtin, lower_cast, overload_method

from fxjit._jit.calls import INTEGERS, format_of, type_call
from fxjit._jit.formats import format_type
from fxjit._jit.kinds import FixedArrayIterator, FixedArrayType, FixedType, VectorType, of_raw
from fxjit._jit.refusals import refuse_text
from fxjit._ops import table
from fxjit._ops.define import Context, Typed, constant, define, define_attributes, delegate
from fxjit._values.format import Format
from fxjit._values.operands import FLOAT_ADVICE, mixed_formats


@define(len)
def _type_len(*kinds: types.Type) -> Typed:
    match kinds:
        case (FixedArrayType() as array,):
            return delegate(len, array.raw)
    return None


@define(operator.getitem)
def _type_getitem(array: types.Type, index: types.Type) -> Typed:
    if not isinstance(array, FixedArrayType):
        return None
    raw, codegen = delegate(operator.getitem, array.raw, _checked_index(index))
    return of_raw(array.format, raw), codegen


@define(operator.setitem)
def _type_setitem(array: types.Type, index: types.Type, source: types.Type) -> Typed:
    if not isinstance(array, FixedArrayType):
        return None
    if isinstance(source, VectorType):
        if array.raw.ndim == 2 and isinstance(index, types.Integer):
            return None  # a row, which `_vectors` writes more quickly
        source = source.parts
    load = (
        type_call(table.LOAD_INT, [source], array.format) if isinstance(source, INTEGERS) else None
    )
    raw = _raw_source(array.format, load[0] if load else source)
    result, store = delegate(operator.setitem, array.raw, _checked_index(index), raw)
    if load is None:
        return result, store
    return result, lambda c, b, args: store(c, b, [*args[:2], load[1](c, b, args[2:])])


def _checked_index(index: types.Type) -> types.Type:
    if any(map(format_of, index if isinstance(index, types.BaseTuple) else [index])):
        raise TypingError("a fixed-point value is no index: write int(x)")
    return types.unliteral(index)


def _raw_source(format: Format, source: types.Type) -> types.Type:
    if isinstance(source, types.UniTuple):
        return types.UniTuple(_raw_source(format, source.dtype), source.count)
    if isinstance(source, FixedType | FixedArrayType):
        if source.format is not format:
            raise TypingError(mixed_formats(format, source.format))
        return source.raw
    if isinstance(getattr(source, "dtype", source), types.Float | types.Complex):
        raise TypingError(FLOAT_ADVICE)
    raise TypingError(f"cannot assign {source}: give an int, or values or an array of {format}")


@define_attributes(FixedArrayType)
def _type_attribute(kind: FixedArrayType, name: str) -> Typed:
    refuse_text(name)
    match name:
        case "format":
            return constant(format_type(kind.format), kind.format)
        case "raw":
            return kind.raw, lambda c, b, args: impl_ret_borrowed(c, b, kind.raw, args[0])
        case "shape" | "ndim" | "size" | "T":
            raw = cpu_target.typing_context.resolve_getattr(kind.raw, name)
            return (
                of_raw(kind.format, raw) if name == "T" else raw,
                lambda c, b, args: c.get_getattr(kind.raw, name)(c, b, kind.raw, args[0], name),
            )
    return None


@lower_cast(FixedArrayType, FixedArrayType)
def _cast(context: Context, builder: ir.IRBuilder, old: Any, new: Any, value: ir.Value) -> ir.Value:
    return context.cast(builder, value, old.raw, new.raw)


@lower_builtin("getiter", FixedArrayType)
def _getiter(context: Context, builder: ir.IRBuilder, call: Any, args: Any) -> ir.Value:
    raw_call = signature(call.return_type.raw, call.args[0].raw)
    return context.get_function("getiter", raw_call)(builder, args)


@lower_builtin("iternext", FixedArrayIterator)
def _iternext(context: Context, builder: ir.IRBuilder, call: Any, args: Any) -> ir.Value:
    raw = call.args[0].raw
    raw_call = signature(types.Pair(raw.yield_type, types.boolean), raw)
    return context.get_function("iternext", raw_call)(builder, args)


@overload_method(FixedArrayType, "copy", strict=False)
def _copy(a: FixedArrayType) -> Callable[..., Any]:
    return lambda a: a.format.from_raw(a.raw.copy())
