"""Numbers from outside, to raw values: nearest with ties up, and refused if they do not fit."""

from __future__ import annotations

import sys
import warnings
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from fxjit._ir import Node
from fxjit._ops import faults
from fxjit._ops.operation import Call
from fxjit._ops.table import OPERATIONS
from fxjit._values import text
from fxjit._values.base import Components, FixedPoint, FormatBase
from fxjit._values.loops import decimals
from fxjit._values.loops.chunks import Array, at_index
from fxjit._values.loops.elementwise import mapper
from fxjit._values.nested import holds_items, load_nested
from fxjit._values.operands import INTEGERS, NotAnOperand, apply, common_format, result_of, split


def _is_missing(x: object) -> bool:
    is_nan = isinstance(x, float | np.floating) and x != x
    return is_nan or x is None or type(x).__name__ == "NAType"  # pandas's


def load_number(format: FormatBase, number: object) -> int:
    """The raw value of `Q(number)`."""
    if isinstance(number, INTEGERS):
        return _load_ratio(format, int(number), 1, number)
    if isinstance(number, str):
        numerator, denominator = text.parse(str(number))
        raw = _load_ratio(format, numerator, denominator, str(number))
        if numerator and not raw:
            _warn(f"{text.quote(str(number))} is too small for {format} and loads as 0")
        return raw
    if isinstance(number, FixedPoint) and isinstance(number._raw, int):
        converted: int = apply(OPERATIONS["convert"], number, into=format)._raw
        return converted
    if isinstance(number, Fraction):
        return _load_ratio(format, int(number.numerator), int(number.denominator), number)
    if isinstance(number, Decimal):
        if not number.is_finite():
            raise faults.error(faults.NOT_FINITE, faults.Origin(format._spec))
        return _load_ratio(format, *text.decimal_ratio(number), number)
    if _is_missing(number):
        raise TypeError("a number is missing (an empty cell, None or NaN)")
    if isinstance(number, float | np.floating):
        raise TypeError(
            f'a float is already rounded: write it as text, "{number}", or use Q.from_float'
        )
    if isinstance(number, complex | np.complexfloating):
        raise TypeError("a complex number is made of floats: write Q.from_float(z)")
    hint = ": write Q.array(...)" if holds_items(number) else ""
    raise TypeError(f"cannot load a {type(number).__name__} as a fixed-point number{hint}")


def load_array(format: FormatBase, items: object) -> Array:
    """The raw values of `Q.array(items)`."""

    def whole(array: Array | FixedPoint) -> Array | None:
        if isinstance(array, FixedPoint):
            return np.asarray(apply(OPERATIONS["convert"], array, into=format)._raw, format.dtype)
        if array.dtype.kind in "iub":
            return _map("load_int", format, array)
        if array.dtype.kind in "fc" and array.size:
            raise TypeError(f"an array of {array.dtype} holds floats: write Q.from_float(array)")
        return None

    def quickly(cells: Any) -> tuple[Array, Array] | None:
        parts = decimals.split(cells)
        if parts is None:
            return None
        raws = _map("load_decimal", format, *parts)
        return raws, np.flatnonzero((raws == 0) & (parts[0] != 0))

    return load_nested(format.dtype, items, partial(load_number, format), whole, quickly)


def load_spaced(format: FormatBase, start: object, stop: object, count: int) -> Array:
    """The raw values of `Q.linspace`."""
    if count < 0:
        raise ValueError(f"the number of points must be 0 or more, not {count}")
    first, last = exact_number(format, start), exact_number(format, stop)
    below = first.denominator * last.denominator * max(count - 1, 1)
    origin, step = int(first * below), int((last - first) * below) // max(count - 1, 1)
    for end, source in ((first, start), (last, stop))[:count]:
        _load_ratio(format, end.numerator, end.denominator, source)
    points = (text.nearest_raw(origin + n * step, below, format.frac_bits) for n in range(count))
    return np.fromiter(points, format.dtype, count)


def exact_number(format: FormatBase, number: object) -> Fraction:
    if isinstance(number, FixedPoint) and isinstance(number._raw, int):
        return text.number_of(number._raw, number._format.frac_bits)
    if isinstance(number, str):
        return Fraction(*text.parse(str(number)))
    if isinstance(number, Decimal) and number.is_finite():
        return Fraction(*text.decimal_ratio(number))
    if not isinstance(number, (*INTEGERS, Fraction)):
        load_number(format, number)  # which says what to write
    return number if isinstance(number, Fraction) else Fraction(int(number))  # type: ignore[call-overload]


RAW_FLOATS = "raw numbers are whole, so read them as ints, or round them and write astype(Q.dtype)"


def raws_from(format: FormatBase, items: Any) -> Array:
    raws = np.array(items, object)
    for x in raws.flat:
        if not isinstance(x, int | np.integer):
            advice = (
                RAW_FLOATS
                if isinstance(x, float | np.floating)
                else "it takes rows of one length, of ints"
            )
            raise TypeError(f"from_raw cannot take a {type(x).__name__} in a list: {advice}")
    require_in_range(format, raws)
    return raws.astype(format.dtype)


