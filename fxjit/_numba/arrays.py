"""An array in compiled code. Indexing and iteration are Numba's own, on the raw array."""

import operator
from functools import cache
from typing import Any

from numba import types
from numba.core.imputils import impl_ret_borrowed
from numba.core.registry import cpu_target
from numba.core.typing import signature
from numba.extending import lower_builtin

from fxjit._numba.define import (
    Codegen,
    Refusal,
    Typed,
    constant,
    define,
    define_attributes,
    delegate,
)
from fxjit._numba.formats import format_type, loading
from fxjit._numba.kinds import (
    FixedArrayIterator,
    FixedArrayType,
    FixedType,
    RecordType,
    format_of,
    is_array,
    of_raw,
)
from fxjit._numba.native_values import Builder, Context, Value, is_integer
from fxjit._numba.numpy_names import method_of
from fxjit._numba.refusals import refuse_text
from fxjit._numba.rules import Rule, always
from fxjit._routines import library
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
    raw, codegen = _raw_getitem(array, index)
    if isinstance(raw, types.Array) or not array.format._has_spare_bits:
        return of_raw(array.format, raw), codegen
    value, item = _item_rule(array.format).typer(raw)  # type: ignore[misc]
    return value, lambda c, b, args: item(c, b, [codegen(c, b, args)])


def _raw_getitem(array: FixedArrayType, index: types.Type) -> tuple[types.Type, Codegen]:
    if index == types.ellipsis:  # which Numba types, but cannot lower
        return array.raw, lambda c, b, args: impl_ret_borrowed(c, b, array.raw, args[0])
    return delegate(operator.getitem, array.raw, _checked_index(index))


@cache
def _item_rule(format: Format) -> Rule:
    return Rule(library.typed(format._item), always)


@define(operator.setitem)
def _type_setitem(array: types.Type, index: types.Type, source: types.Type) -> Typed:
    if not isinstance(array, FixedArrayType):
        return None
    is_item = isinstance(index, types.Integer) and isinstance(source, RecordType)
    if isinstance(source, RecordType) and len(source.record._shape) > 1 and not is_item:
        raise Refusal(f"a {source.record.__name__} is assigned to one item: array[i] = m")
    parts = index if isinstance(index := _checked_index(index), types.BaseTuple) else [index]
    is_element = len(parts) == array.raw.ndim and all(isinstance(x, types.Integer) for x in parts)
    if not is_element and (typed := _SET_ITEM.typer(array, index, source)):
        return typed
    source = source.raw if isinstance(source, RecordType) else source
    load = _loader(array.format, source)
    raw = _raw_source(array.format, load[0] if load else source)
    result, store = delegate(operator.setitem, array.raw, index, raw)
    if load is None:
        return result, store

    def codegen(context: Context, builder: Builder, args: list[Value]) -> Value:
        loaded = load[1](context, builder, args[2:])
        done = store(context, builder, [*args[:2], loaded])
        if is_array(raw):
            context.nrt.decref(builder, raw, loaded)
        return done

    return result, codegen


_SET_ITEM = Rule(library.set_item)


def _loader(format: Format, source: types.Type) -> Typed:
    is_ints = is_integer(source.dtype if isinstance(source, types.Array) else source)
    return loading(format, "load_int").typer(source) if is_ints else None


def _checked_index(index: types.Type) -> types.Type:
    if any(map(format_of, index if isinstance(index, types.BaseTuple) else [index])):
        raise Refusal("a fixed-point value is no index: write int(x)")
    return types.unliteral(index)


def _raw_source(format: Format, source: types.Type) -> types.Type:
    if isinstance(source, types.UniTuple):
        return types.UniTuple(_raw_source(format, source.dtype), source.count)
    if isinstance(source, FixedType | FixedArrayType):
        if source.format is not format:
            raise Refusal(mixed_formats(format, source.format))
        return source.raw
    if isinstance(getattr(source, "dtype", source), types.Float | types.Complex):
        raise Refusal(FLOAT_ADVICE)
    raise Refusal(f"cannot assign {source}: give an int, or values or an array of {format}")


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
    return method_of(kind, name)


@lower_builtin("getiter", FixedArrayType)
def _getiter(context: Context, builder: Builder, call: Any, args: Any) -> Value:
    raw_call = signature(call.return_type.raw, call.args[0].raw)
    return context.get_function("getiter", raw_call)(builder, args)


@lower_builtin("iternext", FixedArrayIterator)
def _iternext(context: Context, builder: Builder, call: Any, args: Any) -> Value:
    raw = call.args[0].raw
    raw_call = signature(types.Pair(raw.yield_type, types.boolean), raw)
    pair, format = (
        context.get_function("iternext", raw_call)(builder, args),
        call.args[0].yield_type.format,
    )
    if isinstance(raw.yield_type, types.Array) or not format._has_spare_bits:
        return pair
    _, item = _item_rule(format).typer(raw.yield_type)  # type: ignore[misc]
    return builder.insert_value(pair, item(context, builder, [builder.extract_value(pair, 0)]), 0)
