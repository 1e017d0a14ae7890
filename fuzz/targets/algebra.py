"""Products of matrices and signals, running sums, rotations, complex numbers and solving."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

from fuzz.targets.common import (
    Case,
    Layout,
    both,
    draw_raws,
    moved,
    oracles_whole_verdict,
    whole_verdict,
)
from fxjit import Complex, Mat3, Quat, Vec3

SECONDS_A_FORMAT = 20.0
_ROWS = 9  # so that products have lanes


def _matrix(a: Any) -> Mat3:
    return Mat3(
        (a[0, 0], a[0, 1], a[0, 2]), (a[1, 0], a[1, 1], a[1, 2]), (a[2, 0], a[2, 1], a[2, 2])
    )


def _quat(row: Any) -> Quat:
    return Quat(row[0], row[1], row[2], row[3])


def _complex(row: Any) -> Complex:
    return Complex(row[0], row[1])


# By the oracle's name: a function of a square array, and the oracle's operands from its rows.
_FORMS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "matmul": (lambda a: a @ a, lambda a: (a, a)),
    "convolve": (lambda a: np.convolve(a[0], a[1]), lambda a: a[:2]),
    "cumsum": (lambda a: a[0].cumsum(), lambda a: a[:1]),
    "inverse": (lambda a: _matrix(a).inverse(), lambda a: [[x[:3] for x in a[:3]]]),
    "correlate": (lambda a: np.correlate(a[0], a[1], "full"), lambda a: a[:2]),
    "solve": (
        lambda a: a.format.solve(a[:4, :4], a[4:8, 1:3]),
        lambda a: ([x[:4] for x in a[:4]], [x[1:3] for x in a[4:8]]),
    ),
    "complex_product": (lambda a: _complex(a[0]) * _complex(a[1]), lambda a: (a[0][:2], a[1][:2])),
    "complex_quotient": (lambda a: _complex(a[0]) / _complex(a[1]), lambda a: (a[0][:2], a[1][:2])),
    "cis": (lambda a: a.format.cis(a[0, 0]), lambda a: [a[0][:1]]),
    "hamilton": (lambda a: _quat(a[0]) * _quat(a[1]), lambda a: (a[0][:4], a[1][:4])),
    "normalized": (lambda a: _quat(a[0]).normalized(), lambda a: [a[0][:4]]),
    "rotate": (
        lambda a: _quat(a[0]).rotate(Vec3(a[1, 0], a[1, 1], a[1, 2])),
        lambda a: (a[0][:4], a[1][:3]),
    ),
}
register_jitable(_matrix)
register_jitable(_quat)
register_jitable(_complex)


def draw(data: bytes, layout: Layout) -> Case:
    name = list(_FORMS)[data[0] % len(_FORMS)]
    layout = moved(layout) if data[0] >= 192 and name not in ("normalized", "cis") else layout
    return (name, layout), draw_raws(data[1:], [layout] * 10)


def check(what: tuple[str, Layout], raws: list[int]) -> None:
    (name, layout), (Q, twin) = what, both(what[1])
    square = Q.from_raw(np.resize(np.array(raws, Q.dtype), (_ROWS, _ROWS)))
    function, operands = _FORMS[name]
    rows = [list(map(twin.value, row)) for row in square.raw.tolist()]
    wanted = oracles_whole_verdict(name, twin, *operands(rows))
    found = [whole_verdict(run, square) for run in (function, _compiled(name, layout))]
    assert found == [wanted] * 2, f"oracle={wanted} Python and compiled={found}"


@lru_cache(2 * len(_FORMS))
def _compiled(name: str, layout: Layout) -> Any:
    return njit(_FORMS[name][0])
