"""fxjit's objects entering and leaving compiled code: as arguments, globals and results."""

from typing import Any

import numba
from numba.core.errors import TypingError
from numba.core.imputils import lower_constant
from numba.core.typing.typeof import Purpose
from numba.extending import box, typeof_impl, unbox

from fxjit._llvm import Builder, Value
from fxjit._llvm.numba_values import Context
from fxjit._llvm.objects import constant_object, new_object, unboxed
from fxjit._numba.formats import FormatType, format_type
from fxjit._numba.kinds import (
    FixedArrayType,
    FixedType,
    RecordType,
    RngType,
    fixed_type,
    record_type,
)
from fxjit._values.array import FixedArray
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format
from fxjit._values.records import Record
from fxjit._values.rng import Rng

_array_types: dict[tuple[Format, int, int], FixedArrayType] = {}


def _array_type(array: FixedArray) -> FixedArrayType:
    raw = array._raw
    key = array._format, raw.ndim, raw.flags.num
    if key not in _array_types:
        _array_types[key] = FixedArrayType(array._format, numba.typeof(raw))
    return _array_types[key]


# The dispatcher's short cut: `typeof` costs microseconds an argument.
Format._numba_type_ = property(format_type)  # type: ignore[attr-defined]
Fixed._numba_type_ = property(lambda value: fixed_type(value._format))  # type: ignore[attr-defined]
FixedArray._numba_type_ = property(_array_type)  # type: ignore[attr-defined]
Record._numba_type_ = property(lambda x: record_type(type(x), x._format))  # type: ignore[attr-defined]
Rng._numba_type_ = RngType()  # type: ignore[attr-defined]


@typeof_impl.register(FixedArray)
def _typeof_array(array: FixedArray, context: Any) -> FixedArrayType:
    kind = _array_type(array)
    if context.purpose is Purpose.constant:  # a global is frozen into the code
        return FixedArrayType(kind.format, kind.raw.copy(readonly=True))
    return kind


@lower_constant(FixedType)
@lower_constant(FixedArrayType)
@lower_constant(RecordType)
def _constant(context: Context, builder: Builder, kind: Any, value: Any) -> Value:
    if isinstance(value, int):  # the 0 or 1 with which Numba starts each thread's share
        raise TypingError(
            "prange cannot reduce fixed-point values: store the terms in an array, and sum() it"
        )
    return context.get_constant_generic(builder, kind.raw, getattr(value, _slot(kind)))


def _slot(kind: Any) -> str:
    return "_parts" if isinstance(kind, RecordType) else "_raw"


def _class(kind: Any) -> type:
    if isinstance(kind, RecordType):
        return kind.record
    return {FixedType: Fixed, FixedArrayType: FixedArray, RngType: Rng}[type(kind)]


def _box(kind: Any, value: Value, c: Any) -> Value:
    slots = {_slot(kind): c.box(kind.raw, value)}
    if not isinstance(kind, RngType):
        slots["_format"] = constant_object(c, kind.format)
    return new_object(c, _class(kind), slots)


for _kind in FixedType, FixedArrayType, RecordType, RngType:
    box(_kind)(_box)
    unbox(_kind)(lambda kind, value, c: unboxed(c, kind.raw, value, _slot(kind)))
box(FormatType)(lambda kind, value, c: constant_object(c, kind.format))
