"""The public functions of values and arrays, one for each row that asks for it."""

import inspect
from collections.abc import Callable
from typing import Any, Protocol, TypeVar, overload

from fxjit._ops.operation import Operation
from fxjit._ops.table import OPERATIONS
from fxjit._values.array import FixedArray, Operand
from fxjit._values.fixed import Fixed, Scalar
from fxjit._values.operands import apply
from fxjit._values.records import Record

R = TypeVar("R", bound=Record)
T = TypeVar("T", Fixed, FixedArray)


class OfOne(Protocol):
    def __call__(self, x: T) -> T: ...


class OfTwo(Protocol):
    @overload
    def __call__(self, x: Scalar, y: Scalar) -> Fixed: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, x: Operand, y: Operand) -> FixedArray: ...


class OfThree(Protocol):
    @overload
    def __call__(self, a: R, b: R, t: Scalar, /) -> R: ...
    @overload
    def __call__(self, *operands: Scalar, **named: Scalar) -> Fixed: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *operands: Operand, **named: Operand) -> FixedArray: ...


def _function(operation: Operation) -> Callable[..., Any]:
    _, *names = inspect.signature(operation.kernel).parameters
    signature = inspect.Signature(
        [inspect.Parameter(x, inspect.Parameter.POSITIONAL_OR_KEYWORD) for x in names]
    )

    def function(*operands: Any, **named: Any) -> Any:
        if named or len(operands) != len(names):
            operands = signature.bind(*operands, **named).args
        if operation.name == "lerp" and isinstance(operands[0], Record):
            return operands[0]._lerp(*operands[1:])
        return apply(operation, *operands)

    function.__name__ = function.__qualname__ = operation.name
    function.__module__, function.__doc__ = "fxjit", operation.kernel.__doc__
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


FUNCTIONS = {name: _function(row) for name, row in OPERATIONS.items() if row.is_public}
