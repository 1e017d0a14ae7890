"""Dot products, matrix products and convolutions. Each element is exact, and then rounded once."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fxjit._ops import faults
from fxjit._ops.operation import Call
from fxjit._ops.sums import Ending
from fxjit._ops.table import OPERATIONS
from fxjit._values.base import Components, FormatBase
from fxjit._values.loops.chunks import Array
from fxjit._values.loops.matrices import product_on_lanes
from fxjit._values.loops.sums import sum_last_axes
from fxjit._values.operands import common_format, result_of, show_taken, split

MODES = "full", "same", "valid"
NOT_A_MODE = "mode is 'full', 'same' or 'valid'"
NOT_TWO_SIGNALS = "a convolution or a correlation takes two 1-D arrays that are not empty"


def dot(a: object, b: object, into: FormatBase) -> Any:
    if isinstance(a, Components) or isinstance(b, Components):
        return _dot_of_records(a, b, into)
    into, ending, left, right = factors(a, b, into, "dot")
    if left.ndim != 1 or left.shape != right.shape:
        raise ValueError(
            f"dot takes two 1-D arrays of one length, not shapes {left.shape} and {right.shape}"
        )
    return into._wrap(sum_last_axes(ending, [left, right], 0))


def _dot_of_records(a: Any, b: Any, into: FormatBase) -> Any:
    if type(a) is not type(b) or len(a._shape) != 1:
        raise TypeError(f"dot takes two vectors, not a {type(a).__name__} and a {type(b).__name__}")
    for vector in a, b:
        show_taken(vector._format, (x._raw for x in vector._parts))
    exact = sum(x._raw * y._raw for x, y in zip(a._parts, b._parts, strict=True))
    call = Call(
        OPERATIONS["convert"], into._spec, (a._format.frac_bits + b._format.frac_bits,), "dot"
    )
    return result_of(call, into, exact)


def matmul(a: object, b: object, into: FormatBase | None = None) -> Any:
    into, ending, left, right = factors(a, b, into, "matmul")
    if not (left.ndim and right.ndim) or left.shape[-1] != right.shape[-min(right.ndim, 2)]:
        raise ValueError(
            f"shapes {left.shape} and {right.shape} do not multiply: the first needs as many "
            "columns as the second has rows"
        )
    own_axes = left.shape[-2:-1] + right.shape[1:][-1:]
    left, right = np.atleast_2d(left), right[:, None] if right.ndim == 1 else right
    stack = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    return into._wrap(_product(ending, left, right, stack, stack + own_axes))


def convolve(
    a: object,
    b: object,
    mode: str = "full",
    into: FormatBase | None = None,
    correlates: bool = False,
) -> Any:
    into, ending, *signals = factors(a, b, into, "correlate" if correlates else "convolve")
    if any(x.ndim != 1 or not x.size for x in signals):
        raise ValueError(f"{NOT_TWO_SIGNALS}, not shapes {signals[0].shape} and {signals[1].shape}")
    if mode not in MODES:
        raise ValueError(f"{NOT_A_MODE}, not {mode!r}")
    taps, signal = sorted((signals[0], signals[1][:: -1 if correlates else 1]), key=len)
    before, after = padding(len(taps), MODES.index(mode))
    if correlates and len(signals[0]) < len(signals[1]):  # as NumPy centres it then
        before, after = after, before
    # Lanes have 32 bits. To widen each sample once is quicker, if nothing needs its range.
    is_widened = ending.low_bits == 32 and signal.itemsize < 4
    padded = np.zeros(before + len(signal) + after, np.int32 if is_widened else signal.dtype)
    padded[before : before + len(signal)] = signal
    windows = sliding_window_view(padded, len(padded) - len(taps) + 1)
    return into._wrap(_product(ending, taps[None, ::-1], windows, (), windows.shape[1:]))


def padding(taps: Any, mode: int) -> tuple[Any, Any]:
    """The zeros before and after the longer signal, for one of `MODES`."""
    if mode == 1:
        return taps >> 1, taps - 1 >> 1
    return (taps - 1, taps - 1) if mode == 0 else (0, 0)


def _product(
    ending: Ending, a: Array, b: Array, stack: tuple[int, ...], shape: tuple[int, ...]
) -> Array:
    if not stack and (result := product_on_lanes(ending, a, b)) is not None:
        return result.reshape(shape)
    pairs = np.broadcast_arrays(a[..., :, None, :], b.swapaxes(-1, -2)[..., None, :, :])
    return sum_last_axes(ending, [x.reshape(*shape, a.shape[-1]) for x in pairs], len(shape))


def factors(
    a: object, b: object, into: FormatBase | None, name: str
) -> tuple[FormatBase, Ending, Array, Array]:
    both = split(a), split(b)
    raws, formats = [x for x, _ in both], [x for _, x in both]
    if into is None or not any(formats):
        into = common_format(formats)
    left, right = map(np.asarray, raws)
    for x, format in zip((left, right), formats, strict=True):
        show_taken(format, x)
        if format is None and x.dtype.kind in "uO" and int(abs(x).max(initial=0)) >= 2**63:
            raise faults.error(faults.INT_TOO_WIDE, faults.Origin(into._spec))
    return into, Ending(into._spec, sum(x.frac_bits for x in formats if x), name), left, right
