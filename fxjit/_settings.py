"""What decides how fxjit's code is run, other than its arguments."""

import hashlib
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, NamedTuple

_CHECK = os.environ.get("FXJIT_CHECK", "").strip()
if _CHECK not in ("", "0", "1"):
    raise ValueError(f"FXJIT_CHECK is 0 (no checks), 1 (all checks) or not set; not {_CHECK!r}")


class Checks(NamedTuple):
    overflow: bool = True  # of `checked` formats, and of ints that are stored
    indices: bool = True

    @classmethod
    def of(cls, checks: object = True, boundscheck: object = True) -> "Checks":
        """From the options that users give."""
        return cls(bool(checks), bool(checks) and (boundscheck is None or bool(boundscheck)))

    def in_this_process(self) -> "Checks":
        return Checks(_CHECK == "1", _CHECK == "1") if _CHECK else self


CHECKS_OVERFLOW = Checks().in_this_process().overflow  # where no option says otherwise


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


def _sources(folder: Traversable) -> Iterator[bytes]:
    """On disk or in a zip file. A frozen program has none, and stands for them itself."""
    found = False
    for x in sorted(folder.iterdir(), key=lambda x: x.name) if folder.is_dir() else ():
        if x.is_dir() and x.name != "__pycache__":
            yield from _sources(x)
        elif x.name.endswith((".py", ".pyc")):
            found = True
            yield x.read_bytes()
    if not found and folder.name == "fxjit":
        yield Path(sys.executable).read_bytes()


# Goes into the key of all machine code on disk.
BUILD = digest(*_sources(files("fxjit")), _CHECK.encode())[:8]
PACKAGE = f"{Path(__file__).parent}{os.sep}"


class _Mode(threading.local):
    interpreting = False  # whether this thread runs fxjit's loops in Python, for `fxjit.testing`
    profiler: Any = None  # the one that is at work on this thread
    checks_overflow: bool | None = None  # while Python stands in for a compiled function


mode = _Mode()


@contextmanager
def python_checking(overflow: bool) -> Iterator[None]:
    """Python's own operations raise as a compiled function's would. The outermost block decides."""
    before = mode.checks_overflow
    mode.checks_overflow = overflow if before is None else before
    try:
        yield
    finally:
        mode.checks_overflow = before
