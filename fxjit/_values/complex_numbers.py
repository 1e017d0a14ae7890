"""Complex numbers. Each component of a product or a quotient is exact, and then rounded once."""

from __future__ import annotations

from typing import Any

from fxjit._ops.operation import Call
from fxjit._ops.table import OPERATIONS
from fxjit._values.base import FormatBase
from fxjit._values.fixed import Fixed, Scalar
from fxjit._values.operands import apply, common_format, result_of
from fxjit._values.records import Row, exact_parts, kernel

_atan2, _hypot = kernel("atan2"), kernel("hypot")


class Complex(Row):
    """An immutable complex number. An array of them has a last axis of 2: real and imaginary."""

    __module__ = "fxjit"
    __slots__ = ()
    _shape = (2,)

    def __init__(self, real: Scalar, imag: Scalar) -> None:
        self._load(real, imag)

    @property
    def real(self) -> Fixed:
        return self._parts[0]

    @property
    def imag(self) -> Fixed:
        return self._parts[1]

    def __mul__(self, other: Complex | Scalar) -> Complex:
        if not isinstance(other, Complex):
            return super().__mul__(other)
        return product(common_format([self._format, other._format]), self, other)

    def __truediv__(self, other: Complex | Scalar) -> Complex:
        if not isinstance(other, Complex):
            return super().__truediv__(other)
        return quotient(common_format([self._format, other._format]), self, other)

    def __abs__(self) -> Fixed:
        return _hypot(*self)

    def conjugate(self) -> Complex:
        return Complex(self.real, -self.imag)

    def angle(self) -> Fixed:
        """In radians, from −π to π."""
        return _atan2(self.imag, self.real)


def product(into: FormatBase, z: Any, w: Any) -> Complex:
    """Of any formats. One of the two may be a value or an int."""
    if not isinstance(z, Complex):
        z, w = w, z
    if not isinstance(w, Complex):
        return z._of(apply(OPERATIONS["mul"], x, w, into=into) for x in z)  # type: ignore[no-any-return]
    ((a, b),), ((c, d),) = exact_parts(z), exact_parts(w)
    frac_bits = z._format.frac_bits + w._format.frac_bits
    call = Call(OPERATIONS["convert"], into._spec, (frac_bits,), "complex product")
    return Complex._of(result_of(call, into, x) for x in (a * c - b * d, a * d + b * c))


def quotient(into: FormatBase, z: Any, w: Any) -> Complex:
    """Of any formats. The divisor may be a value or an int."""
    if not isinstance(z, Complex):
        raise TypeError("only a Complex can be divided by one: write Complex(x, 0)")
    if not isinstance(w, Complex):
        return z._of(apply(OPERATIONS["div"], x, w, into=into) for x in z)
    ((a, b),), ((c, d),) = exact_parts(z), exact_parts(w)
    fracs, norm = (z._format.frac_bits, w._format.frac_bits), c * c + d * d
    call = Call(OPERATIONS["div"], into._spec, fracs, "complex quotient")
    return Complex._of(result_of(call, into, x, norm) for x in (a * c + b * d, b * c - a * d))


def cis_parts(into: FormatBase, turns: Any) -> list[Any]:
    return [apply(OPERATIONS[x], turns, into=into) for x in ("cos_of_turns", "sin_of_turns")]
