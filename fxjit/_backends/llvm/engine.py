"""What this back end needs of the JIT that builds and runs its machine code.

That is Numba's, which `fxjit._numba.engine` installs.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from llvmlite import binding


class Engine(Protocol):
    lock: AbstractContextManager[Any]  # held while compiling
    machine: tuple[str, str, str]  # the triple, the CPU and its features
    data_layout: str
    version: str  # changes with all else that machine code depends on
    is_disabled: bool

    def optimize(self, module: binding.ModuleRef, lightly: bool) -> None: ...
    def object_code(self, module: binding.ModuleRef) -> bytes: ...
    def assembly(self, module: binding.ModuleRef) -> str: ...
    def load(self, object_code: bytes, symbol: str) -> int:
        """The address of one of its symbols. All that it refers to must have been loaded."""

    def address(self, symbol: str) -> int: ...
    def cache_folder(self, function: Callable[..., Any]) -> Path | None:
        """For the machine code of a Python function. None if no folder is writable."""

    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """One of fxjit's own functions, on ints and ndarrays."""

    def pickled(self, thing: object) -> bytes:
        """Classes and functions that cannot be imported included."""


_installed: list[Engine] = []


def install(engine: Engine) -> None:
    _installed.append(engine)


def engine() -> Engine:
    return _installed[-1]
