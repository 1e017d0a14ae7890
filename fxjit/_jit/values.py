"""The operators, functions and attributes of a value in compiled code."""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import lower_builtin, lower_cast, overload_method

from fxjit._jit.calls import INTEGERS, element, format_of, type_call
from fxjit._jit.formats import format_type
from fxjit._jit.kinds import FixedType, LanesType
from fxjit._jit.refusals import refuse_text
from fxjit._ops import table
from fxjit._ops.define import Context, Typed, constant, define, define_attributes
from fxjit._ops.table import Operation
from fxjit._values.fixed import Fixed
from fxjit._values.functions import FUNCTIONS
from fxjit._words.emit import splat


def _type_operation(operation: Operation, *kinds: types.Type) -> Typed:
    return type_call(operation, kinds)


for _operation in table.OPERATIONS:
    for _spelling in _operation.spellings:
        define(_spelling)(partial(_type_operation, _operation))
for _function, _operation in FUNCTIONS.items():
    define(_function)(partial(_type_operation, _operation))


def _type_extreme(operation: Operation, *kinds: types.Type) -> Typed:
    if len(kinds) < 2 or not any(map(format_of, kinds)):
        return None
    if any(isinstance(element(kind), INTEGERS) for kind in kinds):
        raise TypingError(f"{operation.name}() gives one of its arguments: write Q(0) for 0")
    first = type_call(operation, kinds[:2])
    if first is None or len(kinds) == 2:
        return first
    rest = _type_extreme(operation, first[0], *kinds[2:])
    return rest and (
        rest[0],
        lambda c, b, args: rest[1](c, b, [first[1](c, b, args[:2]), *args[2:]]),
    )


define(min)(partial(_type_extreme, table.MIN))
define(max)(partial(_type_extreme, table.MAX))


@lower_builtin(bool, FixedType)
def _truth(context: Context, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
    """Numba looks this one up by name for `not x`."""
    return cgutils.is_not_null(builder, args[0])


@define(divmod)
def _type_divmod(*kinds: types.Type) -> Typed:
    quotient, remainder = type_call(table.FLOORDIV, kinds), type_call(table.MOD, kinds)
    if quotient is None or remainder is None:
        return None
    pair = types.UniTuple(quotient[0], 2)

    def codegen(context: Context, builder: ir.IRBuilder, args: list[ir.Value]) -> ir.Value:
        parts = [part[1](context, builder, args) for part in (quotient, remainder)]
        return context.make_tuple(builder, pair, parts)

    return pair, codegen


@define_attributes(FixedType)
@define_attributes(LanesType)
def _type_attribute(kind: types.Type, name: str) -> Typed:
    refuse_text(name)
    format = format_of(kind)
    if format and name == "format":
        return constant(format_type(format), format)
    if isinstance(kind, FixedType) and name == "raw":
        return types.int64, lambda context, builder, args: builder.sext(args[0], ir.IntType(64))
    return None


@overload_method(FixedType, "to_float", strict=False)
def _to_float(x: FixedType) -> Callable[[Fixed], float]:
    return lambda x: x.raw * 0.5**x.format.frac_bits


@lower_cast(FixedType, LanesType)
def _to_lanes(
    context: Context, builder: ir.IRBuilder, kind: FixedType, lanes: LanesType, value: ir.Value
) -> ir.Value:
    return splat(builder, builder.sext(value, ir.IntType(64)), lanes.count)
