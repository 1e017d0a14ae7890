"""What decides how fxjit's code is run, other than its arguments."""

import hashlib
import os
import threading
from pathlib import Path
from typing import Any

CHECKED = os.environ.get("FXJIT_CHECK") == "1"


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


# Numba's cache notices edits to one file only. This goes into the name of every fxjit type, and so
# into the cache key of every function that takes a fxjit value.
BUILD = digest(
    *(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))), bytes([CHECKED])
)[:8]


class _Mode(threading.local):
    interpreting = False  # whether this thread runs fxjit's loops in Python, for `fxjit.testing`
    profiler: Any = None  # the one that is at work on this thread


mode = _Mode()
