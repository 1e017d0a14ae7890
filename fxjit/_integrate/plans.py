"""Compiles an `accel` into its loop, once for each kind of call."""

import inspect
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from types import FunctionType
from typing import Any

from fxjit import forces
from fxjit._frontend.options import Options
from fxjit._integrate.loops import Loop, Scheme, sharer, stepping
from fxjit._numba.dispatcher import JitFunction
from fxjit._numba.errors import CannotCompile
from fxjit._numba.frozen import fingerprint
from fxjit._settings import Checks, mode, python_checking
from fxjit._values.loops.compiling import is_interpreted

_MOST_PLANS = 256


@dataclass(frozen=True)
class _Call:
    """All that a loop depends on, but for the types of its arguments."""

    code: Hashable
    sizes: tuple[int, ...]  # as `sharer` takes them
    scheme: Scheme
    options: Options
    accel: Any = field(compare=False)


def loop_for(
    accel: Callable[..., Any], p: Any, args: tuple[Any, ...], scheme: Scheme, checks: bool
) -> Loop:
    function = getattr(accel, "py_func", accel)
    if not isinstance(function, FunctionType):
        raise CannotCompile(
            f"accel must be a function of (p, v, *args), not a {type(accel).__name__}: "
            "write it with def or lambda, and pass its parameters in args"
        )
    sizes, options = tuple(map(_size_of, (p, p, *args))), _options(checks)
    if is_interpreted():
        _check_count(function, len(args), scheme)
        return python_checking(options.checks.overflow)(stepping(function, sharer(sizes), scheme))
    if mode.profiler:
        options = replace(mode.profiler.options, located_errors=options.located_errors)
    return _compiled(_Call(fingerprint(accel), sizes, scheme, options, accel)).entry


@cache
def _options(checks: bool) -> Options:
    return Options(
        Checks.of(checks).in_this_process(), threads=1, nogil=True, located_errors=OverflowError
    )


def _size_of(x: Any) -> int:
    shape: Any = getattr(x, "shape", ())
    return shape[1] if shape[1:] else len(shape)


@lru_cache(_MOST_PLANS)
def _compiled(call: _Call) -> JitFunction:
    """Never the user's own dispatcher, which may have a stale disk cache or a fixed signature."""
    function = getattr(call.accel, "py_func", call.accel)
    _check_count(function, len(call.sizes) - 2, call.scheme)
    is_kept = function.__module__ == forces.__name__ and not call.options.watcher
    numbas = {**getattr(call.accel, "targetoptions", {}), "parallel": False, "inline": "never"}
    if hasattr(call.accel, "targetoptions"):
        function = JitFunction(function, call.options, locals=call.accel.locals, **numbas)
    loop: Any = stepping(function, sharer(call.sizes), call.scheme)
    loop.__qualname__ = f"{function.__name__}{call.sizes}{call.scheme}{call.options.checks}"
    return JitFunction(loop, replace(call.options, cache=is_kept))


def _check_count(function: FunctionType, count: int, scheme: Scheme) -> None:
    try:
        inspect.signature(function).bind(*range(2 + scheme.has_time + count))
    except TypeError as error:
        raise CannotCompile(
            f"accel gets p, v{', t' * scheme.has_time} and the {count} in args, which "
            f"{function.__name__}{inspect.signature(function)} cannot take: {error}"
        ) from None
