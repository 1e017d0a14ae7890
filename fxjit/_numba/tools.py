"""What the rest of fxjit needs of Numba, beside types and `fx.jit`."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba import types
from numba.core import caching, event
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

CANNOT_COMPILE = NumbaError, UnsupportedBytecodeError
NUMBA_FOLDER = f"{Path(numba.__file__).parent}{os.sep}"
NUMBA_VERSION: str = numba.__version__
njit: Any = numba.njit


def jitable(function: F) -> F:
    """It stays Python, and Numba's code can call it too."""
    return register_jitable(function)  # type: ignore[no-any-return]


def compile_for(dispatcher: Any, args: Sequence[Any]) -> None:
    """Without running it."""
    dispatcher.compile_for(args) if hasattr(
        dispatcher, "options"
    ) else dispatcher._compile_for_args(*args)


def is_jitclass_instance(x: object) -> bool:
    return isinstance(getattr(x, "_numba_type_", None), types.ClassInstanceType)


def without_numbas_caches() -> AbstractContextManager[Any]:
    """Those miss edits to the helpers and constants that a function uses."""
    from unittest.mock import patch  # which is slow to import

    return patch.multiple(
        caching.Cache, load_overload=lambda *_: None, save_overload=lambda *_: None
    )


class _Compiling(event.Listener):
    def __init__(self, tell: Callable[[bool], object]) -> None:
        self.tell, self.depth = tell, 0

    def on_start(self, _: Any) -> None:
        self.depth += 1
        self.tell(True)

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        self.tell(self.depth > 0)


def telling_of_compiles(tell: Callable[[bool], object]) -> AbstractContextManager[Any]:
    """`tell(True)` when a compilation starts, and `tell(False)` when the outermost ends."""
    return event.install_listener("numba:compiler_lock", _Compiling(tell))  # type: ignore[no-any-return]
