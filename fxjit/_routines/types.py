"""The types of compiled code. Each tells how one of its values is made of nodes.

A value, a vector or a tuple is the very Python object, with nodes inside. So compiled code follows
Python's rules by running the same methods. With ints in place of nodes, the same steps take an
argument apart and build a result.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import reduce, singledispatch
from types import MethodType
from typing import Any

import numpy as np

from fxjit._ir.arrays import Layout, array_leaves, array_on, nodes_of
from fxjit._ir.division import nonzero
from fxjit._ir.node import Int, Node, leaf
from fxjit._ir.primitives import select, wrap
from fxjit._ir.program import INT64 as ANY_INT
from fxjit._ir.program import SHORT_ROWS, Error
from fxjit._ir.recording import active
from fxjit._routines.generators import Generator
from fxjit._routines.integers import (
    BOOL,
    INT64,
    UINT64,
    Integer,
    Member,
    Origin,
    cast,
    integer,
    range_of,
)
from fxjit._routines.views import View, steps_between
from fxjit._values.array import FixedArray, changed_dtype
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format
from fxjit._values.loading import loaded
from fxjit._values.records import Record
from fxjit._values.rng import Rng

_NEGATIVE = Error(OverflowError, ("a negative int shares a variable with a uint64",))


class Mismatch(Exception):
    """No one type holds both of its two arguments."""


class HasNoType(Exception):
    """Its argument cannot be made of nodes."""


@dataclass(frozen=True, eq=False)
class Loaded:
    """A value that may have been an int, as `total` is after `total = 0`."""

    value: Fixed


@dataclass(frozen=True, eq=False)
class Maybe:
    """A value, or else None."""

    is_there: Int
    value: Any


@dataclass(frozen=True, eq=False)
class Range:
    start: Int
    stop: Int
    step: Int  # not 0
    dtype: np.dtype[Any] = INT64

    @property
    def count(self) -> Int:
        return steps_between(self.start, self.stop, self.step)

    def item(self, n: Int) -> Integer:
        return Integer(cast(self.start + n * self.step, self.dtype), self.dtype)


class Type:
    def leaves(self, name: str) -> list[Node]:
        raise NotImplementedError

    def build(self, nodes: Iterator[Int]) -> Any:
        raise NotImplementedError

    def flatten(self, value: Any) -> list[Int]:
        """The reverse of `build`. It converts a value of any type that this one was joined from."""
        raise NotImplementedError

    def joined(self, other: Type) -> Type | None:
        """One that holds both, if this class knows any."""
        return None

    def fresh(self, name: str) -> tuple[Any, list[Node]]:
        nodes = self.leaves(name)
        return self.build(iter(nodes)), nodes


def join(*types: Type) -> Type:
    def of_two(a: Type, b: Type) -> Type:
        if (both := a if a == b else a.joined(b) or b.joined(a)) is None:
            raise Mismatch(a, b)
        return both

    return reduce(of_two, types)


@dataclass(frozen=True, eq=False)
class Constant(Type):
    """That of one object, which code knows from the type alone."""

    value: Any

    @property
    def key(self) -> object:
        is_plain = isinstance(self.value, str | bytes | np.dtype | MethodType)
        return (type(self.value), self.value) if is_plain else id(self.value)

    def __eq__(self, other: object) -> bool:
        return type(other) is Constant and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __str__(self) -> str:
        name = getattr(self.value, "__name__", None)
        is_plain = self.value is None or isinstance(self.value, Format)
        return f"`{name or self.value}`" if name or is_plain else f"a {type(self.value).__name__}"

    def leaves(self, name: str) -> list[Node]:
        return []

    def build(self, nodes: Iterator[Int]) -> Any:
        return self.value

    def flatten(self, value: Any) -> list[Int]:
        return []

    def joined(self, other: Type) -> Type | None:
        return OptionalType(other) if self == NONE and not isinstance(other, OptionalType) else None


NONE = Constant(None)


@dataclass(frozen=True)
class IntType(Type):
    dtype: np.dtype[Any] = INT64
    origin: Origin = "python"

    def __str__(self) -> str:
        return "a bool" if self.dtype == BOOL else "an int"

    def leaves(self, name: str) -> list[Node]:
        return [leaf(name, *range_of(self.dtype))]

    def build(self, nodes: Iterator[Int]) -> Any:
        return Integer(next(nodes), self.dtype, self.origin)

    def flatten(self, value: Any) -> list[Int]:
        own: Any = integer(value)
        if self.dtype == UINT64 and own.dtype.kind == "i" and isinstance(value, Integer | int):
            active().raise_if(own.node < 0, _NEGATIVE)
        return [cast(own.node, self.dtype)]

    def joined(self, other: Type) -> Type | None:
        other = IntType() if isinstance(other, EnumType) and issubclass(other.kind, int) else other
        if not isinstance(other, IntType):
            return None
        pair = self, other
        dtype = (
            self.dtype
            if self.dtype == other.dtype
            else UINT64
            if UINT64 in (self.dtype, other.dtype)
            else INT64
        )
        if IntType(UINT64, "numpy") in pair or self.origin == other.origin:
            return IntType(dtype, "numpy" if IntType(UINT64, "numpy") in pair else self.origin)
        return IntType(dtype, "python" if IntType(UINT64) in pair else "either")


@dataclass(frozen=True)
class EnumType(Type):
    kind: type[Enum]

    def __str__(self) -> str:
        return f"a {self.kind.__name__}"

    def leaves(self, name: str) -> list[Node]:
        return [leaf(name, *ANY_INT)]

    def build(self, nodes: Iterator[Int]) -> Any:
        return Member(self.kind, next(nodes))

    def flatten(self, value: Any) -> list[Int]:
        return [value.node if isinstance(value, Member) else int(value._value_)]

    def joined(self, other: Type) -> Type | None:
        return IntType().joined(other) if issubclass(self.kind, int) else None


@dataclass(frozen=True)
class ValueType(Type):
    format: Format
    may_be_int: bool = False

    def __str__(self) -> str:
        return f"a {self.format} value"

    def leaves(self, name: str) -> list[Node]:
        return [leaf(name, self.format._spec.min, self.format._spec.max)]

    def build(self, nodes: Iterator[Int]) -> Any:
        value = self.format._value(next(nodes))
        return Loaded(value) if self.may_be_int else value

    def flatten(self, value: Any) -> list[Int]:
        if own := integer(value):
            value = loaded("load_int", self.format, own.node)
        return [getattr(value, "value", value)._raw]

    def joined(self, other: Type) -> Type | None:
        is_alike = isinstance(other, ValueType) and other.format is self.format
        return ValueType(self.format, True) if is_alike or isinstance(other, IntType) else None


@dataclass(frozen=True)
class RecordType(Type):
    kind: type[Record]
    format: Format

    def __str__(self) -> str:
        return f"a {self.kind.__name__} of {self.format}"

    def leaves(self, name: str) -> list[Node]:
        count = math.prod(self.kind._shape)
        return [x for _ in range(count) for x in ValueType(self.format).leaves(name)]

    def build(self, nodes: Iterator[Int]) -> Any:
        record, count = object.__new__(self.kind), math.prod(self.kind._shape)
        record._parts = tuple([self.format._value(next(nodes)) for _ in range(count)])
        record._format = self.format
        return record

    def flatten(self, value: Any) -> list[Int]:
        return [x._raw for x in value._parts]


@dataclass(frozen=True)
class TupleType(Type):
    kind: type[tuple[Any, ...]]
    parts: tuple[Type, ...]

    def __str__(self) -> str:
        is_named = hasattr(self.kind, "_fields")
        inside = ", ".join(map(str, self.parts[:6]))
        return f"a {self.kind.__name__ if is_named else 'tuple'} of ({inside})"

    def leaves(self, name: str) -> list[Node]:
        fields = getattr(self.kind, "_fields", None)
        names = (
            f"{name}.{fields[n]}" if fields else f"{name}[{n}]" for n in range(len(self.parts))
        )
        return [x for part, own in zip(self.parts, names, strict=True) for x in part.leaves(own)]

    def build(self, nodes: Iterator[Int]) -> Any:
        return tuple.__new__(self.kind, [x.build(nodes) for x in self.parts])

    def flatten(self, value: Any) -> list[Int]:
        return [
            x
            for part, own in zip(self.parts, parts_of(value), strict=True)
            for x in part.flatten(own)
        ]

    def joined(self, other: Type) -> Type | None:
        is_alike = isinstance(other, TupleType) and other.kind is self.kind
        if not is_alike or len(other.parts) != len(self.parts):  # type: ignore[attr-defined]
            return None
        return TupleType(self.kind, tuple(map(join, self.parts, other.parts)))  # type: ignore[attr-defined]


def parts_of(x: tuple[Any, ...]) -> tuple[Any, ...]:
    """Whatever methods its class has."""
    return x if type(x) is tuple else tuple(tuple.__iter__(x))


@dataclass(frozen=True)
class ArrayType(Type):
    dtype: np.dtype[Any]
    format: Format | None
    ndim: int
    layout: Layout
    is_writable: bool = True
    is_field: bool = False
    width: int | None = None  # of its rows, if they are short

    def __str__(self) -> str:
        return f"a {self.ndim}-D array of {self.format or self.dtype}"

    def leaves(self, name: str) -> list[Node]:
        return array_leaves(name, self.ndim)

    def build(self, nodes: Iterator[Int]) -> Any:
        own = [next(nodes) for _ in range(2 * self.ndim + 2)]
        own[self.ndim] = self.width or own[self.ndim]
        return View(
            array_on(own, self.dtype, self.layout), self.format, self.is_writable, self.is_field
        )

    def flatten(self, value: Any) -> list[Int]:
        if isinstance(value, View):
            return nodes_of(value.array)
        raw = getattr(value, "_raw", value)
        return [raw.ctypes.data, *raw.shape, *raw.strides, 0]

    def joined(self, other: Type) -> Type | None:
        if not isinstance(other, ArrayType):
            return None
        layout = self.layout if self.layout == other.layout else "A"
        flags = self.is_writable and other.is_writable, self.is_field or other.is_field
        width = self.width if self.width == other.width else None
        both = (ArrayType(x.dtype, x.format, x.ndim, layout, *flags, width) for x in (self, other))
        return kinds.pop() if len(kinds := set(both)) == 1 else None


def _width(shape: Sequence[Int]) -> int | None:
    """Code is compiled for the length of a short row, as it is for a vector's."""
    last = shape[-1] if len(shape) > 1 else None
    return last if isinstance(last, int) and last in SHORT_ROWS else None


