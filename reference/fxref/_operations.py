"""The exact result of each operation, before any rounding."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

from fxref._format import Format, Outcome
from fxref._functions import FUNCTIONS, evaluate_function, for_functions


def _power_of_two(count: Fraction) -> int:
    if count < 0:
        raise ValueError("negative shift count")
    # No format tells a longer shift from this one, and 2**(2**62) would fill the memory.
    return 1 << min(int(count), 1024)


_EXACT: dict[str, Callable[..., Fraction | int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "floordiv": operator.floordiv,
    "mod": operator.mod,
    "neg": operator.neg,
    "abs": operator.abs,
    "lshift": lambda x, count: x * _power_of_two(count),
    "rshift": lambda x, count: x / _power_of_two(count),
    "floor": math.floor,
    "ceil": math.ceil,
    "round": round,
    "min": min,
    "max": max,
    "clamp": lambda x, low, high: min(max(x, low), high),
    "lerp": lambda a, b, t: a + (b - a) * t,
    "convert": lambda x: x,
    "power": lambda x, n: x ** int(n),
    "sign": lambda x: (x > 0) - (x < 0),
    "sum": sum,
    "mean": lambda xs: Fraction(sum(xs)) / len(xs),
    "dot": lambda xs, ys: sum(x * y for x, y in zip(xs, ys, strict=True)),
}


def exact(name: str, *operands: Any) -> Fraction | int:
    """An arithmetic operation on numbers (Fractions or ints; lists for `sum`, `mean` and `dot`)."""
    return _EXACT[name](*(Fraction(x) if isinstance(x, int) else x for x in operands))


def evaluate(name: str, format: Format, *operands: Any) -> Outcome:
    """The operation's result in `format`. Operands are numbers, as for `exact`, not raw values."""
    if name in FUNCTIONS:
        return evaluate_function(name, format, *map(Fraction, operands))
    if name == "rshift":
        format = replace(format, rounding="floor")
    if name == "sign":
        format = replace(for_functions(format), rounding=format.rounding)
    if name == "clamp":  # an int that bounds it is loaded
        format = replace(format, rounding="half_up")
    return format.quantize(exact(name, *operands))
