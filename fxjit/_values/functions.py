"""The public functions of values and arrays. An int argument is loaded as `Q(n)`.

From `sqrt` on, each gives the value nearest to the exact result, whatever the format's rounding. A
result that does not fit follows the overflow policy, except that `wrap` clamps.
"""

from collections.abc import Callable
from typing import Any, TypeVar, overload

from fxjit._ops import table
from fxjit._values.array import FixedArray, Operand
from fxjit._values.fixed import Fixed, Scalar
from fxjit._values.operands import apply

T = TypeVar("T", Fixed, FixedArray)
F = TypeVar("F", bound=Callable[..., Any])

FUNCTIONS: dict[Callable[..., Any], table.Operation] = {}


def _public(function: F) -> F:
    """Gives a function the row of its name, for Numba, and its public path, for pickle."""
    FUNCTIONS[function] = table.BY_NAME[function.__name__]
    function.__module__ = "fxjit"
    return function


def _unary(operation: table.Operation, x: T) -> T:
    result: T = apply(operation, x)
    return result


@_public
def floor(x: T) -> T:
    """The whole number at or below `x`, in its format."""
    return _unary(table.FLOOR, x)


@_public
def ceil(x: T) -> T:
    """The whole number at or above `x`, in its format."""
    return _unary(table.CEIL, x)


@_public
def round(x: T) -> T:
    """The whole number nearest to `x`, ties to even, in its format."""
    return _unary(table.ROUND, x)


@overload
def lerp(a: Scalar, b: Scalar, t: Scalar) -> Fixed: ...  # type: ignore[overload-overlap]
@overload
def lerp(a: Operand, b: Operand, t: Operand) -> FixedArray: ...
@_public
def lerp(a: Operand, b: Operand, t: Operand) -> Any:
    """a + (b − a)·t, rounded once. `t` is not clamped."""
    return apply(table.LERP, a, b, t)


@overload
def clamp(x: Scalar, low: Scalar, high: Scalar) -> Fixed: ...  # type: ignore[overload-overlap]
@overload
def clamp(x: Operand, low: Operand, high: Operand) -> FixedArray: ...
@_public
def clamp(x: Operand, low: Operand, high: Operand) -> Any:
    """`min(max(x, low), high)`."""
    return apply(table.CLAMP, x, low, high)


@_public
def sqrt(x: T) -> T:
    """The square root. ValueError if `x` is negative."""
    return _unary(table.SQRT, x)


@_public
def sin(x: T) -> T:
    """The sine of `x` radians."""
    return _unary(table.SIN, x)


@_public
def cos(x: T) -> T:
    """The cosine of `x` radians."""
    return _unary(table.COS, x)


@_public
def tan(x: T) -> T:
    """The tangent of `x` radians."""
    return _unary(table.TAN, x)


@_public
def asin(x: T) -> T:
    """The arcsine, from −π/2 to π/2. ValueError outside −1 to 1."""
    return _unary(table.ASIN, x)


@_public
def acos(x: T) -> T:
    """The arccosine, from 0 to π. ValueError outside −1 to 1."""
    return _unary(table.ACOS, x)


@_public
def atan(x: T) -> T:
    """The arctangent, from −π/2 to π/2."""
    return _unary(table.ATAN, x)


@_public
def exp(x: T) -> T:
    """e to the power `x`."""
    return _unary(table.EXP, x)


@_public
def exp2(x: T) -> T:
    """2 to the power `x`."""
    return _unary(table.EXP2, x)


@_public
def log(x: T) -> T:
    """The natural logarithm. ValueError unless `x` is positive."""
    return _unary(table.LOG, x)


@_public
def log2(x: T) -> T:
    """The base-2 logarithm. ValueError unless `x` is positive."""
    return _unary(table.LOG2, x)


@overload
def atan2(y: Scalar, x: Scalar) -> Fixed: ...  # type: ignore[overload-overlap]
@overload
def atan2(y: Operand, x: Operand) -> FixedArray: ...
@_public
def atan2(y: Operand, x: Operand) -> Any:
    """The angle of the point (x, y), from −π to π. It is 0 at the origin."""
    return apply(table.ATAN2, y, x)


@overload
def hypot(x: Scalar, y: Scalar) -> Fixed: ...  # type: ignore[overload-overlap]
@overload
def hypot(x: Operand, y: Operand) -> FixedArray: ...
@_public
def hypot(x: Operand, y: Operand) -> Any:
    """The length of (x, y). The squares cannot overflow."""
    return apply(table.HYPOT, x, y)


@overload
def pow(x: Scalar, y: Scalar) -> Fixed: ...  # type: ignore[overload-overlap]
@overload
def pow(x: Operand, y: Operand) -> FixedArray: ...
@_public
def pow(x: Operand, y: Operand) -> Any:
    """x to the power y. A negative `x` needs a whole `y`; `pow(0, 0)` is 1."""
    return apply(table.POW, x, y)