@dataclass(frozen=True)
class RngType(Type):
    raw: ArrayType = ArrayType(INT64, None, 1, "C")

    def __str__(self) -> str:
        return "an Rng"

    def leaves(self, name: str) -> list[Node]:
        return self.raw.leaves(name)

    def build(self, nodes: Iterator[Int]) -> Any:
        return Generator.on(self.raw.build(nodes))

    def flatten(self, value: Any) -> list[Int]:
        return self.raw.flatten(getattr(value, "view", value))

    def joined(self, other: Type) -> Type | None:
        return RngType(join(self.raw, other.raw)) if isinstance(other, RngType) else None  # type: ignore[arg-type]


@dataclass(frozen=True)
class OptionalType(Type):
    inner: Type

    def __str__(self) -> str:
        return f"{self.inner} or None"

    def leaves(self, name: str) -> list[Node]:
        return [leaf(name, 0, 1), *self.inner.leaves(name)]

    def build(self, nodes: Iterator[Int]) -> Any:
        is_there, value = next(nodes), self.inner.build(nodes)
        return Maybe(is_there, value) if isinstance(is_there, Node) else value if is_there else None

    def flatten(self, value: Any) -> list[Int]:
        if value is None:
            return [0] * len(self.leaves(""))
        is_there, value = (value.is_there, value.value) if isinstance(value, Maybe) else (1, value)
        return [is_there, *flatten_if(is_there, self.inner, value)]

    def joined(self, other: Type) -> Type | None:
        inner = other.inner if isinstance(other, OptionalType) else other
        return self if other == NONE else OptionalType(join(self.inner, inner))


