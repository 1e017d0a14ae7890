"""Survives a kernel that never returns, or that crashes."""

import ctypes
import faulthandler
import os
import pickle
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing import Pipe
from time import monotonic
from typing import Any, NoReturn

from fxjit._numba.tools import telling_of_compiles

_TICK, _AGAIN = 0.05, 1.0  # seconds


class TimedOut(BaseException):
    """No `except Exception` of the kernel's can swallow it."""


class Died(Exception):
    def __init__(self, status: int) -> None:
        code = os.waitstatus_to_exitcode(status)
        self.hung = code == -signal.SIGALRM
        super().__init__(signal.strsignal(-code) if code < 0 else f"exit status {code}")


class Watchdog:
    """Raises TimedOut in this thread's Python code. It cannot reach into compiled code."""

    def __init__(self) -> None:
        self.deadline: float | None = None
        self.lock, self.is_over = threading.Lock(), threading.Event()
        self.ward = ctypes.c_ulong(threading.get_ident())
        self.thread = threading.Thread(target=self._watch, daemon=True)
        self.thread.start()

    @contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        def restart(is_compiling: bool) -> None:
            with self.lock:
                self.deadline = None if is_compiling else monotonic() + seconds

        with telling_of_compiles(restart):
            try:
                restart(False)
                yield
            finally:
                self.rest()

    def rest(self) -> None:
        with self.lock:
            self.deadline = None
            ctypes.pythonapi.PyThreadState_SetAsyncExc(self.ward, None)

    def close(self) -> None:
        self.is_over.set()
        self.thread.join()

    def _watch(self) -> None:
        while not self.is_over.wait(_TICK):
            with self.lock:
                if self.deadline is not None and monotonic() > self.deadline:
                    self.deadline = monotonic() + _AGAIN  # a finalizer may swallow this one
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(
                        self.ward, ctypes.py_object(TimedOut)
                    )


class Canary:
    """A copy of this process, which tries each call first. It needs `fork`."""

    def __init__(self, work: Callable[[Any], Any], seconds: float) -> None:
        self.pipe, other_end = Pipe()
        with warnings.catch_warnings(action="ignore"):  # that other threads are left behind
            self.child = os.fork()
        if not self.child:
            self.pipe.close()
            _serve(other_end, work, seconds)
        other_end.close()

    def __call__(self, request: bytes) -> Any:
        """`work` of what is pickled there. After Died, it is of no more use."""
        try:
            self.pipe.send_bytes(request)
            return self.pipe.recv()
        except (EOFError, ConnectionError):
            status, self.child = os.waitpid(self.child, 0)[1], 0
            raise Died(status) from None

    def close(self) -> None:
        self.pipe.close()
        if self.child:
            os.kill(self.child, signal.SIGKILL)
            os.waitpid(self.child, 0)


def _serve(pipe: Any, work: Callable[[Any], Any], seconds: float) -> NoReturn:
    def restart(is_compiling: bool) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0 if is_compiling else seconds)

    try:
        faulthandler.disable()
        for name in "ALRM", "SEGV", "BUS", "FPE", "ILL", "ABRT", "TERM":
            signal.signal(getattr(signal, f"SIG{name}"), signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for stream in 1, 2:  # the parent will print it all again
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        with telling_of_compiles(restart):
            while True:
                request = pickle.loads(pipe.recv_bytes())
                restart(False)
                answer = work(request)
                restart(True)
                pipe.send(answer)
    finally:
        os._exit(0)
