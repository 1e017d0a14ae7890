"""Accelerations for `fxjit.integrate`, whose loops for these are cached on disk.

They also work on values, vectors and arrays in Python, and inside your own `accel`.
"""

from typing import Any, TypeVar

from fxjit._numba import registration  # noqa: F401
from fxjit._numba.tools import jitable
from fxjit._values.array import FixedArray
from fxjit._values.fixed import Fixed
from fxjit._values.vectors import Vec2, Vec3

__all__ = ["damped_spring", "spring"]

_T = TypeVar("_T", Fixed, FixedArray, Vec2, Vec3)


@jitable
def spring(p: _T, v: _T, k: Any) -> _T:
    """-(k * p)"""
    force: _T = -(p * k)
    return force


@jitable
def damped_spring(p: _T, v: _T, k: Any, c: Any) -> _T:
    """-(k * p) - c * v"""
    force: _T = -(p * k) - v * c
    return force