def flatten_if(condition: Int, kind: Type, value: Any) -> list[Int]:
    """Unless the condition holds, the value is any bits, whose conversion must not raise."""
    if not isinstance(condition, Node):
        return kind.flatten(value)
    recorder = active()
    before, recorder.mask = recorder.mask, recorder.mask & condition
    try:
        return kind.flatten(value)
    finally:
        recorder.mask = before


@dataclass(frozen=True)
class RangeType(Type):
    dtype: np.dtype[Any] = INT64

    def __str__(self) -> str:
        return "a range"

    def leaves(self, name: str) -> list[Node]:
        return [leaf(name, *range_of(x)) for x in (self.dtype, self.dtype, INT64)]

    def build(self, nodes: Iterator[Int]) -> Any:
        return Range(next(nodes), next(nodes), nonzero(next(nodes)), self.dtype)

    def flatten(self, value: Any) -> list[Int]:
        return [cast(value.start, self.dtype), cast(value.stop, self.dtype), wrap(value.step, 64)]


@dataclass(frozen=True)
class SliceType(Type):
    """An end that is left out becomes the farthest int64."""

    has_step: bool

    def __str__(self) -> str:
        return "a slice"

    def leaves(self, name: str) -> list[Node]:
        return [leaf(name, *ANY_INT) for _ in range(2 + self.has_step)]

    def build(self, nodes: Iterator[Int]) -> Any:
        return slice(*(Integer(next(nodes)) for _ in range(2 + self.has_step)))

    def flatten(self, value: Any) -> list[Int]:
        start, stop, step = bare((value.start, value.stop, 1 if value.step is None else value.step))
        start = select(step < 0, ANY_INT[1], 0) if start is None else start
        stop = select(step < 0, *ANY_INT) if stop is None else stop
        return [wrap(x, 64) for x in (start, stop, step)[: 2 + self.has_step]]

    def joined(self, other: Type) -> Type | None:
        return SliceType(True) if isinstance(other, SliceType) else None