def require_in_range(format: FormatBase, raws: Array) -> None:
    spec = format._spec
    if raws.size and not spec.min <= int(raws.min()) <= int(raws.max()) <= spec.max:
        index = np.unravel_index(np.argmax((raws < spec.min) | (raws > spec.max)), raws.shape)
        raise OverflowError(
            f"raw {format} runs from {spec.min} to {spec.max}, "
            f"but is {raws[index]}{at_index(index)}"
        )


class _HoldsComplex(Exception):
    pass


def load_floats(format: FormatBase, floats: Any, clamp: bool) -> Array | int:
    """The raw value, or values, of `Q.from_float`. Complex numbers give one more axis."""
    try:
        return _load_reals(format, floats, clamp)
    except _HoldsComplex:
        numbers = np.asarray(floats, getattr(floats, "dtype", object))
    if numbers.dtype.kind != "c":
        parts = np.frompyfunc(lambda x: (getattr(x, "real", x), getattr(x, "imag", x)), 1, 2)
        return _load_reals(format, np.stack(parts(numbers), -1), clamp)
    return _load_reals(format, np.stack([numbers.real, numbers.imag], -1), clamp)


def _load_reals(format: FormatBase, floats: object, clamp: bool) -> Array | int:
    def one(number: object) -> int:
        if isinstance(number, INTEGERS):
            return _load_ratio(format, int(number), 1, number, clamp)
        if isinstance(number, complex | np.complexfloating):
            raise _HoldsComplex
        if not isinstance(number, float | np.floating):
            raise TypeError(f"from_float takes floats, not {type(number).__name__}: write Q(x)")
        if number != number or abs(number) == np.inf:
            raise faults.error(faults.NOT_FINITE, faults.Origin(format._spec))
        return _load_ratio(format, *number.as_integer_ratio(), number, clamp)

    def whole(array: Array | FixedPoint) -> Array | None:
        if isinstance(array, FixedPoint):
            raise TypeError("from_float takes floats, not fixed-point values: write Q(x)")
        if array.dtype.kind == "c":
            raise _HoldsComplex
        if array.dtype.kind == "f" and array.itemsize <= 8:
            return _map("load_float_clamping" if clamp else "load_float", format, array)
        return _map("load_int", format, array) if array.dtype.kind in "iub" and not clamp else None

    return load_nested(format.dtype, floats, one, whole) if holds_items(floats) else one(floats)


def load_assigned(format: FormatBase, source: object) -> Array | int:
    """Raw values to store in an array: from its own format, or from ints."""

    def whole(operand: Any) -> Any:
        raw, source_format = split(operand)
        if source_format is not None:
            common_format([format, source_format])
            return raw
        return load_number(format, raw) if isinstance(raw, int) else _map("load_int", format, raw)

    if isinstance(source, Components):
        source = source._as_array()
    if isinstance(source, list | tuple | range):
        return load_nested(format.dtype, source, whole, whole)
    raws: Array | int = whole(source)
    return raws


def _map(name: str, format: FormatBase, *arrays: Array) -> Array:
    call = Call(OPERATIONS[name], format._spec, (0,) * len(arrays))
    return mapper(call, format.dtype, tuple(x.dtype for x in arrays), (None,) * len(arrays))(arrays)


def loaded(name: str, format: FormatBase, x: Any) -> Any:
    """An int, a node or an ndarray, by one of the operations that load."""
    if isinstance(x, np.ndarray):
        return format._array(_map(name, format, x))
    if not isinstance(x, int | Node):
        raise NotAnOperand
    return result_of(Call(OPERATIONS[name], format._spec, (0,)), format, x)


def _load_ratio(
    format: FormatBase, numerator: int, denominator: int, source: object, clamp: bool = False
) -> int:
    spec = format._spec
    # The quotient of a huge ratio is slow to find, and its digits are too many to print.
    huge = numerator.bit_length() > denominator.bit_length() + 200
    raw = numerator if huge else text.nearest_raw(numerator, denominator, spec.frac_bits)
    if spec.min <= raw <= spec.max:
        return raw
    if clamp:
        return spec.min if raw < 0 else spec.max
    long = isinstance(source, int | Fraction) and numerator.bit_length() > 200
    shown = "the number" if long else text.quote(source) if isinstance(source, str) else source
    ends = " to ".join(text.shortest(end, spec.frac_bits) for end in (spec.min, spec.max))
    raise OverflowError(f"{shown!s:.62} does not fit {spec} ({ends})")


def _warn(message: str) -> None:
    """A RuntimeWarning that points at the user's line."""
    level = 1
    while sys._getframe(level - 1).f_globals.get("__name__", "").startswith("fxjit."):
        level += 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)
