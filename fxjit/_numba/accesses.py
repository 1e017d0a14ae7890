"""What Numba's own indexing does not check, even with `boundscheck`: masks, index arrays, and
whether an int fits where it is stored."""

from typing import Any

from numba import types

from fxjit._backends.llvm.numba_values import held_as, is_integer
from fxjit._ir.node import Node
from fxjit._numba.rules import Rule
from fxjit._routines.indexing import require_in_range
from fxjit._routines.views import View, narrowed


def _check(array: View, index: Any, source: Any = None, *, dtypes: Any) -> None:
    require_in_range(array.shape, index if isinstance(index, tuple) else (index,))
    if dtypes[0] is not None:
        for item in source if isinstance(source, tuple) else (source,):
            if isinstance(item, int | Node):
                narrowed(item, dtypes[0])


def _applies(array: types.Type, index: types.Type, *source: types.Type) -> bool:
    parts = index if isinstance(index, types.BaseTuple) else [index]
    are_known = all(
        isinstance(x, types.Integer | types.SliceType | types.EllipsisType | types.NoneType)
        or (isinstance(x, types.Array) and is_integer(x.dtype) and x.ndim)
        for x in parts
    )
    return isinstance(held_as(array), types.Array) and are_known


ACCESS_CHECKS = Rule(_check, _applies, takes_dtypes=True)
