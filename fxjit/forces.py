"""Accelerations for `fxjit.integrate`, whose loops for these are cached on disk.

They also work on values and arrays in Python, and inside your own `accel`.
"""

from typing import TypeVar

from numba.extending import register_jitable

from fxjit._values.array import FixedArray
from fxjit._values.fixed import Fixed

__all__ = ["damped_spring", "spring"]

_T = TypeVar("_T", Fixed, FixedArray)


@register_jitable
def spring(p: _T, v: _T, k: _T | Fixed | int) -> _T:
    """-(k * p)"""
    return -(p * k)


@register_jitable
def damped_spring(p: _T, v: _T, k: _T | Fixed | int, c: _T | Fixed | int) -> _T:
    """-(k * p) - c * v"""
    return -(p * k) - v * c
