"""Judges one call of a user's kernel."""

import copy
import inspect
import os
import pickle
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import closing, suppress
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from fxjit._analysis.check.guards import Canary, Died, TimedOut, Watchdog
from fxjit._analysis.check.interpreting import (
    Function,
    checks_overflow,
    copied,
    interpreting,
)
from fxjit._ir import Int, Node
from fxjit._numba import registration  # noqa: F401
from fxjit._numba.jit import jit
from fxjit._numba.tools import CANNOT_COMPILE, NUMBA_FOLDER, compile_for, is_jitclass_instance
from fxjit._ops import measuring
from fxjit._ops.operation import Call, observers
from fxjit._ops.rounding import shift_rounded
from fxjit._ops.spec import Spec
from fxjit._settings import PACKAGE, mode, python_checking
from fxjit._values.base import Components, FixedPoint
from fxjit._values.format import Format
from fxjit._values.structs.columns import columns_of

_LIBRARIES = PACKAGE, NUMBA_FOLDER
_SECOND_LOOK = 1.0  # seconds
_A_CALL, _ITEMS = 40, 20  # the work of one, and how many of an argument's make one more

# For each operation that ran, by its place in the code and how often that had been reached: its
# result as a share of the format's range, from −1 to 1.
Fullness = dict[tuple[Hashable, int], float]


class Problem(NamedTuple):
    text: str
    hung: bool = False
    crashed: bool = False


def specs_of(formats: Collection[Format] | Format, kernel: Any) -> frozenset[Spec]:
    """Those of `allow_overflow` in which the kernel can go on after an overflow."""
    formats = [formats] if isinstance(formats, Format) else formats
    if odd := [x for x in formats if not isinstance(x, Format)]:
        raise TypeError(f"allow_overflow takes formats, not a {type(odd[0]).__name__}")
    raises = "raise", "checked" if checks_overflow(kernel) else "raise"
    return frozenset(x._spec for x in formats if x.overflow not in raises)


