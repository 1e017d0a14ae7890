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
from fxjit._values.base import FixedPoint
from fxjit._values.format import Format
from fxjit._values.records import Record
from fxjit._values.rng import Rng
from fxjit._values.rotations import Mat3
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
    kind: type  # `tuple`, a NamedTuple, a record, or `Maybe` for what may be None
    names: tuple[str, ...]
    members: tuple["Layout", ...]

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
    numbers: Numbers
    offset: int
    path: tuple[tuple[Struct, int], ...]  # to it, by the position of each member


def cells(layout: Layout, offset: int = 0, path: Any = ()) -> Iterator[Cell]:
    """In the order of their nodes."""
    if isinstance(layout, Numbers):
        yield Cell(layout, offset, path)
    elif isinstance(layout, Struct):
        for n, (member, own) in enumerate(zip(layout.members, layout.offsets, strict=False)):
            yield from cells(member, offset + own, (*path, (layout, n)))


def layout_of(kind: types.Type, shapes: Iterator[Shape]) -> Layout:
    """`shapes` are those of its arrays in turn."""
    match kind:
        case types.RecordType(record, format):
            names, rest = tuple(inspect.signature(record).parameters), record._shape[1:]
            part = types.RecordType(VECTORS[rest[0]], format) if rest else types.ValueType(format)
            return Struct(record, names, (layout_of(part, shapes),) * len(names))
        case types.TupleType(own, parts) if type(kind) is types.TupleType:
            names = getattr(own, "_fields", None) or tuple(f"_{n}" for n in range(len(parts)))
            return Struct(own, names, tuple([layout_of(x, shapes) for x in parts]))
        case types.OptionalType(inner):
            return Struct(
                types.Maybe, ("has_value", "value"), (Numbers(BOOL, None), layout_of(inner, shapes))
            )
        case types.ArrayType():
            return Numbers(kind.dtype, next(shapes), kind.format)
        case types.RngType():
            return Numbers(INT64, next(shapes), Rng)
        case types.ValueType(format):
            return Numbers(format.dtype, None, format)
        case types.IntType() | types.EnumType():
            return Numbers(getattr(kind, "dtype", INT64), None, getattr(kind, "kind", None))
        case types.Constant(value):
            return Nothing(value)
    advice = (
        "pass its ends as ints"
        if isinstance(kind, types.RangeType | types.SliceType)
        else "write into an array"
    )
    raise TypeError(f"C has nothing for {kind}: {advice}")


def arrays_of(value: Any) -> Iterator[Any]:
    """The ndarrays in it."""
    if isinstance(value, tuple):
        yield from (x for part in value for x in arrays_of(part))
    elif isinstance(raw := getattr(value, "_raw", value), np.ndarray):
        yield raw


def raws_of(layout: Layout, value: Any, name: str) -> Iterator[Any]:
    """An int or an ndarray for each cell. It refuses what is unlike the example."""
    if isinstance(layout, Nothing):
        if not (value is layout.value or value == layout.value):
            raise ValueError(f"{name} was exported as {layout.value!r}, and cannot change")
    elif isinstance(layout, Numbers):
        yield _raw(layout, value, name)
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
