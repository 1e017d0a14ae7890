"""Has Python run an operation on arrays again, for the error that compiled code knows is there.

So the message, with its index or its shapes, is made in one place.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fxjit._ir.function import HostCall
from fxjit._ir.node import Int
from fxjit._ir.primitives import wrap
from fxjit._ir.recording import active
from fxjit._routines.boxing import boxer
from fxjit._routines.types import Type, type_of
from fxjit._settings import python_checking


@dataclass(frozen=True)
class Again:
    """`run` changes none of its arguments. It is pickled."""

    run: Callable[..., Any]
    arguments: Type
    checks_overflow: bool

    def __call__(self, *int64s: int) -> Exception | None:
        try:
            with python_checking(self.checks_overflow), np.errstate(all="ignore"):
                self.run(*boxer(self.arguments)(int64s, lambda view: None))
        except (ArithmeticError, ValueError, TypeError) as error:
            return error.with_traceback(None)  # whose frames look at memory that is not theirs
        return None


def int64s(kind: Type, value: Any) -> tuple[Int, ...]:
    return tuple(wrap(x, 64) for x in kind.flatten(value))


@contextmanager
def explained(run: Callable[..., Any], *args: Any) -> Iterator[Callable[[Int], None]]:
    """Any error in the block is the one that `run(*args)` raises in Python, and a profile sees
    that and not the block. It gives a function that has Python look for one, under a mask."""
    recorder, kind = active(), type_of(args)
    again, nodes = Again(run, kind, recorder.checks.overflow), int64s(kind, args)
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
