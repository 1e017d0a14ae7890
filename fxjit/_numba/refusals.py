"""Calls that have no meaning in compiled code, refused in words that say what to write instead."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import lower_cast, lower_setattr_generic

from fxjit._numba.define import Refusal, define
from fxjit._numba.kinds import FixedArrayType, FixedType, RecordType, format_of
from fxjit._values.base import NO_FLOAT

_FLOAT_FUNCTIONS = (
    "sqrt sin cos tan asin acos atan atan2 exp log log2 log10 hypot pow fabs sinh cosh tanh"
)


def _refuse(*kinds: Any) -> None:
    if any(isinstance(kind, types.Type) and format_of(kind) for kind in kinds):
        raise Refusal(NO_FLOAT)


def refuse_text(attribute: str) -> None:
    if attribute in ("__str__", "__repr__"):  # Numba would give the name of the type
        raise Refusal("compiled code cannot make text of a value: print(x) works")


for _function in (float, np.asarray, *(getattr(math, name) for name in _FLOAT_FUNCTIONS.split())):
    define(_function)(_refuse)


def _refuse_to_set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    advice = "make a new one" if isinstance(signature.args[0], RecordType) else "it is read-only"
    raise Refusal(f"cannot set `{name}` of a fixed-point object: {advice}")


@lower_cast(types.Number, FixedType)
@lower_cast(types.Boolean, FixedType)
def _refuse_to_cast(*_: object) -> None:
    """Numba asks for this before it tries `v.x = 0`."""
    raise Refusal("a number is no fixed-point value, and a vector is immutable: make a new one")


for _kind in FixedType, FixedArrayType, RecordType:
    lower_setattr_generic(_kind)(_refuse_to_set)
