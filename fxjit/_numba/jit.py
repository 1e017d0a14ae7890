"""`fxjit.jit`."""

import inspect
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, ParamSpec, Protocol, TypeVar, overload

import numba

from fxjit._frontend.options import Options
from fxjit._numba import registration  # noqa: F401
from fxjit._numba.dispatcher import JitFunction
from fxjit._numba.explanation import Explanation
from fxjit._settings import Checks, python_checking

P = ParamSpec("P")
R = TypeVar("R", covariant=True)

_TAKEN = "nogil", "inline", "boundscheck"
_REFUSED = {
    "parallel": "it finds the loops that can run side by side by itself, with the same bits",
    "fastmath": "that lets results differ from one machine to another",
}


class Compiled(Protocol[P, R]):
    @property
    def py_func(self) -> Callable[P, R]: ...
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...
    def explain(self, *args: P.args, **kwargs: P.kwargs) -> Explanation: ...


@overload
def jit(function: Callable[P, R], /) -> Compiled[P, R]: ...
@overload
def jit(
    *,
    threads: int | None = None,
    cache: bool = False,
    strict: bool = False,
    checks: bool = True,
    **options: Any,
) -> Callable[[Callable[P, R]], Compiled[P, R]]: ...
def jit(
    function: Any = None,
    /,
    *,
    threads: int | None = None,
    cache: bool = False,
    strict: bool = False,
    checks: bool = True,
    **options: Any,
) -> Any:
    """Compiles a function, and runs its loops on vector lanes. Portable code means what it does in
    Python, and the rest goes to Numba.

    `function.explain(*args)` tells which loops have lanes, and what holds the others back.
    `threads=None` uses every core that helps. `cache=True` keeps the code on disk, and is never
    stale. `strict=True` refuses all but portable code, in which nothing can depend on the machine.
    `checks=False` lets an overflow wrap and takes indices on trust, in its helpers too.
    Of Numba's options it takes `nogil`, `inline` and `boundscheck`.
    """
    for name, value in options.items():
        if name in _REFUSED and value:
            raise TypeError(f"fx.jit does not take {name}={value!r}: {_REFUSED[name]}")
        if name not in _TAKEN and name not in _REFUSED:
            raise TypeError(
                f"fx.jit has no option {name!r}: "
                f"it takes threads, cache, strict, checks, {', '.join(_TAKEN)}"
            )
    if threads is not None and operator.index(threads) < 1:
        raise ValueError(f"threads must be 1 or more, not {threads}")
    if function is None:
        return partial(jit, threads=threads, cache=cache, strict=strict, checks=checks, **options)
    if not inspect.isfunction(function):
        advice = (
            "pass its .py_func"
            if hasattr(function, "py_func")
            else "it finds the types from each call"
        )
        raise TypeError(
            f"fx.jit takes a Python function, not a {type(function).__name__}: {advice}"
        )
    asked = Checks.of(checks, options.get("boundscheck"))
    own = Options(
        asked.in_this_process(),
        threads and operator.index(threads),
        bool(strict),
        bool(cache),
        bool(options.get("nogil")),
    )
    return (
        _in_python(function, own) if numba.config.DISABLE_JIT else JitFunction(function, own, asked)
    )


jit.__module__ = "fxjit"


def _in_python(function: Any, options: Options) -> Any:
    own = python_checking(options.checks.overflow)(function)
    own.py_func, own.options = function, options
    own.explain = lambda *args, **kwargs: Explanation(function.__name__, ())
    return own
