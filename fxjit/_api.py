"""The names of `fxjit` itself, with Numba taught all of them."""

from fxjit import _jit  # noqa: F401
from fxjit._integrate import integrate
from fxjit._ops.flag import watch_overflow
from fxjit._rng import Rng
from fxjit._values.array import FixedArray
from fxjit._values.fixed import Fixed
from fxjit._values.format import Q1_15, Q16_16, Q32_32, Format
from fxjit._values.functions import (
    acos,
    asin,
    atan,
    atan2,
    ceil,
    clamp,
    cos,
    exp,
    exp2,
    floor,
    hypot,
    lerp,
    log,
    log2,
    pow,
    round,
    sin,
    sqrt,
    tan,
)
from fxjit._values.sizing import bits_needed, fit_format
from fxjit._vectors.compiled import Vec2, Vec3

__all__ = [
    "Q1_15",
    "Q16_16",
    "Q32_32",
    "Fixed",
    "FixedArray",
    "Format",
    "Rng",
    "Vec2",
    "Vec3",
    "acos",
    "asin",
    "atan",
    "atan2",
    "bits_needed",
    "ceil",
    "clamp",
    "cos",
    "exp",
    "exp2",
    "fit_format",
    "floor",
    "hypot",
    "integrate",
    "lerp",
    "log",
    "log2",
    "pow",
    "round",
    "sin",
    "sqrt",
    "tan",
    "watch_overflow",
]
