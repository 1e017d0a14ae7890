"""Numba's types for fxjit's objects, and how each is held in registers.

Users' disk caches hold pickles of these types, and later releases must be able to read them (only
to find them stale), so the classes keep their names and this module's.
"""

from functools import cache
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core.datamodel.models import ArrayIterator, ArrayModel, UniTupleModel
from numba.core.typeconv import Conversion
from numba.extending import models, register_model

from fxjit._ops.build import BUILD
from fxjit._values.format import Format


def tag(format: Format) -> str:
    """A format in a type's name, which is the type's identity."""
    return f"{format}, build {BUILD}"


class FixedType(types.Type):
    """Not a Numba number, so that nothing casts to it or from it."""

    def __init__(self, format: Format) -> None:
        self.format = format
        self.raw = numba.from_dtype(format.dtype)
        super().__init__(f"Fixed({tag(format)})")


class LanesType(types.Type):
    """The same quantity for several bodies, one in each 64-bit lane of a vector.

    An element is a FixedType or an integer type. The bits above its width are garbage.
    """

    def __init__(self, element: types.Type, count: int) -> None:
        self.element = element
        self.count = count
        super().__init__(f"{count} lanes of {element}")

    def unify(self, context: Any, other: types.Type) -> "LanesType | None":
        return self if isinstance(other, FixedType) and other == self.element else None

    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        return Conversion.safe if self.unify(context, other) else None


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
        return Conversion.safe if self.unify(context, other) == other else None


class FixedArrayIterator(types.SimpleIteratorType):
    def __init__(self, array: FixedArrayType) -> None:
        self.raw = array.raw.iterator_type
        super().__init__(f"iter({array})", of_raw(array.format, self.raw.yield_type))


class VectorType(types.IterableType):
    """A Vec2 or Vec3 of values or of lanes, held as the tuple `parts`."""

    def __init__(self, element: types.Type, size: int) -> None:
        self.element = element
        self.size = size
        self.parts = types.UniTuple(element, size)
        super().__init__(f"Vec{size} of {element}")

    @property
    def iterator_type(self) -> types.Type:
        return self.parts.iterator_type

    def unify(self, context: Any, other: types.Type) -> "VectorType | None":
        if not isinstance(other, VectorType) or other.size != self.size:
            return None
        element = context.unify_pairs(self.element, other.element)
        return element and VectorType(element, self.size)

    def can_convert_to(self, context: Any, other: types.Type) -> Conversion | None:
        return Conversion.safe if self.unify(context, other) == other else None


fixed_type = cache(FixedType)


def of_raw(format: Format, raw: types.Type) -> types.Type:
    """The fixed-point type that is held as `raw` is."""
    return FixedArrayType(format, raw) if isinstance(raw, types.Array) else fixed_type(format)


@register_model(FixedType)
class _FixedModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: FixedType) -> None:
        super().__init__(manager, kind, ir.IntType(kind.raw.bitwidth))


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.IntType(64), kind.count))


# Held exactly as their raw counterparts, so Numba's own code for those serves unchanged.
register_model(FixedArrayType)(lambda manager, kind: ArrayModel(manager, kind.raw))
register_model(FixedArrayIterator)(lambda manager, kind: ArrayIterator(manager, kind.raw))
register_model(VectorType)(lambda manager, kind: UniTupleModel(manager, kind.parts))
