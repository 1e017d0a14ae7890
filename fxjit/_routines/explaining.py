"""Has Python run an operation on arrays again, for the error that compiled code knows is there.

So the message, with its index or its shapes, is made in one place.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from fxjit._ir.function import HostCall
from fxjit._ir.node import Int, Node, bounds
from fxjit._ir.primitives import wrap
from fxjit._ir.recording import active
from fxjit._routines.views import View
from fxjit._settings import python_checking
from fxjit._values.fixed import Fixed
from fxjit._values.format import Format


class Operand(NamedTuple):
    """How to make one argument from int64s."""

    dtype: np.dtype[Any]
    format: Format | None
    ndim: int | None  # None for a scalar

    def made(self, nodes: Iterator[int]) -> Any:
        if self.ndim is None:
            number = next(nodes) % 2**64 if self.dtype.kind == "u" else next(nodes)
            return self.format._value(number) if self.format else number
        address, *sizes = (next(nodes) for _ in range(1 + 2 * self.ndim))
        layout = {"shape": tuple(sizes[: self.ndim]), "strides": tuple(sizes[self.ndim :])}
        layout |= {"typestr": self.dtype.str, "version": 3, "data": (address, True)}  # type: ignore[dict-item]
        raw = np.asarray(SimpleNamespace(__array_interface__=layout))
        return self.format._array(raw) if self.format else raw


@dataclass(frozen=True)
class Again:
    """`run` changes none of its arguments. It is pickled."""

    run: Callable[..., Any]
    operands: tuple[Operand, ...]
    checks_overflow: bool

    def __call__(self, *nodes: int) -> Exception | None:
        rest = iter(nodes)
        try:
            with python_checking(self.checks_overflow):
                self.run(*(x.made(rest) for x in self.operands))
        except (ArithmeticError, ValueError, TypeError) as error:
            return error.with_traceback(None)  # whose frames look at memory that is not theirs
        return None


@contextmanager
def explained(run: Callable[..., Any], *args: Any) -> Iterator[Callable[[Int], None]]:
    """Any error in the block is the one that `run(*args)` raises in Python, and a profile sees
    that and not the block. It gives a function that has Python look for one, under a mask."""
    recorder, nodes = active(), tuple(wrap(x, 64) for arg in args for x in _nodes(arg))
    nodes += tuple(x.array.owner for x in args if isinstance(x, View))  # which must live till then
    again = Again(run, tuple(map(_described, args)), recorder.checks.overflow)
    before = recorder.watcher, recorder.explanation, recorder.checks
    if recorder.watcher and not recorder.stands_alone:
        watched = recorder.watcher.of_arrays(recorder.line, run)
        recorder.add(HostCall(1, replace(again, run=watched), nodes, recorder.line))
    if not recorder.stands_alone:
        recorder.watcher, recorder.explanation = None, (again, nodes)
    recorder.checks = recorder.checks._replace(indices=False)
    try:
        yield lambda mask: recorder.add(
            HostCall(0 if recorder.stands_alone else mask, again, nodes, recorder.line)
        )
    finally:
        recorder.watcher, recorder.explanation, recorder.checks = before


def _nodes(x: View | Fixed | Int) -> tuple[Int, ...]:
    if isinstance(x, View):
        return x.array.address, *x.shape, *x.array.strides
    return (x if isinstance(x, int | Node) else x._raw,)


def _described(x: View | Fixed | Int) -> Operand:
    if isinstance(x, View):
        return Operand(x.dtype, x.format, x.ndim)
    dtype = np.dtype("u8" if bounds(*_nodes(x))[0] >= 0 else "i8")
    return Operand(dtype, getattr(x, "format", None), None)
