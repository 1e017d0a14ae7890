"""An array in compiled code. Indexing and iteration are Numba's own, on the raw array."""

import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.core.registry import cpu_target
from numba.core.typing import signature
from numba.extending import lower_builtin, overload_method

from fxjit._llvm import Builder, Value
from fxjit._llvm.numba_values import Context, is_integer
from fxjit._numba.define import Typed, constant, define, define_attributes, delegate
from fxjit._numba.formats import format_type
from fxjit._numba.kinds import (
    FixedArrayIterator,
    FixedArrayType,
    FixedType,
    RecordType,
    format_of,
    of_raw,
)
from fxjit._numba.records import is_set_item
from fxjit._numba.refusals import refuse_text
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
    if is_set_item(array, index, source):
        return None  # which `records` writes more quickly
    source = source.raw if isinstance(source, RecordType) else source
    load = format_type(array.format).typer(source) if is_integer(source) else None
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


@lower_builtin("getiter", FixedArrayType)
def _getiter(context: Context, builder: Builder, call: Any, args: Any) -> Value:
    raw_call = signature(call.return_type.raw, call.args[0].raw)
    return context.get_function("getiter", raw_call)(builder, args)


@lower_builtin("iternext", FixedArrayIterator)
def _iternext(context: Context, builder: Builder, call: Any, args: Any) -> Value:
    raw = call.args[0].raw
    raw_call = signature(types.Pair(raw.yield_type, types.boolean), raw)
    return context.get_function("iternext", raw_call)(builder, args)


@overload_method(FixedArrayType, "copy", strict=False)
def _copy(a: FixedArrayType) -> Callable[..., Any]:
    return lambda a: a.format.from_raw(a.raw.copy())
