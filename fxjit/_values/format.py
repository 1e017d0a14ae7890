"""A fixed-point format: its bits and policies, and every way to make a value of it."""

from __future__ import annotations

import copyreg
import operator
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, NoReturn, SupportsIndex, TypeAlias, TypeVar, get_args, overload

import numpy as np

from fxjit._ops.spec import Overflow, Rounding, Spec
from fxjit._ops.table import OPERATIONS
from fxjit._values import loading, products, solving, transforms
from fxjit._values.array import FixedArray, Operand
from fxjit._values.base import Components, FormatBase
from fxjit._values.complex_numbers import Complex, cis_parts, product, quotient
from fxjit._values.fixed import Fixed, Integer, Scalar
from fxjit._values.loops.chunks import Array
from fxjit._values.operands import apply
from fxjit._values.vectors import Vec2, Vec3, cross_product

Loadable: TypeAlias = str | Integer | Fraction | Decimal | Fixed


R = TypeVar("R", bound=Components)
_PI = 0x3243F6A8885A308D313198A2E0  # π × 2^100, rounded down
_FURTHEST = 32
_NAMED = {(16, 16), (32, 32), (1, 15)}

# Equal formats are one object, so that the test for mixing two is `is`.
_formats: dict[tuple[int, int, str, str, bool], Format] = {}


