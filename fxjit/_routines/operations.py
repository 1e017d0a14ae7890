"""Operators, and functions that work element by element: on ints, values, vectors and arrays."""

import itertools
import operator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fxjit._ir.program import Error, Line
from fxjit._ir.recording import active
from fxjit._ops.multiply import EXPONENTS
from fxjit._ops.operation import Operation
from fxjit._ops.table import OPERATIONS
from fxjit._routines import integers, ufuncs
from fxjit._routines.elementwise import views_in
from fxjit._routines.integers import BOOL, INT64, UINT64, Integer, integer, truth
from fxjit._routines.types import Loaded, bare
from fxjit._routines.views import View, narrowed
from fxjit._routines.whole import Formula, Whole, evaluated
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format
from fxjit._values.functions import FUNCTIONS
from fxjit._values.operands import (
    FLOAT_ADVICE,
    POWER,
    NotAnOperand,
    apply,
    common_format,
    not_a_count,
)
from fxjit._values.records import Record

_ALSO: dict[str, list[Any]] = {"where": [np.where], "clamp": [np.clip], "round": [np.round]}
_NAMES = "add sub mul truediv floordiv mod pow lshift rshift and_ or_ xor matmul"
_OTHER_SHAPE = Error(ValueError, ("the array's rows and the vector differ in length",))

# The operator that each one in place does.
IN_PLACE = {getattr(operator, f"i{x.strip('_')}"): getattr(operator, x) for x in _NAMES.split()}

SPELLINGS: dict[Any, Operation] = {
    spelling: x
    for x in OPERATIONS.values()
    for spelling in (*x.spellings, *_ALSO.get(x.name, ()), FUNCTIONS.get(x.name))
    if spelling
}


@dataclass(frozen=True, eq=False)
class Expression:
    """Operations that are not done yet, so that more can join them in one loop."""

    tree: Formula
    args: tuple[Any, ...]
    format: Format | None
    dtype: np.dtype[Any]
    line: Line | None = field(default_factory=lambda: active().line)

    @classmethod
    def of(cls, operation: Any, operands: Any, into: Any, *like: Any) -> "Expression":
        args: list[Any] = []

        def tree_of(x: Any, tree: Formula | int | None = None) -> Formula | int:
            if isinstance(x, Expression):
                tree = x.tree if tree is None else tree
                if isinstance(tree, Formula):
                    return tree._replace(operands=tuple(tree_of(x, y) for y in tree.operands))
                x = x.args[tree]
            args.append(x)
            return len(args) - 1

        trees = tuple(map(tree_of, operands))
        return cls(Formula(operation, trees, into), tuple(args), *like)

    @property
    def is_on_arrays(self) -> bool:
        return bool(views_in(self.args))

    def into(self, target: View, use: Any = "assign") -> View:
        whole = Expression.of("", (target, self), None, None, None)
        return Whole(whole.tree.operands[1], use).record(*whole.args)


def forced(x: Any) -> Any:
    if not isinstance(x, Expression):
        return x
    recorder = active()
    line, recorder.line = recorder.line, x.line
    result = Whole(x.tree).record(*x.args) if x.is_on_arrays else evaluated(x.tree, x.args)
    recorder.line = line
    return result


def is_elementwise(function: Any) -> bool:
    return function in SPELLINGS or function in ufuncs.UFUNCS or function in IN_PLACE


def _is_array(x: Any) -> bool:
    return isinstance(x, View) or (isinstance(x, Expression) and x.is_on_arrays)


def operate(function: Any, *operands: Any, into: Format | None = None, defers: bool = False) -> Any:
    """The result may be an `Expression`: for arrays, and with `defers` for values too."""
    plain = IN_PLACE.get(function, operator.pow if function is pow else function)
    formats = [x.format for x in bare(operands) if getattr(x, "format", None)]
    if any(isinstance(x, Record) for x in operands):
        return _of_records(function, plain, *bare(tuple(map(forced, operands))))
    if formats:
        result = _of_values(plain, operands, into or formats[0], into, defers)
    elif into or (plain not in ufuncs.UFUNCS and function not in (bool, int)):
        raise NotAnOperand
    else:
        result = _of_ints(plain, operands)
    if function not in IN_PLACE or not isinstance(target := operands[0], View):
        return result
    if not (result.format or np.can_cast(result.dtype, target.dtype, "same_kind")):
        raise TypeError(f"a result of {result.dtype} cannot be put in an array of {target.dtype}")
    return result.into(target, "update")


