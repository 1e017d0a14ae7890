"""The names of `fxjit` itself, with Numba taught all of them."""

from fxjit import _jit  # noqa: F401
from fxjit._integrate import integrate
from fxjit._ops.flag import watch_overflow
from fxjit._values.array import FixedArray
from fxjit._values.fixed import Fixed
from fxjit._values.format import Q1_15, Q16_16, Q32_32, Format
from fxjit._values.functions import ceil, clamp, floor, lerp, round
from fxjit._values.sizing import bits_needed, fit_format

__all__ = [
    "Q1_15",
    "Q16_16",
    "Q32_32",
    "Fixed",
    "FixedArray",
    "Format",
    "bits_needed",
    "ceil",
    "clamp",
    "fit_format",
    "floor",
    "integrate",
    "lerp",
    "round",
    "watch_overflow",
]
