"""Runs users' `@njit` functions in Python, however deeply they call one another."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from fxjit._numba.redirecting import directly, redirecting
from fxjit._numba.tools import is_jitclass_instance
from fxjit._settings import CHECKS_OVERFLOW, mode, python_checking

Function = Callable[..., Any]


@contextmanager
def interpreting(prepare: Callable[[Function], Function]) -> Iterator[None]:
    """On this thread, calling an `@njit` function calls `prepare(its Python function)` instead."""

    def in_python(dispatcher: Any) -> Function | None:
        function = dispatcher.py_func
        code = function.__code__
        if "__numba_cls_" in code.co_names:
            return lambda *args: _made(prepare, dispatcher, *args)
        if code.co_varnames[:1] == ("__numba_self_",):
            return lambda *args: _member(prepare, dispatcher, *args)
        own = prepare(function)
        is_ours = hasattr(dispatcher, "options")
        return python_checking(checks_overflow(dispatcher))(own) if is_ours else own

    with redirecting(in_python):
        mode.interpreting = True
        try:
            yield
        finally:
            mode.interpreting = False


def checks_overflow(function: Any) -> bool:
    return (
        bool(function.options.checks.overflow) if hasattr(function, "options") else CHECKS_OVERFLOW
    )


def copied(x: Any) -> Any:
    """An instance of a jitclass has no copy, so it stands for itself."""
    return x if is_jitclass_instance(x) else copy.deepcopy(x)


def _made(prepare: Callable[[Function], Function], maker: Any, *args: Any) -> Any:
    """Only compiled code can make an instance of a jitclass. Python then sets it up again."""
    instance = directly(maker, *map(copied, args))
    prepare(instance._numba_type_.jit_methods["__init__"].py_func)(instance, *args)
    return instance


def _member(
    prepare: Callable[[Function], Function], wrapper: Any, instance: Any, *args: Any
) -> Any:
    """Python reaches each member of a jitclass through a small compiled function."""
    kind, (name,) = instance._numba_type_, wrapper.py_func.__code__.co_names
    if name in kind.struct:
        return directly(wrapper, instance, *args)
    method = kind.jit_methods.get(name) or kind.jit_props[name]["set" if args else "get"]
    return prepare(method.py_func)(instance, *args)
