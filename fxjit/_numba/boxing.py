"""fxjit's objects entering and leaving compiled code: as arguments, globals and results."""

from typing import Any

from numba.core.errors import TypingError
from numba.core.imputils import lower_constant
from numba.extending import box, unbox

from fxjit._numba.formats import FormatType
from fxjit._numba.kinds import (
    FixedArrayType,
    FixedType,
    RecordType,
    RngType,
)
from fxjit._numba.native_values import Builder, Context, Value
from fxjit._numba.objects import constant_object, new_object, unboxed, without_unpickling
from fxjit._values.array import FixedArray
from fxjit._values.fixed import Fixed
from fxjit._values.rng import Rng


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
    with without_unpickling(c):
        slots = {_slot(kind): c.box(kind.raw, value)}
    if not isinstance(kind, RngType):
        slots["_format"] = constant_object(c, kind.format)
    return new_object(c, _class(kind), slots)


for _kind in FixedType, FixedArrayType, RecordType, RngType:
    box(_kind)(_box)
    unbox(_kind)(lambda kind, value, c: unboxed(c, kind.raw, value, _slot(kind)))
box(FormatType)(lambda kind, value, c: constant_object(c, kind.format))
