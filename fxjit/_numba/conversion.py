"""Between Numba's types and those of `_routines/types.py`, whose nodes have the same order."""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.np.numpy_support import as_dtype

from fxjit._numba.kinds import (
    FixedArrayType,
    FixedType,
    RecordType,
    RngType,
    fixed_type,
    of_raw,
    record_type,
)
from fxjit._numba.native_values import is_integer
from fxjit._routines import types as own
from fxjit._routines.types import Constant, HasNoType, Type


def from_numba(kind: types.Type) -> Type:
    """A literal is a constant. It raises `HasNoType`, with an example of what is not portable."""
    match kind:
        case FixedType():
            return own.ValueType(kind.format)
        case RecordType():
            return own.RecordType(kind.record, kind.format)
        case RngType():
            return own.RngType()
        case FixedArrayType() | types.Array():
            raw: Any = getattr(kind, "raw", kind)
            if not is_integer(raw.dtype):
                raise HasNoType(
                    np.zeros(
                        0, as_dtype(raw.dtype) if isinstance(raw.dtype, types.Number) else object
                    )
                )
            return own.ArrayType(
                as_dtype(raw.dtype),
                getattr(kind, "format", None),
                raw.ndim,
                raw.layout,
                raw.mutable,
            )
        case types.IntegerLiteral() | types.BooleanLiteral() | types.StringLiteral():
            return Constant(kind.literal_value)
        case types.Boolean():
            return own.IntType(as_dtype(kind), "either")
        case types.Integer():
            return own.IntType(as_dtype(kind), "python" if kind == types.int64 else "numpy")
        case types.EnumMember() if kind.dtype == types.int64:
            return own.EnumType(kind.instance_class)
        case types.BaseTuple():
            return own.TupleType(
                getattr(kind, "instance_class", tuple), tuple(map(from_numba, kind))
            )
        case types.Optional():
            return own.OptionalType(from_numba(types.unliteral(kind.type)))
        case types.RangeType():
            return own.RangeType(as_dtype(kind.dtype))
        case types.SliceType():
            return own.SliceType(kind.has_step)
    return Constant(_constant(kind))


def _constant(kind: types.Type) -> Any:
    match kind:
        case types.Omitted():
            return kind.value
        case types.NoneType() | types.EllipsisType():
            return None if kind == types.none else ...
        case types.Module():
            return kind.pymod
        case types.Dispatcher():
            return kind.dispatcher
        case types.NumberClass() | types.DType() if isinstance(
            kind.dtype, types.Number | types.Boolean
        ):
            return (
                as_dtype(kind.dtype).type
                if isinstance(kind, types.NumberClass)
                else as_dtype(kind.dtype)
            )
        case types.Function():
            return kind.typing_key
        case types.Float() | types.Complex():
            raise HasNoType(0.0)
    if not hasattr(kind, "constant"):
        raise HasNoType(kind)
    return kind.constant


def to_numba(kind: Type) -> types.Type:
    """It raises `HasNoType` where Numba has none that is held alike."""
    match kind:
        case own.IntType():
            return numba.from_dtype(kind.dtype)
        case own.EnumType():
            return numba.typeof(next(iter(kind.kind)))
        case own.ValueType():
            return fixed_type(kind.format)
        case own.RecordType():
            return record_type(kind.kind, kind.format)
        case own.RngType():
            return RngType()
        case own.ArrayType():
            raw = types.Array(
                numba.from_dtype(kind.dtype), kind.ndim, kind.layout, not kind.is_writable
            )
            return of_raw(kind.format, raw) if kind.format else raw
        case own.TupleType() if type(kind) is own.TupleType:
            parts = list(map(to_numba, kind.parts))
            return types.BaseTuple.from_types(parts, None if kind.kind is tuple else kind.kind)
        case own.OptionalType():
            return types.Optional(to_numba(kind.inner))
        case Constant() if isinstance(kind.value, str):
            return types.literal(kind.value)
        case Constant() if kind.value is None or hasattr(kind.value, "_spec"):
            return numba.typeof(kind.value)
    raise HasNoType(kind)


def unliteral(kind: types.Type) -> types.Type:
    """For a helper, of which one version then serves for every int."""
    if isinstance(kind, types.BaseTuple):
        return types.BaseTuple.from_types(
            list(map(unliteral, kind)), getattr(kind, "instance_class", None)
        )
    return kind if isinstance(kind, types.StringLiteral) else types.unliteral(kind)
