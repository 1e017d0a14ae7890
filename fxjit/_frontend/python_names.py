"""Python's own functions and operators, on tuples, ranges, enums and plain arrays."""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numba
from numba import types

from fxjit._backends.llvm.numba_values import is_integer
from fxjit._frontend import int_arrays, integers, sequences
from fxjit._ir.division import nonzero
from fxjit._ir.node import Int, Node
from fxjit._ir.primitives import maximum, minimum
from fxjit._ir.program import Error
from fxjit._ir.recording import active
from fxjit._ir.structure import MOST_COUNT
from fxjit._numba.rules import holds_floats
from fxjit._numba.symbols import Opaque, Range
from fxjit._routines.views import View
from fxjit._values.operands import NotAnOperand

_ZERO_STEP = Error(ValueError, ("range() arg 3 must not be zero",))
_TOO_LONG = Error(OverflowError, ("the length of the range does not fit in an int64",))


def builtin(function: Any, signature: Any, args: Sequence[Any]) -> Any:
    """Raises NotAnOperand if it is none of those. Ints are as their variables hold them."""
    kinds, first = signature.args, args[0] if args else None
    are_ints = all(isinstance(x, int | Node) for x in args)
    if function in (operator.is_, operator.is_not):
        return _is(kinds, *args) ^ (function is operator.is_not)
    if function in (range, numba.prange) and are_ints:
        start, stop, step = (0, *args, 1) if len(args) == 1 else (*args, 1)[:3]
        active().raise_if(step == 0, _ZERO_STEP)
        return Range(signature.return_type.dtype, start, stop, nonzero(step))
    if function is slice and all(x is None or isinstance(x, int | Node) for x in args):
        return slice(*args)
    if function is len and isinstance(first, tuple | View | Range):
        return length(first)
    if function in (zip, enumerate) and args and not any(map(holds_floats, kinds)):
        count = 1 if function is enumerate else len(args)
        sources = list(map(sequences.items_of, args[:count], kinds))
        return (
            sequences.zipped(sources)
            if function is zip
            else sequences.numbered(sources[0], args[1] if args[1:] else 0)
        )
    if function is operator.contains:
        return sequences.contains(*args)
    if isinstance(first, tuple):
        return _of_tuple(function, signature, *args)
    if any(isinstance(x, Opaque) for x in args):
        raise NotAnOperand
    if function in (bool, operator.truth) and first is None:
        return 0
    return int_arrays.apply(function, signature, args)


def length(x: Any) -> Int:
    if isinstance(x, Range):
        active().raise_if(x.count > MOST_COUNT, _TOO_LONG)
        return minimum(x.count, MOST_COUNT)
    return len(x) if isinstance(x, tuple) else x.shape[0]


def _is(kinds: Sequence[types.Type], a: Any, b: Any) -> Any:
    if any(isinstance(x, types.Optional) for x in kinds):
        raise NotAnOperand
    if a is None or b is None:
        return int(a is b)
    are_alike = types.unliteral(kinds[0]) == types.unliteral(kinds[1])
    if not all(isinstance(x, types.EnumMember | types.Boolean) for x in kinds):
        raise NotAnOperand
    return (a == b) & are_alike


def _of_tuple(function: Any, signature: Any, parts: tuple[Any, ...], *more: Any) -> Any:
    if function is operator.getitem:
        return sequences.tuple_item(signature.args[0], parts, *more)
    if function in (tuple, operator.add, operator.iadd) and all(isinstance(x, tuple) for x in more):
        return sum(more, parts)
    if function in integers.COMPARISONS:
        return sequences.compared(function, parts, *more)
    if function in (bool, operator.truth):
        return int(bool(parts))
    if function in (min, max) and not more and is_integer(result := signature.return_type):
        return reduce(
            minimum if function is min else maximum, (integers.cast(x, result) for x in parts)
        )
    raise NotAnOperand
