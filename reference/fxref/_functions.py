"""The correctly rounded functions: mpmath, at whatever precision makes the rounding certain."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

import mpmath

from fxref._format import Format, Outcome

FUNCTIONS = (
    *("sqrt", "sin", "cos", "tan", "asin", "acos", "atan", "exp", "exp2", "log", "log2"),
    *("atan2", "hypot", "pow", "log10"),
)


def evaluate_function(name: str, format: Format, *operands: Fraction) -> Outcome:
    """The value nearest to the exact result, ties up. It never wraps."""
    require_point_inside(format)
    if name == "exp2":
        name, operands = "pow", (Fraction(2), *operands)
    _check_domain(name, *operands)
    format = for_functions(format)
    # Only a rational result can be a tie, which no precision would settle.
    rational = _rational_power(*operands) if name == "pow" else None
    if rational is not None:
        return format.quantize(rational)
    precision = 128 + 4 * (format.int_bits + format.frac_bits)
    while True:
        estimate = _estimate(name, format, operands, precision)
        margin = Fraction(1, 1 << (precision // 2))
        if len({_cell(format, estimate + error) for error in (-margin, margin)}) == 1:
            return unit(format, estimate) if name in ("sin", "cos") else format.quantize(estimate)
        precision *= 2


def require_point_inside(format: Format) -> None:
    if format.frac_bits < 0 or format.int_bits < format.signed:
        raise TypeError("the point lies outside the word")


def for_functions(format: Format) -> Format:
    """The policies that a function's result follows."""
    overflow = "saturate" if format.overflow == "modular" else format.overflow
    return replace(format, rounding="half_up", overflow=overflow)


def unit(format: Format, number: Fraction) -> Outcome:
    """For a sine, a cosine or a direction, whose 1 is no overflow just past a `checked` format."""
    if format.overflow == "checked" and _cell(format, number) == format.max + 1:
        return Outcome(format.max, False)
    return for_functions(format).quantize(number)


def _cell(format: Format, number: Fraction) -> int:
    return math.floor(number * (1 << format.frac_bits) + Fraction(1, 2))


def _check_domain(name: str, x: Fraction, y: Fraction = Fraction(0)) -> None:
    if name == "pow" and x == 0 and y < 0:
        raise ZeroDivisionError("0 to a negative power")
    if (
        (name == "sqrt" and x < 0)
        or (name in ("log", "log2", "log10") and x <= 0)
        or (name in ("asin", "acos") and abs(x) > 1)
        or (name == "pow" and x < 0 and y.denominator != 1)
    ):
        raise ValueError(f"outside the domain of {name}")


def _rational_power(x: Fraction, y: Fraction) -> Fraction | None:
    """x^y, if that is rational and could be a tie. y's denominator is a power of 2."""
    if x == 0 or abs(x) == 1:
        return x**y.numerator if x else Fraction(y == 0)
    while y.denominator != 1:
        root = Fraction(math.isqrt(x.numerator), math.isqrt(x.denominator))
        if root * root != x:
            return None
        x, y = root, 2 * y
    return x**y.numerator if abs(y) <= 1024 else None


def _estimate(
    name: str, format: Format, operands: tuple[Fraction, ...], precision: int
) -> Fraction:
    """Clamped to twice the format's range, and cut to `precision` fraction bits."""
    with mpmath.workprec(precision):
        arguments = [mpmath.mpf(x.numerator) / x.denominator for x in operands]
        function: Any = mpmath.power if name == "pow" else getattr(mpmath, name, None)
        value = mpmath.log(*arguments, 2) if name == "log2" else function(*arguments)
        limit = 2 ** (format.int_bits + 1 - format.signed)
        return Fraction(
            int(mpmath.ldexp(max(-limit, min(value, limit)), precision)), 1 << precision
        )
