"""Values and arrays entering and leaving compiled code: as arguments, globals and results."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import lower_constant
from numba.core.typing.typeof import Purpose
from numba.extending import NativeValue, box, typeof_impl, unbox

from fxjit._jit.kinds import FixedArrayType, FixedType, fixed_type
from fxjit._ops.define import Context
from fxjit._values.array import FixedArray
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format

_array_types: dict[tuple[Format, int, int], FixedArrayType] = {}


def _array_type(array: FixedArray) -> FixedArrayType:
    raw = array._raw
    key = array._format, raw.ndim, raw.flags.num
    if key not in _array_types:
        _array_types[key] = FixedArrayType(array._format, numba.typeof(raw))
    return _array_types[key]


# The dispatcher's short cut: `typeof` costs microseconds an argument.
Fixed._numba_type_ = property(lambda value: fixed_type(value._format))  # type: ignore[attr-defined]
FixedArray._numba_type_ = property(_array_type)  # type: ignore[attr-defined]


@typeof_impl.register(FixedArray)
def _typeof_array(array: FixedArray, context: Any) -> FixedArrayType:
    kind = _array_type(array)
    if context.purpose is Purpose.constant:  # a global is frozen into the code
        return FixedArrayType(kind.format, kind.raw.copy(readonly=True))
    return kind


@lower_constant(FixedType)
@lower_constant(FixedArrayType)
def _constant(context: Context, builder: ir.IRBuilder, kind: Any, value: Any) -> ir.Value:
    if isinstance(value, int):  # the 0 or 1 with which Numba starts each thread's share
        raise TypingError(
            "prange cannot reduce fixed-point values: store the terms in an array, and sum() it"
        )
    return context.get_constant_generic(builder, kind.raw, value._raw)


@unbox(FixedType)
@unbox(FixedArrayType)
def unbox_raw(kind: Any, value: ir.Value, c: Any) -> NativeValue:
    raw = c.pyapi.object_getattr(value, _interned(c, "_raw"))
    native = c.unbox(kind.raw, raw)
    c.pyapi.decref(raw)
    return native


def _interned(c: Any, name: str) -> ir.Value:
    """A str made on first use: looking an attribute up by a new one each time is slow."""
    module, null = c.builder.module, c.pyapi.get_null_object()
    if (symbol := f"fxjit_name{name}") not in module.globals:
        variable = cgutils.add_global_variable(module, c.pyapi.pyobj, symbol)
        variable.initializer, variable.linkage = null, "internal"
    with cgutils.if_unlikely(
        c.builder, cgutils.is_null(c.builder, c.builder.load(module.globals[symbol]))
    ):
        signature = ir.FunctionType(c.pyapi.pyobj, [c.pyapi.cstring])
        intern = cgutils.get_or_insert_function(module, signature, "PyUnicode_InternFromString")
        text = c.builder.call(intern, [c.context.insert_const_string(module, name)])
        c.builder.store(text, module.globals[symbol])
    return c.builder.load(module.globals[symbol])


@box(FixedType)
@box(FixedArrayType)
def _box(kind: Any, value: ir.Value, c: Any) -> ir.Value:
    method = "_value" if isinstance(kind, FixedType) else "_array"
    return box_around(c, c.box(kind.raw, value), kind.format, method)


def box_around(c: Any, inner: ir.Value, maker: object, method: str) -> ir.Value:
    """`maker.method(inner)`, which takes over the reference to `inner`; null if that is null."""
    result = cgutils.alloca_once_value(c.builder, c.pyapi.get_null_object())
    with cgutils.if_likely(c.builder, cgutils.is_not_null(c.builder, inner)):
        owner = c.pyapi.unserialize(c.pyapi.serialize_object(maker))
        make = c.pyapi.object_getattr_string(owner, method)
        c.builder.store(c.pyapi.call_function_objargs(make, [inner]), result)
        for reference in make, owner, inner:
            c.pyapi.decref(reference)
    return c.builder.load(result)
