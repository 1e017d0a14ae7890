"""Every operator and function on whole arrays, in compiled code."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from numba import types

from fxjit._numba.define import Refusal, Typed, define
from fxjit._numba.kinds import RecordType, format_of, is_array
from fxjit._numba.rules import rule_of
from fxjit._numba.values import spellings, with_exponent_checked
from fxjit._ops.operation import Operation
from fxjit._ops.table import OPERATIONS
from fxjit._routines.whole import Formula, Whole

# For each function, what it is for the types of some arguments.
WHOLES: dict[Any, Callable[..., Whole | None]] = {}

_IN_PLACE = {
    getattr(operator, f"i{x}")
    for x in ["add", "sub", "mul", "truediv", "floordiv", "mod", "lshift", "rshift", "pow"]
}


def _whole(operation: Operation, spelling: Any, *kinds: types.Type) -> Whole | None:
    is_ours = any(map(format_of, kinds)) and not any(isinstance(x, RecordType) for x in kinds)
    if not (is_ours and any(map(is_array, kinds)) and len(kinds) == len(operation.operands)):
        return None
    if operation.gives == "int" or operation.name in ("bool", "not"):
        raise Refusal("an array is no single number: compare it, or take an element")
    updates = spelling in _IN_PLACE and is_array(kinds[0])
    return Whole(Formula(operation.name, tuple(range(len(kinds)))), "update" if updates else "new")


def _typer(operation: Operation, spelling: Any, *kinds: types.Type) -> Typed:
    whole = WHOLES[spelling](*kinds)
    return with_exponent_checked(operation, rule_of(whole).typer, *kinds) if whole else None


for _operation in OPERATIONS.values():
    for _spelling in spellings(_operation):
        WHOLES[_spelling] = partial(_whole, _operation, _spelling)
        define(_spelling)(partial(_typer, _operation, _spelling))
