"""An argument or a result as C holds it, and Python's values to and from that."""

import inspect
import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fxjit._routines import types
from fxjit._routines.integers import BOOL, INT64
from fxjit._routines.references import StructType
from fxjit._values.base import FixedPoint
from fxjit._values.format import Format
from fxjit._values.records import Record
from fxjit._values.rng import Rng
from fxjit._values.rotations import Mat3
from fxjit._values.structs import layouts as structs
from fxjit._values.structs.layouts import Group, Leaf
from fxjit._values.structs.places import Place, described
from fxjit._values.vectors import VECTORS

Shape: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class Numbers:
    """One, or an array of them."""

    dtype: np.dtype[Any]
    shape: Shape | None
    meaning: Format | type[Enum] | type[Rng] | None = None

    @property
    def count(self) -> int:
        return math.prod(self.shape or ())

    @property
    def size(self) -> int:
        """C has no empty array."""
        return max(self.count, 1) * self.dtype.itemsize

    @property
    def alignment(self) -> int:
        return self.dtype.itemsize

    def __str__(self) -> str:
        if self.meaning is Rng:
            return "an Rng"
        name = getattr(self.meaning, "__name__", self.meaning or self.dtype)
        return str(name) if self.shape is None else f"an array of {name} with shape {self.shape}"


@dataclass(frozen=True)
class Nothing:
    """What has no data, such as None, a format or a helper. The code has it built in."""

    value: Any = None
    size, alignment = 0, 1


@dataclass(frozen=True)
class Struct:
    """That of a struct or a `List` has their `group`, and the `axes` of the `List`s around it. It
    is padded, so that on any machine it lies as in Python."""

    kind: type  # `tuple`, a NamedTuple, a record, a struct, `List`, or `Maybe` for what may be None
    names: tuple[str, ...]
    members: tuple["Layout", ...]
    group: Group | None = None
    axes: Shape = ()

    @property
    def alignment(self) -> int:
        return max((x.alignment for x in self.members), default=1)

    @property
    def offsets(self) -> list[int]:
        """As on every 64-bit machine, and in WebAssembly. The last is the struct's size."""
        found, end = [], 0
        for member in self.members:
            found.append(end + -end % member.alignment)
            end = found[-1] + member.size
        return [*found, end + -end % self.alignment]

    @property
    def size(self) -> int:
        return self.offsets[-1]


Layout: TypeAlias = Numbers | Struct | Nothing


class Cell(NamedTuple):
    numbers: Any  # `Numbers`, or a whole `Struct`
    offset: int
    path: tuple[tuple[Struct, int], ...]  # to it, by the position of each member


def cells(
    layout: Layout, offset: int = 0, path: Any = (), by_address: bool = False
) -> Iterator[Cell]:
    """With `by_address`, a struct or a `List` is one cell, as it is one node."""
    if isinstance(layout, Numbers) or (by_address and getattr(layout, "group", None)):
        yield Cell(layout, offset, path)
    elif isinstance(layout, Struct):
        for n, (member, own) in enumerate(zip(layout.members, layout.offsets, strict=False)):
            yield from cells(member, offset + own, (*path, (layout, n)), by_address)


def layout_of(kind: types.Type, shapes: Iterator[Shape]) -> Layout:
    """`shapes` are those of its arrays in turn."""
    match kind:
        case types.RecordType(own):
            return _struct(own, tuple(inspect.signature(own).parameters), kind, shapes)
        case types.TupleType(own, parts) if type(kind) is types.TupleType:
            names = getattr(own, "_fields", None) or tuple(f"_{n}" for n in range(len(parts)))
            return _struct(own, names, kind, shapes)
        case types.OptionalType():
            return _struct(types.Maybe, ("has_value", "value"), kind, shapes)
        case types.ArrayType():
            return Numbers(kind.dtype, next(shapes), kind.format)
        case types.RngType():
            return Numbers(INT64, next(shapes), Rng)
        case types.ValueType(format):
            return Numbers(format.dtype, None, format)
        case types.IntType() | types.EnumType():
            return Numbers(getattr(kind, "dtype", INT64), None, getattr(kind, "kind", None))
        case StructType():
            return _in_columns(kind.layout, ())
        case types.Constant(value):
            return Nothing(value)
    advice = (
        "pass its ends as ints"
        if isinstance(kind, types.RangeType | types.SliceType)
        else "write into an array"
    )
    raise TypeError(f"C has nothing for {kind}: {advice}")


def _struct(own: type, names: tuple[str, ...], kind: types.Type, shapes: Iterator[Shape]) -> Struct:
    return Struct(own, names, tuple([layout_of(x, shapes) for x in member_types(kind)]))


