"""Choosing a format from a range and a precision."""

import math
import operator
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from fxjit._values import text
from fxjit._values.fixed import Fixed, Integer
from fxjit._values.format import Format

Real: TypeAlias = Integer | float | np.floating[Any] | Fraction | Decimal | Fixed | str

_MAX_EXPONENT = 10_000  # of text and Decimals, whose exact ratio takes time to match


def bits_needed(span: Real, precision: Real) -> int:
    """The bits that divide `span` into steps of `precision` or finer; at least 1."""
    steps = math.ceil(_positive("span", span) / _positive("precision", precision))
    return max(1, (steps - 1).bit_length())


def fit_format(
    low: Real, high: Real, precision: Real | None = None, *, bits: int | None = None
) -> Format:
    """The format with the fewest fraction bits for `precision`, in the narrowest of 8, 16, 32 and
    64 bits that holds both ends. With `bits`, the one of that width with the most fraction bits."""
    lowest, highest = _exact("low", low), _exact("high", high)
    if lowest > highest:
        raise ValueError(f"low is above high: {low} > {high}")
    if precision is None and bits is None:
        raise TypeError("fit_format needs a precision, or bits")
    fewest = (
        0
        if precision is None
        else (math.ceil(1 / _positive("precision", precision)) - 1).bit_length()
    )
    if bits is not None and not 2 <= operator.index(bits) <= 64:
        raise ValueError(f"bits is a width from 2 to 64, not {bits}")
    for width in (8, 16, 32, 64) if bits is None else (operator.index(bits),):
        limit = 1 << (width - 1)
        for frac_bits in range(fewest, width)[:1] if bits is None else range(fewest, width)[::-1]:
            if -limit <= lowest * 2**frac_bits <= highest * 2**frac_bits <= limit - 1:
                return Format(width - frac_bits, frac_bits)
    raise ValueError(
        f"no format {'up to 64' if bits is None else f'of {bits}'} bits holds that range with "
        f"{fewest} fraction bits: narrow the range{' or coarsen the precision' * (fewest > 0)}"
    )


def _positive(name: str, number: Real) -> Fraction:
    exact = _exact(name, number)
    if exact <= 0:
        raise ValueError(f"{name} must be positive, not {number}")
    return exact


def _exact(name: str, number: Real) -> Fraction:
    if isinstance(number, Fixed):
        return text.number_of(number.raw, number.format.frac_bits)
    if isinstance(number, int | np.integer):
        return Fraction(int(number))
    if isinstance(number, str):
        ratio = text.parse(number)
        if "/" in number:
            return Fraction(*ratio)
        number = Decimal(number, Context(traps=[]))
    if not isinstance(number, float | np.floating | Fraction | Decimal):
        raise TypeError(f"{name} must be a number, not {type(number).__name__}")
    if isinstance(number, Decimal) and abs(number.adjusted()) > _MAX_EXPONENT:
        raise ValueError(f"{name} has an exponent beyond ±{_MAX_EXPONENT:,}")
    try:
        return Fraction(*number.as_integer_ratio())
    except (OverflowError, ValueError):
        raise ValueError(f"{name} must be finite, not {number}") from None


bits_needed.__module__ = fit_format.__module__ = "fxjit"
