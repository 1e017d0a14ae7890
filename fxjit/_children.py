"""Work in a new process, and processes that must not outlive this one."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

Result = TypeVar("Result")

# Unlike multiprocessing, this neither runs the user's script again nor minds a daemon as parent.
_SERVE = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    "from fxjit._children import serve; serve()"
)
_running: set[subprocess.Popen[bytes]] = set()


class Crashed(Exception):
    """The process ended without an answer."""


def in_new_process(work: Callable[..., Result], *args: Any) -> Result:
    """`work(*args)`, or its error. What it prints goes to standard error."""
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _SERVE], **pipes) as child:
        _running.add(child)
        try:
            answer, _ = child.communicate(pickle.dumps(sys.path) + pickle.dumps((work, args)))
        finally:
            child.kill()
            _running.discard(child)
    if not answer:
        raise Crashed(f"exit status {child.returncode}")
    result, error = pickle.loads(answer)
    if error is not None:
        raise error
    return result  # type: ignore[no-any-return]


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)
        answer: tuple[Any, Exception | None]
        try:
            work, args = pickle.load(sys.stdin.buffer)
            answer = work(*args), None
        except Exception as error:
            answer = None, error
        answers.write(pickle.dumps(answer))


@contextmanager
def killed_on_error() -> Iterator[None]:
    """The processes that the block starts, also if this one is told to terminate."""
    older = {*multiprocessing.active_children(), *_running}

    def kill() -> None:
        for child in {*multiprocessing.active_children(), *_running} - older:
            child.kill()  # type: ignore[attr-defined]

    def terminate(*_: object) -> None:
        kill()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)

    is_main = threading.current_thread() is threading.main_thread()
    takes_over = is_main and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    if takes_over:
        signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    except BaseException:
        kill()
        raise
    finally:
        if takes_over:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
