"""Loops of fxjit's own that Python calls, on ndarrays and ints."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fxjit._backends.llvm.cache import own_folder
from fxjit._backends.llvm.engine import engine
from fxjit._backends.llvm.entries import Integer, NdArray, entry
from fxjit._backends.llvm.linking import Linker
from fxjit._ir.arrays import Layout, array_leaves, array_on
from fxjit._ir.function import Function
from fxjit._ir.node import Int, leaf
from fxjit._ir.recording import active, recording
from fxjit._ir.structure import finished
from fxjit._settings import mode

Parameter = NdArray | tuple[int, int]  # or the range of an int


class Stopped(Exception):
    """An element has a fault. Its position is the argument, and those before it are done."""


def is_interpreted() -> bool:
    return bool(mode.interpreting or engine().is_disabled)


def array(dtype: np.dtype[Any], ndim: int = 1, layout: Layout = "C") -> NdArray:
    """Kernels take a float64 as its bits."""
    return NdArray(np.dtype(np.int64) if dtype.kind == "f" else dtype, ndim, layout, True)


def stops_at(position: Int) -> None:
    """Any fault that is recorded from here on raises `Stopped`."""
    active().explanation = Stopped, (position,)


def compiled(
    name: str, write: Callable[..., Any], parameters: Sequence[Parameter], outputs: int = 0
) -> Callable[..., Any]:
    """`write` records the function, given an `Array` or a node for each parameter.

    The result drops the GIL, and trusts the types of its arguments. It is kept on disk, by a `name`
    that must tell all else that `write` depends on.
    """

    def recorded() -> Function:
        inputs, arguments = [], list[Any]()
        for x in parameters:
            if isinstance(x, NdArray):
                inputs += (nodes := array_leaves("an array", x.ndim))
                arguments.append(array_on(nodes, x.dtype, x.layout))
            else:
                inputs.append(node := leaf("an int", *x))
                arguments.append(node)
        with recording() as recorder:
            return finished(recorder, name, inputs, write(*arguments) or ())

    patterns = [x if isinstance(x, NdArray) else Integer(int, True) for x in parameters]
    with engine().lock:
        address = Linker(own_folder()).named(f"{name}{parameters}", recorded)
        return entry(address, patterns, outputs, None, drops_gil=True)


def elements_done(loop: Callable[..., Any], out: Any, *operands: Any) -> int:
    try:
        loop(out, *operands)
    except Stopped as stop:
        return int(stop.args[0])
    return int(out.size)
