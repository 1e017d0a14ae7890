"""The twins of Vec2 and Vec3."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from fxref._format import Format, Outcome
from fxref._functions import for_functions
from fxref._operations import evaluate


def evaluate_vector(
    name: str, format: Format, a: Sequence[Fraction], b: Any = None
) -> list[Outcome]:
    """Each component of the result; just one if that is a scalar. Operands are numbers."""
    match name:
        case "add" | "sub":
            return [evaluate(name, format, x, y) for x, y in zip(a, b, strict=True)]
        case "mul" | "div":
            return [evaluate(name, format, x, b) for x in a]
        case "neg":
            return [evaluate(name, format, x) for x in a]
        case "dot":
            return [evaluate(name, format, a, b)]
        case "cross":
            planes = [(0, 1)] if len(a) == 2 else [(1, 2), (2, 0), (0, 1)]
            return [format.quantize(a[i] * b[j] - a[j] * b[i]) for i, j in planes]
        case "length":
            return [_signed_root(format, 1, sum(x * x for x in a))]
        case "normalized":
            total = sum(x * x for x in a) or 1
            return [_signed_root(format, -1 if x < 0 else 1, x * x / total) for x in a]
        case "rotated":
            cos, sin = (evaluate(function, format, b) for function in ("cos", "sin"))
            (x, y), c, s = a, format.value(cos.raw), format.value(sin.raw)
            turned = format.quantize(x * c - y * s), format.quantize(x * s + y * c)
            return [Outcome(raw, over or cos.overflowed or sin.overflowed) for raw, over in turned]
    raise KeyError(name)


def _signed_root(format: Format, sign: int, square: Fraction | int) -> Outcome:
    """sign × √square, rounded as the functions are."""
    scaled = square * 4 ** (format.frac_bits + 1)
    halves = math.isqrt(math.floor(scaled))
    # Any number strictly between two halves of an ulp rounds as the root does.
    magnitude = halves if halves**2 == scaled else halves + Fraction(1, 2)
    return for_functions(format).quantize(sign * magnitude * format.value(1) / 2)
