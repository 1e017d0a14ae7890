"""Whole-array expressions, compiled and in Python. Times are an element."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numba import njit

import fxjit as fx
from bench.harness import Race, Row

Q = fx.Q16_16
C = Q("0.2")


def rows() -> Iterator[Row]:
    for side in 64, 512:
        yield from _stencils(side)
    for length in 16, 65_536:
        yield _dot(length)


def _in_one_expression(u: Any, out: Any, c: Any) -> Any:
    out[1:-1, 1:-1] = u[1:-1, 1:-1] + c * (
        u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
    )
    return out


def _written_out(u: Any, out: Any, c: Any) -> Any:
    for i in range(1, u.shape[0] - 1):
        for j in range(1, u.shape[1] - 1):
            around = u[i + 1, j] + u[i - 1, j] + u[i, j + 1] + u[i, j - 1]
            out[i, j] = u[i, j] + c * (around - 4 * u[i, j])
    return out


_SLICES, _LOOP = (fx.jit(threads=1)(x) for x in (_in_one_expression, _written_out))


def _stencils(side: int) -> Iterator[Row]:
    u, title = (
        Q.from_float(np.random.default_rng(4).uniform(-1, 1, (side, side))),
        f"{side} × {side}",
    )
    ways = {"slices": _SLICES, "the loop": _LOOP}
    race = Race({x: partial(run, u, u.copy(), C) for x, run in ways.items()}, side**2)
    yield race.row(f"fx.jit stencil in slices, {title}", "slices", "the loop", ("at most", 1.2))
    contenders = {
        "fxjit": partial(_in_one_expression, u, u.copy(), C),
        "NumPy int32": partial(_in_one_expression, u.raw, u.raw.copy(), 3),
    }
    target = 3 if side < 100 else 1
    race = Race(contenders, side**2, same_bits=False)
    yield race.row(f"Python stencil, {title}", "fxjit", "NumPy int32", ("at most", target))


@njit
def _dots(a: Any, b: Any) -> Any:
    total = Q(0)
    for row in a:
        total += Q.dot(row, b)
    return total.raw


@njit
def _dots_by_hand(a: Any, b: Any) -> Any:
    total = np.int32(0)
    for row in a:
        wide = 0
        for i in range(len(row)):
            wide += np.int64(row[i]) * b[i]
        total = np.int32(total + (wide >> 16))
    return total


def _dot(length: int) -> Row:
    a = Q.from_float(np.random.default_rng(5).uniform(-1, 1, (2**18 // length, length)))
    contenders = {
        "fxjit": partial(_dots, a, a[0]),
        "by hand": partial(_dots_by_hand, a.raw, a.raw[0]),
    }
    title = f"Q.dot of {length:,}, compiled"
    return Race(contenders, a.size).row(title, "fxjit", "by hand", ("at most", 1.1))
