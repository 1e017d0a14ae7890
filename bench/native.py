"""Builds and calls the C baselines."""

import ctypes
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np


@cache
def _library(source: str) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder, "baseline.so")
        flags = ["-O3", "-march=native", "-fwrapv", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, Path(__file__).parent / source, "-o", built], check=True)
        return ctypes.CDLL(str(built))


def c_function(source: str, name: str) -> Callable[..., None] | None:
    """A function of ndarrays and int64s; None without a C compiler, or if this CPU lacks it."""
    if shutil.which("cc") is None or not hasattr(_library(source), name):
        return None
    function = getattr(_library(source), name)

    def call(*args: Any) -> None:
        function(*(ctypes.c_int64(x.ctypes.data if isinstance(x, np.ndarray) else x) for x in args))

    return call
