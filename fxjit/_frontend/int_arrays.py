"""Operators and ufuncs on ints and bools, and on whole arrays of them, as Numba defines those.

Numba works out an expression on arrays with the types that its scalars would have, and narrows
only the result. An operator in place, or a ufunc, takes NumPy's types.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import typeof, types
from numba.core import ir
from numba.core.registry import cpu_target
from numba.core.typing import signature
from numba.core.typing.npydecl import NumpyRulesArrayOperator, NumpyRulesUnaryArrayOperator
from numba.np.numpy_support import as_dtype, ufunc_find_matching_loop

from fxjit._backends.llvm.numba_values import is_integer
from fxjit._frontend import integers
from fxjit._ir.node import Int
from fxjit._routines.elementwise import computed, update_in_turn
from fxjit._routines.views import View
from fxjit._values.operands import NotAnOperand

_OPERATORS = NumpyRulesArrayOperator._op_map | NumpyRulesUnaryArrayOperator._op_map
_UFUNCS: dict[Any, np.ufunc] = {x: getattr(np, name) for x, name in _OPERATORS.items()}
_UFUNCS |= {abs: np.absolute}
_MEANINGS: dict[Any, Any] = {ufunc: x for x, ufunc in _UFUNCS.items()}
_MEANINGS |= {np.minimum: min, np.maximum: max, np.logical_not: operator.not_}
_MEANINGS |= {
    np.logical_and: operator.and_,
    np.logical_or: operator.or_,
    np.logical_xor: operator.xor,
}

Typed = tuple[Int, types.Type]


def _items(kinds: Sequence[types.Type]) -> list[types.Type]:
    return [types.unliteral(x.dtype if isinstance(x, types.Array) else x) for x in kinds]


def _ufunc(ufunc: Any, kinds: Sequence[types.Type], values: Sequence[Int]) -> Typed:
    """`kinds` may go on with that of the output."""
    loop = ufunc_find_matching_loop(ufunc, tuple(kinds)) if ufunc in _MEANINGS else None
    if not loop or not all(map(is_integer, (*loop.inputs, *loop.outputs))):
        raise NotAnOperand
    own = signature(*loop.outputs, *loop.inputs)
    return _applied(_MEANINGS[ufunc], own, list(map(integers.cast, values, loop.inputs)))


def _applied(function: Any, own: Any, values: Sequence[Int]) -> Typed:
    if (value := integers.apply(function, own, values, raises_on_zero=False)) is None:
        raise NotAnOperand
    return value, own.return_type


def apply(function: Any, own: Any, args: Sequence[Any]) -> Any:
    """One operator with an array among its operands, or one ufunc."""
    plain, items, result = (
        integers.PLAIN_SPELLING.get(function, function),
        _items(own.args),
        own.return_type,
    )
    ufunc = _UFUNCS.get(plain, plain)
    if (
        ufunc not in _MEANINGS
        or len(args) != ufunc.nin
        or not all(map(is_integer, _items([*items, result])))
    ):
        raise NotAnOperand

    def element(*values: Int) -> Int:
        kinds = items + _items([result]) * is_in_place
        return integers.cast(_ufunc(ufunc, kinds, values)[0], *_items([result]))

    is_in_place = plain is not function and function is not pow and isinstance(args[0], View)
    if is_in_place:
        update_in_turn(args[0], element, args)
        return args[0]
    return _made(element, args, result) if isinstance(result, types.Array) else element(*args)


def expression(node: ir.Expr, operands: dict[str, tuple[Any, types.Type]]) -> View:
    """Of a tree into which Numba has joined several."""
    kinds = dict(zip(operands, _items([kind for _, kind in operands.values()]), strict=True))
    if not all(map(is_integer, (node.ty.dtype, *kinds.values()))):
        raise NotAnOperand

    def of(tree: Any, values: dict[str, Int]) -> Typed:
        if isinstance(tree, ir.Var):
            return values[tree.name], kinds[tree.name]
        if isinstance(tree, ir.Const):
            if not isinstance(tree.value, int):
                raise NotAnOperand
            return int(tree.value), typeof(tree.value)
        function, (args, own) = tree[0], zip(*(of(x, values) for x in tree[1]), strict=True)
        if function not in _OPERATORS:
            return _ufunc(function, own, args)
        return _applied(
            function, cpu_target.typing_context.resolve_function_type(function, own, {}), args
        )

    def element(*values: Int) -> Int:
        return integers.cast(
            of(node.expr, dict(zip(operands, values, strict=True)))[0], node.ty.dtype
        )

    return _made(element, [value for value, _ in operands.values()], node.ty)


def _made(element: Callable[..., Int], args: Sequence[Any], kind: types.Array) -> View:
    return computed(element, args, as_dtype(kind.dtype), kind.layout == "F")
