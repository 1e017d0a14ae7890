"""Builds and calls the C baselines."""

import ctypes
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np


@cache
def _library(source: str, needs: str | None) -> ctypes.CDLL | None:
    if shutil.which("cc") is None:
        return None
    if needs and not Path(subprocess.getoutput(f"cc -print-file-name=lib{needs}.a")).is_absolute():
        return None
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder, "baseline.so")
        flags = [
            "-O3",
            f"-march={os.environ.get('NUMBA_CPU_NAME', 'native')}",
            "-fwrapv",
            "-shared",
            "-fPIC",
            "-Wl,-Bsymbolic",
        ]
        flags += [f"-l{needs}"] if needs else ["-lm"]
        subprocess.run(["cc", Path(__file__).parent / source, *flags, "-o", built], check=True)
        return ctypes.CDLL(str(built))


def c_function(source: str, name: str, needs: str | None = None) -> Callable[..., None] | None:
    """A function of ndarrays and int64s.

    None if there is no C compiler, no static library `needs`, or no such function for this CPU.
    """
    if not hasattr(_library(source, needs), name):
        return None
    function = getattr(_library(source, needs), name)

    def call(*args: Any) -> None:
        function(*(ctypes.c_int64(x.ctypes.data if isinstance(x, np.ndarray) else x) for x in args))

    return call
