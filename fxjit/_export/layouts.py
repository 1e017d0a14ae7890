"""An argument or a result as C holds it, and Python's values to and from that."""

import inspect
import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba import types
from numba.np.numpy_support import as_dtype

from fxjit._backends.llvm.numba_values import held_as, is_integer
from fxjit._numba.kinds import RecordType, RngType, record_type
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
    literal: int | None = None  # of a result that is always the same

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
    kind: type  # `tuple`, a NamedTuple or a record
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


def layout_of(kind: types.Type, example: Any, shapes: Iterator[Shape]) -> Layout:
    """`shapes` are those of its arrays in turn. A result has no example."""
    raw = held_as(kind)
    if isinstance(kind, RecordType):
        names, rest = tuple(inspect.signature(kind.record).parameters), kind.record._shape[1:]
        part = record_type(VECTORS[rest[0]], kind.format) if rest else raw.dtype
        return Struct(kind.record, names, (layout_of(part, None, shapes),) * len(names))
    if isinstance(kind, types.BaseTuple):
        examples = example if isinstance(example, tuple) else [None] * len(kind)
        members = tuple(layout_of(x, y, shapes) for x, y in zip(kind, examples, strict=True))
        if isinstance(kind, types.BaseNamedTuple):
            return Struct(kind.instance_class, tuple(kind.fields), members)
        return Struct(tuple, tuple(f"_{n}" for n in range(len(kind))), members)
    meaning = Rng if isinstance(kind, RngType) else getattr(kind, "format", None)
    if isinstance(raw, types.Array):
        return Numbers(as_dtype(raw.dtype), next(shapes), meaning)
    if isinstance(raw, types.RangeType | types.SliceType):
        raise TypeError("C has no range or slice: pass its ends as ints")
    if not is_integer(raw):
        return Nothing(getattr(kind, "literal_value", example))
    meaning = kind.instance_class if isinstance(kind, types.EnumMember) else meaning
    return Numbers(
        as_dtype(types.unliteral(raw)), None, meaning, getattr(raw, "literal_value", None)
    )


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
        parts = [built(x, raws) for x in layout.members]
        return tuple(parts) if layout.kind is tuple else layout.kind(*parts)
    raw, meaning = next(raws).copy(), layout.meaning
    if isinstance(meaning, Format):
        return meaning._value(raw.item()) if layout.shape is None else meaning._array(raw)
    if meaning is Rng:
        return Rng._on(raw)
    return raw if layout.shape is not None else meaning(raw.item()) if meaning else raw.item()