def member_types(kind: Any) -> tuple[types.Type, ...]:
    if isinstance(kind, types.RecordType):
        count, *rest = kind.kind._shape
        return (
            types.RecordType(VECTORS[rest[0]], kind.format)
            if rest
            else types.ValueType(kind.format),
        ) * count
    return (types.IntType(BOOL), kind.inner) if isinstance(kind, types.OptionalType) else kind.parts


def _in_columns(own: Leaf | Group, axes: Shape) -> Layout:
    if isinstance(own, Leaf):
        meaning: Any = own.kind if issubclass(own.kind, Enum | Rng) else own.format
        return Numbers(own.dtype, axes + own.shape, meaning)
    parts = (
        _in_columns(x, axes + own.axes(name)) for name, x in zip(own.names, own.parts, strict=True)
    )
    return Struct(own.kind, own.names, tuple(parts), own, axes)


def arrays_of(value: Any, of_structs: bool = False) -> Iterator[Any]:
    """The ndarrays in it."""
    if isinstance(value, tuple):
        yield from (x for part in value for x in arrays_of(part, of_structs))
    elif hasattr(type(value), "_place"):
        place = value._place
        yield from ([place.bytes()] if place.block.count == 1 else place.arrays()) * of_structs
    elif isinstance(raw := getattr(value, "_raw", value), np.ndarray):
        yield raw


def raws_of(layout: Layout, value: Any, name: str) -> Iterator[Any]:
    """An int or an ndarray for each cell. It refuses what is unlike the example."""
    if isinstance(layout, Nothing):
        if not (value is layout.value or value == layout.value):
            raise ValueError(f"{name} was exported as {layout.value!r}, and cannot change")
    elif isinstance(layout, Numbers):
        yield _raw(layout, value, name)
    elif layout.group:
        if (found := structs.layout_of(value)) is not layout.group:
            is_resized = found and structs.is_resized(layout.group, found)
            message = structs.mismatch(name, layout.group, found or described(value))
            raise (ValueError if is_resized else TypeError)(f"as it was exported, {message}")
        yield from value._place.arrays()
    else:
        parts = value.rows if type(value) is Mat3 else getattr(value, "_parts", value)
        is_alike = isinstance(value, layout.kind if issubclass(layout.kind, Record) else tuple)
        if not is_alike or len(parts) != len(layout.members):
            raise TypeError(f"{name} must be a {layout.kind.__name__} of {len(layout.members)}")
        for own, member, part in zip(layout.names, layout.members, parts, strict=True):
            yield from raws_of(member, part, f"{name}.{own}")


def _raw(numbers: Numbers, value: Any, name: str) -> Any:
    raw = value.value if isinstance(value, Enum) else getattr(value, "_raw", value)
    meaning = value.format if isinstance(value, FixedPoint) else Rng if type(value) is Rng else None
    wanted = numbers.meaning if numbers.meaning is Rng or type(numbers.meaning) is Format else None
    if isinstance(raw, np.ndarray):
        found = Numbers(raw.dtype, raw.shape, meaning)
        if (found.dtype, found.meaning) == (numbers.dtype, wanted) and numbers.shape is not None:
            if raw.shape != numbers.shape:
                raise ValueError(f"{name} was exported with shape {numbers.shape}, not {raw.shape}")
            return raw
        raise TypeError(f"{name} must be {numbers}, not {found}")
    if (
        numbers.shape is not None
        or meaning is not wanted
        or not isinstance(raw, int | np.integer | np.bool_)
    ):
        raise TypeError(f"{name} must be {numbers}, not {meaning or type(value).__name__}")
    return np.array(operator.index(int(raw)), numbers.dtype)


def view(cell: Cell, memory: Any) -> Any:
    return np.ndarray(cell.numbers.shape or (), cell.numbers.dtype, memory, cell.offset)


def built(layout: Layout, raws: Iterator[Any]) -> Any:
    """The reverse of `raws_of`."""
    if isinstance(layout, Nothing):
        return layout.value
    if isinstance(layout, Struct):
        if layout.kind is types.Maybe:
            is_there, *own = (next(raws) for _ in cells(layout))
            return built(layout.members[1], iter(own)) if is_there else None
        if layout.group:
            for array in (place := Place.new(layout.group)).arrays():
                array[...] = next(raws)
            return place.read()
        parts = [built(x, raws) for x in layout.members]
        return (
            tuple.__new__(layout.kind, parts)
            if issubclass(layout.kind, tuple)
            else layout.kind(*parts)
        )
    raw, meaning = next(raws).copy(), layout.meaning
    if isinstance(meaning, Format):
        return meaning._value(raw.item()) if layout.shape is None else meaning._array(raw)
    if meaning is Rng:
        return Rng._on(raw)
    return raw if layout.shape is not None else meaning(raw.item()) if meaning else raw.item()
