"""Calls that have no meaning in compiled code, refused in words that say what to write instead."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.core.errors import TypingError

from fxjit._numba.define import define
from fxjit._numba.kinds import format_of
from fxjit._values.base import NO_FLOAT

_FLOAT_FUNCTIONS = (
    "sqrt sin cos tan asin acos atan atan2 exp log log2 log10 hypot pow fabs sinh cosh tanh"
)


def _refuse(*kinds: Any) -> None:
    if any(isinstance(kind, types.Type) and format_of(kind) for kind in kinds):
        raise TypingError(NO_FLOAT)


def refuse_text(attribute: str) -> None:
    if attribute in ("__str__", "__repr__"):  # Numba would give the name of the type
        raise TypingError("compiled code cannot make text of a value: print(x) works")


for _function in (float, np.asarray, *(getattr(math, name) for name in _FLOAT_FUNCTIONS.split())):
    define(_function)(_refuse)
