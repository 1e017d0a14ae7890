"""What the rest of this package needs to know of formats, values and arrays.

Those three refer to one another. So that no imports go in a circle, the code below them works with
these bases, and an annotation that must name one of the three gives its public name.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self

import numpy as np

from fxjit._ops.overflow import wrapped
from fxjit._ops.spec import Overflow, Rounding, Spec

if TYPE_CHECKING:
    import fxjit

NO_FLOAT = "fixed point never turns into a float: write x.to_float(), or fx.sin(x) and its like"


class FormatBase:
    __slots__ = (
        "_has_spare_bits",
        "_own_type",
        "_spec",
        "_value_type",
        "dtype",
        "frac_bits",
        "int_bits",
        "overflow",
        "rounding",
        "signed",
    )

    int_bits: int
    frac_bits: int
    rounding: Rounding
    overflow: Overflow
    signed: bool
    dtype: np.dtype[Any]
    _has_spare_bits: bool  # in its dtype, where `.raw` can put what is no value
    _spec: Spec

    _value: Callable[[Any], Any]  # from a raw int
    _array: Callable[[Any], Any]  # on a raw ndarray

    def _wrap(self, raw: Any) -> Any:
        """A result from NumPy. As there, one with no dimensions is a scalar."""
        return self._array(raw) if raw.ndim else self._item(int(raw))

    def _item(self, raw: Any) -> Any:
        """The value of an element. Kernels rely on its range, so spare bits are dropped."""
        return self._value(wrapped(self._spec, raw) if self._has_spare_bits else raw)


class FixedPoint:
    """A value or an array: raw integers, a format, and no way out to floats."""

    __slots__ = ("_format", "_raw")

    _format: fxjit.Format
    _raw: Any

    def __init__(self) -> None:
        raise TypeError(
            'a format makes its values: write Q("1.5"), Q.array(...) or Q.from_raw(...)'
        )

    @property
    def format(self) -> fxjit.Format:
        return self._format

    def __float__(self) -> NoReturn:
        raise TypeError(NO_FLOAT)

    def __array__(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError(
            "NumPy would take raw values for numbers: write x.to_float() or x.raw, "
            "or Q.array(...) for an array of values"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return self._format.from_raw, (self._raw,)


class Components:
    """A record, such as a vector, as far as arrays need to know it."""

    __slots__ = ("_format", "_parts")

    _format: fxjit.Format
    _parts: tuple[Any, ...]
    _shape: ClassVar[tuple[int, ...]]  # as an item of an array

    @classmethod
    def _of(cls, parts: Any) -> Self:
        raise NotImplementedError

    def _as_array(self) -> fxjit.FixedArray:
        raws = np.array([x._raw for x in self._parts], self._format.dtype)
        return self._format._array(raws.reshape(self._shape))
