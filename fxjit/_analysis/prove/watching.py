"""The two ways in which a kernel is compiled for a proof: to be analysed, and to be tried."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from fxjit._frontend.options import Options
from fxjit._ir import function, recording
from fxjit._ir.node import Int, Node, bounds, leaf, same
from fxjit._ir.primitives import minimum, select, wrap
from fxjit._ir.program import Array, Element, Error, Item, Line
from fxjit._ir.recording import Recorder
from fxjit._ops import faults, measuring
from fxjit._ops.operation import ROWS, Call, observers
from fxjit._ops.overflow import overflows
from fxjit._ops.spec import Spec
from fxjit._settings import Checks

fuel = np.zeros(1, np.int64)  # what the run at hand may still spend
lock = threading.RLock()

_FUEL = Array("the fuel", Item(64, True), fuel.ctypes.data, (1,), (8,), True)


class Overflowed(Exception):
    """Its arguments are the line and the format."""


class OutOfFuel(Exception):
    pass


class _Watcher:
    def observe(self, recorder: Recorder, call: Call, raws: Sequence[Int]) -> Any:
        raise NotImplementedError

    def clamps(self, recorder: Recorder, call: Call, raws: Sequence[Int]) -> None:
        pass

    def of_arrays(self, line: Line | None, run: Callable[..., Any]) -> Callable[..., Any]:
        return run

    def spend(self, recorder: Recorder, rounds: Int) -> None:
        pass


class _Outliner(_Watcher):
    """Each operation on values becomes a call, which has that operation as its `external`."""

    outlines = True  # so does a Fourier transform

    def observe(self, recorder: Recorder, call: Call, raws: Sequence[Int]) -> faults.Result | None:
        inputs, result = (
            tuple(leaf("", *bounds(x)) for x in raws),
            leaf("", call.spec.min, call.spec.max),
        )
        own = function.Function(call.operation.name, inputs, (), (result,), external=call)
        recorder.add(function.Call(own, tuple(raws), (result,), (), recorder.line))
        if any(isinstance(x, Node) for x in raws):
            return result, faults.NONE
        constant, fault = call.unobserved(*raws)  # an overflow is for the analysis to report
        return (constant, faults.NONE) if same(fault, faults.CHECKED_OVERFLOW) else None

    def clamps(self, recorder: Recorder, call: Call, raws: Sequence[Int]) -> None:
        """It cannot overflow, but its line should show its range and not just that of `-LIMIT`."""
        copy = replace(call, operation=ROWS["convert"], fracs=(call.spec.frac_bits,))
        self.observe(recorder, copy, call.unobserved(*raws)[:1])


class _Guard(_Watcher):
    """An overflow raises, and so does a run that has gone on too long."""

    def __init__(self, allowed: frozenset[Spec]) -> None:
        self.allowed = allowed

    def observe(self, recorder: Recorder, call: Call, raws: Sequence[Int]) -> faults.Result | None:
        _burn(recorder, 1)
        if call.spec.overflow != "modular" and call.spec not in self.allowed:
            raw, exists = measuring.unbounded(call, raws)
            error = Error(Overflowed, (recorder.line, call.spec))
            recorder.raise_if(exists & overflows(call.spec, raw), error)
        elif call.spec.overflow == "checked":
            result, fault = call.unobserved(*raws)
            return result, select(fault == faults.CHECKED_OVERFLOW, faults.NONE, fault)
        return None

    def spend(self, recorder: Recorder, rounds: Int) -> None:
        recorder.raise_if(_burn(recorder, rounds) < 0, Error(OutOfFuel, ()))


def _burn(recorder: Recorder, amount: Int) -> Int:
    left = wrap(recorder.item(_FUEL, (0,)) - minimum(amount, 2**62), 64)
    recorder.store(Element(_FUEL, (0,)), left)
    return left


OUTLINED = Options(Checks(), threads=1, watcher=_Outliner(), stands_alone=True)


@cache
def guarded(allowed: frozenset[Spec]) -> Options:
    return Options(Checks(), threads=1, watcher=_Guard(allowed), stands_alone=True)


@contextmanager
def watching() -> Iterator[None]:
    """For compiling in either way."""

    def observe(call: Call, raws: Sequence[Int]) -> Any:
        recorder = recording.current.get()
        if recorder and isinstance(recorder.watcher, _Watcher):
            if measuring.computes(call):
                return recorder.watcher.observe(recorder, call, raws)
            if call.operation.name == "clamp":
                recorder.watcher.clamps(recorder, call, raws)
        return None

    with lock:
        observers.append(observe)
        try:
            yield
        finally:
            observers.remove(observe)
