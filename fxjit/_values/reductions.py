"""Sums and dot products."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from fxjit._arrays.sums import sum_last_axes
from fxjit._kernels import faults
from fxjit._values.base import FixedPoint, FormatBase
from fxjit._values.operands import common_format, split

Axes: TypeAlias = int | tuple[int, ...] | None


def total(a: FixedPoint, axis: Axes = None, *, keepdims: bool = False) -> Any:
    format, raw = a._format, np.asarray(a._raw, a._format.dtype)
    summed = range(raw.ndim) if axis is None else normalize_axis_tuple(axis, raw.ndim)
    kept = [n for n in range(raw.ndim) if n not in summed]
    # Any order gives the same sum, so take the one that walks memory.
    order = kept + sorted(summed, key=lambda n: -abs(raw.strides[n]))
    sums = sum_last_axes(format._spec, format.frac_bits, [raw.transpose(order)], len(kept))
    return format._wrap(np.expand_dims(sums, tuple(summed)) if keepdims else sums)


def dot(a: object, b: object, into: FormatBase | None = None) -> Any:
    (a_raw, a_format), (b_raw, b_format) = split(a), split(b)
    if into is None or not (a_format or b_format):
        into = common_format([a_format, b_format])
    factors = [np.asarray(a_raw), np.asarray(b_raw)]
    if factors[0].ndim != 1 or factors[0].shape != factors[1].shape:
        raise ValueError(
            "dot takes two 1-D arrays of one length, "
            f"not shapes {factors[0].shape} and {factors[1].shape}"
        )
    if any(x.dtype.kind == "u" and int(x.max(initial=0)) >= 2**63 for x in factors):
        raise faults.error(faults.INT_TOO_WIDE, into._spec)
    frac_bits = sum(format.frac_bits for format in (a_format, b_format) if format)
    return into._wrap(sum_last_axes(into._spec, frac_bits, factors, 0))
