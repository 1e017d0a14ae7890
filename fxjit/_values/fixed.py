"""One fixed-point number."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from fxjit._ir import Node
from fxjit._ops.operation import ANY_SCALE, NO_VALUE, Call, observers
from fxjit._ops.table import OPERATIONS
from fxjit._values import text
from fxjit._values.base import FormatBase
from fxjit._values.numpy_calls import NumPyAware
from fxjit._values.operands import NotAnOperand, apply, result_of

if TYPE_CHECKING:
    import fxjit

Integer: TypeAlias = int | np.integer[Any]
Scalar: TypeAlias = "Fixed | Integer"

_new = object.__new__


def _unary(name: str) -> Callable[[Fixed], Any]:
    operation = OPERATIONS[name]
    kernel, is_value = operation.kernel, operation.gives == "value"

    def method(self: Fixed) -> Any:
        raw, fault = kernel(self._format._spec, self._raw)
        if observers or type(fault) is Node or fault:
            return apply(operation, self)
        return self._format._value(raw) if is_value else raw

    return method


def _binary(name: str) -> Any:
    operation = OPERATIONS[name]
    kernel: Callable[..., Any] = operation.kernel
    is_value, takes_scales = operation.gives == "value", ANY_SCALE in operation.operands
    takes_two_values = NO_VALUE not in operation.operands

    @cache
    def with_an_int(format: FormatBase) -> Call:
        return Call(operation, format._spec, (format.frac_bits, None))

    def method(self: Fixed, other: Any) -> Any:
        # The common cases skip `apply`, which is several times slower.
        format = self._format
        if type(other) is not Fixed or other._format is not format or not takes_two_values:
            if type(other) is int:
                return result_of(with_an_int(format), format, self._raw, other)
            try:
                return apply(operation, self, other)
            except NotAnOperand:
                return NotImplemented
        spec = format._spec
        if takes_scales:
            raw, fault = kernel(spec, self._raw, other._raw, spec.frac_bits, spec.frac_bits)
        else:
            raw, fault = kernel(spec, self._raw, other._raw)
        if observers or type(fault) is Node or fault:
            return apply(operation, self, other)
        if not is_value:
            return raw
        result = _new(Fixed)
        result._raw, result._format = raw, format
        return result

    return method


def reflected(name: str) -> Callable[[Any, Any], Any]:
    def method(self: object, other: object) -> Any:
        try:
            return apply(OPERATIONS[name], other, self)
        except NotAnOperand:
            return NotImplemented

    return method


class _BoundArithmetic(Protocol):
    @overload
    def __call__(self, other: Fixed | Integer, /) -> Fixed: ...
    @overload
    def __call__(self, other: NDArray[np.integer[Any] | np.bool_], /) -> fxjit.FixedArray: ...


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
        return self._raw * 2.0**-self._format.frac_bits

    __add__: ClassVar[_Arithmetic] = _binary("add")
    __sub__: ClassVar[_Arithmetic] = _binary("sub")
    __mul__: ClassVar[_Arithmetic] = _binary("mul")
    __truediv__: ClassVar[_Arithmetic] = _binary("div")
    __floordiv__: ClassVar[_Arithmetic] = _binary("floordiv")
    __mod__: ClassVar[_Arithmetic] = _binary("mod")
    __lshift__: ClassVar[_ByCount] = _binary("lshift")
    __rshift__: ClassVar[_ByCount] = _binary("rshift")
    __pow__: ClassVar[_ByCount] = _binary("power")

    __radd__: ClassVar[_ByCount] = _binary("add")
    __rsub__: ClassVar[_ByCount] = reflected("sub")
    __rmul__: ClassVar[_ByCount] = _binary("mul")
    __rtruediv__: ClassVar[_ByCount] = reflected("div")
    __rfloordiv__: ClassVar[_ByCount] = reflected("floordiv")
    __rmod__: ClassVar[_ByCount] = reflected("mod")
    __rpow__ = reflected("power")

    __eq__: ClassVar[Callable[[Fixed, object], bool]] = _binary("eq")
    __ne__: ClassVar[Callable[[Fixed, object], bool]] = _binary("ne")
    __lt__: ClassVar[_Order] = _binary("lt")
    __le__: ClassVar[_Order] = _binary("le")
    __gt__: ClassVar[_Order] = _binary("gt")
    __ge__: ClassVar[_Order] = _binary("ge")

    __neg__: ClassVar[Callable[[Fixed], Fixed]] = _unary("neg")
    __pos__: ClassVar[Callable[[Fixed], Fixed]] = _unary("pos")
    __abs__: ClassVar[Callable[[Fixed], Fixed]] = _unary("abs")
    __bool__: ClassVar[Callable[[Fixed], bool]] = _unary("bool")
    __int__: ClassVar[Callable[[Fixed], int]] = _unary("trunc_int")
    __trunc__: ClassVar[Callable[[Fixed], int]] = _unary("trunc_int")
    __floor__: ClassVar[Callable[[Fixed], int]] = _unary("floor_int")
    __ceil__: ClassVar[Callable[[Fixed], int]] = _unary("ceil_int")

    def __round__(self, ndigits: None = None) -> int:
        if ndigits is not None:
            raise TypeError(f'decimal places are for display: write f"{{x:.{ndigits}f}}"')
        whole: int = apply(OPERATIONS["round_int"], self)
        return whole

    def __divmod__(self, other: Fixed | Integer) -> tuple[Fixed, Fixed]:
        return self // other, self % other

    def __rdivmod__(self, other: Integer) -> tuple[Fixed, Fixed]:
        return other // self, other % self

    def __hash__(self) -> int:
        return hash(text.number_of(self._raw, self._format.frac_bits))

    def __str__(self) -> str:
        return text.shortest(self._raw, self._format.frac_bits)

    def __repr__(self) -> str:
        return f"{self._format!r}({str(self)!r})"

    def __format__(self, spec: str) -> str:
        return text.formatted(self._raw, self._format.frac_bits, spec)
