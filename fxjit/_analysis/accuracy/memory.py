"""Memory in which each item has room beside it for the fraction of a step that it cannot hold.

Each byte becomes `SPREAD` bytes. A program's addresses are real ones divided by that, so its own
arithmetic on them stays as it is.
"""

import ctypes
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fxjit._ir.node import Int
from fxjit._ir.primitives import wrap
from fxjit._ir.program import Array, Item

SPREAD_BITS, FRACTION_BITS = 4, 48
SPREAD = 1 << SPREAD_BITS

_FRACTION = 8  # its offset


def spread(array: Array) -> tuple[Array, Array]:
    """For its items, and for their fractions."""
    start: Int = wrap(array.address << SPREAD_BITS, 64)
    strides = tuple(wrap(x << SPREAD_BITS, 64) for x in array.strides)
    items = replace(array, address=start, strides=strides, is_contiguous=False)
    return items, replace(items, item=Item(64, True), address=wrap(start + _FRACTION, 64))


def views(
    address: int, dtype: Any, shape: Sequence[int], strides: Sequence[int]
) -> tuple[Any, Any]:
    """As `spread`, for Python."""
    reaches = [(n - 1) * x * SPREAD for n, x in zip(shape, strides, strict=True) if n]
    low, high = sum(x for x in reaches if x < 0), sum(x for x in reaches if x > 0)
    memory: Any = (ctypes.c_char * (high - low + SPREAD)).from_address(address * SPREAD + low)
    apart = [x * SPREAD for x in strides]
    items, fractions = (
        np.ndarray(shape, kind, memory, offset - low, apart)
        for kind, offset in ((dtype, 0), (np.int64, _FRACTION))
    )
    return items, fractions


def in_steps(items: Any, fractions: Any) -> Any:
    return items + np.ldexp(fractions, -FRACTION_BITS)


def spread_copy(whole: Any) -> Any:
    """Of an ndarray that is contiguous, or a record of them. It is aligned to `SPREAD`."""
    room = np.zeros((whole.nbytes + 2) * SPREAD, np.uint8)
    copy = room[-room.ctypes.data % SPREAD :]
    fields = whole.dtype.fields or {}
    columns = [(whole[name], offset) for name, (_, offset) in fields.items()] or [(whole, 0)]
    for column, offset in columns:
        address = copy.ctypes.data // SPREAD + offset
        views(address, column.dtype, (column.size,), (column.itemsize,))[0][:] = column.ravel("K")
    return copy
