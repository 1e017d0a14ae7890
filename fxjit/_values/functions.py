"""The public functions of values and arrays. An int argument is loaded as `Q(n)`."""

from collections.abc import Callable
from typing import Any, TypeVar

from fxjit._ops import table
from fxjit._values.array import FixedArray, Operand
from fxjit._values.fixed import Fixed
from fxjit._values.operands import apply

T = TypeVar("T", Fixed, FixedArray)


def floor(x: T) -> T:
    """The whole number at or below `x`, in its format."""
    return apply(table.FLOOR, x)  # type: ignore[no-any-return]


def ceil(x: T) -> T:
    """The whole number at or above `x`, in its format."""
    return apply(table.CEIL, x)  # type: ignore[no-any-return]


def round(x: T) -> T:
    """The whole number nearest to `x`, ties to even, in its format."""
    return apply(table.ROUND, x)  # type: ignore[no-any-return]


def lerp(a: Operand, b: Operand, t: Operand) -> Any:
    """a + (b − a)·t, rounded once. `t` is not clamped."""
    return apply(table.LERP, a, b, t)


def clamp(x: Operand, low: Operand, high: Operand) -> Any:
    """`min(max(x, low), high)`."""
    return apply(table.CLAMP, x, low, high)


FUNCTIONS: dict[Callable[..., Any], table.Operation] = {
    floor: table.FLOOR,
    ceil: table.CEIL,
    round: table.ROUND,
    lerp: table.LERP,
    clamp: table.CLAMP,
}

for _function in FUNCTIONS:
    _function.__module__ = "fxjit"