class Checker:
    """It holds a thread and a process, until it is closed."""

    def __init__(
        self,
        kernel: Function,
        allow_overflow: Collection[Format] | Format = (),
        same_as: Function | None = None,
        timeout: float = 60,
        prepare: Callable[[Function], Function] = lambda function: function,
    ) -> None:
        """`prepare` may put something in the place of each function that runs in Python."""
        self.function: Any = getattr(kernel, "py_func", kernel)
        if not (inspect.isfunction(self.function) or inspect.ismethod(self.function)):
            raise TypeError(f"the kernel must be a function, not a {type(kernel).__name__}")
        if same_as is not None and not callable(same_as):
            raise TypeError(f"same_as must be a function, not a {type(same_as).__name__}")
        if not 0 < timeout <= 1e8:
            raise ValueError(f"timeout is in seconds, above 0 and up to 10^8; not {timeout}")
        self.is_plain = self.function is kernel and inspect.isfunction(kernel)
        self.compiled: Any = jit(kernel) if self.is_plain else kernel
        self.allowed = specs_of(allow_overflow, kernel)
        self.same_as, self.timeout, self.prepare = same_as, timeout, prepare
        self.fullness: Fullness = {}  # in the last call
        self.gaps: list[int] = []  # between the raw sides of its comparisons
        self.work = 0  # so far, in about the time that Python takes for an operation
        self.assemble: Callable[[Sequence[Any]], Sequence[Any]] = tuple  # arguments, from draws
        self.on_work: Callable[[int], object] = bool
        self.watchdog: Watchdog | None = None
        self.canary: Canary | None = None

    def close(self) -> None:
        for guard in filter(None, [self.watchdog, self.canary]):
            guard.close()
        self.watchdog = self.canary = None

    def require_arguments(self, count: int) -> None:
        signature = inspect.signature(self.function)
        try:
            signature.bind(*range(count))
        except TypeError as error:
            name = self.function.__name__
            raise TypeError(
                f"{name}({', '.join(signature.parameters)}) cannot take {count}: {error}"
            ) from None

    def call_text(self, args: Sequence[Any]) -> str:
        return f"{self.function.__name__}({', '.join(map(repr, self.assemble(args)))})"

    def report(self, args: Sequence[Any], problem: Problem | None = None) -> str:
        problem = problem or self.problem(args)
        text = (
            problem.text if problem else "failed once but not again: it keeps state between calls"
        )
        return f"{self.call_text(args)} {text}"

    def problem(self, args: Sequence[Any]) -> Problem | None:
        """What is wrong, if anything."""
        self.fullness, self.gaps, args = {}, [], self.assemble(args)
        try:
            self._try_elsewhere(args)
        except Died as death:
            return self._cause_of(death, args)
        problem = self._judged(args, self.timeout)
        self.work += _A_CALL + sum(np.size(getattr(x, "_raw", 0)) for x in args) // _ITEMS
        self.on_work(self.work)
        return problem

    def _try_elsewhere(self, args: Sequence[Any]) -> None:
        """Compiled code and C can be neither stopped nor survived in this process."""
        if not hasattr(os, "fork"):
            return
        try:
            request = pickle.dumps(args)
        except (pickle.PicklingError, TypeError, AttributeError):
            return
        if self.canary is None:
            with suppress(*CANNOT_COMPILE, AttributeError):  # once, for both processes
                compile_for(self.compiled, args)
            self.canary = Canary(self._run_natives, self.timeout)
        try:
            self.canary(request)
        except BaseException:
            self.close()
            raise

    def _run_natives(self, args: Sequence[Any]) -> None:
        for run in filter(None, [self._run_compiled, self.same_as]):
            with suppress(Exception):  # which the parent will meet, and tell
                _outcome(run, args, self._instances(args))

    def _cause_of(self, death: Died, args: Sequence[Any]) -> Problem:
        """Python may show the line, or a bad index."""
        patience = min(self.timeout, _SECOND_LOOK)
        found: Problem | None = None
        with (
            closing(Canary(lambda x: self._in_python(x, patience)[0], 2 * patience)) as canary,
            suppress(Died),
        ):
            found = canary(pickle.dumps(args))
        if found and (death.hung or not found.hung):
            return found._replace(hung=death.hung)
        if death.hung:
            return self._hang(self._definition())
        return Problem(f"crashes the process: {death}\n{self._definition()}", crashed=True)

    def _hang(self, where: str) -> Problem:
        return Problem(f"does not return within {self.timeout:g} s\n{where}", hung=True)

    def _definition(self) -> str:
        code = inspect.unwrap(self.function).__code__
        return f'  File "{code.co_filename}", line {code.co_firstlineno}, in {code.co_name}'

    def _instances(self, args: Sequence[Any]) -> list[Any]:
        return list(filter(is_jitclass_instance, [getattr(self.function, "__self__", None), *args]))

    def _judged(self, args: Sequence[Any], seconds: float) -> Problem | None:
        """Python goes first, since it survives a bad index."""
        problem, in_python = self._in_python(args, seconds)
        if problem:
            return problem
        ways = [("in Python", "compiled", "only compiled", self._run_compiled)]
        if self.same_as:
            name = getattr(self.same_as, "__name__", "same_as")
            ways.append(("itself", f"in {name}", f"only in {name}", self.same_as))
        for ours, theirs, only, run in ways:
            try:
                other = _outcome(run, args, self._instances(args))
            except CANNOT_COMPILE:
                raise
            except Exception as error:
                return Problem(f"raises {error!r}, but {only}\n{self._definition()}")
            for verb, a, b in zip(("gives", "leaves"), in_python, other, strict=True):
                if _bits(a) != _bits(b):
                    return Problem(f"{verb} {a!r} {ours} but {b!r} {theirs}\n{self._definition()}")
        return None

    def _in_python(self, args: Sequence[Any], seconds: float) -> tuple[Problem | None, Any]:
        overflows: list[Problem] = []
        visits: Counter[Hashable] = Counter()

        def observe(call: Call, raws: Sequence[Int]) -> None:
            spec = call.spec
            if not mode.interpreting or overflows or any(type(x) is Node for x in raws):
                return
            self.work += 1
            if call.operation.gives == "bool" and len(raws) == 2:
                a, b = (
                    shift_rounded(x, -spec.frac_bits, "floor") if n is None else x
                    for x, n in zip(raws, call.fracs, strict=True)
                )
                self.gaps.append(b - a)  # type: ignore[arg-type]
            if not measuring.computes(call) or spec.overflow == "modular" or spec in self.allowed:
                return
            raw, exists = measuring.unbounded(call, raws)
            assert isinstance(raw, int)
            if exists and not spec.min <= raw <= spec.max:
                stack = reversed(list(traceback.walk_stack(sys._getframe())))
                overflows.append(Problem(f"overflows {spec}\n{_users_lines(stack)}"))
            visits[place := _users_place()] += 1
            self.fullness[place, visits[place]] = (2 * raw - spec.min - spec.max) / (
                spec.max - spec.min
            )

        function = (
            self.prepare(self.function) if inspect.isfunction(self.function) else self.function
        )
        if hasattr(self.compiled, "options"):
            function = python_checking(checks_overflow(self.compiled))(function)
        self.watchdog = self.watchdog or Watchdog()
        observers.append(observe)
        try:
            with (
                interpreting(self.prepare),
                np.errstate(all="ignore"),
                self.watchdog.within(seconds),
            ):
                outcome = _outcome(function, args, self._instances(args))
        except (Exception, TimedOut) as error:
            where = _users_lines(traceback.walk_tb(error.__traceback__))
            failure = (
                self._hang(where)
                if isinstance(error, TimedOut)
                else Problem(f"raises {error!r}\n{where}")
            )
            return overflows[0]._replace(hung=failure.hung) if overflows else failure, None
        finally:
            self.watchdog.rest()  # TimedOut may have cut short its own way out
            observers.remove(observe)
        return overflows[0] if overflows else None, outcome

    def _run_compiled(self, *args: Any) -> Any:
        try:
            return self.compiled(*args)
        except CANNOT_COMPILE:
            if not self.is_plain:
                raise
        # It is Python by design, and what it calls is compiled.
        self.compiled, self.is_plain = self.function, False
        return self.compiled(*args)