def bare(x: Any) -> Any:
    """As routines take it: with a node or an int for an int of any kind, and plain tuples."""
    if isinstance(x, tuple):
        return tuple(map(bare, parts_of(x)))
    if isinstance(x, slice):
        return slice(*bare((x.start, x.stop, x.step)))
    return x.value if type(x) is Loaded else own.node if (own := integer(x)) else x


def flattened(kinds: Sequence[Type], values: Sequence[Any]) -> list[Int]:
    return [x for kind, value in zip(kinds, values, strict=True) for x in kind.flatten(value)]


@singledispatch
def type_of(x: Any) -> Type:
    """Of a value of compiled code, or of an object of Python's."""
    match x:
        case Member() | Enum():
            kind = x.kind if isinstance(x, Member) else type(x)
            if not all(isinstance(y.value, int) and -(2**63) <= y.value < 2**63 for y in kind):
                raise HasNoType(x)
            return EnumType(kind)
        case Fixed():
            return ValueType(x._format)
        case Loaded():
            return ValueType(x.value._format, True)
        case Record():
            return RecordType(type(x), x._format)
        case tuple():
            return TupleType(type(x), tuple(map(type_of, parts_of(x))))
        case View():
            flags, width = (x.is_writable, x.is_field), _width(x.array.shape)
            return ArrayType(x.dtype, x.format, x.ndim, x.layout, *flags, width)
        case FixedArray() if x._raw.dtype != x._format.dtype:
            raise TypeError(changed_dtype(x))
        case FixedArray():
            return replace(type_of(x._raw), format=x._format)  # type: ignore[type-var]
        case np.ndarray() if x.dtype.kind in "iub" and x.dtype.isnative and not hasattr(x, "mask"):
            layout: Layout = "C" if x.flags.c_contiguous else "F" if x.flags.f_contiguous else "A"
            dtype, width = np.dtype(x.dtype.str), _width(x.shape)
            return ArrayType(dtype, None, x.ndim, layout, x.flags.writeable, width=width)
        case Generator():
            return RngType(replace(type_of(x.view), layout="C"))  # type: ignore[type-var,arg-type]
        case Rng():
            return RngType()
        case _ if hasattr(type(x), "_place"):
            return type_of(x._place)
        case Maybe():
            return OptionalType(type_of(x.value))
        case Range() | range():
            return RangeType(getattr(x, "dtype", INT64))
        case slice():
            return SliceType(x.step is not None)
        case np.ndarray() | dict() | list() | set() | float() | complex() | np.inexact():
            raise HasNoType(x)
    return IntType(own.dtype, own.origin) if (own := integer(x)) else Constant(x)
