"""Has Python's calls of compiled functions go elsewhere, on one thread and for a while."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core.registry import CPUDispatcher

_lock = threading.RLock()
is_on = False  # on any thread


@contextmanager
def redirecting(stand_in: Callable[[Any], Callable[..., Any] | None]) -> Iterator[None]:
    """To call a dispatcher is to call `stand_in(dispatcher)`, unless that is None."""
    global is_on
    thread = threading.get_ident()

    def call(dispatcher: Any, *args: Any, **options: Any) -> Any:
        if threading.get_ident() == thread and (other := stand_in(dispatcher)):
            return other(*args, **options)
        return super(CPUDispatcher, dispatcher).__call__(*args, **options)

    with _lock:
        before, CPUDispatcher.__call__ = vars(CPUDispatcher).get("__call__"), call
        is_on = True
        try:
            yield
        finally:
            is_on = before is not None
            if before:
                CPUDispatcher.__call__ = before
            else:
                del CPUDispatcher.__call__
