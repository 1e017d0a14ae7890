"""Sums, means, norms, running sums and differences: each is exact, and then rounded once."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from fxjit._ops.operation import Call
from fxjit._ops.sums import Ending
from fxjit._ops.table import OPERATIONS
from fxjit._ops.total import LIMB_BITS, MOST_TERMS
from fxjit._values.base import FixedPoint, FormatBase
from fxjit._values.faults import act_on
from fxjit._values.loops.chunks import Array, at_index
from fxjit._values.loops.elementwise import mapper
from fxjit._values.loops.sums import sum_last_axes
from fxjit._values.operands import show_taken

Axes: TypeAlias = int | tuple[int, ...] | None

NOT_EUCLIDEAN = "on fixed point, norm is the root of the sum of squares: leave out `ord`"


def total(a: FixedPoint, axis: Axes = None, *, keepdims: bool = False) -> Any:
    return _reduced(a, axis, keepdims, "sum")


def mean(a: FixedPoint, axis: Axes = None, *, keepdims: bool = False) -> Any:
    return _reduced(a, axis, keepdims, "mean")


def norm(x: FixedPoint, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """The nearest value to the root of the exact sum of squares."""
    axes = np.ndim(x._raw) if axis is None else np.size(axis)
    if ord is not None and (ord, axes) not in ((2, 1), ("fro", 2)):
        raise TypeError(NOT_EUCLIDEAN)
    x._format._spec.require_point_inside("norm")
    return _reduced(x, axis, keepdims, "norm")


def _reduced(a: FixedPoint, axis: Axes, keepdims: bool, name: str) -> Any:
    format, raw = a._format, np.asarray(a._raw, a._format.dtype)
    show_taken(format, raw)
    summed = range(raw.ndim) if axis is None else normalize_axis_tuple(axis, raw.ndim)
    kept = [n for n in range(raw.ndim) if n not in summed]
    # Any order gives the same sum, so take the one that walks memory.
    order = kept + sorted(summed, key=lambda n: -abs(raw.strides[n]))
    factors = [raw.transpose(order)] * (2 if name == "norm" else 1)
    ending = Ending(format._spec, format.frac_bits * len(factors), name)
    sums = sum_last_axes(ending, factors, len(kept))
    return format._wrap(np.expand_dims(sums, tuple(summed)) if keepdims else sums)


def running(a: FixedPoint, axis: Any = None) -> Any:
    return _linear(a._format, _raws(a), partial(np.cumsum, axis=axis), _raws(a).size)


def differences(a: FixedPoint, n: int = 1, axis: int = -1) -> Any:
    return _linear(a._format, _raws(a), partial(np.diff, n=n, axis=axis), 1 << min(max(n, 0), 64))


def _raws(a: FixedPoint) -> Array:
    return np.asarray(a._raw, a._format.dtype)


def _linear(format: FormatBase, raws: Array, function: Callable[[Array], Array], gain: int) -> Any:
    """A function that only adds and subtracts, and so can take each limb on its own. No result is
    more than `gain` times the largest element."""
    show_taken(format, raws)
    call = Call(OPERATIONS["of_limbs"], format._spec, (0, 0), "sum")
    if gain > MOST_TERMS:
        exact = function(raws.astype(object))
        result = np.empty(exact.shape, format.dtype)
        for index, x in np.ndenumerate(exact):
            result[index], fault = call(x, 0)
            if fault:
                act_on(fault, call.origin, where=at_index(index))
        return format._array(result)
    is_wide, int64 = raws.itemsize == 8, np.dtype(np.int64)
    limbs = [raws & (1 << LIMB_BITS) - 1, raws >> LIMB_BITS] if is_wide else [raws]
    sums = [function(x.astype(int64)) for x in limbs] + [0] * (not is_wide)
    storages = int64, int64 if is_wide else 32
    return format._array(mapper(call, format.dtype, storages, (None, None))(sums))
