"""The integration loop. It is a loop as a user might write it, and gets its lanes as theirs do."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fxjit._frontend.objects import named
from fxjit._ir.recording import current
from fxjit._numba.errors import CannotCompile
from fxjit._numba.rules import on_nodes
from fxjit._routines.library import record_at
from fxjit._routines.views import View
from fxjit._values.array import FixedArray
from fxjit._values.fixed import Fixed
from fxjit._values.loading import loaded
from fxjit._values.vectors import VECTORS

Loop = Callable[..., None]


class Scheme(NamedTuple):
    is_leapfrog: bool = False
    has_time: bool = False
    has_frames: bool = False


def stepping(accel: Callable[..., Any], share: Callable[..., Any], scheme: Scheme) -> Loop:
    """`spans` is dt and, where the scheme has them, half of that and t0. `frames` is the steps
    between two, and an array each for `p` and `v`. The bodies have had `done` steps."""
    is_leapfrog, has_time, has_frames = scheme  # the branches that these rule out are dropped

    def integrate(
        p: Any,
        v: Any,
        args: Any,
        spans: Any,
        frames: Any,
        start: int,
        stop: int,
        done: int,
        steps: int,
    ) -> None:
        dt = spans[0]
        h = spans[1] if is_leapfrog else dt
        for i in range(start, stop):
            x, u, own = share(p, v, args, i)
            if has_frames:
                frame, since = divmod(done, frames[0])
            for n in range(steps):
                if is_leapfrog:
                    x = x + u * h
                if has_time:
                    t = spans[-1] + (done + n) * dt
                    u = u + _like(u, accel(x, u, t + h if is_leapfrog else t, *own)) * dt
                else:
                    u = u + _like(u, accel(x, u, *own)) * dt
                x = x + u * h
                if has_frames:
                    since += 1
                    if since == frames[0]:
                        frame, since = frame + 1, 0
                        frames[1][frame][i], frames[2][frame][i] = x, u
            p[i], v[i] = x, u

    return integrate


@on_nodes
def _like(velocity: Any, result: Any) -> Any:
    """What `accel` has returned, if it is of the right type."""
    if (
        type(velocity) is Fixed and type(result) is int and not current.get()
    ):  # as on some paths it may
        return loaded("load_int", velocity._format, result)
    if type(result) is not type(velocity) or result._format is not velocity._format:
        raise (TypeError if current.get() else CannotCompile)(
            f"accel must return {named(velocity)} on every path, not {named(result)}: "
            'write constants as Q(0) or Q("0.5"), and convert other formats with Q(x)'
        )
    return result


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

    return on_nodes(share)


def _share(column: Any, size: int, i: Any) -> Any:
    if isinstance(column, View):
        return record_at(VECTORS[size], column, i) if size > 1 else column.get(i)
    if isinstance(column, np.ndarray):
        return int(column[i])
    if isinstance(column, FixedArray):
        return VECTORS[size].at(column, i) if size > 1 else column[i]
    return column
