"""The vector rows of the table of operations, as functions of components in both worlds."""

from collections.abc import Callable
from typing import Any

from fxjit._jit.calls import type_call
from fxjit._ops import table
from fxjit._ops.define import define
from fxjit._values.fixed import Fixed
from fxjit._values.operands import apply


def _function(operation: table.Operation) -> Callable[..., Fixed]:
    def function(*operands: Any) -> Fixed:
        result: Fixed = apply(operation, *operands)
        return result

    define(function)(lambda *kinds: type_call(operation, kinds))
    return function


beside = _function(table.BESIDE)
determinant = _function(table.DETERMINANT)
dot2, dot3 = _function(table.DOT2), _function(table.DOT3)
length2, length3 = _function(table.HYPOT), _function(table.LENGTH3)
direction2, direction3 = _function(table.DIRECTION2), _function(table.DIRECTION3)
