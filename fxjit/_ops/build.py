"""Compiling fxjit's own loops, and keeping stale machine code out of every disk cache."""

import hashlib
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba import types

CHECKED = os.environ.get("FXJIT_CHECK") == "1"


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


# Numba's cache notices edits to one file only. This goes into the name of every fxjit type, and so
# into the cache key of every function that takes a fxjit value.
BUILD = _digest(
    *(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))),
    bytes([CHECKED]),
)[:8]


class _Mode(threading.local):
    interpreting = False  # whether this thread runs fxjit's loops in Python, for `fxjit.testing`


mode = _Mode()


def compile_loop(
    loop: Callable[..., Any], signature: Sequence[types.Type], cache_as: str | None
) -> Callable[..., Any]:
    """Machine code for one signature. It drops the GIL, and trusts its arguments' types.

    With `cache_as`, which must name all that the loop closes over, the code is kept on disk.
    """
    if numba.config.DISABLE_JIT:
        return loop
    if cache_as is not None:
        # A file each: processes that add to one cache index at once can swap each other's entries.
        loop.__qualname__ = f"{loop.__name__}_{_digest(f'{cache_as}{signature}{BUILD}'.encode())}"
    dispatcher = numba.njit(loop, nogil=True, _nrt=False)  # uncounted references cannot leak
    if cache_as is not None:
        with suppress(RuntimeError):  # no folder is writable
            dispatcher.enable_caching()
    compiled: Callable[..., Any] = dispatcher.compile(tuple(signature))
    return lambda *args: loop(*args) if mode.interpreting else compiled(*args)