def _outcome(run: Function, args: Sequence[Any], instances: Sequence[Any]) -> tuple[Any, Any]:
    """The result, and what the call leaves in copies of its arguments. Instances of a jitclass have
    no copies, so they are put back as they were."""

    def fields() -> list[dict[str, Any]]:
        return [
            {name: copied(getattr(x, name)) for name in x._numba_type_.struct} for x in instances
        ]

    own, before = copy.deepcopy(args, {id(x): x for x in instances}), fields()
    try:
        result = run(*own)
        return result, (*(x for x in own if not is_jitclass_instance(x)), *fields())
    finally:
        for instance, values in zip(instances, before, strict=True):
            for name, value in values.items():
                setattr(instance, name, value)


def _users_place() -> Hashable:
    frame = sys._getframe(2)
    while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE):
        frame = frame.f_back
    return id(frame.f_code), frame.f_lasti


def _users_lines(stack: Iterable[tuple[FrameType, int]]) -> str:
    """The frames from the kernel inward, less those of fxjit and Numba."""
    frames: list[tuple[FrameType, int]] = []
    for frame, line in stack:
        if frame.f_code is _outcome.__code__:
            frames.clear()
        elif not frame.f_code.co_filename.startswith(_LIBRARIES):
            frames.append((frame, line))
    return "".join(traceback.StackSummary.extract(iter(frames)).format()).rstrip()


def _bits(x: Any) -> Any:
    """Something that is equal just when two results are the same."""
    if isinstance(x, FixedPoint):
        return x.format, _bits(x._raw)
    if isinstance(x, Components):
        return type(x), _bits(x._parts)
    if hasattr(type(x), "_place"):
        return x._place.block.layout, _bits(columns_of(x._place))
    if isinstance(x, np.ndarray | np.generic):
        return _bits(x.tolist())
    if isinstance(x, float):
        return x.hex()
    if is_jitclass_instance(x):
        return [_bits(getattr(x, name)) for name in x._numba_type_.struct]
    if isinstance(x, dict):
        return _bits(list(x.items()))
    return [_bits(item) for item in x] if isinstance(x, tuple | list) else x
