"""The integration loop. It is a loop as a user might write it, and gets its lanes as theirs do."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from fxjit._ir.recording import active
from fxjit._numba import records
from fxjit._numba.recorded import on_words
from fxjit._numba.symbols import View
from fxjit._values.array import FixedArray
from fxjit._values.vectors import VECTORS

Loop = Callable[..., None]


def euler(accel: Callable[..., Any], share: Callable[..., Any]) -> Loop:
    def integrate(p: Any, v: Any, dt: Any, args: Any, start: int, stop: int, steps: int) -> None:
        for i in range(start, stop):
            x, u, own = share(p, v, args, i)
            for _ in range(steps):
                u = u + accel(x, u, *own) * dt
                x = x + u * dt
            p[i], v[i] = x, u

    return integrate


@cache
def sharer(sizes: tuple[int, ...]) -> Callable[..., Any]:
    """A function that gives body i's share of `p`, `v` and each of `args`, compiled or not.

    `sizes` has for each of those the length of a body's vector; or 1 for an array of scalars; or 0
    if all bodies have the same.
    """

    def share(p: Any, v: Any, args: tuple[Any, ...], i: Any) -> Any:
        x, u, *own = (
            _share(column, size, i) for column, size in zip((p, v, *args), sizes, strict=True)
        )
        return x, u, tuple(own)

    return on_words(share)


def _share(column: Any, size: int, i: Any) -> Any:
    if isinstance(column, View):
        return records.at(VECTORS[size], column, i) if size > 1 else column.get((i,), active())
    if isinstance(column, np.ndarray):
        return int(column[i])
    if isinstance(column, FixedArray):
        return VECTORS[size].at(column, i) if size > 1 else column[i]
    return column
