"""Runs a C compiler on an export."""

import ctypes
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from fxjit._export.source import Program

_STACK = 1 << 18  # bytes, in WebAssembly


class CannotBuild(RuntimeError):
    pass


def shared_library(program: Program) -> ctypes.CDLL:
    command = shlex.split(os.environ.get("CC", ""), posix=os.name == "posix") or ["cc"]
    if shutil.which(command[0]) is None:
        raise CannotBuild(f"there is no C compiler {command[0]!r}: install gcc or clang, or set CC")
    command += ["-O2"] * (not any(x.startswith("-O") for x in command))
    with _built(program, [*command, "-shared", "-fPIC"], "so") as path:
        return ctypes.CDLL(str(path))


def web_assembly(program: Program, exported: Iterable[str]) -> bytes:
    if find_spec("ziglang") is None:
        raise CannotBuild("WebAssembly needs the Zig compiler: pip install ziglang")
    command = [sys.executable, "-m", "ziglang", "cc", "--target=wasm32-freestanding", "-O2", "-s"]
    command += ["-mbulk-memory", "-Wl,--no-entry", f"-Wl,-z,stack-size={_STACK}"]
    with _built(program, [*command, *(f"-Wl,--export={x}" for x in exported)], "wasm") as path:
        return path.read_bytes()


@contextmanager
def _built(program: Program, command: Sequence[str], suffix: str) -> Iterator[Path]:
    name = program.naming.prefix
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder, f"{name}.h").write_text(program.header, "utf-8")
        (source := Path(folder, f"{name}.c")).write_text(program.source, "utf-8")
        target = Path(folder, f"{name}.{suffix}")
        done = subprocess.run(
            [*command, source, "-o", target], capture_output=True, errors="replace"
        )
        if done.returncode:
            raise CannotBuild(f"{shlex.join(command[:4])} failed: {done.stderr.strip()[:4000]}")
        yield target
