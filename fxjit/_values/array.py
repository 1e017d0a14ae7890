"""An n-dimensional array of fixed-point numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Literal, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fxjit._ops.table import OPERATIONS
from fxjit._values import products, reductions, text
from fxjit._values.base import Components, FixedPoint
from fxjit._values.fixed import Fixed, Integer, reflected
from fxjit._values.loading import load_assigned
from fxjit._values.loops.chunks import Array
from fxjit._values.numpy_calls import NumPyAware, int_type, searchsorted, store
from fxjit._values.operands import NotAnOperand, apply
from fxjit._values.reductions import Axes

Operand: TypeAlias = "FixedArray | Fixed | Integer | NDArray[np.integer[Any]] | NDArray[np.bool_]"

_Arithmetic: TypeAlias = "Callable[[FixedArray, Operand], FixedArray]"
_Comparison: TypeAlias = "Callable[[FixedArray, Operand], NDArray[np.bool_]]"
_Unary: TypeAlias = "Callable[[FixedArray], FixedArray]"


def _forward(name: str) -> Callable[..., Any]:
    operation = OPERATIONS[name]

    def method(self: FixedArray, *other: object) -> Any:
        try:
            return apply(operation, self, *other)
        except NotAnOperand:
            # NumPy would broadcast a list, so a quiet False from == would mislead.
            if isinstance(other[0], list | tuple):
                raise
            return NotImplemented

    return method


def _in_place(name: str) -> Callable[..., Any]:
    operation = OPERATIONS[name]

    def method(self: FixedArray, other: object) -> FixedArray:
        other = other._as_array() if isinstance(other, Components) else other
        # Through a temporary, so that an error changes nothing and operands may overlap.
        store(self, apply(operation, self, other))
        return self

    return method


class FixedArray(NumPyAware):
    """Fixed-point numbers of one format, which index, broadcast and print as an ndarray does.

    A format makes it: `Q.array(["1.5", 2])`, `Q.zeros(shape)` or `Q.from_raw(ndarray)`.
    """

    __module__ = "fxjit"
    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]

    _raw: Array

    @property
    def raw(self) -> Array:
        """The numbers times 2^frac_bits, in this array's own memory."""
        return self._raw

    def to_float(self) -> NDArray[np.float64]:
        """For display. Exact up to 53 significant bits."""
        floats = self._raw.astype(np.float64)
        floats *= 2.0**-self._format.frac_bits
        return floats

    __add__: ClassVar[_Arithmetic] = _forward("add")
    __sub__: ClassVar[_Arithmetic] = _forward("sub")
    __mul__: ClassVar[_Arithmetic] = _forward("mul")
    __truediv__: ClassVar[_Arithmetic] = _forward("div")
    __floordiv__: ClassVar[_Arithmetic] = _forward("floordiv")
    __mod__: ClassVar[_Arithmetic] = _forward("mod")
    __lshift__: ClassVar[_Arithmetic] = _forward("lshift")
    __rshift__: ClassVar[_Arithmetic] = _forward("rshift")
    __pow__: ClassVar[_Arithmetic] = _forward("power")

    __radd__: ClassVar[_Arithmetic] = reflected("add")
    __rsub__: ClassVar[_Arithmetic] = reflected("sub")
    __rmul__: ClassVar[_Arithmetic] = reflected("mul")
    __rtruediv__: ClassVar[_Arithmetic] = reflected("div")
    __rfloordiv__: ClassVar[_Arithmetic] = reflected("floordiv")
    __rmod__: ClassVar[_Arithmetic] = reflected("mod")
    __rpow__ = reflected("power")

    __iadd__: ClassVar[Callable[[FixedArray, Operand | Components], FixedArray]] = _in_place("add")
    __isub__: ClassVar[Callable[[FixedArray, Operand | Components], FixedArray]] = _in_place("sub")
    __imul__: ClassVar[_Arithmetic] = _in_place("mul")
    __itruediv__: ClassVar[_Arithmetic] = _in_place("div")
    __ifloordiv__: ClassVar[_Arithmetic] = _in_place("floordiv")
    __imod__: ClassVar[_Arithmetic] = _in_place("mod")
    __ilshift__: ClassVar[_Arithmetic] = _in_place("lshift")
    __irshift__: ClassVar[_Arithmetic] = _in_place("rshift")
    __ipow__: ClassVar[_Arithmetic] = _in_place("power")

    __eq__: ClassVar[_Comparison] = _forward("eq")  # type: ignore[assignment]
    __ne__: ClassVar[_Comparison] = _forward("ne")  # type: ignore[assignment]
    __lt__: ClassVar[_Comparison] = _forward("lt")
    __le__: ClassVar[_Comparison] = _forward("le")
    __gt__: ClassVar[_Comparison] = _forward("gt")
    __ge__: ClassVar[_Comparison] = _forward("ge")

    __neg__: ClassVar[_Unary] = _forward("neg")
    __pos__: ClassVar[_Unary] = _forward("pos")
    __abs__: ClassVar[_Unary] = _forward("abs")

    def __matmul__(self, other: FixedArray | Array) -> Any:
        return products.matmul(self, other)

    def __rmatmul__(self, other: Array) -> Any:
        return products.matmul(other, self)

    def __divmod__(self, other: Operand) -> tuple[FixedArray, FixedArray]:
        return self // other, self % other

    def __rdivmod__(self, other: Fixed | Integer) -> tuple[FixedArray, FixedArray]:
        return apply(OPERATIONS["floordiv"], other, self), apply(OPERATIONS["mod"], other, self)

    def __bool__(self) -> bool:
        return bool(self._raw)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._raw.shape

    @property
    def ndim(self) -> int:
        return self._raw.ndim

    @property
    def size(self) -> int:
        return self._raw.size

    def __len__(self) -> int:
        return len(self._raw)

    def __iter__(self) -> Iterator[Any]:
        return map(self._format._wrap, self._raw)

    def __contains__(self, item: Operand) -> bool:
        return bool(np.any(self == item))

    def __getitem__(self, index: Any) -> Any:
        raw = self._raw[_checked_index(index)]
        return self._format._array(raw) if type(raw) is np.ndarray else self._format._item(int(raw))

    def __setitem__(
        self, index: Any, source: Operand | Components | list[Any] | tuple[Any, ...]
    ) -> None:
        raw, index = self._raw, _checked_index(index)
        # NumPy reads the whole source before it writes for some layouts only.
        index = (
            tuple([_apart(x, raw) for x in index]) if type(index) is tuple else _apart(index, raw)
        )
        raw[index] = _apart(load_assigned(self._format, source), raw)

    @property
    def T(self) -> FixedArray:
        return self._format._array(self._raw.T)

    def transpose(self, *axes: Any) -> FixedArray:
        return self._format._array(self._raw.transpose(*axes))

    def reshape(self, *shape: Any, order: Literal["C", "F"] = "C") -> FixedArray:
        return self._format._array(self._raw.reshape(*shape, order=order))

    def ravel(self) -> FixedArray:
        return self._format._array(self._raw.ravel())

    def copy(self) -> FixedArray:
        return self._format._array(self._raw.copy())

    __copy__ = copy

    def fill(self, value: Fixed | Integer) -> None:
        self._raw.fill(load_assigned(self._format, value))

    def astype(self, dtype: DTypeLike) -> Array:
        """Each element as `int(x)` gives it, in an int type, which wraps what it cannot hold."""
        own, raw, frac_bits = int_type(dtype), self._raw, self._format.frac_bits
        bits, is_negative = raw.astype(np.uint64), raw < 0
        sizes = np.where(is_negative, -bits, bits)
        whole = sizes >> frac_bits if frac_bits >= 0 else sizes << -frac_bits
        return np.where(is_negative, -whole, whole).astype(own)

    def tolist(self) -> Any:
        """Nested lists of `Fixed`."""
        return [x.tolist() if self.ndim > 1 else x for x in self] if self.ndim else self[()]

    @overload
    def sum(self, axis: None = None) -> Fixed: ...
    @overload
    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> Any: ...
    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> Any:
        """Exact until the end, where the overflow policy applies once."""
        return reductions.total(self, axis, keepdims=keepdims)

    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> Any:
        """The exact mean, rounded once."""
        return reductions.mean(self, axis, keepdims=keepdims)

    def cumsum(self, axis: SupportsIndex | None = None) -> FixedArray:
        """Each sum is exact, and then the overflow policy applies to it."""
        sums: FixedArray = reductions.running(self, axis)
        return sums

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Any:
        return self._format._wrap(self._raw.min(axis, keepdims=keepdims))

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Any:
        return self._format._wrap(self._raw.max(axis, keepdims=keepdims))

    def argmin(self, axis: SupportsIndex | None = None) -> Any:
        return self._raw.argmin(axis)

    def argmax(self, axis: SupportsIndex | None = None) -> Any:
        return self._raw.argmax(axis)

    def argsort(self, axis: SupportsIndex | None = -1, kind: object = None) -> NDArray[np.intp]:
        """Always stable, whatever `kind`."""
        return self._raw.argsort(axis, kind="stable")

    def sort(self, axis: SupportsIndex = -1, kind: object = None) -> None:
        self._raw.sort(axis)

    def searchsorted(self, v: Operand, side: Literal["left", "right"] = "left") -> Any:
        """Where each of `v` would go in this array, which is sorted."""
        return searchsorted(self, v, side)

    def __str__(self) -> str:
        return self._printed(str, separator=" ")

    def __repr__(self) -> str:
        prefix = f"{self._format!r}.array("
        if not self.size:
            return f"{self._format!r}.zeros({self.shape})"
        return f"{prefix}{self._printed(repr, separator=', ', prefix=prefix, suffix=')')})"

    def _printed(self, quoted: Callable[[str], str], **layout: Any) -> str:
        width = 0

        def cell(raw: Any) -> str:
            nonlocal width
            number = quoted(text.shortest(int(raw), self._format.frac_bits))
            width = max(width, len(number))
            return number.rjust(width)

        np.array2string(self._raw, formatter={"int": cell})  # finds the widest cell on show
        return np.array2string(self._raw, formatter={"int": cell}, **layout)


def changed_dtype(array: FixedArray) -> str:
    return f"raw {array.format} is {array.format.dtype}, but has been set to {array.raw.dtype}"


def _apart(x: Any, target: Array) -> Any:
    return x.copy() if isinstance(x, np.ndarray) and np.may_share_memory(x, target) else x


def _checked_index(index: Any) -> Any:
    for part in index if type(index) is tuple else (index,):
        if isinstance(part, FixedPoint):
            raise TypeError("a fixed-point value is no index: write int(x)")
    return index
