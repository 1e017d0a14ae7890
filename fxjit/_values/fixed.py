"""One fixed-point number."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from fxjit._ops import table
from fxjit._ops.flag import act_on
from fxjit._ops.table import Operation
from fxjit._values import text
from fxjit._values.numpy_calls import NumPyAware
from fxjit._values.operands import NotAnOperand, apply

if TYPE_CHECKING:
    from fxjit._values.array import FixedArray

Integer: TypeAlias = int | np.integer[Any]
Scalar: TypeAlias = "Fixed | Integer"

_new = object.__new__


def _unary(operation: Operation) -> Callable[[Fixed], Any]:
    kernel, is_value = operation.kernel, operation.result == "value"

    def method(self: Fixed) -> Any:
        spec = self._format._spec
        raw, fault = kernel(spec, self._raw)
        if fault:
            act_on(fault, spec)  # type: ignore[arg-type]
        return self._format._value(raw) if is_value else raw

    return method


def _binary(operation: Operation) -> Any:
    kernel: Callable[..., Any] = operation.kernel
    is_value = operation.result == "value"
    scaled = table.SCALED in operation.operands
    pairs = table.PLAIN not in operation.operands

    def method(self: Fixed, other: Any) -> Any:
        format = self._format
        spec = format._spec
        # The common cases skip `apply`, which is several times slower.
        if type(other) is Fixed and other._format is format and pairs:
            b, b_frac = other._raw, spec.frac_bits
        elif type(other) is int and -(2**63) <= other < 2**63 and pairs:
            b, b_frac = other if scaled else other << spec.frac_bits, 0
        else:
            try:
                return apply(operation, self, other)
            except NotAnOperand:
                return NotImplemented
        if scaled:
            raw, fault = kernel(spec, self._raw, b, spec.frac_bits, b_frac)
        else:
            raw, fault = kernel(spec, self._raw, b)
        if fault:
            act_on(fault, spec)
        if not is_value:
            return raw
        result = _new(Fixed)
        result._raw, result._format = raw, format
        return result

    return method


def reflected(operation: Operation) -> Callable[[Any, Any], Any]:
    def method(self: object, other: object) -> Any:
        try:
            return apply(operation, other, self)
        except NotAnOperand:
            return NotImplemented

    return method


class _BoundArithmetic(Protocol):
    @overload
    def __call__(self, other: Fixed | Integer, /) -> Fixed: ...
    @overload
    def __call__(self, other: NDArray[np.integer[Any] | np.bool_], /) -> FixedArray: ...


class _Arithmetic(Protocol):
    def __get__(self, instance: Fixed, owner: type, /) -> _BoundArithmetic: ...


_ByCount: TypeAlias = "Callable[[Fixed, Integer], Fixed]"
_Order: TypeAlias = "Callable[[Fixed, Fixed | Integer], bool]"


class Fixed(NumPyAware):
    """An immutable fixed-point number. A format makes it: `Q("1.5")`."""

    __module__ = "fxjit"
    __slots__ = ()

    _raw: int

    @property
    def raw(self) -> int:
        """The number times 2^frac_bits."""
        return self._raw

    def to_float(self) -> float:
        """For display. Exact up to 53 significant bits."""
        return self._raw / (1 << self._format.frac_bits)

    __add__: ClassVar[_Arithmetic] = _binary(table.ADD)
    __sub__: ClassVar[_Arithmetic] = _binary(table.SUB)
    __mul__: ClassVar[_Arithmetic] = _binary(table.MUL)
    __truediv__: ClassVar[_Arithmetic] = _binary(table.DIV)
    __floordiv__: ClassVar[_Arithmetic] = _binary(table.FLOORDIV)
    __mod__: ClassVar[_Arithmetic] = _binary(table.MOD)
    __lshift__: ClassVar[_ByCount] = _binary(table.LSHIFT)
    __rshift__: ClassVar[_ByCount] = _binary(table.RSHIFT)
    __pow__: ClassVar[_ByCount] = _binary(table.SQUARE)

    __radd__: ClassVar[_ByCount] = _binary(table.ADD)
    __rsub__: ClassVar[_ByCount] = reflected(table.SUB)
    __rmul__: ClassVar[_ByCount] = _binary(table.MUL)
    __rtruediv__: ClassVar[_ByCount] = reflected(table.DIV)
    __rfloordiv__: ClassVar[_ByCount] = reflected(table.FLOORDIV)
    __rmod__: ClassVar[_ByCount] = reflected(table.MOD)
    __rpow__ = reflected(table.SQUARE)

    __eq__: ClassVar[Callable[[Fixed, object], bool]] = _binary(table.EQ)
    __ne__: ClassVar[Callable[[Fixed, object], bool]] = _binary(table.NE)
    __lt__: ClassVar[_Order] = _binary(table.LT)
    __le__: ClassVar[_Order] = _binary(table.LE)
    __gt__: ClassVar[_Order] = _binary(table.GT)
    __ge__: ClassVar[_Order] = _binary(table.GE)

    __neg__: ClassVar[Callable[[Fixed], Fixed]] = _unary(table.NEG)
    __pos__: ClassVar[Callable[[Fixed], Fixed]] = _unary(table.POS)
    __abs__: ClassVar[Callable[[Fixed], Fixed]] = _unary(table.ABS)
    __bool__: ClassVar[Callable[[Fixed], bool]] = _unary(table.BOOL)
    __int__: ClassVar[Callable[[Fixed], int]] = _unary(table.INT)
    __trunc__: ClassVar[Callable[[Fixed], int]] = _unary(table.INT)
    __floor__: ClassVar[Callable[[Fixed], int]] = _unary(table.FLOOR_INT)
    __ceil__: ClassVar[Callable[[Fixed], int]] = _unary(table.CEIL_INT)

    def __round__(self, ndigits: None = None) -> int:
        if ndigits is not None:
            raise TypeError(f'decimal places are for display: write f"{{x:.{ndigits}f}}"')
        whole: int = apply(table.ROUND_INT, self)
        return whole

    def __divmod__(self, other: Fixed | Integer) -> tuple[Fixed, Fixed]:
        return self // other, self % other

    def __rdivmod__(self, other: Integer) -> tuple[Fixed, Fixed]:
        return other // self, other % self

    def __hash__(self) -> int:
        return hash(Fraction(self._raw, 1 << self._format.frac_bits))

    def __str__(self) -> str:
        return text.shortest(self._raw, self._format.frac_bits)

    def __repr__(self) -> str:
        return f"{self._format!r}({str(self)!r})"

    def __format__(self, spec: str) -> str:
        return text.formatted(self._raw, self._format.frac_bits, spec)
