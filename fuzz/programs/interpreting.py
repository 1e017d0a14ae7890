"""Calls a compiled function's IR in the interpreter, in place of its machine code."""

import ctypes
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import types

import fxjit as fx
from fxjit._backends.llvm import flag
from fxjit._backends.llvm.numba_values import held_as
from fxjit._frontend.frames import METADATA
from fxjit._ir.interpreter import interpret
from fxjit._numba.running import plan_of


def interpreted(function: Any, *arguments: Any, with_lanes: bool = False) -> Any:
    """Of a function with one signature. Values come back raw."""
    (compiled,) = function.overloads.values()
    whole, heap = compiled.metadata[METADATA].whole, list[Any]()
    outcome = interpret(
        plan_of(whole).function if with_lanes else whole, list(_words(arguments)), heap
    )
    flag.byte.value |= outcome.flagged
    if raised := outcome.raised:
        assert raised.error and raised.line
        kind = type(raised.error.make(*raised.operands)) if raised.error.make else raised.error[0]
        raise kind(f"({raised.line.file}, line {raised.line.number})")
    return _value(compiled.signature.return_type, iter(outcome.outputs))


def _words(x: Any) -> Iterator[int]:
    x = x._raw if isinstance(x, fx.Rng) else getattr(x, "raw", x)
    if isinstance(x, tuple):
        yield from (word for part in x for word in _words(part))
    elif isinstance(x, np.ndarray):
        yield from (x.ctypes.data, *x.shape, *x.strides, 0)
    else:
        yield int(x)


def _value(kind: types.Type, words: Iterator[int]) -> Any:
    kind = held_as(kind)
    if isinstance(kind, types.BaseTuple):
        return tuple(_value(part, words) for part in kind)
    if isinstance(kind, types.Literal):
        return kind.literal_value
    if not isinstance(kind, types.Array):
        return None if kind == types.none else next(words)
    address, *sizes, _ = (next(words) for _ in range(2 * kind.ndim + 2))
    dtype, shape, strides = np.dtype(str(kind.dtype)), sizes[: kind.ndim], sizes[kind.ndim :]
    first = np.asarray((ctypes.c_uint8 * dtype.itemsize).from_address(address)).view(dtype)
    return np.lib.stride_tricks.as_strided(first, shape, strides).copy()
