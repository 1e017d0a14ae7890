"""Judges one call of a user's kernel."""

import copy
import inspect
import sys
import traceback
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from fxjit._checking.interpreting import Function, interpreting
from fxjit._kernels import overflow
from fxjit._kernels.spec import Spec
from fxjit._numba import lessons  # noqa: F401
from fxjit._settings import mode
from fxjit._values.base import FixedPoint
from fxjit._values.format import Format

_PACKAGE = str(Path(__file__).parents[1])


class Checker:
    def __init__(
        self,
        kernel: Function,
        allow_overflow: Collection[Format] | Format,
        prepare: Callable[[Function], Function] = lambda function: function,
    ) -> None:
        """`prepare` may put something in the place of each function that runs in Python."""
        self.function: Function = getattr(kernel, "py_func", kernel)
        if not inspect.isfunction(self.function):
            raise TypeError(f"the kernel must be a function, not a {type(kernel).__name__}")
        self.is_plain = self.function is kernel
        self.compiled: Function = numba.njit(kernel) if self.is_plain else kernel
        allowed = [allow_overflow] if isinstance(allow_overflow, Format) else allow_overflow
        self.allowed = {format._spec for format in allowed}
        self.prepare = prepare

    def require_arguments(self, count: int) -> None:
        signature = inspect.signature(self.function)
        try:
            signature.bind(*range(count))
        except TypeError as error:
            name = self.function.__name__
            raise TypeError(
                f"{name}({', '.join(signature.parameters)}) cannot take {count}: {error}"
            ) from None

    def report(self, args: Sequence[Any]) -> str:
        problem = self.problem(args) or "failed once but not again: it keeps state between calls"
        return f"{self.function.__name__}({', '.join(map(repr, args))}) {problem}"

    def problem(self, args: Sequence[Any]) -> str | None:
        """What is wrong, if anything. Python goes first, since it survives a bad index."""
        overflows: list[str] = []

        def observe(spec: Spec) -> None:
            if mode.interpreting and not overflows and spec not in self.allowed:
                stack = reversed(list(traceback.walk_stack(sys._getframe())))
                overflows.append(f"overflows {spec}\n{_users_lines(stack)}")

        in_python, compiled = copy.deepcopy(args), copy.deepcopy(args)
        overflow.observers.append(observe)
        try:
            with interpreting(self.prepare), np.errstate(all="ignore"):
                python_result = self.prepare(self.function)(*in_python)
        except Exception as error:
            where = _users_lines(traceback.walk_tb(error.__traceback__))
            return overflows[0] if overflows else f"raises {error!r}\n{where}"
        finally:
            overflow.observers.remove(observe)
        if overflows:
            return overflows[0]
        code = self.function.__code__
        where = f'  File "{code.co_filename}", line {code.co_firstlineno}, in {code.co_name}'
        try:
            compiled_result = self._run_compiled(compiled)
        except (NumbaError, UnsupportedBytecodeError):
            raise
        except Exception as error:
            return f"raises {error!r}, but only compiled\n{where}"
        if _bits(python_result) != _bits(compiled_result):
            return f"gives {python_result!r} in Python but {compiled_result!r} compiled\n{where}"
        if _bits(in_python) != _bits(compiled):
            return f"leaves {in_python!r} in Python but {compiled!r} compiled\n{where}"
        return None

    def _run_compiled(self, args: Sequence[Any]) -> Any:
        try:
            return self.compiled(*args)
        except (NumbaError, UnsupportedBytecodeError):
            if not self.is_plain:
                raise
        # It is Python by design, as one that uses whole arrays is; what it calls is compiled.
        self.compiled, self.is_plain = self.function, False
        return self.compiled(*args)


def _users_lines(stack: Iterable[tuple[FrameType, int]]) -> str:
    """The frames from the kernel inward, less fxjit's own."""
    frames: list[tuple[FrameType, int]] = []
    for frame, line in stack:
        if frame.f_code is Checker.problem.__code__:
            frames.clear()
        elif not frame.f_code.co_filename.startswith(_PACKAGE):
            frames.append((frame, line))
    return "".join(traceback.StackSummary.extract(iter(frames)).format()).rstrip()


def _bits(x: Any) -> Any:
    """Something that is equal just when two results are the same."""
    if isinstance(x, FixedPoint):
        return x.format, _bits(x._raw)
    if isinstance(x, np.ndarray | np.generic):
        return _bits(x.tolist())
    if isinstance(x, float):
        return x.hex()
    return [_bits(item) for item in x] if isinstance(x, tuple | list) else x
