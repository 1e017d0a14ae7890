"""The twins of vectors, matrices and quaternions, and of what arrays do as a whole."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from fxref._format import Format, Outcome
from fxref._formulas import FORMULAS
from fxref._functions import for_functions, unit
from fxref._operations import evaluate
from fxref._transforms import TRANSFORMS, cis, transform


def evaluate_vector(name: str, format: Format, a: Sequence[Any], b: Any = None) -> list[Outcome]:
    """Each component of the result, row by row; just one if that is a scalar. Operands are numbers,
    and a matrix is a list of rows."""
    if name in FORMULAS:
        return [format.quantize(x) for x in FORMULAS[name](a, b)]
    if name in TRANSFORMS:
        return transform(name, format, a, b or "backward")
    match name:
        case "cis":
            return cis(format, a[0])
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
            return [for_functions(format).quantize(_root(format, sum(x * x for x in a)))]
        case "normalized":
            total = sum(x * x for x in a) or 1
            return [unit(format, _root(format, x * x / total) * (-1 if x < 0 else 1)) for x in a]
        case "rotated":
            cos, sin = (evaluate(function, format, b) for function in ("cos", "sin"))
            (x, y), c, s = a, format.value(cos.raw), format.value(sin.raw)
            turned = format.quantize(x * c - y * s), format.quantize(x * s + y * c)
            return [Outcome(raw, over or cos.overflowed or sin.overflowed) for raw, over in turned]
        case "angle_to":
            steps = _Steps(format)
            u, w = steps("normalized", a), steps("normalized", b)
            sine = steps("cross", u, w) if len(a) == 2 else steps("length", steps("cross", u, w))
            return steps.ending([evaluate("atan2", format, *sine, *steps("dot", u, w))])
        case "from_axis_angle":
            steps = _Steps(format)
            (half,) = steps("div", [b], 2)
            cos, sin = (evaluate(function, format, half) for function in ("cos", "sin"))
            axis = evaluate_vector("mul", format, steps("normalized", a), format.value(sin.raw))
            steps.overflowed |= sin.overflowed
            return steps.ending([cos, *axis])
    raise KeyError(name)


class _Steps:
    """Operations that are rounded in turn. An overflow in any counts for the result."""

    def __init__(self, format: Format) -> None:
        self.format, self.overflowed = format, False

    def __call__(self, name: str, *operands: Any) -> list[Fraction]:
        outcomes = evaluate_vector(name, self.format, *operands)
        self.overflowed |= any(x.overflowed for x in outcomes)
        return [self.format.value(x.raw) for x in outcomes]

    def ending(self, outcomes: list[Outcome]) -> list[Outcome]:
        return [Outcome(raw, overflowed or self.overflowed) for raw, overflowed in outcomes]


def _root(format: Format, square: Fraction | int) -> Fraction:
    """A number that rounds as √square does."""
    scaled = square * 4 ** (format.frac_bits + 1)
    halves = math.isqrt(math.floor(scaled))
    # Any number strictly between two halves of an ulp rounds as the root does.
    magnitude = halves if halves**2 == scaled else halves + Fraction(1, 2)
    return magnitude * format.value(1) / 2
