"""`Q.fft` and its kin, from Python: their arguments, and what becomes of an overflow."""

import math
from functools import cache, lru_cache
from typing import Any

import numpy as np

from fxjit._fft.cosines import MOST_LEVELS
from fxjit._fft.deciding import NOWHERE
from fxjit._fft.signals import Kind, Transform
from fxjit._ir import Int
from fxjit._ops.operation import Call, observers
from fxjit._ops.overflow import is_reported
from fxjit._ops.spec import Spec
from fxjit._ops.table import OPERATIONS
from fxjit._settings import mode
from fxjit._values.base import FixedPoint, FormatBase
from fxjit._values.faults import act_on
from fxjit._values.loops.chunks import Array, at_index
from fxjit._values.loops.compiling import is_interpreted
from fxjit._values.loops.transforms import interpreted, loop
from fxjit._values.operands import show_taken

LONGEST = 1 << MOST_LEVELS
NORMS = "backward", "forward"
NOT_A_NORM = "norm is 'backward' or 'forward'"
NOT_A_LENGTH = (
    f"a transform's length is a power of 2, from 2 to 2^{MOST_LEVELS}, and irfft takes half of "
    "that plus 1: pad the signal with zeros, or cut it"
)
NOT_COMPLEX = (
    "a complex signal has the shape (..., n, 2): for a real one write Q.rfft(a), "
    "or np.stack([real, imag], -1)"
)
NOT_AN_ARRAY = "a transform takes a fixed-point array: write Q.array(...) or Q.from_float(...)"

_UNLIMITED = -1 << 200, 1 << 200


@cache
def described(kind: Kind, into: FormatBase, source: FormatBase, norm: str) -> Transform:
    into._spec.require_point_inside(kind)
    own, spec = source._spec, into._spec
    layout = Spec(own.bits, own.frac_bits, "floor", "modular", own.signed)
    divides = (norm == "forward") != kind.startswith("i")
    return Transform(kind, layout, spec.frac_bits, (spec.min, spec.max), divides)


def ending(kind: Kind, spec: Spec) -> Call:
    """It takes a result with two more bits, which only tell that it was not quite zero."""
    return Call(OPERATIONS["nearest"], spec, (spec.frac_bits + 2,), kind)


def length_of(kind: Kind, samples: Any) -> Any:
    return 2 * (samples - 1) if kind == "irfft" else samples


def is_a_length(length: Int) -> Int:
    return (length >= 2) & (length <= LONGEST) & (length & length - 1 == 0)


def transform(kind: Kind, into: FormatBase, a: object, norm: object) -> Array:
    """The raw values."""
    if not (isinstance(a, FixedPoint) and isinstance(raw := a._raw, np.ndarray) and raw.ndim):
        raise TypeError(NOT_AN_ARRAY)
    if not isinstance(norm, str) or norm not in NORMS:
        raise ValueError(f"{NOT_A_NORM}, not {norm!r}")
    own = described(kind, into, a._format, norm)
    length, count, shape = _sizes(own, raw.shape)
    if observers or is_interpreted():
        show_taken(a._format, raw)
        rows = raw.reshape(count, *own.shapes(length)[0])
        return _one_by_one(own, into._spec, rows, length, shape)
    result, reports = np.empty(shape, into.dtype), is_reported(into._spec)
    signals = raw.ravel() if raw.flags.aligned else raw.flatten()
    run = loop(own, into.dtype, reports)
    if (first := run(signals, result.ravel(), count, length)) != NOWHERE:
        call, where = ending(kind, into._spec), at_index(np.unravel_index(first, shape))
        act_on(call(into._spec.max + 1 << 2)[1], call.origin, where=where)
    return result


@lru_cache
def _sizes(own: Transform, given: tuple[int, ...]) -> tuple[int, int, tuple[int, ...]]:
    """The length, how many signals there are, and the shape of the result."""
    if own.kind != "rfft" and (len(given) < 2 or given[-1] != 2):
        raise ValueError(f"{NOT_COMPLEX}. This one's is {given}")
    *stack, samples = given if own.kind == "rfft" else given[:-1]
    if not is_a_length(length := length_of(own.kind, samples)):
        raise ValueError(f"{NOT_A_LENGTH}. This one has {samples:,} samples")
    shape: Any = *stack, *own.shapes(length)[1][: 1 if own.kind == "irfft" else 2]
    return length, math.prod(stack), shape


def _one_by_one(own: Transform, spec: Spec, signals: Array, length: int, shape: Any) -> Array:
    """So that a profile or a checker sees each result as it was before any overflow."""
    own, call = own._replace(limits=_UNLIMITED), ending(own.kind, spec)
    exact = interpreted(own, signals, length).reshape(shape) << 2
    if mode.profiler:
        finer = own._replace(frac_bits=own.frac_bits + 32)
        exact += (interpreted(finer, signals, length).reshape(shape) != 0) & (exact == 0)
    result = np.empty(shape, spec.dtype)
    for index, x in np.ndenumerate(exact):
        result[index], fault = call(int(x))
        if fault:
            act_on(fault, call.origin, where=at_index(index))
    return result
