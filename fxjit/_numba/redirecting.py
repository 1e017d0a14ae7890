"""Has Python's calls of compiled functions go elsewhere, on one thread and for a while."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core.registry import CPUDispatcher

from fxjit._numba.dispatcher import JitFunction

_lock = threading.RLock()
numbas_call = CPUDispatcher.__call__


@contextmanager
def redirecting(other_for: Callable[[Any], Callable[..., Any] | None]) -> Iterator[None]:
    """To call a dispatcher is to call `other_for(dispatcher)`, unless that is None."""
    thread = threading.get_ident()

    def call(dispatcher: Any, /, *args: Any, **options: Any) -> Any:
        if threading.get_ident() == thread and (other := other_for(dispatcher)):
            return other(*args, **options)
        return directly(dispatcher, *args, **options)

    with _lock:
        before = {x: vars(x).get("__call__") for x in (CPUDispatcher, JitFunction)}
        CPUDispatcher.__call__ = JitFunction.__call__ = call
        try:
            yield
        finally:
            for kind, own in before.items():
                setattr(kind, "__call__", own) if own else delattr(kind, "__call__")


def directly(dispatcher: Any, /, *args: Any, **options: Any) -> Any:
    if isinstance(dispatcher, JitFunction):
        return dispatcher.entry(*args, **options)
    return numbas_call(dispatcher, *args, **options)
