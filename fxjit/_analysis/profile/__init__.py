"""`fxjit.testing.profile`: the range and the precision that each line of a program uses.

Python's operations are seen by an observer of calls. Compiled functions give way to twins that
count as they go.
"""

import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fxjit._analysis.profile import counters
from fxjit._analysis.profile.arrays import tally_of_arrays
from fxjit._analysis.profile.report import Operand, Report, line_report
from fxjit._analysis.profile.tallies import Tally, tally_of
from fxjit._backends.llvm.engine import engine
from fxjit._frontend.options import Options
from fxjit._ir import Int, Node, recording
from fxjit._ir.program import Line
from fxjit._numba.frozen import is_library
from fxjit._numba.helpers import twin_of
from fxjit._numba.redirecting import redirecting
from fxjit._numba.tools import CANNOT_COMPILE
from fxjit._ops import measuring
from fxjit._ops.decimals import number_of
from fxjit._ops.operation import Call, observers
from fxjit._ops.spec import Spec
from fxjit._settings import PACKAGE, Checks, mode, python_checking

_COUNTED = Options(Checks(overflow=False, indices=True), threads=1, watcher=counters.Counting())


def profile(function: Callable[..., Any], *args: Any) -> Report:
    """Runs `function(*args)` once, with the usual bits, and compiled where Numba can.

    The report has, for each of your lines and each format, the range of the results, and how many
    overflowed or vanished. If the function raises, the error has the report so far as `profile`.
    """
    if not callable(function):
        raise TypeError(
            f"profile takes a function and its arguments, not a {type(function).__name__}"
        )
    profiler = _Profiler(function)
    if mode.profiler:
        raise RuntimeError("a function that is being profiled cannot start another profile")
    with redirecting(_twin), python_checking(False):
        mode.profiler = profiler
        observers.append(profiler.observe)
        try:
            result = _compiled_if_possible(function, args)(*args)
        except BaseException as error:
            error.profile = profiler.report(None)  # type: ignore[attr-defined]
            raise
        finally:
            observers.remove(profiler.observe)
            mode.profiler = None
        return profiler.report(result)


def _twin(dispatcher: Any) -> Any:
    is_twin = getattr(getattr(dispatcher, "options", None), "watcher", None)
    return None if is_twin or is_library(dispatcher.py_func) else twin_of(dispatcher, _COUNTED)


def _compiled_if_possible(function: Any, args: Sequence[Any]) -> Any:
    has_objects = any(isinstance(x, list | set) for x in args)  # which Numba would copy
    if not inspect.isfunction(function) or engine().is_disabled or has_objects:
        return function
    try:
        (twin := twin_of(function, _COUNTED)) and twin.compile_for(args)
    except (*CANNOT_COMPILE, TypeError):  # it is Python, and may call compiled code
        return function
    return twin or function


class _Profiler:
    options = _COUNTED

    def __init__(self, function: Any) -> None:
        self.name = getattr(function, "__name__", "the function")
        self.tallies: defaultdict[tuple[Line, Spec], Tally] = defaultdict(Tally)
        self.operands: dict[tuple[int, bool], tuple[int, int]] = {}  # the extremes: see `_take`
        self.line: Line | None = None  # of compiled code, while Python runs on its behalf

    def observe(self, call: Call, raws: Sequence[Int]) -> None:
        if mode.profiler is not self:
            return
        if (recorder := recording.current.get()) is not None:
            if recorder.watcher:
                recorder.watcher.observe(recorder, call, raws)
        elif not any(type(x) is Node for x in raws):
            for raw, frac_bits in measuring.values_taken(call, raws):
                self._take(raw, frac_bits, call.spec.overflow == "modular")
            if measuring.computes(call):
                self.note(call, raws, self.line or _users_line())

    def note(self, call: Call, raws: Sequence[int], line: Line) -> None:
        self._add(line, call.spec, tally_of(call, raws))

    def note_arrays(self, call: Call, storages: Any, specs: Any, operands: Sequence[Any]) -> None:
        if type(call) is not Call:
            return
        for raws, frac_bits in measuring.values_taken(call, operands):
            for raw in (np.min(raws), np.max(raws)) if np.size(raws) else ():
                self._take(int(raw), frac_bits, call.spec.overflow == "modular")
        if measuring.computes(call):
            tally = tally_of_arrays(call, storages, specs, operands)
            self._add(self.line or _users_line(), call.spec, tally)

    def at_line(self, line: Line, run: Callable[..., Any], *args: Any) -> None:
        self.line = line
        try:
            run(*args)
        finally:
            self.line = None

    def at_callers_line(self, run: Callable[..., Any], *args: Any) -> None:
        """For compiled code of fxjit's own."""
        try:
            run(*args)
        finally:
            self._collect()

    def report(self, result: Any) -> Report:
        self._collect()
        found = [line_report(*key, tally) for key, tally in self.tallies.items() if tally.count]
        found.sort(key=lambda x: (x.file, x.line, str(x.format)))
        operands = [
            Operand(number_of(raw, frac_bits), is_modular)
            for (frac_bits, is_modular), ends in self.operands.items()
            for raw in ends
        ]
        return Report(result, found, self.name, operands)

    def _collect(self) -> None:
        for line, spec, tally in counters.taken():
            self._add(line, spec, tally)
        for operand in counters.operands_taken():
            self._take(*operand)

    def _take(self, raw: int, frac_bits: int, is_modular: bool) -> None:
        low, high = self.operands.get((frac_bits, is_modular), (raw, raw))
        self.operands[frac_bits, is_modular] = min(low, raw), max(high, raw)

    def _add(self, line: Line, spec: Spec, tally: Tally) -> None:
        self.tallies[_users_line() if line.file.startswith(PACKAGE) else line, spec].add(tally)


def _users_line() -> Line:
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE):
        frame = frame.f_back
    return Line(frame.f_code.co_filename, frame.f_lineno)
