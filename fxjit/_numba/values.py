"""Operators and functions in Numba's code, and the attributes of a value."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, overload_method

from fxjit._ir import Int, floor_divide, select
from fxjit._numba.define import Refusal, Typed, constant, define, define_attributes
from fxjit._numba.formats import format_type
from fxjit._numba.kinds import FixedArrayType, FixedType, RecordType
from fxjit._numba.native_values import Builder, Context, Value, flattened
from fxjit._numba.refusals import refuse_text
from fxjit._numba.rules import Rule, on_nodes
from fxjit._ops.multiply import EXPONENTS
from fxjit._ops.table import OPERATIONS
from fxjit._routines import library
from fxjit._routines.operations import SPELLINGS, forced, operate
from fxjit._routines.views import View
from fxjit._values.fixed import Fixed
from fxjit._values.operands import POWER, NotAnOperand, apply, not_a_count


def _are_operands(*kinds: types.Type) -> bool:
    has_ours = any(isinstance(x, FixedType | FixedArrayType | RecordType) for x in kinds)
    return has_ours and not any(
        isinstance(x, types.Optional | types.NoneType | types.BaseTuple) for x in kinds
    )


def _power(rule: Rule, *kinds: types.Type) -> Typed:
    if getattr(kinds[-1], "literal_value", 0) in EXPONENTS:
        return rule.typer(*kinds)

    def refuse(*_: object) -> None:
        """Only now, since Numba would answer a refusal in typing by dropping the literal."""
        raise Refusal(not_a_count(POWER))

    typed = rule.typer(*kinds[:-1], types.int64)
    return typed and (typed[0], refuse)


for _spelling in (*SPELLINGS, operator.matmul, operator.imatmul):
    _rule = Rule(partial(operate, _spelling), _are_operands)
    define(_spelling)(partial(_power, _rule) if SPELLINGS.get(_spelling) is POWER else _rule.typer)


def _extreme(name: str, *values: Any) -> Any:
    values = values[0] if len(values) == 1 else values
    if isinstance(values, View) and values.ndim == 1:
        return library.METHODS[name](values)
    if not isinstance(values, tuple) or not any(isinstance(x, Fixed) for x in values):
        raise NotAnOperand
    if not all(isinstance(x, Fixed) for x in values):
        raise TypeError(f"{name}() gives one of its arguments: write Q(0) for 0")
    return reduce(partial(apply, OPERATIONS[name]), values)


def _divmod(*operands: Any) -> Any:
    return tuple([forced(operate(x, *operands)) for x in (operator.floordiv, operator.mod)])


define(min)(Rule(partial(_extreme, "min")).typer)
define(max)(Rule(partial(_extreme, "max")).typer)
define(divmod)(Rule(_divmod, _are_operands).typer)


@lower_builtin(bool, FixedType)
def _truth(context: Context, builder: Builder, signature: Any, args: Any) -> Value:
    """Numba looks this one up by name for `not x`."""
    return cgutils.is_not_null(builder, args[0])


@define_attributes(FixedType)
def _type_attribute(kind: FixedType, name: str) -> Typed:
    refuse_text(name)
    if name == "format":
        return constant(format_type(kind.format), kind.format)
    if name == "raw":
        raw = types.uint64 if kind.range[1] >= 2**63 else types.int64
        return raw, lambda c, b, args: flattened(c, b, kind, *args)[0]
    return None


@on_nodes
def _hash(x: Any) -> Int:
    """Python's, which is the number modulo 2^61 − 1. There a halving is a rotation."""
    prime, turn = 2**61 - 1, -x.format.frac_bits % 61
    residue = floor_divide(abs(x.raw), prime)[1]
    rotated = (residue << turn & prime) | residue >> 61 - turn
    return select(x.raw < 0, -rotated - (rotated == 1), rotated)


@overload_method(FixedType, "__hash__", strict=False)
def _hash_method(x: FixedType) -> Callable[[Fixed], Int]:
    return lambda x: _hash(x)


@overload_method(FixedType, "to_float", strict=False)
def _to_float(x: FixedType) -> Callable[[Fixed], float]:
    return lambda x: x.raw * 0.5**x.format.frac_bits
