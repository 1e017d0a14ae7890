"""What Numba's own indexing does not check, even with `boundscheck`: masks, index arrays, and
whether an int fits where it is stored."""

from functools import cache, partial
from typing import Any

from numba import types
from numba.np.numpy_support import as_dtype

from fxjit._ir.node import Node
from fxjit._numba.native_values import Builder, Context, Value, held_as, is_integer
from fxjit._numba.rules import Rule, always
from fxjit._routines.indexing import require_in_range
from fxjit._routines.library import typed
from fxjit._routines.views import narrowed


def check_access(context: Context, builder: Builder, kinds: Any, args: list[Value]) -> None:
    """For an array, an index and, if it is a store, its source."""
    array, index = held_as(kinds[0]), kinds[1]
    if not isinstance(array, types.Array):
        return
    shape = context.make_array(array)(context, builder, args[0]).shape
    if typed_ := _INDEX.typer(types.UniTuple(types.intp, array.ndim), index):
        typed_[1](context, builder, [shape, args[1]])
    if args[2:] and array is kinds[0] and is_integer(array.dtype):
        if typed_ := _store(as_dtype(array.dtype)).typer(kinds[2]):
            typed_[1](context, builder, args[2:])


def _is_known(shape: types.Type, index: types.Type) -> bool:
    return all(
        isinstance(x, types.Integer | types.SliceType | types.EllipsisType | types.NoneType)
        or (isinstance(x, types.Array) and is_integer(x.dtype) and x.ndim)
        for x in (index if isinstance(index, types.BaseTuple) else [index])
    )


def _require_fit(dtype: Any, source: Any) -> None:
    for item in source if isinstance(source, tuple) else (source,):
        if isinstance(item, int | Node):
            narrowed(item, dtype)


_INDEX = Rule(
    typed(lambda shape, x: require_in_range(shape, x if isinstance(x, tuple) else (x,))), _is_known
)
_store = cache(lambda dtype: Rule(typed(partial(_require_fit, dtype)), always))