class Format(FormatBase):
    """Two's complement with `int_bits` (the sign included) and `frac_bits`, or unsigned.

    The two add up to any width from 2 to 64, and either may be as low as −32. Every result is the
    exact value, rounded once by `rounding`; then `overflow` applies. Call a format to load a
    number: `Q("0.1")`.
    """

    __module__ = "fxjit"
    __slots__ = ()

    def __new__(
        cls,
        int_bits: int,
        frac_bits: int,
        *,
        rounding: str = "floor",
        overflow: str = "checked",
        signed: bool = True,
    ) -> Format:
        int_bits, frac_bits = operator.index(int_bits), operator.index(frac_bits)
        bits = int_bits + frac_bits
        if signed not in (True, False):
            raise TypeError(f"signed is True or False, not {signed!r}")
        signed = bool(signed)
        name = f"{'' if signed else 'U'}Q{int_bits}.{frac_bits}"
        if not 2 <= bits <= 64:
            raise ValueError(
                f"there is no {name}: int_bits and frac_bits must add up to a width from 2 to 64"
            )
        if min(int_bits, frac_bits) < -_FURTHEST:
            raise ValueError(
                f"there is no {name}: the point may lie up to {_FURTHEST} bits outside the word. "
                "Use a wider format, or measure in another unit"
            )
        mode, policy = (
            _choice("rounding", rounding, Rounding),
            _choice("overflow", "modular" if overflow == "wrap" else overflow, Overflow),
        )
        format, spec = object.__new__(cls), Spec(bits, frac_bits, mode, policy, signed)
        for name, value in {
            "int_bits": int_bits,
            "frac_bits": frac_bits,
            "rounding": mode,
            "overflow": policy,
            "signed": signed,
            "dtype": spec.dtype,
            "_has_spare_bits": bits < 8 * spec.dtype.itemsize,
            "_spec": spec,
        }.items():
            object.__setattr__(format, name, value)
        return _formats.setdefault((int_bits, frac_bits, mode, policy, signed), format)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Format is immutable: make another")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a Format is immutable: make another")

    def __reduce__(self) -> tuple[Any, ...]:
        make = copyreg.__newobj_ex__  # type: ignore[attr-defined]
        return make, (Format, (self.int_bits, self.frac_bits), self._options())

    @property
    def min(self) -> Fixed:
        return self._value(self._spec.min)

    @property
    def max(self) -> Fixed:
        return self._value(self._spec.max)

    @property
    def ulp(self) -> Fixed:
        """The step between neighbouring values."""
        return self._value(1)

    @property
    def pi(self) -> Fixed:
        """The value nearest to π."""
        if self.int_bits < 2 + self.signed:
            raise OverflowError(f"π does not fit {self}: it needs {2 + self.signed} int_bits")
        return self(Fraction(_PI, 1 << 100))

    @overload
    def __call__(self, number: Loadable, /) -> Fixed: ...
    @overload
    def __call__(self, number: FixedArray, /) -> FixedArray: ...
    @overload
    def __call__(self, number: R, /) -> R: ...
    def __call__(self, number: object, /) -> Any:
        """Loads text, an int, a Fraction or a Decimal; or converts from another format."""
        if isinstance(number, FixedArray):
            return self.array(number)
        if isinstance(number, Components):
            return number._of([apply(OPERATIONS["convert"], x, into=self) for x in number._parts])
        return self._value(loading.load_number(self, number))

    def array(self, items: object) -> FixedArray:
        """A new array from nested lists or anything with `__array__`, each item as for `Q(...)`."""
        return self._array(loading.load_array(self, items))

    def zeros(self, shape: SupportsIndex | Sequence[SupportsIndex]) -> FixedArray:
        return self._array(np.zeros(shape, self.dtype))

    def empty(self, shape: SupportsIndex | Sequence[SupportsIndex]) -> FixedArray:
        """Zeros too, so that no result can depend on what was in memory."""
        return self.zeros(shape)

    def full(self, shape: SupportsIndex | Sequence[SupportsIndex], item: object) -> FixedArray:
        """Filled with one item, or with a row of them, as for `Q.array`."""
        return self._array(np.full(shape, loading.load_array(self, item), self.dtype))

    def eye(self, n: int) -> FixedArray:
        """The n × n identity matrix."""
        return self._array(np.eye(n, dtype=self.dtype) * self.dtype.type(self(1).raw))

    def linspace(self, start: Loadable, stop: Loadable, n: SupportsIndex) -> FixedArray:
        """`n` evenly spaced points, with both ends. Each exact point is loaded."""
        return self._array(loading.load_spaced(self, start, stop, operator.index(n)))

    @overload
    def from_float(self, x: float | np.floating[Any], clamp: bool = False) -> Fixed: ...
    @overload
    def from_float(self, x: complex, clamp: bool = False) -> Complex: ...
    @overload
    def from_float(self, x: Array | Sequence[Any], clamp: bool = False) -> FixedArray: ...
    def from_float(self, x: object, clamp: bool = False) -> Any:
        """The nearest value or values, for load time. `clamp` accepts what does not fit.

        A complex number gives a `Complex`, and an array of them gains a last axis of 2.
        """
        raw: Any = loading.load_floats(self, x, clamp)
        if isinstance(x, complex | np.complexfloating):
            return Complex._of(self._array(raw))
        return self._value(raw) if isinstance(raw, int) else self._array(raw)

    @overload
    def from_raw(self, n: Array | list[Any] | tuple[Any, ...]) -> FixedArray: ...
    @overload
    def from_raw(self, n: Integer) -> Fixed: ...
    def from_raw(self, n: object) -> Any:
        """The value n × 2^-frac_bits; from an ndarray of `dtype`, an array on the same memory; and
        from a list of ints, a new array."""
        if isinstance(n, list | tuple):
            return self._array(loading.raws_from(self, n))
        if isinstance(n, np.ndarray):
            if n.dtype != self.dtype:
                advice = (
                    loading.RAW_FLOATS if n.dtype.kind == "f" else "write array.astype(Q.dtype)"
                )
                raise TypeError(f"raw {self} is {self.dtype}, not {n.dtype}: {advice}")
            if self._has_spare_bits:
                loading.require_in_range(self, np.asarray(n))
            return self._array(np.asarray(n))
        if not isinstance(n, int | np.integer):
            advice = f": {loading.RAW_FLOATS}" * isinstance(n, float | np.floating)
            raise TypeError(f"from_raw takes ints, and not a {type(n).__name__}{advice}")
        if not self._spec.min <= int(n) <= self._spec.max:
            raise OverflowError(f"raw {self} runs from {self._spec.min} to {self._spec.max}")
        return self._value(int(n))

    @overload
    def mul(self, a: Scalar, b: Scalar) -> Fixed: ...  # type: ignore[overload-overlap]
    @overload
    def mul(self, a: Operand, b: Operand) -> FixedArray: ...
    @overload
    def mul(self, a: Complex, b: Complex | Scalar) -> Complex: ...
    def mul(self, a: Any, b: Any) -> Any:
        """a × b in this format, from any two formats, rounded once."""
        if isinstance(a, Complex) or isinstance(b, Complex):
            return product(self, a, b)
        return apply(OPERATIONS["mul"], a, b, into=self)

    @overload
    def div(self, a: Scalar, b: Scalar) -> Fixed: ...  # type: ignore[overload-overlap]
    @overload
    def div(self, a: Operand, b: Operand) -> FixedArray: ...
    @overload
    def div(self, a: Complex, b: Complex | Scalar) -> Complex: ...
    def div(self, a: Any, b: Any) -> Any:
        """a / b in this format, from any two formats, rounded once."""
        if isinstance(a, Complex) or isinstance(b, Complex):
            return quotient(self, a, b)
        return apply(OPERATIONS["div"], a, b, into=self)

    def dot(self, a: FixedArray | Array | R, b: FixedArray | Array | R) -> Fixed:
        """The sum of products of two 1-D arrays, or two vectors, of any formats, rounded once."""
        total: Fixed = products.dot(a, b, self)
        return total

    @overload
    def cross(self, a: Vec2, b: Vec2) -> Fixed: ...
    @overload
    def cross(self, a: Vec3, b: Vec3) -> Vec3: ...
    @overload
    def cross(self, a: FixedArray | Array, b: FixedArray | Array) -> Any: ...
    def cross(self, a: Any, b: Any) -> Any:
        """The cross product in this format, from any two formats. Each component is rounded once.

        It takes two vectors, or in Python two arrays whose last axis is 2 or 3 long.
        """
        return cross_product(self, a, b)

    def matmul(self, a: FixedArray | Array, b: FixedArray | Array) -> Any:
        """`a @ b` in this format, from any two formats. Each element is rounded once."""
        return products.matmul(a, b, self)

    def convolve(
        self, a: FixedArray | Array, b: FixedArray | Array, mode: str = "full"
    ) -> FixedArray:
        """`np.convolve` in this format, from any two formats. Each element is rounded once."""
        result: FixedArray = products.convolve(a, b, mode, self)
        return result

    def solve(self, a: FixedArray | Array, b: FixedArray | Array) -> FixedArray:
        """The exact x of `a @ x == b`, each element rounded once. `a` is up to 4 × 4."""
        result: FixedArray = solving.solve(a, b, self)
        return result

    @overload
    def cis(self, turns: Fixed) -> Complex: ...
    @overload
    def cis(self, turns: FixedArray) -> FixedArray: ...
    def cis(self, turns: Fixed | FixedArray) -> Any:
        """The cosine and the sine of 2π·`turns`, from any format, each to the nearest value."""
        if isinstance(turns, Fixed) or not np.ndim(turns):
            return Complex._of(cis_parts(self, turns))
        return np.stack(cis_parts(self, turns), -1)

    def fft(self, a: FixedArray, norm: str = "backward") -> FixedArray:
        """The spectrum of complex signals of shape (..., n, 2), from any format.

        n is a power of 2. Each component is the nearest value to the exact sum, which
        `norm="forward"` divides by n.
        """
        return self._array(transforms.transform("fft", self, a, norm))

    def ifft(self, a: FixedArray, norm: str = "backward") -> FixedArray:
        """The inverse of `fft`, with the same `norm`."""
        return self._array(transforms.transform("ifft", self, a, norm))

    def rfft(self, a: FixedArray, norm: str = "backward") -> FixedArray:
        """As `fft`, from real signals of shape (..., n) to the shape (..., n/2 + 1, 2)."""
        return self._array(transforms.transform("rfft", self, a, norm))

    def irfft(self, a: FixedArray, norm: str = "backward") -> FixedArray:
        """The inverse of `rfft`. It ignores the first and the last imaginary part."""
        return self._array(transforms.transform("irfft", self, a, norm))

    def __str__(self) -> str:
        policies = ", ".join(self._policies().values())
        return f"{self._spec} ({policies})" if policies else str(self._spec)

    def __repr__(self) -> str:
        policies = "".join(f", {name}={value!r}" for name, value in self._options().items())
        if not policies and (self.int_bits, self.frac_bits) in _NAMED:
            return f"Q{self.int_bits}_{self.frac_bits}"
        return f"Format({self.int_bits}, {self.frac_bits}{policies})"

    def _policies(self) -> dict[str, str]:
        """Those that are not the default."""
        policies = {"rounding": self.rounding, "overflow": self.overflow}
        return {
            name: value for name, value in policies.items() if value not in ("floor", "checked")
        }

    def _options(self) -> dict[str, Any]:
        return self._policies() | ({} if self.signed else {"signed": False})

    def _value(self, raw: Any) -> Fixed:
        value = object.__new__(Fixed)
        value._raw, value._format = raw, self
        return value

    def _array(self, raw: Array) -> FixedArray:
        array = object.__new__(FixedArray)
        array._raw, array._format = raw, self
        return array


def _choice(name: str, given: object, choices: Any) -> Any:
    for choice in get_args(choices):
        if given == choice:
            return choice
    raise ValueError(f"{name} is one of {', '.join(get_args(choices))}; not {given!r}")


Q16_16 = Format(16, 16)
Q32_32 = Format(32, 32)
Q1_15 = Format(1, 15)
