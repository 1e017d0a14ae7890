"""Watching the overflow flag.

Whoever reads its byte hands it to all the open watches before clearing it, so that no watch loses
an overflow to another.
"""

import os
import threading
from types import TracebackType
from typing import Self

from fxjit._backends.llvm.flag import byte

_open_watches: set["watch_overflow"] = set()
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire,
        after_in_parent=_lock.release,
        after_in_child=_lock._at_fork_reinit,  # type: ignore[attr-defined]
    )


class watch_overflow:
    """`with watch_overflow() as watch:` tells whether a `flag` format overflowed in the block.

    It sees Python, compiled code and the block's worker threads. Watches nest.
    """

    __module__ = "fxjit"

    def __init__(self) -> None:
        self._overflowed = False

    def __enter__(self) -> Self:
        with _lock:
            _collect()
            _open_watches.add(self)
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with _lock:
            _collect()
            _open_watches.discard(self)

    @property
    def overflowed(self) -> bool:
        """Valid inside the block and after it."""
        with _lock:
            _collect()
        return self._overflowed


def _collect() -> None:
    if byte.value:
        byte.value = 0
        for watch in _open_watches:
            watch._overflowed = True
