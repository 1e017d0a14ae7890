"""Copies of arguments that lie in memory as the originals do: with their strides and overlaps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from fxjit._values.structs.places import Memory, Place


def raw_array(x: Any) -> Any:
    """None for what has no memory. That of a struct is all that it is a part of."""
    raw = x._place.memory if hasattr(type(x), "_place") else getattr(x, "_raw", x)
    return raw if isinstance(raw, np.ndarray) else None


def whole_of(raw: Any) -> Any:
    """All the memory that a raw array of `copied_together` is a part of."""
    return raw if type(raw) is Memory or raw.base is None else raw.base


def copied_together(values: Sequence[Any]) -> list[Any]:
    """The `base` of each new array is all the memory that it shares with any other."""
    raws = {id(x): x for x in map(raw_array, values) if x is not None}
    copies: dict[int, Any] = {}
    for group in _sharing(list(raws.values())):
        copies.update(zip(map(id, group), _copies(group), strict=True))

    def copied(x: Any) -> Any:
        if (raw := raw_array(x)) is None:
            return x
        new = copies[id(raw)]
        if hasattr(type(x), "_place"):
            old = x._place
            return Place(new, new.address + old.address - raw.address, old.block, old.index).read()
        return new if x is raw else x._on(new) if hasattr(x, "_on") else x.format._array(new)

    return list(map(copied, values))


def _sharing(arrays: Sequence[Any]) -> list[list[Any]]:
    groups: list[list[Any]] = []
    for array in arrays:
        meets = [any(np.shares_memory(array, y) for y in x) for x in groups]
        joined = [y for x, met in zip(groups, meets, strict=True) if met for y in x]
        groups = [*(x for x, met in zip(groups, meets, strict=True) if not met), [*joined, array]]
    return groups


def _copies(group: Sequence[Any]) -> list[Any]:
    start, stop = min(byte_bounds(x)[0] for x in group), max(byte_bounds(x)[1] for x in group)
    whole: Any = next((x for x in group if type(x) is Memory), None)
    if whole is not None:
        whole = Memory.on(np.array(whole), whole.block)
    elif all(x.dtype == group[0].dtype for x in group):
        whole = np.zeros(-((start - stop) // group[0].itemsize), group[0].dtype)
    else:
        raise ValueError("arrays of different types share memory: pass a copy()")

    def copied(x: Any) -> Any:
        if type(x) is Memory:
            return whole
        if not x.size:
            return np.zeros_like(x)
        if any(y % x.itemsize for y in (x.ctypes.data - start, *x.strides)):
            raise ValueError("an array is not aligned: pass a copy()")
        new = np.ndarray(x.shape, x.dtype, whole, x.ctypes.data - start, x.strides)
        new[...] = x
        new.flags.writeable = x.flags.writeable
        return new

    return list(map(copied, group))
