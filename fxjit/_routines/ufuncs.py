"""NumPy's functions on elements that are ints or bools. They keep NumPy's types."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fxjit._ir.node import Int
from fxjit._ir.primitives import maximum, minimum, select
from fxjit._ir.program import Error
from fxjit._ir.recording import active
from fxjit._routines.integers import BOOL, COMPARISONS, cast, computed_in
from fxjit._values.operands import NotAnOperand

Dtypes = tuple[np.dtype[Any], ...]  # of the operands, and then of the result

_NEGATIVE_POWER = Error(ValueError, ("Integers to negative integer powers are not allowed.",))
_OPERATORS: dict[Any, Any] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.floor_divide: operator.floordiv,
    np.remainder: operator.mod,
    np.power: operator.pow,
    np.left_shift: operator.lshift,
    np.right_shift: operator.rshift,
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.bitwise_xor: operator.xor,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.negative: operator.neg,
    np.positive: operator.pos,
    np.invert: operator.invert,
    np.absolute: abs,
}
_OTHERS: dict[Any, Callable[..., Int]] = {
    np.positive: lambda x: x,
    np.invert: lambda x: -1 - x,
    np.minimum: minimum,
    np.maximum: maximum,
    np.sign: lambda x: (x > 0) - (x < 0),
    np.square: lambda x: x * x,
    np.logical_not: lambda x: x == 0,
    np.logical_and: lambda a, b: (a != 0) & (b != 0),
    np.logical_or: lambda a, b: (a != 0) | (b != 0),
    np.logical_xor: lambda a, b: (a != 0) ^ (b != 0),
    np.where: select,
    np.clip: lambda x, low, high: minimum(maximum(x, low), high),
}

# The NumPy function that each spelling means.
UFUNCS = {x: x for x in (*_OPERATORS, *_OTHERS)} | {y: x for x, y in _OPERATORS.items()}


def dtypes_for(ufunc: Any, kinds: Sequence[Any]) -> Dtypes:
    """Each kind is a dtype, or `int` for Python's."""
    if isinstance(ufunc, np.ufunc):
        found = ufunc.resolve_dtypes((*kinds, None)) if len(kinds) == ufunc.nin else ()
    else:
        choices = kinds[ufunc is np.where :]
        common = np.result_type(*(0 if x is int else x for x in choices))
        found = (BOOL if ufunc is np.where else common, common, common, common)
    if len(found) != len(kinds) + 1 or any(x.kind not in "iubO" for x in found):
        raise NotAnOperand
    return found


def takes_any_int(ufunc: Any) -> bool:
    """Whether an int of Python's need not fit the type of the array."""
    is_logical = ufunc.__name__.startswith("logical")
    return is_logical or _OPERATORS.get(ufunc) in COMPARISONS or not isinstance(ufunc, np.ufunc)


def applied(ufunc: Any, dtypes: Dtypes, *operands: Any) -> Any:
    """On nodes; or in Python, on ndarrays."""
    if any(isinstance(x, np.ndarray) for x in operands):
        return ufunc(*(np.asarray(x).astype(y) for x, y in zip(operands, dtypes, strict=False)))
    function, result = _OTHERS.get(ufunc) or _OPERATORS[ufunc], dtypes[-1]
    if ufunc is np.invert and result == BOOL:
        return operands[0] ^ 1
    if ufunc is np.power:
        active().raise_if(operands[1] < 0, _NEGATIVE_POWER)
    if ufunc in _OTHERS or function in COMPARISONS or len(operands) == 1:
        return cast(function(*operands), result)
    return computed_in(result, function, *operands)
