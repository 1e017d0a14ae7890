"""The base of vectors and their like: a few values of one format, under one name.

A record type is declared once, as a subclass with `_shape`. Compiled code has every method and
operator that the class has, since the compiler runs those very methods on nodes.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from functools import reduce, wraps
from typing import Any, Self, TypeVar

from fxjit._ops.operation import Call
from fxjit._ops.table import OPERATIONS
from fxjit._values.array import FixedArray
from fxjit._values.base import Components, FormatBase
from fxjit._values.fixed import Fixed, Integer
from fxjit._values.operands import apply, common_format, result_of, show_taken

Method = TypeVar("Method", bound=Callable[..., Any])

RECORDS: list[type[Record]] = []


def kernel(name: str) -> Callable[..., Fixed]:
    """A row of the table of operations, as a function of components."""
    operation = OPERATIONS[name]
    return lambda *operands: apply(operation, *operands)


in_format_of, _lerp = kernel("in_format_of"), kernel("lerp")


def of_two_alike(method: Method) -> Method:
    @wraps(method)
    def checked(self: Any, other: Any, *more: Any) -> Any:
        if type(other) is not type(self):
            name, kind = method.__name__.strip("_"), type(self).__name__
            raise TypeError(f"{name} takes a {kind} on each side, not a {type(other).__name__}")
        return method(self, other, *more)

    return checked  # type: ignore[return-value]


class Record(Components):
    __slots__ = ()

    __array_ufunc__ = None  # so that `numpy_int * record` comes here

    _parts: tuple[Fixed, ...]

    def __init_subclass__(cls) -> None:
        if "_shape" in vars(cls):
            RECORDS.append(cls)

    def _load(self, *parts: Any) -> None:
        for x in parts:
            if hasattr(x, "__len__") or isinstance(x, Record):
                raise TypeError(f"a component is a value or an int, not a {type(x).__name__}")
        # With no value among the parts, `in_format_of` says what to write.
        model = next((x for x in parts if type(x) is Fixed), parts[0])
        self._parts = tuple(
            x if type(x) is Fixed and x.format is model.format else in_format_of(model, x)
            for x in parts
        )
        self._format = model.format

    @classmethod
    def _of(cls, parts: Any) -> Self:
        record = object.__new__(cls)
        record._load(*parts)
        return record

    @classmethod
    def at(cls, array: FixedArray, i: Integer) -> Self:
        """Item `i` of an array of these. `array[i] = record` writes one."""
        if not isinstance(array, FixedArray) or array.shape[1:] != cls._shape:
            found = array.shape if isinstance(array, FixedArray) else type(array).__name__
            raise ValueError(f"{cls._wants_array()}, not {found}")
        return cls._of(array[operator.index(i)].ravel())

    @classmethod
    def _wants_array(cls) -> str:
        return f"{cls.__name__}.at takes an array of shape (n, {', '.join(map(str, cls._shape))})"

    @of_two_alike
    def __add__(self, other: Self) -> Self:
        return self._of(map(operator.add, self._parts, other._parts))

    @of_two_alike
    def __sub__(self, other: Self) -> Self:
        return self._of(map(operator.sub, self._parts, other._parts))

    def __neg__(self) -> Self:
        return self._of(-x for x in self._parts)

    def __mul__(self, other: Fixed | Integer) -> Self:
        return self._of(x * other for x in self._parts)

    __rmul__ = __mul__

    def __truediv__(self, other: Fixed | Integer) -> Self:
        return self._of(x / other for x in self._parts)

    @of_two_alike
    def _lerp(self, other: Self, t: Fixed | Integer) -> Self:
        return self._of(_lerp(a, b, t) for a, b in zip(self._parts, other._parts, strict=True))

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return False
        return reduce(operator.and_, map(operator.eq, self._parts, other._parts))  # type: ignore[no-any-return]

    def __ne__(self, other: object) -> bool:
        return (self == other) ^ True

    def __hash__(self) -> int:
        return hash(self._parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._parts

    def __str__(self) -> str:
        return f"({', '.join(map(str, self._parts))})"

    def __repr__(self) -> str:
        return f"{type(self).__name__}{self._parts}"


class Row(Record):
    """A record that unpacks and indexes as a tuple does."""

    __slots__ = ()

    def __iter__(self) -> Iterator[Fixed]:
        return iter(self._parts)

    def __getitem__(self, index: Any) -> Any:
        return self._parts[index]

    @property
    def raw(self) -> tuple[int, ...]:
        return tuple(x.raw for x in self._parts)

    def to_float(self) -> tuple[float, ...]:
        """For display."""
        return tuple(x.to_float() for x in self._parts)


def exact_parts(*records: Record) -> list[Any]:
    """The raw values of records of one format, for a formula that `rounded` ends."""
    format = common_format([x._format for x in records])
    show_taken(format, (part._raw for x in records for part in x._parts))
    return [[part._raw for part in x._parts] for x in records]


def rounded(format: FormatBase, exact: Any, degree: int) -> Fixed:
    """A sum of products of `degree` raw values each."""
    call = Call(
        OPERATIONS["convert"], format._spec, (degree * format.frac_bits,), "sum of products"
    )
    return result_of(call, format, exact)  # type: ignore[no-any-return]
