"""Exact linear algebra. Each formula takes two operands, and gives a flat list of numbers."""

import math
from collections.abc import Callable
from fractions import Fraction
from itertools import accumulate, permutations
from typing import Any

Numbers = list[Any]


def _matmul(a: Any, b: Any) -> Numbers:
    columns = list(zip(*b, strict=True))
    return [sum(x * y for x, y in zip(row, column, strict=True)) for row in a for column in columns]


def _convolve(a: Any, b: Any) -> Numbers:
    full = [Fraction(0)] * (len(a) + len(b) - 1)
    for i, x in enumerate(a):
        for j, y in enumerate(b):
            full[i + j] += x * y
    return full


def _diff(a: Any, order: int) -> Numbers:
    weights = [(-1) ** (order - k) * math.comb(order, k) for k in range(order + 1)]
    return [sum(w * a[n + k] for k, w in enumerate(weights)) for n in range(len(a) - order)]


def _determinant(m: Any) -> Any:
    """Leibniz's formula."""
    return sum(
        (-1) ** sum(x > y for n, x in enumerate(order) for y in order[n:])
        * math.prod(row[column] for row, column in zip(m, order, strict=True))
        for order in permutations(range(len(m)))
    )


def _inverse(m: Any, _: None) -> Numbers:
    """Cramer's rule."""
    size = range(len(m))

    def with_unit_column(i: int, j: int) -> Any:
        return [[int(row == j) if n == i else m[row][n] for n in size] for row in size]

    return [
        Fraction(_determinant(with_unit_column(i, j))) / _determinant(m) for i in size for j in size
    ]


def _hamilton(p: Any, q: Any) -> Numbers:
    """(s, u)(t, v) is (st − u·v, sv + tu + u × v)."""
    (s, *u), (t, *v) = p, q
    cross = [u[i - 2] * v[i - 1] - u[i - 1] * v[i - 2] for i in range(3)]
    dot = sum(x * y for x, y in zip(u, v, strict=True))
    return [s * t - dot, *(s * v[i] + t * u[i] + cross[i] for i in range(3))]


def _conjugate(q: Any, _: None = None) -> Numbers:
    return [q[0], *(-x for x in q[1:])]


def _rotate(q: Any, v: Any) -> Numbers:
    return _hamilton(_hamilton(q, [0, *v]), _conjugate(q))[1:]


def _to_matrix(q: Any, _: None) -> Numbers:
    columns = [_rotate(q, [int(n == axis) for n in range(3)]) for axis in range(3)]
    return [column[row] for row in range(3) for column in columns]


FORMULAS: dict[str, Callable[[Any, Any], Numbers]] = {
    "matmul": _matmul,
    "convolve": _convolve,
    "cumsum": lambda a, _: list(accumulate(a)),
    "diff": _diff,
    "outer": lambda a, b: [x * y for x in a for y in b],
    "perp": lambda a, _: [-a[1], a[0]],
    "determinant": lambda m, _: [_determinant(m)],
    "inverse": _inverse,
    "hamilton": _hamilton,
    "conjugate": _conjugate,
    "rotate": _rotate,
    "to_matrix": _to_matrix,
}
