"""Runs users' `@njit` functions in Python, however deeply they call one another."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core.registry import CPUDispatcher

from fxjit._settings import mode

Function = Callable[..., Any]

_lock = threading.RLock()


@contextmanager
def interpreting(prepare: Callable[[Function], Function]) -> Iterator[None]:
    """On this thread, calling an `@njit` function calls `prepare(its Python function)` instead."""
    compiled_call = CPUDispatcher.__call__

    def call(dispatcher: Any, *args: Any, **options: Any) -> Any:
        if mode.interpreting:
            return prepare(dispatcher.py_func)(*args, **options)
        return compiled_call(dispatcher, *args, **options)

    with _lock:
        CPUDispatcher.__call__, mode.interpreting = call, True
        try:
            yield
        finally:
            del CPUDispatcher.__call__
            mode.interpreting = False
