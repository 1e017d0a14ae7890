"""The operators, functions and attributes of a value in compiled code."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, overload_method

from fxjit._backends.llvm import Builder, Value
from fxjit._backends.llvm.numba_values import Context, flattened, is_integer
from fxjit._ir import Int, floor_divide, select
from fxjit._numba.define import Refusal, Typed, Typer, constant, define, define_attributes
from fxjit._numba.formats import format_type
from fxjit._numba.kinds import FixedArrayType, FixedType, RecordType
from fxjit._numba.refusals import refuse_text
from fxjit._numba.rules import RULES, Rule, define_recorded, has_a_value, on_nodes
from fxjit._ops.multiply import EXPONENTS
from fxjit._ops.operation import Operation
from fxjit._ops.table import OPERATIONS
from fxjit._values.fixed import Fixed
from fxjit._values.functions import FUNCTIONS
from fxjit._values.operands import POWER, apply, not_a_count

_ALSO: dict[str, list[Any]] = {"where": [np.where], "clamp": [np.clip], "round": [np.round]}


def spellings(operation: Operation) -> list[Callable[..., Any]]:
    own = [FUNCTIONS[operation.name]] if operation.is_public else []
    return [*operation.spellings, *own, *_ALSO.get(operation.name, ())]


def with_exponent_checked(operation: Operation, typer: Typer, *kinds: types.Type) -> Typed:
    is_literal = (
        operation is POWER and len(kinds) == 2 and isinstance(kinds[1], types.IntegerLiteral)
    )
    if not is_literal or kinds[1].literal_value in EXPONENTS:
        return typer(*kinds)

    def refuse(*_: object) -> None:
        """Only now, since Numba would answer a refusal in typing by dropping the literal."""
        raise Refusal(not_a_count(POWER))

    typed = typer(kinds[0], types.int64)
    return typed and (typed[0], refuse)


def _takes(operation: Operation, *kinds: types.Type) -> bool:
    are_scalars = not any(isinstance(x, FixedArrayType | types.Array | RecordType) for x in kinds)
    return len(kinds) == len(operation.operands) and has_a_value(*kinds) and are_scalars


for _operation in OPERATIONS.values():
    _rule = Rule(
        partial(apply, _operation),
        partial(_takes, _operation),
        types.boolean if _operation.gives == "bool" else types.int64,
    )
    for _spelling in spellings(_operation):
        RULES.setdefault(_spelling, []).append(_rule)
        define(_spelling)(partial(with_exponent_checked, _operation, _rule.typer))


def _extreme(name: str, *values: Any) -> Any:
    values = values[0] if len(values) == 1 else values
    if not all(isinstance(x, Fixed) for x in values):
        raise TypeError(f"{name}() gives one of its arguments: write Q(0) for 0")
    return reduce(partial(apply, OPERATIONS[name]), values)


def _are_several(*kinds: types.Type) -> bool:
    kinds = tuple(kinds[0]) if len(kinds) == 1 and isinstance(kinds[0], types.BaseTuple) else kinds
    is_number = (is_integer(kind) or isinstance(kind, FixedType | types.Float) for kind in kinds)
    return len(kinds) > 1 and has_a_value(*kinds) and all(is_number)


def _divmod(a: Any, b: Any) -> tuple[Any, Any]:
    return apply(OPERATIONS["floordiv"], a, b), apply(OPERATIONS["mod"], a, b)


define_recorded(min, Rule(partial(_extreme, "min"), _are_several))
define_recorded(max, Rule(partial(_extreme, "max"), _are_several))
define_recorded(divmod, Rule(_divmod, partial(_takes, OPERATIONS["mod"])))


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
