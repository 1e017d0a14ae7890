"""What machine code of release 8e47594 calls when an operation on arrays fails.

Users' `@njit(cache=True)` functions that take no fxjit argument still run that code.
"""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numba import types
from numba.np.numpy_support import as_dtype

from fxjit._llvm.numba_values import held_as
from fxjit._numba.kinds import format_of
from fxjit._numba.symbols import constant, is_plain
from fxjit._routines.explaining import Operand
from fxjit._values.products import MODES


@dataclass(frozen=True)
class Replay:
    run: Callable[..., Any]
    kinds: types.BaseTuple

    def __call__(self, address: int) -> Exception | None:
        words = (ctypes.c_int64.from_address(address + 8 * n).value for n in count())
        try:
            self.run(*(_made(kind, words) for kind in self.kinds))
        except (ArithmeticError, ValueError, TypeError) as error:
            return error.with_traceback(None)
        return None


def _made(kind: types.Type, words: Any) -> Any:
    raw = held_as(kind)
    if isinstance(raw, types.Array):
        return Operand(as_dtype(raw.dtype), format_of(kind), raw.ndim).made(words)
    if is_plain(raw) and raw != types.none and not isinstance(raw, types.Literal):
        return Operand(np.dtype(as_dtype(raw)), format_of(kind), None).made(words)
    return constant(kind)


def convolve(Q: Any, a: Any, b: Any, mode: int) -> Any:
    return Q.convolve(a, b, MODES[mode])
