"""Products of matrices and signals, running sums, and rotations."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

import fxjit as fx
import fxref
from fuzz.targets.common import Case, Layout, both, draw_raws
from fxjit import Mat3, Quat, Vec3

SECONDS_A_FORMAT = 20.0
_ROWS = 9  # so that products have lanes


def _matrix(a: Any) -> Mat3:
    return Mat3(
        (a[0, 0], a[0, 1], a[0, 2]), (a[1, 0], a[1, 1], a[1, 2]), (a[2, 0], a[2, 1], a[2, 2])
    )


def _quat(row: Any) -> Quat:
    return Quat(row[0], row[1], row[2], row[3])


# By the oracle's name: a function of a square array, and the oracle's operands from its rows.
_FORMS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "matmul": (lambda a: a @ a, lambda a: (a, a)),
    "convolve": (lambda a: np.convolve(a[0], a[1]), lambda a: a[:2]),
    "cumsum": (lambda a: a[0].cumsum(), lambda a: a[:1]),
    "inverse": (lambda a: _matrix(a).inverse(), lambda a: [[x[:3] for x in a[:3]]]),
    "hamilton": (lambda a: _quat(a[0]) * _quat(a[1]), lambda a: (a[0][:4], a[1][:4])),
    "normalized": (lambda a: _quat(a[0]).normalized(), lambda a: [a[0][:4]]),
    "rotate": (
        lambda a: _quat(a[0]).rotate(Vec3(a[1, 0], a[1, 1], a[1, 2])),
        lambda a: (a[0][:4], a[1][:3]),
    ),
}
register_jitable(_matrix)
register_jitable(_quat)


def draw(data: bytes, layout: Layout) -> Case:
    return (list(_FORMS)[data[0] % len(_FORMS)], layout), draw_raws(data[1:], [layout] * 10)


def check(what: tuple[str, Layout], raws: list[int]) -> None:
    (name, layout), (Q, twin) = what, both(what[1])
    square = Q.from_raw(np.resize(np.array(raws, Q.dtype), (_ROWS, _ROWS)))
    function, operands = _FORMS[name]
    wanted: Any
    try:
        rows = [list(map(twin.value, row)) for row in square.raw.tolist()]
        outcomes = fxref.evaluate_vector(name, twin, *operands(rows))
        wanted = (
            [x.raw for x in outcomes],
            Q.overflow == "flag" and any(x.overflowed for x in outcomes),
        )
    except ArithmeticError as error:
        wanted = type(error)
    found = [_verdict(run, square) for run in (function, _compiled(name, layout))]
    assert found == [wanted] * 2, f"oracle={wanted} Python and compiled={found}"


@lru_cache(len(_FORMS))
def _compiled(name: str, layout: Layout) -> Any:
    return njit(_FORMS[name][0])


def _verdict(run: Callable[[Any], Any], square: Any) -> Any:
    try:
        with fx.watch_overflow() as watch:
            result = run(square)
    except ArithmeticError as error:
        return type(error)
    return square.format.array(result).raw.ravel().tolist(), watch.overflowed