def _of_values(function: Any, given: Any, format: Format, into: Format | None, defers: bool) -> Any:
    operation, operands = SPELLINGS.get(function), bare(given)
    if any(isinstance(x, float | complex | np.inexact) for x in operands):
        raise TypeError(FLOAT_ADVICE)
    is_known = all(isinstance(x, Fixed | View | Expression) or integer(x) for x in operands)
    if not (operation and is_known) or len(operands) != len(operation.operands):
        raise NotAnOperand
    if operation is POWER and isinstance(operands[1], int) and operands[1] not in EXPONENTS:
        raise TypeError(not_a_count(POWER))
    if function is operator.rshift and isinstance(given[0], Loaded):
        raise TypeError("this may be an int or a value, for which `>>` differs: write Q(0) for 0")
    may_be_int = not into and all(isinstance(x, Loaded) or integer(x) for x in given)
    if any(map(_is_array, operands)) or (defers and operation.gives == "value" and not may_be_int):
        if operation.gives == "int" or operation.name in ("bool", "not"):
            raise TypeError("an array is no single number: compare it, or take an element")
        like = (None, BOOL) if operation.gives == "bool" else (format, format.dtype)
        return Expression.of(operation.name, operands, into, *like)
    result = apply(operation, *map(forced, operands), into=into)
    if operation.gives == "value":
        return Loaded(result) if may_be_int and not operation.is_public else result
    if operation.gives == "bool":
        return truth(result)
    return Integer(result, UINT64 if format.int_bits >= 64 and not format.signed else INT64)


def _of_ints(function: Any, given: Any) -> Any:
    operands: list[Any] = [x if _is_array(x) else integer(x) for x in given]
    if not all(operands):
        raise NotAnOperand
    has_arrays = any(map(_is_array, operands))
    if function in (bool, int):
        (x,) = operands
        if has_arrays:
            raise TypeError("an array is no single number: write a.any(), or take an element")
        return (
            truth(x.node != 0)
            if function is bool
            else Integer(x.node, UINT64 if x.dtype == UINT64 else INT64)
        )
    if not has_arrays and (ufunc := ufuncs.UFUNCS[function]) is not function:
        return (integers.unary if len(operands) == 1 else integers.binary)(function, *operands)
    ufunc = ufuncs.UFUNCS[function]
    are_weak = [
        isinstance(x, Integer) and x.origin == "python" and x.dtype != BOOL for x in operands
    ]
    dtypes = ufuncs.dtypes_for(
        ufunc, [int if y else x.dtype for x, y in zip(operands, are_weak, strict=True)]
    )
    nodes = [
        narrowed(x.node, dtype) if is_weak and not ufuncs.takes_any_int(ufunc) else bare(x)
        for x, is_weak, dtype in zip(operands, are_weak, dtypes, strict=False)
    ]
    if has_arrays:
        return Expression.of(ufunc, nodes, dtypes, None, dtypes[-1])
    return Integer(ufuncs.applied(ufunc, dtypes, *nodes), dtypes[-1], "numpy")


def _of_records(function: Any, plain: Any, *operands: Any) -> Any:
    a, *rest = operands
    if isinstance(a, View) and function in (operator.iadd, operator.isub):
        return _updated(plain, a, *rest)
    if views_in(operands):
        raise NotAnOperand
    if plain in (operator.eq, operator.ne):
        return truth(plain(*operands))
    if isinstance(a, Record) and plain in (
        *IN_PLACE.values(),
        operator.neg,
        abs,
        FUNCTIONS["lerp"],
    ):
        return plain(*operands)
    if plain is not operator.mul:
        raise NotAnOperand
    return rest[0].__rmul__(a)


def places_in(
    record: type[Record], shape: Any, error: Error = _OTHER_SHAPE
) -> list[tuple[int, ...]]:
    """Of each component, in an array whose shape this tests."""
    if len(shape) != len(record._shape):
        raise TypeError(error.args[0])
    for length, wanted in zip(shape, record._shape, strict=True):
        active().raise_if(length != wanted, error)
    return list(itertools.product(*map(range, record._shape)))


def _updated(function: Any, row: View, record: Record) -> View:
    """`array[i] += record`."""
    common_format([row.format, record._format])
    row.require_writable()
    places = places_in(type(record), row.shape)
    parts = list(map(function, [row.value(row.load(*x)) for x in places], record._parts))
    for place, part in zip(places, parts, strict=True):
        row.store(place, row.stored(part))
    return row
