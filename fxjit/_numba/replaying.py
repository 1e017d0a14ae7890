"""Has Python run a whole-array operation again, for the error that compiled code knows is there.

So the message, with its index or its shapes, is made in one place.
"""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numba import types

from fxjit._ir.primitives import wrap_to
from fxjit._llvm import Builder, Value, callbacks
from fxjit._llvm.inputs import leaves
from fxjit._llvm.numba_values import Context, flattened
from fxjit._numba.symbols import View, value_of
from fxjit._numba.watching import watcher_of

_UNEXPLAINED = "a whole-array operation failed"


def replay(
    context: Context,
    builder: Builder,
    run: Callable[..., Any],
    kinds: Sequence[types.Type],
    args: Sequence[Value],
    is_sure: bool = True,
) -> None:
    """Raises what `run(*args)` does, which must change none of them. It is pickled."""
    if callbacks.can_make_errors(context, builder):
        words = flattened(
            context, builder, kind := types.Tuple(kinds), context.make_tuple(builder, kind, args)
        )
        again = _Replay(run, kind, is_sure)
        callbacks.raise_returned(context, builder, again, callbacks.packed(builder, words))
    elif is_sure:  # an `except` in compiled code cannot tell one error from another
        with builder.if_then(context.get_constant(types.boolean, True)):
            context.call_conv.return_user_exc(builder, ValueError, (_UNEXPLAINED,))


@dataclass(frozen=True)
class _Replay:
    run: Callable[..., Any]
    kinds: types.BaseTuple
    is_sure: bool

    def __call__(self, address: int) -> Exception | None:
        ranges = leaves(self.kinds, "operand")
        slots = (ctypes.c_int64 * len(ranges)).from_address(address)
        words = (wrap_to(x, y.low, y.high) for x, y in zip(slots, ranges, strict=True))
        try:
            self.run(*map(_in_python, value_of(self.kinds, words)))
        except (ArithmeticError, ValueError, TypeError) as error:
            return error.with_traceback(None)  # whose frames look at memory that is not theirs
        return (
            RuntimeError(f"{_UNEXPLAINED}, and an operand then changed") if self.is_sure else None
        )


def _in_python(x: Any) -> Any:
    if not isinstance(x, View):
        return x
    array, item = x.array, x.array.item
    dtype = np.dtype(bool if array.holds_bools else f"{'ui'[item.signed]}{item.size}")
    layout = {"shape": array.shape, "strides": array.strides, "typestr": dtype.str, "version": 3}
    raw = np.asarray(SimpleNamespace(__array_interface__=layout | {"data": (array.address, True)}))
    return x.format._array(raw) if x.format else raw


def show_to_watcher(
    context: Context,
    builder: Builder,
    run: Callable[..., Any],
    kinds: Sequence[types.Type],
    args: Sequence[Value],
) -> None:
    if watcher := watcher_of(builder):
        replay(context, builder, watcher.of_arrays(builder.located_by, run), kinds, args, False)
