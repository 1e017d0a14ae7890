"""Numba's types for fxjit's objects. Each is held as its `raw` type of Numba's own is."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba import types
from numba.core.datamodel.models import ArrayIterator, ArrayModel, IntegerModel, UniTupleModel
from numba.core.typeconv import Conversion
from numba.extending import lower_cast, register_model

from fxjit._settings import BUILD
from fxjit._values.format import Format
from fxjit._values.records import Record


def tag(format: Format) -> str:
    """A format in a type's name, which is the type's identity."""
    return f"{format}, build {BUILD}"


class FixedType(types.Hashable):
    """Not a Numba number, so that nothing casts to it or from it."""

    def __init__(self, format: Format) -> None:
        self.format = format
        self.raw = numba.from_dtype(format.dtype)
        super().__init__(f"Fixed({tag(format)})")

    @property
    def range(self) -> tuple[int, int]:
        return self.format._spec.min, self.format._spec.max


class FixedArrayType(types.IterableType):
    """Not a Numba array, whose every function would take raw values for numbers."""

    def __init__(self, format: Format, raw: types.Array) -> None:
        self.format = format
        self.raw = raw
        self.mutable = raw.mutable
        super().__init__(f"FixedArray({tag(format)}, {raw})")

    @property
    def iterator_type(self) -> "FixedArrayIterator":
        return FixedArrayIterator(self)

    def unify(self, context: Any, other: types.Type) -> "FixedArrayType | None":
        if not isinstance(other, FixedArrayType) or other.format is not self.format:
            return None
        raw = self.raw.unify(context, other.raw)
        return raw and FixedArrayType(self.format, raw)

    def can_convert_to(self, context: Any, other: types.Type) -> Conversion | None:
        both = self.unify(context, other)
        return Conversion.safe if both and both.raw == other.raw else None


class FixedArrayIterator(types.SimpleIteratorType):
    def __init__(self, array: FixedArrayType) -> None:
        self.raw = array.raw.iterator_type
        super().__init__(f"iter({array})", of_raw(array.format, self.raw.yield_type))


class RecordType(types.IterableType, types.Hashable):
    def __init__(self, record: type[Record], format: Format) -> None:
        self.record = record
        self.format = format
        super().__init__(f"{record.__name__} of {fixed_type(format)}")

    @property
    def raw(self) -> types.UniTuple:
        return types.UniTuple(fixed_type(self.format), math.prod(self.record._shape))

    @property
    def iterator_type(self) -> types.Type:
        return self.raw.iterator_type


class RngType(types.Type):
    mutable = True
    raw = types.Array(types.int64, 1, "C")

    def __init__(self) -> None:
        super().__init__(f"Rng(build {BUILD})")


fixed_type = cache(FixedType)
record_type: Callable[..., RecordType] = cache(RecordType)


def of_raw(format: Format, raw: types.Type) -> types.Type:
    """The fixed-point type that is held as `raw` is."""
    return FixedArrayType(format, raw) if isinstance(raw, types.Array) else fixed_type(format)


def is_or_holds_ours(kind: types.Type) -> bool:
    if isinstance(kind, types.BaseTuple):
        return any(map(is_or_holds_ours, kind))
    return isinstance(kind, FixedType | FixedArrayType | RecordType | RngType)


def is_array(kind: types.Type) -> bool:
    return isinstance(kind, FixedArrayType | types.Array)


def format_of(kind: types.Type) -> Format | None:
    return kind.format if isinstance(kind, FixedType | FixedArrayType) else None


# Numba's own code for the raw types then serves unchanged.
for _kind, _model in {
    FixedType: IntegerModel,
    FixedArrayType: ArrayModel,
    FixedArrayIterator: ArrayIterator,
    RecordType: UniTupleModel,
    RngType: ArrayModel,
}.items():
    register_model(_kind)(lambda manager, kind, model=_model: model(manager, kind.raw))


@lower_cast(FixedArrayType, FixedArrayType)
def _cast(context: Any, builder: Any, old: Any, new: Any, value: Any) -> Any:
    return context.cast(builder, value, old.raw, new.raw)
